"""The figure of what changed in a step: a waterfall from the base's time to the new one's."""

import altair as alt
import polars as pl

from warphouse.analyses.timeline import diff
from warphouse.errors import counted
from warphouse.figures.data import Data, chart, in_order
from warphouse.figures.design import Axis, Design, Listing, titled
from warphouse.figures.scales import labels
from warphouse.figures.theme import (
    BLUE,
    GREY,
    VERMILION,
    coloured,
)
from warphouse.figures.timeline_steps import NO_STEPS
from warphouse.units import quantity, readable_scale

_MOST_PARTS = 14
# A part that changed by less than this share of the largest change goes into the rest.
_LEAST_SHARE = 0.01
_COLOURS = {"slower": VERMILION, "faster": BLUE}


def timeline_diff(data: Data) -> Design:
    parts = data.rows(diff.parts(data.runs[0], data.run, data.options.step), NO_STEPS)
    parts, on_phase = _one_phase(parts)
    parts = parts.sort(-pl.col("change_s").abs(), "kind", "part")
    base, new = parts.select(pl.sum("base_s", "new_s")).row(0)
    divisor, unit = readable_scale(max(base, new), "s")
    bars = _leading(parts).with_columns(end=(base + pl.col("change_s").cum_sum()) / divisor)
    bars = bars.select(
        "name",
        "end",
        row=labels(bars["name"]),
        start=pl.col("end") - pl.col("change_s") / divisor,
        series=pl.when(pl.col("change_s") > 0).then(pl.lit("slower")).otherwise(pl.lit("faster")),
        base=pl.Series([quantity(time, "s") for time in bars["base_s"]]),
        new=pl.Series([quantity(time, "s") for time in bars["new_s"]]),
        change=pl.Series([_signed(time) for time in bars["change_s"]]),
    ).with_columns(right=pl.max_horizontal("start", "end"))
    ends = pl.DataFrame(
        {
            "row": ["The base's step", "The new step"],
            "end": [base / divisor, new / divisor],
            "time": [quantity(base, "s"), quantity(new, "s")],
        }
    )
    path = pl.concat([ends.head(1), bars, ends.tail(1)], how="diagonal").select("row", "end")
    links = path.with_columns(next=pl.col("row").shift(-1)).drop_nulls()

    # The axis need not start at zero, as the steps are points and only changes have a length.
    x = Axis(f"Time of a step ({unit})", alt.Scale(zero=False, padding=14), alt.Axis(tickCount=7))
    changes = chart(bars).encode(
        y="row:N", tooltip=[alt.Tooltip("name:N", title="part"), "base:N", "new:N", "change:N"]
    )
    steps = chart(ends).encode(x="end:Q", y="row:N", tooltip=[alt.Tooltip("row:N", title="step"), "time:N"])
    marks = (
        chart(links).mark_rule(color=GREY).encode(x="end:Q", y="row:N", y2="next:N"),
        changes.mark_bar().encode(x="end:Q", x2="start:Q", color="series:N"),
        changes.mark_text(align="left", dx=5).encode(x="right:Q", text="change:N"),
        steps.mark_point(filled=True, shape="diamond", size=130, opacity=1, color=GREY),
        steps.mark_text(align="left", dx=10, fontWeight="bold").encode(text="time:N"),
    )
    legends = coloured(_COLOURS, orient="top")
    panel = Listing(marks=marks, x=x, names=in_order(path, "row"), step=22, padding=0.25, width=460, legends=legends)
    note = f"{data.runs[-1]} against {data.runs[0]}: {_signed(new - base)}. Means per step and GPU."
    caveat = "The traces are too damaged for these parts to be believed." * bool(parts["is_withheld"].any())
    return Design.of(titled("What changed in a step", note, on_phase, caveat), panel)


def _one_phase(parts: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    phases = parts.partition_by("phase")
    chosen = max(phases, key=lambda own: abs(own.select(pl.sum("change_s") / pl.sum("base_s")).item()))
    reason = ", which changed most" * (len(phases) > 1)
    return chosen, f"These are the {phase} steps{reason}." if (phase := chosen["phase"][0]) else ""


def _leading(parts: pl.DataFrame) -> pl.DataFrame:
    """The largest changes, from the costliest to the greatest saving, and then the sum of the rest."""
    size = pl.col("change_s").abs()
    count = min(parts.filter(size > _LEAST_SHARE * size.max()).height, _MOST_PARTS)
    name = (
        pl.when(pl.col("kind") == "operator")
        .then("part")
        .otherwise(pl.concat_str("kind", "part", separator=": ", ignore_nulls=True))
    )
    parts = parts.select("base_s", "new_s", "change_s", name=name)
    if parts.height <= count + 1:
        return parts.sort("change_s", descending=True, maintain_order=True)
    rest = parts[count:].select(
        pl.sum("base_s", "new_s", "change_s"), name=pl.lit(counted(parts.height - count, "other part"))
    )
    return pl.concat([parts.head(count).sort("change_s", descending=True, maintain_order=True), rest])


def _signed(time: float) -> str:
    return quantity(round(time, 9), "signed s")
