"""The figure of cases over time, with their steps."""

from typing import Any

import altair as alt
import polars as pl

from warphouse.analyses import history_series
from warphouse.analyses.history import History
from warphouse.figures.data import Data, chart
from warphouse.figures.design import Axis, Design, Plot, titled
from warphouse.figures.scales import axis_title
from warphouse.figures.theme import (
    BLUE,
    GREY,
    VERMILION,
)
from warphouse.figures.tooltips import constant, tooltips
from warphouse.units import number, readable_scale

_MOST_SERIES, _MOST_RUNS, _DENSE_RUNS = 8, 2000, 500
_CHARACTER_PIXELS = 7


def history(data: Data) -> Design:
    options = data.options
    settings = options.settings.overridden(options.margin)
    found = History.of(data.session, data.runs, options.label, options.by, settings, data.filter())
    steps = data.rows(history_series.keyed_steps(found))
    weights = steps.group_by("key").agg(
        pl.col("ratio").log().abs().fill_nan(None).max().fill_null(9), confirmed=(pl.col("verdict") != "pending").any()
    )
    stepped = weights.sort("confirmed", "ratio", "key", descending=True)["key"].head(_MOST_SERIES).to_list()
    points = data.rows(
        history_series.keyed_points(found, stepped, _MOST_SERIES, _MOST_RUNS), "no case is in two runs or more"
    )
    levels = data.session.frame(history_series.LEVELS)
    cases = [_with_levels(own, steps, levels) for own in points.partition_by("key")]
    panels = [_panel(rows) for rows in cases]
    notes = ["Each run's median. Lines are the levels between steps."]
    notes += [f"{len(panels)} of {points['cases'][0]:,} cases, those with steps first."] * (
        points["cases"][0] > len(panels)
    )
    notes += [f"The latest {_MOST_RUNS:,} runs."] * any(points["key"].unique_counts() == _MOST_RUNS)
    more = ["A triangle is a run beyond the axis. Its value is written by it where there is room."] * any(
        rows["beyond"].any() for rows in cases
    )
    more += [found.rule() if settings.path else "", found.mixed_machines(data.session) or ""]
    return Design.of(titled("History", " ".join(notes), *more), *panels)


def _with_levels(points: pl.DataFrame, steps: pl.DataFrame, levels: pl.DataFrame) -> pl.DataFrame:
    """One case's runs with their steps, their `stretch` and its `level`, and whether they lie `beyond` the axis."""
    rows, value = points.join(steps, on=["key", "run"], how="left", maintain_order="left"), pl.col("value")
    if (own := levels.filter(key=points["key"][0]).drop("key")).height:
        rows = rows.join_asof(own, on="sequence")
    else:
        rows = rows.with_columns(level=value.median())
    rows = rows.with_columns(turn=pl.int_range(1, pl.len() + 1), stretch=pl.col("level").rle_id())
    # The axis fits the levels and their noise.
    low = pl.min_horizontal(pl.min("level", "before", "after"), value.quantile(0.02, "higher"))
    high = pl.max_horizontal(pl.max("level", "before", "after"), value.quantile(0.98, "lower"))
    reach = pl.when(high > low).then((high - low) * 1.5).otherwise(high.abs())
    return rows.with_columns(beyond=(reach > 0) & ~value.is_between(low - reach, high + reach))


def _panel(rows: pl.DataFrame) -> Plot:
    name, unit, within = rows["name"][0], rows["unit"][0], rows.filter(~pl.col("beyond"))
    divisor, symbol = readable_scale(within["value"].abs().sort()[-1], unit)
    rows, x, x_axis = _along_time(rows.with_columns(pl.col("value", "before", "after", "level") / divisor))
    fitting = rows.filter(~pl.col("beyond")).select(pl.concat_list("value", "level").explode()).to_series().drop_nulls()
    low, high = min(fitting), max(fitting)
    pad = (high - low or abs(high) or 1) * (0.3 if rows["beyond"].any() else 0.1)
    rows = rows.with_columns(shown=pl.col("value").clip(low - pad, high + pad))
    scale = alt.Scale(domain=[low - pad, high + pad], nice=False, zero=False)
    y, y_axis = "shown:Q", Axis(symbol or None, scale, alt.Axis(tickCount=5))
    # A level reaches from its first run to the first of the next.
    levels = (
        rows.with_columns(until=pl.col("at").shift(-1).fill_null(pl.col("at")))
        .drop_nulls("level")
        .group_by("stretch", maintain_order=True)
        .agg(pl.first("at"), pl.last("until"), shown=pl.first("level"))
    )
    marks = [chart(levels).mark_rule(color=VERMILION, strokeWidth=2.5).encode(x=x, x2="until", y=y)]
    if (steps := rows.drop_nulls("verdict")).height:
        marks += _steps(steps, x, symbol)
    if (beyond := rows.filter("beyond")).height:
        texts = pl.Series([f"{number(value)} {symbol}".strip() for value in beyond["value"]])
        beyond = beyond.select("at", "share", "value", "shown", text=texts, weight=pl.col("value").sub("shown").abs())
        marks.append(_labels(beyond, dy=alt.ExprRef("datum.value > datum.shown ? 12 : -11")).encode(x=x, y=y))
    runs = chart(rows.select("run", "at", "value", "shown")).transform_calculate(case=constant(name)).encode(x=x, y=y)
    dots = runs.mark_point(
        filled=True,
        size=alt.ExprRef(f"datum.value != datum.shown ? 70 : {36 if rows.height < 100 else 12}"),
        color=BLUE,
        opacity=0.7,
        shape=alt.ExprRef(
            "datum.value > datum.shown ? 'triangle-up' : datum.value < datum.shown ? 'triangle-down' : 'circle'"
        ),
    )
    if rows.height > _DENSE_RUNS:  # They would bury the levels, so unseen twins take the hover on top.
        marks.insert(0, dots)
        dots = runs.mark_point(filled=True, size=20, opacity=0)
    marks.append(dots.encode(tooltip=tooltips(rows, case="Case", run="Run", value=axis_title("Median", symbol))))
    return Plot(marks=marks, x=x_axis, y=y_axis, width=640, height=140, title=titled(name))


