"""Comparisons that run a user's commands: to measure doubtful cases again, and to measure both sides in turn.

The warehouse is closed while a command runs, and each measurement is stored as soon as it is made.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from warphouse.analyses import doubts
from warphouse.analyses.compare import compare_by
from warphouse.analyses.comparison import Comparison
from warphouse.api.comparing import CompareRequest, opened_sides
from warphouse.api.workspace import Workspace
from warphouse.errors import UsageError, counted, listed
from warphouse.families import OF_CASES
from warphouse.ingest.commands import Command, Wanted
from warphouse.ingest.inputs import Argument
from warphouse.ingest.loader import Loaded, load
from warphouse.ingest.repeating import load_repeats
from warphouse.store import derived, runs, scripts
from warphouse.store.session import Session

# A comparison, with what it wants measured again.
Judged = tuple[Comparison, Wanted]


def confirmed(
    workspace: Workspace, request: CompareRequest, text: str, rounds: int, timeout: float | None
) -> Comparison:
    """The comparison after its doubtful cases were measured again, at most so many times."""
    _check(rounds)
    command = Command(text, "new", timeout)
    rule, bench = request.rule(workspace.settings(), workspace.step), _Bench(workspace)

    def judge(session: Session, base: list[str], new: list[str]) -> Judged:
        comparison = compare_by(session, base, new, request.by, rule)
        return comparison, doubts.wanted(session, comparison, workspace.step)

    with opened_sides(workspace, request, OF_CASES) as (session, (base, new)):
        if len(new) > 1:
            raise UsageError(f"--confirm measures one run again, and the new side has {listed(new, 3)}. Name one.")
        first = judge(session, base, new)

        def again_in_memory(wanted: Wanted) -> Judged:
            bench.measure(command, new[0], wanted, in_memory=session, stores=new[0] not in session.read_runs)
            return judge(session, base, new)

        # Paths are read only once, as the command may write over them.
        if workspace.is_in_memory(session):
            return _until_settled(first, again_in_memory, rounds, workspace.notify)

    def again(wanted: Wanted) -> Judged:
        bench.measure(command, new[0], wanted)
        with workspace.opened([]) as (session, _):
            return judge(session, base, new)

    return _until_settled(first, again, rounds, workspace.notify)


def _until_settled(
    first: Judged, again: Callable[[Wanted], Judged], rounds: int, notify: Callable[[str], None]
) -> Comparison:
    comparison, wanted = first
    for number in range(1, rounds + 1):
        if not wanted.subjects:
            break
        notify(f"measuring {counted(len(wanted.subjects), 'benchmark')} again, round {number} of at most {rounds}")
        before = _measurements(comparison.doubtful)
        comparison, wanted = again(wanted)
        if skipped := dict.fromkeys(case[1] for case in before & _measurements(comparison.doubtful)):
            notify(f"the command did not measure {listed(skipped, 3)}")
    return comparison


def _measurements(cases: Iterable[Mapping[str, object]]) -> set[tuple[str, ...]]:
    return {tuple(str(case[name]) for name in ("family", "subject", "metric", "measurements")) for case in cases}


def measured(
    workspace: Workspace,
    request: CompareRequest,
    texts: Mapping[str, str],
    rounds: int,
    timeout: float | None,
    name: str | None,
) -> Comparison:
    """The comparison of two new runs, whose commands took turns until it was decided or the rounds were over."""
    _check(rounds)
    commands = [Command(text, side, timeout) for side, text in texts.items()]
    if request.last or request.by or request.base_ref:
        raise UsageError("`measure` makes its own two runs, so --last, --by and --base-ref have none to choose from.")
    rule, bench = request.rule(workspace.settings(), workspace.step), _Bench(workspace)
    name = _free_name(workspace, name)
    base, new = f"{name}-base", f"{name}-new"
    labels = {base: request.base_labels, new: request.new_labels}
    wanted, fewest = Wanted(), scripts.constant("confirming_looks")
    for number in range(1, rounds + 1):
        workspace.notify(f"round {number} of at most {rounds}")
        for command, run in zip(commands, labels, strict=True):
            bench.measure(
                command, run, wanted, labels={**(labels[run] or {}), "measure_id": name} if number == 1 else None
            )
        with workspace.opened([]) as (session, _):
            comparison = compare_by(session, [base], [new], None, rule)
        cases = comparison.cases.records()
        has_failed = any(case["verdict"] == "worse" and not (case["excused"] or case["remeasure"]) for case in cases)
        is_exact = all(case["family"] == "shaders" for case in cases)
        if has_failed or is_exact or (number >= fewest and not comparison.doubtful):
            break
        # All cases run each time, as together they show what the machine does.
        wanted = Wanted(sorted({case["subject"] for case in cases}))
    return comparison


def _free_name(workspace: Workspace, given: str | None) -> str:
    taken: list[str] = []
    if workspace.file.exists():
        with workspace.file.reading() as session:
            taken = runs.names(session)
    name = stem = f"measure-{datetime.now(UTC):%Y%m%d-%H%M%S}" if given is None else given
    number = 1
    while held := [run for run in (f"{name}-base", f"{name}-new") if run in taken]:
        if given is not None:
            raise UsageError(f"there is a run named '{held[0]}' already. Give another --run, or drop it first.")
        name = f"{stem}.{(number := number + 1)}"
    return name


def _check(rounds: int) -> None:
    if rounds < 1:
        raise UsageError("--rounds takes 1 or more.")


@dataclass
class _Bench:
    """Runs commands and stores their results. It tells each notice once, as every round would repeat it."""

    workspace: Workspace
    told: set[str] = field(default_factory=set)

    def measure(
        self,
        command: Command,
        run: str,
        wanted: Wanted,
        *,
        labels: Mapping[str, str] | None = None,
        in_memory: Session | None = None,
        stores: bool = True,
    ) -> None:
        """With `labels`, this is the run's first measurement."""
        request = self.workspace.request

        def store(session: Session, results: Argument, derive: Callable[[Loaded], None] | None = None) -> Loaded:
            if labels is None:
                return load_repeats(session, run, [results], request, derive, are_fresh=True)
            return load(session, [results], replace(request, run=run, labels=labels, takes_any_run=True))

        with command.results(wanted, self.workspace.file.path) as results:
            if stores:
                loaded = self.workspace.file.write(lambda session: store(session, results))
            if in_memory:
                loaded = store(in_memory, results, lambda _: derived.fill(in_memory, OF_CASES, OF_CASES))
        for notice in (notice for notice in loaded.notices if notice not in self.told):
            self.told.add(notice)
            self.workspace.notify(notice)
