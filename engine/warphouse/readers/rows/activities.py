"""What the readers of Nsight Systems and rocprof store in the timeline tables."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.ids import Ids
from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches
from warphouse.readers.rows.kernels import DESCRIPTOR_SUFFIX

UNNAMED = "(unnamed)"
_ACTIVITY = ("process", "device", "stream", "kind", "name", "start_ns", "end_ns", "bytes", "correlation")
_RANGE = ("position", "process", "thread", "kind", "name", "start_ns", "end_ns", "correlation", "shapes")
_HAS_TIMES = ((pl.col("end_ns") >= pl.col("start_ns")) & (pl.col("end_ns") != 0)).fill_null(False)
# As launchers set them, the most telling first.
RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")
WORLD_SIZE_VARIABLES = ("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS")
# CUPTI also reports, as overhead, what the driver does with no profiler at all.
IS_OWN_OVERHEAD = ~pl.col("name").str.contains("(?i)command.buffer|loading|compiler|uvm")


class ActivityRows:
    """Turns a reader's rows into those of the timeline tables."""

    def __init__(self, source: Source, tool: str) -> None:
        self._source, self._tool = source, tool
        self.models: dict[int, str] = {}
        self.world_size: int | None = None
        # How many activities each process gave each device.
        self._counts: Counter[tuple[int, int]] = Counter()
        self._labelled: dict[str, int] = {}
        self._ranges = self._untimed = 0

    @property
    def processes(self) -> set[int]:
        """Those that gave a GPU work."""
        return {process for _, process in self._counts}

    @property
    def stored(self) -> int:
        return self._counts.total() + self._ranges

    def timed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with a valid `start_ns` and `end_ns`. The others get a notice."""
        kept = rows.filter(_HAS_TIMES)
        self._untimed += rows.height - kept.height
        return kept

    def numbered_devices(self, labels: pl.Series) -> pl.Series:
        """The numbers in labels such as `NVIDIA L4 (0)`, `Agent 2` and `2`. A label with none gets the next free."""
        labels = labels.fill_null("")
        for label in labels.unique(maintain_order=True):
            if label not in self._labelled:
                found = re.fullmatch(r"(?i)(?:(?:agent|gpu) )?(\d{1,9})|(.*?) *\((\d{1,9})\)", label.strip())
                number = int(found[1] or found[3]) if found else max(self._labelled.values(), default=-1) + 1
                self._labelled[label] = number
                if model := found[2] if found else label.strip():
                    self.models[number] = model
        return labels.replace_strict(self._labelled, return_dtype=pl.Int64)

    def work(self, rows: pl.DataFrame) -> Batches:
        """Store timed rows with the columns of `_gpu_activities`."""
        # Names are long and repeat, so each is tidied once, and the rows only refer to it.
        ids, first = Ids().assign(rows[["name"]])
        names = rows["name"].gather(first).fill_null(UNNAMED).str.strip_chars().str.replace(DESCRIPTOR_SUFFIX, "")
        rows = rows[[name for name in _ACTIVITY if name in rows]].with_columns(
            pl.col("process", "device").fill_null(0), name=names.cast(pl.Categorical).gather(ids)
        )
        for device, process, count in rows.group_by("device", "process").len().rows():
            self._counts[device, process] += count
        yield "_gpu_activities", rows

    def ranges(self, rows: pl.DataFrame) -> Batches:
        """Store timed rows with the columns of `_host_ranges`, but for `position`."""
        rows = rows.with_row_index("position").with_columns(
            pl.col("position").cast(pl.Int64) + self._ranges,
            pl.col("process", "thread").fill_null(0),
            pl.col("name").fill_null(UNNAMED),
        )
        self._ranges += rows.height
        yield "_host_ranges", rows[[name for name in _RANGE if name in rows]]

    def finish(self, ranks: Mapping[int, int] = {}, step_pattern: str | None = None) -> Batches:
        """`ranks` is by process."""
        if self._untimed:
            self._source.notice(f"{counted(self._untimed, 'event')} with no valid start or end left off the timeline")
        busiest = {device: process for (device, process), _ in sorted(self._counts.items(), key=lambda x: x[::-1])}
        if busiest:
            gpus = [(device, self.models.get(device), own, ranks.get(own)) for device, own in busiest.items()]
            schema = {"device": pl.Int64, "model": pl.String, "process": pl.Int64, "rank": pl.Int64}
            yield "_timeline_gpus", pl.DataFrame(gpus, schema, orient="row")
            if self.world_size:
                yield "_gpu_details", pl.DataFrame({"device": list(busiest), "world_size": self.world_size})
            names = {"tool": pl.String, "step_pattern": pl.String}
            yield "_timeline_files", pl.DataFrame([(self._tool, step_pattern)], names, orient="row")

    def label_the_run(self) -> None:
        if used := sorted({self.models[device] for device, _ in self._counts if device in self.models}):
            self._source.labels["gpu"] = ", ".join(used)


def with_operators(ranges: pl.DataFrame) -> pl.DataFrame:
    """Named ranges with `kind` and `shapes`. PyTorch's emit_nvtx writes operators as `aten::mul, seq = 4, op_id = 9`."""
    name = pl.col("name")
    suffix = name.str.extract(r"(?s)(, (?:stashed seq|seq|op_id|sizes) = [-\d\[].*)")
    return ranges.with_columns(suffix=suffix).with_columns(
        name.str.strip_suffix(pl.col("suffix").fill_null("")),
        kind=pl.when(pl.col("suffix").is_null()).then(pl.lit("annotation")).otherwise(pl.lit("operator")),
        shapes=pl.col("suffix").str.extract(r", sizes = (\[[\[\]\d, ]*\])").str.replace_all(" ", "", literal=True),
    )


def copy_name(direction: pl.Expr) -> pl.Expr:
    """`Memcpy HtoD`, from `[CUDA memcpy Host-to-Device]`, `[CUDA memcpy HtoD]` or `MEMORY_COPY_HOST_TO_DEVICE`."""
    ends = direction.str.to_uppercase().str.extract_groups(
        r"(?:^|[ _])([HDAP])(?:OST|EVICE|RRAY|EER)?[-_ ]?TO[-_ ]?([HDAP])"
    )
    return pl.format("Memcpy {}to{}", ends.struct[0], ends.struct[1]).fill_null("Memcpy")


def no_gpu_records(launches: int) -> str:
    """Why a trace that has launches has no work."""
    return (
        f"the trace has {counted(launches, 'launch', 'launches')}, but no GPU records of what they ran. The profiler "
        "could not collect those: look for its warnings in the program's log, and for another profiler on the GPU."
    )


def number_in(environment: str, variables: Sequence[str]) -> int | None:
    """The first of these among a process's variables, which are written as `NAME=VALUE` or as JSON."""
    for variable in variables:
        if found := re.search(rf'\b{variable}(?:=|": *)"?(\d{{1,9}})\b', environment):
            return int(found[1])
    return None
