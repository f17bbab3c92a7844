"""Panels of values with their ranges, along a number or by name. Rows have series, x, value, low and high."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import altair as alt
import polars as pl

from warphouse.figures.data import chart, in_order
from warphouse.figures.design import Axis, Grid, Legend, Listing, Panel, Plot, Title
from warphouse.figures.scales import axis_title, bar_floor, fitting_axis
from warphouse.figures.theme import (
    GREY,
)
from warphouse.figures.tooltips import tooltips

# A logarithmic axis has no place for such a range's low end, and a time or a size cannot lie there.
_IS_CUT = (pl.col("value") > 0) & (pl.col("low") <= 0)


@dataclass(frozen=True)
class Look:
    # The title of the values' axis.
    title: str
    # The colour and shape of each series.
    legends: dict[str, Legend]
    # The title of each column that a point's tooltip shows.
    tips: dict[str, str]
    # A value to rule a line at.
    reference: float | None = None


def along(rows: pl.DataFrame, x_name: str, look: Look, title: Title, covering: pl.DataFrame | None = None) -> Plot:
    """A line for each series. The values' axis has room for the rows `covering` too."""
    rows = rows.with_columns(pl.col("x").cast(pl.Float64))
    # A line through zero would bend on a logarithmic axis.
    from_zero = [0.0] * bool((rows["x"] <= 0).any() and look.reference is None)
    y = _values_axis(rows if covering is None else covering, look, from_zero)
    base = chart(_cut_at(rows, bar_floor(y))).encode(x="x:Q", color="series:N")
    marks = (
        *_reference(look, "y"),
        base.mark_line(strokeWidth=1.6).encode(y="value:Q"),
        base.mark_rule().encode(y="start:Q", y2="high:Q"),
        *_arrows(base.encode(y="start:Q"), rows, "triangle-down"),
        _points(base.encode(y="value:Q"), rows, look),
    )
    x = fitting_axis(axis_title(x_name, None), rows["x"])
    return Plot(marks=marks, x=x, y=y, width=300, height=200, title=title, legends=look.legends)


def by_name(rows: pl.DataFrame, look: Look, title: Title) -> Listing:
    """A row for each x."""
    x = _values_axis(rows, look, [], zero=look.reference is None)
    base = chart(_cut_at(rows, bar_floor(x))).encode(y="x:N", color="series:N")
    marks = (
        *_reference(look, "x"),
        base.mark_rule().encode(x="start:Q", x2="high:Q"),
        *_arrows(base.encode(x="start:Q"), rows, "triangle-left"),
        _points(base.encode(x="value:Q"), rows, look),
    )
    names = in_order(rows, "x")
    return Listing(marks=marks, x=x, names=names, step=20, has_grid=True, width=440, title=title, legends=look.legends)


def side_by_side(panels: Sequence[Panel]) -> Grid:
    """A panel that stands alone is wider."""
    return Grid([replace(panel, width=300 if len(panels) > 1 else 520) for panel in panels], columns=2)


def cut_note(rows: pl.DataFrame) -> str:
    is_cut = rows.select(_IS_CUT.any()).item()
    return "A bar that ends in an arrow goes below zero. Its point's tooltip says how far." if is_cut else ""


def _values_axis(rows: pl.DataFrame, look: Look, more: list[float], zero: bool = False) -> Axis:
    reference = [] if look.reference is None else [look.reference]
    extent = [*rows.filter(~_IS_CUT)["low"], *rows["value"], *rows["high"], *reference, *more]
    return fitting_axis(look.title, extent, zero=zero)


def _cut_at(rows: pl.DataFrame, floor: float) -> pl.DataFrame:
    return rows.with_columns(start=pl.when(_IS_CUT).then(floor).otherwise("low"))


def _arrows(base: alt.Chart, rows: pl.DataFrame, shape: str) -> list[alt.Chart]:
    arrows = base.transform_filter("datum.start != datum.low").mark_point(shape=shape, size=30, opacity=1)
    return [arrows] if cut_note(rows) else []


def _points(base: alt.Chart, rows: pl.DataFrame, look: Look) -> alt.Chart:
    has_ranges = (rows["low"] < rows["high"]).any()
    tips = {name: title for name, title in look.tips.items() if has_ranges or name not in ("low", "high")}
    points = base.mark_point(size=55, opacity=1, strokeWidth=1.6)
    return points.encode(shape="series:N", tooltip=tooltips(rows, **tips))


def _reference(look: Look, channel: str) -> list[alt.Chart]:
    if look.reference is None:
        return []
    rule = chart(pl.DataFrame({"value": [look.reference]})).mark_rule(color=GREY, strokeDash=[4, 3])
    return [rule.encode(**{channel: "value:Q"})]
