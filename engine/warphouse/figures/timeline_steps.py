"""The figure of how each step's time splits."""

import math

import altair as alt
import polars as pl

from warphouse.analyses.timeline import split
from warphouse.errors import counted
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Axis, Design, Grid, Listing, Plot, titled
from warphouse.figures.scales import scaled
from warphouse.figures.theme import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    coloured,
)
from warphouse.units import quantity

PART_COLOURS = dict(zip(split.PARTS.values(), (BLUE, ORANGE, GREEN, GREY), strict=True))
_LEGENDS = coloured(PART_COLOURS, orient="top")
NO_STEPS = "no GPU work was launched within a step. --step names other ranges as steps"
_MOST_GPUS, _MOST_ROWS, _MOST_COLUMNS, _MOST_BARS = 16, 32, 300, 800


def timeline_steps(data: Data) -> Design:
    steps = data.rows(split.steps(data.run, data.options.step), NO_STEPS)
    means = counting(steps).group_by("phase", maintain_order=True).agg(pl.mean("duration_s")).rows()
    mean = " ".join(f"A {split.step_name(phase)} takes {quantity(time, 's')} on average." for phase, time in means)
    on_flaws = _flaws(steps)
    if steps.select("gpu", "step").is_duplicated().any():  # Each of a GPU's traces numbers its steps anew.
        steps = steps.with_columns(step=pl.struct("cycle", "step").rank("dense"))
    steps, on_gpus = _outer_gpus(steps)
    steps, on_steps = _slowest_steps(steps)
    parts = (
        steps.rename(split.PARTS)
        .unpivot(list(PART_COLOURS), index=["gpu", "step", "duration_s"], variable_name="series", value_name="part_s")
        .with_columns(end_s=pl.col("part_s").cum_sum().over("gpu", "step"))
        .filter(pl.col("part_s") > 0)
    )
    parts, unit = scaled(parts, "s", total="duration_s", time="part_s", end="end_s")
    parts = parts.select("gpu", "step", "series", "total", "time", "end", start=pl.col("end") - pl.col("time"))
    grid = (_as_rows if steps.height <= _MOST_ROWS else _as_columns)(steps, parts, unit)
    note = f"{data.runs[-1]}. {mean} Communication and copies count where nothing hides them."
    title = titled("Where each step's time goes", note, on_flaws, f"{on_gpus} {on_steps}".strip())
    return Design(title, [grid])


def counting(steps: pl.DataFrame) -> pl.DataFrame:
    """The steps that have no flaw, or all if there is no such step."""
    return steps.filter(pl.col("flaw").is_null() == pl.col("flaw").is_null().any())


def _flaws(steps: pl.DataFrame) -> str:
    flawed = steps.drop_nulls("flaw")
    if flawed.height == steps.height:
        return "The trace holds no step whole and undamaged."
    count = counted(flawed.select("cycle", "step").n_unique(), "step")
    return f"The average leaves out {count} that the trace does not hold whole and undamaged." * bool(flawed.height)


def _outer_gpus(steps: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """Of very many, those that wait least for the others and those that wait most."""
    gpus = steps.group_by("gpu").agg(pl.mean("exposed_communication_s")).sort("exposed_communication_s", "gpu")["gpu"]
    if len(gpus) <= _MOST_GPUS:
        return steps, ""
    half = _MOST_GPUS // 2
    note = f"Of {len(gpus):,} GPUs, the {half} with the least and the {half} with the most communication."
    return steps.filter(pl.col("gpu").is_in([*gpus.head(half), *gpus.tail(half)])), note


def _slowest_steps(steps: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """Of very many, the slowest of each few in a row, as a mean would hide the spikes."""
    times = steps.group_by("step").agg(pl.max("duration_s")).sort("step")
    few = math.ceil(times.height / min(_MOST_COLUMNS, _MOST_BARS // steps["gpu"].n_unique()))
    if few == 1:
        return steps, ""
    slowest = times.group_by(batch=pl.int_range(pl.len()) // few).agg(
        pl.col("step").get(pl.col("duration_s").arg_max())
    )
    note = f"Of {times.height:,} steps, the slowest of each {few} in a row."
    return steps.filter(pl.col("step").is_in(slowest["step"].implode())), note


def _bars(parts: pl.DataFrame, unit: str) -> alt.Chart:
    tips = [
        alt.Tooltip("gpu:N", title="GPU"),
        alt.Tooltip("step:O"),
        alt.Tooltip("series:N", title="part"),
        alt.Tooltip("time:Q", title=f"time ({unit})", format=",.4~r"),
        alt.Tooltip("total:Q", title=f"whole step ({unit})", format=",.4~r"),
    ]
    return chart(parts).mark_bar().encode(color="series:N", tooltip=tips)


def _as_rows(steps: pl.DataFrame, parts: pl.DataFrame, unit: str) -> Grid:
    name = pl.format("step {}, {}", "step", "gpu") if steps["gpu"].n_unique() > 1 else pl.format("step {}", "step")
    parts = parts.with_columns(row=name)
    totals = parts.unique("row", maintain_order=True).select("row", "total", end="total")
    marks = (
        _bars(parts, unit).encode(x="end:Q", x2="start:Q", y="row:N"),
        chart(totals)
        .mark_text(align="left", dx=4)
        .encode(x="end:Q", y="row:N", text=alt.Text("total:Q", format=",.4r")),
    )
    x, names = Axis(f"Time ({unit})", ticks=alt.Axis(tickCount=8)), in_order(steps.select(row=name), "row")
    return Grid([Listing(marks=marks, x=x, names=names, step=20, width=560, legends=_LEGENDS)])


def _as_columns(steps: pl.DataFrame, parts: pl.DataFrame, unit: str) -> Grid:
    gpus, numbers = steps["gpu"].unique(maintain_order=True), in_order(steps, "step")
    across = 1 if len(gpus) <= 2 else 2
    x = Axis(
        "Step",
        alt.Scale(domain=numbers, paddingInner=0.1 if len(numbers) <= 40 else 0),
        alt.Axis(values=numbers[:: math.ceil(len(numbers) / 8)], labelAngle=0),
    )
    scale = alt.Scale(domain=[0, parts.select(pl.max("total")).item()], nice=True)
    y = Axis(f"Time ({unit})", scale, alt.Axis(tickCount=4))
    # Bars of whole pixels leave no seams between them.
    width = max(720 // across // len(numbers), 1) * len(numbers)
    panels = []
    for gpu in gpus:
        marks = [_bars(parts.filter(gpu=gpu), unit).encode(x="step:O", y="end:Q", y2="start:Q")]
        panels.append(
            Plot(marks=marks, x=x, y=y, width=width, height=180 // across, title=titled(gpu), legends=_LEGENDS)
        )
    return Grid(panels, across)
