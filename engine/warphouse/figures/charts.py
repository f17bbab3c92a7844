"""Writing a layout as an Altair chart."""

import math
from copy import deepcopy
from textwrap import wrap
from typing import Any, Self

import altair as alt

from warphouse.figures.design import Axis, Legend, Listing, Plot, Ramp, Title
from warphouse.figures.layout import (
    AXIS,
    LEGEND_SYMBOL,
    LETTER,
    LINE,
    LONGEST_LEGEND_LINE,
    SPACING,
    Block,
    Frame,
    Layout,
    longest,
)

Chart = alt.LayerChart | alt.ConcatChart
# The width of an average letter in a panel's bold title, and in the figure's heading.
_TITLE_LETTER, _HEADING_LETTER = 6.5, 8.2


class _Panels(alt.ConcatChart):
    """Vega-Lite gives a grid no size of its own, so `width` and `height` go to each panel."""

    def properties(self, **kwargs: Any) -> Self:
        size = {side: kwargs.pop(side) for side in ("width", "height") if side in kwargs}
        resized = super().properties(**kwargs)
        resized.concat = [panel.properties(**size) for panel in self.concat]
        return resized


def as_chart(layout: Layout, theme: dict[str, Any] | None = None) -> Chart:
    design = layout.design
    # Else Altair validates every piece as it is made. Tests validate each figure against the schema.
    with alt.utils.schemapi.debug_mode(False):
        figure: Chart
        if not any(panel.title for panel in design.panels):
            (frame,) = layout.blocks[0].frames
            figure = _panel(frame, layout)
        elif len(grids := [_grid(block, layout) for block in layout.blocks]) == 1:
            figure = grids[0]
        else:
            figure = _Panels(concat=grids, columns=1, align="none")
        if design.title:
            figure.title = _title(design.title, layout.width, _HEADING_LETTER)
        if theme:
            figure.config = alt.Config(**deepcopy(theme))
    return figure


def _grid(block: Block, layout: Layout) -> alt.ConcatChart:
    grid = _Panels(concat=[_panel(frame, layout) for frame in block.frames], columns=block.columns, spacing=SPACING)
    # Aligned, a panel with names above its rows would be pushed aside by a neighbour's names.
    if block.columns == 1 and len({frame.letters_above for frame in block.frames}) > 1:
        grid.align = "none"
    scales = {"y": "shared"} if block.shares_y else {}
    if layout.design.own_legends:
        scales |= {channel: "independent" for frame in block.frames for channel in frame.panel.legends}
    if scales:
        grid.resolve = alt.Resolve(scale=scales)
    return grid


def _panel(frame: Frame, layout: Layout) -> alt.LayerChart:
    """An encoding with no field goes to just those marks that use its channel."""
    panel = frame.panel
    shared = {channel: _legend(legend, layout) for channel, legend in panel.legends.items()}
    shared["x"] = _axis(panel.x, frame.width)
    height: float | alt.Step
    if isinstance(panel, Plot):
        shared["y"], height = _axis(panel.y, frame.height), frame.height
    elif frame.letters_above:
        shared["y"], height = _names_above(panel, frame.letters_above)
    else:
        shared["y"], height = _names_beside(panel), alt.Step(panel.step)
    if isinstance(panel, Listing) and panel.bars:
        shared["yOffset"] = {"scale": alt.Scale(domain=panel.bars)}
    layers = alt.LayerChart(layer=panel.marks, encoding=alt.SharedEncoding(**shared), width=frame.width, height=height)
    if panel.title:
        width = frame.width + (AXIS - 20 if isinstance(panel, Plot) else 12)
        style = ["group-title", "panel-title"]
        layers.title = _title(panel.title, width, _TITLE_LETTER, style=style, anchor="start", frame="bounds", offset=6)
    return layers


def _axis(axis: Axis, length: float) -> dict[str, Any]:
    return {"title": axis.title and _lines(axis.title, (length + 30) / LETTER), "scale": axis.scale, "axis": axis.ticks}


def _names_beside(listing: Listing) -> dict[str, Any]:
    scale = alt.Scale(domain=listing.names, paddingInner=listing.padding or alt.Undefined)
    return {"title": None, "scale": scale, "axis": alt.Axis(grid=listing.has_grid, ticks=False, labelPadding=6)}


def _names_above(listing: Listing, letters: int) -> tuple[dict[str, Any], alt.Step]:
    """The encoding, and the height of a row with its name."""
    # Words are not broken, so a name may need a line more than its letters fill.
    lines = 1 if longest(listing.names) <= letters else math.ceil(longest(listing.names) * 1.2 / letters)
    row = listing.step * (len(listing.bars) or 0.8)
    step = row + lines * LINE + 4
    padding, name = 1 - row / step, _wrapped_label(letters)
    scale = alt.Scale(domain=listing.names, type="band", paddingInner=padding, paddingOuter=padding / 2, align=1)
    axis = alt.Axis(
        labelExpr=name,
        labelAlign="left",
        labelBaseline="bottom",
        labelPadding=-2,
        labelLineHeight=LINE,
        labelOffset=alt.ExprRef(f"{-row / 2} - {LINE} * (length({name}) - 1)"),
        grid=listing.has_grid,
        domain=False,
        ticks=False,
    )
    return {"title": None, "scale": scale, "axis": axis}, alt.Step(step, **{"for": "position"})


def _legend(legend: Legend | Ramp, layout: Layout) -> dict[str, Any]:
    """In a given room, legends stand above the panels, in as many columns as fit."""
    options, letters = dict(legend.options), LONGEST_LEGEND_LINE
    widest = longest(legend.names) if isinstance(legend, Legend) else 6
    if layout.is_fitted:
        width = layout.width - AXIS
        letters = min(int((width - LEGEND_SYMBOL) / LETTER), letters)
        columns = max(1, int(width // (widest * LETTER + LEGEND_SYMBOL)))
        options.update(orient="top", direction="horizontal", columns=columns, gradientLength=min(width, 200))
    if widest > letters:
        options["labelExpr"] = _wrapped_label(max(letters, 8))
    scale = alt.Scale(domain=legend.names, range=legend.looks) if isinstance(legend, Legend) else legend.scale
    return {"title": legend.title, "scale": scale, "legend": alt.Legend(**options)}


def _wrapped_label(letters: int) -> str:
    """A Vega expression for a label's lines, broken after a space or a mark rather than within a number."""
    line = f"/.{{1,{letters}}}$|.{{1,{letters - 1}}}[ ,_\\/<(=×·]|.{{{letters}}}/g"
    return f"split(trim(replace(datum.label, {line}, '$&\\n')), '\\n')"


def _title(title: Title, width: float, letter: float, **options: Any) -> alt.TitleParams:
    notes = [line for note in title.notes for line in wrap(note, max(int(width / LETTER), 8))]
    return alt.TitleParams(_lines(title.text, width / letter), subtitle=notes or alt.Undefined, **options)


def _lines(text: str, letters: float) -> str | list[str]:
    lines = wrap(text, max(int(letters), 12))
    return lines if len(lines) > 1 else text
