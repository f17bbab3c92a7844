"""What the lists of steps and of open regressions share: their rows, grouped by what happened together."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from statistics import median
from typing import Any

from warphouse.analyses.commits import Span
from warphouse.links import Linked
from warphouse.render.commits import blamed, short
from warphouse.results import Part, Rows, grouped
from warphouse.units import quantity

Step = Mapping[str, Any]
# The steps that one subject took together and in one direction, led by its time.
Change = list[Step]
Spans = Mapping[tuple[str, str], Span]

VERDICTS = ("worse", "better", "changed", "pending")
_TRIAGES = {"expected": "expected", "machine": "a change of machine", "bug": "a known bug"}
_EXAMPLES_OF_A_SHIFT = 3


def as_changes(steps: Iterable[Step]) -> list[Change]:
    """Regressions come first, and the largest first among them. An open regression has no verdict of its own."""

    def together(step: Step) -> Hashable:
        # Shader statistics share a subject, but are not views of one measurement.
        statistic = step["metric"] if step["family"] == "shaders" else None
        keys = ("run", "family", "subject", "by_value", "verdict", "direction", "triage", "excused")
        return (statistic, *map(step.get, keys))

    leading_first = sorted(steps, key=lambda step: (step["unit"] != "s", "cpu" in step["metric"].lower(), -size(step)))
    changes = grouped(leading_first, together)
    return sorted(changes, key=lambda change: (VERDICTS.index(change[0].get("verdict", "worse")), -size(change[0])))


def size(step: Step) -> float:
    """A halving weighs as much as a doubling, and a step from or to zero more than any."""
    return abs(math.log(step["ratio"])) if (step["ratio"] or 0) > 0 else math.inf


def run_name(step: Step, spans: Spans) -> Linked:
    if not (span := spans.get((step["previous_run"], step["run"]))):
        return Linked(step["run"])
    if step["run"] == short(span.newer):
        return blamed(span)
    return Linked(step["run"], " (", blamed(span), ")")


def listing(changes: list[Change], table: Callable[[list[Change]], Rows], most: int | None) -> Iterator[Part]:
    """The changes at one run or commit. A shift of nearly all cases is one finding, with a few examples."""
    apart = [change for change in changes if not change[0]["shared"]]
    shown, unsaid = apart[:most], len(apart) - len(apart[:most])
    labels = {change[0]["changed_labels"] for change in changes} - {None}
    said = [f"Changed at this run: {text}." for text in sorted(labels)]
    for shift in grouped((change for change in changes if change[0]["shared"]), lambda own: own[0].get("direction")):
        said.append(_shift_text(shift))
        shown += shift[: _EXAMPLES_OF_A_SHIFT if most is None else min(most, _EXAMPLES_OF_A_SHIFT)]
    if said:
        yield "\n".join(said)
    if shown:
        yield table(shown)
    if unsaid:
        yield f"And {unsaid:,} more."


def notes(change: Change, *more: str) -> Linked:
    step, *others = change
    also = ", ".join(f"{other['metric']} {change_text(other)}" for other in others)
    texts = (also and f"also {also}", *more, step["triage"] and _triage_text(step))
    return Linked(*[part for text in texts if text for part in ("; ", text)][1:])


def change_text(step: Step) -> str:
    if step["ratio"] is None:
        levels = (step["before"], step.get("after", step.get("now")))
        return " → ".join(quantity(level, step["unit"]) for level in levels)
    return quantity(step["ratio"], "change")


def _shift_text(shift: list[Change]) -> str:
    steps = [change[0] for change in shift]
    typical = math.exp(median(abs(math.log(step.get("step_ratio") or step["ratio"])) for step in steps))
    way = steps[0].get("direction", "worse")
    how = f"changed {typical:,.2f}-fold" if way == "changed" else f"got {typical:,.2f}× {way}"
    finding = f"Nearly all cases shifted together: {len(steps):,} of them {how} in the median."
    return f"{finding} Look at what they share, or at the machine."


def _triage_text(step: Step) -> Linked:
    reason, link = step["triage_reason"], step["triage_link"]
    said = _TRIAGES[step["triage"]] + f": {reason}" * bool(reason)
    return Linked(said, " ", Linked.to(link, link)) if link else Linked(said)
