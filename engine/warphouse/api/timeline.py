"""Methods for traces. `step` is a regular expression for the ranges that are steps, in place of ProfilerStep#N."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from warphouse.analyses import catalog
from warphouse.analyses.timeline import collectives, diff, operators, split, summary
from warphouse.api.base import Base, R
from warphouse.api.workspace import Workspace, one_run
from warphouse.families import OF_TRACES
from warphouse.ingest import steps
from warphouse.ingest.inputs import PathLike
from warphouse.store.session import Session

_WITHOUT_GAPS = [table for table in OF_TRACES if table != "_gpu_gaps"]


class Timelines(Base[R]):
    def timeline_summary(self, run: PathLike) -> R:
        """Each GPU's time as compute, exposed communication, exposed copies and idle, with what it is `limited_by`."""
        with _traces(_for_times(self._workspace), None, run) as (session, (name,), step):
            return self._deliver(session, summary.gpus(name, step))

    def timeline_steps(self, run: PathLike, *, step: str | None = None, limit: int | None = None) -> R:
        """The same split for each step and GPU, with its FLOP/s and its share of the GPU's peak where known."""
        with _traces(self._workspace, step, run) as (session, (name,), step):
            none = f"no GPU work of the run '{name}' was launched within a step. --step names other ranges as steps."
            query = split.steps(name, step, with_flop=bool(operators.has_shapes(session, name)))
            for notice in split.outside_the_steps(session, name, step):
                self._notify(notice)
            return self._some(session, query.limited(limit), none)

    def timeline_gaps(
        self, run: PathLike, *, by: str = "range", step: str | None = None, limit: int | None = None
    ) -> R:
        """Idle time by `cause`, by cause and host `range`, by those and host `call`, or for each `gap`."""
        with _traces(_for_times(self._workspace), step, run) as (session, (name,), step):
            for notice in split.unknown_starts(session, name, step):
                self._notify(notice)
            return self._deliver(session, split.gaps(name, step, by).limited(limit))

    def timeline_operators(
        self, run: PathLike, *, by: str = "operator", name: str | None = None, limit: int | None = None
    ) -> R:
        """GPU time and FLOP by `operator`, `shapes`, `kernel`, `annotation` or `kind`, of those whose name holds `name`."""
        with _traces(self._workspace, None, run, needs=_WITHOUT_GAPS) as (session, (found,), step):
            query = operators.totals(found, step, by, name)
            if (has_shapes := operators.has_shapes(session, found)) is None:
                self._notify(f"'{found}' has no operators, so its work goes by its kernels' names, and has no FLOP.")
            elif not has_shapes:
                self._notify(f"'{found}' {operators.NO_SHAPES}")
            if name is None or limit == 0:
                return self._deliver(session, query.limited(limit))
            return self._some(session, query.limited(limit), f"no name in the run '{found}' holds '{name}'.")

    def timeline_collectives(self, run: PathLike, *, nccl_tests: PathLike | None = None, limit: int | None = None) -> R:
        """Each collective at each size on each GPU. `nccl_tests` is a run that says what the machine can reach."""
        wanted = [run] if nccl_tests is None else [run, nccl_tests]
        with self._workspace.opened(wanted, _WITHOUT_GAPS) as (session, found):
            name, *tested = map(one_run, wanted, found)
            catalog.require_family(session, name, "timeline")
            _tell_damage(self._workspace, session, [name])
            query = collectives.by_size(session, name, tested[0] if tested else None)
            none = f"the run '{name}' has no communication kernels. The table operator_kinds says which those are."
            return (
                self._deliver(session, query.limited(0))
                if limit == 0
                else self._some(session, query.limited(limit), none)
            )

    def timeline_diff(
        self,
        base: PathLike,
        new: PathLike,
        *,
        by: str = "operator",
        step: str | None = None,
        limit: int | None = None,
    ) -> R:
        """The change in a step's time, as parts by `operator` or `kernel` that add up to it, costliest first."""
        with _traces(_for_times(self._workspace), step, base, new) as (session, (base_name, new_name), step):
            for notice in diff.caveats(session, base_name, new_name, step):
                self._notify(notice)
            none = (
                f"'{base_name}' or '{new_name}' launched no GPU work within a step. --step names other ranges as steps."
            )
            return self._some(session, diff.parts(base_name, new_name, step, by).limited(limit), none)


def answer(workspace: Workspace, run: PathLike) -> summary.Summary:
    with _traces(_for_times(workspace), None, run) as (session, (name,), step):
        return summary.summarise(session, name, step)


@contextmanager
def _traces(
    workspace: Workspace, step: str | None, *runs: PathLike, needs: Collection[str] = OF_TRACES
) -> Iterator[tuple[Session, list[str], str | None]]:
    """Gives the runs' names, and the pattern for their steps unless they were stored with it."""
    with workspace.family("timeline", *runs, needs=needs) as (session, names):
        steps.check(session, step, names)
        _tell_damage(workspace, session, names)
        step = step or workspace.step
        yield session, names, None if step and steps.is_stored(session, step, names) else step


def _for_times(workspace: Workspace) -> Workspace:
    request = workspace.request
    return replace(workspace, request=replace(request, reading=replace(request.reading, times_only=True)))


def _tell_damage(workspace: Workspace, session: Session, runs: list[str]) -> None:
    for run, message in summary.damage(session, runs):
        workspace.notify(f"{run}: {message}")
