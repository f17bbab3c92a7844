"""The figure of what changed between two runs."""

import math
from typing import Any

import altair as alt
import polars as pl

from warphouse.analyses.compare import Rule
from warphouse.analyses.compare import compare as compare_sides
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Axis, Design, Legend, Listing, titled
from warphouse.figures.scales import labels, log_axis
from warphouse.figures.theme import (
    BLUE,
    GREY,
    ORANGE,
    PURPLE,
    VERMILION,
)
from warphouse.figures.tooltips import tooltips
from warphouse.render import comparison as words
from warphouse.units import quantity

_MOST_CASES = 30
_MARKS = {
    "worse": (VERMILION, "triangle-up"),
    "better": (BLUE, "triangle-down"),
    "changed": (PURPLE, "square"),
    "undecided": (ORANGE, "diamond"),
    "same": (GREY, "circle"),
}
_TIPS = {"name": "Case", "series": "Verdict", "change": "Change", "interval": "90% interval", "sides": "Base → new"}


def compare(data: Data) -> Design:
    rule = Rule(data.options.settings.overridden(data.options.margin), data.filter())
    sides = data.options.sides
    comparison = data.options.comparison or compare_sides(data.session, sides[0], sides[1], rule)
    margin, cases = comparison.settings.margin, comparison.frame().drop_nulls(["base", "new"])
    if cases.is_empty():
        raise data.nothing("no case has a value on both sides")
    shown = _weightiest(cases, margin)
    data.queries.append((comparison.query, shown.select("name", "base", "new", "unit", "verdict", "^ratio.*$")))
    least, most = _extent(shown, margin)
    rows = _placed(shown, least, most)
    verdicts = [verdict for verdict in _MARKS if verdict in rows["series"]]
    colours, shapes = (Legend(verdicts, [_MARKS[each][at] for each in verdicts], "Verdict") for at in (0, 1))
    base = chart(rows).encode(y="short:N", tooltip=tooltips(rows, **_TIPS))
    band = chart(pl.DataFrame({"low": [1 / (1 + margin)], "high": [1 + margin]}))
    marks = [
        band.mark_rect(color=GREY, opacity=0.18).encode(x="low:Q", x2="high:Q"),
        base.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q", color="series:N"),
    ]
    for end, side, inward in (("low", "left", 1), ("high", "right", -1)):
        cut = base.transform_filter(f"datum.cut_{end}").encode(x=f"{end}:Q")
        if rows.drop_nulls("ratio")[f"cut_{end}"].count():
            arrows = cut.mark_point(shape=f"triangle-{side}", filled=True, size=70, opacity=1)
            marks.append(arrows.transform_filter("datum.ratio").encode(color="series:N"))
        if rows[f"cut_{end}"].count():
            beside: dict[str, Any] = {"align": side, "dx": 8 * inward, "dy": alt.ExprRef("datum.ratio ? 8 : 0")}
            marks.append(cut.mark_text(**beside).encode(text=alt.Text(f"cut_{end}:N")))
    points = base.mark_point(filled=True, size=80, opacity=1)
    marks.append(points.encode(x="at:Q", color="series:N", shape="series:N"))
    notes = ["With 90% intervals. The band is the margin."]
    notes += [f"The {rows.height} weightiest of {cases.height:,} cases."] * (cases.height > rows.height)
    is_off = rows["ratio"].is_null()
    is_cut = rows["cut_low"].is_not_null() | rows["cut_high"].is_not_null()
    cuts = ["An arrow marks an interval that goes on to the value written by it."] * (is_cut & ~is_off).any()
    cuts += ["A change from, to or below 0 has no ratio, and stands at the edge."] * is_off.any()
    panel = Listing(
        marks=marks,
        x=_change_axis(least, most),
        names=in_order(rows, "short"),
        step=22,
        has_grid=True,
        width=420,
        legends={"color": colours, "shape": shapes},
    )
    return Design.of(titled(words.title(comparison), " ".join(notes), *cuts), panel)


