"""The list of figures. It imports no plotting library, so that help and completion stay quick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

from warphouse.errors import UsageError, choose

if TYPE_CHECKING:
    from warphouse.analyses.compare import Comparison


@dataclass(frozen=True)
class Options:
    title: str | None = None
    legend: Sequence[str] = ()
    x: str | None = None
    metric: str | None = None
    subject: str | None = None
    family: Sequence[str] = ()
    margin: str | float | None = None
    label: Mapping[str, str] = field(default_factory=dict)
    by: str | None = None
    # One that the report has already made.
    comparison: "Comparison | None" = None


@dataclass(frozen=True)
class Figure:
    name: str
    # The layer of its views.
    family: str
    summary: str
    # The fewest and the most runs that it takes; None is any number.
    runs: tuple[int, int | None] = (1, 1)
    options: Sequence[str] = ()
    # The module in this package that draws it, by a function of the figure's name; by default its family's.
    module: str | None = None

    @property
    def arguments(self) -> str:
        runs = {(1, 1): "RUN", (2, 2): "BASE NEW", (0, None): "[RUN...]"}.get(self.runs, "RUN...")
        return " ".join([runs, *(f"[--{option}]" for option in self.options)])

    def check(self, options: Options, run_count: int) -> None:
        least, most = self.runs
        if run_count < least or run_count > (most or run_count):
            raise UsageError(f"the figure {self.name} takes {self.arguments}.")
        for name in (each.name for each in fields(options)):
            if getattr(options, name) and name not in ("title", *self.options):
                raise UsageError(f"the figure {self.name} takes no --{name}, only {self.arguments}.")


_FFT = ("x", "legend", "subject")
_CHANGES = ("family", "subject", "metric", "margin")
FIGURES = (
    Figure("compare", "compare", "The change of each case, with its interval", (2, 2), _CHANGES),
    Figure(
        "history",
        "compare",
        "Cases over time, with their steps",
        (0, None),
        [*_CHANGES, "label", "by"],
        module="history",
    ),
    Figure("kernel-time", "kernels", "Total time by kernel", options=["subject"]),
    Figure("kernel-metric", "kernels", "One metric by kernel, with its range", options=["metric", "subject"]),
    Figure("kernel-roofline", "kernels", "Kernels under the compute and memory roofs", options=["subject"]),
    Figure("shader-totals", "shaders", "The change in each statistic's total", (2, 2)),
    Figure("shader-changes", "shaders", "The distribution of the change per shader", (2, 2), ["metric"]),
    Figure("shader-apps", "shaders", "The change by application and statistic", (2, 2)),
    Figure("fft-time", "fft", "FFT time, with a series per run", (1, None), _FFT),
    Figure("fft-speedup", "fft", "FFT speed-up over the first run, or as .sdat files report it", (1, None), _FFT),
    Figure("fft-throughput", "fft", "FFT throughput, with a series per run", (1, None), _FFT),
    Figure("fft-histogram", "fft", "The distribution of FFT speed-ups", (1, None), ["legend", "subject"]),
    Figure("scaling", "scaling", "Frames per second against grid size, by device"),
    Figure("telemetry", "telemetry", "nvidia-smi readings over time, by GPU", options=["metric"]),
    Figure(
        "cases",
        "cases",
        "Any metric against any parameter, with a series per run",
        (1, None),
        [*_FFT, "metric", "family"],
    ),
    Figure("power-meter", "power", "Metered against reported power, on each validated GPU"),
    Figure("power-predictors", "power", "Power against MFU and utilisation, by GPU and data type"),
    Figure("power-predicted", "power", "Predicted against measured power, pooled and by cell", options=["x"]),
    Figure("power-error", "power", "The distribution of the power models' relative error"),
    Figure("power-batch", "power", "MFU and utilisation against batch size"),
)


def named(name: str) -> Figure:
    by_name = {figure.name: figure for figure in FIGURES}
    return by_name[choose("figure", name, by_name)]
