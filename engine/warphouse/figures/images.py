"""A figure as the bytes of an image, a page or a Vega-Lite document."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import vl_convert

from warphouse.errors import UsageError
from warphouse.figures.pages import figure_page
from warphouse.figures.specs import Spec
from warphouse.figures.style import Style

_POINTS_A_PIXEL = 72 / 96
_PRINT_PPI = 384
_SIZE = re.compile(r' (width|height)="([\d.]+)"')


def _svg(figure: Spec) -> str:
    return vl_convert.vegalite_to_svg(figure, allowed_base_urls=[])


def _png(figure: Spec, style: Style) -> bytes:
    if style.is_sized:
        return vl_convert.svg_to_png(_svg(figure), scale=_POINTS_A_PIXEL, ppi=_PRINT_PPI)
    return vl_convert.svg_to_png(_svg(figure), scale=2)


def _pdf(figure: Spec, style: Style) -> bytes:
    drawing = _svg(figure)
    if style.is_sized:  # The converter makes a point of each pixel, so the drawing's own width and height are scaled.
        drawing = _SIZE.sub(lambda found: f' {found[1]}="{float(found[2]) * _POINTS_A_PIXEL}"', drawing, count=2)
    return vl_convert.svg_to_pdf(drawing)


_Writer = Callable[[Spec, Spec, Style], str | bytes]
# Each takes the figure as it was drawn and as it was laid out. A page lays it out for whatever window it is in.
_WRITERS: dict[str, _Writer] = {
    ".png": lambda _, finished, style: _png(finished, style),
    ".svg": lambda _, finished, style: _svg(finished),
    ".pdf": lambda _, finished, style: _pdf(finished, style),
    ".html": figure_page,
    ".json": lambda _, finished, style: json.dumps(finished, ensure_ascii=False),
}


def image_writer(target: Path) -> _Writer:
    if not (write := _WRITERS.get(target.suffix.lower())):
        raise UsageError(f"cannot tell the format of {target}. End its name in {', '.join(_WRITERS)}.")
    return write
