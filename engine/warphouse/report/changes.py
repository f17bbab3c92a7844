"""The sections on what changed: against the base, and over time."""

from typing import Any

from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.compare import Rule, compare
from warphouse.analyses.comparison import Comparison
from warphouse.analyses.history import FEWEST_RUNS, History
from warphouse.errors import UsageError, counted, listed
from warphouse.families import COMPARABLE
from warphouse.render.comparison import TITLES, headline, mean_text, with_verdict
from warphouse.render.text import shortened, visible
from warphouse.report.page import MOST_ROWS, MOST_RUNS_PER_FAMILY, Answer, Page
from warphouse.results import Query
from warphouse.units import quantity

# From the gravest.
_TONES = ("worse", "undecided", "better", "plain")


def add_comparisons(page: Page) -> None:
    if not page.base_runs:
        return
    page.section("changes", "Changes")
    runs = [run for run in reversed(page.runs) if page.share_families(run, page.base_runs)]
    if left_out := runs[MOST_RUNS_PER_FAMILY:]:
        page.paragraph(f"The latest {MOST_RUNS_PER_FAMILY} runs are compared. Left out: {listed(left_out)}.")
    answers, failures = [], []
    for run in runs[:MOST_RUNS_PER_FAMILY]:
        try:
            comparison = compare(page.session, page.base_runs, [run], Rule())
        except UsageError as error:
            failures.append(str(error))
            continue
        if len(runs) > 1:
            page.heading(run)
            page.finding(headline(comparison), run)
        answers.append(_add_comparison(page, comparison))
    if failures and answers:
        page.heading("Not compared")
    for failure in failures:
        page.paragraph(failure)
    if not answers:
        page.paragraph("No case is in both the base and another run.")
    nothing = Answer("Nothing could be compared: no case is in both the base and another run.", "undecided")
    page.answer = min(answers, key=lambda answer: _TONES.index(answer.tone), default=nothing)


def _add_comparison(page: Page, comparison: Comparison) -> Answer:
    page.figure("compare", comparison.base[-1], comparison.new[-1], comparison=comparison)
    changes = []
    for verdict, title in (TITLES | {"same": "The same, within the margin"}).items():
        rows = with_verdict(comparison, verdict, MOST_ROWS)
        query = Query(f"FROM ({comparison.query.sql})\nWHERE verdict = '{verdict}'", comparison.query.params)
        page.listing(title, rows, comparison.counts[verdict], query)
        if verdict in ("worse", "better"):
            leading = rows.records()[: 5 if verdict == "worse" else 3]
            changes += [(verdict, visible(shortened(row["name"], 90)), visible(_in_words(row))) for row in leading]
    note = (
        f"{mean_text(comparison)} A case is worse or better only if it is beyond the margin "
        f"at a false discovery rate of {comparison.alpha:.0%}; ± is the 90% interval."
    )
    tone = {1: "worse", 3: "undecided"}.get(comparison.code, "better" if comparison.counts["better"] else "plain")
    return Answer(headline(comparison), tone, changes, list(map(visible, comparison.warnings)), visible(note))


def _in_words(row: dict[str, Any]) -> str:
    if row["ratio"] is None:
        return f"{quantity(row['base'], row['unit'])} → {quantity(row['new'], row['unit'])}"
    within = f" ± {quantity(row['within'], 'fraction')}" if row["within"] else ""
    return quantity(row["ratio"], "change") + within


def add_history(page: Page) -> None:
    runs = page.all_runs
    families = [family for family in COMPARABLE if len(page.holding(family, among=runs)) >= FEWEST_RUNS]
    if not families:
        return
    machines = page.session.value(
        "SELECT count(DISTINCT labels['machine']) FROM runs WHERE list_contains($runs, run)", runs=runs
    )
    by = "machine" if machines > 1 else None
    history = History.of(page.session, runs, {}, by, Rule().margin, CaseFilter(families))
    if (longest := history.extent(page.session)[1]) < FEWEST_RUNS:
        return
    page.section("history", "History")
    page.figure("history", *runs, family=families, by=by)
    steps = page.table(
        "Steps, latest first", history.steps(latest_first=True), "A step is a new level that held for three runs."
    )
    for step in sorted(steps, key=lambda step: -abs((step["ratio"] or 9) - 1))[:3]:
        change = f"{quantity(step['before'], step['unit'])} to {quantity(step['after'], step['unit'])}"
        page.finding(f"{shortened(step['name'], 70)} stepped from {change} at {step['run']}.")
    if not steps:
        page.finding(f"No case stepped in up to {counted(longest, 'run')}.")
