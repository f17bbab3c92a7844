"""Kernels under the compute and memory roofs."""

import altair as alt
import polars as pl

from warphouse.analyses import kernels
from warphouse.errors import listed
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Design, Legend, titled
from warphouse.figures.roofs import BELOW, named_series, series_colours, under_roofs
from warphouse.figures.scales import labels
from warphouse.figures.theme import (
    SHAPES,
)
from warphouse.units import quantity

_LEAST_SHARE_OF_WORK = 0.01
_HOW_TO_RECORD = "ncu records the counters with --set roofline --print-details all"


def kernel_roofline(data: Data) -> Design:
    chosen = kernels.condition(data.session, data.runs[-1], data.options.subject)
    rows = data.rows(kernels.roofline_points(chosen), f"it has no roofline metrics. {_HOW_TO_RECORD}")
    # The little that a tensor-core kernel does elsewhere would put it at the foot of the chart.
    uncounted = rows.filter(pl.col("not_counted").is_not_null())["short_name"].implode()
    counted = rows.filter(~pl.col("short_name").is_in(uncounted))
    points = counted.filter(pl.col("intensity") > 0, pl.col("share_of_work") >= _LEAST_SHARE_OF_WORK)
    left_out = _left_out(rows, points)
    if points.is_empty():
        raise data.nothing(f"no kernel has a place on the roofline. {' '.join(left_out)} {_HOW_TO_RECORD}")

    roofs = points.group_by("precision").agg(peak=pl.col("peak_flop_per_s").max()).filter(pl.col("peak") > 0)
    roofs = roofs.sort("peak", "precision")
    bandwidth = points.select(pl.col("peak_bytes_per_s").max()).item()
    points = points.with_columns(series=named_series(points["short_name"], "other kernels"))
    shapes = Legend(in_order(points, "precision"), SHAPES, "Precision", "precision", BELOW)
    legends = {"color": series_colours(points, "Kernel"), "shape": shapes}

    slope = f"The slope is DRAM's {quantity(bandwidth, 'byte/s')}." if bandwidth else "The file gives no memory roof."
    if roofless := [name for name in in_order(points, "precision") if name not in roofs["precision"]]:
        slope += f" The file gives no roof for {listed(roofless)}."
    advice = [f"{_HOW_TO_RECORD}."] if counted.height < rows.height else []
    title = titled("Roofline", f"{data.runs[-1]}. {slope}", *left_out, *advice)
    return Design.of(title, under_roofs(points, roofs, bandwidth, _dots(points), legends))


def _left_out(rows: pl.DataFrame, points: pl.DataFrame) -> list[str]:
    """A sentence for each reason why kernels are not drawn."""
    absent = rows.filter(~pl.col("short_name").is_in(points["short_name"].implode()))
    reasons = absent.group_by("short_name", maintain_order=True).agg(
        reason=pl.coalesce(
            pl.col("not_counted").max(),
            pl.when(pl.col("flop_per_s").max() > 0)
            .then(pl.lit("no DRAM traffic was counted"))
            .otherwise(pl.lit("no floating-point work")),
        )
    )
    return [
        f"Not drawn ({reason}): {listed(labels(own['short_name'], 40).to_list(), 4)}."
        for (reason,), own in reasons.partition_by("reason", as_dict=True).items()
    ]


def _dots(points: pl.DataFrame) -> alt.Chart:
    points = points.with_columns(
        teraflops=pl.col("flop_per_s") / 1e12,
        gigaflop=pl.col("flop_per_launch") / 1e9,
        of_peak=pl.col("flop_per_s") / pl.col("peak_flop_per_s"),
    )
    dots: alt.Chart = chart(points.reverse()).mark_point(filled=True, size=100, opacity=0.9)
    return dots.encode(
        color="series:N",
        shape="precision:N",
        tooltip=[
            alt.Tooltip("short_name:N", title="kernel"),
            "precision:N",
            alt.Tooltip("teraflops:Q", title="rate (TFLOP/s)", format=",.4~r"),
            alt.Tooltip("of_peak:Q", title="share of its compute roof", format=".1%"),
            alt.Tooltip("intensity:Q", title="intensity (FLOP/byte)", format=",.4~r"),
            alt.Tooltip("gigaflop:Q", title="work per launch (GFLOP)", format=",.4~r"),
        ],
    )
