"""rocprof, from v1 to v3: dispatches with their times and counters, copies, and the statistics of kernels."""

import re

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.columns import NumericColumns
from warphouse.parsing.headers import Header, head_headers, key
from warphouse.parsing.logs import Log
from warphouse.parsing.numbers import Numbers, exact_integers, ungrouped, whole, without_fractions
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, Table, find_tables, whole_tables
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.activities import ActivityRows, copy_name
from warphouse.readers.rows.kernels import KernelRows, Precedence

_KERNEL = ("KernelName", "Kernel_Name")
_DISPATCH = ("Dispatch_Id", "Index")
_START, _END = ("BeginNs", "Begin_Ns", "Start_Timestamp"), ("EndNs", "End_Ns", "End_Timestamp")
_SHAPE = {
    "device": ("gpu-id", "Agent_Id"),
    "grid_x": ("Grid_Size_X", "Grid_Size", "grd"),
    "block_x": ("Workgroup_Size_X", "Workgroup_Size", "wgr"),
    **{f"grid_{axis}": (f"Grid_Size_{axis}",) for axis in "yz"},
    **{f"block_{axis}": (f"Workgroup_Size_{axis}",) for axis in "yz"},
}
_RESOURCES = {
    ("VGPRs", ""): ("vgpr", "arch_vgpr", "VGPR_Count"),
    ("Accumulation VGPRs", ""): ("accum_vgpr", "Accum_VGPR_Count"),
    ("SGPRs", ""): ("sgpr", "SGPR_Count"),
    ("LDS Per Workgroup", "byte"): ("lds", "LDS_Block_Size", "LDS_Per_Workgroup", "Group_Segment_Size"),
    ("Scratch Per Work-Item", "byte"): ("scr", "Scratch_Size", "Scratch_Per_Workitem", "Private_Segment_Size"),
}
_UNUSED = (
    *("queue-index", "tid", "fbar", "wave_size", "sig", "obj", "DispatchNs", "CompleteNs", "DurationNs"),
    *("Thread_Id", "Kernel_Id", "Correlation_Id", "Kind", "Guid", "Graph_Exec_Id", "Graph_Node_Id"),
)
_PROCESS = ("pid", "Process_Id")
_STREAM = ("Stream_Id", "Queue_Id")
_IS_TIMED = (pl.col("end_ns") >= pl.col("start_ns")) & (pl.col("end_ns") > 0)
# Any other column is a counter.
_KNOWN = {
    key(name)
    for names in (_KERNEL, _DISPATCH, _START, _END, _PROCESS, _STREAM, _UNUSED, *_SHAPE.values(), *_RESOURCES.values())
    for name in names
}


def _is_counter(name: str, header: Header) -> bool:
    # rocprof-compute joins the tables of its passes, and numbers the columns that they share, as in obj_1.
    own = re.sub(r"[ .]\d+$", "", key(name))
    return own not in _KNOWN and not (own == "duration" and header.has_any(*_START))


def _with_quoted_names(header: Header, lines: pl.DataFrame) -> pl.DataFrame:
    """Some versions do not quote a kernel's name. Its commas lie within brackets."""
    if header.separator != "," or (position := header.position(*_KERNEL, "Name")) is None:
        return lines
    pattern = rf'^((?:[^,]*,){{{position}}})([^",]*[(<][^"]*,[^"]*[)>\]][^",]*)(,|$)'
    if not lines["raw"].str.contains(pattern).any():
        return lines
    is_long = RAW.str.strip_chars_end(", ").str.count_matches(",", literal=True) >= len(header.names)
    return lines.with_columns(pl.when(is_long).then(RAW.str.replace(pattern, '${1}"${2}"${3}')).otherwise(RAW))


def _has_dispatches(header: Header) -> bool:
    return header.has_any(*_KERNEL) and header.has_any(*_SHAPE["device"]) and header.has_any(*_DISPATCH, *_START)


