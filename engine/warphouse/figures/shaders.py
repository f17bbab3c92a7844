"""Figures of a shader diff. Better is blue and worse is vermilion, and a word or sign always says so too."""

import altair as alt
import polars as pl

from warphouse.analyses import shaders
from warphouse.figures.data import Chart, Data, chart, heading, in_order
from warphouse.figures.scales import labels
from warphouse.figures.theme import BLUE, VERMILION
from warphouse.units import quantity

_PAIR = "base_run = $base AND new_run = $run"
_UNCHANGED = "no statistic changed in the shaders that both have"
_MOST_APPS, _MOST_STATS = 30, 10
# The edges of the histogram's bins, in percent.
_EDGES = [0, 1, 2, 5, 10, 20, 50, 100]


def _title(data: Data, text: str, *notes: str) -> alt.TitleParams:
    return heading(text, " ".join([f"{data.runs[0]} → {data.runs[-1]}.", *notes]))


def _changes(rows: pl.DataFrame) -> pl.DataFrame:
    gain = (pl.col("ratio") - 1) * pl.when(pl.col("better") == "lower").then(-100).otherwise(100)
    texts = pl.Series([quantity(ratio, "change") for ratio in rows["ratio"]])
    return rows.with_columns(
        change=texts, gain=gain, series=pl.when(gain >= 0).then(pl.lit("better")).otherwise(pl.lit("worse"))
    )


def _verdicts(*names: str) -> alt.Color:
    return alt.Color("series:N", title=None, scale=alt.Scale(domain=list(names), range=[BLUE, VERMILION]))


def shader_totals(data: Data) -> Chart:
    totals = data.rows(
        f"""SELECT stat, base, new, ratio, better, helped, hurt FROM shader_diff_totals
            WHERE {_PAIR} AND helped + hurt > 0 ORDER BY position, stat""",
        _UNCHANGED,
    )
    percent = (pl.col("ratio") - 1) * 100
    reach = totals.select(percent.abs().filter(percent.is_finite()).max()).item() or 1
    rows = _changes(totals).with_columns(percent=percent.clip(-reach * 1.1, reach * 1.1))
    rows = rows.with_columns(
        label=pl.format("{} {}", "change", pl.when(pl.col("gain") != 0).then("series").otherwise(pl.lit(""))),
        end=pl.col("percent").clip(0),
    )
    base = chart(rows).encode(
        y=alt.Y("stat:N", sort=in_order(rows, "stat"), title=None, axis=alt.Axis(ticks=False, labelPadding=6)),
        tooltip=["stat:N", "base:Q", "new:Q", "change:N", "helped:Q", "hurt:Q"],
    )
    x_title = "Change in the total (%)"
    bars = base.mark_bar().encode(
        x=alt.X("percent:Q", title=x_title), color=_verdicts("better", "worse").legend(orient="bottom")
    )
    texts = base.mark_text(align="left", dx=4).encode(x=alt.X("end:Q", title=x_title), text="label:N")
    note = "A bar of growth from zero is cut off." if totals["ratio"].is_infinite().any() else ""
    return alt.layer(bars, texts).properties(width=440, height=alt.Step(22), title=_title(data, "Shader totals", note))


