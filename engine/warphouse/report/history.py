"""The section on what changed over time."""

from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.compare import Rule
from warphouse.analyses.history import FEWEST_RUNS, History
from warphouse.errors import counted
from warphouse.families import COMPARABLE
from warphouse.render.text import shortened
from warphouse.report.page import Page
from warphouse.units import quantity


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
