"""A comparison as one text: what is worst and why, what to do next, and then the cases."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from warphouse.analyses.comparison import CODES, FAILED, PASSED, UNDECIDED, Comparison, key_of
from warphouse.analyses.timeline.split import step_name
from warphouse.errors import capitalised, counted
from warphouse.render import comparison as words
from warphouse.render import timeline_diff
from warphouse.render.entries import acceptances
from warphouse.render.text import LONGEST_NAME, shortened
from warphouse.results import Code, Document, Folded, Heading, Part
from warphouse.settings import FILE_NAME
from warphouse.units import quantity

_TITLES = {
    "worse": "Worse",
    "better": "Better",
    "undecided": "Undecided",
    "changed": "Changed, in no known direction",
    "removed": "Removed",
    "added": "Added",
    "same": "The same",
}
# How many rows of a verdict stand in the open: of regressions, of undecided cases that moved far, and of others.
_MOST_WORSE, _MOST_FAR, _MOST_OTHERS = 10, 20, 5
# GitHub refuses a comment of over 65,536 characters.
_MOST_FOLDED = 200

Cases = list[dict[str, Any]]


@dataclass(frozen=True)
class Style:
    # Whether it is a comment, which folds what needs no attention.
    folds: bool = False
    # The most rows of each verdict, where the reader chose that.
    most: int | None = None
    # The command that would measure the doubtful cases again.
    again: str | None = None
    # Whether to end with the entry that would accept the regressions.
    offers_entry: bool = False


def comparison_document(comparison: Comparison, style: Style) -> Document:
    parts = sorted(comparison.parts.items(), key=lambda each: CODES.index(each[1].code)) or [("", comparison)]
    document: Document = [Heading(words.headline(comparison))]
    if comparison.code == UNDECIDED and any(comparison.counts.values()):
        document.append(f"{capitalised(comparison.reason)}.")
    document += _worst(parts[0][1], f" on {parts[0][0]}" * (len(parts) > 1))
    if not comparison.passed:
        document += _next_step(comparison, style)
    if not comparison.parts:
        document.append(_how_judged(comparison))
    if style.folds and (commits := words.commits_text(parts[0][1])):
        document.append(commits)
    if comparison.warnings:
        document.append("\n".join(f"Warning: {warning}" for warning in comparison.warnings))
    # Links make rows about twice as long.
    room = _MOST_FOLDED // len(parts) // (2 if comparison.settings.site else 1)
    for name, part in parts:
        if comparison.parts:
            document.append(Heading(f"On {name}." + f" {words.headline(part)}" * (len(parts) > 1)))
            document += [_how_judged(part)] if part.base else []
        document += _listings(part, style, room) if part.base else []
    if comparison.passed:
        document += _next_step(comparison, style)
    if style.offers_entry and comparison.code == FAILED and (entries := acceptances(comparison.cases.records())):
        document += [f"If this is intended, add this to {FILE_NAME}, with your reason:", Code(entries, "toml")]
    return document


def _how_judged(comparison: Comparison) -> str:
    return " ".join([words.mean_text(comparison), *words.footnotes(comparison)])


def _worst(comparison: Comparison, where: str) -> Iterator[str]:
    if comparison.code == PASSED or not comparison.base:
        return
    groups, cases = words.groups_and_cases(comparison, "worse" if comparison.code == FAILED else "undecided")
    case = next(
        (each for each in cases if not each["excused"] and (each["verdict"] == "worse" or each["suspect"])), None
    )
    if case is None:
        return
    if case["shared"] and (shift := next(filter(words.is_shift, groups), None)):
        yield f"{words.group_text(shift)} No case stands out of it{where}, so look at what they share, or the machine."
        return
    why = words.why(comparison, case)
    sentences = [f"The worst{where} is {shortened(words.case_name(case), 2 * LONGEST_NAME)}{_change(case)}."]
    sentences += [f"{capitalised(why)}."] if why else []
    if case["family"] == "timeline":
        for parts in timeline_diff.by_phase(comparison.step_parts):
            if case["subject"] == step_name(parts[0]["phase"]):
                sentences += timeline_diff.beside_a_verdict(parts)
    yield " ".join(sentences)


def _change(case: words.Case) -> str:
    if None in (case["base"], case["new"]):
        return ""
    relative = "" if case["ratio"] is None else f" ({quantity(case['ratio'], 'change')})"
    return (
        f", which went from {quantity(case['base'], case['unit'])} to {quantity(case['new'], case['unit'])}{relative}"
    )


def _next_step(comparison: Comparison, style: Style) -> Iterator[Part]:
    if text := remeasuring_text(comparison):
        yield f"{text}:" if style.again else f"{text}."
        yield from [Code(style.again, "sh")] if style.again else []
    elif comparison.code == FAILED:
        yield f"Next, fix what got worse. Where it is intended, an entry in {FILE_NAME} accepts it."


def remeasuring_text(comparison: Comparison) -> str:
    """Without its full stop, as a command may follow."""
    if not (count := len({(case["subject"], case.get("by_value")) for case in comparison.doubtful})):
        return ""
    cases = counted(count, "benchmark")
    if comparison.passed:
        return f"Another measurement of {cases} could still show a regression"
    return f"Next, measure {cases} again, to rule out noise"


def _listings(comparison: Comparison, style: Style, room: int) -> Iterator[Part]:
    """Each counted case is in the open, or folded, or counted in a heading as left out."""
    rest: dict[str, Cases] = {}
    for verdict, title in _TITLES.items():
        # They are many, and would go unshown.
        if verdict == "same" and not (style.folds or comparison.measured):
            continue
        groups, cases = words.groups_and_cases(comparison, verdict)
        shown = _in_the_open(comparison, verdict, cases, groups, style)
        if shown:
            title += ", over several measurements" * (verdict == "same")
            yield from _listing(
                comparison, _counting(title, len(shown), len(cases)), shown, groups[: style.most or _MOST_WORSE]
            )
        keys = set(map(key_of, shown))
        if others := [case for case in cases if key_of(case) not in keys]:
            rest[verdict] = others
    if style.folds and rest and style.most is None:
        yield _folded(comparison, rest, room)


def _in_the_open(comparison: Comparison, verdict: str, cases: Cases, groups: list[words.Case], style: Style) -> Cases:
    if verdict == "same":
        # What further measurements cleared must not vanish.
        repeated = [case for case in cases if case["measurements"] > len(comparison.new)]
        repeated.sort(key=lambda case: -_widest(case, comparison.measured[key_of(case)]))
        return repeated[: _MOST_OTHERS if style.most is None else style.most]
    if style.most is not None:
        return cases[: style.most]
    if verdict == "worse":
        return _leading(cases, groups, _MOST_WORSE)
    if verdict == "undecided":
        telling = [
            case
            for at, case in enumerate(cases)
            if case["suspect"]
            or case["remeasure"]
            or key_of(case) in comparison.far
            or (at < _MOST_OTHERS and not style.folds)
        ]
        return telling[:_MOST_FAR]
    return [] if style.folds and verdict != "removed" else _leading(cases, groups, _MOST_OTHERS)


def _leading(cases: Cases, groups: list[words.Case], most: int) -> Cases:
    return cases if len(cases) <= most else words.beside_groups(cases, groups)[:most]


def _widest(case: words.Case, values: Sequence[float]) -> float:
    base = float(case["base"])
    return max(abs(value - base) for value in values) / (abs(base) or math.inf)


def _counting(title: str, shown: int, count: int) -> Heading:
    return Heading(title + f" ({shown:,} of {count:,})" * (count > shown))


def _listing(comparison: Comparison, heading: Heading, cases: Cases, groups: list[words.Case]) -> Iterator[Part]:
    """The cases that stand out of a shared shift come before it."""
    yield heading
    for is_shared in (False, True):
        if own_groups := [group for group in groups if words.is_shift(group) == is_shared]:
            yield "\n".join(map(words.group_text, own_groups))
        if own := [case for case in cases if bool(case["shared"]) == is_shared]:
            yield words.case_table(comparison, own, LONGEST_NAME, comparison.settings.site)


def _folded(comparison: Comparison, rest: dict[str, Cases], room: int) -> Folded:
    parts: Document = []
    for verdict, cases in rest.items():
        shown, room = cases[:room], max(room - len(cases), 0)
        is_whole = len(cases) == comparison.counts[verdict]
        groups = words.groups_and_cases(comparison, verdict)[0] if is_whole else []
        heading = _counting(_TITLES[verdict] + ", continued" * (not is_whole), len(shown), len(cases))
        parts += _listing(comparison, heading, shown, groups)
    tally = ", ".join(f"{len(cases):,} {verdict}" for verdict, cases in rest.items())
    return Folded(f"{counted(sum(map(len, rest.values())), 'other case')}: {tally}", parts)
