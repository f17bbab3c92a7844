"""The figure of cases over time, with their steps."""

from typing import Any

import altair as alt
import polars as pl

from warphouse.analyses.history import FEWEST_RUNS, History
from warphouse.figures.data import Chart, Data, chart, heading
from warphouse.figures.scales import axis_title, scaled
from warphouse.figures.theme import BLUE, GREY, VERMILION, panel_title

_MOST_SERIES, _MOST_RUNS = 8, 2000


def history(data: Data) -> Chart:
    options = data.options
    settings = options.settings.overridden(options.margin)
    found = History.of(data.session, data.runs, options.label, options.by, settings, data.filter())
    key = "hash(family, subject, metric, unit, by_value)::VARCHAR AS key"
    steps = data.of(
        found.query(
            f"SELECT {key}, run, before, after, ratio, verdict, runs_before, runs_after FROM {{steps}} ORDER BY ALL"
        )
    )
    weights = steps.group_by("key").agg(
        pl.col("ratio").log().abs().fill_nan(None).max().fill_null(9), confirmed=(pl.col("verdict") != "pending").any()
    )
    stepped = weights.sort("confirmed", "ratio", "key", descending=True)["key"].head(_MOST_SERIES).to_list()
    query = found.query(
        f"""SELECT * EXCLUDE (place, runs, longest), max(place) OVER () AS cases FROM (
                SELECT *, dense_rank() OVER (ORDER BY list_position($stepped::VARCHAR[], key), runs DESC, name, key) AS place
                FROM (SELECT *, max(runs) OVER () AS longest FROM (
                    SELECT {key}, concat_ws(' · ', label, metric, by_value) AS title, unit, run, measured_at, sequence, value,
                           count(*) OVER own AS runs, min(title) OVER own AS name
                    FROM {{points}} WINDOW own AS (PARTITION BY key)
                )) WHERE (runs >= least(longest, {FEWEST_RUNS}) AND runs > 1) OR list_contains($stepped::VARCHAR[], key)
            ) QUALIFY place <= {_MOST_SERIES} AND row_number() OVER (PARTITION BY key ORDER BY sequence DESC) <= {_MOST_RUNS}
            ORDER BY place, sequence"""
    )
    points = data.rows(query.sql, "no case is in two runs or more", **{**query.params, "stepped": stepped})
    panels = [_series(own, steps.filter(key=own["key"][0])) for own in points.drop("title").partition_by("key")]
    notes = ["Each run's median. Lines are the levels between steps."]
    notes += [f"{len(panels)} of {points['cases'][0]:,} cases, those with steps first."] * (
        points["cases"][0] > len(panels)
    )
    notes += [f"The latest {_MOST_RUNS:,} runs."] * any(points["key"].unique_counts() == _MOST_RUNS)
    more = [found.rule() if settings.path else "", found.mixed_machines(data.session) or ""]
    return alt.vconcat(*panels, title=heading("History", " ".join(notes), *more))


def _levels(rows: pl.DataFrame) -> pl.DataFrame:
    """The two ends of the level on each side of each confirmed step; with none, of the median."""
    spans = [
        span
        for step in rows.filter(pl.col("verdict") != "pending").iter_rows(named=True)
        for span in (
            (step["turn"] - step["runs_before"], step["turn"] - 1, step["before"]),
            (step["turn"], step["turn"] + step["runs_after"] - 1, step["after"]),
        )
    ] or [(1, rows.height, rows["value"].median())]
    ends = [
        (rows["at"][max(turn, 1) - 1], median, level)
        for level, (*turns, median) in enumerate(dict.fromkeys(spans))
        for turn in turns
    ]
    return pl.DataFrame(ends, ["at", "median", "level"], orient="row")


def _series(points: pl.DataFrame, steps: pl.DataFrame) -> Chart:
    name, unit = points["name"][0], points["unit"][0]
    rows = points.join(steps.drop("key"), on="run", how="left", maintain_order="left").with_row_index("turn", 1)
    rows, symbol = scaled(rows, unit, value="value", before="before", after="after")
    # Runs that were ingested together have times that say nothing.
    span = rows.select((pl.max("measured_at") - pl.min("measured_at")).dt.total_hours()).item()
    if span > 1 and rows["measured_at"].n_unique() > rows.height / 2:
        rows = rows.with_columns(at=pl.col("measured_at").dt.strftime("%Y-%m-%dT%H:%M:%SZ"))
        ticks = alt.Axis(format="%Y-%m-%d" if span > 120 else "%m-%d %H:%M", tickCount=6, grid=False, labelOverlap=True)
        x = alt.X("at:T", title=None, scale=alt.Scale(type="utc", padding=8), axis=ticks)
    else:
        rows = rows.with_columns(at="turn")
        x = alt.X(
            "at:Q",
            title="Run, in order",
            scale=alt.Scale(zero=False, nice=False, padding=8),
            axis=alt.Axis(tickCount=min(rows.height - 1, 8), grid=False),
        )
    # The axis fits the levels and their noise; points beyond stand on its edge as triangles.
    low, high = rows.select(
        low=pl.min_horizontal(pl.min("before"), pl.min("after"), pl.col("value").quantile(0.02, "higher")),
        high=pl.max_horizontal(pl.max("before"), pl.max("after"), pl.col("value").quantile(0.98, "lower")),
    ).row(0)
    reach = (high - low) * 1.5 or abs(high)
    rows = rows.with_columns(shown=pl.col("value").clip(low - reach, high + reach))
    y: dict[str, Any] = {
        "title": symbol or None,
        "scale": alt.Scale(zero=False, padding=14),
        "axis": alt.Axis(tickCount=5),
    }
    tips = ["run:N", alt.Tooltip("value:Q", title=axis_title("value", symbol))]
    dots = chart(rows.select("run", "at", "value", "shown")).mark_point(
        filled=True,
        size=36 if rows.height < 100 else 12,
        color=BLUE,
        opacity=0.7,
        shape=alt.ExprRef(
            "datum.value > datum.shown ? 'triangle-up' : datum.value < datum.shown ? 'triangle-down' : 'circle'"
        ),
    )
    words = pl.format(
        "{}{}%",
        pl.when(pl.col("ratio") > 1).then(pl.lit("+")).otherwise(pl.lit("")),
        ((pl.col("ratio") - 1) * 100).round(1),
    )
    pending = pl.when(pl.col("verdict") == "pending").then(pl.lit("pending"))
    marked = rows.drop_nulls("verdict").select(
        "at",
        "run",
        "verdict",
        change=pl.concat_str(words, pending, separator=" ", ignore_nulls=True),
        row=pl.int_range(pl.len()) % 3,
    )
    layers = [
        dots.encode(x=x, y=alt.Y("shown:Q", **y), tooltip=tips),
        chart(_levels(rows)).mark_line(color=VERMILION).encode(x=x, y=alt.Y("median:Q", **y), detail="level:N"),
    ]
    if marked.height:
        layers += [
            chart(marked)
            .mark_rule(color=GREY, strokeDash=[4, 3], strokeWidth=1.5)
            .encode(x=x, tooltip=["run:N", "change:N", "verdict:N"]),
            chart(marked)
            .mark_text(align="left", dx=3, y=alt.ExprRef("5 + 11 * datum.row"))
            .encode(x=x, text="change:N"),
        ]
    return alt.layer(*layers).properties(width=640, height=140, title=panel_title(name))
