"""Each kind of result, stated once. Help and completion read this, so it imports nothing heavy.

By its name, a family also has `cli/NAME.py` with its commands, and `report/NAME.py` with its section of the report.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from warphouse.errors import choose


@dataclass(frozen=True)
class Figure:
    name: str
    # The module in figures/ that draws it, by a function of the figure's name.
    module: str
    summary: str
    # The fewest and the most runs that it takes; None is any number.
    runs: tuple[int, int | None] = (1, 1)
    options: Sequence[str] = ()
    # Whether it judges changes although it takes no --margin.
    judges: bool = False

    @property
    def follows_settings(self) -> bool:
        return self.judges or "margin" in self.options

    @property
    def arguments(self) -> str:
        runs = {(1, 1): "RUN", (2, 2): "BASE NEW", (0, None): "[RUN...]"}.get(self.runs, "RUN...")
        return " ".join([runs, *(f"[--{option}]" for option in self.options)])


@dataclass(frozen=True)
class Family:
    name: str
    # The heading of its section in the report.
    title: str
    # What `ingest` suggests asking of a run that holds only this family.
    first_command: str
    # The row-level views that `export` writes.
    exports: Sequence[str]
    # The SQL that gives its cases. Shaders have none, as they are compared by their own diff.
    cases: str | None
    # Its derived tables, each after those that it is derived from.
    derived: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    # Its tables that users may edit. Those that hold results are known by their first column, `file_id`.
    registries: Sequence[str] = ()
    # Its folder of sql/ and its modules, where they go by another name than the family.
    shares: str | None = None

    @property
    def home(self) -> str:
        return self.shares or self.name


_SERIES = ("x", "legend", "subject")
# The derived tables of how a trace's time splits. Every question on traces reads them again and again.
_OF_SPLITS = ("_overruns", "_step_ranges", "_launch_calls", "_annotation_changes", "_step_windows", "_gpu_gaps")
OF_TRACES = ("_traced_gpus", *_OF_SPLITS)
# Those whose rows follow from one trace alone, whatever else is in its run.
OF_EACH_TRACE = (*_OF_SPLITS, "_launches", "_sampled_steps")

# In the order of the report's sections. A family's views may build on those of the families before it.
FAMILIES = (
    Family(
        "kernels",
        "Kernels",
        first_command="kernels top",
        exports=("kernel_launches", "kernel_metrics", "kernel_summaries"),
        cases="_kernel_cases",
        derived=("_kernel_sources", "_kernel_names", "_kernel_known_series", "_kernel_cases"),
        figures=(
            Figure("kernel-time", "kernels", "Total time by kernel", options=["subject"]),
            Figure("kernel-metric", "kernels", "One metric by kernel, with its range", options=["metric", "subject"]),
            Figure("kernel-roofline", "roofline", "Kernels under the compute and memory roofs", options=["subject"]),
            Figure(
                "kernel-stalls",
                "kernel_stalls",
                "What warps wait for, before and after",
                (2, 2),
                ["subject"],
                judges=True,
            ),
        ),
    ),
    Family(
        "timeline",
        "Timelines",
        first_command="timeline summary",
        exports=(
            "gpu_activities",
            "host_ranges",
            "timeline_devices",
            "timeline_steps",
            "timeline_gaps",
            "operator_times",
        ),
        cases="_step_cases(runs_, step_)",
        derived=(*OF_TRACES, "_launches", "_sampled_steps", "_timeline_cases"),
        figures=(
            Figure("timeline-steps", "timeline_steps", "Each step's time as compute, communication, copies and idle"),
            Figure(
                "timeline", "timeline", "One step's streams, under the host's ranges", options=["step-number", "gpu"]
            ),
            Figure("timeline-diff", "timeline_diff", "The change in a step's time, part by part", (2, 2)),
            Figure("timeline-roofline", "timeline_roofline", "Operators under the compute and memory roofs"),
            Figure("timeline-memory", "timeline_memory", "Allocated and reserved memory over time"),
        ),
        registries=("operator_kinds",),
    ),
    Family(
        "shaders",
        "Shaders",
        first_command="shaders top",
        exports=("shader_stats", "shader_compile_times"),
        cases=None,
        derived=("_shader_groups",),
        figures=(
            Figure("shader-totals", "shaders", "The change in each statistic's total", (2, 2)),
            Figure("shader-changes", "shaders", "The distribution of the change per shader", (2, 2), ["metric"]),
            Figure("shader-apps", "shaders", "The change by application and statistic", (2, 2)),
        ),
        registries=("shader_statistics",),
    ),
    Family(
        "fft",
        "FFT",
        first_command="fft cases",
        exports=("fft_cases", "fft_samples"),
        cases="_fft_cases",
        derived=("_fft_cases",),
        figures=(
            Figure("fft-time", "fft", "FFT time, with a series per run", (1, None), _SERIES),
            Figure(
                "fft-speedup", "fft", "FFT speed-up over the first run, or as .sdat files report it", (1, None), _SERIES
            ),
            Figure("fft-throughput", "fft", "FFT throughput, with a series per run", (1, None), _SERIES),
            Figure("fft-histogram", "fft", "The distribution of FFT speed-ups", (1, None), ["legend", "subject"]),
        ),
    ),
    Family(
        "scaling",
        "Scaling",
        first_command="scaling",
        exports=("scaling_points",),
        cases="_scaling_cases",
        derived=("_scaling_cases",),
        figures=(Figure("scaling", "scaling", "Frames per second against grid size, by device"),),
        registries=("device_names",),
    ),
    Family(
        "power",
        "Power",
        first_command="power configs",
        exports=("power_samples", "power_configs"),
        cases="_power_cases_by_gpu",
        derived=("_power_cases",),
        figures=(
            Figure("power-meter", "power", "Metered against reported power, on each validated GPU"),
            Figure("power-predictors", "power", "Power against MFU and utilisation, by GPU and data type"),
            Figure("power-predicted", "power", "Predicted against measured power, pooled and by cell", options=["x"]),
            Figure("power-error", "power", "The distribution of the power models' relative error"),
            Figure("power-batch", "power", "MFU and utilisation against batch size"),
        ),
        registries=("hardware",),
    ),
    Family(
        "benchmarks",
        "Benchmarks",
        first_command="cases",
        exports=(),
        cases="_benchmark_cases",
        derived=("_benchmark_subjects", "_benchmark_cases"),
        shares="cases",
    ),
    Family(
        "tables",
        "Tables",
        first_command="cases",
        exports=(),
        cases="_table_cases",
        derived=("_table_cases",),
        shares="cases",
    ),
    Family(
        "telemetry",
        "Telemetry",
        first_command="telemetry",
        exports=("telemetry",),
        cases=None,
        derived=("_telemetry_gpus",),
        figures=(Figure("telemetry", "telemetry", "nvidia-smi readings over time, by GPU", options=["metric"]),),
    ),
)

WITH_CASES = tuple(family.name for family in FAMILIES if family.cases)
COMPARABLE = (*WITH_CASES, "shaders")
REGISTRIES = tuple(table for family in FAMILIES for table in family.registries)
# The derived tables that every run has rows in, and that follow its labels.
OF_LABELS = ("_run_facts",)
# Each derived table, with the family that gives it rows.
DERIVED: dict[str, str | None] = {
    **{table: family.name for family in FAMILIES for table in family.derived},
    **dict.fromkeys(OF_LABELS),
}
# Those that the questions on kernels, and those on cases, read again and again.
OF_KERNELS = ("_kernel_sources", "_kernel_names", "_kernel_known_series")
OF_CASES = tuple(table for table in DERIVED if table != "_launches")

_CHANGES = ("family", "subject", "metric", "margin")
_VARIANTS = ("by", "baseline", *_CHANGES)
FIGURES = (
    Figure("compare", "compare", "The change of each case, with its interval", (2, 2), _CHANGES),
    Figure("history", "history", "Cases over time, with their steps", (0, None), [*_CHANGES, "label", "by"]),
    Figure(
        "cases",
        "cases",
        "Any metric against any parameter, with a series per run",
        (1, None),
        [*_SERIES, "metric", "family"],
    ),
    Figure("variants", "variants", "Variants on shared axes, with their intervals", (1, None), _VARIANTS),
    Figure("variant-ratios", "variants", "Each variant's ratio to the baseline", (1, None), _VARIANTS),
    *(figure for family in FAMILIES for figure in family.figures),
)


def figure_named(name: str) -> Figure:
    by_name = {figure.name: figure for figure in FIGURES}
    return by_name[choose("figure", name, by_name)]
