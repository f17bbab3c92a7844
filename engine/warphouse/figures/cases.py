"""The figure of any metric against any parameter."""

import json
from typing import Any

import altair as alt
import polars as pl

from warphouse.analyses.cases import NATURAL_ORDER, CaseFilter
from warphouse.errors import choose, counted
from warphouse.figures.data import Chart, Data, chart, heading, in_order
from warphouse.figures.scales import axis_title, fitting_axis, labels, scaled
from warphouse.figures.theme import panel_title, series

_MOST_PANELS, _MOST_SUBJECTS = 12, 40
_LEADING_METRICS = ("gpu_time", "real_time", "duration", "time", "throughput")
_ONLY_DESCRIBE = ("benchmark", "Device", "repeats", "iterations", "min_time")


def cases(data: Data) -> Chart:
    options = data.options
    chosen = data.filter().resolved(data.session, data.runs)
    among = "run = $run" if len(data.runs) == 1 else "list_contains($runs, run)"
    family, metric, unit = _most_telling(data, chosen)
    rows = data.rows(
        f"""SELECT run, subject, label, n, coalesce(mean, median) AS value, stddev, to_json(parameters)::VARCHAR AS parameters
            FROM case_stats WHERE {among} AND family = $family AND metric = $metric AND unit = $unit AND {chosen.condition()}
            ORDER BY {NATURAL_ORDER}, run""",
        family=family,
        metric=metric,
        unit=unit,
        **chosen.params,
    )
    parameters = rows["parameters"].str.json_decode(pl.Struct(dict.fromkeys(_names(rows), pl.String))).struct.unnest()
    x = choose("parameter", options.x, [*parameters.columns, "subject"]) if options.x else _default_x(parameters)
    rows, symbol = scaled(rows.drop("parameters"), unit, value="value", stddev="stddev")
    legend = data.legend()
    rows = rows.with_columns(
        series=pl.col("run").replace_strict(legend),
        low=pl.when(pl.col("value") > pl.col("stddev")).then(pl.col("value") - pl.col("stddev")).otherwise("value"),
        high=pl.col("value") + pl.col("stddev").fill_null(0),
    )
    marks, title = series(list(legend.values()), "Run"), axis_title(metric, symbol)
    notes = ["Means, with one deviation either way." if rows["stddev"].count() else ""]
    if x not in parameters:
        shown = rows.filter(pl.col("subject").is_in(in_order(rows, "subject")[:_MOST_SUBJECTS]))
        notes += [f"The first {_MOST_SUBJECTS} subjects; --subject picks others."] * (shown.height < rows.height)
        panel = _by_name(shown.with_columns(x=labels(shown["label"])), title, marks)
        return alt.vconcat(panel, title=heading(f"{metric} by subject", " ".join(notes)))
    has_x = parameters[x].is_not_null()
    if without := rows.filter(~has_x)["subject"].n_unique():
        notes.append(f"Left out: {counted(without, 'subject')} with no {x}.")
    rows, parameters = rows.filter(has_x), parameters.filter(has_x)
    rows = rows.with_columns(x=parameters[x], panel=_panel_names(parameters, x, rows))
    groups = rows.partition_by("panel")
    notes += [f"{_MOST_PANELS} of {len(groups):,} panels; --subject picks others."] * (len(groups) > _MOST_PANELS)
    panels = [
        (_by_number(own, x, title, marks) if _is_number(own["x"]) else _by_name(own, title, marks)).properties(
            width=300 if len(groups) > 1 else 520, title=panel_title(own["panel"][0], limit=360)
        )
        for own in groups[:_MOST_PANELS]
    ]
    return alt.concat(*panels, columns=2, title=heading(f"{metric} against {x}", " ".join(notes).strip()))


def _most_telling(data: Data, chosen: CaseFilter) -> tuple[str, str, str]:
    """One family, metric and unit: a benchmark's time before all else."""
    found = data.session.all(
        f"""SELECT family, metric, unit FROM _case_statistics($runs, $families) WHERE {chosen.condition()} GROUP BY 1, 2, 3
            ORDER BY family NOT IN ('benchmarks', 'tables'), list_position($leading, metric), unit <> 's', count(*) DESC, 1, 2, 3
            LIMIT 1""",
        runs=data.runs,
        leading=list(_LEADING_METRICS),
        **chosen.params,
    )
    if not found:
        raise data.nothing("no case passes the filters")
    return found[0]


