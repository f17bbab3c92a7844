"""The method that says when things changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.history import History, HistoryAnswer
from warphouse.api.base import Base, R, many
from warphouse.api.workspace import Workspace
from warphouse.ingest.inputs import PathLike


@dataclass(frozen=True)
class HistoryRequest:
    runs: Sequence[PathLike]
    labels: Mapping[str, str]
    by: str | None
    margin: str | float | None
    renames: Sequence[str]
    chosen: CaseFilter


def answer(workspace: Workspace, request: HistoryRequest) -> HistoryAnswer:
    settings = workspace.settings().overridden(request.margin, renames=request.renames)
    with workspace.opened(request.runs) as (session, found):
        runs = [name for each in found for name in each]
        return History.of(session, runs, request.labels, request.by, settings, request.chosen).answer(session)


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
        chosen = CaseFilter(many(family), subject, many(metric), self._workspace.step)
        found = answer(self._workspace, HistoryRequest(runs, labels or {}, by, margin, many(rename), chosen))
        for notice in found.notices:
            self._notify(notice)
        return self._converted(found.steps)
