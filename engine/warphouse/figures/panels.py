"""Panels of values with their ranges, along a number or by name. Rows have series, x, value, low and high."""

from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from warphouse.figures.data import Chart, chart, in_order
from warphouse.figures.scales import axis_title, fitting_axis, spans_a_decade
from warphouse.figures.theme import GREY
from warphouse.figures.tooltips import tooltips

# A logarithmic axis has no place for such a range's low end, and a time or a size cannot lie there.
_IS_CUT = (pl.col("value") > 0) & (pl.col("low") <= 0)


@dataclass(frozen=True)
class Look:
    # The title of the values' axis.
    title: str
    # The colour and shape of each series.
    marks: dict[str, Any]
    # The title of each column that a point's tooltip shows.
    tips: dict[str, str]
    # A value to rule a line at.
    reference: float | None = None


def along(rows: pl.DataFrame, x_name: str, look: Look, covering: pl.DataFrame | None = None) -> Chart:
    """A line for each series. The values' axis has room for the rows `covering` too."""
    rows = rows.with_columns(pl.col("x").cast(pl.Float64))
    # A line through zero would bend on a logarithmic axis.
    from_zero = [0.0] * bool((rows["x"] <= 0).any() and look.reference is None)
    axis, floor = _values_axis(rows if covering is None else covering, look, from_zero)
    base = chart(_cut_at(rows, floor)).encode(
        x=alt.X("x:Q", title=axis_title(x_name, None), **fitting_axis(rows["x"])), color=look.marks["color"]
    )
    y, start = (alt.Y(f"{name}:Q", title=look.title, **axis) for name in ("value", "start"))
    layers = (
        *_reference(look, "y"),
        base.mark_line(strokeWidth=1.6).encode(y=y),
        base.mark_rule().encode(y=start, y2=alt.Y2("high:Q")),
        *_arrows(base.encode(y=start), rows, "triangle-down"),
        _points(base.encode(y=y), rows, look),
    )
    return alt.layer(*layers).properties(height=200)


def by_name(rows: pl.DataFrame, look: Look) -> Chart:
    """A row for each x."""
    axis, floor = _values_axis(rows, look, [], zero=look.reference is None)
    names = alt.Axis(grid=True, ticks=False, labelPadding=6)
    y = alt.Y("x:N", title=None, scale=alt.Scale(domain=in_order(rows, "x")), axis=names)
    base = chart(_cut_at(rows, floor)).encode(y=y, color=look.marks["color"])
    x, start = (alt.X(f"{name}:Q", title=look.title, **axis) for name in ("value", "start"))
    layers = (
        *_reference(look, "x"),
        base.mark_rule().encode(x=start, x2=alt.X2("high:Q")),
        *_arrows(base.encode(x=start), rows, "triangle-left"),
        _points(base.encode(x=x), rows, look),
    )
    return alt.layer(*layers).properties(width=440, height=alt.Step(20))


def cut_note(rows: pl.DataFrame) -> str:
    is_cut = rows.select(_IS_CUT.any()).item()
    return "A bar that ends in an arrow goes below zero. Its point's tooltip says how far." if is_cut else ""


def _values_axis(rows: pl.DataFrame, look: Look, more: list[float], zero: bool = False) -> tuple[dict[str, Any], float]:
    """The axis, and the value at which ranges that reach zero are cut."""
    reference = [] if look.reference is None else [look.reference]
    extent = [*rows.filter(~_IS_CUT)["low"], *rows["value"], *rows["high"], *reference, *more]
    axis = fitting_axis(extent, zero=zero)
    return axis, axis["scale"]["domain"][0] if spans_a_decade(extent) else 0


def _cut_at(rows: pl.DataFrame, floor: float) -> pl.DataFrame:
    return rows.with_columns(start=pl.when(_IS_CUT).then(floor).otherwise("low"))


def _arrows(base: alt.Chart, rows: pl.DataFrame, shape: str) -> list[Chart]:
    arrows = base.transform_filter("datum.start != datum.low").mark_point(shape=shape, size=30, opacity=1)
    return [arrows] if cut_note(rows) else []


def _points(base: alt.Chart, rows: pl.DataFrame, look: Look) -> Chart:
    has_ranges = (rows["low"] < rows["high"]).any()
    tips = {name: title for name, title in look.tips.items() if has_ranges or name not in ("low", "high")}
    points = base.mark_point(size=55, opacity=1, strokeWidth=1.6)
    return points.encode(shape=look.marks["shape"], tooltip=tooltips(rows, **tips))


def _reference(look: Look, channel: str) -> list[Chart]:
    if look.reference is None:
        return []
    rule = chart(pl.DataFrame({"value": [look.reference]})).mark_rule(color=GREY, strokeDash=[4, 3])
    return [rule.encode(**{channel: {"field": "value", "type": "quantitative", "title": look.title}})]
