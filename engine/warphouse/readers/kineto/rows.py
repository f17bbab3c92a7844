"""From a PyTorch trace's events to the rows of the timeline and kernel tables."""

from datetime import datetime, timedelta
from typing import Any

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.events import EventStream
from warphouse.parsing.numbers import Numbers
from warphouse.parsing.source import Source
from warphouse.parsing.tables import trimmed
from warphouse.readers.kineto.frames import BACKGROUND, FrameRows
from warphouse.readers.kineto.scan import INPUTS, OF_COLLECTIVES, OF_MEMORY
from warphouse.readers.reader import Batches
from warphouse.readers.rows.activities import IS_OWN_OVERHEAD, no_gpu_records
from warphouse.readers.rows.kernels import KernelRows, Precedence

_BOTH = ("process", "kind", "name", "start_ns", "end_ns", "correlation")
_WORK = (*_BOTH, "device", "stream", "bytes", "collective", "rank_group")
_HOST = (*_BOTH, "position", "thread", "shapes", "types", "arguments")
_OPERATOR_DETAILS = ("node", "forward_thread", "reduced_axes", "strides")
_MEMORY = ("position", "process", "thread", "bytes", *OF_MEMORY)
_DETAILS = ("device", "stream", "start_ns", *OF_COLLECTIVES)
_OF_THE_JOB = ("rank", "world_size")
_RESOURCES = {
    "registers": ("Registers Per Thread", "register/thread"),
    "shared_memory": ("Shared Memory Per Block", "byte"),
}
_OF_LAUNCHES = ("name", "device", "correlation", "start_ns", "duration", "grid", "block", *_RESOURCES)
# Each call of KernelRows has a fixed cost, so launches are gathered first.
_LAUNCHES_AT_ONCE = 50_000
# A clock that gives another year does not count from 1970.
_LIKELY_YEARS = range(2015, 2070)
_LATEST_NS = 2**62


