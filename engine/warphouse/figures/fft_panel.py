"""One suite's panel in the figures of FFT timings."""

import json
import math
from dataclasses import dataclass, replace

import altair as alt
import polars as pl

from warphouse.figures.data import chart, in_order
from warphouse.figures.design import Axis, Legend, Listing, Panel, Plot, Title, titled
from warphouse.figures.scales import axis_title, bar_floor, fitting_axis, labels, scaled
from warphouse.figures.theme import (
    GREY,
    series,
)
from warphouse.figures.tooltips import constant, tooltips

X_TITLES = {"lengths": "Transform length", "batch": "Batch size", "placeness": "Placement", "ndev": "Devices"}
_MOST_CASES = 500
_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [12, 4], [1, 4]]
_WORDS = ("size", "dimensions", "domain", "direction", "precision", "place", "batches", "spread", "rest")
# For each x variable: its number, its label, and the words that it replaces.
AXES = {
    "lengths": (pl.col("elements"), pl.col("size"), "size"),
    "batch": (pl.col("batch"), pl.col("batch").cast(pl.String), "batches"),
    "ndev": (pl.col("devices"), pl.col("devices").cast(pl.String), "spread"),
    "placeness": ((pl.col("place") == "out-of-place").cast(pl.Int64), pl.col("place"), "place"),
}


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str = ""
    # The value that means no change, which a line marks.
    neutral: float | None = None


@dataclass(frozen=True)
class _Values:
    """How one panel shows its measure."""

    title: str
    neutral: float | None
    names: list[str]
    tips: list[alt.Tooltip]
    # In words, what all of its cases have in common.
    shared: str


def _grouped(rows: pl.DataFrame, x: str) -> pl.DataFrame:
    """With `x`, `tick`, and `group`: in words, whatever else tells a case from others in the panel."""
    number, tick, replaced = AXES[x]
    skipped = (replaced,) if x == "lengths" else (replaced, "dimensions")
    varying = [name for name in _WORDS if name not in skipped and rows[name].n_unique() > 1]
    words = pl.concat_str(
        [pl.col(name).replace("", None) for name in varying] or [pl.lit("")], separator=", ", ignore_nulls=True
    )
    rows = rows.with_columns(x=number, tick=tick, group=words)
    # Tokens that differ only in outer strides or bricks are still different cases.
    variant = pl.col("token").rank("dense").over("group", "tick")
    numbered = pl.format("{} #{}", "group", variant).str.strip_chars()
    return rows.with_columns(group=pl.when(variant > 1).then(numbered).otherwise("group").replace("", "plain"))


def suite_panel(suite: str, rows: pl.DataFrame, x: str, names: list[str], measure: Measure) -> Panel:
    notes, tokens = [rows["caption"][0] or ""], rows["token"].unique(maintain_order=True)
    as_bars = x == "placeness" or (rows["figtype"][0] or "").lower() == "bargraph"
    if (every := math.ceil(len(tokens) / (60 if as_bars else _MOST_CASES))) > 1:
        rows = rows.filter(pl.col("token").is_in(tokens.gather_every(every).implode()))
        notes.append(f"One in {every} of {len(tokens):,} cases.")
    rows, unit = scaled(_grouped(rows, x), measure.unit, y="y", low="low", high="high")
    groups = in_order(rows, "group")
    # What the panel's cases share. With the group and the tick, that names a case in full.
    shared = [rows[name][0] for name in _WORDS if name != AXES[x][2] and rows[name].n_unique() == 1]
    rows = rows.select("series", "group", "x", "tick", "y", "low", "high")
    title, low, high = (axis_title(name, unit) for name in (measure.title, "Low bound", "High bound"))
    titles = {"series": "Run", "tick": X_TITLES[x], "group": "Variant", "shared": "Transform", "y": title}
    if len(groups) == 1:
        del titles["group"]
    tips = tooltips(rows, **titles, low=low, high=high)
    values = _Values(title, measure.neutral, names, tips, ", ".join(filter(None, shared)))
    if not as_bars and len(groups) > len(_DASHES):
        notes.append("A line joins only cases that are otherwise alike.")
    caption = titled(suite, " ".join(filter(None, notes)))
    return _bars(rows, values, caption) if as_bars else _lines(rows, x, values, caption)


