"""The section on what changed over time."""

from dataclasses import replace

from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.history import FEWEST_RUNS, History
from warphouse.errors import counted
from warphouse.families import COMPARABLE
from warphouse.render.history import as_changes, run_name, size
from warphouse.render.text import shortened
from warphouse.report.page import Page
from warphouse.units import quantity

_NOTE = "A step is a new level that held for three runs. A pending one has held for one or two."


def add_history(page: Page) -> None:
    runs = page.all_runs
    families = [family for family in COMPARABLE if len(page.holding(family, among=runs)) >= FEWEST_RUNS]
    if not families:
        return
    history = History.of(page.session, runs, {}, None, page.settings, CaseFilter(families))
    if history.machines(page.session):
        history = replace(history, by="machine")
    if (longest := history.extent(page.session)[1]) < FEWEST_RUNS:
        return
    page.section("history", "History")
    page.figure("history", *runs, family=families, by=history.by)
    steps = page.table("Steps, latest first", history.steps(latest_first=True), f"{_NOTE} {history.rule()}")
    leading = [step for step, *_ in as_changes(steps)]
    confirmed = [step for step in leading if step["verdict"] != "pending"]
    for step in sorted(confirmed, key=size, reverse=True)[:3]:
        change = f"{quantity(step['before'], step['unit'])} to {quantity(step['after'], step['unit'])}"
        page.finding(f"{shortened(step['name'], 70)} stepped from {change} at {run_name(step)}.")
    if pending := len(leading) - len(confirmed):
        page.finding(f"{counted(pending, 'step')} in the last two runs may yet prove an outlier (pending).")
    if handovers := list(history.handovers(page.session)):
        page.finding(handovers[0])
    for handover in handovers:
        page.paragraph(handover)
    if not (steps or handovers):
        page.finding(f"No case stepped in up to {counted(longest, 'run')}.")
