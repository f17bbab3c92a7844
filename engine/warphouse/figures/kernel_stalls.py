"""What a kernel's warps wait for, before and after a change."""

import altair as alt
import polars as pl

from warphouse.analyses import kernel_diff
from warphouse.errors import capitalised
from warphouse.figures.data import Chart, Data, chart, heading, in_order
from warphouse.figures.scales import labels, scaled
from warphouse.figures.theme import BLUE, GREY, panel_title
from warphouse.figures.tooltips import constant, tooltips
from warphouse.render.kernel_diff import cause_name
from warphouse.units import quantity

_MOST_KERNELS, _MOST_REASONS = 6, 6


def kernel_stalls(data: Data) -> Chart:
    base, new = data.runs
    settings = data.options.settings
    sides = kernel_diff.sides(data.session, base, new, data.options.subject, None, settings.renames)
    kernel_diff.prepare(data.session, sides, settings.margin)
    stalls = data.rows(
        kernel_diff.stalls(sides),
        "no kernel on both sides has stall reasons. ncu records them with --set full --page raw",
    )
    causes = kernel_diff.causes(data.session)
    pairs = [pair for pair in kernel_diff.pairs(data.session) if pair["pair"] in stalls["pair"]]
    panels = []
    shown = pairs[:_MOST_KERNELS]
    names = labels(pl.Series([pair["new_short_name"] for pair in shown], dtype=pl.String), 30)
    for pair, name in zip(shown, names, strict=True):
        rows = stalls.filter(pl.col("pair") == pl.lit(pair["pair"], pl.UInt64))
        rows = rows.filter(pl.col("reason").is_in(in_order(rows, "reason")[:_MOST_REASONS]))
        cause = "".join(
            capitalised(cause_name(each)) + (f", at {each['place']}." if each["place"] else ".")
            for each in causes[pair["pair"]][:1]
        )
        times = f"{quantity(pair['base_s'], 's')} → {quantity(pair['new_s'], 's')}"
        panel = _panel(rows, base, new).transform_calculate(kernel=constant(pair["new_kernel"]))
        panels.append(panel.properties(title=panel_title(f"{name}: {times}", cause)))
    notes = ["Each kernel's time, shared out by what its warps were waiting for."]
    if stalls["reason"].n_unique() <= _MOST_REASONS * 2:
        notes.append("A details page names only the weightiest reasons; the raw page has all.")
    if (stalls.group_by("pair").agg(pl.n_unique("reason"))["reason"] > _MOST_REASONS).any():
        notes.append(f"The {_MOST_REASONS} weightiest reasons of each kernel.")
    if len(pairs) > _MOST_KERNELS:
        notes.append(f"The {_MOST_KERNELS} of {len(pairs):,} kernels whose time changed most.")
    return alt.concat(*panels, columns=2, title=heading("Stall reasons, before and after", *notes))


def _panel(rows: pl.DataFrame, base: str, new: str) -> alt.Chart:
    rows, unit = scaled(rows, "s", time="time_s")
    rows = rows.select("reason", "time", "cycles", series=pl.when("is_new").then(pl.lit(new)).otherwise(pl.lit(base)))
    runs = in_order(pl.DataFrame({"run": [base, new]}), "run")
    tips = {"kernel": "Kernel", "series": "Run", "reason": "Reason", "time": f"Time ({unit})"}
    tips["cycles"] = "Cycles per issued instruction"
    bars = (
        chart(rows)
        .mark_bar()
        .encode(
            x=alt.X("time:Q", title=f"Time ({unit})"),
            y=alt.Y("reason:N", sort=in_order(rows, "reason"), title=None, axis=alt.Axis(ticks=False, labelPadding=6)),
            yOffset=alt.YOffset("series:N", scale=alt.Scale(domain=runs)),
            color=alt.Color("series:N", title="Run", scale=alt.Scale(domain=runs, range=[GREY, BLUE])),
            tooltip=tooltips(rows, **tips),
        )
    )
    return bars.properties(width=280, height=alt.Step(10))