def _extent(rows: pl.DataFrame, neutral: float | None) -> list[float]:
    return [*(value for name in ("y", "low", "high") for value in rows[name].drop_nulls()), *filter(None, [neutral])]


def _neutral_line(values: _Values) -> alt.Chart:
    return chart(pl.DataFrame({"y": [values.neutral]})).mark_rule(color=GREY, strokeWidth=1.2)


def _bars(rows: pl.DataFrame, values: _Values, title: Title) -> Listing:
    """A row for each case, so that its name can be read at any width."""
    rows = pl.concat([own.sort("x") for own in rows.partition_by("group")])
    name = pl.format("{}, {}", "group", "tick") if rows["group"].n_unique() > 1 else pl.col("tick")
    rows = rows.with_columns(name=labels(rows.select(name).to_series()))
    x = fitting_axis(values.title, _extent(rows, values.neutral), zero=not values.neutral)
    base = chart(rows).transform_calculate(shared=constant(values.shared))
    base = base.encode(y="name:N", yOffset="series:N", tooltip=values.tips)
    marks = [
        *([_neutral_line(values).encode(x="y:Q")] if values.neutral else []),
        base.mark_bar().encode(x="y:Q", x2=alt.X2Datum(values.neutral or bar_floor(x)), color="series:N"),
        # These lie on their bars, and have the same tooltip.
        base.transform_filter("isValid(datum.low)")
        .mark_rule(color=GREY, strokeWidth=1.6)
        .encode(x="low:Q", x2="high:Q"),
    ]
    return Listing(
        marks=marks,
        x=x,
        names=in_order(rows, "name"),
        bars=values.names,
        step=max(11, 18 // len(values.names)),
        width=520,
        title=title,
        legends={"color": series(values.names)["color"]},
    )


def _lines(rows: pl.DataFrame, x: str, values: _Values, title: Title) -> Plot:
    legends, groups = series(values.names), in_order(rows, "group")
    column, axis = _x_axis(rows, x)
    base = chart(rows).encode(x=column, color="series:N")
    lines = base.mark_line(strokeWidth=1.6).encode(y="y:Q", detail="group:N")
    if 1 < len(groups) <= len(_DASHES):
        lines = lines.encode(strokeDash="group:N")
        symbols = {"symbolType": "stroke", "symbolSize": 700, "symbolStrokeColor": GREY}
        legends["strokeDash"] = Legend(groups, _DASHES, column="group", options=symbols)
    points = base.transform_calculate(shared=constant(values.shared)).mark_point(filled=True, size=42, opacity=1)
    marks = [
        *([_neutral_line(values).encode(y="y:Q")] if values.neutral else []),
        lines,
        base.transform_filter("isValid(datum.low)").mark_rule(strokeWidth=1.4).encode(y="low:Q", y2="high:Q"),
        points.encode(y="y:Q", shape="series:N", tooltip=values.tips),
    ]
    y = fitting_axis(values.title, _extent(rows, values.neutral))
    return Plot(marks=marks, x=axis, y=y, width=520, height=260, title=title, legends=legends)


def _x_axis(rows: pl.DataFrame, x: str) -> tuple[alt.X, Axis]:
    ticks = rows.select("x", "tick").unique().sort("x", "tick")
    is_flat = not ticks["tick"].str.contains("×").any()
    angle = 0 if is_flat else -50
    if ticks["x"].is_duplicated().any():  # 64×32 and 32×64 have one size, so they get a place each.
        column = alt.X("tick:O", sort=ticks["tick"].to_list())
        return column, Axis(X_TITLES[x], ticks=alt.Axis(labelAngle=angle, labelOverlap="greedy"))
    axis = fitting_axis(X_TITLES[x], ticks["x"])
    if ticks.height <= 16 or not is_flat:
        written = alt.Axis(
            values=ticks["x"].to_list(),
            labelExpr=f"{json.dumps(dict(ticks.rows()))}[datum.value]",
            labelAngle=angle,
            labelOverlap="greedy" if is_flat or ticks.height > 12 else False,
            labelSeparation=4,
        )
        axis = replace(axis, ticks=written)
    return alt.X("x:Q"), axis
