"""The figure of frames per second by device."""

from collections import Counter

import altair as alt
import polars as pl

from warphouse.analyses.scaling import NO_POINTS, table
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Axis, Design, Plot, titled
from warphouse.figures.scales import log_axis
from warphouse.figures.theme import (
    series,
)
from warphouse.figures.tooltips import tooltips

# Each vendor's own hue, in shades that show on white and on a dark background.
_SHADES = {
    "nvidia": ("#5f9a08", "#437400", "#7cb518"),
    "amd-gpu": ("#d9293c", "#b02a48", "#f4707f"),
    "amd-cpu": ("#7a7a7a", "#a0a0a0", "#606060"),
    "intel-cpu": ("#0a7ad0", "#45a5ee", "#2560a8"),
    "intel-gpu": ("#a455ba", "#c988dc", "#8544a0"),
    "other": ("#b07d2b", "#cf9a38", "#876026"),
}
_TIPS = {
    "series": "Device",
    "grid_size": "Grid size",
    "fps": "Frames per second",
    "n": "Samples",
    "speedup": "Speed-up over sequential (×)",
}


def scaling(data: Data) -> Design:
    points = data.rows(table(data.run, "point"), NO_POINTS)
    points = points.select(series="label").hstack(points["vendor", "grid_size", "n", "fps", "speedup"])
    rows = points.filter(pl.col("fps") > 0)
    if rows.is_empty():
        raise data.nothing("every point is at 0 frames per second")
    used, colours = Counter[str](), []
    for _, vendor in rows.select("series", "vendor").unique(maintain_order=True).rows():
        shades = _SHADES.get(vendor, _SHADES["other"])
        colours.append(shades[used[vendor] % len(shades)])
        used[vendor] += 1
    sizes, rates = sorted(in_order(rows, "grid_size")), rows["fps"].to_list()
    ticks = alt.Axis(values=sizes, labelOverlap=True) if len(sizes) <= 16 else alt.Axis(tickMinStep=1)
    base = chart(rows).encode(x="grid_size:Q", y="fps:Q", color="series:N")
    dots = base.mark_point(size=70, opacity=1, strokeWidth=1.8)
    panel = Plot(
        marks=[base.mark_line(strokeWidth=1.8), dots.encode(shape="series:N", tooltip=tooltips(rows, **_TIPS))],
        x=Axis("Actor grid size", alt.Scale(domain=[sizes[0] - 1, sizes[-1] + 1], nice=False), ticks),
        y=log_axis("Compute frames per second", min(rates) / 1.6, max(rates) * 1.6),
        width=480,
        height=320,
        legends=series(in_order(rows, "series"), "Fastest first", colours),
    )
    note = "Points at 0 frames per second are left out." if rows.height < points.height else ""
    return Design.of(titled("Collision Simulation Performance", note), panel)
