"""The one look of all figures."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import altair as alt

from warphouse.render.text import visible

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
# Readable on white and on the report's dark background.
GREY = "#80868d"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, GREY, "#B5A800")
SHAPES = (
    "circle",
    "square",
    "triangle-up",
    "diamond",
    "cross",
    "triangle-down",
    "triangle-right",
    "triangle-left",
    "wedge",
)

_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"


def _config(ink: str, soft: str, grid: str, background: str) -> dict[str, Any]:
    labels = {"labelColor": ink, "titleColor": ink, "labelFontSize": 11, "titleFontSize": 12}
    return {
        "background": background,
        "font": _FONT,
        "padding": 12,
        "view": {"stroke": None},
        "title": {
            "anchor": "start",
            "color": ink,
            "fontSize": 15,
            "offset": 12,
            "subtitleColor": soft,
            "subtitleFontSize": 12,
            "subtitlePadding": 5,
        },
        "axis": labels | {"titleFontWeight": "normal", "gridColor": grid, "domainColor": soft, "tickColor": soft},
        "axisY": {"labelLimit": 340},
        "legend": labels | {"labelLimit": 420, "labelFontSize": 12, "symbolOpacity": 1, "symbolLimit": 60},
        "header": labels | {"labelFontSize": 12, "labelFontWeight": "bold"},
        "text": {"color": ink, "fontSize": 11},
        "range": {"category": list(PALETTE), "symbol": list(SHAPES)},
    }


LIGHT = _config("#1f2328", "#59636e", "#e6e9ec", "white")
DARK = _config("#e6edf3", "#9aa4af", "#2c333b", "#161b22")


def series(names: Sequence[str], title: str | None = None, colours: Sequence[str] = PALETTE) -> dict[str, Any]:
    """Colour and shape for the column `series`, so that colour never carries the meaning alone."""

    def scale(choices: Sequence[str]) -> alt.Scale:
        return alt.Scale(domain=list(names), range=list(islice(cycle(choices), len(names))))

    return {
        "color": alt.Color("series:N", title=title, scale=scale(colours)),
        "shape": alt.Shape("series:N", title=title, scale=scale(SHAPES)),
    }


def panel_title(text: str, note: str = "", limit: int = 620) -> alt.TitleParams:
    subtitle = visible(note) or alt.Undefined
    return alt.TitleParams(
        visible(text), subtitle=subtitle, fontSize=12, anchor="start", frame="group", offset=6, limit=limit
    )