def shader_changes(data: Data) -> Chart:
    counts = f"""SELECT stat FROM shader_diffs WHERE {_PAIR} GROUP BY stat
                 ORDER BY stat <> 'Instructions', count(*) DESC, stat LIMIT 4"""
    chosen = [shaders.statistic(data.session, data.runs, data.options.metric)] if data.options.metric else []
    stats = chosen or data.session.column(counts, base=data.runs[0], run=data.runs[-1])
    rows = data.rows(
        f"""SELECT stat, verdict AS series,
                   (sign(new - base) * len(list_filter($edges, lambda edge_: abs(ratio - 1) * 100 > edge_ + 1e-9)))::INT AS bin,
                   count(*) AS shaders
            FROM shader_diffs WHERE {_PAIR} AND list_contains($stats::VARCHAR[], stat) GROUP BY ALL ORDER BY ALL""",
        f"{stats[0]} did not change" if chosen else _UNCHANGED,
        edges=_EDGES,
        stats=stats,
    )
    # Each bar spans two edges on an axis whose edges are evenly spaced.
    high = pl.col("bin") + (pl.col("bin") < 0).cast(pl.Int32)
    rows = rows.with_columns(low=high - 0.95, high=high - 0.05)
    ticks = range(1 - len(_EDGES), len(_EDGES))
    names = [f"{'−' if tick < 0 else '+' * bool(tick)}{_EDGES[abs(tick)]}" for tick in ticks]
    axis = alt.Axis(
        values=list(ticks),
        labelExpr=f"{names}[datum.value + {len(_EDGES) - 1}]",
        grid=False,
        labelOverlap=False,
        labelFlush=False,
    )
    x = alt.X(
        "low:Q", title="Change per shader (%)", axis=axis, scale=alt.Scale(domain=[ticks[0], ticks[-1] + 1], nice=False)
    )
    bars = (
        chart(rows)
        .mark_bar()
        .encode(
            x=x,
            x2="high:Q",
            y=alt.Y("shaders:Q", title="Shaders", axis=alt.Axis(tickMinStep=1, tickCount=4, format=",d")),
            y2=alt.datum(0),
            color=_verdicts("helped", "hurt"),
            tooltip=["stat:N", alt.Tooltip("series:N", title="verdict"), "shaders:Q"],
        )
    )
    facet = alt.Facet("stat:N", title=None, sort=stats)
    title = _title(data, "Changes per shader", "Unchanged shaders are left out. The last bin holds all above +100%.")
    return bars.properties(width=420, height=130).facet(facet, columns=2, title=title).resolve_scale(y="independent")


def shader_apps(data: Data) -> Chart:
    every = data.rows(
        f"""SELECT app, stat, base, new, ratio, better, helped + hurt AS changed FROM shader_diff_apps
            WHERE {_PAIR} AND base <> new ORDER BY position, stat, app""",
        _UNCHANGED,
    )
    rows, notes = _changes(every).with_columns(gain=pl.col("gain").clip(-1000, 1000)), []
    for column, weight, most, noun in (
        ("stat", pl.col("changed").sum(), _MOST_STATS, "statistics"),
        ("app", pl.col("gain").abs().sum(), _MOST_APPS, "applications"),
    ):
        ranked = rows.group_by(column).agg(weight=weight).sort("weight", column, descending=[True, False])[column]
        rows = rows.filter(pl.col(column).is_in(ranked.head(most).implode()))
        notes += [f"The {most} most changed of {len(ranked)} {noun}."] * (len(ranked) > most)
    reach = max(rows.select(pl.col("gain").abs().quantile(0.9)).item(), 0.1)
    percent = (pl.col("ratio") - 1) * 100
    short = pl.Series(
        [f"{value:+.0f}%" if abs(value) >= 10 else f"{value:+.2g}%" for value in rows.select(percent).to_series()]
    )
    rows = rows.with_columns(name=labels(rows["app"], 32), text=short)
    base = chart(rows).encode(
        x=alt.X(
            "stat:N", sort=in_order(rows, "stat"), title=None, axis=alt.Axis(orient="top", labelAngle=-30, ticks=False)
        ),
        y=alt.Y("name:N", title=None, axis=alt.Axis(ticks=False, labelPadding=6)),
        tooltip=["app:N", "stat:N", "base:Q", "new:Q", "change:N", alt.Tooltip("series:N", title="verdict")],
    )
    scale = alt.Scale(domain=[-reach, 0, reach], range=["#f0935a", "#f7f7f7", "#62b0dd"], clamp=True, interpolate="rgb")
    legend = alt.Legend(values=[-reach, reach], labelExpr="datum.value < 0 ? 'worse' : 'better'", gradientLength=90)
    cells = base.mark_rect(stroke="white").encode(color=alt.Color("gain:Q", title=None, scale=scale, legend=legend))
    return alt.layer(cells, base.mark_text(color="#1f2328", fontSize=10).encode(text="text:N")).properties(
        width=alt.Step(58), height=alt.Step(19), title=_title(data, "Change by application", *notes)
    )
