"""Methods for traces. `step` is a regular expression for the ranges that are steps, in place of ProfilerStep#N."""

from collections.abc import Iterator
from contextlib import contextmanager

from warphouse.analyses.timeline import diff, split
from warphouse.api.base import Base, R
from warphouse.ingest import steps
from warphouse.ingest.inputs import PathLike
from warphouse.store.session import Session


class Timelines(Base[R]):
    def timeline_summary(self, run: PathLike) -> R:
        """Each GPU's time as compute, exposed communication, exposed copies and idle, with what it is `limited_by`."""
        with self._traces(None, run) as (session, (name,)):
            return self._deliver(session, split.summary(name))

    def timeline_steps(self, run: PathLike, *, step: str | None = None, limit: int | None = None) -> R:
        """The same split for each step and GPU."""
        with self._traces(step, run) as (session, (name,)):
            none = f"no GPU work of the run '{name}' was launched within a step. --step names other ranges as steps."
            return self._some(session, split.steps(name).limited(limit), none)

    def timeline_gaps(
        self, run: PathLike, *, by: str = "range", step: str | None = None, limit: int | None = None
    ) -> R:
        """Idle time by `cause`, by cause and host `range`, by those and host `call`, or for each `gap`."""
        with self._traces(step, run) as (session, (name,)):
            return self._deliver(session, split.gaps(name, by).limited(limit))

    def timeline_diff(self, base: PathLike, new: PathLike, *, step: str | None = None, limit: int | None = None) -> R:
        """The change in a step's time, as parts that add up to it, costliest first."""
        with self._traces(step, base, new) as (session, (base_name, new_name)):
            for notice in diff.caveats(session, base_name, new_name):
                self._notify(notice)
            none = (
                f"'{base_name}' or '{new_name}' launched no GPU work within a step. --step names other ranges as steps."
            )
            return self._some(session, diff.parts(base_name, new_name).limited(limit), none)

    @contextmanager
    def _traces(self, step: str | None, *runs: PathLike) -> Iterator[tuple[Session, list[str]]]:
        with self._family("timeline", *runs) as (session, names):
            steps.use(session, step, names)
            yield session, names
