"""A trace's operators under the compute and memory roofs."""

import altair as alt
import polars as pl

from warphouse.analyses.timeline import operators
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Design, Legend, Ramp, titled
from warphouse.figures.roofs import BELOW, named_series, series_colours, under_roofs
from warphouse.units import quantity

_MOST_DOTS = 300
_NO_POINTS = (
    "none of its operators has both FLOP and bytes. torch.profiler records their shapes with record_shapes=True"
)


def timeline_roofline(data: Data) -> Design:
    points = data.rows(operators.roofline_points(data.run, data.options.step).limited(_MOST_DOTS), _NO_POINTS)
    peaks = data.rows(operators.roofs(data.run, in_order(points, "operator")))
    bandwidth = peaks.filter(roof="memory").select(pl.max("peak")).item()
    roofs = peaks.filter(pl.col("roof") != "memory").rename({"roof": "precision"})
    slope = f"The slope is the memory's {quantity(bandwidth, 'byte/s')}." if bandwidth else ""
    unknown = "`warphouse hardware` lacks a peak of this GPU." * (roofs.is_empty() or not bandwidth)
    drawn = quantity(points.select(pl.sum("share")).item(), "fraction")
    title = titled(
        "Roofline of operators",
        " ".join(filter(None, [f"{data.run}. A dot is an operator at one shape.", slope, unknown])),
        f"They take {drawn} of the GPU's time. Work with no counted FLOP is not drawn.",
    )
    points = points.with_columns(
        series=named_series(points["operator"], "other operators"), teraflops=pl.col("flop_per_s") / 1e12
    )
    sizes = Ramp("Share of GPU time", alt.Scale(range=[25, 320]), {**BELOW, "format": ".1~%", "tickCount": 3})
    legends: dict[str, Legend | Ramp] = {"color": series_colours(points, "Operator"), "size": sizes}
    return Design.of(title, under_roofs(points, roofs, bandwidth, _dots(points), legends))


def _dots(points: pl.DataFrame) -> alt.Chart:
    dots: alt.Chart = chart(points).mark_point(filled=True, opacity=0.75)
    return dots.encode(
        color="series:N",
        size="share:Q",
        tooltip=[
            "operator:N",
            "shapes:N",
            alt.Tooltip("share:Q", title="share of GPU time", format=".1%"),
            alt.Tooltip("teraflops:Q", title="rate (TFLOP/s)", format=",.4~r"),
            alt.Tooltip("intensity:Q", title="intensity (FLOP/byte)", format=",.4~r"),
            alt.Tooltip("bound:N", title="bound by"),
            alt.Tooltip("roof_share:Q", title="share of that roof", format=".1%"),
        ],
    )
