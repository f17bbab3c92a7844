"""A chart as the bytes of an image, a page or a Vega-Lite document."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import vl_convert

from warphouse.errors import UsageError
from warphouse.figures.data import Chart
from warphouse.figures.pages import template


def specification(chart: Chart) -> dict[str, Any]:
    # Tests validate each figure against the schema; doing so here would double the time to draw one.
    return chart.to_dict(validate=False)


def embedded(chart: Chart) -> dict[str, Any]:
    """What a page's script needs to draw a chart."""
    spec = specification(chart)
    del spec["config"]
    return {"spec": spec}


def _page(spec: dict[str, Any]) -> bytes:
    return template(Path(__file__).parent / "templates" / "figure.html").render(spec=spec).encode()


_WRITERS: dict[str, Callable[[dict[str, Any]], bytes]] = {
    ".png": lambda spec: vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[]),
    ".svg": lambda spec: vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode(),
    ".pdf": lambda spec: vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[]),
    ".html": _page,
    ".json": lambda spec: json.dumps(spec, ensure_ascii=False).encode(),
}


def image_writer(target: Path) -> Callable[[Chart], bytes]:
    if not (write := _WRITERS.get(target.suffix.lower())):
        raise UsageError(f"cannot tell the format of {target}. End its name in {', '.join(_WRITERS)}.")
    return lambda chart: write(specification(chart))
