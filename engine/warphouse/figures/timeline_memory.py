"""The figure of a trace's memory over time."""

import altair as alt
import polars as pl

from warphouse.analyses.timeline import memory, recorded
from warphouse.figures.data import Data, NothingToDrawError, chart
from warphouse.figures.design import Axis, Design, Plot, titled
from warphouse.figures.theme import (
    BLUE,
    GREY,
    coloured,
)
from warphouse.units import quantity, readable_scale

_STRETCHES = 400
_COLOURS = {"allocated": BLUE, "reserved": GREY}


def timeline_memory(data: Data) -> Design:
    if cause := recorded.why_no_memory(data.session, data.run):
        raise NothingToDrawError(f"nothing to draw: {cause}")
    peaks = data.rows(memory.peaks(data.run))
    peak = peaks.row(0, named=True)
    stretches = data.rows(memory.over_time(data.run, _STRETCHES)).filter(path=peak["path"], device=peak["device"])
    seconds, time_unit = readable_scale(stretches["last_at_s"][-1], "s")
    size, size_unit = readable_scale(max(peak["allocated_bytes"], peak["reserved_bytes"] or 0), "byte")
    levels = pl.concat(
        stretches.select(series=pl.lit(series), time=pl.col(time) / seconds, size=pl.col(level) / size)
        for series, time, level in (
            ("allocated", "most_at_s", "most_bytes"),
            ("allocated", "last_at_s", "last_bytes"),
            ("reserved", "last_at_s", "reserved_bytes"),
        )
    )
    levels = levels.drop_nulls().unique(maintain_order=True).sort("time", maintain_order=True)
    lines = chart(levels).mark_line(interpolate="step-after", strokeWidth=1.6)
    top = pl.DataFrame({"time": [peak["at_s"] / seconds], "size": [peak["allocated_bytes"] / size]})
    tips = [alt.Tooltip("size:Q", title=f"peak ({size_unit})", format=",.4~r")]
    dot = chart(top).mark_point(filled=True, size=70, color=BLUE, opacity=1).encode(tooltip=tips)
    panel = Plot(
        marks=[mark.encode(x="time:Q", y="size:Q") for mark in (lines.encode(color="series:N"), dot)],
        x=Axis(f"Time into the trace ({time_unit})", ticks=alt.Axis(tickCount=8)),
        y=Axis(f"Memory ({size_unit})"),
        width=600,
        height=280,
        legends=coloured(_COLOURS, orient="top"),
    )
    which = f" This is {peak['gpu']}, which needs most." * (peaks.height > 1)
    note = f"{data.run}. The dot is the peak, of {quantity(peak['allocated_bytes'], 'byte')}.{which}"
    return Design.of(titled("Memory over time", note), panel)
