"""The one look of all figures."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import Any

from warphouse.figures.design import Legend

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


def _config(
    ink: str, soft: str, grid: str, background: str, *, heading: float = 15, title: float = 12
) -> dict[str, Any]:
    small = min(title, 11)
    labels = {"labelColor": ink, "titleColor": ink, "labelFontSize": small, "titleFontSize": title, "labelLimit": 0}
    return {
        "background": background,
        "font": _FONT,
        "padding": 12,
        "view": {"stroke": None},
        "title": {
            "anchor": "start",
            "color": ink,
            "offset": 12,
            "subtitleColor": soft,
            "subtitleFontSize": small,
            "subtitlePadding": 5,
        },
        "style": {"group-title": {"fontSize": heading}, "panel-title": {"fontSize": title}},
        "axis": labels | {"titleFontWeight": "normal", "gridColor": grid, "domainColor": soft, "tickColor": soft},
        **{kind: {"labelOverlap": "greedy", "labelSeparation": 6} for kind in ("axisXQuantitative", "axisXTemporal")},
        "legend": labels
        | {
            "symbolOpacity": 1,
            "symbolLimit": 60,
            "symbolBaseFillColor": GREY,
            "symbolBaseStrokeColor": GREY,
            # Vega-Lite's schema takes this only as an expression.
            "layout": {"expr": "{top: {direction: 'vertical', offset: 8}}"},
        },
        "text": {"color": ink, "fontSize": small},
        "range": {"category": list(PALETTE), "symbol": list(SHAPES)},
    }


LIGHT = _config("#1f2328", "#59636e", "#e6e9ec", "white")
DARK = _config("#e6edf3", "#9aa4af", "#2c333b", "#161b22")
# Type of 8 points and a heading of 9, in black, with no margin of its own.
PAPER = _config("black", "#333333", "#e3e3e3", "white", heading=12, title=32 / 3) | {"padding": 1}
THEMES = {"light": LIGHT, "dark": DARK, "paper": PAPER}


def series(names: Sequence[str], title: str | None = None, colours: Sequence[str] = PALETTE) -> dict[str, Legend]:
    """Colour and shape for the column `series`, so that colour never carries the meaning alone."""
    return {
        channel: Legend(names, list(islice(cycle(looks), len(names))), title)
        for channel, looks in (("color", colours), ("shape", SHAPES))
    }


def coloured(colours: Mapping[str, str], title: str | None = None, **options: Any) -> dict[str, Legend]:
    """A colour alone, for each name in the column `series`."""
    return {"color": Legend(list(colours), list(colours.values()), title, options=options)}
