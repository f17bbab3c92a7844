"""Figures of a shader diff. Better is blue and worse is vermilion, and a word or sign always says so too."""

import math

import altair as alt
import polars as pl

from warphouse.analyses.shaders import lists
from warphouse.analyses.shaders.diff import Diff, diff
from warphouse.analyses.shaders.runs import statistic
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Axis, Design, HeatMap, Listing, Plot, Ramp, Title, titled
from warphouse.figures.scales import labels
from warphouse.figures.theme import (
    BLUE,
    VERMILION,
    coloured,
)
from warphouse.figures.tooltips import tooltips
from warphouse.units import number, quantity

_UNCHANGED = "no statistic changed in the shaders that both have"
_MOST_APPS, _MOST_STATS, _STATS_A_PANEL = 30, 10, 5
# The edges of the histogram's bins, in percent.
_EDGES = [0, 1, 2, 5, 10, 20, 50, 100]
_TOTAL_TIPS = {"stat": "Statistic", "base": "Base total", "new": "New total", "change": "Change", "series": "Verdict"}


def _diff(data: Data) -> Diff:
    return data.options.shader_diff or diff(data.session, data.runs[0], data.run)


def _title(data: Data, text: str, *notes: str) -> Title:
    return titled(text, " ".join([f"{data.runs[0]} → {data.runs[-1]}.", *notes]))


def _changes(rows: pl.DataFrame) -> pl.DataFrame:
    gain = (pl.col("ratio") - 1) * pl.when(pl.col("better") == "lower").then(-100).otherwise(100)
    texts = pl.Series([quantity(ratio, "change") for ratio in rows["ratio"]])
    return rows.with_columns(
        change=texts, gain=gain, series=pl.when(gain >= 0).then(pl.lit("better")).otherwise(pl.lit("worse"))
    )


def shader_totals(data: Data) -> Design:
    totals = data.rows(_diff(data).table("stat", only_changed=True), _UNCHANGED)
    totals = totals["stat", "base", "new", "ratio", "better", "helped", "hurt"]
    percent = (pl.col("ratio") - 1) * 100
    # One total that grew a hundredfold would leave the others no bar.
    size = percent.abs().filter(percent.is_finite())
    reach = totals.select(size.filter((size <= 200) | (size <= 10 * size.median())).max()).item() or 1
    rows = _changes(totals).with_columns(percent=percent.clip(-reach * 1.1, reach * 1.1))
    names = [
        f"{stat} (0 → {number(new)})" if new and not base else stat
        for stat, base, new in rows.select("stat", "base", "new").rows()
    ]
    rows = rows.with_columns(
        name=pl.Series(names),
        label=pl.concat_str("change", pl.when(pl.col("gain") != 0).then("series"), separator=", ", ignore_nulls=True),
        end=pl.col("percent").clip(0),
        is_cut=percent.abs() > reach * 1.1,
    )
    tips = tooltips(rows, **_TOTAL_TIPS, helped="Shaders helped", hurt="Shaders hurt")
    base = chart(rows).encode(y="name:N", tooltip=tips)
    # With room for the labels on the right.
    low, high = min(0, *rows["percent"]), max(0, *rows["percent"])
    scale = alt.Scale(domain=[low, high + (high - low or 1) / 2], nice=False)
    bars = base.mark_bar(fillOpacity=alt.ExprRef("datum.is_cut ? 0.45 : 1")).encode(x="percent:Q", color="series:N")
    panel = Listing(
        marks=[bars, base.mark_text(align="left", dx=4).encode(x="end:Q", text="label:N")],
        x=Axis("Change in the total (%)", scale, alt.Axis(tickCount=6)),
        names=in_order(rows, "name"),
        step=22,
        width=440,
        legends=coloured({"better": BLUE, "worse": VERMILION}, orient="bottom"),
    )
    notes = ["A faint bar is cut off, as it grew from zero or far more than the others."] * rows["is_cut"].any()
    return Design.of(_title(data, "Shader totals", *notes), panel)


def shader_changes(data: Data) -> Design:
    found = _diff(data)
    chosen = [statistic(data.session, data.runs, data.options.metric)] if data.options.metric else []
    commonest = sorted(
        found.changed, key=lambda row: (row["stat"] != "Instructions", -row["helped"] - row["hurt"], row["stat"])
    )
    stats = chosen or [row["stat"] for row in commonest[:4]]
    rows = data.rows(lists.binned_changes(found, stats, _EDGES), f"{stats[0]} did not change" if chosen else _UNCHANGED)
    # Each bar spans two edges on an axis whose edges are evenly spaced.
    high = pl.col("bin") + (pl.col("bin") < 0).cast(pl.Int32)
    rows = rows.with_columns(low=high - 0.95, high=high - 0.05, range=pl.Series(map(_bin_name, rows["bin"])))
    ticks = range(1 - len(_EDGES), len(_EDGES))
    # Every other label stands a line lower, so that all fit a narrow panel.
    names = [[""] * (tick % 2) + [_edge_name(tick)] for tick in ticks]
    axis = alt.Axis(
        values=list(ticks),
        labelExpr=f"{names}[datum.value + {len(_EDGES) - 1}]",
        grid=False,
        labelOverlap=False,
        labelFlush=False,
    )
    scale = alt.Scale(domain=[min(ticks[0], *rows["low"]), ticks[-1] + 1], nice=False)
    panels = [
        _histogram(own, Axis("Change per shader (%)", scale, axis), titled(stat))
        for stat in stats
        if (own := rows.filter(stat=stat)).height
    ]
    title = _title(data, "Changes per shader", "Unchanged shaders are left out. The last bin holds all above +100%.")
    return Design.of(title, *panels, columns=2)


