"""The events that a timeline needs, picked out of a trace by DuckDB's JSON reader, a piece on each core."""

import mmap
import os
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import duckdb
import polars as pl

from warphouse.parsing.events import EventStream, Piece
from warphouse.parsing.source import Source
from warphouse.results import literal

# Each holds a piece and its parsed form in memory.
_WORKERS = min(os.cpu_count() or 1, 6)
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "threads": 1,
    "enable_external_file_cache": False,
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
}
# An error that DuckDB meets while Polars fetches the rows arrives as one of Polars'.
_REFUSALS = (duckdb.Error, pl.exceptions.PolarsError, ValueError)

# Arguments are read as text, so that one of an unexpected type is merely unknown. A DECIMAL is read digit for digit.
_EVENTS = r"""
WITH events AS (
    SELECT *, CASE lower(cat)
        WHEN 'cpu_op' THEN 'operator' WHEN 'cuda_runtime' THEN 'call' WHEN 'kernel' THEN 'kernel'
        WHEN 'cuda_driver' THEN 'call' WHEN 'user_annotation' THEN 'annotation'
        WHEN 'gpu_memcpy' THEN 'copy' WHEN 'gpu_memset' THEN 'memset'
        WHEN 'python_function' THEN CASE WHEN dur >= 1000 OR NOT starts_with(name, '<built-in') THEN 'frame' END
        WHEN 'operator' THEN 'operator' WHEN 'runtime' THEN 'call' WHEN 'memcpy' THEN 'copy' WHEN 'memset' THEN 'memset'
        WHEN 'xpu_runtime' THEN 'call' WHEN 'xpu_driver' THEN 'call' WHEN 'mtia_runtime' THEN 'call'
        WHEN 'privateuse1_runtime' THEN 'call' WHEN 'privateuse1_driver' THEN 'call' WHEN 'overhead' THEN 'overhead'
        ELSE CASE WHEN name = '[memory]' THEN 'memory' END END AS kind
    FROM read_json($path, format = 'array', compression = 'uncompressed', hive_partitioning = false, columns = {
        ph: 'VARCHAR', cat: 'VARCHAR', name: 'VARCHAR', pid: 'VARCHAR', tid: 'VARCHAR',
        ts: 'DECIMAL(18, 3)', dur: 'DOUBLE',
        args: 'STRUCT(
            device VARCHAR, stream VARCHAR, correlation VARCHAR, bytes VARCHAR, grid JSON, block JSON,
            "registers per thread" VARCHAR, "shared memory" VARCHAR, "Collective name" VARCHAR,
            "Process Group Name" VARCHAR, "Process Group Ranks" VARCHAR, "Group size" VARCHAR, "Seq" VARCHAR,
            "Src Rank" VARCHAR, "Dst Rank" VARCHAR, "In msg nelems" VARCHAR, "Out msg nelems" VARCHAR, dtype VARCHAR,
            "Input Dims" JSON, "Input type" JSON, "Concrete Inputs" JSON, "Input Strides" JSON,
            "Sequence number" VARCHAR, "Fwd thread id" VARCHAR, "Device Type" VARCHAR, "Device Id" VARCHAR,
            "Addr" VARCHAR, "Total Allocated" VARCHAR, "Total Reserved" VARCHAR)'
    })
    WHERE ph = 'X' OR name = '[memory]'
)
SELECT CASE WHEN kind = 'operator' AND starts_with(name, 'ProfilerStep#') THEN 'annotation' ELSE kind END AS kind,
       coalesce(name, '') AS name, ts, pid,
       CASE WHEN kind = 'memory' THEN 0 ELSE TRY_CAST(dur * 1000 AS BIGINT) END AS duration,
       coalesce(TRY_CAST(tid AS BIGINT), (hash(tid) >> 33)::BIGINT) AS thread,
       TRY_CAST(args.correlation AS BIGINT) AS correlation,
       CASE WHEN kind IN ('kernel', 'copy', 'memset') AND coalesce(args.device, args.correlation) IS NOT NULL
            THEN coalesce(TRY_CAST(args.device AS INTEGER), TRY_CAST(pid AS INTEGER), 0) END AS device,
       TRY_CAST(args.stream AS BIGINT) AS stream, TRY_CAST(args.bytes AS BIGINT) AS bytes,
       args."Collective name" AS collective, args."Process Group Name" AS rank_group,
       greatest(TRY_CAST(args."In msg nelems" AS BIGINT), TRY_CAST(args."Out msg nelems" AS BIGINT)) AS elements,
       args.dtype AS element_type, TRY_CAST(args."Group size" AS INTEGER) AS group_size,
       args."Process Group Ranks" AS group_ranks, TRY_CAST(args."Seq" AS BIGINT) AS sequence,
       TRY_CAST(coalesce(args."Dst Rank", args."Src Rank") AS INTEGER) AS peer,
       args.grid::VARCHAR AS grid, args.block::VARCHAR AS block,
       TRY_CAST(args."registers per thread" AS UINTEGER)::VARCHAR AS registers,
       TRY_CAST(args."shared memory" AS UINTEGER)::VARCHAR AS shared_memory,
       CASE WHEN starts_with(args."Input Dims", '[') THEN args."Input Dims"::VARCHAR END AS shapes,
       CASE WHEN starts_with(args."Input type", '[') THEN args."Input type"::VARCHAR END AS types,
       CASE WHEN starts_with(args."Concrete Inputs", '[') AND regexp_matches(name, '(?i)conv|attention|attn')
            THEN args."Concrete Inputs"::VARCHAR END AS arguments,
       CASE WHEN name IN ('aten::sum', 'aten::mean', 'aten::amax', 'aten::amin', 'aten::var', 'aten::std')
            THEN args."Concrete Inputs" ->> 1 END AS reduced_axes,
       CASE WHEN regexp_matches(args."Input Strides", '[[,]0') THEN args."Input Strides"::VARCHAR END AS strides,
       TRY_CAST(args."Sequence number" AS BIGINT) AS node, TRY_CAST(args."Fwd thread id" AS BIGINT) AS forward_thread,
       CASE WHEN args."Device Type" <> '0' THEN TRY_CAST(args."Device Id" AS INTEGER) END AS allocator,
       TRY_CAST(args."Addr" AS BIGINT) AS address, TRY_CAST(args."Total Allocated" AS BIGINT) AS allocated,
       TRY_CAST(args."Total Reserved" AS BIGINT) AS reserved
FROM events WHERE kind IS NOT NULL
"""
# Looking for these takes half of the time, so they are left out where they can be.
INPUTS = ("shapes", "types", "arguments", "reduced_axes", "strides")
_SIZES = ("grid", "block", "registers", "shared_memory")
OF_MEMORY = ("allocator", "address", "allocated", "reserved")
OF_COLLECTIVES = ("elements", "element_type", "group_size", "group_ranks", "sequence", "peer")
# Microseconds since 1970, as older traces have them, need a wider DECIMAL, which is slower.
_LONG_TIME = re.compile(rb'"ts": *\d{16}')


