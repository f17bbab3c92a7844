"""What a comparison found, as a plain value that outlives the connection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from warphouse.results import Query, Rows

if TYPE_CHECKING:
    import polars as pl

VERDICTS = ("worse", "better", "changed", "undecided", "removed", "added", "same")
PASSED, FAILED, UNDECIDED = 0, 1, 3


@dataclass(frozen=True)
class Comparison:
    """The answer of `Warehouse.gate`."""

    base: Sequence[str]
    new: Sequence[str]
    # The exit code of `compare --gate`, and why.
    code: int
    reason: str
    # The rows of `compare_runs`, regressions first, and how many have each verdict.
    cases: Rows
    counts: Mapping[str, int]
    # How many times worse the cases with a ratio and a direction are, and how many those are.
    geometric_mean: float | None
    averaged: int
    # What else moved in each slower kernel, by subject.
    causes: Mapping[str, str]
    warnings: Sequence[str]
    margin: float
    alpha: float
    # The query that gives `cases`, and the SQL type of each column.
    query: Query
    types: Sequence[str]

    @property
    def passed(self) -> bool:
        return self.code == PASSED

    def frame(self) -> "pl.DataFrame":
        """The cases, as `Warehouse.compare` gives them."""
        import polars as pl

        kinds = {"VARCHAR": pl.String, "DOUBLE": pl.Float64, "BIGINT": pl.Int64, "BOOLEAN": pl.Boolean}
        schema = {name: kinds[kind] for name, kind in zip(self.cases.names, self.types, strict=True)}
        return pl.DataFrame(self.cases.values, schema, orient="row")
