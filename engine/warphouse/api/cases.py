"""Methods for benchmarks and anything else comparable."""

from collections.abc import Sequence

from warphouse.analyses import cases
from warphouse.api.base import Base, R, many
from warphouse.api.workspace import one_run
from warphouse.ingest.inputs import PathLike


class Cases(Base[R]):
    def cases(
        self,
        run: PathLike,
        *,
        family: str | Sequence[str] = (),
        subject: str | Sequence[str] | None = None,
        metric: str | Sequence[str] = (),
    ) -> R:
        """The summary of everything comparable in a run, such as its benchmarks."""
        with self._workspace.opened([run]) as (session, (found,)):
            name = one_run(run, found)
            chosen = cases.CaseFilter(many(family), subject, many(metric), self._workspace.step).resolved(
                session, [name]
            )
            return self._some(session, cases.stats(name, chosen), f"no case of '{name}' passes the filters.")