def _histogram(bins: pl.DataFrame, x: Axis, title: Title) -> Plot:
    tips = tooltips(bins, stat="Statistic", range="Change", series="Verdict", shaders="Shaders")
    bars = chart(bins).mark_bar().encode(x="low:Q", x2="high:Q", y="shaders:Q", y2=alt.Y2Datum(0), color="series:N")
    y = Axis("Shaders", ticks=alt.Axis(tickMinStep=1, tickCount=min(4, bins["shaders"].sort()[-1]), format=",d"))
    legends = coloured({"helped": BLUE, "hurt": VERMILION})
    return Plot(marks=[bars.encode(tooltip=tips)], x=x, y=y, width=360, height=130, title=title, legends=legends)


def _edge_name(place: int) -> str:
    return f"{'−' if place < 0 else '+' * bool(place)}{_EDGES[abs(place)]}"


def _bin_name(place: int) -> str:
    """Bins count outward from zero, as 1, 2, … and −1, −2, …"""
    inner = _edge_name(place - 1 if place > 0 else place + 1)
    return f"{inner}% to {_edge_name(place)}%" if abs(place) < len(_EDGES) else f"beyond {inner}%"


def shader_apps(data: Data) -> Design:
    every = data.rows(lists.changed_apps(_diff(data)), _UNCHANGED)
    rows, notes = _changes(every).with_columns(gain=pl.col("gain").clip(-1000, 1000)), []
    for column, weight, most, noun in (
        ("stat", pl.col("changed").sum(), _MOST_STATS, "statistics"),
        ("app", pl.col("gain").abs().sum(), _MOST_APPS, "applications"),
    ):
        ranked = rows.group_by(column).agg(weight=weight).sort("weight", column, descending=[True, False])[column]
        rows = rows.filter(pl.col(column).is_in(ranked.head(most).implode()))
        notes += [f"The {most} most changed of {len(ranked)} {noun}."] * (len(ranked) > most)
    reach = max(rows.filter(pl.col("ratio").is_finite())["gain"].abs().quantile(0.9) or 0, 0.1)
    notes += [f"Colours are strongest from ±{reach:.3g}% on."] * (rows["gain"].abs() > reach).any()
    rows = rows.with_columns(name=labels(rows["app"], 32), text=pl.Series(map(_cell_text, rows["ratio"])))
    scale = alt.Scale(domain=[-reach, 0, reach], range=["#f0935a", "#f7f7f7", "#62b0dd"], clamp=True, interpolate="rgb")
    ends = {"values": [-reach, reach], "labelExpr": "datum.value < 0 ? 'worse' : 'better'", "gradientLength": 90}
    colour = Ramp(None, scale, ends)
    stats = rows["stat"].unique(maintain_order=True)
    panels = [
        _cells(rows.filter(pl.col("stat").is_in(stats.slice(first, _STATS_A_PANEL).implode())), rows, colour)
        for first in range(0, len(stats), _STATS_A_PANEL)
    ]
    return Design.of(_title(data, "Change by application", *notes), *panels, columns=2)


def _cell_text(ratio: float) -> str:
    percent = (ratio - 1) * 100
    return "from 0" if math.isinf(ratio) else f"{percent:+.0f}%" if abs(percent) >= 10 else f"{percent:+.2g}%"


def _cells(rows: pl.DataFrame, every: pl.DataFrame, colour: Ramp) -> HeatMap:
    """A few statistics, with a row for each application of any panel."""
    stats, apps = in_order(rows, "stat"), in_order(every.sort("name"), "name")
    names = alt.Axis(orient="top", labelAngle=-30, ticks=False, domain=False)
    base = chart(rows).encode(x="stat:N", y="name:N", tooltip=tooltips(rows, app="Application", **_TOTAL_TIPS))
    return HeatMap(
        # The cells are light in every theme, so their text is dark.
        marks=[base.mark_rect().encode(color="gain:Q"), base.mark_text(color="#1f2328").encode(text="text:N")],
        x=Axis(None, alt.Scale(domain=stats, paddingInner=0.03), names),
        names=apps,
        step=19,
        padding=0.08,
        width=64 * len(stats),
        title=titled(stats[0] if len(stats) == 1 else f"{stats[0]} to {stats[-1]}"),
        legends={"color": colour},
    )
