"""The figure of any metric against any parameter."""

import json

import polars as pl

from warphouse.analyses import cases as analysis
from warphouse.errors import choose, listed
from warphouse.figures.data import Data, in_order
from warphouse.figures.design import Design, Grid, Panel, titled
from warphouse.figures.panels import Look, along, by_name, cut_note, side_by_side
from warphouse.figures.scales import axis_title, labels, scaled
from warphouse.figures.theme import (
    series,
)

_MOST_PANELS, _MOST_BENCHMARKS, _MOST_SUBJECTS = 12, 60, 60
_DRAWN = ["label", "series", "n", "x", "value", "stddev", "low", "high"]
_ONLY_DESCRIBE = ("benchmark", "Device", "repeats", "iterations", "min_time")


def cases(data: Data) -> Design:
    chosen = data.filter().resolved(data.session, data.runs)
    if not (telling := analysis.most_telling(data.session, data.runs, chosen)):
        raise data.nothing("no case passes the filters")
    family, metric, unit = telling
    rows = data.rows(analysis.of_metric(data.runs, chosen, family, metric, unit))
    parameters = rows["parameters"].str.json_decode(pl.Struct(dict.fromkeys(_names(rows), pl.String))).struct.unnest()
    x = choose("parameter", data.options.x, [*parameters.columns, "subject"]) if data.options.x else None
    rows, symbol = scaled(rows.drop("parameters"), unit, value="value", stddev="stddev")
    legend = data.legend()
    rows = _placed(rows, parameters, x).with_columns(
        series=pl.col("run").replace_strict(legend),
        low=pl.col("value") - pl.col("stddev").fill_null(0),
        high=pl.col("value") + pl.col("stddev").fill_null(0),
    )
    title = axis_title(metric, symbol)
    look = Look(title, series(list(legend.values()), "Run"), _tips(title, symbol))
    notes = ["Means, with one deviation either way."] * bool(rows["stddev"].count())
    grids: list[Grid] = []
    shown: list[pl.DataFrame] = []
    with_x, named = rows.filter(pl.col("x").is_not_null()), rows.filter(pl.col("x").is_null())
    if groups := with_x.partition_by("benchmark", "panel"):
        shown = _some_of_each(groups)
        notes += [f"{len(shown)} of {len(groups):,} panels; --subject picks others."] * (len(shown) < len(groups))
        grids.append(side_by_side([_panel(own, look) for own in shown]))
    if named.height:
        first = named.filter(pl.col("subject").is_first_distinct().cum_sum() <= _MOST_SUBJECTS)
        notes += [f"The first {_MOST_SUBJECTS} subjects; --subject picks others."] * (first.height < named.height)
        panel = by_name(first.with_columns(x=labels(first["label"]))[_DRAWN], look, titled("By subject"))
        grids.append(Grid([panel]))
        shown.append(first)
    x_names = in_order(with_x, "x_name")
    text = f"{metric} against {listed(x_names, 3)}" if x_names else f"{metric} by subject"
    return Design(titled(text, " ".join(notes), cut_note(pl.concat(shown, how="diagonal"))), grids)


def _placed(rows: pl.DataFrame, parameters: pl.DataFrame, x: str | None) -> pl.DataFrame:
    """Adds each row's x and panel. Each benchmark has axes of its own, and a subject with no x has no panel."""
    benchmark = parameters.get_column("benchmark", default=pl.repeat("", rows.height, eager=True))
    rows = rows.with_columns(benchmark=pl.lit("") if x else benchmark).with_row_index("row")
    placed = []
    for own in rows.partition_by("benchmark"):
        its = parameters[own["row"]]
        if (name := x or _default_x(its)) in its:
            lined = own.with_columns(x_name=pl.lit(name), x=its[name], panel=_panel_names(its, name, own))
            # A size that follows from the other parameters gives panels of one point.
            own = lined if x or lined.n_unique(["panel", "x"]) > lined["panel"].n_unique() else own
        placed.append(own)
    no_rows = pl.DataFrame(schema=dict.fromkeys(("x_name", "x", "panel"), pl.String))
    return pl.concat([*placed, no_rows], how="diagonal")


def _some_of_each(groups: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Every benchmark gets a panel before any gets a second."""
    benchmarks = pl.DataFrame({"name": [own["benchmark"][0] for own in groups]}).with_row_index()
    most = min(max(_MOST_PANELS, benchmarks["name"].n_unique()), _MOST_BENCHMARKS)
    in_turn = benchmarks.sort(pl.col("index").rank().over("name"), "index")
    return [groups[index] for index in in_turn["index"].head(most).sort()]


def _panel(rows: pl.DataFrame, look: Look) -> Panel:
    x_name = rows["x_name"][0]
    title = titled(rows["panel"][0] or f"By {x_name}")
    if _is_number(rows["x"]):
        return along(rows[_DRAWN], x_name, look, title)
    return by_name(rows[_DRAWN].with_columns(x=labels(rows["x"])), look, title)


def _tips(title: str, symbol: str) -> dict[str, str]:
    deviation, low, high = (axis_title(name, symbol) for name in ("Deviation", "Bar from", "Bar to"))
    names = {"label": "Subject", "series": "Run"}
    return names | {"value": title, "stddev": deviation, "low": low, "high": high, "n": "Samples"}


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
