"""The method that says when things changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic

from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.history import History
from warphouse.api.base import Base, R, many
from warphouse.ingest.inputs import PathLike


@dataclass(frozen=True)
class HistoryAnswer(Generic[R]):
    """The steps, and what is said beside them."""

    steps: R
    rule: str
    warnings: list[str]
    # All that is said, for outputs that have room for the rows alone.
    notices: list[str]


class Following(Base[R]):
    def history(
        self,
        *runs: PathLike,
        labels: Mapping[str, str] | None = None,
        by: str | None = None,
        margin: str | float | None = None,
        rename: str | Sequence[str] = (),
        family: str | Sequence[str] = (),
        subject: str | Sequence[str] | None = None,
        metric: str | Sequence[str] = (),
    ) -> R:
        """The step changes in these runs, or in all stored ones. Runs that differ in the label `by` are kept apart.

        A change in the last one or two runs has the `verdict` pending, as it may yet prove an outlier.
        """
        chosen = CaseFilter(many(family), subject, many(metric))
        answer = self._history(runs, labels or {}, by, margin, many(rename), chosen)
        for notice in answer.notices:
            self._notify(notice)
        return answer.steps

    def _history(
        self,
        runs: Sequence[PathLike],
        labels: Mapping[str, str],
        by: str | None,
        margin: str | float | None,
        renames: Sequence[str],
        chosen: CaseFilter,
    ) -> HistoryAnswer[R]:
        settings = self._settings.overridden(margin, renames=renames)
        with self._opened(runs) as (session, found):
            history = History.of(session, [name for each in found for name in each], labels, by, settings, chosen)
            steps = self._deliver(session, history.steps())
            handovers = list(history.handovers(session))
            warnings = [each for each in (history.mixed_machines(session), *handovers, *settings.notices) if each]
            notices = [history.rule(), *warnings] if settings.path else [*warnings]
            # Where a series ends as another starts, a step may lie between them.
            if not len(steps) and not handovers:
                notices.append(history.why_no_steps(session))
            return HistoryAnswer(steps, history.rule(), warnings, notices)
