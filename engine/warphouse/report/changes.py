"""The section on what changed against the base."""

from typing import Any

from warphouse.analyses.compare import Rule, compare
from warphouse.analyses.comparison import Comparison
from warphouse.errors import UsageError, listed
from warphouse.render.comparison import TITLES, case_table, footnotes, headline, mean_text, with_verdict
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
            comparison = compare(page.session, page.base_runs, [run], Rule(page.settings))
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
        cases = with_verdict(comparison, verdict)
        rows = case_table(comparison, cases[:MOST_ROWS])
        query = Query(f"FROM ({comparison.query.sql})\nWHERE verdict = '{verdict}'", comparison.query.params)
        page.listing(title, rows, len(cases), query)
        if verdict in ("worse", "better"):
            leading = [row for row in rows.records() if row["is_primary"]][: 5 if verdict == "worse" else 3]
            changes += [(verdict, visible(shortened(row["name"], 90)), visible(_in_words(row))) for row in leading]
    note = (
        f"{' '.join([mean_text(comparison), *footnotes(comparison)])} A case is worse or better only if it is beyond "
        f"the margin and its drift at a false discovery rate of {comparison.settings.alpha:.0%}; ± is the 90% interval."
    )
    tone = {1: "worse", 3: "undecided"}.get(comparison.code, "better" if comparison.counts["better"] else "plain")
    return Answer(headline(comparison), tone, changes, list(map(visible, comparison.warnings)), visible(note))


def _in_words(row: dict[str, Any]) -> str:
    if row["new"] is None:
        return str(row["reason"])
    if row["ratio"] is None:
        return f"{quantity(row['base'], row['unit'])} → {quantity(row['new'], row['unit'])}"
    within = f" ± {quantity(row['within'], 'fraction')}" if row["within"] else ""
    return quantity(row["ratio"], "change") + within
