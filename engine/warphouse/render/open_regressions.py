"""The regressions that still stand, under the commits that brought them."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from warphouse.analyses.history_answer import HistoryAnswer, needs_triage
from warphouse.errors import counted, listed
from warphouse.links import Linked, to_series
from warphouse.render import entries
from warphouse.render.commits import blamed, short
from warphouse.render.steps import Change, Step, as_changes, listing, notes
from warphouse.render.text import LONGEST_NAME, shortened
from warphouse.results import Code, Column, Heading, Part, Rows, grouped
from warphouse.settings import FILE_NAME
from warphouse.units import quantity

_COLUMNS = (
    Column("case"),
    *(Column(side, unit_column="unit") for side in ("before", "now")),
    Column("ratio", "change", "change"),
    Column("note", optional=True, below=True),
)
_PENDING = {"better": "better in the last runs, pending", "worse": "worse again in the last runs, pending"}
# These need no more attention, and are only counted.
_SETTLED = {"expected": "as expected", "machine": "by a change of machine"}


def unsettled(answer: HistoryAnswer) -> list[Change]:
    """Worst first."""
    return as_changes(row for row in answer.open.records() if row["triage"] not in _SETTLED)


def headline(answer: HistoryAnswer) -> str:
    changes, since = unsettled(answer), f" since {answer.history.since:%Y-%m-%d}" if answer.history.since else ""
    text = f"No regression{since} is open." if answer.is_long_enough else "It is too early to say what is open."
    if changes:
        origin = "commit" if all(change[0]["commit"] for change in changes) else "run"
        text = f"{counted(len(changes), 'open regression')}{since}, from {counted(len(_by_commit(changes)), origin)}"
        waiting = sum(needs_triage(change[0]) for change in changes)
        text += "." if waiting == len(changes) else f": {waiting or 'none'} with no triage."
    kinds = Counter(change[0]["triage"] for change in as_changes(answer.open.records()))
    others = " and ".join(f"{kinds[kind]:,} {words}" for kind, words in _SETTLED.items() if kinds[kind])
    return f"{text} Worse, but settled: {others}." if others else text


def by_commit(answer: HistoryAnswer, most_commits: int | None, most_rows: int | None) -> Iterator[Part]:
    """The worst commits, and then the entries that would mark them."""
    groups = _by_commit(unsettled(answer))
    for own in (shown := groups[:most_commits]):
        first = own[0][0]
        span = answer.history.spans.get((first["previous_run"], first["run"]))
        runs = listed(dict.fromkeys(change[0]["run"] for change in own), 3)
        origin = Linked(blamed(span), f" ({runs})" * (runs != short(span.newer))) if span else runs
        yield Heading(Linked("Open at ", origin, f", {first['placed_at']:%Y-%m-%d}"))
        yield from listing(own, partial(_table, site=answer.history.settings.site), most_rows)
    if rest := groups[len(shown) :]:
        yield f"With --open, it also lists the other {counted(sum(map(len, rest)), 'regression')}."
    if texts := list(_entries(answer, shown)):
        yield (
            f"To triage a commit, add its entry to {FILE_NAME}, with your reason. "
            'The kind may also be "machine", or "bug" with its link.'
        )
        yield Code("\n\n".join(texts), "toml")


def _by_commit(changes: list[Change]) -> list[list[Change]]:
    return grouped(changes, lambda change: entries.origin(change[0]))


def _entries(answer: HistoryAnswer, groups: list[list[Change]]) -> Iterator[str]:
    """An entry names its cases where it would otherwise mark some that were not shown, or are marked already."""
    marked = {entries.origin(row) for row in answer.open.records() if row["triage"]}
    for changes in groups:
        if waiting := [step for change in changes for step in change if needs_triage(step)]:
            yield entries.triage(waiting, names_cases=answer.history.is_partial or entries.origin(waiting[0]) in marked)


def _table(changes: list[Change], site: str | None) -> Rows:
    values = [
        (
            to_series(shortened(change[0]["name"], LONGEST_NAME), change[0], site),
            *map(change[0].get, ("before", "now", "unit", "ratio")),
            note(change),
        )
        for change in changes
    ]
    return Rows(["case", "before", "now", "unit", "ratio", "note"], values, _COLUMNS)


def note(change: Change, *more: str) -> Linked:
    step = change[0]
    has_moved = step["ratio"] and step["step_ratio"] and abs(step["ratio"] / step["step_ratio"] - 1) > 0.02
    own = f"the step itself was {quantity(step['step_ratio'], 'change')}" if has_moved else ""
    return notes(change, *more, own, pending_text(step), step["excused"])


def pending_text(regression: Step) -> str:
    return _PENDING.get(regression["pending_direction"], "")
