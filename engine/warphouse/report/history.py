"""The section on what changed over time."""

from dataclasses import replace

from warphouse.analyses import history_answer
from warphouse.analyses.history import FEWEST_RUNS, History
from warphouse.errors import UsageError, capitalised, counted
from warphouse.families import COMPARABLE
from warphouse.links import Linked
from warphouse.render import open_regressions
from warphouse.render.commits import range_link
from warphouse.render.steps import as_changes, run_name, size
from warphouse.render.text import shortened
from warphouse.report.page import Page
from warphouse.results import Rows
from warphouse.units import quantity

_NOTE = "A step is a new level that held for about three runs. A pending one has held for one or two."
_OPEN_NOTE = "Each of these cases has been worse ever since that step. The change is from before the step to now."
_FLIPS_NOTE = "A smaller step may not show in them."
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
    answer = history_answer.answer(page.session, history)
    page.figure("history", *page.all_runs, history=history)
    page.listing(
        "Open regressions, worst first", _linked(answer.open, history), [history.open_regressions()], _OPEN_NOTE
    )
    largest_first = history.steps(largest_first=True)
    steps = _linked(page.session.rows(largest_first), history)
    page.listing("Steps, largest first", steps, [largest_first], f"{_NOTE} {history.rule()}")
    page.listing("Cases that flip between two levels", answer.flips, [history.flips()], _FLIPS_NOTE)
    leading = [step for step, *_ in as_changes(answer.steps.records())]
    confirmed = [step for step in leading if step["verdict"] != "pending"]
    for step in sorted(confirmed, key=size, reverse=True)[:3]:
        change = f"{quantity(step['before'], step['unit'])} to {quantity(step['after'], step['unit'])}"
        said = f"{shortened(step['name'], 70)} stepped from {change} at "
        page.finding(Linked(said, run_name(step, history.spans), "."))
    if answer.steps:
        page.finding(open_regressions.headline(answer))
    if pending := len(leading) - len(confirmed):
        page.finding(f"{counted(pending, 'step')} in the last two runs may yet prove an outlier (pending).")
    if answer.handovers:
        page.finding(answer.handovers[0])
    for warning in filter(None, [*answer.handovers, answer.ended]):
        page.paragraph(warning)
    if not (answer.steps or answer.handovers):
        _say(page, f"{capitalised(history.why_no_steps(page.session))}.")


def _linked(rows: Rows, history: History) -> Rows:
    """In the place of each commit, it shows the link to all that may have brought the step."""
    spans = (history.spans.get((row["previous_run"], row["run"])) for row in rows.records())
    values = [(*row, span and range_link(span)) for row, span in zip(rows.values, spans, strict=True)]
    shown = [replace(column, name="commits") if column.name == "commit" else column for column in rows.shown]
    return Rows([*rows.names, "commits"], values, shown)


def _say(page: Page, text: str) -> None:
    page.finding(text)
    page.paragraph(text)
