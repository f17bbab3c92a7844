"""Nsight Systems: the kernel summaries and the GPU trace of `nsys stats --format csv`, among its other output."""

import re
from collections.abc import Iterable

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.headers import Header, head_headers
from warphouse.parsing.numbers import Numbers, exact_integers, ungrouped, whole
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, Table, find_tables, whole_tables
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.activities import ActivityRows, copy_name
from warphouse.readers.rows.kernels import KernelRows, Precedence
from warphouse.units import base_unit

# Every report's header must be found, so that its rows are not taken for those of the table before.
_MARKERS = ("Total Time", "Duration", "Name", "Operation", "Range")
_MESSAGE = r"(?i)^\W*(Generating|Processing|Exporting|Using|Running|NOTICE|SKIPPED|WARNING|ERROR)\b"
_SUMMARY = {"min": ("Min", "Minimum"), "max": ("Max", "Maximum"), "median": ("Med", "Median"), "stddev": ("StdDev",)}
_SIZES = {
    f"{size}_{axis.lower()}": short + axis for size, short in (("grid", "Grd"), ("block", "Blk")) for axis in "XYZ"
}
_RESOURCES = {
    "Reg/Trd": "Registers Per Thread",
    "StcSMem": "Static Shared Memory Per Block",
    "DymSMem": "Dynamic Shared Memory Per Block",
}
_UNUSED = ("Throughput (MB/s)", "SrcMemKd", "DstMemKd", "Ctx", "GreenCtx")
_MEMORY_OPERATION = r"(?i)^\s*\[CUDA .*mem(cpy|set)"
_NO_KERNELS = "this Nsight Systems output has no kernel table. Export cuda_gpu_kern_sum or cuda_gpu_trace."


def _is_trace(header: Header) -> bool:
    return header.has("Duration", "GrdX")


def _is_summary(header: Header) -> bool:
    named = header.has("Name") or header.has("Category", "Operation")
    return named and header.has("Total Time", "Instances") and not header.has_any("Range", "Source", "Style")


def _is_other_report(header: Header) -> bool:
    summary = header.has("Total Time") and header.has_any("Num Calls", "Instances", "Count", "Operations")
    return summary or (header.has("Start", "Duration") and header.has_any("CorrID", "TID"))


def _is_header(header: Header) -> bool:
    return len(header.names) > 2 and not any(re.fullmatch(r"[\d.,]+", name) for name in header.names)


def _time_unit(table: Table, name: str, default: str = "ns") -> str:
    unit = table.header.unit(name) or default
    if base_unit(unit).name != "s":
        raise table.source.error(f"the unit '{unit}' of the column '{name}' is not a time", table.header_line)
    return unit


def _is_whole(table: Table, name: str) -> bool:
    return base_unit(table.header.unit(name)) == base_unit("ns")


def _without_messages(table: Table) -> Table:
    if table.frame["0"].cast(pl.Float64, strict=False).is_not_null().all():
        return table
    has_cells = table.text_at(2).is_not_null() & ~RAW.str.contains(_MESSAGE)
    return table.keep(table.text_at(0).str.contains(r"^-?\d[\d.,]*$").fill_null(False) | has_cells)


def _events(table: Table, numbers: Numbers, **more: pl.Expr) -> pl.DataFrame:
    """Rows of the trace with their times, and `more` columns. `duration` stays in the file's unit."""
    source, header = table.source, table.header
    rows = table.select(
        **more,
        device=table.cell("Device"),
        stream=table.text("Strm").cast(pl.Int64, strict=False),
        correlation=table.cell("CorrId").cast(pl.Int64, strict=False),
        start_ns=table.cell("Start"),
        duration=table.cell("Duration"),
    )
    rows = ungrouped(rows, ["duration"] * _is_whole(table, "Duration"))
    rows = numbers.strict(rows, {"duration": "Duration"}, header.separator)
    if _nanoseconds(table, "Start") == 1:
        rows = exact_integers(source, rows, {"start_ns": "Start"})
    else:
        rows = numbers.strict(rows, {"start_ns": "Start"}, header.separator)
        rows = rows.with_columns((pl.col("start_ns") * _nanoseconds(table, "Start")).round().cast(pl.Int64))
    duration_ns = (pl.col("duration") * _nanoseconds(table, "Duration")).round().cast(pl.Int64, strict=False)
    return rows.with_columns(end_ns=pl.col("start_ns") + duration_ns)


def _nanoseconds(table: Table, name: str) -> float:
    """In the unit of this column."""
    return float(base_unit(_time_unit(table, name)).scale * 10**9)


def _launches(table: Table, kernels: KernelRows, numbers: Numbers) -> pl.DataFrame:
    """Store the launches, and give them as activities."""
    header = table.header
    resources = {name: (metric, header.unit(name)) for name, metric in _RESOURCES.items() if header.has(name)}
    cells = {name: name for name in resources} | _SIZES | {"kernel": "Name"}
    rows = _events(table, numbers, **{column: table.cell(name) for column, name in cells.items()})
    table.source.refuse(rows, (pl.col("duration") < 0).fill_null(True), "the launch has no duration, or a negative one")
    rows = kernels.launches(rows.with_columns(launch_id="correlation"), Precedence.TRACE, resources=resources)
    kernels.durations(rows, _time_unit(table, "Duration"))
    return rows.with_columns(name="kernel", kind=pl.lit("kernel"))


