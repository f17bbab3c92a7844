"""What a history opens with: what is open, what is pending and what recently got better."""

from collections.abc import Collection
from dataclasses import dataclass

from warphouse.analyses.history_answer import HistoryAnswer, needs_triage
from warphouse.links import Linked, view_address
from warphouse.render import open_regressions
from warphouse.render.commits import range_link
from warphouse.render.steps import Change, Step, as_changes, change_text, notes, size
from warphouse.render.text import shortened
from warphouse.report.series import Addresses
from warphouse.results import grouped
from warphouse.units import quantity

# A step is recent within so many runs of its family and machine.
RECENT_RUNS = 30
_MOST_OPEN, _MOST_OTHERS = 6, 3
_LONGEST_NAME = 80


@dataclass(frozen=True)
class Entry:
    name: str
    address: str
    direction: str
    change: str
    # Its levels, the commits that may have brought it, and what else is known.
    details: str


@dataclass(frozen=True)
class Board:
    title: str
    count: int
    entries: list[Entry]
    # A link to the table that has the rest.
    table: str


def boards(answer: HistoryAnswer, recent: Collection[str], addresses: Addresses) -> list[Board]:
    """Those that have entries."""
    waiting = [change for change in open_regressions.unsettled(answer) if needs_triage(change[0])]
    steps = answer.steps.records()
    fresh = sorted(as_changes(step for step in steps if step["run"] in recent), key=lambda change: -size(change[0]))
    pending = sorted(_with_verdict(fresh, "pending"), key=lambda change: change[0]["direction"] != "worse")
    last_worse = {_series(step): step["sequence"] for step in steps if step["verdict"] == "worse"}
    better = [
        each for each in _with_verdict(fresh, "better") if each[0]["sequence"] > last_worse.get(_series(each[0]), 0)
    ]
    lists = (
        ("Open, with no triage", waiting, _MOST_OPEN, _table("All open regressions", "open-regressions")),
        ("Pending, after one or two runs", pending, _MOST_OTHERS, _table("All pending steps", "steps", "pending")),
        (
            f"Better in the last {RECENT_RUNS} runs",
            better,
            _MOST_OTHERS,
            _table("All steps for the better", "steps", "better"),
        ),
    )
    found = []
    for title, changes, most, table in lists:
        if cases := grouped(changes, lambda change: _series(change[0])):
            found.append(Board(title, len(cases), [_entry(own, answer, addresses) for own in cases[:most]], table))
    return found


def _table(text: str, name: str, verdict: str | None = None) -> str:
    return Linked.to(text, view_address(table=name, only=verdict))


def _with_verdict(changes: list[Change], verdict: str) -> list[Change]:
    return [change for change in changes if change[0]["verdict"] == verdict]


def _series(step: Step) -> tuple[str, ...]:
    return step["family"], step["subject"], step["metric"], step["unit"], step["by_value"]


def _entry(changes: list[Change], answer: HistoryAnswer, addresses: Addresses) -> Entry:
    """Of one case's changes, the largest first. Where several are open, the first spans them all."""
    whole, is_open = changes[0][0], "now" in changes[0][0]
    change = max(changes, key=lambda each: size({"ratio": each[0]["step_ratio"]})) if is_open else changes[0]
    step = change[0]
    levels = " → ".join(quantity(whole[side], whole["unit"]) for side in ("before", "now" if is_open else "after"))
    more = "nearly all cases shifted" * step["shared"], step["changed_labels"]
    if is_open and len(changes) > 1:
        levels += f" in {len(changes)} steps, the largest {change_text({**step, 'ratio': step['step_ratio']})}"
        note = notes(changes[0], *more, open_regressions.pending_text(step))
    else:
        note = (open_regressions.note if is_open else notes)(change, *more)
    span = answer.history.spans.get((step["previous_run"], step["run"]))
    origin = Linked(" at ", range_link(span) if span else step["run"], f", {step['placed_at']:%Y-%m-%d}")
    return Entry(
        shortened(whole["name"], _LONGEST_NAME),
        addresses.of(step),
        "worse" if is_open else whole["direction"],
        change_text(whole) if whole["ratio"] is not None else "",
        Linked(levels, origin, *["; ", note] * bool(note)),
    )
