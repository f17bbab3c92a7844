"""The method that says when things changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from warphouse.analyses import history_answer
from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.history import History
from warphouse.analyses.history_answer import HistoryAnswer
from warphouse.api.base import Base, R, many
from warphouse.api.workspace import Workspace
from warphouse.ingest.inputs import PathLike
from warphouse.ingest.request import time_before


@dataclass(frozen=True)
class HistoryRequest:
    runs: Sequence[PathLike]
    labels: Mapping[str, str]
    by: str | None
    margin: str | float | None
    renames: Sequence[str]
    chosen: CaseFilter
    since: timedelta | datetime | str | None


def answer(workspace: Workspace, request: HistoryRequest) -> HistoryAnswer:
    settings = workspace.settings().overridden(request.margin, renames=request.renames)
    since = None if request.since is None else time_before(request.since)
    with workspace.opened(request.runs) as (session, found):
        runs = [name for each in found for name in each]
        history = History.of(session, runs, request.labels, request.by, settings, request.chosen, since)
        return history_answer.answer(session, history)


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
        open: bool = False,
        since: timedelta | datetime | str | None = None,
    ) -> R:
        """The step changes in these runs, or in all stored ones. Runs that differ in the label `by` are kept apart.

        A change in the last one or two runs has the `verdict` pending, as it may yet prove an outlier. With `open`, the
        rows are the regressions that still stand, worst first. `since` is an age, such as "30d", or a time.
        """
        chosen = CaseFilter(many(family), subject, many(metric), self._workspace.step)
        found = answer(self._workspace, HistoryRequest(runs, labels or {}, by, margin, many(rename), chosen, since))
        for notice in found.notices:
            self._notify(notice)
        return self._converted(found.open if open else found.steps)