class _Dispatches:
    def __init__(self, source: Source) -> None:
        self.source, self.numbers = source, Numbers(source)
        self.kernels = KernelRows("rocprof", self.numbers)
        self.activities = ActivityRows(source, "rocprof")
        self.numeric_columns = NumericColumns(source)
        self.launches = self.untimed = 0

    def read(self, table: Table) -> Batches:
        header = table.header
        is_long = header.has("Counter_Name")
        if is_long:
            table.require("Counter_Value", "Dispatch_Id")
        if header.has_any(*_START) != header.has_any(*_END):
            raise self.source.error("the table has only one of the start and the end time", table.header_line)
        counters = (
            {} if is_long else {str(at): name for at, name in enumerate(header.names) if _is_counter(name, header)}
        )
        has_counters = is_long or bool(counters)
        counters = self.numeric_columns.among(table.frame, counters)
        resources = {what[0]: what for what, names in _RESOURCES.items() if header.has_any(*names)}
        rows = table.select(
            *map(pl.col, counters),
            *([table.cell("Counter_Name").alias("metric"), table.cell("Counter_Value").alias("value")] * is_long),
            **{column: table.cell(*names) for column, names in _SHAPE.items() if header.has_any(*names)},
            **{name: table.cell(*_RESOURCES[what]) for name, what in resources.items()},
            kernel=table.cell(*_KERNEL),
            launch_id=table.cell(*_DISPATCH),
            start_ns=table.cell(*_START),
            end_ns=table.cell(*_END),
            process=table.cell(*_PROCESS),
            stream=table.text(*_STREAM).cast(pl.Int64, strict=False),
            header_line=pl.col("header_line"),
        )
        rows = without_fractions(rows, ["start_ns", "end_ns"])  # rocprof-compute averages its passes' times.
        rows = exact_integers(self.source, rows, {"launch_id": "dispatch", "start_ns": "start", "end_ns": "end"})
        precedence = Precedence.TIMED_COUNTERS if has_counters else Precedence.TRACE
        rows = self.kernels.launches(
            rows,
            precedence if header.has_any(*_START) else Precedence.UNTIMED_COUNTERS,
            ("header_line", "process", "device", "launch_id") if is_long else (),
            resources,
        )
        if header.has_any(*_START):
            self._durations(rows.filter(pl.col("launch").is_first_distinct()) if is_long else rows)
            # Collecting counters makes kernels run one at a time, so their timeline is not the program's.
            if not has_counters:
                yield from self._timeline(rows)
        if is_long:
            self.source.refuse(rows, pl.col("metric").is_null(), "'Counter_Name' is empty")
            self._counters(self.numbers.strict(rows, {"value": "Counter_Value"}, header.separator))
        elif counters:
            rows = self.numbers.strict(rows, counters, header.separator)
            long = rows.unpivot(list(counters), index=["launch", "shape"], variable_name="metric")
            self._counters(long.with_columns(pl.col("metric").replace_strict(counters)))

    def _timeline(self, rows: pl.DataFrame) -> Batches:
        timed = rows.filter(_IS_TIMED)
        yield from self.activities.work(
            timed.with_columns(
                self.activities.numbered_devices(timed["device"]),
                pl.col("process").cast(pl.Int64, strict=False),
                name="kernel",
                kind=pl.lit("kernel"),
            )
        )

    def _durations(self, rows: pl.DataFrame) -> None:
        # A dispatch's counters may lie in two blocks of the file.
        rows = rows.select("launch", "shape", "start_ns", "end_ns").filter(pl.col("launch") >= self.launches)
        timed = rows.filter(_IS_TIMED)
        self.launches += rows.height
        self.untimed += rows.height - timed.height
        self.kernels.durations(timed.with_columns(duration=pl.col("end_ns") - pl.col("start_ns")), "ns")

    def _counters(self, rows: pl.DataFrame) -> None:
        self.kernels.values(rows.select("launch", "shape", "metric", "value").drop_nulls("value"))


def _read_dispatches(source: Source) -> Batches:
    dispatches, log = _Dispatches(source), Log(source)
    for table in find_tables(source, _KERNEL, _has_dispatches, repair=_with_quoted_names, unused=_UNUSED):
        if (table := log.rows(table.keep(~RAW.str.starts_with("#"))).whole_rows()).frame.height:
            yield from dispatches.read(table)
            yield from dispatches.kernels.batches()
    log.finish()
    dispatches.numeric_columns.notice_the_others()
    if dispatches.untimed:
        source.notice(f"no duration for {counted(dispatches.untimed, 'dispatch', 'dispatches')} with no valid end time")
    if dispatches.activities.stored:
        source.more_families.add("timeline")
    yield from dispatches.activities.finish()
    yield from dispatches.kernels.finish()


