"""Nsight Systems: the database that `nsys export --type sqlite` writes."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

import polars as pl

from warphouse.parsing.source import Source
from warphouse.parsing.sqlite import Database, opened
from warphouse.readers.databases import DatabaseRows, tool_of
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.activities import (
    IS_OWN_OVERHEAD,
    RANK_VARIABLES,
    WORLD_SIZE_VARIABLES,
    number_in,
    with_operators,
)

_TIMES = {"start_ns": "start", "end_ns": "end"}
_WORK = _TIMES | {"process": "globalPid", "device": "deviceId", "stream": "streamId", "correlation": "correlationId"}
_SIZES = {f"{size}_{axis.lower()}": size + axis for size in ("grid", "block") for axis in "XYZ"}
_RESOURCES = {
    "registersPerThread": ("Registers Per Thread", ""),
    "staticSharedMemory": ("Static Shared Memory Per Block", "byte"),
    "dynamicSharedMemory": ("Dynamic Shared Memory Per Block", "byte"),
}
# By copyKind, from 1. The last three are migrations of unified memory.
_DIRECTIONS = ("HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "DtoD")
_COPY_NAMES = {kind: f"Memcpy {direction}" for kind, direction in enumerate(_DIRECTIONS, 1)}
_OF_COPIES = {"bytes": "bytes", "name": "copyKind", "source": "srcKind", "target": "dstKind"}
# By srcKind or dstKind. Higher ones are not the host's.
_HOST_MEMORY = {0: "pageable", 1: "pinned"}
# The eventType of push/pop and of start/end ranges. Others are marks, or name a thread, category or domain.
_RANGE_TYPES = (59, 60, 70, 71)
# A global id holds the thread in its low 24 bits, and the process in the next 24.
_IDS = 2**24


class _Export:
    def __init__(self, database: Database) -> None:
        self.database, self.rows = database, DatabaseRows(database.source, "nsys")
        self.rows.models = dict(database.lookup("TARGET_INFO_GPU", id=int, name=str))
        # CUDA_VISIBLE_DEVICES gives each process its own numbers for the GPUs.
        numbering = database.lookup("TARGET_INFO_CUDA_DEVICE", pid=int, cudaId=int, gpuId=int)
        self.gpu_ids = {process * _IDS + own: gpu for process, own, gpu in numbering}

    def kernels(self) -> Batches:
        table = "CUPTI_ACTIVITY_KIND_KERNEL"
        present = self.database.columns(table)
        name = "demangledName" if "demangledName" in present else "shortName"
        sizes = {ours: theirs for ours, theirs in _SIZES.items() if theirs in present}
        labels = {device: f"{model} ({device})" for device, model in self.rows.models.items()}
        for rows in self._work(table, {"name": name, **sizes, **{column: column for column in _RESOURCES}}):
            label = pl.col("device").replace_strict(labels, default=pl.col("device"), return_dtype=pl.String)
            named = rows.with_columns(name=self._strings(rows["name"]), label=label, launch_id="correlation")
            yield from self.rows.kernels(named, _RESOURCES)

    def other_work(self) -> Batches:
        for rows in self._work("CUPTI_ACTIVITY_KIND_MEMCPY", _OF_COPIES):
            name = pl.col("name").replace_strict(_COPY_NAMES, default="Memcpy")
            copies = self.rows.timed(rows).with_columns(name, kind=pl.lit("copy"))
            yield from self.rows.work(copies)
            memory = pl.min_horizontal("source", "target").replace_strict(_HOST_MEMORY, default=None)
            details = copies.select("device", "stream", "start_ns", host_memory=memory)
            yield "_activity_details", details.drop_nulls(["device", "host_memory"])
        for rows in self._work("CUPTI_ACTIVITY_KIND_MEMSET", {"bytes": "bytes"}):
            yield from self.rows.work(self.rows.timed(rows).with_columns(name=pl.lit("Memset"), kind=pl.lit("memset")))
        for rows in self._work("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", {}):
            self.database.source.notice(
                "each launch of a CUDA graph counts as one kernel on the timeline, and as none in the kernel views. "
                "To see its kernels, profile with --cuda-graph-trace=node."
            )
            graphs = self.rows.timed(rows).with_columns(name=pl.lit("CUDA graph"), kind=pl.lit("kernel"))
            yield from self.rows.work(graphs)

    def host(self) -> Batches:
        for rows in self._ranges("NVTX_EVENTS", {"type": "eventType", "text_id": "textId"}, {"name": "text"}):
            is_range = pl.col("type").is_in(_RANGE_TYPES).fill_null(pl.col("end_ns").is_not_null())
            ranges = self.rows.timed(rows.filter(is_range))
            named = ranges.with_columns(pl.col("name").fill_null(self._strings(ranges["text_id"])))
            yield from self.rows.ranges(with_operators(named))
        for rows in self._ranges("CUPTI_ACTIVITY_KIND_RUNTIME", {"name": "nameId", "correlation": "correlationId"}, {}):
            calls = rows.with_columns(name=self._strings(rows["name"], without=r"_v\d{4,}$"), kind=pl.lit("call"))
            yield from self.rows.ranges(self.rows.timed(calls))

    def overheads(self) -> Batches:
        for rows in self._ranges("PROFILER_OVERHEAD", {"name": "nameId"}, {}):
            named = rows.with_columns(name=self._strings(rows["name"]), kind=pl.lit("overhead"), position=0)
            yield (
                "_background_ranges",
                named.drop_nulls().filter(IS_OWN_OVERHEAD, pl.col("end_ns") > pl.col("start_ns")),
            )

    def environment(self) -> str:
        """That of nsys itself, which cannot tell several processes apart."""
        return str(
            dict(self.database.lookup("TARGET_INFO_SYSTEM_ENV", name=object, value=object)).get("DeviceEnvironment")
        )

    def ranks(self) -> dict[int, int]:
        if of_mpi := self.database.lookup("MPI_RANKS", globalTid=int, rank=int):
            return {thread // _IDS % _IDS: rank for thread, rank in of_mpi}
        rank = number_in(self.environment(), RANK_VARIABLES)
        return dict.fromkeys(self.rows.processes, rank) if rank is not None and len(self.rows.processes) == 1 else {}

    def _work(self, table: str, more: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        for rows in self.database.batches(table, ("start", "end", "deviceId"), {**_WORK, **more}):
            process = pl.col("process") // _IDS % _IDS
            device = (process * _IDS + pl.col("device")).replace_strict(self.gpu_ids, default=pl.col("device"))
            yield rows.with_columns(process=process, device=device)

    def _ranges(self, table: str, numbers: Mapping[str, str], texts: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        for rows in self.database.batches(table, ("start", "end"), {**_TIMES, "thread": "globalTid", **numbers}, texts):
            yield rows.with_columns(process=pl.col("thread") // _IDS % _IDS, thread=pl.col("thread") % _IDS)

    def _strings(self, ids: pl.Series, without: str | None = None) -> pl.Series:
        """Only the names in use are fetched, as StringIds can be huge."""
        query = "SELECT id, value FROM StringIds WHERE id IN (SELECT value FROM json_each(?))"
        found = self.database.all(query, json.dumps(ids.unique().to_list()))
        if not set(map(type, (name for _, name in found))) <= {str}:
            found = self.database.lookup("StringIds", id=int, value=str)
        known, names = pl.DataFrame(found, {"id": pl.Int64, "name": pl.String}, orient="row")
        names = names.str.replace(without, "") if without else names
        return ids.replace_strict(known, names, default=None, return_dtype=pl.String)


def _read(source: Source) -> Batches:
    with opened(source) as database:
        export = _Export(database)
        yield from export.kernels()
        yield from export.other_work()
        export.rows.require_work(export.host(), "Profile with `nsys profile --trace=cuda,nvtx`.")
        yield from export.host()
        yield from export.overheads()
        for (epoch_ns,) in database.lookup("TARGET_INFO_SESSION_START_TIME", utcEpochNs=object):
            if isinstance(epoch_ns, int) and epoch_ns > 0:
                source.measured_at = datetime(1970, 1, 1) + timedelta(seconds=epoch_ns // 10**9)
        if ranks := export.ranks():
            export.rows.world_size = number_in(export.environment(), WORLD_SIZE_VARIABLES)
        yield from export.rows.finish_database(ranks)


NSYS_SQLITE = Reader("nsys-sqlite", "timeline", lambda source: tool_of(source) == "nsys", _read)