def _copies(table: Table, numbers: Numbers) -> pl.DataFrame:
    """Copies and memsets, as activities."""
    rows = _events(table, numbers, name=table.cell("Name"), bytes=table.text("Bytes"))
    # nsys writes bytes whole and larger units with decimals, so the unit says what a mark means.
    scale = float(base_unit(table.header.unit("Bytes")).scale)
    rows = ungrouped(rows, ["bytes"] * (scale == 1))
    written = pl.col("bytes").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    size = (written * scale).round().cast(pl.Int64, strict=False)
    is_memset = pl.col("name").str.contains("(?i)memset")
    return rows.with_columns(
        name=pl.when(is_memset).then(pl.lit("Memset")).otherwise(copy_name(pl.col("name"))),
        kind=pl.when(is_memset).then(pl.lit("memset")).otherwise(pl.lit("copy")),
        # A size that was rounded to 0.000 MB is unknown.
        bytes=size.replace(0, None),
    )


def _summary(table: Table, kernels: KernelRows, numbers: Numbers) -> int:
    """Store the kernels, and count the other rows."""
    source, header = table.source, table.header
    own, precedence = table.whole_rows(), Precedence.SUMMARY_BY_GRID if header.has("GridXYZ") else Precedence.SUMMARY
    if header.has("Category"):
        own = table.keep(table.text("Category").str.to_uppercase() == "CUDA_KERNEL")
        has_calls = table.select(table.text("Category").alias("kind"))["kind"].str.contains("(?i)API").any()
        precedence = Precedence.SUMMARY_WITH_CALLS if has_calls else Precedence.SUMMARY_WITH_COPIES
    names = {"total": "Total Time", "n": "Instances"}
    names |= {column: name for column, aliases in _SUMMARY.items() for name in aliases if header.has(name)}
    rows = own.select(
        **{column: table.text(name) for column, name in names.items()},
        kernel=table.text("Name", "Operation"),
        grid=table.text("GridXYZ"),
        block=table.text("BlockXYZ"),
    )
    rows = ungrouped(
        rows, ["n", *(each for each in ("total", "min", "max") if each in names and _is_whole(table, names[each]))]
    )
    rows = whole(source, numbers.strict(rows, names, header.separator), {"n": "Instances"})
    unit = _time_unit(table, "Total Time")
    rows = rows.with_columns(
        pl.col(column) * float(base_unit(_time_unit(table, name, unit)).scale / base_unit(unit).scale)
        for column, name in names.items()
        if column in _SUMMARY
    )
    kernels.totals(rows, precedence, unit)
    return table.frame.height - rows.height


def _read(source: Source) -> Batches:
    return table_batches(source, find_tables(source, _MARKERS, _is_header, unused=_UNUSED), Numbers(source))


def table_batches(source: Source, tables: Iterable[Table], numbers: Numbers) -> Batches:
    kernels, activities = KernelRows("nsys", numbers), ActivityRows(source, "nsys")
    launches = others = 0
    summaries = []
    for found in tables:
        table = found.without_units()
        if _is_trace(table.header):
            table = _without_messages(table)
            table.require("Start", "Name")
            is_launch = ~table.cell("GrdX").str.strip_chars().is_in(["", "None"]).fill_null(True)
            launched = _launches(table.whole_rows().keep(is_launch), kernels, numbers)
            copied = _copies(table.keep(~is_launch).keep(table.cell("Name").str.contains(_MEMORY_OPERATION)), numbers)
            launches += launched.height
            others += table.frame.height - launched.height - copied.height
            for rows in (launched, copied):
                placed = rows.with_columns(activities.numbered_devices(rows["device"]), process=pl.lit(0))
                yield from activities.work(activities.timed(placed))
            yield from kernels.batches()
        elif _is_summary(table.header):
            summaries.append(_without_messages(table))
        else:
            source.notice("tables that do not time kernels were passed over", table.header_line, routine=True)
    for table in whole_tables(summaries):
        left_out = _summary(table, kernels, numbers)
        launches += table.frame.height - left_out
        others += left_out
    if not launches:
        raise source.look_alike(_NO_KERNELS)
    if others:
        source.notice(f"{counted(others, 'row')} of copies or calls, which are not kernels, left out")
    if activities.stored:
        source.more_families.add("timeline")
    yield from activities.finish()
    yield from kernels.finish()


def _recognises(source: Source) -> bool:
    headers = [header.without_units() for header in head_headers(source, "Total Time", "Duration")]
    if any(_is_trace(header) or _is_summary(header) for header in headers):
        return True
    if any(map(_is_other_report, headers)) or source.text.head_has(r"^Processing \[.*\] with \[.*\]"):
        if source.is_all_head:
            raise source.look_alike(_NO_KERNELS)
        return True
    return False


NSYS = Reader("nsys", "kernels", _recognises, _read, ends_lines=True)
