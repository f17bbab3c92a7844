"""The section on what changed over time."""

from dataclasses import replace

from warphouse.analyses.history import FEWEST_RUNS, History
from warphouse.errors import UsageError, capitalised, counted
from warphouse.families import COMPARABLE
from warphouse.render.history import as_changes, run_name, size
from warphouse.render.text import shortened
from warphouse.report.page import Page
from warphouse.units import quantity

_NOTE = "A step is a new level that held for three runs. A pending one has held for one or two."
# Two runs are a comparison, of which nobody expects a history.
_FEWEST_TO_MENTION = 3


def add_history(page: Page) -> None:
    wanted = [family.casefold() for family in page.rule.chosen.families] or COMPARABLE
    counts = {family: len(page.holding(family, among=page.all_runs)) for family in wanted}
    if max(counts.values()) < _FEWEST_TO_MENTION:
        return
    page.section("history", "History")
    if not (families := [family for family, count in counts.items() if count >= FEWEST_RUNS]):
        page.paragraph(f"A step shows in {FEWEST_RUNS} runs or more, and this report has {max(counts.values())} alike.")
        return
    try:
        chosen = replace(page.rule.chosen, families=families)
        _add_steps(
            page, _by_machine(page, History.of(page.session, page.all_runs, {}, page.by, page.rule.settings, chosen))
        )
    except UsageError as error:
        _say(page, f"There is no history: {error}")


def _by_machine(page: Page, history: History) -> History:
    """Machines are kept apart, unless another label was asked for or that would leave no case enough runs."""
    if not (machines := history.machines(page.session)):
        return history
    if history.by:
        _say(page, history.mixed_machines(page.session) or "")
    elif history.longest_on_one_machine(page.session) >= FEWEST_RUNS:
        page.paragraph(
            f"The {len(machines):,} machines are kept apart. A step shows in {FEWEST_RUNS} runs on one of them."
        )
        return replace(history, by="machine").kept(page.session)
    else:
        _say(
            page,
            f"The history mixes {len(machines):,} machines, as none has {FEWEST_RUNS} runs of a case. "
            "A step may be a change of machine.",
        )
    return history


def _add_steps(page: Page, history: History) -> None:
    page.figure("history", *page.all_runs, history=history)
    steps = page.table("Steps, largest first", history.steps(largest_first=True), f"{_NOTE} {history.rule()}")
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
        why = history.why_no_steps(page.session)
        _say(page, f"{capitalised(why)}.")


def _say(page: Page, text: str) -> None:
    page.finding(text)
    page.paragraph(text)
