"""The figure of one step: a lane for each stream, under the host's ranges."""

from typing import Any

import altair as alt
import polars as pl

from warphouse.analyses.timeline import lanes, split
from warphouse.errors import UsageError, choose, listed
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Axis, Design, Listing, titled
from warphouse.figures.theme import (
    BLUE,
    LIGHT,
    PALETTE,
    PURPLE,
    SKY,
    coloured,
)
from warphouse.figures.timeline_steps import NO_STEPS, PART_COLOURS, counting
from warphouse.render.text import LONGEST_NAME, shortened
from warphouse.units import quantity, readable_scale

# In pixels: the plot, the narrowest event that has a bar of its own, the narrowest that has a label, and a letter.
_WIDTH, _SLIVER, _LABELLED, _LETTER = 800, 4, 34, 6.2
COLOURS = {"annotation": PURPLE, "operator": SKY, "call": PALETTE[-1], **PART_COLOURS}
SERIES = {"memset": "compute", "copy": "copies"}
# What many names start with, and so tells nothing in a narrow bar.
PREFIXES = r"^(autograd::engine::evaluate_function: |aten::|ncclDevKernel_|ncclKernel_)"


def timeline(data: Data) -> Design:
    step = _chosen_step(data)
    # The host runs ahead of the GPU. Up to a step's length of that lead is drawn.
    host_start = data.rows(lanes.host_start(data.run, data.options.step, step)).item()
    lead = 0 if host_start is None else min(max(step["start_s"] - host_start, 0), step["duration_s"])
    bars = data.rows(lanes.bars(data.run, data.options.step, step, lead, _WIDTH // _SLIVER))

    divisor, unit = readable_scale(step["duration_s"], "s")
    domain = [-lead / divisor, step["duration_s"] / divisor]
    pixel = (domain[1] - domain[0]) / _WIDTH
    rows = _placed(bars, step["start_s"], divisor, pixel)
    x = Axis(
        f"Time from the step's start on the GPU ({unit})", alt.Scale(domain=domain, nice=False), alt.Axis(tickCount=10)
    )
    marks = _marks(rows, unit)
    notes = ["Events too short to draw are merged."] if (bars["events"] > 1).any() else []
    if lead / divisor > 2 * pixel:
        start = chart(pl.DataFrame({"start": [0.0]})).mark_rule(color=PART_COLOURS["idle"], strokeDash=[4, 3])
        marks.append(start.encode(x="start:Q"))
        notes.append("The host is ahead: the GPU ends the step before at the dashed line.")
    parts = ", ".join(f"{name} {quantity(step[column], 's')}" for column, name in split.PARTS.items() if step[column])
    summary = f"{data.runs[-1]}. It takes {quantity(step['duration_s'], 's')}: {parts}."
    title = titled(f"Step {step['step']} on {step['gpu']}", summary, " ".join(notes))
    kinds = {kind: colour for kind, colour in COLOURS.items() if kind in rows["series"]}
    legends, names = coloured(kinds, orient="top", symbolType="square"), in_order(rows, "lane")
    return Design.of(
        title, Listing(marks=marks, x=x, names=names, step=22, padding=0.12, width=_WIDTH, legends=legends)
    )


def _chosen_step(data: Data) -> dict[str, Any]:
    """The step and GPU that were asked for, or else the first GPU's step of median length."""
    steps = data.session.frame(split.steps(data.run, data.options.step)).filter(pl.col("duration_s") > 0)
    if steps.is_empty():
        raise data.nothing(NO_STEPS)
    gpus = steps["gpu"].unique(maintain_order=True).to_list()
    wanted = (data.options.gpu or gpus[0]).strip()
    by_number = [gpu for gpu in gpus if gpu in (f"rank {wanted}", f"GPU {wanted}")]
    if wanted.isdecimal() and not by_number:
        raise UsageError(f"the run has no rank or GPU {wanted}. It has {listed(gpus, 8)}.")
    steps = steps.filter(gpu=choose("GPU", by_number[0] if by_number else wanted, gpus))
    if (number := data.options.step_number) is None:
        steps = counting(steps)
        return steps.sort("duration_s", "step").row((steps.height - 1) // 2, named=True)
    if number not in (numbers := steps["step"].to_list()):
        raise UsageError(
            f"{steps['gpu'][0]} has no work in step {number}. Its steps are {listed(map(str, numbers), 8)}."
        )
    return steps.row(numbers.index(number), named=True)


def _placed(bars: pl.DataFrame, zero_s: float, divisor: float, pixel: float) -> pl.DataFrame:
    """Each bar's ends on the axis, and its label if one fits."""
    start, pixels = (pl.col("left_s") - zero_s) / divisor, pl.col("shown_s") / divisor / pixel
    # A wide bar leaves a seam before the next, and the narrowest is still to be seen.
    drawn = pl.when(pixels >= _SLIVER, pl.col("events") == 1).then(pixels - 0.7).otherwise(pixels.clip(0.4))
    label = pl.when(pixels >= _LABELLED).then(pl.col("name").str.replace(PREFIXES, ""))
    merged = pl.format("{} events, of which the longest is {}", "events", "name")
    names = {name: shortened(name, LONGEST_NAME) for name in bars["name"].drop_nulls().unique()}
    return bars.with_columns(pl.col("name").replace(names)).select(
        "operator",
        # Spaces keep apart the levels of a lane, which have no name of their own.
        lane=pl.when(level=0).then("lane_name").otherwise(pl.lit("").str.pad_end(pl.struct("lane", "level").rle_id())),
        series=pl.col("kind").replace(SERIES),
        name=pl.when(pl.col("events") > 1).then(merged).otherwise("name"),
        start=start,
        end=start + drawn * pixel,
        time=pl.col("duration_s").map_elements(lambda time: quantity(time, "s"), pl.String),
        label=label,
    )


def _marks(rows: pl.DataFrame, unit: str) -> list[alt.Chart]:
    tips = [
        alt.Tooltip("name:N"),
        alt.Tooltip("time:N"),
        alt.Tooltip("start:Q", title=f"start ({unit})", format=",.3f"),
    ]
    has_operator = pl.col("operator").is_not_null()
    bars = [
        chart(own.drop("label"))
        .mark_bar()
        .encode(x="start:Q", x2="end:Q", y="lane:N", color="series:N", tooltip=own_tips)
        for own, own_tips in (
            (rows.filter(~has_operator).drop("operator"), tips),
            (rows.filter(has_operator), [*tips, alt.Tooltip("operator:N", title="launched by")]),
        )
        if own.height
    ]
    # A label lies on its bar, whose colour is the same in both themes.
    on_blue = pl.col("series").replace_strict(COLOURS) == BLUE
    ink = pl.when(on_blue).then(pl.lit("white")).otherwise(pl.lit(LIGHT["text"]["color"]))
    labelled = rows.drop_nulls("label").select("lane", "series", "name", "time", "start", "end", "label", ink=ink)
    room = "scale('x', datum.end) - scale('x', datum.start)"
    # A label that is too long ends before a number rather than within it.
    letters = f"floor(({room} - 5) / {_LETTER})"
    cut = f"replace(slice(datum.label, 0, {letters}), /[\\d.]+$|.$/, '') + '…'"
    text = f"{room} < {_LABELLED - 1} ? '' : length(datum.label) > {letters} ? {cut} : datum.label"
    labels = chart(labelled).mark_text(align="left", dx=3, text=alt.ExprRef(text))
    return [*bars, labels.encode(x="start:Q", y="lane:N", fill=alt.Fill("ink:N", scale=None), tooltip=tips)]
