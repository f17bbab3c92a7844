"""A history's steps in words, under the runs that brought them."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from warphouse.errors import counted
from warphouse.render.text import LONGEST_NAME, shortened
from warphouse.results import Column, Document, Heading, Rows
from warphouse.units import quantity

Step = Mapping[str, Any]

_VERDICTS = ("worse", "better", "changed", "pending")
_COLUMNS = (
    Column("case"),
    *(Column(side, unit_column="unit") for side in ("before", "after")),
    Column("ratio", "change", "change"),
    Column("verdict"),
    Column("note", optional=True, below=True),
)


def history_document(steps: Rows, rule: str, warnings: Sequence[str]) -> Document:
    """Oldest run first, so that the newest is what a terminal is left showing."""
    changes = as_changes(steps.records())
    by_run = _grouped(sorted(changes, key=lambda change: change[0]["sequence"]), lambda change: change[0]["run"])
    confirmed = [change for change in changes if change[0]["verdict"] != "pending"]
    runs = counted(len({change[0]["run"] for change in confirmed}), "run")
    lead = f"{counted(len(confirmed), 'step')} in {runs}" if confirmed else "Nothing is confirmed yet"
    document: Document = [Heading(f"{lead}: {_tally(changes)}.")]
    pending = " A pending step is in the last one or two runs, and may yet prove an outlier."
    document.append(rule + pending * (len(confirmed) < len(changes)))
    for own in by_run:
        document += [Heading(f"{run_name(own[0][0])}, {own[0][0]['measured_at']:%Y-%m-%d}: {_tally(own)}"), _table(own)]
    if warnings:
        document.append("\n".join(f"Warning: {warning}" for warning in warnings))
    return document


def as_changes(steps: Iterable[Step]) -> list[list[Step]]:
    """The steps that one subject took together and in one direction, led by its time. Regressions come first."""

    def together(step: Step) -> Hashable:
        # Shader statistics share a subject, but are not views of one measurement.
        statistic = step["metric"] if step["family"] == "shaders" else None
        return (statistic, *(step[key] for key in ("run", "family", "subject", "by_value", "verdict", "direction")))

    leading_first = sorted(steps, key=lambda step: (step["unit"] != "s", "cpu" in step["metric"].lower(), -size(step)))
    changes = _grouped(leading_first, together)
    return sorted(changes, key=lambda change: (_VERDICTS.index(change[0]["verdict"]), -size(change[0])))


def size(step: Step) -> float:
    """A halving weighs as much as a doubling, and a step from or to zero more than any."""
    return abs(math.log(step["ratio"])) if (step["ratio"] or 0) > 0 else math.inf


def run_name(step: Step) -> str:
    return f"{step['run']} (commit {step['commit']})" if step["commit"] else str(step["run"])


def _grouped(items: Iterable[Any], key: Callable[[Any], Hashable]) -> list[list[Any]]:
    groups: dict[Hashable, list[Any]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _tally(changes: list[list[Step]]) -> str:
    verdicts = [change[0]["verdict"] for change in changes]
    return ", ".join(f"{verdicts.count(verdict):,} {verdict}" for verdict in _VERDICTS if verdict in verdicts)


def _table(changes: list[list[Step]]) -> Rows:
    values = [
        (
            shortened(step["name"], LONGEST_NAME),
            *(step[name] for name in ("before", "after", "unit", "ratio")),
            f"pending, {step['direction']}" if step["verdict"] == "pending" else step["verdict"],
            _note(step, others),
        )
        for step, *others in changes
    ]
    return Rows(["case", "before", "after", "unit", "ratio", "verdict", "note"], values, _COLUMNS)


def _note(step: Step, others: list[Step]) -> str:
    also = ", ".join(f"{other['metric']} {_change(other)}" for other in others)
    wavered = step["settled_run"] not in (None, step["run"])
    parts = (also and f"also {also}", wavered and f"unsettled until {step['settled_run']}")
    return "; ".join(part for part in parts if part)


def _change(step: Step) -> str:
    if step["ratio"] is None:
        return f"{quantity(step['before'], step['unit'])} → {quantity(step['after'], step['unit'])}"
    return quantity(step["ratio"], "change")
