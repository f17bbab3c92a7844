"""The section on what changed over time."""

from dataclasses import replace

from warphouse.analyses import history_answer, history_series
from warphouse.analyses.history import FEWEST_RUNS, History
from warphouse.analyses.history_answer import HistoryAnswer
from warphouse.errors import UsageError, capitalised, counted
from warphouse.families import COMPARABLE
from warphouse.links import Linked, view_address
from warphouse.render import open_regressions
from warphouse.render.commits import range_link
from warphouse.report import dashboard, series
from warphouse.report.page import Page, Part
from warphouse.results import Rows

_NOTE = "A step is a new level that held for about three runs. A pending one has held for one or two."
_OPEN_NOTE = "Each of these cases has been worse ever since that step. The change is from before the step to now."
_FLIPS_NOTE = "A smaller step may not show in them."
# Two runs are a comparison, of which nobody expects a history.
_FEWEST_TO_DRAW = 3


def add_history(page: Page) -> None:
    """It comes before any other section is added, as their rows lead to its series."""
    wanted = [family.casefold() for family in page.rule.chosen.families] or COMPARABLE
    counts = {family: len(page.holding(family, among=page.all_runs)) for family in wanted if family not in page.parted}
    if (most := max(counts.values(), default=0)) < _FEWEST_TO_DRAW:
        return
    page.section("history", "History")
    fewest = FEWEST_RUNS if page.base_runs or most >= FEWEST_RUNS else _FEWEST_TO_DRAW
    if most < FEWEST_RUNS:
        page.paragraph(f"A step shows in {FEWEST_RUNS} runs or more, and this report has {most} alike.")
    if not (families := [family for family, count in counts.items() if count >= fewest]):
        return
    try:
        chosen = replace(page.rule.chosen, families=families)
        history = _by_machine(page, History.of(page.session, page.all_runs, {}, page.by, page.rule.settings, chosen))
        answer = history_answer.answer(page.session, history)
    except UsageError as error:
        _say(page, f"There is no history: {error}")
        return
    points = page.session.frame(history_series.EVERY_POINT)
    page.addresses = series.Addresses(points)
    if answer.is_long_enough:
        page.followed = families
        _add_dashboard(page, answer, points.height)
    page.explorer("series", series.as_json(page.session, points, answer))
    _add_tables(page, answer)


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


def _add_dashboard(page: Page, answer: HistoryAnswer, count: int) -> None:
    """It opens the page, unless a comparison does."""
    recent = history_series.latest_runs(page.session, dashboard.RECENT_RUNS)
    boards, headline = dashboard.boards(answer, recent, page.addresses), open_regressions.headline(answer)
    if page.base_runs:
        _say(page, headline)
        page.add(Part("boards", content=boards))
    else:
        every = Linked.to(counted(count, "series", "series"), view_address(table="every-series"))
        extent = f" in {counted(len(page.runs), 'run')}, up to {page.runs[-1]}. {answer.history.rule()}"
        page.answer.headline, page.answer.compared, page.answer.boards = headline, Linked(every, extent), boards
        page.answer.tone = "worse" if answer.gate[0] else "plain"
    for warning in answer.handovers[:1]:
        page.finding(warning)
    if not (answer.steps or answer.handovers):
        _say(page, f"{capitalised(answer.history.why_no_steps(page.session))}.")


def _add_tables(page: Page, answer: HistoryAnswer) -> None:
    history = answer.history
    page.table("Every series", history_series.listing(history), "Choose a row to draw it above.", name="every-series")
    title = "Open regressions, worst first"
    page.listing(title, _linked(answer.open, history), history.open_regressions(), _OPEN_NOTE, name="open-regressions")
    latest_first = history.steps(latest_first=True)
    steps = _linked(page.session.rows(latest_first), history)
    page.listing("Steps, latest first", steps, latest_first, f"{_NOTE} {history.rule()}", name="steps")
    page.listing("Cases that flip between two levels", answer.flips, history.flips(), _FLIPS_NOTE)
    for warning in filter(None, [*answer.handovers, answer.ended]):
        page.paragraph(warning)


def _linked(rows: Rows, history: History) -> Rows:
    """In the place of each commit, it shows the link to all that may have brought the step."""
    spans = (history.spans.get((row["previous_run"], row["run"])) for row in rows.records())
    values = [(*row, span and range_link(span)) for row, span in zip(rows.values, spans, strict=True)]
    shown = [replace(column, name="commits") if column.name == "commit" else column for column in rows.shown]
    return Rows([*rows.names, "commits"], values, shown)


def _say(page: Page, text: str) -> None:
    page.finding(text)
    page.paragraph(text)
