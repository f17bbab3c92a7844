"""Single gaps, each with the activities on either side."""

from warphouse.render.text import shortened
from warphouse.results import Column, Rows

_LONGEST_NAME = 52


def with_neighbours(gaps: Rows) -> Rows:
    lines = [gap | {"between": f"{_name(gap['before'])} → {_name(gap['after'])}"} for gap in gaps.records()]
    return Rows.of(lines, [*gaps.shown, Column("between", below=True)])


def _name(activity: str | None) -> str:
    return "the step's edge" if activity is None else shortened(activity.removeprefix("void "), _LONGEST_NAME)
