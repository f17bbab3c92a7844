"""The method that says how the gate would have done on a history."""

from collections.abc import Mapping, Sequence

from warphouse.analyses.backtest import Backtest, backtest
from warphouse.api.base import Base, R
from warphouse.api.comparing import CompareRequest
from warphouse.api.workspace import Workspace
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike
from warphouse.settings import BASE_RUNS
from warphouse.store.runs import labelled


def answer(
    workspace: Workspace,
    runs: Sequence[PathLike],
    labels: Mapping[str, str],
    request: CompareRequest,
    *,
    confirm: bool,
) -> Backtest:
    last = BASE_RUNS if request.last is None else request.last
    if last < 1:
        raise UsageError("--last takes 1 or more.")
    rule = request.rule(workspace.settings(), workspace.step)
    with workspace.opened(runs) as (session, found):
        among = labelled(session, labels, {run for each in found for run in each} or None)
        return backtest(session, among, rule, last, confirm, workspace.request.progress)


class Backtesting(Base[R]):
    def backtest(
        self,
        *runs: PathLike,
        confirm: bool = False,
        labels: Mapping[str, str] | None = None,
        last: int = BASE_RUNS,
        margin: str | float | None = None,
        alpha: float | None = None,
        family: str | Sequence[str] = (),
        subject: str | Sequence[str] | None = None,
        metric: str | Sequence[str] = (),
    ) -> R:
        """A row for each of these runs, or of all stored ones, as the gate judges it against the `last` before it.

        Hindsight says whether it was a `false_alarm`, and how many lasting `steps` it brought. With `confirm`, a
        doubtful case's next two values stand in for further measurements of it.
        """
        request = CompareRequest(last=last, margin=margin, alpha=alpha, family=family, subject=subject, metric=metric)
        found = answer(self._workspace, runs, labels or {}, request, confirm=confirm)
        for notice in found.notices:
            self._notify(notice)
        return self._converted(found.rows)