def _along_time(rows: pl.DataFrame) -> tuple[pl.DataFrame, str, Axis]:
    """Adds where each run is `at`, and that as a `share` of the axis. With it come that column's type, and the axis."""
    # Runs that were ingested together have times that say nothing.
    span = rows.select((pl.max("placed_at") - pl.min("placed_at")).dt.total_hours()).item()
    if span > 1 and rows["placed_at"].n_unique() > rows.height / 2:
        at, place = pl.col("placed_at").dt.strftime("%Y-%m-%dT%H:%M:%SZ"), pl.col("placed_at").dt.epoch("s")
        dates = "%Y-%m-%d" if span > 120 else "%m-%d %H:%M"
        ticks = alt.Axis(format=dates, tickCount=6, grid=False, labelOverlap=True, labelSeparation=8)
        x, axis = "at:T", Axis(None, alt.Scale(type="utc", padding=8), ticks)
    else:
        at = place = pl.col("turn")
        ticks = alt.Axis(tickCount=min(rows.height - 1, 8), grid=False)
        x, axis = "at:Q", Axis("Run, in order", alt.Scale(zero=False, nice=False, padding=8), ticks)
    return rows.with_columns(at=at, share=(place - place.min()) / (place.max() - place.min())), x, axis


def _steps(steps: pl.DataFrame, x: str, symbol: str) -> list[alt.Chart]:
    """A rule for each step, under its change."""
    changes = [
        (f"{number(before)} → {number(after)}" if ratio is None else f"{ratio - 1:+.1%}")
        + " pending" * (verdict == "pending")
        for before, after, ratio, verdict in steps.select("before", "after", "ratio", "verdict").rows()
    ]
    steps = steps.select(
        "at", "share", "run", "before", "after", "verdict", text=pl.Series(changes), weight=pl.col("ratio").log().abs()
    )
    before, after = axis_title("Level before", symbol), axis_title("Level after", symbol)
    tips = tooltips(steps, run="Step at run", text="Change", before=before, after=after, verdict="Verdict")
    return [
        chart(steps).mark_rule(color=GREY, strokeDash=[4, 3], strokeWidth=1.5).encode(x=x, tooltip=tips),
        _labels(steps, y=0, dy=-7).encode(x=x, tooltip=tips),
    ]


def _labels(rows: pl.DataFrame, **position: Any) -> alt.Chart:
    """Each row's `text`, shown only where the panel is wide enough to keep it clear of those with more `weight`."""
    rows = rows.sort("weight", descending=True, maintain_order=True).with_row_index("rank")
    rows = rows.with_columns(pixels=pl.col("text").str.len_chars() * _CHARACTER_PIXELS)
    share, other = pl.col("share"), pl.col("share_right")
    # A label slides with its share of the axis, from starting at its mark to ending there. So it stays in the panel.
    facing = pl.when(share < other).then(1 - share).otherwise(share)
    other_facing = pl.when(share < other).then(other).otherwise(1 - other)
    reach = pl.col("pixels") * facing + pl.col("pixels_right") * other_facing
    clear_from = (16 + reach / (share - other).abs()).filter(pl.col("rank_right") < pl.col("rank")).max()
    needs = rows.join(rows, how="cross").group_by("rank").agg(least_width=clear_from.fill_null(0).ceil())
    rows = rows.join(needs, on="rank", maintain_order="left").filter(pl.col("least_width").is_finite())
    return chart(rows.drop("rank", "weight")).mark_text(
        text=alt.ExprRef("item.mark.group.width >= datum.least_width ? datum.text : ''"),
        dx=alt.ExprRef("(0.5 - datum.share) * datum.pixels"),
        **position,
    )
