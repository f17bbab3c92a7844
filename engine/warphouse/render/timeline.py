"""What limits a traced program, in words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from warphouse.errors import counted, listed
from warphouse.results import Document, Heading, Rows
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
    "communication": ("communication-bound", "only communicates", "Overlap that with compute, or send less."),
    "copy": ("copy-bound", "only copies", "Copy from pinned memory on a stream of its own, or copy less."),
    "unknown": ("held up between kernels", "idles", "The trace holds no launch calls that would say why."),
}


def summary_document(rows: Rows) -> Document:
    headline, *others = findings(rows.records())
    return [Heading(headline), " ".join(others), rows]


def findings(gpus: Sequence[Gpu]) -> Iterator[str]:
    """A verdict, and the sentences that back it."""
    weights = defaultdict[str, float](float)
    for gpu in gpus:
        weights[gpu["limited_by"]] += gpu["limit_s"]
    # What the others spend on communication is then spent waiting, and is not the cause.
    straggler = _straggler(gpus)
    limit = straggler["limited_by"] if straggler else max(weights, key=lambda name: weights[name])
    limited = [gpu for gpu in gpus if gpu["limited_by"] == limit]
    verdict, doing, advice = _LIMITS[limit]
    yield f"The program is {verdict}."
    who = "the GPU" if len(gpus) == 1 else "each GPU" if len(limited) == len(gpus) else _names(limited)
    on_average = ", on average" if len(limited) > 1 else ""
    yield f"For {_share(limited, 'limit_s')} of its time{on_average}, {who} {doing}."
    if limit != "compute":
        yield f"It computes for {_share(limited, 'compute_s')}."
    if limit == "launching" and (kernels := sum(gpu["kernels"] for gpu in limited)):
        yield f"Its kernels take {quantity(_total(limited, 'compute_s') / kernels, 's')} on average."
    held_up = max(limited, key=lambda gpu: gpu["host_range_s"] or 0)
    if limit == "host work" and held_up["host_range"]:
        yield f"It idles most during {held_up['host_range']}, for {quantity(held_up['host_range_s'], 's')}."
    yield advice
    for other in sorted(weights.keys() - {limit}):
        if not (straggler and other == "communication"):
            yield f"On {_names([gpu for gpu in gpus if gpu['limited_by'] == other])}, it is {_LIMITS[other][0]}."
    yield from _meetings(gpus)


def _straggler(gpus: Sequence[Gpu]) -> Gpu | None:
    """The GPU that is late by well over its share, and by over a hundredth of its time."""
    if not (meeting := [gpu for gpu in gpus if gpu["matched"]]):
        return None
    last = max(meeting, key=lambda gpu: gpu["late_s"])
    return last if last["late_s"] > max(1.3 * _total(meeting, "late_s") / len(meeting), 0.01 * last["span_s"]) else None


def _meetings(gpus: Sequence[Gpu]) -> Iterator[str]:
    kernels, matched = _total(gpus, "collectives"), _total(gpus, "matched")
    if len(gpus) < 2 or not kernels:
        return
    if matched:
        last = max(gpus, key=lambda gpu: gpu["late_s"] or 0)
        late = f"{last['came_last']:,} of {counted(last['matched'], 'collective')}"
        record = f"{quantity(last['late_s'], 's')} late in all, to {late}."
        if _straggler(gpus):
            yield f"The others wait for {last['gpu']}: it is {record}"
        else:
            yield f"No GPU holds up the others by much. The latest is {last['gpu']}, which is {record}"
    if matched < kernels:
        yield f"Of {counted(kernels, 'communication kernel')}, {kernels - matched:,} met none on another GPU of the run."


def _total(gpus: Sequence[Gpu], column: str) -> Any:
    return sum(gpu[column] or 0 for gpu in gpus)


def _share(gpus: Sequence[Gpu], column: str) -> str:
    return quantity(_total(gpus, column) / (_total(gpus, "span_s") or 1), "fraction")


def _names(gpus: Sequence[Gpu]) -> str:
    return ("each of " if len(gpus) > 1 else "") + listed((gpu["gpu"] for gpu in gpus), 4)