def _names(rows: pl.DataFrame) -> list[str]:
    return list({name: 0 for text in rows["parameters"].unique(maintain_order=True) for name in json.loads(text)}) or [
        ""
    ]


def _is_number(values: pl.Series) -> bool:
    return values.cast(pl.Float64, strict=False).is_finite().sum() == values.count()


def _default_x(parameters: pl.DataFrame) -> str:
    """The numeric parameter with the most values."""
    numeric = [each for each in parameters if _is_number(each) and each.name not in _ONLY_DESCRIBE]
    best = max(numeric, key=lambda each: each.drop_nulls().n_unique(), default=None)
    return best.name if best is not None and best.drop_nulls().n_unique() > 1 else "subject"


def _panel_names(parameters: pl.DataFrame, x: str, rows: pl.DataFrame) -> pl.Series:
    """What else tells subjects apart. A parameter that follows from x and those before it makes no panels."""
    telling: list[str] = []
    for name in parameters.columns:
        leads = name in ("benchmark", "kernel") and name != x
        if leads or parameters.n_unique({x, *telling, name}) > parameters.n_unique([x, *telling]):
            telling.append(name)
    words = [
        pl.lit(f"{name}=" if _is_number(parameters[name]) else "") + pl.nth(parameters.get_column_index(name))
        for name in telling
    ]
    names = parameters.with_columns(_panel=pl.concat_str([pl.lit(""), *words], separator=" ", ignore_nulls=True))[
        "_panel"
    ]
    placed = rows.select("run", "subject", panel=names.str.strip_chars(), x=parameters[x])
    turn = pl.col("subject").rank("dense").over("panel", "x")
    return placed.select(pl.when(turn > 1).then(pl.format("{} #{}", "panel", turn)).otherwise("panel")).to_series()


def _tips(title: str) -> list[str | alt.Tooltip]:
    return [alt.Tooltip("label:N", title="subject"), "series:N", alt.Tooltip("value:Q", title=title), "stddev:Q", "n:Q"]


def _by_number(rows: pl.DataFrame, name: str, title: str, marks: dict[str, Any]) -> Chart:
    rows = rows.drop("subject", "run", "panel").with_columns(pl.col("x").cast(pl.Float64))
    base = chart(rows).encode(
        x=alt.X("x:Q", title=axis_title(name, None), **fitting_axis(rows["x"])), color=marks["color"]
    )
    # A line through zero would bend on a logarithmic axis.
    from_zero = [0.0] * bool((rows["x"] <= 0).any())
    y = alt.Y("value:Q", title=title, **fitting_axis([*from_zero, *rows["low"], *rows["high"]]))
    layers = (
        base.mark_line(strokeWidth=1.6).encode(y=y),
        base.mark_rule().encode(y=alt.Y("low:Q", title=title), y2="high:Q"),
        base.mark_point(size=50, opacity=1, strokeWidth=1.6).encode(y=y, shape=marks["shape"], tooltip=_tips(title)),
    )
    return alt.layer(*layers).properties(height=200)


def _by_name(rows: pl.DataFrame, title: str, marks: dict[str, Any]) -> Chart:
    rows = rows.drop("subject", "run")
    y = alt.Y("x:N", title=None, sort=in_order(rows, "x"), axis=alt.Axis(grid=True, ticks=False, labelPadding=6))
    base = chart(rows).encode(y=y, color=marks["color"])
    x = alt.X("value:Q", title=title, **fitting_axis([*rows["low"], *rows["high"]], zero=True))
    layers = (
        base.mark_point(size=60, opacity=1, strokeWidth=1.6).encode(x=x, shape=marks["shape"], tooltip=_tips(title)),
        base.mark_rule().encode(x=alt.X("low:Q", title=title), x2="high:Q"),
    )
    return alt.layer(*layers).properties(width=440, height=alt.Step(20))
