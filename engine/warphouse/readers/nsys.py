"""Nsight Systems: the kernel summaries and the GPU trace of `nsys stats --format csv`, among its other output."""

import re

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.headers import Header, head_headers
from warphouse.parsing.numbers import Numbers, exact_integers, ungrouped, whole
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, Table, find_tables, whole_tables
from warphouse.readers.reader import Batches, Reader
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
_UNUSED = ("Bytes (MB)", "Throughput (MB/s)", "SrcMemKd", "DstMemKd", "Ctx", "GreenCtx", "Strm")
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


def _trace(table: Table, kernels: KernelRows, numbers: Numbers) -> int:
    """Store the launches, and count the other rows."""
    source, header = table.source, table.header
    table.require("Start", "Name")
    launches = table.whole_rows().keep(~table.cell("GrdX").str.strip_chars().is_in(["", "None"]))
    resources = {name: (metric, header.unit(name)) for name, metric in _RESOURCES.items() if header.has(name)}
    rows = launches.select(
        *(table.cell(name).alias(name) for name in resources),
        **{column: table.cell(name) for column, name in _SIZES.items()},
        kernel=table.cell("Name"),
        device=table.cell("Device"),
        launch_id=table.cell("CorrId").cast(pl.Int64, strict=False),
        start_ns=table.cell("Start"),
        duration=table.cell("Duration"),
    )
    rows = ungrouped(rows, ["duration"] * _is_whole(table, "Duration"))
    rows = numbers.strict(rows, {"duration": "Duration"}, header.separator)
    source.refuse(rows, (pl.col("duration") < 0).fill_null(True), "the launch has no duration, or a negative one")
    if (to_ns := base_unit(_time_unit(table, "Start")).scale * 10**9) == 1:
        rows = exact_integers(source, rows, {"start_ns": "Start"})
    else:
        rows = numbers.strict(rows, {"start_ns": "Start"}, header.separator)
        rows = rows.with_columns((pl.col("start_ns") * float(to_ns)).round().cast(pl.Int64))
    rows = kernels.launches(rows, Precedence.TRACE, resources=resources)
    kernels.durations(rows, _time_unit(table, "Duration"))
    return table.frame.height - rows.height


def _summary(table: Table, kernels: KernelRows, numbers: Numbers) -> int:
    """As `_trace`."""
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
    numbers = Numbers(source)
    kernels, others = KernelRows("nsys", numbers), 0
    summaries = []
    for found in find_tables(source, _MARKERS, _is_header, unused=_UNUSED):
        table = found.without_units()
        if _is_trace(table.header):
            others += _trace(_without_messages(table), kernels, numbers)
            yield from kernels.batches()
        elif _is_summary(table.header):
            summaries.append(_without_messages(table))
        else:
            source.notice("tables that do not time kernels were passed over", table.header_line)
    others += sum(_summary(table, kernels, numbers) for table in whole_tables(summaries))
    if source.rows == others:
        raise source.look_alike(_NO_KERNELS)
    if others:
        source.notice(f"{counted(others, 'row')} of copies or calls, which are not kernels, left out")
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
