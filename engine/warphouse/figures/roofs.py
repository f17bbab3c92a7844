"""The compute and memory roofs, over the dots of kernels or of operators."""

import math
from collections.abc import Mapping

import altair as alt
import polars as pl

from warphouse.figures.data import chart, in_order
from warphouse.figures.design import Legend, Plot, Ramp
from warphouse.figures.scales import labels, log_axis
from warphouse.figures.theme import (
    GREY,
    PALETTE,
)

# Where the legends stand.
BELOW = {"orient": "bottom", "direction": "vertical"}
# The share of the height that a roof's label needs, where the figure is at its smallest.
_LABEL_SHARE = 0.055
_MOST_NAMED = 7


def under_roofs(
    points: pl.DataFrame,
    roofs: pl.DataFrame,
    bandwidth: float | None,
    dots: alt.Chart,
    legends: Mapping[str, Legend | Ramp],
) -> Plot:
    """`points` have intensity and flop_per_s, and `dots` teraflops. `roofs` have precision and peak, the lowest first."""
    spread = [*points["intensity"], *(roofs["peak"] / bandwidth if bandwidth else [])]
    heights = [*points["flop_per_s"], *roofs["peak"]]
    left, right, bottom, top = min(spread) / 4, max(spread) * 4, min(heights) / 3, max(heights) * 3
    lines = _roof_lines(roofs, bandwidth, left, right, bottom)
    names = _roof_labels(roofs, right, (top / bottom) ** _LABEL_SHARE)
    marks = (
        chart(lines).mark_line(color=GREY, strokeWidth=1.6).encode(detail="precision:N"),
        chart(names).mark_text(align="right", baseline="bottom", dy=-2).encode(text="label:N"),
        dots,
    )
    return Plot(
        marks=[mark.encode(x="intensity:Q", y="teraflops:Q") for mark in marks],
        x=log_axis("Arithmetic intensity (FLOP/byte)", left, right),
        y=log_axis("Performance (TFLOP/s)", bottom / 1e12, top / 1e12),
        width=600,
        height=380,
        legends=legends,
    )


def named_series(names: pl.Series, others: str) -> pl.Expr:
    """The first few names stand for themselves."""
    named = names.unique(maintain_order=True).head(_MOST_NAMED).implode()
    return pl.when(pl.lit(names).is_in(named)).then(labels(names, 60)).otherwise(pl.lit(others))


def series_colours(points: pl.DataFrame, title: str) -> Legend:
    colours = [*(colour for colour in PALETTE if colour != GREY), GREY]
    return Legend(in_order(points, "series"), colours, title, options=BELOW)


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
