"""Laying a design out for a width: fewer columns and narrower panels, with type of the same size.

Sizes are in CSS pixels, 96 to the inch. They are estimates, which whoever draws the figure corrects by measuring it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from warphouse.figures.design import Design, Grid, HeatMap, Listing, Panel, Plot

# The width of an average letter in a label, and the height of its line.
LETTER, LINE = 5.7, 13
# What an axis of numbers takes beside a panel, and what parts two panels.
AXIS, SPACING = 62, 12
LEGEND_SYMBOL, LONGEST_LEGEND_LINE = 28, 56
# What a panel's title and axis take.
_ABOVE_AND_BELOW = 90
_NARROWEST_PANEL, _NARROWEST_PRINTED_PANEL, _SMALLEST_PLOT = 220, 95, 36


@dataclass(frozen=True)
class Room:
    width: float
    # Where one column of panels would be taller than this, more columns of small panels are better.
    height: float = math.inf


@dataclass(frozen=True)
class Frame:
    """A panel's size, without its axes. A listing is as tall as its rows, and has no height here."""

    panel: Panel
    width: float
    height: float = 0
    # Where a listing's names stand above their rows, how many letters fit on a line.
    letters_above: int | None = None


@dataclass(frozen=True)
class Block:
    frames: Sequence[Frame]
    columns: int
    shares_y: bool

    @property
    def rows(self) -> list[Sequence[Frame]]:
        return [self.frames[first : first + self.columns] for first in range(0, len(self.frames), self.columns)]


@dataclass(frozen=True)
class Layout:
    design: Design
    blocks: Sequence[Block]
    width: float
    # Whether it was fitted to a room, where its legends stand above the panels.
    is_fitted: bool

    def plots(self, side: str) -> float:
        """How much of the figure's width or height its panels take, without their axes."""
        rows = [row for block in self.blocks for row in block.rows]
        if side == "width":
            return max(sum(frame.width for frame in row) for row in rows)
        return sum(max(frame.height for frame in row) for row in rows)

    def stretched(self, side: str, factor: float) -> "Layout":
        def resized(frame: Frame) -> Frame:
            if side == "width":
                return replace(frame, width=max(int(frame.width * factor), _SMALLEST_PLOT))
            return replace(frame, height=frame.height and max(int(frame.height * factor), _SMALLEST_PLOT))

        return replace(self, blocks=[replace(each, frames=[*map(resized, each.frames)]) for each in self.blocks])


def laid_out(design: Design, room: Room | None = None) -> Layout:
    """Filling the room, or else at the size that it was designed for."""
    if room:
        return Layout(design, [_fitted(grid, room) for grid in design.grids], room.width, is_fitted=True)
    return Layout(design, [*map(_as_designed, design.grids)], max(_designed_width(design), 480), is_fitted=False)


def natural_width(design: Design) -> float:
    """The width that a figure was designed for, with its legend beside it."""
    letters = longest(name for legend in design.legends for name in legend.names)
    return _designed_width(design) + (min(letters, LONGEST_LEGEND_LINE) * LETTER + 2 * LEGEND_SYMBOL if letters else 0)


def longest(names: Iterable[str]) -> int:
    return max(map(len, names), default=0)


def _as_designed(grid: Grid) -> Block:
    frames = [Frame(panel, panel.width, panel.height if isinstance(panel, Plot) else 0) for panel in grid.panels]
    return Block(frames, grid.columns, grid.shares_y)


def _designed_width(design: Design) -> float:
    rows = (row for grid in design.grids for row in _as_designed(grid).rows)
    return max(sum(frame.width + _left_of(frame.panel) for frame in row) for row in rows)


def _left_of(panel: Panel) -> float:
    return max(AXIS, longest(panel.names) * LETTER + 20) if isinstance(panel, Listing) else AXIS


def _fitted(grid: Grid, room: Room) -> Block:
    columns = _columns(grid, room)
    width = (room.width - SPACING * (columns - 1)) / columns
    return Block([_frame(panel, width) for panel in grid.panels], columns, grid.shares_y)


def _columns(grid: Grid, room: Room) -> int:
    narrowest = max(min(panel.width, _NARROWEST_PANEL) + _left_of(panel) for panel in grid.panels)
    columns = max(1, min(grid.columns, len(grid.panels), int(room.width // narrowest)))
    plots = [panel for panel in grid.panels if isinstance(panel, Plot)]
    most = min(len(plots), int(room.width // (_NARROWEST_PRINTED_PANEL + AXIS - SPACING)))
    while len(plots) == len(grid.panels) and columns < most and _height_in(plots, columns, room.width) > room.height:
        columns += 1
    return columns


def _height_in(plots: Sequence[Plot], columns: int, width: float) -> float:
    return math.ceil(len(plots) / columns) * (_height_at(plots[0], width / columns - AXIS) + _ABOVE_AND_BELOW)


def _height_at(plot: Plot, width: float) -> float:
    """A narrowed panel keeps its height until it would look tall."""
    return round(min(plot.height, width * max(plot.height / plot.width, 0.8)))


def _frame(panel: Panel, room: float) -> Frame:
    left = _left_of(panel)
    width = round(max(room - left, _SMALLEST_PLOT))
    if isinstance(panel, Plot):
        return Frame(panel, width, _height_at(panel, width))
    room_for_names = room - 0.75 * panel.width if isinstance(panel, HeatMap) else 0.4 * room
    if left > max(room_for_names, AXIS):  # Beside its row, a long name would leave the marks no room.
        return Frame(panel, round(room - 24), letters_above=math.floor(room / LETTER))
    return Frame(panel, width)
