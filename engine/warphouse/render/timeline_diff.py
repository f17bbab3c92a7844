"""What changed in a step's time, in words and as a short table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from warphouse.analyses.timeline.split import step_name
from warphouse.errors import counted, listed
from warphouse.render.text import shortened, start_of
from warphouse.results import Column, Document, Heading, Rows, grouped
from warphouse.units import quantity

Part = Mapping[str, Any]

_MOST_ROWS, _LONGEST_NAME = 12, 64
# Changes below this share of all changes together are not worth a row or a mention.
_SMALL = 0.01
_TIMES = ("base_s", "new_s", "change_s")
_KERNELS = ("kernels_gone", "kernels_new")
_WAITS = {
    "launching": "for the host to launch kernels",
    "synchronisation": "after the host has synchronised with it",
    "dependency": "between activities that were already launched",
    "unknown": "between activities whose launches the trace lacks",
    "missing work": "where the trace lacks the kernels of launches",
    "profiler": "while the profiler does its own work",
    "host work": "while the host does other work",
}


def diff_document(rows: Rows, limit: int | None = None) -> Document:
    return [each for parts in by_phase(rows.records()) for each in _of_phase(parts, rows.shown, limit)]


def by_phase(parts: Sequence[Part]) -> list[list[Part]]:
    """The parts of each phase, or of all steps where there are none. The phase that grew most comes first."""
    phases = grouped(parts, lambda part: part["phase"])
    return sorted(phases, key=lambda own: -_total(own, "change_s") / (_total(own, "base_s") or 1))


def _of_phase(parts: Sequence[Part], shown: Sequence[Column], limit: int | None) -> Document:
    headline, *others = findings(parts)
    chosen = _notable(parts)[:_MOST_ROWS] if limit is None else _by_weight(parts)[:limit]
    lines = [{**part, "why": _why(part)} for part in parts if part in chosen]
    if rest := [part for part in parts if part not in chosen]:
        lines.append(_summed(counted(len(rest), "other part"), rest))
    lines.append(_summed("whole step", parts))
    table = Rows.of(
        lines, [*(column for column in shown if column.name != "phase"), Column("why", optional=True, below=True)]
    )
    return [Heading(headline), " ".join(others), table] if others else [Heading(headline), table]


def findings(parts: Sequence[Part]) -> Iterator[str]:
    """The time of one phase's step before and after, and the sentences that explain the change."""
    if _is_withheld(parts):
        yield "The traces are too damaged to say what changed."
    else:
        yield _step_change(parts)
    yield from _causes(parts)


def beside_a_verdict(parts: Sequence[Part]) -> list[str]:
    """As `findings`, without the step's times and their ratio. A verdict has its own, of geometric means."""
    return list(findings(parts) if _is_withheld(parts) else _causes(parts))


def _is_withheld(parts: Sequence[Part]) -> bool:
    return bool(parts and parts[0]["is_withheld"])


def _step_change(parts: Sequence[Part]) -> str:
    base, new, change = (_total(parts, name) for name in _TIMES)
    step = step_name(parts[0]["phase"] if parts else None)
    if abs(change) < 1e-12:
        return f"A {step} takes {quantity(base, 's')} in both runs."
    relative = f", {quantity(new / base, 'change')}" if base else ""
    return f"A {step} went from {quantity(base, 's')} to {quantity(new, 's')} ({_signed(change)}{relative})."


def _causes(parts: Sequence[Part]) -> Iterator[str]:
    base, new, change = (_total(parts, name) for name in _TIMES)
    if _is_withheld(parts):
        yield "What they lack, or what the profiler added, could be the whole change. Record them again."
        return
    if parts and (before := parts[0]["base_tokens"]) and (after := parts[0]["new_tokens"]):
        tokens = f"{before:,.0f}" + f", and then {after:,.0f}," * (round(before) != round(after))
        yield f"With {tokens} tokens a step, a token went from {quantity(base / before, 's')} to {quantity(new / after, 's')}."
    notable = _notable(parts)
    if not notable:
        return
    if abs(notable[0]["change_s"]) < 0.01 * base:
        yield "No part changed by as much as 1% of the step."
        return
    lead = next((part for part in notable if part["change_s"] * change > 0), notable[0])
    yield f"The largest part is {_subject(lead)}, with {_signed(lead['change_s'])}: {_reason(lead)}."
    gone, came = ([part for part in notable if part[calls] == 0] for calls in ("new_calls", "base_calls"))
    if gone and came:
        yield f"In place of {_names(gone)} ({_time(gone, 'base_s')}), it runs {_names(came)} ({_time(came, 'new_s')})."


def _by_weight(parts: Sequence[Part]) -> list[Part]:
    return sorted(parts, key=lambda part: -abs(part["change_s"]))


def _notable(parts: Sequence[Part]) -> list[Part]:
    least = max(_SMALL * sum(abs(part["change_s"]) for part in parts), 1e-12)
    return [part for part in _by_weight(parts) if abs(part["change_s"]) >= least]


def _subject(part: Part) -> str:
    exposed = {"communication": "exposed communication in ", "copy": "exposed copying in "}
    return f"{exposed.get(part['kind'], '')}{shortened(part['part'], _LONGEST_NAME)}"


def _reason(part: Part) -> str:
    if part["kind"] == "idle":
        wait = _WAITS.get(part["part"], "while the host is in it")
        return f"the GPU idles {'longer' if part['change_s'] > 0 else 'less'} {wait}"
    if not part["base_calls"]:
        return "only the new run has it"
    return _calls(part) if part["new_calls"] else "only the base has it"


def _why(part: Part) -> str:
    if part["kind"] == "idle":
        return ""
    if not part["base_calls"]:
        return f"new, with {_count(part['new_calls'])} a step"
    if not part["new_calls"]:
        return f"gone, from {_count(part['base_calls'])} a step"
    gone, came = (listed((start_of(name, 33) for name in part[side]), 1) for side in _KERNELS)
    swap = f"{gone} → {came}" if gone and came else f"adds {came}" if came else f"drops {gone}" if gone else ""
    return "; ".join(filter(None, [_calls(part), swap]))


def _calls(part: Part) -> str:
    """The number of calls, their time, or both: whichever makes a tenth of the change."""
    before, after = part["base_calls"], part["new_calls"]
    by_number, by_time = (abs(part[name]) > 0.1 * abs(part["change_s"]) for name in ("more_calls_s", "slower_calls_s"))
    reasons = []
    if by_number:
        reasons.append(f"{round(before, 2):g} → {_count(after)} a step")
    if by_time:
        each = f"{quantity(part['base_s'] / before, 's')} → {quantity(part['new_s'] / after, 's')}"
        reasons.append(f"{each} {'' if part['kind'] == 'operator' else 'exposed '}a call")
    return " and ".join(reasons)


def _count(calls: float) -> str:
    return f"{round(calls, 2):g} call{'s' * (calls != 1)}"


def _summed(name: str, parts: Sequence[Part]) -> dict[str, Any]:
    return {"part": name} | {column: _total(parts, column) for column in _TIMES}


def _total(parts: Sequence[Part], column: str) -> float:
    return round(float(sum(part[column] for part in parts)), 12)


def _time(parts: Sequence[Part], column: str) -> str:
    return quantity(_total(parts, column), "s")


def _signed(seconds: float) -> str:
    return quantity(seconds, "signed s")


def _names(parts: Sequence[Part]) -> str:
    return listed((shortened(part["part"], _LONGEST_NAME) for part in parts), 4)
