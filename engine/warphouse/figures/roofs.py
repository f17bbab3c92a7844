"""The compute and memory roofs, over the dots of kernels or of operators."""

import math
from typing import Any

import altair as alt
import polars as pl

from warphouse.figures.data import Chart, chart, in_order
from warphouse.figures.scales import labels, log_axis
from warphouse.figures.theme import GREY, PALETTE

_WIDTH, _HEIGHT = 600, 380
# The share of the height that a roof's label needs, where the figure is at its smallest.
_LABEL_SHARE = 0.055
_MOST_NAMED = 7


def under_roofs(points: pl.DataFrame, roofs: pl.DataFrame, bandwidth: float | None, dots: alt.Chart) -> Chart:
    """`points` have intensity and flop_per_s, and `dots` teraflops. `roofs` have precision and peak, the lowest first."""
    spread = [*points["intensity"], *(roofs["peak"] / bandwidth if bandwidth else [])]
    heights = [*points["flop_per_s"], *roofs["peak"]]
    left, right, bottom, top = min(spread) / 4, max(spread) * 4, min(heights) / 3, max(heights) * 3
    axes: dict[str, Any] = {
        "x": alt.X("intensity:Q", title="Arithmetic intensity (FLOP/byte)", **log_axis(left, right)),
        "y": alt.Y("teraflops:Q", title="Performance (TFLOP/s)", **log_axis(bottom / 1e12, top / 1e12)),
    }
    lines = _roof_lines(roofs, bandwidth, left, right, bottom)
    names = _roof_labels(roofs, right, (top / bottom) ** _LABEL_SHARE)
    return alt.layer(
        chart(lines).mark_line(color=GREY, strokeWidth=1.6).encode(detail=alt.Detail("precision:N"), **axes),
        chart(names).mark_text(align="right", baseline="bottom", dy=-2).encode(text=alt.Text("label:N"), **axes),
        dots.encode(**axes),
    ).properties(width=_WIDTH, height=_HEIGHT)


def named_series(names: pl.Series, others: str) -> pl.Expr:
    """The first few names stand for themselves."""
    named = names.unique(maintain_order=True).head(_MOST_NAMED).implode()
    return pl.when(pl.lit(names).is_in(named)).then(labels(names, 60)).otherwise(pl.lit(others))


def legend_below(**options: Any) -> alt.Legend:
    return alt.Legend(orient="bottom", direction="vertical", offset=32, **options)


def series_colours(points: pl.DataFrame, title: str) -> alt.Color:
    colours = [*(colour for colour in PALETTE if colour != GREY), GREY]
    scale = alt.Scale(domain=in_order(points, "series"), range=colours)
    return alt.Color("series:N", title=title, scale=scale, legend=legend_below())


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
