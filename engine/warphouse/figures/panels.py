"""Panels of values with their ranges, along a number or by name. Rows have series, x, value, low and high."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from warphouse.figures.data import Chart, chart, in_order
from warphouse.figures.scales import axis_title, fitting_axis
from warphouse.figures.theme import GREY


@dataclass(frozen=True)
class Look:
    # The title of the values' axis.
    title: str
    # The colour and shape of each series.
    marks: dict[str, Any]
    tips: Sequence[str | alt.Tooltip]
    # A value to rule a line at.
    reference: float | None = None


def along(rows: pl.DataFrame, x_name: str, look: Look, covering: pl.DataFrame | None = None) -> Chart:
    """A line for each series. The values' axis has room for the rows `covering` too."""
    rows = rows.with_columns(pl.col("x").cast(pl.Float64))
    base = chart(rows).encode(
        x=alt.X("x:Q", title=axis_title(x_name, None), **fitting_axis(rows["x"])), color=look.marks["color"]
    )
    # A line through zero would bend on a logarithmic axis.
    from_zero = [0.0] * bool((rows["x"] <= 0).any() and look.reference is None)
    extent = _extent(rows if covering is None else covering, look)
    y = alt.Y("value:Q", title=look.title, **fitting_axis([*from_zero, *extent]))
    layers = (
        *_reference(look, "y"),
        base.mark_line(strokeWidth=1.6).encode(y=y),
        base.mark_rule().encode(y=alt.Y("low:Q", title=look.title), y2="high:Q"),
        base.mark_point(size=50, opacity=1, strokeWidth=1.6).encode(y=y, shape=look.marks["shape"], tooltip=look.tips),
    )
    return alt.layer(*layers).properties(height=200)


def by_name(rows: pl.DataFrame, look: Look) -> Chart:
    """A row for each x."""
    y = alt.Y("x:N", title=None, sort=in_order(rows, "x"), axis=alt.Axis(grid=True, ticks=False, labelPadding=6))
    base = chart(rows).encode(y=y, color=look.marks["color"])
    x = alt.X("value:Q", title=look.title, **fitting_axis(_extent(rows, look), zero=look.reference is None))
    layers = (
        *_reference(look, "x"),
        base.mark_rule().encode(x=alt.X("low:Q", title=look.title), x2="high:Q"),
        base.mark_point(size=60, opacity=1, strokeWidth=1.6).encode(x=x, shape=look.marks["shape"], tooltip=look.tips),
    )
    return alt.layer(*layers).properties(width=440, height=alt.Step(20))


def _extent(rows: pl.DataFrame, look: Look) -> list[float]:
    return [*rows["low"], *rows["high"], *([] if look.reference is None else [look.reference])]


def _reference(look: Look, channel: str) -> list[Chart]:
    if look.reference is None:
        return []
    rule = chart(pl.DataFrame({"value": [look.reference]})).mark_rule(color=GREY, strokeDash=[4, 3])
    return [rule.encode(**{channel: {"field": "value", "type": "quantitative", "title": look.title}})]
