"""Kernels under the compute and memory roofs."""

import math
from typing import Any

import altair as alt
import polars as pl

from warphouse.analyses import kernels
from warphouse.errors import listed
from warphouse.figures.data import Chart, Data, chart, heading, in_order
from warphouse.figures.scales import labels, log_axis
from warphouse.figures.theme import GREY, PALETTE, SHAPES
from warphouse.units import quantity

_WIDTH, _HEIGHT = 600, 380
# The share of the height that a roof's label needs, where the figure is at its smallest.
_LABEL_SHARE = 0.055
_MOST_NAMED = 7
_OTHERS = "other kernels"
_LEAST_SHARE_OF_WORK = 0.01
_HOW_TO_RECORD = "ncu records the counters with --set roofline --print-details all"


def kernel_roofline(data: Data) -> Chart:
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
    spread = [*points["intensity"], *(roofs["peak"] / bandwidth if bandwidth else [])]
    heights = [*points["flop_per_s"], *roofs["peak"]]
    left, right, bottom, top = min(spread) / 4, max(spread) * 4, min(heights) / 3, max(heights) * 3
    axes = {
        "x": alt.X("intensity:Q", title="Arithmetic intensity (FLOP/byte)", **log_axis(left, right)),
        "y": alt.Y("teraflops:Q", title="Performance (TFLOP/s)", **log_axis(bottom / 1e12, top / 1e12)),
    }
    lines = _roof_lines(roofs, bandwidth, left, right, bottom)
    names = _roof_labels(roofs, right, (top / bottom) ** _LABEL_SHARE)
    figure = alt.layer(
        chart(lines).mark_line(color=GREY, strokeWidth=1.6).encode(detail=alt.Detail("precision:N"), **axes),
        chart(names).mark_text(align="right", baseline="bottom", dy=-2).encode(text=alt.Text("label:N"), **axes),
        _dots(points, axes),
    )

    slope = f"The slope is DRAM's {quantity(bandwidth, 'byte/s')}." if bandwidth else "The file gives no memory roof."
    if roofless := [name for name in in_order(points, "precision") if name not in roofs["precision"]]:
        slope += f" The file gives no roof for {listed(roofless)}."
    advice = [f"{_HOW_TO_RECORD}."] if counted.height < rows.height else []
    title = heading("Roofline", f"{data.runs[-1]}. {slope}", *left_out, *advice)
    return figure.properties(width=_WIDTH, height=_HEIGHT, title=title)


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


def _roof_lines(roofs: pl.DataFrame, bandwidth: float | None, left: float, right: float, bottom: float) -> pl.DataFrame:
    corners = []
    for precision, peak in roofs.rows():
        corners += [(precision, peak / bandwidth if bandwidth else left, peak), (precision, right, peak)]
    if bandwidth and roofs.height:
        ends = (max(left, bottom / bandwidth), roofs["peak"][-1] / bandwidth)
        corners += [("DRAM", intensity, intensity * bandwidth) for intensity in ends]
    lines = pl.DataFrame(corners, {"precision": str, "intensity": float, "flop_per_s": float}, orient="row")
    return lines.with_columns(teraflops=pl.col("flop_per_s") / 1e12)


def _roof_labels(roofs: pl.DataFrame, right: float, line_ratio: float) -> pl.DataFrame:
    """Each stands on the end of its roof, or a line above the one before where they would collide."""
    placed, height = [], -math.inf
    for precision, peak in roofs.rows():
        height = max(peak, height * line_ratio)
        rate = f"{float(f'{peak / 1e12:.3g}'):,g} {'TOP/s' if 'int' in precision else 'TFLOP/s'}"
        placed.append((f"{precision}: {rate}", right, height / 1e12))
    return pl.DataFrame(placed, {"label": str, "intensity": float, "teraflops": float}, orient="row")


def _dots(points: pl.DataFrame, axes: dict[str, Any]) -> alt.Chart:
    named = points["short_name"].unique(maintain_order=True).head(_MOST_NAMED).implode()
    points = points.with_columns(
        series=pl.when(pl.col("short_name").is_in(named))
        .then(labels(points["short_name"], 60))
        .otherwise(pl.lit(_OTHERS)),
        teraflops=pl.col("flop_per_s") / 1e12,
        gigaflop=pl.col("flop_per_launch") / 1e9,
        of_peak=pl.col("flop_per_s") / pl.col("peak_flop_per_s"),
    )
    names, precisions = in_order(points, "series"), in_order(points, "precision")
    colours = [*(colour for colour in PALETTE if colour != GREY), GREY]
    legend = alt.Legend(orient="bottom", direction="vertical")
    shapes = alt.Legend(orient="bottom", direction="vertical", symbolFillColor=GREY)
    dots: alt.Chart = chart(points.reverse()).mark_point(filled=True, size=100, opacity=0.9)
    return dots.encode(
        color=alt.Color("series:N", title="Kernel", scale=alt.Scale(domain=names, range=colours), legend=legend),
        shape=alt.Shape(
            "precision:N", title="Precision", scale=alt.Scale(domain=precisions, range=SHAPES), legend=shapes
        ),
        tooltip=[
            alt.Tooltip("short_name:N", title="kernel"),
            "precision:N",
            alt.Tooltip("teraflops:Q", title="rate (TFLOP/s)", format=",.4~r"),
            alt.Tooltip("of_peak:Q", title="share of its compute roof", format=".1%"),
            alt.Tooltip("intensity:Q", title="intensity (FLOP/byte)", format=",.4~r"),
            alt.Tooltip("gigaflop:Q", title="work per launch (GFLOP)", format=",.4~r"),
        ],
        **axes,
    )
