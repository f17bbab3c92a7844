"""A look at the whole file, for what one block of it leaves open."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property


@dataclass
class Findings:
    # For each column with cells that show their decimal mark, how many more show a comma than a point.
    comma_lead: Counter[str] = field(default_factory=Counter)
    # What dates were seen to start with: "day", "month" or both.
    date_orders: set[str] = field(default_factory=set)


class Survey:
    """Rows that are stored cannot be taken back, so a cell such as `1,234` must be settled before its block goes on.

    Only the file's reader knows which cells are numbers and dates. The survey therefore runs that reader over the
    file a second time, and drops its rows. In that pass the parsers decide nothing, and only add to `collecting`.
    """

    def __init__(self, read_again: Callable[[Findings], None]) -> None:
        self._read_again = read_again
        self.collecting: Findings | None = None

    @cached_property
    def findings(self) -> Findings:
        """This costs a pass over the file, so ask only where the cells so far do not tell."""
        self._read_again(findings := Findings())
        return findings
