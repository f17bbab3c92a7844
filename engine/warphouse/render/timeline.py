"""What limits a traced program, in words, and each GPU's time as a table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from warphouse.analyses.timeline.split import OUTSIDE, PART_COLUMNS, PARTS
from warphouse.analyses.timeline.summary import Summary
from warphouse.errors import counted, listed
from warphouse.render import timeline_advice, timeline_ranks
from warphouse.render.text import LONGEST_NAME, shortened
from warphouse.results import Column, Document, Heading, Rows
from warphouse.units import quantity

Gpu = Mapping[str, Any]

# For each limit: what the program then is, what the GPU does for that share of its time, and what to try.
_LIMITS = {
    "compute": ("GPU-bound", "computes", "`timeline operators` shows on what."),
    "launching": (
        "launch-bound",
        "waits for the host to launch its next kernel",
        "Larger batches, fused kernels or a CUDA graph would help.",
    ),
    "host work": (
        "host-bound",
        "waits while the host does other work",
        "`timeline gaps` shows what the host does meanwhile.",
    ),
    "synchronisation": (
        "bound by synchronisation",
        "has nothing queued, after the host waited for it",
        "`timeline gaps --by call` names the calls.",
    ),
    "dependency": (
        "bound by dependencies",
        "idles although its next activity has been launched",
        "That is the latency between short kernels, or a wait for another stream, GPU or process.",
    ),
    "communication": (
        "communication-bound",
        "only communicates",
        "`timeline collectives` shows how much of that is waiting for other ranks.",
    ),
    "copy": ("copy-bound", "only copies", ""),
    "unknown": ("held up between kernels", "idles", "The trace holds no launch calls that would say why."),
}
# A limit that takes less of the time than this, and less than compute does, is only a part of the story.
_MAIN_SHARE = 0.25
_DAMAGE = {
    "dropped": "Some launches have no kernel.",
    "overhead": "The profiler itself holds the GPU up.",
    "overrun": "Some kernels have durations that cannot be true.",
    "untimed": "Some kernels or copies have no time.",
}
_DIRECTIONS = {
    "HtoD": "from the host to the GPU",
    "DtoH": "from the GPU to the host",
    "DtoD": "within the GPU",
    "PtoP": "between GPUs",
}
_IN_STEPS = dict(zip(PARTS, ("steps_compute_s", "steps_communication_s", "steps_copy_s", "steps_idle_s"), strict=True))


def summary_document(summary: Summary) -> Document:
    headline, *others = findings(summary)
    document: Document = [Heading(headline), " ".join(others), split_table(summary.gpus)]
    if summary.phases:
        document.append(summary.phases)
    if first := first_advice(summary):
        document.append(first)
    return document


def first_advice(summary: Summary) -> str:
    """Empty where there is none, but damage may hide some."""
    gpus, changes = summary.gpus.records(), summary.changes.records()
    if changes:
        return timeline_advice.first_change(changes[0], has_steps=any(gpu["steps"] for gpu in gpus))
    if summary.damage:
        return ""
    others = " else" * any(gpu["limited_by"] != "compute" for gpu in gpus)
    return f"Nothing{others} stands out: warphouse knows no change that is worth making."


def split_table(rows: Rows) -> Rows:
    """Each GPU's steps, and then what lies outside them. With no steps, each GPU's span."""
    gpus = rows.records()
    has_steps = any(gpu["steps"] for gpu in gpus)
    lines = [
        gpu | {"time_s": gpu["steps_s"]} | {part: gpu[own] for part, own in _IN_STEPS.items()} if gpu["steps"]
        else gpu | {"time_s": gpu["span_s"], "steps": None}
        for gpu in gpus
    ]  # fmt: skip
    for gpu in (gpu for gpu in gpus if gpu["steps"] and gpu["outside_s"]):
        busy = {part: round(gpu[part] - gpu[own], 9) for part, own in _IN_STEPS.items() if part != "idle_s"}
        name = f"{gpu['gpu']}, {OUTSIDE}" if len(gpus) > 1 else OUTSIDE
        idle = round(gpu["outside_s"] - sum(busy.values()), 9)
        lines.append({"gpu": name, "time_s": gpu["outside_s"], **busy, "idle_s": idle})
    shown = [
        Column("gpu", "GPU"),
        Column("steps", optional=True),
        Column("time_s", "time" if has_steps else "span", "s"),
        *PART_COLUMNS,
        *([Column("came_last"), Column("waited_s", "waited", "s")] if timeline_ranks.fully_met(gpus) else []),
    ]
    return Rows.of(lines, shown)


def findings(summary: Summary) -> Iterator[str]:
    """A verdict, and the sentences that back it."""
    gpus = summary.gpus.records()
    weights = defaultdict[str, float](float)
    for gpu in (gpu for gpu in gpus if gpu["limited_by"]):
        weights[gpu["limited_by"]] += gpu["whole_limit_s"] or 0
    damaged = [gpu for gpu in gpus if not gpu["limited_by"]]
    # What the others spend on communication is then spent waiting, and is not the cause.
    straggler = timeline_ranks.straggler(gpus)
    if 2 * len(damaged) >= len(gpus) or straggler in damaged:
        yield from _withheld(damaged, summary.damage, timeline_ranks.coverage(gpus))
        return
    limit = straggler["limited_by"] if straggler else max(weights, key=lambda name: weights[name])
    limited = [gpu for gpu in gpus if gpu["limited_by"] == limit]
    verdict, doing, advice = _LIMITS[limit]
    share, computing = _share(limited, "whole_limit_s"), _share(limited, "whole_compute_s")
    coverage = timeline_ranks.coverage(gpus)
    opening = f"On {coverage}, the" if coverage else "The"
    yield f"{opening} program is {'partly ' * (share < min(_MAIN_SHARE, computing))}{verdict}."
    who = "the GPU" if len(gpus) == 1 else "each GPU" if len(limited) == len(gpus) else _names(limited)
    stretch = "a step" if limited[0]["steps"] else "its time"
    yield f"For {quantity(share, 'fraction')} of {stretch}{', on average' * (len(limited) > 1)}, {who} {doing}."
    if limit != "compute":
        yield f"It computes for {quantity(computing, 'fraction')}."
    yield from _evidence(limit, limited, summary)
    yield from filter(None, [advice])
    for other in sorted(weights.keys() - {limit}):
        if not (straggler and other == "communication"):
            yield f"On {_names([gpu for gpu in gpus if gpu['limited_by'] == other])}, it is {_LIMITS[other][0]}."
    yield from _other_phases(summary, limit)
    if damaged:
        yield f"On {_names(damaged)}, damage to the trace hides the limit."
    if partial := max(gpu["partial_steps"] for gpu in limited):
        steps = counted(partial, "step") + " a GPU" * (len(limited) > 1)
        yield f"These shares leave out {steps} that the trace does not hold from start to end."
    yield from timeline_ranks.findings(gpus)


def _other_phases(summary: Summary, limit: str) -> Iterator[str]:
    phases = summary.phases.records() if summary.phases else []
    for phase in phases:
        if len(phases) > 1 and phase["limited_by"] in _LIMITS.keys() - {limit}:
            yield f"Its {phase['phase']} steps are {_LIMITS[phase['limited_by']][0]}."


def _withheld(damaged: Sequence[Gpu], kinds: Sequence[str], coverage: str) -> Iterator[str]:
    yield "The trace is too damaged to say what limits the program."
    doubt = quantity(_share(damaged, "doubt_s"), "fraction")
    yield from (_DAMAGE[kind] for kind in kinds)
    besides = ", besides any work that is missing at its end" * ("dropped" in kinds)
    yield f"That puts {doubt} of the time in doubt{besides}. Record it again."
    if coverage:
        yield f"It holds {coverage}."


def _evidence(limit: str, limited: Sequence[Gpu], summary: Summary) -> Iterator[str]:
    if limit == "launching" and (kernels := _total(limited, "kernels")):
        yield f"Its kernels take {quantity(_total(limited, 'compute_s') / kernels, 's')} on average."
    if limit == "launching" and summary.has_frames:
        yield "The profiler also recorded Python's calls, which slows the host: check this without with_stack."
    held_up = max(limited, key=lambda gpu: gpu["whole_host_range_s"] or 0)
    if limit == "host work" and held_up["host_range"]:
        name, time = shortened(held_up["host_range"], LONGEST_NAME), quantity(held_up["whole_host_range_s"], "s")
        steps = held_up["steps"] - held_up["partial_steps"]
        yield f"It idles most during {name}, for {time}{f' in {steps:,} steps' * (steps > 1)}."
    if limit == "copy" and summary.copies:
        yield from _copying(summary.copies[0])


def _copying(copies: Mapping[str, Any]) -> Iterator[str]:
    """Of the copies that are exposed the longest."""
    direction, memory = copies["direction"], copies["host_memory"]
    facts = [
        direction and f"go {_DIRECTIONS.get(direction, direction)}",
        memory and f"with {memory} memory",
        copies["bytes_per_s"] and f"at {quantity(copies['bytes_per_s'], 'byte/s')}",
    ]
    if direction:
        yield f"The copies that cost most {', '.join(filter(None, facts))}."
    if memory == "pageable":
        yield "Use pinned memory, so that they run faster and can overlap with compute."
    else:
        yield "Overlap the copies with compute on a stream of their own, or copy less."


def _total(gpus: Sequence[Gpu], column: str) -> Any:
    return sum(gpu[column] or 0 for gpu in gpus)


def _share(gpus: Sequence[Gpu], column: str) -> float:
    return float(_total(gpus, column) / (_total(gpus, "whole_s") or 1))


def _names(gpus: Sequence[Gpu]) -> str:
    return ("each of " if len(gpus) > 1 else "") + listed((gpu["gpu"] for gpu in gpus), 4)
