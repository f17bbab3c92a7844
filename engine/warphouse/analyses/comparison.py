"""What a comparison found, as a plain value that outlives the connection."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from warphouse.analyses.commits import Span
from warphouse.results import Column, Query, Rows
from warphouse.settings import Settings

if TYPE_CHECKING:
    import polars as pl

VERDICTS = ("worse", "better", "changed", "undecided", "removed", "added", "same")
PASSED, FAILED, UNDECIDED = 0, 1, 3
# From the gravest.
CODES = (FAILED, UNDECIDED, PASSED)

# A case's family, subject, metric and unit.
Key = tuple[str, ...]


def key_of(case: Mapping[str, Any]) -> Key:
    return case["family"], case["subject"], case["metric"], case["unit"]


@dataclass(frozen=True)
class Comparison:
    """The answer of `Warehouse.gate`."""

    base: Sequence[str]
    new: Sequence[str]
    # The exit code of `compare --gate`, and why.
    code: int
    reason: str
    settings: Settings
    # The rows of `compare_runs`, regressions first, and the SQL type of each column.
    cases: Rows = field(default_factory=lambda: Rows([], []))
    types: Sequence[str] = ()
    # The row of `compare_summary`, and those of `compare_groups`.
    summary: Mapping[str, Any] = field(default_factory=dict)
    groups: Sequence[Mapping[str, Any]] = ()
    # The other stored runs that drift was learned from. None where learning was turned off.
    earlier: Sequence[str] | None = ()
    # Why each slower kernel is slower, by subject.
    causes: Mapping[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    # The query that gives `cases`.
    query: Query = field(default_factory=lambda: Query(""))
    # With `by`, the comparison for each value of that label. This one then only gathers them.
    parts: Mapping[str, "Comparison"] = field(default_factory=dict)
    # Each new value of the cases that were measured more than once, by family, subject, metric and unit.
    measured: Mapping[Key, Sequence[float]] = field(default_factory=dict)
    # The undecided cases that moved by five margins or more.
    far: Collection[Key] = ()
    # Where a trace got slower, the rows of `timeline_diff`.
    step_parts: Sequence[Mapping[str, Any]] = ()
    # Whether the new side is in the warehouse, and so can take further measurements.
    is_stored: bool = False
    # Whether each side counts at its level, as the two lie far apart in one history.
    at_levels: bool = False
    # From the base's latest commit to the new side's.
    span: Span | None = None

    @property
    def passed(self) -> bool:
        return self.code == PASSED

    @property
    def counts(self) -> dict[str, int]:
        """How many benchmarks have each verdict."""
        return {verdict: self.summary.get(verdict, 0) for verdict in VERDICTS}

    @property
    def doubtful(self) -> list[dict[str, Any]]:
        """The cases that should be measured again."""
        if not self.cases:
            return []
        at = self.cases.names.index("remeasure")
        return Rows(self.cases.names, [row for row in self.cases.values if row[at]]).records()

    def frame(self) -> "pl.DataFrame":
        """The cases, as `Warehouse.compare` gives them."""
        return replace(self.cases, types=self.types).frame()


def gathered(key: str, parts: Mapping[str, Comparison]) -> Comparison:
    """One answer for the comparisons of each value of the label `key`, which is the gravest of theirs."""
    gravest = min(parts.values(), key=lambda part: CODES.index(part.code))
    named = {f"{key} {value or '(none)'}": part for value, part in parts.items()}
    reasons = [f"{part.reason} on {name}" for name, part in named.items() if part.code == gravest.code]
    fullest = max(parts.values(), key=lambda part: len(part.cases))
    values = [(*row, value) for value, part in parts.items() for row in part.cases.values]
    types = [*fullest.types, "VARCHAR"]
    return replace(
        gravest,
        base=[run for part in parts.values() for run in part.base],
        new=[run for part in parts.values() for run in part.new],
        reason=gravest.reason if gravest.passed else "; ".join(reasons),
        cases=Rows(
            [*fullest.cases.names, "by_value"],
            values,
            [Column("by_value", key), *fullest.cases.shown],
            types,
        ),
        types=types,
        summary={name: sum(part.summary.get(name, 0) for part in parts.values()) for name in (*VERDICTS, "excused")},
        groups=[group for part in parts.values() for group in part.groups],
        warnings=[f"{name}: {warning}" for name, part in named.items() for warning in part.warnings],
        parts=named,
        measured={},
    )
