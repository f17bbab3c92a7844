"""Which ranks a run holds, and who waits for whom, in words. Each takes the rows of `timeline_summary`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from warphouse.errors import counted
from warphouse.units import quantity

Gpu = Mapping[str, Any]

_MOST_NAMED = 4


def coverage(gpus: Sequence[Gpu]) -> str:
    """Such as "2 of 128 ranks". Empty where none is known to be missing."""
    held, world = len(_ranks(gpus)), gpus[0]["world_size"] or 0
    return f"{held:,} of {world:,} ranks" if 0 < held < world else ""


def straggler(gpus: Sequence[Gpu]) -> Gpu | None:
    """The GPU that is late by well over its share, and by over a hundredth of its time."""
    if not (meeting := fully_met(gpus)):
        return None
    last = max(meeting, key=lambda gpu: gpu["late_s"])
    fair_share = sum(gpu["late_s"] for gpu in meeting) / len(meeting)
    return last if last["late_s"] > max(1.3 * fair_share, 0.01 * last["span_s"]) else None


def findings(gpus: Sequence[Gpu]) -> Iterator[str]:
    kernels, matched = (sum(gpu[column] for gpu in gpus) for column in ("collectives", "matched"))
    meeting, missing = fully_met(gpus), _missing(gpus)
    if not kernels:
        return
    if late := straggler(gpus):
        yield f"The others{' in its group' * bool(missing)} wait for {late['gpu']}: it is {_record(late)}."
    elif len(meeting) == sum(gpu["collectives"] > 0 for gpu in gpus) and not missing:
        last = max(meeting, key=lambda gpu: gpu["late_s"])
        yield f"No GPU holds up the others{' by much' * bool(last['late_s'])}."
        if last["late_s"]:
            yield f"The latest is {last['gpu']}, which is {_record(last)}."
    elif len(gpus) > 1 and not missing:
        yield "The traces do not show which GPUs met in each collective, so they cannot say who waits for whom."
    if missing:
        yield f"{missing} missing, and may be the late {'ones' if missing.endswith('are') else 'one'}."
    elif meeting and matched < kernels:
        yield f"Of {counted(kernels, 'communication kernel')}, {kernels - matched:,} met none on another GPU."


def fully_met(gpus: Sequence[Gpu]) -> list[Gpu]:
    """Those whose collectives were mostly found on all GPUs of their group. Only they can be blamed."""
    met = [gpu for gpu in gpus if 2 * gpu["complete"] > gpu["matched"]]
    return met if len(met) > 1 else []


def _ranks(gpus: Sequence[Gpu]) -> set[int]:
    return {gpu["rank"] for gpu in gpus} - {None}


def _missing(gpus: Sequence[Gpu]) -> str:
    """The subject and verb of a sentence on the ranks that have no trace."""
    if not coverage(gpus):
        return ""
    held, world = _ranks(gpus), gpus[0]["world_size"]
    if world - len(held) > _MOST_NAMED:
        return f"The other {world - len(held):,} ranks are"
    *first, last = map(str, islice((rank for rank in range(world) if rank not in held), _MOST_NAMED))
    return f"Ranks {', '.join(first)} and {last} are" if first else f"Rank {last} is"


def _record(gpu: Gpu) -> str:
    return f"{quantity(gpu['late_s'], 's')} late in all, to {gpu['came_last']:,} of {counted(gpu['matched'], 'collective')}"
