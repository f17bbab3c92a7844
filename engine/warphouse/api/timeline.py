"""Methods for traces. `step` is a regular expression for the ranges that are steps, in place of ProfilerStep#N."""

from collections.abc import Iterator
from contextlib import contextmanager

from warphouse.analyses.timeline import diff, operators, split
from warphouse.api.base import Base, R
from warphouse.ingest import steps
from warphouse.ingest.inputs import PathLike
from warphouse.store.session import Session


class Timelines(Base[R]):
    def timeline_summary(self, run: PathLike) -> R:
        """Each GPU's time as compute, exposed communication, exposed copies and idle, with what it is `limited_by`."""
        with self._traces(None, run) as (session, (name,), step):
            return self._deliver(session, split.summary(name, step))

    def timeline_steps(self, run: PathLike, *, step: str | None = None, limit: int | None = None) -> R:
        """The same split for each step and GPU, with its FLOP/s and its share of the GPU's peak where known."""
        with self._traces(step, run) as (session, (name,), step):
            none = f"no GPU work of the run '{name}' was launched within a step. --step names other ranges as steps."
            query = split.steps(name, step, with_flop=bool(operators.has_shapes(session, name)))
            return self._some(session, query.limited(limit), none)

    def timeline_gaps(
        self, run: PathLike, *, by: str = "range", step: str | None = None, limit: int | None = None
    ) -> R:
        """Idle time by `cause`, by cause and host `range`, by those and host `call`, or for each `gap`."""
        with self._traces(step, run) as (session, (name,), step):
            return self._deliver(session, split.gaps(name, step, by).limited(limit))

    def timeline_operators(
        self, run: PathLike, *, by: str = "operator", name: str | None = None, limit: int | None = None
    ) -> R:
        """GPU time and FLOP by `operator`, `shapes`, `annotation` or `kind`, of those whose name holds `name`."""
        with self._traces(None, run) as (session, (found,), step):
            query = operators.totals(found, step, by, name)
            if (has_shapes := operators.has_shapes(session, found)) is None:
                self._notify(f"'{found}' has no operators, so its work goes by its kernels' names, and has no FLOP.")
            elif not has_shapes:
                self._notify(f"'{found}' {operators.NO_SHAPES}")
            if name is None or limit == 0:
                return self._deliver(session, query.limited(limit))
            return self._some(session, query.limited(limit), f"no name in the run '{found}' holds '{name}'.")

    def timeline_diff(self, base: PathLike, new: PathLike, *, step: str | None = None, limit: int | None = None) -> R:
        """The change in a step's time, as parts that add up to it, costliest first."""
        with self._traces(step, base, new) as (session, (base_name, new_name), step):
            for notice in diff.caveats(session, base_name, new_name, step):
                self._notify(notice)
            none = (
                f"'{base_name}' or '{new_name}' launched no GPU work within a step. --step names other ranges as steps."
            )
            return self._some(session, diff.parts(base_name, new_name, step).limited(limit), none)

    @contextmanager
    def _traces(self, step: str | None, *runs: PathLike) -> Iterator[tuple[Session, list[str], str | None]]:
        with self._workspace.family("timeline", *runs, needs=("_step_ranges",)) as (session, names):
            steps.check(session, step, names)
            yield session, names, step or self._workspace.step
