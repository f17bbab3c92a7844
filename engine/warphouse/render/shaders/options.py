"""What a diff's text holds besides its totals."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class StyleOptions:
    # Each list of movers, as its ranking and statistic.
    rankings: Sequence[tuple[str, str]] = ()
    affected: bool = False
    affected_apps: bool = False
    hide_table: bool = False
    ignore_loops: bool = False
    # The rows in each list, where that is not the style's own number.
    limit: int | None = None
    # For the shader-db style: no lists of shaders, and no statistics that did not change.
    summary_only: bool = True
    changes_only: bool = True

    def rows(self, default: int) -> int:
        return default if self.limit is None else self.limit


def amount(value: float) -> str:
    return f"{value:.0f}" if value == int(value) else f"{value:.6f}".rstrip("0")
