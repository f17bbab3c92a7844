"""Single gaps, each with the activities on either side."""

from warphouse.render.text import shortened_apart
from warphouse.results import Column, Rows

_LONGEST_NAME = 54


def with_neighbours(rows: Rows) -> Rows:
    gaps = rows.records()
    befores, afters = (
        shortened_apart([(gap[side] or "the step's edge").removeprefix("void ") for gap in gaps], _LONGEST_NAME)
        for side in ("before", "after")
    )
    lines = [gap | {"between": f"{before} → {after}"} for gap, before, after in zip(gaps, befores, afters, strict=True)]
    return Rows.of(lines, [*rows.shown, Column("between", below=True)])
