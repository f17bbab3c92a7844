"""What a backtest found, in words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from warphouse.analyses.backtest import Backtest
from warphouse.analyses.comparison import UNDECIDED
from warphouse.errors import counted
from warphouse.render.entries import wider_margin
from warphouse.render.text import LONGEST_NAME, shortened
from warphouse.results import Code, Column, Document, Heading, Part, Rows
from warphouse.settings import FILE_NAME, margin_text

Run = Mapping[str, Any]

_MOST_MISSED, _MOST_CULPRITS = 10, 3


def backtest_document(backtest: Backtest) -> Document:
    runs = backtest.runs
    false, found, steps = (sum(run[name] for run in runs) for name in ("false_alarm", "steps_found", "steps"))
    alarms = f"The gate would have raised a false alarm on {_share(false, len(runs), 'runs')}"
    finding = (
        f", and found {_share(found, steps, 'lasting steps')}." if steps else ". There was no lasting step to find."
    )
    document: Document = [Heading(alarms + finding), _method(backtest), _tally(backtest)]
    if backtest.notices:
        document.append("\n".join(f"Warning: {notice}" for notice in backtest.notices))
    return [*document, *_missed(runs), *_culprits(runs)]


def _share(count: int, total: int, noun: str) -> str:
    return f"{count:,} of {total:,} {noun} ({count / total:.1%})"


def _method(backtest: Backtest) -> str:
    text = (
        f"Each run was judged against the {backtest.last} before it, with a margin of "
        f"{margin_text(backtest.settings.margin)}. An alarm is false where none of its cases stayed over 2% worse in "
        "five later runs. A lasting step stays over 10% beyond the five runs before it, for six runs."
    )
    if backtest.confirms:
        text += (
            " A doubtful case's next two values stood in for further measurements, which flatters the gate a little."
        )
    else:
        text += " --confirm shows what measuring doubtful cases again would change."
    return text + f" The settings are from {backtest.settings.path}." * bool(backtest.settings.path)


def _tally(backtest: Backtest) -> Rows:
    machines: dict[str, list[Run]] = {}
    for run in backtest.runs:
        machines.setdefault(run["machine"], []).append(run)
    values = [
        (
            machine,
            len(own),
            sum(run["false_alarm"] for run in own),
            *(f"{_sum(own, f'{kind}_found')} of {_sum(own, kind)}" for kind in ("steps", "large_steps")),
            sum(run["gate"] == UNDECIDED and not run["lacks_cases"] for run in own),
            _sum(own, "lacks_cases"),
            _sum(own, "remeasured") if backtest.confirms else None,
        )
        for machine, own in machines.items()
    ]
    names = ["machine", "runs", "false alarms", "steps found", "of those over 50%", "undecided", "lack a case"]
    names.append("measured again")
    return Rows(names, values, [Column(name, optional=True) for name in names])


def _sum(runs: Sequence[Run], name: str) -> int:
    return sum(run[name] for run in runs)


def _name(case: Mapping[str, Any]) -> str:
    return shortened(f"{case['label']} · {case['metric']}", LONGEST_NAME)


def _size(ratio: float | None) -> float:
    return max(ratio, 1 / ratio) if ratio and ratio > 0 else float("inf")


def _missed(runs: Sequence[Run]) -> Iterator[Part]:
    missed = sorted(((run, step) for run in runs for step in run["missed"]), key=lambda each: -_size(each[1]["ratio"]))
    if not missed:
        return
    shown = missed[:_MOST_MISSED]
    yield Heading("Lasting steps that it would have missed" + f" ({len(shown)} of {len(missed):,})" * (missed != shown))
    yield Rows(
        ["run", "case", "step", "verdict", "exit code"],
        [(run["run"], _name(step), step["ratio"], step["verdict"], run["gate"]) for run, step in shown],
        [Column("run"), Column("case"), Column("step", unit="change"), Column("verdict"), Column("exit code")],
    )


def _culprits(runs: Sequence[Run]) -> Iterator[Part]:
    """The few subjects that are in the most false alarms, and in more than one."""
    false = [run["alarms"] for run in runs if run["false_alarm"]]
    counts = Counter(subject for alarms in false for subject in dict.fromkeys(case["subject"] for case in alarms))
    subjects = [subject for subject, count in counts.most_common(_MOST_CULPRITS) if count > 1]
    if not subjects:
        yield from ["No case is in more than one false alarm, so no setting for a single case would help."] * bool(
            false
        )
        return
    cases: dict[tuple[str, str], list[Mapping[str, Any]]] = {}
    for subject in subjects:
        for case in (case for alarms in false for case in alarms if case["subject"] == subject):
            cases.setdefault((subject, case["metric"]), []).append(case)
    yield Heading("The cases behind most false alarms")
    yield Rows(
        ["case", "false alarms", "largest"],
        [(_name(own[0]), len(own), max((case["ratio"] for case in own), key=_size)) for own in cases.values()],
        [Column("case"), Column("false alarms"), Column("largest", unit="change")],
    )
    sized = {key: own for key, own in cases.items() if all((case["ratio"] or 0) > 0 for case in own)}
    if sized:
        spared = sum(all((case["subject"], case["metric"]) in sized for case in alarms) for alarms in false)
        yield (
            f"These cases alone caused {spared:,} of the {counted(len(false), 'false alarm')}. The margins below, in "
            f"{FILE_NAME}, would spare you those, and would hide real changes of that size in them:"
        )
        yield Code("\n\n".join(wider_margin(own[0], [case["ratio"] for case in own]) for own in sized.values()), "toml")
