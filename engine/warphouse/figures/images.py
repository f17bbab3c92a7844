"""A figure as the bytes of an image, a page or a Vega-Lite document."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import vl_convert

from warphouse.errors import UsageError
from warphouse.figures.charts import Chart
from warphouse.figures.layout import Layout
from warphouse.figures.pages import figure_page
from warphouse.figures.style import Style

_POINTS_A_PIXEL = 72 / 96
_PRINT_PPI = 384
_SIZE = re.compile(r' (width|height)="([\d.]+)"')


def _svg(figure: Chart) -> str:
    return vl_convert.vegalite_to_svg(figure.to_dict(validate=False), allowed_base_urls=[])


def _png(figure: Chart, style: Style) -> bytes:
    if style.is_sized:
        return vl_convert.svg_to_png(_svg(figure), scale=_POINTS_A_PIXEL, ppi=_PRINT_PPI)
    return vl_convert.svg_to_png(_svg(figure), scale=2)


def _pdf(figure: Chart, style: Style) -> bytes:
    drawing = _svg(figure)
    if style.is_sized:  # The converter makes a point of each pixel, so the drawing's own width and height are scaled.
        drawing = _SIZE.sub(lambda found: f' {found[1]}="{float(found[2]) * _POINTS_A_PIXEL}"', drawing, count=2)
    return vl_convert.svg_to_pdf(drawing)


_Writer = Callable[[Chart, Layout, Style], str | bytes]
_WRITERS: dict[str, _Writer] = {
    ".png": lambda figure, _, style: _png(figure, style),
    ".svg": lambda figure, _, style: _svg(figure),
    ".pdf": lambda figure, _, style: _pdf(figure, style),
    ".html": lambda _, layout, style: figure_page(layout, style),
    ".json": lambda figure, _, style: json.dumps(figure.to_dict(validate=False), ensure_ascii=False),
}


def image_writer(target: Path) -> _Writer:
    if not (write := _WRITERS.get(target.suffix.lower())):
        raise UsageError(f"cannot tell the format of {target}. End its name in {', '.join(_WRITERS)}.")
    return write
