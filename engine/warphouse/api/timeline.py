"""Methods for traces. `step` is a regular expression for the ranges that are steps, in place of ProfilerStep#N."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from warphouse.analyses import catalog
from warphouse.analyses.timeline import advice, collectives, diff, memory, operators, recorded, split, summary
from warphouse.api.base import Base, R
from warphouse.api.workspace import Workspace, one_run
from warphouse.errors import UsageError
from warphouse.families import OF_TRACES
from warphouse.ingest import steps
from warphouse.ingest.inputs import PathLike
from warphouse.store.session import Session

_WITHOUT_GAPS = [table for table in OF_TRACES if table != "_gpu_gaps"]
_WITH_LAUNCHES = (*OF_TRACES, "_launches")


class Timelines(Base[R]):
    def timeline_summary(self, run: PathLike) -> R:
        """Each GPU's time as compute, exposed communication, exposed copies and idle, with what it is `limited_by`."""
        with _traces(self._workspace, None, run, reads_inputs=False) as (session, (name,), step):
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
        """Idle time by `cause`, by cause and host `range`, by those and host `call`, by cause and `line`, or by `gap`."""
        with _traces(self._workspace, step, run, reads_inputs=False) as (session, (name,), step):
            for notice in split.unknown_starts(session, name, step):
                self._notify(notice)
            if by.lower() == "line":
                _tell_no_frames(self._workspace, session, name)
            return self._deliver(session, split.gaps(name, step, by).limited(limit))

    def timeline_operators(
        self, run: PathLike, *, by: str = "operator", name: str | None = None, limit: int | None = None
    ) -> R:
        """GPU time, FLOP and bytes by `operator`, `shapes`, `kernel`, `annotation`, `kind`, `module` or `line`.

        With `name`, only of those whose name holds it.
        """
        with _traces(self._workspace, None, run, needs=_WITHOUT_GAPS) as (session, (found,), step):
            query = operators.totals(found, step, by, name)
            if (has_shapes := operators.has_shapes(session, found)) is None:
                self._notify(f"'{found}' has no operators, so its work goes by its kernels' names, and has no FLOP.")
            elif not has_shapes:
                self._notify(f"'{found}' {operators.NO_SHAPES}")
            if by.lower() in operators.BY_PLACE:
                _tell_no_frames(self._workspace, session, found)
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
        """The change in a step's time, as parts by `operator`, `kernel` or `module` that add up to it, costliest first."""
        with _traces(self._workspace, step, base, new, reads_inputs=False) as (session, (base_name, new_name), step):
            for notice in diff.caveats(session, base_name, new_name, step):
                self._notify(notice)
            if by.lower() == "module":
                _tell_no_frames(self._workspace, session, base_name, new_name)
            none = (
                f"'{base_name}' or '{new_name}' launched no GPU work within a step. --step names other ranges as steps."
            )
            return self._some(session, diff.parts(base_name, new_name, step, by).limited(limit), none)

    def timeline_memory(self, run: PathLike, *, limit: int | None = None) -> R:
        """What held each GPU's memory at its peak, by operator and module, with that peak."""
        with _memory_events(self._workspace, run) as (session, name):
            return self._deliver(session, memory.holders(name).limited(limit))

    def timeline_advise(self, run: PathLike, *, step: str | None = None, limit: int | None = None) -> R:
        """The changes that would shorten a step by 2% or more, each with its gain, the most valuable first."""
        with _advised(self._workspace, step, run) as (session, name, step):
            return self._deliver(session, advice.changes(name, step).limited(limit))


def answer(workspace: Workspace, run: PathLike) -> summary.Summary:
    with _traces(workspace, None, run, needs=_WITH_LAUNCHES) as (session, (name,), step):
        return summary.summarise(session, name, step)


def advice_answer(workspace: Workspace, run: PathLike) -> advice.Advice:
    with _advised(workspace, None, run) as (session, name, step):
        return advice.advise(session, name, step)


def memory_answer(workspace: Workspace, run: PathLike) -> memory.Memory:
    with _memory_events(workspace, run) as (session, name):
        return memory.Memory(session.rows(memory.peaks(name)), session.rows(memory.holders(name)))


@contextmanager
def _advised(workspace: Workspace, step: str | None, run: PathLike) -> Iterator[tuple[Session, str, str | None]]:
    with _traces(workspace, step, run, needs=_WITH_LAUNCHES) as (session, (name,), step):
        _tell_no_frames(workspace, session, name)
        yield session, name, step


@contextmanager
def _memory_events(workspace: Workspace, run: PathLike) -> Iterator[tuple[Session, str]]:
    with _sparing(workspace, reads_inputs=False).family("timeline", run, needs=["_traced_gpus"]) as (session, (name,)):
        if cause := recorded.why_no_memory(session, name):
            raise UsageError(f"the run {cause}")
        _tell_no_frames(workspace, session, name)
        yield session, name


@contextmanager
def _traces(
    workspace: Workspace,
    step: str | None,
    *runs: PathLike,
    needs: Collection[str] = OF_TRACES,
    reads_inputs: bool = True,
) -> Iterator[tuple[Session, list[str], str | None]]:
    """Gives the runs' names, and the pattern for their steps unless they were stored with it."""
    with _sparing(workspace, reads_inputs=reads_inputs).family("timeline", *runs, needs=needs) as (session, names):
        steps.check(session, step, names)
        _tell_damage(workspace, session, names)
        step = step or workspace.step
        yield session, names, None if step and steps.is_stored(session, step, names) else step


def _sparing(workspace: Workspace, *, reads_inputs: bool) -> Workspace:
    """One that reads from a path only what a question on its timeline needs."""
    reading = replace(workspace.request.reading, without_kernels=True, without_inputs=not reads_inputs)
    return replace(workspace, request=replace(workspace.request, reading=reading))


def _tell_no_frames(workspace: Workspace, session: Session, *runs: str) -> None:
    for run in runs:
        if cause := recorded.why_no_frames(session, run):
            workspace.notify(cause)


def _tell_damage(workspace: Workspace, session: Session, runs: list[str]) -> None:
    for run, message in summary.damage(session, runs):
        workspace.notify(f"{run}: {message}")
