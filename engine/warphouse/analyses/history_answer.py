"""All that a history says, as a plain value that outlives the connection, and its gate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from warphouse.analyses.comparison import FAILED, PASSED, UNDECIDED
from warphouse.analyses.history import FEWEST_RUNS, History
from warphouse.errors import counted, listed
from warphouse.results import Rows
from warphouse.store.session import Session


@dataclass(frozen=True)
class HistoryAnswer:
    history: History
    # The rows of `history_steps`, `open_regressions` and `history_flips`.
    steps: Rows
    open: Rows
    flips: Rows
    # Where series end as others start, and which regressions are no longer measured. Both are among the warnings.
    handovers: list[str]
    ended: str | None
    warnings: list[str]
    # All that is said, for outputs that have room for the rows alone.
    notices: list[str]
    # Whether any case has enough runs to show a step.
    is_long_enough: bool

    @property
    def gate(self) -> tuple[int, str]:
        """The exit code of `history --open --gate`, and why."""
        if waiting := {(row["run"], row["subject"]) for row in self.open.records() if needs_triage(row)}:
            return FAILED, f"no triage for {counted(len(waiting), 'open regression')}"
        if not self.is_long_enough:
            return UNDECIDED, f"no case has the {FEWEST_RUNS} runs in which a step shows"
        return PASSED, "every open regression is accounted for" if self.open else "no regression is open"


def needs_triage(regression: Mapping[str, Any]) -> bool:
    return not (regression["triage"] or regression["excused"])


def answer(session: Session, history: History) -> HistoryAnswer:
    steps, still_open, flips = map(session.rows, (history.steps(), history.open_regressions(), history.flips()))
    handovers, ended = list(history.handovers(session)), history.ended(session)
    said = (history.mixed_machines(session), *handovers, ended, *history.settings.notices)
    warnings = [each for each in said if each]
    notices = [history.rule()] * bool(history.settings.path) + warnings
    if flips:
        names = listed((row["name"] for row in flips.records()), 3)
        notices.append(f"These flip between two levels, which can hide a smaller step: {names}.")
    # Where a series ends as another starts, a step may lie between them.
    if not steps and not handovers:
        notices.append(history.why_no_steps(session))
    _, longest = history.extent(session)
    return HistoryAnswer(history, steps, still_open, flips, handovers, ended, warnings, notices, longest >= FEWEST_RUNS)
