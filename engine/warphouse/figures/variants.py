"""The figures of variants side by side."""

from dataclasses import replace
from typing import Any

import polars as pl

from warphouse.analyses import variants as analysis
from warphouse.analyses.compare import Rule
from warphouse.analyses.variants import Variants
from warphouse.errors import UsageError
from warphouse.figures.data import Data, in_order
from warphouse.figures.design import Design, Grid, titled
from warphouse.figures.panels import Look, along, by_name, cut_note, side_by_side
from warphouse.figures.scales import axis_title, labels, scaled
from warphouse.figures.theme import (
    series,
)
from warphouse.render.text import visible

_MOST_PANELS, _MOST_SETTINGS = 12, 40


def variants(data: Data) -> Design:
    answer, rows = _answer(data)
    first = _first(answer)
    rows, symbol = scaled(rows, first["unit"], value="value")
    # The verdict's interval is that of the ratio to the baseline, which so has none of its own.
    value, ratio = pl.col("value"), pl.when(pl.col("ratio") > 0).then("ratio")
    rows = rows.with_columns(
        **{end: (value * pl.col(f"ratio_{end}") / ratio).fill_null(value) for end in ("low", "high")}
    )
    title = f"{first['metric']} by {answer.parameter}"
    return _figure(rows, _look(rows, answer, first["metric"], symbol), title, _note(rows, answer))


def variant_ratios(data: Data) -> Design:
    answer, rows = _answer(data)
    first = _first(answer)
    baseline = f"{answer.parameter}={answer.baseline}" if answer.baseline[0].isdigit() else answer.baseline
    look = replace(_look(rows, answer, f"Ratio to {baseline}", "×"), reference=1.0)
    rows = rows.filter(pl.col("ratio").is_not_null(), pl.col("verdict") != "baseline")
    if rows.is_empty():
        raise data.nothing(f"no variant has a setting in common with {answer.baseline}")
    rows = rows.with_columns(
        value="ratio", low=pl.coalesce("ratio_low", "ratio"), high=pl.coalesce("ratio_high", "ratio")
    )
    return _figure(rows, look, f"{first['metric']} against {baseline}", _note(rows, answer))


def _answer(data: Data) -> tuple[Variants, pl.DataFrame]:
    """The comparison, and the rows of its leading metric."""
    options = data.options
    if not (answer := options.variants):
        if not options.by:
            raise UsageError("name what the variants differ in with --by. `warphouse variants RUN` lists the choices.")
        rule = Rule(options.settings.overridden(options.margin, None), data.filter())
        answer = analysis.variants(data.session, data.runs, options.by, options.baseline, rule)
    first = _first(answer)
    rows = data.session.frame(analysis.drawn(first["family"], first["metric"], first["unit"]))
    data.queries.append((answer.query, rows))
    return answer, rows


def _first(answer: Variants) -> dict[str, Any]:
    return replace(answer.rows, values=answer.rows.values[:1]).records()[0]


def _look(rows: pl.DataFrame, answer: Variants, name: str, unit: str) -> Look:
    title, low, high = (axis_title(each, unit) for each in (name, "90% interval from", "90% interval to"))
    tips = {"series": answer.parameter, "setting": "Setting", "value": title, "low": low, "high": high}
    tips["verdict"] = "Verdict"
    return Look(title, series(in_order(rows.sort("position"), "series"), visible(answer.parameter)), tips)


def _note(rows: pl.DataFrame, answer: Variants) -> str:
    better, is_tested = _first(answer)["better"], (rows["low"] < rows["high"]).any()
    ranges = f"Bars are 90% intervals of the ratio to {answer.baseline}." if is_tested else "Single values, untested."
    return f"{better.capitalize()} is better. {ranges}" if better else ranges


def _figure(rows: pl.DataFrame, look: Look, title: str, note: str) -> Design:
    """Lines along the numeric parameter, with a panel for each setting of the rest. Other settings go by name."""
    is_line = pl.col("x").drop_nulls().n_unique().over("panel", "x_name") > 1
    rows = rows.with_columns(is_line=is_line & pl.col("x").is_not_null())
    lines, named = rows.filter("is_line"), rows.filter(~pl.col("is_line"))
    groups = lines.partition_by("panel", "x_name")
    drawn = groups[:_MOST_PANELS]
    kept = ["series", "setting", "verdict", "x", "value", "low", "high"]
    panels = [
        along(own[kept], own["x_name"][0], look, titled(own["panel"][0] or f"By {own['x_name'][0]}"), covering=lines)
        for own in drawn
    ]
    notes = [f"{_MOST_PANELS} of {len(groups):,} panels; --subject picks others."] * (len(groups) > _MOST_PANELS)
    grids = [replace(side_by_side(panels), shares_y=True)] if panels else []
    if named.height:
        shown = named.filter(pl.col("setting").is_first_distinct().cum_sum() <= _MOST_SETTINGS)
        notes += [f"The first {_MOST_SETTINGS} settings; --subject picks others."] * (shown.height < named.height)
        panel = by_name(shown.with_columns(x=labels(shown["setting"]))[kept], look, titled("By setting"))
        grids.append(Grid([panel]))
        drawn.append(shown)
    return Design(titled(title, note, *notes, cut_note(pl.concat(drawn))), grids)
