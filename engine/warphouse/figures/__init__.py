"""What a figure is, and what it takes. This imports no plotting library, so that help and completion stay quick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

from warphouse.errors import UsageError
from warphouse.settings import Settings

if TYPE_CHECKING:
    from warphouse.analyses.comparison import Comparison
    from warphouse.analyses.variants import Variants


@dataclass(frozen=True)
class FigureOptions:
    title: str | None = None
    legend: Sequence[str] = ()
    x: str | None = None
    metric: str | None = None
    subjects: Sequence[str] = ()
    family: Sequence[str] = ()
    margin: str | float | None = None
    label: Mapping[str, str] = field(default_factory=dict)
    by: str | None = None
    settings: Settings = field(default_factory=Settings)
    # Answers that the report has already worked out.
    comparison: "Comparison | None" = None
    variants: "Variants | None" = None
    baseline: str | None = None
    step_number: int | None = None
    gpu: str | None = None
    # The runs of each argument, as one file may hold several.
    sides: Sequence[list[str]] = ()

    @property
    def subject(self) -> str | None:
        """For a figure that takes one kernel's or suite's name, rather than choosing cases."""
        if len(set(self.subjects)) > 1:
            raise UsageError("this figure takes one --subject, --kernel or --suite.")
        return self.subjects[0] if self.subjects else None


@dataclass(frozen=True)
class Figure:
    name: str
    # The module in this package that draws it, by a function of the figure's name.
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

    def check(self, options: FigureOptions, run_count: int) -> None:
        least, most = self.runs
        if run_count < least or run_count > (most or run_count):
            raise UsageError(f"the figure {self.name} takes {self.arguments}.")
        for each in fields(options):
            name = "subject" if each.name == "subjects" else each.name.replace("_", "-")
            value = getattr(options, each.name)
            if (value or value == 0) and name not in ("title", "settings", *self.options):
                raise UsageError(f"the figure {self.name} takes no --{name}, only {self.arguments}.")
