"""A history in words: what is open, and then its steps under the runs that brought them."""

from collections.abc import Iterator

from warphouse.analyses.history_answer import HistoryAnswer
from warphouse.errors import counted
from warphouse.links import Linked
from warphouse.render import open_regressions
from warphouse.render.commits import range_link
from warphouse.render.steps import (
    VERDICTS,
    Change,
    Spans,
    as_changes,
    change_text,
    listing,
    notes,
    run_name,
    size,
)
from warphouse.render.text import LONGEST_NAME, shortened
from warphouse.results import Column, Document, Heading, Part, Rows, grouped

_COLUMNS = (
    Column("case"),
    *(Column(side, unit_column="unit") for side in ("before", "after")),
    Column("ratio", "change", "change"),
    Column("verdict"),
    Column("note", optional=True, below=True),
)
# How many commits the summary of what is open shows, and how many rows each list of a whole history.
_MOST_COMMITS, _MOST_ROWS = 3, 5
# So many runs with steps get a list each, and those before them one row.
_MOST_RUNS = 8
_EARLIER = (Column("run"), Column("commits", optional=True), Column("steps"), Column("largest"))


def history_document(answer: HistoryAnswer, *, only_open: bool, most: int | None) -> Document:
    """`most` is how many rows each list has room for, where the reader chose that."""
    document: Document = [Heading(open_regressions.headline(answer)), answer.history.rule()]
    rows = _MOST_ROWS if most is None else most
    if only_open:
        document += open_regressions.by_commit(answer, None, most)
    else:
        document += open_regressions.by_commit(answer, _MOST_COMMITS, rows)
        document += _steps(answer, _MOST_RUNS if most is None else None, rows)
    if answer.flips:
        document += _flips(answer.flips, rows)
    if answer.warnings:
        document.append("\n".join(f"Warning: {warning}" for warning in answer.warnings))
    return document


def _steps(answer: HistoryAnswer, most_runs: int | None, most_rows: int) -> Iterator[Part]:
    if not (changes := as_changes(answer.steps.records())):
        return
    confirmed = [change for change in changes if change[0]["verdict"] != "pending"]
    runs = counted(len({change[0]["run"] for change in confirmed}), "run")
    lead = f"{counted(len(confirmed), 'step')} in {runs}" if confirmed else "Nothing is confirmed yet"
    yield Heading(f"{lead}: {_tally(changes)}.")
    pending = " A pending step is in the last one or two runs, and may yet prove an outlier."
    yield "The newest come first." + pending * (len(confirmed) < len(changes))
    by_run = grouped(sorted(changes, key=lambda change: -change[0]["sequence"]), lambda change: change[0]["run"])
    for own in (in_full := by_run[:most_runs]):
        first = own[0][0]
        yield Heading(Linked(run_name(first, answer.history.spans), f", {first['placed_at']:%Y-%m-%d}: {_tally(own)}"))
        yield from listing(own, _table, most_rows)
    if earlier := by_run[len(in_full) :]:
        yield Heading("Earlier runs, whose cases --limit N shows too")
        yield Rows.of([_in_short(own, answer.history.spans) for own in earlier], _EARLIER)


def _in_short(changes: list[Change], spans: Spans) -> dict[str, str]:
    step = max((change[0] for change in changes), key=size)
    said = [
        f"{shortened(step['name'], LONGEST_NAME)} {change_text(step)}",
        *["nearly all cases shifted"] * any(change[0]["shared"] for change in changes),
        *filter(None, [step["changed_labels"]]),
    ]
    span = spans.get((step["previous_run"], step["run"]))
    commits = range_link(span) if span else ""
    return {"run": step["run"], "commits": commits, "steps": _tally(changes), "largest": "; ".join(said)}


def _flips(flips: Rows, most: int) -> Iterator[Part]:
    shown = flips.values[:most]
    some = f" ({len(shown):,} shown)" * (len(shown) < len(flips))
    yield Heading(f"Flipping between two levels, which can hide a smaller step: {counted(len(flips), 'case')}{some}")
    yield Rows(flips.names, shown, flips.shown)


def _tally(changes: list[Change]) -> str:
    verdicts = [change[0]["verdict"] for change in changes]
    return ", ".join(f"{verdicts.count(verdict):,} {verdict}" for verdict in VERDICTS if verdict in verdicts)


def _table(changes: list[Change]) -> Rows:
    values = []
    for change in changes:
        step = change[0]
        wavered = step["settled_run"] not in (None, step["run"])
        values.append(
            (
                shortened(step["name"], LONGEST_NAME),
                *(step[name] for name in ("before", "after", "unit", "ratio")),
                f"pending, {step['direction']}" if step["verdict"] == "pending" else step["verdict"],
                notes(change, f"unsettled until {step['settled_run']}" * wavered),
            )
        )
    return Rows(["case", "before", "after", "unit", "ratio", "verdict", "note"], values, _COLUMNS)
