"""The figure of an nvidia-smi log."""

import altair as alt
import polars as pl

from warphouse.analyses.filters import matching
from warphouse.analyses.telemetry import over_time, readings
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Axis, Design, Listing, Plot, titled
from warphouse.figures.scales import axis_title, scaled
from warphouse.figures.theme import (
    BLUE,
    series,
)
from warphouse.figures.tooltips import tooltips

# The panels, each drawn from the first of its columns that the log has.
_USUAL = (
    ("power.draw", "power.draw.instant", "power.draw.average"),
    ("utilization.gpu",),
    ("memory.used",),
    ("temperature.gpu",),
    ("clocks.current.sm", "clocks.sm", "clocks.current.graphics", "clocks.gr"),
)
_INTERVALS = 150


def telemetry(data: Data) -> Design:
    stats = data.rows(readings(data.run), "it has no readings")
    held = stats["metric"].unique(maintain_order=True).to_list()
    if data.options.metric:
        metrics = matching("metric", data.options.metric, [(name, name) for name in held])[:8]
    else:
        metrics = [found[0] for names in _USUAL if (found := [name for name in names if name in held])] or held[:5]
    points = data.rows(over_time(data.run, metrics, _INTERVALS))
    if points.is_empty() or points.n_unique(["gpu", "metric"]) == points.n_unique(["gpu", "metric", "elapsed_s"]):
        by_metric = [stats.filter(metric=metric) for metric in metrics]
        return Design.of(titled("GPU telemetry", f"{data.run}. Mean by GPU."), *map(_by_gpu, by_metric), columns=2)
    longest = points.select(pl.max("elapsed_s")).item()
    divisor, clock = (3600, "h") if longest > 4 * 3600 else (60, "min") if longest > 600 else (1, "s")
    points = points.with_columns(series="GPU " + pl.col("gpu"), time=pl.col("elapsed_s") / divisor)
    legends = series(in_order(points, "series"))
    x = Axis(f"Time from the first reading ({clock})", alt.Scale(domain=[0, longest / divisor], nice=False))
    panels = []
    for metric in (name for name in metrics if name in points["metric"]):
        own = points.filter(metric=metric)
        rows, unit = scaled(own.select("series", "stretch", "time", "value"), own["unit"][0], value="value")
        tips = tooltips(rows, series="Device", time=f"Time ({clock})", value=axis_title(metric, unit))
        marks = (
            chart(rows).mark_line(strokeWidth=1.5, strokeJoin="round").encode(detail="stretch:N"),
            chart(_marked(rows)).mark_point(filled=True, opacity=1).encode(shape="series:N"),
            # Unseen, so that every reading can be hovered.
            chart(rows).mark_point(filled=True, size=60, opacity=0).encode(tooltip=tips),
        )
        placed = [mark.encode(x="time:Q", y="value:Q", color="series:N") for mark in marks]
        y = Axis(unit or None, alt.Scale(zero=unit != "°C"))
        panels.append(Plot(marks=placed, x=x, y=y, width=560, height=110, title=titled(metric), legends=legends))
    is_thinned = (points["n"] > 2).any()
    note = f"The least and the greatest reading in each of {_INTERVALS} intervals." if is_thinned else ""
    return Design.of(titled("GPU telemetry", f"{data.run}. {note}"), *panels)


def _marked(rows: pl.DataFrame) -> pl.DataFrame:
    """The readings that get a shape: a dozen that tell the lines apart, the extremes, and those that no line shows."""
    turn, value = pl.int_range(pl.len()), pl.col("value")
    is_marked = (turn % (pl.len() // 12).clip(1) == 0) | (turn == value.arg_max()) | (turn == value.arg_min())
    return rows.filter(is_marked.over("series") | (pl.len().over("series", "stretch") == 1))


def _by_gpu(stats: pl.DataFrame) -> Listing:
    metric = stats["metric"][0]
    rows, unit = scaled(stats, stats["unit"][0], mean="mean", min="min", max="max")
    mean, least, greatest = (axis_title(name, unit) for name in ("Mean", "Least", "Greatest"))
    rows = rows.with_columns(name="GPU " + pl.col("gpu"))
    tips = tooltips(rows, gpu="GPU", metric="Metric", mean=mean, min=least, max=greatest, n="Readings")
    bars = chart(rows).mark_bar(color=BLUE).encode(x="mean:Q", y="name:N", tooltip=tips)
    return Listing(marks=[bars], x=Axis(mean), names=in_order(rows, "name"), step=18, width=280, title=titled(metric))
