"""From what nccl-tests measured, in whichever form, to cases."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from warphouse.errors import counted, listed
from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches
from warphouse.readers.rows.benchmarks import subject_of, telling_apart
from warphouse.readers.rows.cases import Case, Failure, case_batches, failure_batches
from warphouse.units import direction

_COLLECTIVE = re.compile(
    r"(all_?reduce|all_?gather|reduce_?scatter|alltoallv?|broadcast|reduce|gather|scatter|sendrecv)"
)
PROGRAM = re.compile(r"\b(\w+?)_perf(?:_mpi)?\b")
_USUAL = {"redop": "sum", "root": "0"}


@dataclass
class Result:
    """Half of a row. Times are in seconds, and bandwidths in GB/s as printed."""

    setting: dict[str, str]
    size: int
    time: float | None = None
    algbw: float | None = None
    busbw: float | None = None
    is_checked: bool = False
    error: str | None = None

    @property
    def rate(self) -> float:
        return self.size / self.time / 1e9 if self.time else 0


@dataclass
class Sweep:
    """One collective over its sizes."""

    collective: str | None
    launching: dict[str, str]
    # The metric of its times.
    clock: str
    results: list[Result]
    # Whether its end says that some result was wrong.
    has_failed: bool


def setting_of(job: dict[str, str], kind: str, redop: str | None, root: str, size: int) -> dict[str, str]:
    """Versions differ in whether they print the operation and the root of a collective that has none."""
    setting = job | {"type": kind, "redop": redop or "none", "root": root, "size": str(size)}
    return {name: value for name, value in setting.items() if value not in ("none", "-1")}


def _factors(results: list[Result]) -> tuple[float, float]:
    """algbw and busbw over size / time, which are the same in all rows of a table. The fastest has the most digits."""
    best = max(results, key=lambda result: result.rate)
    if not best.rate:
        return 0, 0
    algbw, busbw = (best.algbw or 0) / best.rate, (best.busbw or 0) / best.rate
    # Only older versions leave a rank's own part out of algbw.
    return 1 if abs(algbw - 1) < 0.01 else algbw, busbw


def _likely_collective(results: list[Result]) -> str:
    reduces, has_root = (any(name in result.setting for result in results) for name in ("redop", "root"))
    # With n ranks, the bus carries (n - 1) / n of what is scattered or gathered, and all or more of anything else.
    is_spread = any(result.busbw and result.busbw + 0.01 < result.rate * 0.998 for result in results)
    if has_root:
        return "reduce" if reduces else "gather_or_scatter" if is_spread else "broadcast"
    # These two cannot work in place, so that half is never checked.
    if len({result.is_checked for result in results if not result.error}) > 1:
        return "sendrecv" if reduces else "alltoall"
    return "all_gather" if not reduces else "reduce_scatter" if is_spread else "all_reduce"


def _unnamed_collective(source: Source, results: list[Result], is_alone: bool) -> str:
    if is_alone and (named := _COLLECTIVE.search(source.name.lower().replace("-", "_"))):
        name, reason = re.sub(r"^(all|reduce)(?=reduce|gather|scatter)", r"\1_", named[1]), "the file's name"
    else:
        name, reason = _likely_collective(results), "its columns"
    source.notice(
        f"a table does not name its collective, and is taken as {name} by {reason}. "
        "If that is wrong, write the program's name above it, as in alltoall_perf."
    )
    return name


def _values(sweep: Sweep, result: Result, factors: tuple[float, float]) -> Iterator[tuple[str, str, float]]:
    if result.error or result.time is None:
        return
    yield sweep.clock, "s", result.time
    for metric, printed, factor in zip(("algbw", "busbw"), (result.algbw, result.busbw), factors, strict=True):
        if printed is not None:
            computed = result.rate * factor
            # With two decimals, a step from 0.01 to 0.02 would pass for twice the bandwidth.
            value = computed if printed < 1 and abs(computed - printed) < 0.0075 else printed
            if value > 0:
                yield metric, "byte/s", value * 1e9


def sweep_batches(source: Source, sweeps: list[Sweep]) -> Batches:
    for sweep in sweeps:
        if sweep.has_failed and not any(result.error for result in sweep.results):
            for result in sweep.results:
                result.error = "wrong results, at sizes that the log does not name"
    cases: dict[tuple[str, str], Case] = {}
    failures: list[Failure] = []
    tables_of = Counter[str]()
    # As parameters, these would keep all_reduce from standing beside all_gather as a variant.
    settings = [result.setting for sweep in sweeps for result in sweep.results]
    usual = [name for name, value in _USUAL.items() if all(each.get(name, value) == value for each in settings)]
    collectives = [own.collective or _unnamed_collective(source, own.results, len(sweeps) == 1) for own in sweeps]
    tellings = telling_apart(collectives, [sweep.launching for sweep in sweeps])
    for sweep, collective, telling in zip(sweeps, collectives, tellings, strict=True):
        factors, subjects = _factors(sweep.results), set[str]()
        for result in sweep.results:
            subject = subject_of(collective, result.setting | telling)
            parameters = {"benchmark": collective}
            parameters |= {name: value for name, value in result.setting.items() if name not in usual} | telling
            subjects.add(subject)
            if result.error:
                failures.append(Failure(subject, result.error, True, parameters))
            for metric, unit, value in _values(sweep, result, factors):
                case = Case(subject, metric, unit, direction(unit), parameters, settings=sweep.launching)
                cases.setdefault((subject, metric), case).samples.append(value)
        tables_of.update(subjects)
    if (most := max(tables_of.values())) > 1:
        source.notice(f"up to {most:,} tables repeat a measurement, and are taken as its samples")
    if failed := list(dict.fromkeys(failure.subject for failure in failures)):
        source.notice(f"no time for {counted(len(failed), 'measurement')} that failed: {listed(failed, 3)}")
    yield from case_batches(list(cases.values()))
    yield from failure_batches(failures)
