"""Entries of warphouse.toml, for a person to paste."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from warphouse.render.text import json_safe

Case = Mapping[str, Any]

# An entry for more subjects than this takes every subject.
_MOST_LISTED = 30
# By then the base has moved on to the accepted level.
_ACCEPTED_FOR = timedelta(days=30)


def acceptances(cases: Iterable[Case]) -> str:
    """For all that keeps the gate from passing and has a size. A failure has none, and so could not be bounded."""
    blocking = [case for case in cases if (case["verdict"] == "worse" or case["suspect"]) and not case["excused"]]
    sized = sorted((case for case in blocking if (case["ratio"] or 0) > 0), key=lambda case: -_size(case))
    # Changes of about one size share an entry, so that a large one's bound lets no small one grow.
    sets: list[list[Case]] = []
    for case in (case for case in sized if not case["shared"]):
        if not sets or _size(case) < _size(sets[-1][0]) / 2:
            sets.append([])
        sets[-1].append(case)
    sets += filter(None, [[case for case in sized if case["shared"]]])
    # Of the entries that fit a case the last counts, and the largest changes need theirs.
    sets.sort(key=lambda own: _size(own[0]))
    until = datetime.now(UTC).date() + _ACCEPTED_FOR
    return "\n\n".join(
        f'[[accept]]\n{_choosing(own)}\nup_to = "{_bound(own)}"\nreason = "Say why."\nuntil = {until}' for own in sets
    )


def wider_margin(case: Case, ratios: Sequence[float]) -> str:
    """An entry under which changes of these sizes are none."""
    margin = math.ceil(100 * (max(max(ratio, 1 / ratio) for ratio in ratios) - 1))
    return f'[[cases]]\n{_choosing([case])}\nmargin = "{margin}%"'


def origin(step: Case) -> str:
    """What a [[triage]] entry names a step by."""
    return str(step["commit"] or step["run"])


def triage(steps: Sequence[Case], *, names_cases: bool) -> str:
    """For some steps of one commit."""
    cases = [_choosing(steps)] * names_cases
    if names_cases and all(step["machine"] for step in steps):
        cases.append(f"machine = {_patterns(step['machine'] for step in steps)}")
    return "\n".join(
        ["[[triage]]", f"commit = {_quoted(origin(steps[0]))}", *cases, 'kind = "expected"', 'reason = "Say why."']
    )


def _size(case: Case) -> float:
    return abs(math.log(case["ratio"]))


def _bound(cases: Sequence[Case]) -> str:
    """A little beyond the largest change, as the next measurement will differ."""
    roomy = (case["ratio"] * min(max(case["ratio"] ** 0.25, 0.8), 1.25) for case in cases)
    return f"{math.ceil(100 * max(abs(ratio - 1) for ratio in roomy))}%"


def _choosing(cases: Sequence[Case]) -> str:
    return "\n".join(f"{key} = {_patterns(case[key] for case in cases)}" for key in ("subject", "metric"))


def _patterns(names: Iterable[str]) -> str:
    # A pattern has no way to say * itself, and ? takes in the least besides.
    quoted = [_quoted(name.replace("*", "?")) for name in dict.fromkeys(names)]
    if len(quoted) > _MOST_LISTED:
        return '"*"'
    return quoted[0] if len(quoted) == 1 else "[\n" + "".join(f"  {each},\n" for each in quoted) + "]"


def _quoted(text: str) -> str:
    return json_safe(json.dumps(text, ensure_ascii=False))
