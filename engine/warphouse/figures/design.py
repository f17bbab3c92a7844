"""What a figure declares: its panels, their kinds, and their axes and legends. No figure knows its width.

A panel's marks only name their columns. Titles, scales and legends are the panel's, and all its marks share them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import altair as alt

from warphouse.errors import UsageError, listed
from warphouse.render.text import visible


@dataclass(frozen=True)
class Title:
    text: str
    notes: Sequence[str] = ()


def titled(text: str, *notes: str) -> Title:
    return Title(visible(text), [visible(note) for note in notes if note])


@dataclass(frozen=True)
class Axis:
    title: str | None
    scale: alt.Scale = field(default_factory=alt.Scale)
    ticks: alt.Axis = field(default_factory=alt.Axis)


@dataclass(frozen=True)
class Legend:
    """A colour, shape or dash for each name in a column. On a page, a click on a name hides its rows."""

    names: Sequence[str]
    looks: Sequence[Any]
    title: str | None = None
    column: str = "series"
    # Arguments of alt.Legend.
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Ramp:
    """The legend of a number."""

    title: str | None
    scale: alt.Scale
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class _Panel:
    # From the bottom to the top.
    marks: Sequence[alt.Chart]
    x: Axis
    # What suits it where there is room, in pixels.
    width: float
    title: Title | None = None
    # By channel, such as color.
    legends: Mapping[str, Legend | Ramp] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Plot(_Panel):
    """A panel between two axes."""

    y: Axis
    height: float


@dataclass(frozen=True, kw_only=True)
class Listing(_Panel):
    """A panel with a row for each name."""

    names: Sequence[str]
    # The height of a row, or of each of its bars.
    step: float
    # The series that each get a bar in a row.
    bars: Sequence[str] = ()
    # The share of a row that parts it from the next.
    padding: float | None = None
    has_grid: bool = False


@dataclass(frozen=True, kw_only=True)
class HeatMap(Listing):
    """A listing whose cells hold numbers, and so cannot shrink much."""


Panel = Plot | Listing


@dataclass(frozen=True)
class Grid:
    panels: Sequence[Panel]
    # Where there is room.
    columns: int = 1
    # Whether its panels have one scale of y.
    shares_y: bool = False


@dataclass(frozen=True)
class Design:
    title: Title | None
    # From the top down.
    grids: Sequence[Grid]
    # Whether each panel has legends of its own, rather than all sharing them.
    own_legends: bool = False

    @classmethod
    def of(cls, title: Title, *panels: Panel, columns: int = 1) -> "Design":
        return cls(title, [Grid(panels, columns)])

    @property
    def panels(self) -> list[Panel]:
        return [panel for grid in self.grids for panel in grid.panels]

    @property
    def legends(self) -> list[Legend]:
        return [each for panel in self.panels for each in panel.legends.values() if isinstance(each, Legend)]

    def only(self, wanted: Sequence[str]) -> "Design":
        """With the panels whose title holds all the words of one of these texts."""
        if not (titles := [panel.title.text for panel in self.panels if panel.title]):
            raise UsageError("this figure is a single panel, so it takes no --panel.")
        kept = {title for text in wanted for title in _holding(text, titles)}
        grids = (
            replace(grid, panels=[panel for panel in grid.panels if panel.title and panel.title.text in kept])
            for grid in self.grids
        )
        return replace(self, grids=[grid for grid in grids if grid.panels])


def _holding(text: str, titles: list[str]) -> list[str]:
    words = text.casefold().split()
    # "L4" means that GPU and not the L40, where there is both.
    whole = [title for title in titles if set(words) <= set(title.casefold().replace(":", " ").split())]
    if not (found := whole or [title for title in titles if all(word in title.casefold() for word in words)]):
        raise UsageError(f"no panel's title holds '{text}'. The panels are {listed(titles, 24)}.")
    return found
