"""Giving a figure its exact size."""

import re
from collections.abc import Callable

import vl_convert

from warphouse.errors import UsageError
from warphouse.figures.charts import as_chart
from warphouse.figures.design import Design
from warphouse.figures.layout import Layout, Room, laid_out, natural_width
from warphouse.figures.style import Style
from warphouse.figures.theme import THEMES

# The text of a page, which a figure for a paper fits unless it is given a size.
_PAGE = Room(6.5 * 96, 9 * 96)
_MOST_TRIES = 5


def sized(design: Design, style: Style, notify: Callable[[str], None]) -> tuple[Layout, dict[str, float]]:
    """The layout, and the padding on each side that makes up the rest of the size."""
    padding = dict.fromkeys(("left", "top", "right", "bottom"), THEMES[style.theme]["padding"])
    if not style.is_sized:
        return laid_out(design), padding
    page = _PAGE if style.theme == "paper" else Room(natural_width(design))
    width = style.width or min(natural_width(design), page.width)
    room = width - padding["left"] - padding["right"]
    # Only drawing it shows what its axes and labels take.
    for _ in range(_MOST_TRIES):
        layout = laid_out(design, Room(room, style.height or page.height))
        drawn = _measure(layout, style)
        if (excess := drawn["width"] - width) <= 0:
            break
        room -= excess + 1
    else:
        raise UsageError(f"the figure's labels do not fit a width of {_length(width)}. Give it more with --width.")
    if not style.height and drawn["height"] > page.height:
        tall = _length(drawn["height"])
        notify(f"the figure is {tall} tall, which is more than a page. --panel or --subject picks less.")
    for side, length, edge in (("width", width, "right"), ("height", style.height, "bottom")):
        if length:
            layout, spare = _stretched(layout, style, side, length)
            padding[edge] += spare
    return layout, padding


def _stretched(layout: Layout, style: Style, side: str, length: float) -> tuple[Layout, float]:
    """With panels whose widths or heights give the figure this length, and what is still to spare."""
    excess = _measure(layout, style)[side] - length
    for _ in range(_MOST_TRIES):
        if -4 <= excess <= 0 or not layout.plots(side):
            break
        layout = layout.stretched(side, 1 - (excess + 1) / layout.plots(side))
        excess = _measure(layout, style)[side] - length
    if excess > 0:
        raise UsageError(
            f"the figure needs a {side} of at least {_length(length + excess)}. Give it more with --{side}, "
            "or choose what it shows with --panel or --subject."
        )
    return layout, -excess


def _measure(layout: Layout, style: Style) -> dict[str, float]:
    spec = as_chart(layout, THEMES[style.theme]).to_dict(validate=False)
    drawing = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    lengths = re.findall(r' (width|height)="([\d.]+)"', drawing[: drawing.index(">")])
    return {side: float(length) for side, length in lengths}


def _length(pixels: float) -> str:
    return f"{pixels / 96 + 0.05:.1f}in"
