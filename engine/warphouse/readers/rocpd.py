"""rocpd: the database that rocprofv3 writes. Its tables' names end in a GUID, so this reads its views."""

import polars as pl

from warphouse.errors import listed
from warphouse.parsing.source import Source
from warphouse.parsing.sqlite import Database, opened
from warphouse.readers.databases import DatabaseRows, tool_of
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.activities import RANK_VARIABLES, WORLD_SIZE_VARIABLES, copy_name, number_in, with_operators

_EVENT = {"start_ns": "start", "end_ns": "end", "process": "pid", "correlation": "stack_id"}
_REQUIRED = ("name", "start", "end")
# The grid stays in work-items, as in rocprof's CSV files.
_SIZES = {f"grid_{axis}": f"grid_{axis}" for axis in "xyz"} | {f"block_{axis}": f"workgroup_{axis}" for axis in "xyz"}
# Each with the names that its column has had.
_RESOURCES = {
    ("VGPRs", ""): ("vgpr_count", "arch_vgpr_count"),
    ("Accumulation VGPRs", ""): ("accum_vgpr_count",),
    ("SGPRs", ""): ("sgpr_count",),
    ("LDS Per Workgroup", "byte"): ("lds_size", "lds_block_size"),
    ("Scratch Per Work-Item", "byte"): ("scratch_size",),
}
_CORRELATION = pl.col("correlation").replace(0, None)


def _kernels(database: Database, rows: DatabaseRows) -> Batches:
    present = database.columns("kernels")
    numbers = _EVENT | {"device": "agent_type_index", "stream": "stream_id", "queue": "queue_id"}
    numbers |= {ours: theirs for ours, theirs in _SIZES.items() if theirs in present}
    resources = {next((name for name in names if name in present), names[0]): own for own, names in _RESOURCES.items()}
    numbers |= {"launch_id": "dispatch_id"} | {column: column for column in resources}
    if present and (lost := [metric for column, (metric, _) in resources.items() if column not in present]):
        database.source.notice(f"the view kernels has no column that is known to give {listed(lost)}")
    for batch in database.batches("kernels", (*_REQUIRED, "agent_type_index"), numbers, {"name": "name"}):
        label = pl.col("device").cast(pl.String)
        kernels = batch.with_columns(_CORRELATION, stream=pl.coalesce("stream", "queue"), label=label)
        yield from rows.kernels(kernels, resources)


def _copies(database: Database, rows: DatabaseRows) -> Batches:
    numbers = _EVENT | {"stream": "stream_id", "bytes": "size"}
    numbers |= {"from_index": "src_agent_type_index", "to_index": "dst_agent_type_index"}
    texts = {"name": "name", "from": "src_agent_type", "to": "dst_agent_type"}
    device = pl.when(pl.col("from") == "GPU").then("from_index").when(pl.col("to") == "GPU").then("to_index")
    for batch in database.batches("memory_copies", _REQUIRED, numbers, texts):
        copies = batch.with_columns(_CORRELATION, device=device, name=copy_name(pl.col("name")), kind=pl.lit("copy"))
        if copies["device"].has_nulls():
            database.source.notice("copies that name no GPU were left out")
        yield from rows.work(rows.timed(copies.drop_nulls("device")))


def _regions(database: Database, rows: DatabaseRows) -> Batches:
    texts = {column: column for column in ("name", "category", "extdata")}
    category = pl.col("category")
    for batch in database.batches("regions", (*_REQUIRED, "category"), _EVENT | {"thread": "tid"}, texts):
        # A marker's name is that of the roctx function, and its text is in extdata. A mark has no length.
        named = batch.filter(
            category.str.contains("^(MARKER_CORE|RCCL)"), pl.col("end_ns").ne_missing(pl.col("start_ns"))
        )
        named = named.with_columns(name=pl.coalesce(pl.col("extdata").str.json_path_match("$.message"), "name"))
        yield from rows.ranges(with_operators(rows.timed(named).drop("correlation")))
        calls = batch.filter(category.str.contains("^(HIP_RUNTIME|HSA)"))
        yield from rows.ranges(rows.timed(calls).with_columns(_CORRELATION, kind=pl.lit("call")))


def _ranks(environments: dict[int, str]) -> dict[int, int]:
    found = {process: number_in(text, RANK_VARIABLES) for process, text in environments.items()}
    ranks = {process: rank for process, rank in found.items() if rank is not None}
    # Processes that share a rank only inherited it.
    return ranks if len(set(ranks.values())) == len(ranks) else {}


def _read(source: Source) -> Batches:
    with opened(source) as database:
        if len(set(database.lookup("rocpd_info_node", id=object))) > 1:
            raise source.error("the database was merged from several machines. Give the directory of its parts.")
        if database.columns("rocpd_pmc_event") and database.all("SELECT 1 FROM rocpd_pmc_event LIMIT 1"):
            source.notice("the database's counters are not read. `rocpd convert --output-format csv` exports them.")
        rows = DatabaseRows(source, "rocprof")
        agents = database.lookup("rocpd_info_agent", type=str, type_index=int, product_name=str)
        rows.models = {index: model for kind, index, model in agents if kind == "GPU" and model}
        yield from _kernels(database, rows)
        yield from _copies(database, rows)
        rows.require_work(_regions(database, rows), "Profile with `rocprofv3 --runtime-trace`.")
        yield from _regions(database, rows)
        environments = {
            pid: str(text) for pid, text in database.lookup("rocpd_info_process", pid=int, environment=object)
        }
        if ranks := _ranks(environments):
            rows.world_size = number_in(environments[min(ranks)], WORLD_SIZE_VARIABLES)
        yield from rows.finish_database(ranks)


ROCPD = Reader("rocpd", "timeline", lambda source: tool_of(source) == "rocprof", _read)