def _change_axis(least: float, most: float) -> Axis:
    title = "Change from the base"
    if most / least <= 4:
        ticks = alt.Axis(labelExpr="format(datum.value - 1, '+,.3~%')", tickCount=6, labelSeparation=4)
        return Axis(title, alt.Scale(domain=[least, most], nice=False, zero=False), ticks)
    axis = log_axis(title, least, most)
    axis.ticks.labelExpr = "format(datum.value, ',~r') + '×'"
    return axis


def _weightiest(cases: pl.DataFrame, margin: float) -> pl.DataFrame:
    """The changes beyond the margin, filled up to a dozen with the largest of the rest. Off the scale, ratio is null."""
    ratio, verdict = pl.col("ratio"), pl.col("verdict")
    on_scale = pl.when(pl.col("base") == pl.col("new")).then(1.0).when(ratio > 0, ratio.is_finite()).then(ratio)
    cases = cases.with_columns(ratio=on_scale)
    size = ratio.log().abs().fill_null(math.inf)
    shown = cases.filter((size > math.log1p(margin)) | (size.rank("ordinal", descending=True) <= 12))
    is_vague = (verdict == "undecided") & ~pl.col("suspect")
    # Many counts that leave zero must not crowd out every other change.
    is_surplus = ratio.is_null() & (ratio.is_null().cum_sum() > _MOST_CASES // 2)
    shown = shown.sort(verdict == "same", is_vague, is_surplus, -size, maintain_order=True).head(_MOST_CASES)
    shown = shown.with_columns(name=pl.Series(map(words.case_name, shown.iter_rows(named=True))))
    repeat = pl.int_range(1, pl.len() + 1).over("name")
    return shown.with_columns(name=pl.when(repeat > 1).then(pl.format("{} #{}", "name", repeat)).otherwise("name"))


def _extent(cases: pl.DataFrame, margin: float) -> tuple[float, float]:
    """Room for the margin, every ratio, and the intervals that would not squeeze the others."""
    cases = cases.drop_nulls("ratio")
    ratios = [*cases["ratio"], 1 / (1 + margin), 1 + margin]
    reach = (max(ratios) / min(ratios)) ** 0.5
    ends = pl.concat([cases["ratio_low"], cases["ratio_high"]])
    fitting = [*ratios, *ends.filter(ends.is_between(min(ratios) / reach, max(ratios) * reach))]
    pad = max((max(fitting) / min(fitting)) ** 0.1, 1.002)
    return min(fitting) / pad, max(fitting) * pad


def _placed(cases: pl.DataFrame, least: float, most: float) -> pl.DataFrame:
    rows = pl.DataFrame([_row(case, least, most) for case in cases.iter_rows(named=True)])
    return rows.with_columns(short=labels(rows["name"])).sort("at", descending=True, maintain_order=True)


def _row(case: dict[str, Any], least: float, most: float) -> dict[str, Any]:
    """Where a case's point and interval are drawn, and in cut_low and cut_high what lies beyond either edge."""
    ratio, low, high = case["ratio"], case["ratio_low"], case["ratio_high"]
    sides = " → ".join(quantity(case[side], case["unit"]) for side in ("base", "new"))
    row = {"name": case["name"], "series": case["verdict"], "ratio": ratio, "sides": sides, "interval": "none"}
    row |= {"cut_low": None, "cut_high": None}
    if ratio is None:
        edge, cut = (most, "cut_high") if case["new"] > case["base"] else (least, "cut_low")
        return row | {"at": edge, "low": edge, "high": edge, "change": "off the scale", cut: f"{sides}, off the scale"}
    row |= {"at": ratio, "low": ratio, "high": ratio, "change": _change(ratio)}
    if low is None or high is None:
        return row
    return row | {
        "low": max(low, least),
        "high": min(high, most),
        "interval": f"{_change(low)} to {_change(high)}",
        "cut_low": _change(low) if low < least else None,
        "cut_high": _change(high) if high > most else None,
    }


def _change(ratio: float) -> str:
    return quantity(ratio, "change") if abs(ratio) < 1000 else f"{ratio:.3g}×"
