"""The figure of what changed between two runs."""

import math

import altair as alt
import polars as pl

from warphouse.analyses.compare import Rule
from warphouse.analyses.compare import compare as compare_sides
from warphouse.figures.data import Chart, Data, chart, heading, in_order
from warphouse.figures.scales import labels, log_axis
from warphouse.figures.theme import BLUE, GREY, ORANGE, PURPLE, VERMILION
from warphouse.render import comparison as words

_MOST_CASES = 30
_MARKS = {
    "worse": (VERMILION, "triangle-up"),
    "better": (BLUE, "triangle-down"),
    "changed": (PURPLE, "square"),
    "undecided": (ORANGE, "diamond"),
    "same": (GREY, "circle"),
}


def _weightiest(cases: pl.DataFrame, margin: float) -> pl.DataFrame:
    """The changes beyond the margin, filled up to a dozen with the largest of the rest."""
    size, verdict = pl.col("ratio").log().abs(), pl.col("verdict")
    shown = cases.filter((size > math.log1p(margin)) | (size.rank("ordinal", descending=True) <= 12))
    is_vague = (verdict == "undecided") & ~pl.col("suspect")
    shown = shown.sort(verdict == "same", is_vague, -size, maintain_order=True).head(_MOST_CASES)
    names = pl.Series("name", map(words.case_name, shown.iter_rows(named=True)))
    return shown.select(names, "ratio", "ratio_low", "ratio_high", "base_n", "new_n", series="verdict")


def compare(data: Data) -> Chart:
    rule = Rule(data.options.settings.overridden(data.options.margin), data.filter())
    sides = data.options.sides
    comparison = data.options.comparison or compare_sides(data.session, sides[0], sides[1], rule)
    margin, cases = comparison.settings.margin, comparison.frame().filter(pl.col("ratio") > 0)
    if cases.is_empty():
        raise data.nothing("no case has a ratio")
    rows = _weightiest(cases, margin)
    data.queries.append((comparison.query, rows))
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
            "short:N",
            sort=in_order(rows, "short"),
            title=None,
            axis=alt.Axis(ticks=False, grid=True, labelPadding=6, labelLimit=420),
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
    left_out = f" The {rows.height} weightiest of {cases.height:,} cases." if cases.height > rows.height else ""
    title = heading(words.title(comparison), f"With 90% intervals. The band is the margin.{left_out}")
    return alt.layer(*layers).properties(width=420, height=alt.Step(19), title=title)
