"""What a kernel's warps wait for, before and after a change."""

import polars as pl

from warphouse.analyses import kernel_diff
from warphouse.errors import capitalised
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Axis, Design, Legend, Listing, Title, titled
from warphouse.figures.scales import labels, scaled
from warphouse.figures.theme import BLUE, GREY
from warphouse.figures.tooltips import constant, tooltips
from warphouse.render.kernel_diff import cause_name
from warphouse.units import quantity

_MOST_KERNELS, _MOST_REASONS = 6, 6


def kernel_stalls(data: Data) -> Design:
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
        rows = rows.with_columns(series=pl.when("is_new").then(pl.lit(new)).otherwise(pl.lit(base)))
        panels.append(_panel(rows, data.runs, pair["new_kernel"], titled(f"{name}: {times}", cause)))
    notes = ["Each kernel's time, shared out by what its warps were waiting for."]
    if stalls["reason"].n_unique() <= _MOST_REASONS * 2:
        notes.append("A details page names only the weightiest reasons; the raw page has all.")
    if (stalls.group_by("pair").agg(pl.n_unique("reason"))["reason"] > _MOST_REASONS).any():
        notes.append(f"The {_MOST_REASONS} weightiest reasons of each kernel.")
    if len(pairs) > _MOST_KERNELS:
        notes.append(f"The {_MOST_KERNELS} of {len(pairs):,} kernels whose time changed most.")
    return Design.of(titled("Stall reasons, before and after", *notes), *panels, columns=2)


def _panel(rows: pl.DataFrame, runs: list[str], kernel: str, title: Title) -> Listing:
    rows, unit = scaled(rows, "s", time="time_s")
    rows, sides = rows.select("reason", "time", "cycles", "series"), pl.DataFrame({"series": runs})
    tips = {"kernel": "Kernel", "series": "Run", "reason": "Reason", "time": f"Time ({unit})"}
    tips["cycles"] = "Cycles per issued instruction"
    bars = chart(rows).transform_calculate(kernel=constant(kernel)).mark_bar()
    marks = [bars.encode(x="time:Q", color="series:N", tooltip=tooltips(rows, **tips))]
    expected = rows.select("reason").unique(maintain_order=True).join(sides, how="cross")
    if (missing := expected.join(rows, on=["reason", "series"], how="anti")).height:
        marks.insert(0, chart(missing).mark_text(text="not recorded", align="left", x=3, color=GREY))
    names = in_order(sides, "series")
    return Listing(
        marks=[mark.encode(y="reason:N", yOffset="series:N") for mark in marks],
        x=Axis(f"Time ({unit})"),
        names=in_order(rows, "reason"),
        bars=names,
        step=11,
        width=280,
        title=title,
        legends={"color": Legend(names, [GREY, BLUE], "Run")},
    )
