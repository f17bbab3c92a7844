"""The method that says which variant wins."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from warphouse.analyses import variants
from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.compare import Rule
from warphouse.analyses.variants import Variants
from warphouse.api.base import Base, R, flattened, many
from warphouse.api.workspace import Workspace
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike
from warphouse.store.session import Session


@dataclass(frozen=True)
class VariantsRequest:
    runs: Sequence[PathLike]
    by: str | None
    baseline: str | None
    margin: str | float | None
    alpha: float | None
    chosen: CaseFilter


def answer(workspace: Workspace, request: VariantsRequest) -> Variants:
    with _opened(workspace, request) as (session, names, rule):
        return variants.variants(session, names, request.by or "", request.baseline, rule)


@contextmanager
def _opened(workspace: Workspace, request: VariantsRequest) -> Iterator[tuple[Session, list[str], Rule]]:
    rule = Rule(workspace.settings().overridden(request.margin, request.alpha), request.chosen)
    if not request.runs:
        raise UsageError("name at least one run or file.")
    with workspace.opened(request.runs) as (session, found):
        names = list(dict.fromkeys(name for each in found for name in each))
        if rule.settings.path:
            workspace.notify(f"following {rule.settings.path}")
        if len(names) > 1 and request.by and request.by.casefold() != "run":
            workspace.notify(f"the {len(names)} runs are pooled. --by run sets them side by side")
        yield session, names, rule


class Ranking(Base[R]):
    def variants(
        self,
        *runs: PathLike | Sequence[PathLike],
        by: str | None = None,
        baseline: str | float | None = None,
        margin: str | float | None = None,
        alpha: float | None = None,
        family: str | Sequence[str] = (),
        subject: str | Sequence[str] | None = None,
        metric: str | Sequence[str] = (),
    ) -> R:
        """A row for each value of the parameter `by` at each setting of the others, with its `ratio` to `baseline`.

        With `by="run"` each run is a variant. With no `by`, the rows are the parameters to choose from.
        """
        chosen = CaseFilter(many(family), subject, many(metric), self._workspace.step)
        request = VariantsRequest(
            flattened(runs), by, None if baseline is None else str(baseline), margin, alpha, chosen
        )
        if by is not None:
            return self._converted(answer(self._workspace, request).rows)
        with _opened(self._workspace, request) as (session, names, rule):
            none = "no parameter varies. To set runs side by side, name several, with --by run."
            return self._some(session, variants.parameters(session, names, rule), none)