def _recognises_dispatches(source: Source) -> bool:
    if any(map(_has_dispatches, head_headers(source, *_KERNEL))):
        return True
    if any(header.has_any("Function", "Operation") for header in head_headers(source, "Start_Timestamp")):
        raise source.look_alike("this is rocprof's trace of API calls, not of kernels. Use kernel_trace.")
    return False


def _has_copies(header: Header) -> bool:
    return header.has("Direction", "Source_Agent_Id", "Destination_Agent_Id", "Start_Timestamp", "End_Timestamp")


def _read_copies(source: Source) -> Batches:
    activities, log = ActivityRows(source, "rocprof"), Log(source)
    for table in find_tables(source, ("Start_Timestamp",), _has_copies):
        name = copy_name(table.cell("Direction"))
        to_gpu = name.str.starts_with("Memcpy Hto")
        rows = (
            log.rows(table)
            .whole_rows()
            .select(
                name=name,
                device=pl.when(to_gpu)
                .then(table.cell("Destination_Agent_Id"))
                .otherwise(table.cell("Source_Agent_Id")),
                stream=table.text(*_STREAM).cast(pl.Int64, strict=False),
                start_ns=table.cell(*_START),
                end_ns=table.cell(*_END),
            )
        )
        rows = exact_integers(source, rows, {"start_ns": "start", "end_ns": "end"})
        if (rows["name"] == "Memcpy HtoH").any():
            source.notice("copies that name no GPU were left out")
        rows = activities.timed(rows.filter(pl.col("name") != "Memcpy HtoH"))
        devices = activities.numbered_devices(rows["device"])
        yield from activities.work(rows.with_columns(devices, process=pl.lit(0), kind=pl.lit("copy")))
    log.finish()
    source.notice(
        "these copies get a timeline of their own, apart from the kernel trace's. "
        "rocprofv3's database (--output-format rocpd) has both on one."
    )
    source.more_families.add("timeline")
    yield from activities.finish()


def _recognises_copies(source: Source) -> bool:
    return any(map(_has_copies, head_headers(source, "Start_Timestamp")))


_STATS = {"total": "TotalDurationNs", "n": "Calls", "min": "MinNs", "max": "MaxNs", "stddev": "StdDev"}
_OTHER_STATS = r"(?i)(?<![a-z])(hip|hsa|api|copy|domain|roctx|marker|kfd|allocation|scratch.memory)[ _-]stats"
_OTHER_NAMES = r"^((__)?hip[A-Z]\w*|hsa_\w+|MEMORY_COPY\w*|KERNEL_DISPATCH|\w+_API(_EXT)?|async-copy|Copy\w+To\w+)$"
_NOT_KERNELS = "these are rocprof's statistics of API calls or copies, not of kernels"


def _read_stats(source: Source) -> Batches:
    numbers, log = Numbers(source), Log(source)
    kernels = KernelRows("rocprof", numbers)
    for table in whole_tables(find_tables(source, ("TotalDurationNs",), repair=_with_quoted_names)):
        table.require("Name", "Calls")
        table = log.rows(table.keep(~RAW.str.starts_with("#") & table.text("Name").ne_missing("Total"))).whole_rows()
        rows = table.select(kernel=table.text("Name"), **{column: table.text(name) for column, name in _STATS.items()})
        # A file that was renamed, or piped, still shows what it times.
        if rows["kernel"].count() and rows["kernel"].str.contains(_OTHER_NAMES).all() and not source.options.reader:
            raise source.look_alike(f"{_NOT_KERNELS}. If they are kernels, pass --reader rocprof-stats.")
        rows = ungrouped(rows, ("total", "n", "min", "max"))
        rows = whole(source, numbers.strict(rows, _STATS, table.header.separator), {"n": "Calls"})
        kernels.totals(rows, Precedence.SUMMARY, "ns")
    log.finish()
    yield from kernels.finish()


def _recognises_stats(source: Source) -> bool:
    if not head_headers(source, "TotalDurationNs"):
        return False
    if re.search(_OTHER_STATS, source.name):
        raise source.look_alike(
            f"by the file's name, {_NOT_KERNELS}. If they are kernels, pass --reader rocprof-stats."
        )
    return True


DISPATCHES = Reader("rocprof", "kernels", _recognises_dispatches, _read_dispatches, ends_lines=True)
COPIES = Reader("rocprof-copies", "kernels", _recognises_copies, _read_copies, ends_lines=True)
STATS = Reader("rocprof-stats", "kernels", _recognises_stats, _read_stats, ends_lines=True)
