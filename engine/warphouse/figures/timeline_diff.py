"""The figure of what changed in a step: a waterfall from the base's time to the new one's."""

import altair as alt
import polars as pl

from warphouse.analyses.timeline import diff
from warphouse.errors import counted
from warphouse.figures.data import Chart, Data, chart, heading, in_order
from warphouse.figures.scales import labels
from warphouse.figures.theme import BLUE, GREY, VERMILION
from warphouse.figures.timeline_steps import NO_STEPS
from warphouse.units import quantity, readable_scale

_MOST_PARTS = 14
# A part that changed by less than this share of the largest change goes into the rest.
_LEAST_SHARE = 0.01
_COLOURS = {"slower": VERMILION, "faster": BLUE}


def timeline_diff(data: Data) -> Chart:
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
    x = alt.X(
        "end:Q", title=f"Time of a step ({unit})", scale=alt.Scale(zero=False, padding=14), axis=alt.Axis(tickCount=7)
    )
    y = alt.Y(
        "row:N",
        title=None,
        scale=alt.Scale(domain=in_order(path, "row"), paddingInner=0.25),
        axis=alt.Axis(ticks=False, labelPadding=6),
    )
    colours = alt.Scale(domain=list(_COLOURS), range=list(_COLOURS.values()))
    changes = chart(bars).encode(y=y, tooltip=[alt.Tooltip("name:N", title="part"), "base:N", "new:N", "change:N"])
    steps = chart(ends).encode(x=x, y=y, tooltip=[alt.Tooltip("row:N", title="step"), "time:N"])
    layers = (
        chart(links).mark_rule(color=GREY).encode(x=x, y=y, y2=alt.Y2("next:N")),
        changes.mark_bar().encode(
            x=x,
            x2=alt.X2("start:Q"),
            color=alt.Color("series:N", title=None, scale=colours, legend=alt.Legend(orient="top")),
        ),
        changes.mark_text(align="left", dx=5).encode(x=alt.X("right:Q"), text=alt.Text("change:N")),
        steps.mark_point(filled=True, shape="diamond", size=130, opacity=1, color=GREY),
        steps.mark_text(align="left", dx=10, fontWeight="bold").encode(text=alt.Text("time:N")),
    )
    note = f"{data.runs[-1]} against {data.runs[0]}: {_signed(new - base)}. Means per step and GPU."
    caveat = "The traces are too damaged for these parts to be believed." * bool(parts["is_withheld"].any())
    title = heading("What changed in a step", note, on_phase, caveat)
    return alt.layer(*layers).properties(width=460, height=alt.Step(22), title=title)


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
