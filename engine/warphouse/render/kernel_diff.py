"""A diff of kernels in words: for each, its diagnosis first, and then what else moved."""

from collections.abc import Iterator, Sequence

from warphouse.analyses.kernel_diff import KernelDiff, Pair, Record
from warphouse.errors import capitalised, counted, listed
from warphouse.render.text import shortened
from warphouse.results import Column, Document, Heading, Rows
from warphouse.settings import margin_text
from warphouse.units import quantity

_MOST_METRICS = 5
# A fault is cured. What was no fault has a name of its own where it gets better.
_GAINS = {
    "tensor cores unused": "use of tensor cores",
    "higher precision": "lower precision",
    "less reuse": "more reuse",
    "narrower loads": "wider loads",
    "more work": "less work",
    "lower clocks": "higher clocks",
    "lower occupancy": "higher occupancy",
    "more traffic": "less traffic",
    "waiting at barriers": "less waiting at barriers",
}
_MOVED = (
    Column("metric", "moved most"),
    *(Column(side, unit_column="unit") for side in ("base", "new")),
    Column("ratio", "change", "change"),
)


def kernel_diff_document(diff: KernelDiff, most: int | None) -> Document:
    """With the `most` kernels whose time changed most; ten by default."""
    changed = [pair for pair in diff.pairs if _in_code(pair) or _way(pair, diff.margin) != "same"]
    same = [pair for pair in diff.pairs if not _in_code(pair) and _way(pair, diff.margin) == "same"]
    shown = changed[: 10 if most is None else most]
    document: Document = [part for pair in shown for part in _section(pair, diff)]
    if gpus := dict.fromkeys(
        each["evidence"] for pair in diff.pairs for each in pair.causes if each["effect"] == "changed"
    ):
        document.insert(
            0, f"The GPU changed: {listed(gpus)}. To see what the code changed, profile both sides on one GPU."
        )
    notes = [
        len(changed) > len(shown) and f"{counted(len(changed) - len(shown), 'more kernel')} changed; -n shows more.",
        same and f"Within {margin_text(diff.margin)}: {listed((_name(pair, diff) for pair in same), 4)}.",
        diff.removed and f"Only in the base: {listed(diff.removed)}.",
        diff.added and f"Only in the new side: {listed(diff.added)}.",
        any(min(pair.facts["launches"], pair.facts["new_launches"]) == 1 for pair in shown or same)
        and "One launch is one measurement, so a small change may be noise. `compare` judges repeated launches.",
        _unseen(shown),
    ]
    if said := [note for note in notes if isinstance(note, str) and note]:
        document.append("\n".join(said))
    return [*document, diff.metrics] if diff.metrics else document


def _in_code(pair: Pair) -> list[Record]:
    """The causes other than another GPU."""
    return [cause for cause in pair.causes if cause["effect"] != "changed"]


def _way(pair: Pair, margin: float) -> str:
    base, new = pair.facts["base_s"], pair.facts["new_s"]
    if not (base and new):
        return "untimed"
    return "slow" if new > (1 + margin) * base else "fast" if base > (1 + margin) * new else "same"


def _name(pair: Pair, diff: KernelDiff) -> str:
    facts = pair.facts
    name = " → ".join(dict.fromkeys([facts["short_name"], facts["new_short_name"]]))
    if sum(other.facts["kernel"] == facts["kernel"] for other in diff.pairs) == 1:
        return name
    return f"{name} at {_size(facts, '') if _size(facts, '') == _size(facts, 'new_') else 'other sizes'}"


def _size(facts: Record, side: str) -> str:
    return "×".join((facts[side + size] or "several").replace(" ", "") for size in ("grid", "block"))


def _section(pair: Pair, diff: KernelDiff) -> Iterator[Heading | str | Rows]:
    facts, way = pair.facts, _way(pair, diff.margin)
    if way == "untimed":
        yield Heading(f"{_name(pair, diff)}: the profiles have no durations")
    else:
        base, new = facts["base_s"], facts["new_s"]
        change = "as fast as before" if way == "same" else f"{max(base / new, new / base):,.2f}× as {way}"
        yield Heading(f"{_name(pair, diff)}: {change}, {quantity(base, 's')} → {quantity(new, 's')}")
    lines = [line for cause in _in_code(pair)[:3] for line in _cause(cause)]
    lines = lines or [f"No cause{' but the GPU' * bool(pair.causes)} shows in the recorded metrics."]
    if _size(facts, "") != _size(facts, "new_"):
        lines.append(f"Its grid and block changed: {_size(facts, '')} → {_size(facts, 'new_')}.")
    yield "\n".join(lines)
    if moved := pair.moved[:_MOST_METRICS]:
        yield Rows(list(moved[0]), [tuple(row.values()) for row in moved], _MOVED)
    advice = [
        f"Advice that {verb}: {listed(rules)}."
        for verb, came in (("came", True), ("went", False))
        if (rules := [rule["rule"] for rule in pair.advice if rule["came"] == came])
    ]
    if advice:
        yield "\n".join(advice)


def cause_name(cause: Record) -> str:
    name: str = cause["cause"]
    if cause["effect"] != "cured":
        return name
    if name == "more work" and cause["evidence"].startswith("instructions"):
        return "fewer instructions"
    return _GAINS.get(name, f"{name}, now cured")


def _cause(cause: Record) -> Iterator[str]:
    said = f"{cause_name(cause)}." + (f" {capitalised(cause['evidence'])}." if cause["evidence"] else "")
    if (share := cause["explains"]) is None:
        yield f"What changed: {said}"
    else:
        part = "all" if share > 0.95 else f"about {round(share, 1):.0%}"
        yield f"{'Likeliest cause' if cause['position'] == 1 else 'Also'}: {said} It can explain {part} of the change."
    if cause["place"]:
        place = f"{cause['place']} of the base" if cause["effect"] == "cured" else cause["place"]
        text = f": {shortened(cause['text'], 120)}" if cause["text"] else "."
        yield f"Line: {place}, with {cause['line_share']:.0%} of the difference in {cause['line_sign']}{text}"


def _unseen(pairs: Sequence[Pair]) -> str:
    """What the profiles could not show, where no cause that they do show explains most of a change."""
    unexplained = [pair for pair in pairs if not any((cause["explains"] or 1) > 0.7 for cause in pair.causes)]
    unseen = {each["cause"]: each["section"] for pair in unexplained for each in pair.facts["unseen"]}
    if not unseen:
        return ""
    sections = list(dict.fromkeys(unseen.values()))
    options = "--set full" if len(sections) > 3 else " ".join(f"--section {name}" for name in sections)
    return f"The profiles cannot show {listed(unseen, 9)}. ncu records that with {options} --page raw."
