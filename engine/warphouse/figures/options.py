"""What a figure is asked to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

from warphouse.analyses.comparison import Comparison
from warphouse.analyses.shaders.diff import Diff
from warphouse.analyses.variants import Variants
from warphouse.errors import UsageError
from warphouse.families import Figure
from warphouse.settings import Settings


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
    step: str | None = None
    settings: Settings = field(default_factory=Settings)
    # Answers that the report has already worked out.
    comparison: Comparison | None = None
    variants: Variants | None = None
    shader_diff: Diff | None = None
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

    def check(self, figure: Figure, run_count: int) -> None:
        least, most = figure.runs
        if run_count < least or run_count > (most or run_count):
            raise UsageError(f"the figure {figure.name} takes {figure.arguments}.")
        for each in fields(self):
            name = "subject" if each.name == "subjects" else each.name.replace("_", "-")
            value = getattr(self, each.name)
            if (value or value == 0) and name not in ("title", "settings", "step", *figure.options):
                raise UsageError(f"the figure {figure.name} takes no --{name}, only {figure.arguments}.")
