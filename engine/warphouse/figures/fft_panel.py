"""One suite's panel in the figures of FFT timings."""

import json
import math
from dataclasses import dataclass

import altair as alt
import polars as pl

from warphouse.figures.data import Chart, chart, in_order
from warphouse.figures.scales import axis_title, fitting_axis, labels, scaled, spans_a_decade
from warphouse.figures.theme import GREY, panel_title, series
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


def suite_panel(suite: str, rows: pl.DataFrame, x: str, names: list[str], measure: Measure) -> Chart:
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
    panel = _bars(rows, values) if as_bars else _lines(rows, x, values)
    return panel.properties(width=520, title=panel_title(suite, " ".join(filter(None, notes))))


def _extent(rows: pl.DataFrame, neutral: float | None) -> list[float]:
    return [*(value for name in ("y", "low", "high") for value in rows[name].drop_nulls()), *filter(None, [neutral])]


def _neutral_line(values: _Values) -> alt.Chart:
    return chart(pl.DataFrame({"y": [values.neutral]})).mark_rule(color=GREY, strokeWidth=1.2)


def _bars(rows: pl.DataFrame, values: _Values) -> Chart:
    """A row for each case, so that its name can be read at any width."""
    rows = pl.concat([own.sort("x") for own in rows.partition_by("group")])
    name = pl.format("{}, {}", "group", "tick") if rows["group"].n_unique() > 1 else pl.col("tick")
    rows = rows.with_columns(name=labels(rows.select(name).to_series()))
    extent = _extent(rows, values.neutral)
    axis = fitting_axis(extent, zero=not values.neutral)
    x, low = (alt.X(f"{column}:Q", title=values.title, **axis) for column in ("y", "low"))
    base = (
        chart(rows)
        .transform_calculate(shared=constant(values.shared))
        .encode(
            y=alt.Y("name:N", title=None, scale=alt.Scale(domain=in_order(rows, "name"))).axis(ticks=False),
            yOffset=alt.YOffset("series:N", scale=alt.Scale(domain=values.names)),
            tooltip=values.tips,
        )
    )
    floor = values.neutral or (axis["scale"]["domain"][0] if spans_a_decade(extent) else 0)
    layers = [
        *([_neutral_line(values).encode(x=x)] if values.neutral else []),
        base.mark_bar().encode(x=x, x2=alt.X2Datum(floor), color=series(values.names)["color"]),
        # These lie on their bars, and have the same tooltip.
        base.transform_filter("isValid(datum.low)")
        .mark_rule(color=GREY, strokeWidth=1.6)
        .encode(x=low, x2=alt.X2("high:Q")),
    ]
    return alt.layer(*layers).properties(height=alt.Step(max(11, 18 // len(values.names))))


def _lines(rows: pl.DataFrame, x: str, values: _Values) -> Chart:
    marks, groups = series(values.names), in_order(rows, "group")
    axis = fitting_axis(_extent(rows, values.neutral))
    y, low = (alt.Y(f"{column}:Q", title=values.title, **axis) for column in ("y", "low"))
    base = chart(rows).encode(x=_x_axis(rows, x), color=marks["color"])
    lines = base.mark_line(strokeWidth=1.6).encode(y=y, detail=alt.Detail("group:N"))
    if 1 < len(groups) <= len(_DASHES):
        dashes = alt.StrokeDash("group:N", title=None, scale=alt.Scale(domain=groups, range=_DASHES))
        lines = lines.encode(strokeDash=dashes.legend(symbolType="stroke", symbolSize=700, symbolStrokeColor=GREY))
    points = base.transform_calculate(shared=constant(values.shared)).mark_point(filled=True, size=42, opacity=1)
    layers = [
        *([_neutral_line(values).encode(y=y)] if values.neutral else []),
        lines,
        base.transform_filter("isValid(datum.low)").mark_rule(strokeWidth=1.4).encode(y=low, y2=alt.Y2("high:Q")),
        points.encode(y=y, shape=marks["shape"], tooltip=values.tips),
    ]
    return alt.layer(*layers).properties(height=260)


def _x_axis(rows: pl.DataFrame, x: str) -> alt.X:
    ticks = rows.select("x", "tick").unique().sort("x", "tick")
    is_flat = not ticks["tick"].str.contains("×").any()
    angle = 0 if is_flat else -50
    if ticks["x"].is_duplicated().any():  # 64×32 and 32×64 have one size, so they get a place each.
        return alt.X(
            "tick:O",
            sort=ticks["tick"].to_list(),
            title=X_TITLES[x],
            axis=alt.Axis(labelAngle=angle, labelOverlap="greedy"),
        )
    channel = fitting_axis(ticks["x"])
    if ticks.height <= 16 or not is_flat:
        texts = json.dumps(dict(ticks.rows()))
        channel["axis"] = alt.Axis(
            values=ticks["x"].to_list(),
            labelExpr=f"{texts}[datum.value]",
            labelAngle=angle,
            labelOverlap="greedy" if is_flat or ticks.height > 12 else False,
            labelSeparation=4,
        )
    return alt.X("x:Q", title=X_TITLES[x], **channel)
