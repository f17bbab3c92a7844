"""Giving a figure its theme and its exact size."""

import re
from collections.abc import Callable

import vl_convert

from warphouse.errors import UsageError
from warphouse.figures.layout import Room, laid_out, natural_width, plots_across, plots_down
from warphouse.figures.specs import Spec, panels
from warphouse.figures.style import Style
from warphouse.figures.theme import THEMES

# The text of a page, which a figure for a paper fits unless it is given a size.
_PAGE = Room(6.5 * 96, 9 * 96)
_MOST_TRIES = 5
_SMALLEST_PLOT = 36


def styled(figure: Spec, style: Style, notify: Callable[[str], None]) -> Spec:
    figure = figure | {"config": THEMES[style.theme]}
    if not style.is_sized:
        return laid_out(figure)
    page = _PAGE if style.theme == "paper" else Room(natural_width(figure))
    width = style.width or min(natural_width(figure), page.width)
    padding = figure["config"]["padding"]
    room = width - 2 * padding
    # Only drawing it shows what its axes and labels take. Laying it out anew also wraps its titles anew.
    for _ in range(_MOST_TRIES):
        fitted = laid_out(figure, Room(room, style.height or page.height))
        drawn_width, drawn_height = _measure(fitted)
        if (excess := drawn_width - width) <= 0:
            break
        room -= excess + 1
    else:
        raise UsageError(f"the figure's labels do not fit a width of {_length(width)}. Give it more with --width.")
    if not style.height and drawn_height > page.height:
        notify(
            f"the figure is {_length(drawn_height)} tall, which is more than a page. --panel or --subject picks less."
        )
    spare_width = _stretch(fitted, "width", width) if excess < -4 else -excess
    spare_height = _stretch(fitted, "height", style.height) if style.height else 0
    sides = {"left": padding, "top": padding, "right": padding + spare_width, "bottom": padding + spare_height}
    return fitted | {"padding": sides}


def _stretch(figure: Spec, side: str, length: float) -> float:
    """Change the panels' widths or heights so that the figure has this length. Gives what is still to spare."""
    at, plots = (0, plots_across) if side == "width" else (1, plots_down)
    stretchable = [panel for panel in panels(figure) if not isinstance(panel[side], dict)]
    excess = _measure(figure)[at] - length
    for _ in range(_MOST_TRIES):
        if -2 <= excess <= 0 or not stretchable:
            break
        factor = 1 - (excess + 1) / plots(figure)
        for panel in stretchable:
            panel[side] = max(int(panel[side] * factor), _SMALLEST_PLOT)
        excess = _measure(figure)[at] - length
    if excess > 0:
        raise UsageError(
            f"the figure needs a {side} of at least {_length(length + excess)}. Give it more with --{side}, "
            "or choose what it shows with --panel or --subject."
        )
    return -excess


def _measure(figure: Spec) -> list[float]:
    drawing = vl_convert.vegalite_to_svg(figure, allowed_base_urls=[])
    return [float(length) for length in re.findall(r' (?:width|height)="([\d.]+)"', drawing[: drawing.index(">")])]


def _length(pixels: float) -> str:
    return f"{pixels / 96 + 0.05:.1f}in"
