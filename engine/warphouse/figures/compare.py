"""Figures of what changed: between two runs, and over time."""

from typing import Any

import altair as alt
import polars as pl

from warphouse.analyses.cases import Filter
from warphouse.analyses.compare import NAME, Comparison, Rule, margin_fraction
from warphouse.analyses.history import FEWEST_RUNS, History
from warphouse.figures.data import Chart, Data, chart, heading, in_order
from warphouse.figures.scales import axis_title, labels, log_axis, scaled
from warphouse.figures.theme import BLUE, GREY, ORANGE, PURPLE, VERMILION, panel_title

_MOST_CASES, _MOST_SERIES, _MOST_RUNS = 30, 8, 2000
_MARKS = {
    "worse": (VERMILION, "triangle-up"),
    "better": (BLUE, "triangle-down"),
    "changed": (PURPLE, "square"),
    "undecided": (ORANGE, "diamond"),
    "same": (GREY, "circle"),
}


def _filter(data: Data) -> Filter:
    return Filter(data.options.family, data.options.subject, [data.options.metric] if data.options.metric else ())


def compare(data: Data) -> Chart:
    margin = margin_fraction(data.options.margin or "2%")
    comparison = data.options.comparison or Comparison(
        data.session, data.runs[:1], data.runs[1:], Rule(margin, chosen=_filter(data))
    )
    rows = data.of(
        comparison.query(
            f"""SELECT {NAME} AS name,
                   verdict AS series, ratio, ratio_low, ratio_high, base_n, new_n, count(*) OVER () AS cases
            FROM compared WHERE ratio > 0
            QUALIFY abs(ln(ratio)) > ln(1 + $margin) OR row_number() OVER (ORDER BY abs(ln(ratio)) DESC, name) <= 12
            ORDER BY verdict = 'same', verdict = 'undecided' AND NOT suspect, abs(ln(ratio)) DESC, subject, metric
            LIMIT {_MOST_CASES}"""
        ),
        "no case has a ratio",
    )
    rows = rows.sort("ratio", descending=True, maintain_order=True)
    repeat = pl.int_range(1, pl.len() + 1).over("name")
    rows = rows.with_columns(name=pl.when(repeat > 1).then(pl.format("{} #{}", "name", repeat)).otherwise("name"))
    rows = rows.with_columns(short=labels(rows["name"], 56))
    # A wild interval must not squeeze the others.
    least, most = min(*rows["ratio"], 1 / (1 + margin)), max(*rows["ratio"], 1 + margin)
    pad = max((most / least) ** 0.12, 1.002)
    domain = [least / pad, most * pad]
    rows = rows.with_columns(low=pl.col("ratio_low").clip(*domain), high=pl.col("ratio_high").clip(*domain))
    if most / least > 3:
        scale, axis = log_axis(*domain).values()
        axis.labelExpr = "format(datum.value, ',~r') + '×'"
    else:
        scale = alt.Scale(domain=domain, nice=False, zero=False)
        axis = alt.Axis(labelExpr="format(datum.value - 1, '+,.3~%')", tickCount=6)

    def x(column: str) -> alt.X:
        return alt.X(f"{column}:Q", title="Change from the base", scale=scale, axis=axis)

    verdicts = [verdict for verdict in _MARKS if verdict in rows["series"]]
    colours, shapes = (alt.Scale(domain=verdicts, range=[_MARKS[each][at] for each in verdicts]) for at in (0, 1))
    base = chart(rows).encode(
        y=alt.Y(
            "short:N", sort=in_order(rows, "short"), title=None, axis=alt.Axis(ticks=False, grid=True, labelPadding=6)
        ),
        color=alt.Color("series:N", title="Verdict", scale=colours),
    )
    ratios = (alt.Tooltip(f"{name}:Q", format=".4f") for name in ("ratio", "ratio_low", "ratio_high"))
    tips = [alt.Tooltip("name:N", title="case"), alt.Tooltip("series:N", title="verdict"), *ratios]
    band = chart(pl.DataFrame({"low": [1 / (1 + margin)], "high": [1 + margin]}))
    layers = (
        band.mark_rect(color=GREY, opacity=0.18).encode(x=x("low"), x2="high:Q"),
        base.mark_rule(strokeWidth=2).encode(x=x("low"), x2="high:Q"),
        base.mark_point(filled=True, size=80, opacity=1).encode(
            x=x("ratio"), shape=alt.Shape("series:N", title="Verdict", scale=shapes), tooltip=tips
        ),
    )
    left_out = f" The {rows.height} weightiest of {rows['cases'][0]:,} cases." if rows["cases"][0] > rows.height else ""
    title = heading(comparison.title, f"With 90% intervals. The band is the margin.{left_out}")
    return alt.layer(*layers).properties(width=420, height=alt.Step(19), title=title)


def history(data: Data) -> Chart:
    options = data.options
    found = History.of(
        data.session, data.runs, options.label, options.by, margin_fraction(options.margin or "2%"), _filter(data)
    )
    key = "hash(family, subject, metric, unit, by_value)::VARCHAR AS key"
    steps = data.of(
        found.query(
            f"SELECT {key}, run, before, after, ratio, verdict, runs_before, runs_after FROM {{steps}} ORDER BY ALL"
        )
    )
    weights = steps.group_by("key").agg(pl.col("ratio").log().abs().fill_nan(None).max().fill_null(9))
    stepped = weights.sort("ratio", "key", descending=True)["key"].head(_MOST_SERIES).to_list()
    query = found.query(
        f"""SELECT * EXCLUDE (place, runs, longest), max(place) OVER () AS cases FROM (
                SELECT *, dense_rank() OVER (ORDER BY list_position($stepped::VARCHAR[], key), runs DESC, name, key) AS place
                FROM (SELECT *, max(runs) OVER () AS longest FROM (
                    SELECT {key}, concat_ws(' · ', label, metric, by_value) AS title, unit, run, measured_at, sequence, value,
                           count(*) OVER own AS runs, min(title) OVER own AS name
                    FROM {{points}} WINDOW own AS (PARTITION BY key)
                )) WHERE runs >= least(longest, {FEWEST_RUNS}) AND runs > 1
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
    return alt.vconcat(*panels, title=heading("History", " ".join(notes)))


def _levels(rows: pl.DataFrame) -> pl.DataFrame:
    """The two ends of the level on each side of each step; with no step, of the median."""
    spans = [
        span
        for step in rows.drop_nulls("verdict").iter_rows(named=True)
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
    marked = rows.drop_nulls("verdict").select(
        "at", "run", "verdict", change=words.fill_null(""), row=pl.int_range(pl.len()) % 3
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