def scan(source: Source, stream: EventStream, folder: Path) -> Iterator[pl.DataFrame]:
    """A frame for each piece, in the file's order. Pieces pass through `folder`, as DuckDB's reader takes only files."""
    has_long_times = bool(_LONG_TIME.search(source.head))

    def parsed(piece: Piece, *, is_wide: bool) -> pl.DataFrame:
        path = folder / f"{piece.offset}.json"
        with path.open("wb") as file:
            file.writelines((b"[", *piece.parts, b"]"))
        try:
            if has_memory := _holds(path, b'"[memory]"'):
                # DuckDB cannot read two keys that differ only in their letter case.
                path.write_bytes(path.read_bytes().replace(b'"Bytes"', b'"bytes"'))
            absent = [*OF_COLLECTIVES * (not _holds(path, b'"Collective name"')), *OF_MEMORY * (not has_memory)]
            query = _query(source, absent, is_wide=is_wide)
            with database.cursor() as cursor:
                return pl.DataFrame(cursor.sql(query.replace("$path", literal(str(path)))))
        finally:
            path.unlink()

    def events(piece: Piece) -> pl.DataFrame:
        with suppress(*_REFUSALS):
            return parsed(piece, is_wide=has_long_times)
        try:
            return parsed(stream.repaired(piece), is_wide=True)
        except _REFUSALS as error:
            cause = "a member is repeated, of the wrong type or out of range"
            raise source.error(f"an event after byte {piece.offset:,} cannot be read: {cause}") from error

    with duckdb.connect(config=_SETTINGS) as database, ThreadPoolExecutor(_WORKERS) as pool:
        coming: deque[Future[pl.DataFrame]] = deque()
        for piece in stream.pieces():
            coming.append(pool.submit(events, piece))
            if len(coming) > _WORKERS:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


def _holds(path: Path, text: bytes) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(text) >= 0


def _query(source: Source, absent: list[str], *, is_wide: bool) -> str:
    query = _EVENTS.replace("DECIMAL(18", "DECIMAL(19") if is_wide else _EVENTS
    if b'"Input dims"' in source.head:
        query = query.replace("Input Dims", "Input dims")
    unread = [*absent, *INPUTS * source.options.without_inputs, *_SIZES * source.options.without_kernels]
    return f"SELECT * EXCLUDE ({', '.join(unread)}) FROM ({query})" if unread else query
