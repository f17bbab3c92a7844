"""The figure of an nvidia-smi log."""

import altair as alt
import polars as pl

from warphouse.analyses.filters import matching
from warphouse.figures.data import Chart, Data, chart, heading, in_order
from warphouse.figures.scales import axis_title, scaled
from warphouse.figures.theme import BLUE, panel_title, series

# The panels, each drawn from the first of its columns that the log has.
_USUAL = (
    ("power.draw", "power.draw.instant", "power.draw.average"),
    ("utilization.gpu",),
    ("memory.used",),
    ("temperature.gpu",),
    ("clocks.current.sm", "clocks.sm", "clocks.current.graphics", "clocks.gr"),
)
_MOST_POINTS = 200

_OVER_TIME = f"""
    WITH placed AS (
        SELECT *, epoch(sampled_at - min(sampled_at) OVER (PARTITION BY run)) AS elapsed_s,
               sum(coalesce(after_gap, false)::INT) OVER (PARTITION BY run, gpu, metric ORDER BY sampled_at) AS stretch
        FROM _telemetry_intervals WHERE run = $run AND list_contains($metrics, metric)
    )
    SELECT gpu, metric, unit, min(stretch)::INT AS stretch, avg(elapsed_s) AS elapsed_s, avg(value) AS value, count(*) AS n
    FROM (SELECT *, floor(elapsed_s * {_MOST_POINTS} / (max(elapsed_s) OVER () + 1e-6)) AS bin FROM placed)
    GROUP BY gpu, metric, unit, bin ORDER BY length(gpu), gpu, metric, elapsed_s"""


def telemetry(data: Data) -> Chart:
    stats = data.rows("FROM telemetry_stats WHERE run = $run ORDER BY length(gpu), gpu, metric", "it has no readings")
    held = stats["metric"].unique(maintain_order=True).to_list()
    if data.options.metric:
        metrics = matching("metric", data.options.metric, [(name, name) for name in held])[:8]
    else:
        metrics = [found[0] for names in _USUAL if (found := [name for name in names if name in held])] or held[:5]
    points = data.rows(_OVER_TIME, metrics=metrics)
    if points.is_empty() or points.select("gpu", "metric").is_unique().all():
        panels = [_by_gpu(stats.filter(metric=metric)) for metric in metrics]
        return alt.concat(*panels, columns=2, title=heading("GPU telemetry", f"{data.runs[-1]}. Mean by GPU."))
    longest = points.select(pl.max("elapsed_s")).item()
    divisor, clock = (3600, "h") if longest > 4 * 3600 else (60, "min") if longest > 600 else (1, "s")
    points = points.with_columns(series="GPU " + pl.col("gpu"), time=pl.col("elapsed_s") / divisor)
    marks = series(in_order(points, "series"))
    panels = []
    for metric in (name for name in metrics if name in points["metric"]):
        own = points.filter(metric=metric)
        rows, unit = scaled(own.select("series", "stretch", "time", "value"), own["unit"][0], value="value")
        base = chart(rows).encode(
            x=alt.X("time:Q", title=f"Time from the first reading ({clock})").scale(domain=[0, longest / divisor]),
            y=alt.Y("value:Q", title=unit or None).scale(zero=unit != "°C"),
            color=marks["color"],
            tooltip=["series:N", "time:Q", alt.Tooltip("value:Q", title=axis_title(metric, unit))],
        )
        # A shape now and then tells the lines apart without colour.
        every = max(1, own.height // (12 * own["series"].n_unique()))
        dots = base.transform_window(turn="row_number()", groupby=["series"]).transform_filter(
            f"datum.turn % {every} == 0"
        )
        layers = (
            base.mark_line(strokeWidth=1.5).encode(detail="stretch:N"),
            dots.mark_point(filled=True, opacity=1).encode(shape=marks["shape"]),
        )
        panels.append(alt.layer(*layers).properties(width=560, height=110, title=panel_title(metric)))
    note = f"Means over {_MOST_POINTS} intervals." if (points["n"] > 1).any() else ""
    return alt.vconcat(*panels, title=heading("GPU telemetry", f"{data.runs[-1]}. {note}"))


def _by_gpu(stats: pl.DataFrame) -> Chart:
    rows, unit = scaled(stats, stats["unit"][0], mean="mean", min="min", max="max")
    return (
        chart(rows)
        .mark_bar(color=BLUE)
        .encode(
            x=alt.X("mean:Q", title=axis_title(stats["metric"][0], unit)),
            y=alt.Y("gpu:N", title="GPU", sort=in_order(rows, "gpu")),
            tooltip=["gpu:N", "n:Q", "mean:Q", "min:Q", "max:Q"],
        )
        .properties(width=240, height=alt.Step(18))
    )
