"""Entries of warphouse.toml, for a person to paste."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from warphouse.render.text import json_safe

Case = Mapping[str, Any]

# Up to so many subjects get an entry and a bound each. More share one, and from many more it takes every subject.
_MOST_ENTRIES, _MOST_LISTED = 5, 80
# By then the base has moved on to the accepted level.
_ACCEPTED_FOR = timedelta(days=30)


def acceptances(cases: Iterable[Case]) -> str:
    """For all that keeps the gate from passing and has a size. A failure has none, and so could not be bounded."""
    by_subject: dict[str, list[Case]] = {}
    for case in cases:
        if (case["verdict"] == "worse" or case["suspect"]) and not case["excused"] and (case["ratio"] or 0) > 0:
            by_subject.setdefault(case["subject"], []).append(case)
    sets = list(by_subject.values())
    if len(sets) > _MOST_ENTRIES:
        sets = [[case for own in sets for case in own]]
    until = datetime.now(UTC).date() + _ACCEPTED_FOR
    return "\n\n".join(
        f'[[accept]]\n{_choosing(own)}\nup_to = "{_bound(own)}"\nreason = "Say why."\nuntil = {until}' for own in sets
    )


def wider_margin(case: Case, ratios: Sequence[float]) -> str:
    """An entry under which changes of these sizes are none."""
    margin = math.ceil(100 * (max(max(ratio, 1 / ratio) for ratio in ratios) - 1))
    return f'[[cases]]\n{_choosing([case])}\nmargin = "{margin}%"'


def _bound(cases: Sequence[Case]) -> str:
    """A little beyond the largest change, as the next measurement will differ."""
    roomy = (case["ratio"] * min(max(case["ratio"] ** 0.25, 0.8), 1.25) for case in cases)
    return f"{math.ceil(100 * max(abs(ratio - 1) for ratio in roomy))}%"


def _choosing(cases: Sequence[Case]) -> str:
    return "\n".join(f"{key} = {_patterns(case[key] for case in cases)}" for key in ("subject", "metric"))


def _patterns(names: Iterable[str]) -> str:
    # A pattern has no way to say * itself, and ? takes in the least besides.
    quoted = [json_safe(json.dumps(name.replace("*", "?"), ensure_ascii=False)) for name in dict.fromkeys(names)]
    if len(quoted) > _MOST_LISTED:
        return '"*"'
    return quoted[0] if len(quoted) == 1 else "[\n" + "".join(f"  {each},\n" for each in quoted) + "]"
