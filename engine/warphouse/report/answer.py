"""What the page opens with: what was compared, what is worst, and why."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from warphouse.analyses.comparison import FAILED, PASSED, UNDECIDED, VERDICTS, Comparison, key_of
from warphouse.analyses.timeline.split import step_name
from warphouse.errors import capitalised, counted, listed
from warphouse.links import view_address
from warphouse.render import comparison as words
from warphouse.render import timeline_diff
from warphouse.render.steps import size
from warphouse.render.text import LONGEST_NAME, shortened
from warphouse.report.dashboard import Board
from warphouse.report.series import Addresses
from warphouse.settings import margin_text
from warphouse.units import quantity

# How many cases of each kind the first screen has room for.
_ROOM = {"worse": 5, "undecided": 3, "removed": 2, "better": 2}
_MOST_GROUPS, _MOST_CAUSES = 2, 2


@dataclass(frozen=True)
class Line:
    """A case, a group of cases, or the count of those that had no room."""

    kind: str
    text: str
    change: str = ""
    lost: str = ""
    why: str = ""
    # Where the page has the case's history, or a table has the rest.
    address: str = ""


@dataclass
class Answer:
    headline: str = ""
    # One of worse, better, undecided and plain.
    tone: str = "plain"
    # What a trace says of the cause, and of what to fix first.
    leads: list[str] = field(default_factory=list)
    compared: str = ""
    lines: list[Line] = field(default_factory=list)
    boards: list[Board] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    note: str = ""


def answer(
    judged: Mapping[str, Comparison], parts: Mapping[str, Comparison], uncompared: int, addresses: Addresses
) -> Answer:
    """`judged` has the gate's answer for each new side, the gravest first, and `parts` the comparisons within them."""
    if not judged:
        return Answer("Nothing could be compared.", "undecided")
    gravest = next(iter(judged.values()))
    headline = words.headline(gravest) if len(judged) == 1 else _headline(judged, gravest.code)
    headline += f" {counted(uncompared, 'other run')} could not be compared." * bool(uncompared)
    tone = {FAILED: "worse", UNDECIDED: "undecided"}.get(gravest.code, "undecided" if uncompared else "plain")
    if tone == "plain" and any(each.counts["better"] for each in judged.values()):
        tone = "better"
    if len(parts) == 1:
        compared = words.mean_text(*parts.values())
        note = " ".join(words.footnotes(*parts.values()))
    else:
        bases = list(dict.fromkeys(run for each in parts.values() for run in each.base))
        compared = f"{listed(parts) or 'Nothing'}, each against {'its own base' if len(bases) > 1 else listed(bases)}."
        compared, note = f"{compared} The margin is {margin_text(gravest.settings.margin)}.", ""
    if gravest.code == UNDECIDED:
        compared = f"{capitalised(gravest.reason)}. {compared}"
    lines = [line for verdict in _ROOM for line in _lines(parts, verdict, addresses)]
    leads = list(_step_causes(parts))[:_MOST_CAUSES]
    return Answer(headline, tone, leads, compared if parts else "", lines, warnings=_warnings(judged), note=note)


def _step_causes(parts: Mapping[str, Comparison]) -> Iterator[str]:
    """Why each step that got worse, or may have, did so."""
    for name, part in parts.items():
        cases = [case for case in part.cases.records() if case["family"] == "timeline"] if part.step_parts else []
        harmed = {case["subject"] for case in cases if case["verdict"] == "worse" or case["suspect"]}
        times = {case["subject"]: case for case in cases if case["metric"] == "time" and case["ratio"]}
        for of_phase in timeline_diff.by_phase(part.step_parts):
            if (step := step_name(of_phase[0]["phase"])) in harmed & times.keys():
                change = f"A {step} went from {' to '.join(_sides(times[step]))} ({quantity(times[step]['ratio'], 'change')})."
                yield f"{name}: " * (len(parts) > 1) + " ".join([change, *timeline_diff.beside_a_verdict(of_phase)])


def _headline(judged: Mapping[str, Comparison], code: int) -> str:
    names = [name for name, each in judged.items() if each.code == code]
    which = f"{len(names):,} runs" if code == PASSED else f"{len(names):,} of {len(judged):,} runs ({listed(names, 3)})"
    counts = sum((Counter(each.counts) for each in judged.values()), Counter[str]())
    tally = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict])
    return f"{words.LEADS[code]} in {which}" + (f". In all: {tally}." if tally else ".")


def _warnings(judged: Mapping[str, Comparison]) -> list[str]:
    """Each once, with the runs that it is of unless it is of all."""
    runs_of: dict[str, list[str]] = {}
    for name, each in judged.items():
        for warning in each.warnings:
            runs_of.setdefault(warning, []).append(name)
    return [text if len(runs) == len(judged) else f"{listed(runs, 3)}: {text}" for text, runs in runs_of.items()]


def _lines(parts: Mapping[str, Comparison], verdict: str, addresses: Addresses) -> Iterator[Line]:
    groups: list[Line] = []
    cases: list[tuple[int, Line]] = []
    count = 0
    for name, part in parts.items():
        prefix = f"{name}: " * (len(parts) > 1)
        own_groups, own = words.groups_and_cases(part, verdict)
        if verdict == "undecided":
            own_groups, own = [], _notable(part, own)
        count += len(own)
        groups += [Line(verdict, prefix + words.group_text(group)) for group in own_groups]
        leading = words.beside_groups(own, own_groups)[: _ROOM[verdict]]
        cases += [(place, _line(part, case, prefix, addresses)) for place, case in enumerate(leading)]
    # Each comparison's weightiest case comes before any one's second.
    shown = [line for _, line in sorted(cases, key=lambda each: each[0])][: _ROOM[verdict]]
    yield from groups[:_MOST_GROUPS]
    yield from shown
    if count > len(shown):
        yield Line("more", f"and {count - len(shown):,} more", address=view_address(table="all-changes", only=verdict))


def _notable(part: Comparison, undecided: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The suspects, which may be much worse, and the cases that moved far. The largest for the worse come first."""
    cases = [case for case in undecided if case["suspect"] or key_of(case) in part.far]
    return sorted(cases, key=lambda case: (_looks_better(case), -size(case)))


def _looks_better(case: words.Case) -> bool:
    return not case["suspect"] and case["better"] == ("higher" if case["new"] > case["base"] else "lower")


def _sides(case: words.Case) -> list[str]:
    return [quantity(case[side], case["unit"]) for side in ("base", "new") if case[side] is not None]


def _line(part: Comparison, case: words.Case, prefix: str, addresses: Addresses) -> Line:
    change = " → ".join(sides) if len(sides := _sides(case)) == 2 else ""
    change += f" ({quantity(case['ratio'], 'change')})" if case["ratio"] is not None else ""
    lost = f"{quantity(case['time_lost_s'], 's')} lost" if (case["time_lost_s"] or 0) > 0 else ""
    name = prefix + shortened(words.case_name(case), LONGEST_NAME)
    kind = "suspect" if case["suspect"] and case["verdict"] == "undecided" else case["verdict"]
    return Line(kind, name, change, lost, words.why(part, case), addresses.of({**case, "run": part.new[-1]}))
