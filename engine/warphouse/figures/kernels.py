"""Figures of kernel profiles."""

import altair as alt
import polars as pl

from warphouse.analyses import kernels
from warphouse.errors import UsageError, listed
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Axis, Design, Listing, Title, titled
from warphouse.figures.scales import axis_title, labels, scaled
from warphouse.figures.theme import (
    BLUE,
    GREY,
)
from warphouse.figures.tooltips import tooltips

_MOST_KERNELS = 20


def _listing(rows: pl.DataFrame, marks: list[alt.Chart], x: Axis, title: Title) -> Listing:
    return Listing(marks=marks, x=x, names=in_order(rows, "name"), step=22, width=460, title=title)


def _first(rows: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    note = f"The first {_MOST_KERNELS} of {rows.height:,} kernels." if rows.height > _MOST_KERNELS else ""
    return rows.head(_MOST_KERNELS).with_columns(name=labels(rows["short_name"].head(_MOST_KERNELS))), note


def kernel_time(data: Data) -> Design:
    chosen = kernels.condition(data.session, data.runs[-1], data.options.subject)
    times = data.rows(
        kernels.times(chosen), "it has no kernel durations. ncu collects them with --metrics gpu__time_duration.sum"
    )
    panels = []
    for (tool,), own in times.partition_by("tool", as_dict=True).items():
        rows, note = _first(own)
        rows, unit = scaled(rows.with_columns(percent=pl.col("share") * 100), "s", time="total_s")
        title = axis_title("Total time", unit)
        tips = tooltips(rows, kernel="Kernel", launches="Launches", time=title, percent="Share of all kernel time (%)")
        # With room for the labels on the right.
        x = Axis(title, alt.Scale(domain=[0, max(rows["time"]) * 1.2], nice=False), alt.Axis(tickCount=6))
        base = chart(rows).encode(x="time:Q", y="name:N", tooltip=tips)
        shares = base.mark_text(align="left", dx=4).encode(text=alt.Text("share:Q", format=".1%"))
        panels.append(_listing(rows, [base.mark_bar(color=BLUE), shares], x, titled(str(tool), note)))
    return Design.of(titled("Time by kernel", f"{data.run}. Labels give the share of all kernel time."), *panels)


def kernel_metric(data: Data) -> Design:
    run = data.runs[-1]
    metric = data.options.metric or kernels.duration_metric(data.session, run)
    if metric is None:
        raise data.nothing("it has no durations. Name a metric with --metric")
    chosen = kernels.condition(data.session, run, data.options.subject, metric)
    if len(chosen.params["metrics"]) > 6:
        raise UsageError(f"'{metric}' matches {listed(chosen.params['metrics'])}. Name one with --metric.")
    stats = data.rows(kernels.ranges(chosen), f"'{metric}' has no numbers")
    panels = []
    for key, own in stats.partition_by("tool", "section", "label", "metric", "unit", as_dict=True).items():
        tool, section, label, name, base_unit = map(str, key)
        rows, note = _first(own)
        rows, unit = scaled(
            rows.select("name", "kernel", "n", "mean", "min", "max"), base_unit, mean="mean", min="min", max="max"
        )
        title = axis_title(name, unit)
        mean, least, greatest = (axis_title(each, unit) for each in ("Mean", "Least", "Greatest"))
        tips = tooltips(rows, kernel="Kernel", mean=mean, min=least, max=greatest, n="Launches")
        base = chart(rows).encode(y="name:N", tooltip=tips)
        marks = [
            base.mark_rule(color=GREY, strokeWidth=2).encode(x="min:Q", x2="max:Q"),
            base.mark_point(filled=True, size=70, opacity=1, color=BLUE).encode(x="mean:Q"),
        ]
        caption = ". ".join(part for part in (tool, section, label.strip(), name) if part)
        panels.append(_listing(rows, marks, Axis(title), titled(caption, note)))
    title = f"{listed(in_order(stats, 'metric'), 2)} by kernel"
    return Design.of(titled(title, f"{run}. The mean of the launches, with their range."), *panels)
