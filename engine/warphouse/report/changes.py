"""The section on what changed against the base."""

from collections.abc import Mapping
from typing import Any

from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.compare import cases_of_all, summaries_of_all
from warphouse.analyses.comparison import CODES, Comparison
from warphouse.analyses.judgements import Judgements
from warphouse.errors import listed
from warphouse.links import Linked
from warphouse.render import comparison as words
from warphouse.report.answer import answer
from warphouse.report.page import MOST_RUNS_IN_DETAIL, Page
from warphouse.results import Column, Rows

# The order of the table, which is also what a table that is too long keeps.
_KINDS = ("worse", "suspect", "removed", "changed", "better", "undecided", "added", "same")
# The change stands next to the name, where a phone shows it.
_SHOWN = (
    Column("verdict"),
    Column("comparison", "run", only_if_varied=True),
    Column("name", "case", full_column="full_name"),
    Column("ratio", "change", "change", optional=True),
    Column("within", "± (90%)", "fraction", optional=True),
    *(Column(side, unit_column="unit") for side in ("base", "new")),
    Column("time_lost_s", "time lost", "s", optional=True),
    Column("why", optional=True),
)


def add_comparisons(page: Page, judgements: Judgements) -> None:
    if not page.base_runs:
        return
    page.section("changes", "Changes")
    judged, failures = _gravest_first(judgements.comparisons), judgements.failures
    parts = {
        f"{listed(part.new, 2)} on {value}" if value else name: part
        for name, each in judged.items()
        for value, part in (each.parts or {"": each}).items()
        if part.base
    }
    parts = _gravest_first(parts)
    for place, part in enumerate(parts.values()):
        page.bases |= {run: list(part.base) for run in part.new}
        page.gravity |= dict.fromkeys(part.new, len(parts) - place)
    page.answer = answer(judged, parts, sum(map(len, failures.values())), page.addresses)
    page.answer.warnings += [f"{listed(runs)}: {cause}" for cause, runs in failures.items()]
    if page.rule.chosen:
        page.answer.compared += f" Only cases with {_in_words(page.rule.chosen)} are judged."
    if parts:
        if commits := words.commits_text(next(iter(parts.values()))):
            page.paragraph(commits if len(judged) == 1 else Linked(f"{next(iter(parts))}: ", commits))
        _add_table(page, parts)
    else:
        page.paragraph("No case is in both the base and another run.")
    if len(parts) > 1:
        _add_overview(page, parts)
    if len(parts) > MOST_RUNS_IN_DETAIL:
        page.paragraph(
            f"The tables cover all {len(parts):,} comparisons, and the figures the first {MOST_RUNS_IN_DETAIL}."
        )
    for name, part in list(parts.items())[:MOST_RUNS_IN_DETAIL]:
        if len(parts) > 1:
            page.heading(name)
        page.figure("compare", part.base[-1], part.new[-1], comparison=part)


def _gravest_first(comparisons: Mapping[str, Comparison]) -> dict[str, Comparison]:
    return dict(sorted(comparisons.items(), key=lambda each: (CODES.index(each[1].code), -each[1].counts["worse"])))


def _in_words(chosen: CaseFilter) -> str:
    given = {"family": chosen.families, "subject": chosen.texts, "metric": chosen.metrics}
    return " and ".join(f"the {name} {' or '.join(values)}" for name, values in given.items() if values)


def _add_table(page: Page, parts: Mapping[str, Comparison]) -> None:
    values: list[tuple[Any, ...]] = []
    for name, part in parts.items():
        own = words.case_table(part, part.cases.records())
        values += [(*row, name) for row in own.values]
    names = [*own.names, "comparison"]
    values.sort(key=lambda row: _place(dict(zip(names, row, strict=True))))
    note = (
        "Every metric of every case; the headline counts a benchmark once, by its leading metric. A case is worse or "
        f"better only if it is beyond the margin and its drift at a false discovery rate of {page.rule.settings.alpha:.3g}."
    )
    page.listing("Changes", Rows(names, values, _SHOWN), cases_of_all(parts), note, name="all-changes")


def _place(case: words.Case) -> tuple[Any, ...]:
    kind = "suspect" if case["suspect"] and case["verdict"] == "undecided" else case["verdict"]
    return _KINDS.index(kind), not case["is_primary"], bool(case["excused"])


def _add_overview(page: Page, parts: Mapping[str, Comparison]) -> None:
    lines = [
        {
            "comparison": name,
            **part.counts,
            "gate": part.code,
            "answer": words.headline(part),
            "against": listed(part.base, 2),
            "notes": " ".join([words.mean_text(part), *words.footnotes(part)]),
        }
        for name, part in parts.items()
    ]
    shown = [Column("comparison", "run"), Column("answer"), Column("against"), Column("notes", below=True)]
    rows = Rows(list(lines[0]), [tuple(line.values()) for line in lines], shown)
    page.listing("Each comparison", rows, summaries_of_all(parts, page.rule.strict))
