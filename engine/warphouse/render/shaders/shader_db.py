"""The text of shader-db's report.py."""

from collections.abc import Callable, Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from warphouse.analyses.shaders import lists
from warphouse.analyses.shaders.diff import Diff
from warphouse.errors import counted
from warphouse.render.shaders.options import StyleOptions

_NO_VERDICT = ("Spills", "Fills")
_NOTHING_AFFECTED = {"base": 0, "new": 0, "absolute_interval": None, "relative_interval": None}


def text(diff: Diff, options: StyleOptions, notify: Callable[[str], None]) -> str:
    spreads = lists.spreads(diff, options.ignore_loops)
    same_loops = {} if options.ignore_loops else _totals_with_same_loops(diff, notify)
    lines = []
    for total in diff.totals:
        sums = same_loops.get(total["stat"], total)
        if own := {row["verdict"]: row for row in spreads if row["stat"] == total["stat"]}:
            lines += [*_block(total, sums["base"], sums["new"], own), ""]
        elif not options.changes_only:
            lines += [*_block(total, sums["base"], sums["new"], {"all": _NOTHING_AFFECTED}), ""]
    if not lines:
        lines = ["No changes in the shared programs.", ""]
    if not options.summary_only:
        lines[:0] = _lists(diff, options)
    if diff.coverage["lost"] or diff.coverage["gained"] or not options.changes_only:
        lines += [f"LOST:   {diff.coverage['lost']}", f"GAINED: {diff.coverage['gained']}"]
    if cpu := diff.cpu_times():
        lines += ["", f"Total CPU time (seconds): {_change(*cpu)}"]
    return "\n".join(lines).rstrip("\n") + "\n"


def _lists(diff: Diff, options: StyleOptions) -> Iterator[str]:
    """For each statistic the helped and the hurt shaders, the largest change last; then the lost and the gained."""
    for (stat, verdict), group in groupby(
        lists.named_changes(diff, options.ignore_loops), itemgetter("stat", "verdict")
    ):
        rows = list(group)
        for row in rows[max(len(rows) - options.rows(len(rows)), 0) :]:
            word = "HURT" if verdict == "hurt" else verdict
            yield f"{stat.lower()} {word}:   {row['name'] + ': ':<50}{_change(row['base'], row['new'])}"
        yield ""
    for status, group in groupby(lists.named_unmatched(diff), itemgetter("status")):
        yield from (f"{status.upper() + ':':<8}{row['name']}" for row in islice(group, options.limit))
        yield ""


def _totals_with_same_loops(diff: Diff, notify: Callable[[str], None]) -> dict[str, dict[str, Any]]:
    """Each statistic's totals without the shaders whose loops changed. Empty where there are no such shaders."""
    if not (count := lists.changed_loops(diff)):
        return {}
    notify(
        f"{counted(count, 'shader')} whose count of loops changed {'is' if count == 1 else 'are'} "
        "left out of the other statistics; --ignore-loops keeps them"
    )
    return {row["stat"]: row for row in lists.totals_with_same_loops(diff)}


def _number(value: float) -> str:
    return str(int(value)) if abs(value - int(value)) < 0.01 else f"{value:.2f}"


def _percent(share: float) -> str:
    return "<.01%" if 0 < abs(share) < 0.0001 else f"{share:.2%}"


def _change(base: float, new: float) -> str:
    share = "" if not new else f" ({_percent(new / base - 1)})" if base else " (+inf%)"
    return f"{_number(base)} -> {_number(new)}{share}"


def _block(total: dict[str, Any], base: float, new: float, spreads: dict[str, dict[str, Any]]) -> Iterator[str]:
    name, every = total["stat"].lower(), spreads["all"]
    yield f"total {name} in shared programs: {_change(base, new)}"
    yield f"{name} in affected programs: {_change(every['base'], every['new'])}"
    sides = {"helped": spreads.get("helped"), "HURT": spreads.get("hurt")}
    for word, side in sides.items():
        yield f"{word}: {side['shaders'] if side else 0}"
    for word, side in sides.items():
        if side and (side["shaders"] > 2 or all(sides.values())):
            yield from _spread(word, side["absolute"], side["relative"])
    absolute, relative = every["absolute_interval"], every["relative_interval"]
    if absolute and total["stat"] not in _NO_VERDICT:
        yield f"95% mean confidence interval for {name} value: {absolute[0]:.2f} {absolute[1]:.2f}"
        if relative:
            yield f"95% mean confidence interval for {name} %-change: {_percent(relative[0])} {_percent(relative[1])}"
        yield _verdict(name, total["better"], absolute, relative)


def _spread(word: str, size: dict[str, float], share: dict[str, float]) -> Iterator[str]:
    is_whole = size["min"] == int(size["min"]) and size["max"] == int(size["max"])
    median = _number(int(size["median"]) if is_whole else size["median"])
    yield f"{word + ' stats (abs)':<18} min: {_number(size['min'])} max: {_number(size['max'])} x̄: {size['mean']:.2f} x̃: {median}"
    if share["min"] is not None:
        low, high, mean, median = (_percent(share[name]) for name in ("min", "max", "mean", "median"))
        yield f"{word + ' stats (rel)':<18} min: {low} max: {high} x̄: {mean} x̃: {median}"


def _verdict(name: str, better: str, absolute: list[float], relative: list[float] | None) -> str:
    if absolute[0] <= 0 <= absolute[1]:
        return "Inconclusive result (value mean confidence interval includes 0)."
    if not relative:
        return "Inconclusive result (growth from 0 leaves no %-change mean confidence interval)."
    if relative[0] <= 0 <= relative[1]:
        return "Inconclusive result (%-change mean confidence interval includes 0)."
    if (absolute[0] > 0) != (relative[0] > 0):
        return "Inconclusive result (value mean confidence interval and %-change mean confidence interval disagree)."
    return f"{name.capitalize()} are {'helped' if (absolute[0] < 0) == (better == 'lower') else 'HURT'}."