class TraceRows:
    """A trace is of one process, which is stored as 0: the `pid` of GPU work is only the number of its GPU."""

    def __init__(self, source: Source, stream: EventStream) -> None:
        self._source, self._stream = source, stream
        self._kernels = KernelRows("pytorch", Numbers(source))
        self._launches: list[pl.DataFrame] = []
        self._frames = FrameRows()
        self._devices: set[int] = set()
        self._launchers: set[str | None] = set()
        self._first_ns = _LATEST_NS
        self._untimed = self._launch_calls = 0

    def batches(self, events: pl.DataFrame) -> Batches:
        # The digits of microseconds with three decimals are nanoseconds.
        start = pl.col("ts").to_physical().cast(pl.Int64, strict=False)
        is_timed = start.is_between(-_LATEST_NS // 2, _LATEST_NS // 2) & pl.col("duration").is_between(
            0, _LATEST_NS // 4
        )
        timed = events if events.select(is_timed.all(ignore_nulls=False)).item() else events.filter(is_timed)
        self._untimed += events.height - timed.height
        start += _whole(self._stream.keys.get("baseTimeNanoseconds"), _LATEST_NS) or 0
        events = timed.with_columns(
            start_ns=start,
            end_ns=start + pl.col("duration"),
            process=pl.lit(0, pl.Int64),
            position=pl.int_range(pl.len()) + self._source.rows,
        )
        self._source.rows += events.height
        if (is_frame := events["kind"] == "frame").any():
            yield from self._frames.batches(events.select(BACKGROUND).filter(is_frame))
            events = events.filter(~is_frame)
        yield from self._of_gpus(events.drop(INPUTS, strict=False).drop_nulls("device"))
        yield from self._of_host(events)
        if "allocated" in events:
            yield (
                "_memory_events",
                events.select(*_MEMORY, at_ns="start_ns").drop_nulls(["allocator", "allocated", "bytes"]),
            )

    def _of_gpus(self, work: pl.DataFrame) -> Batches:
        self._devices.update(work["device"].unique())
        yield "_gpu_activities", work.select(_WORK)
        if "elements" in work:
            yield "_activity_details", work.drop_nulls("collective").select(_DETAILS)
        # The profiler gives an activity that it could not time no length, and the start of its clock.
        timed = work.filter((pl.col("duration") > 0) | (pl.col("ts") > 0))
        if isinstance(first := timed["start_ns"].min(), int):
            self._first_ns = min(self._first_ns, first)
        if not self._source.options.without_kernels:
            self._launches.append(timed.filter(kind="kernel").select(_OF_LAUNCHES))
        if sum(map(len, self._launches)) >= _LAUNCHES_AT_ONCE:
            yield from self._kernel_batches()

    def _of_host(self, events: pl.DataFrame) -> Batches:
        ranges = events[[name for name in _HOST if name in events]]
        yield "_host_ranges", ranges.filter(pl.col("kind").is_in(["operator", "annotation", "call"]))
        details = [name for name in _OPERATOR_DETAILS if name in events]
        has_details = pl.any_horizontal(pl.col(details).exclude("forward_thread").is_not_null())
        yield "_operator_details", events.select("position", *details).filter(has_details)
        calls = events.select("kind", "name", "pid").filter(kind="call")
        self._launchers.update(calls["pid"].unique())
        if not self._devices:
            self._launch_calls += calls.filter(pl.col("name").str.contains("Launch")).height
        yield "_background_ranges", events.select(BACKGROUND).filter(kind="overhead").filter(IS_OWN_OVERHEAD)
        self._frames.note_beginnings(events)

    def finish(self) -> Batches:
        source, models = self._source, self._models()
        if not self._devices:
            raise source.look_alike(self._why_no_work())
        yield from self._frames.finish()
        yield from self._kernel_batches()
        if "kernels" in source.more_families:
            yield from self._kernels.finish()
        job = self._stream.keys.get("distributedInfo")
        rank, world_size = (_whole(job.get(key), 2**31) if isinstance(job, dict) else None for key in _OF_THE_JOB)
        listed_as = {device: _listed_as(device, models) for device in sorted(self._devices)}
        gpus = [(device, models.get(listed), 0, rank) for device, listed in listed_as.items()]
        columns = {"device": pl.Int32, "model": pl.String, "process": pl.Int64, "rank": pl.Int32}
        yield "_timeline_gpus", pl.DataFrame(gpus, columns, orient="row")
        units = {device: _whole(each.get("numSms"), 2**31) or None for device, each in self._properties().items()}
        details = [(device, units.get(listed), world_size) for device, listed in listed_as.items()]
        names = ("device", "compute_units", "world_size")
        yield "_gpu_details", pl.DataFrame(details, dict.fromkeys(names, pl.Int32), orient="row")
        file = {"tool": "pytorch", "step_pattern": source.options.step}
        yield "_timeline_files", pl.DataFrame([file], dict.fromkeys(file, pl.String))
        if used := sorted({models[device] for device in self._devices if device in models}):
            source.labels["gpu"] = ", ".join(used)
        if (time := datetime(1970, 1, 1) + timedelta(seconds=self._first_ns // 10**9)).year in _LIKELY_YEARS:
            source.measured_at = time
        if self._untimed:
            source.notice(f"{counted(self._untimed, 'event')} with no time, or a negative duration, left out")
        if len(self._launchers) > 1:
            source.notice(
                f"{len(self._launchers)} processes launch GPU work in this trace, so work may be matched to another "
                "process's call. Ingest the ranks' own files rather than a merged one"
            )

    def _kernel_batches(self) -> Batches:
        parts, self._launches = self._launches, []
        if not any(map(len, parts)):
            return
        names = {device: f"{model} ({device})" for device, model in self._models().items()}
        launches = pl.concat(parts).select(
            *("grid", "block", "start_ns", "duration", *_RESOURCES),
            kernel=trimmed(pl.col("name")).fill_null("(unnamed)"),
            device=pl.col("device").cast(pl.String).replace({str(device): name for device, name in names.items()}),
            launch_id="correlation",
            line=pl.lit(None, pl.Int64),
        )
        self._kernels.durations(self._kernels.launches(launches, Precedence.TRACE, resources=_RESOURCES), "ns")
        self._source.more_families.add("kernels")
        yield from self._kernels.batches()

    def _properties(self) -> dict[int, dict[str, Any]]:
        listed = self._stream.keys.get("deviceProperties")
        described = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
        return {_whole(each.get("id", position), 2**31) or 0: each for position, each in enumerate(described)}

    def _models(self) -> dict[int, str]:
        return {
            device: each["name"].encode(errors="replace").decode()
            for device, each in self._properties().items()
            if isinstance(each.get("name"), str) and each["name"]
        }

    def _why_no_work(self) -> str:
        if self._launch_calls:
            return no_gpu_records(self._launch_calls)
        if self._source.rows or "schemaVersion" in self._stream.keys:
            return "the trace holds no GPU work. Profile with activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]."
        return "this is a Chrome trace, but not one from PyTorch's profiler: it has no operators, GPU calls or kernels"


def _listed_as(device: int, models: dict[int, str]) -> int:
    """ROCm counts the CPUs too in the number of a GPU that did work. Where all GPUs are alike, any one will do."""
    return min(models) if device not in models and len(set(models.values())) == 1 else device


def _whole(value: Any, limit: int) -> int | None:
    """A whole number from 0 to below `limit`, which may be written as text, or with a point."""
    text = str(value).removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 20 and int(text) < limit else None
