"""The changes that would shorten a step, each with its evidence, its place, what to try and how it was estimated."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from warphouse.analyses.timeline.advice import Advice
from warphouse.errors import capitalised, counted
from warphouse.render.text import LONGEST_NAME, shortened
from warphouse.results import Document, Heading
from warphouse.units import quantity

Change = Mapping[str, Any]


class _Words(NamedTuple):
    title: str
    # What `times` counts.
    thing: str
    evidence: str
    remedy: str
    estimate: str


_WORDS = {
    "host work": _Words(
        "host work in {part}",
        "gap",
        "The GPU idles for {cost}, in {times}, while the host is busy there.",
        "Make that code faster, or run it on another thread while the GPU works.",
        "The gain is that idle time.",
    ),
    "launching": _Words(
        "launch overhead",
        "gap",
        "The GPU waits {cost}, in {times}, for the host to launch its next kernel.",
        'Use larger batches, or replay those kernels as a CUDA graph, as torch.compile(mode="reduce-overhead") does.',
        "The gain is that idle time.",
    ),
    "synchronisation": _Words(
        "synchronisation by {part}",
        "wait",
        "After {times} for the GPU, the host has nothing queued, and the GPU idles for {cost}.",
        "Remove the waits whose result the host does not need at once: keep values on the GPU, and use non_blocking=True.",
        "The gain is the idle time that the host's lead would have covered, had it not waited.",
    ),
    "unfused attention": _Words(
        "attention written as products and a softmax",
        "call",
        "Its scores pass through memory, which takes {cost} in {times}.",
        "Call torch.nn.functional.scaled_dot_product_attention.",
        "The gain is that time, less the same products at a third of the trace's best rate.",
    ),
    "alignment": _Words(
        "products of {part}",
        "call",
        "Tensor cores are slow on such sizes, and these products take {cost} in {times}.",
        "Pad each such size to a multiple of 16, or better of 64.",
        "The gain is that time, less the same work at the trace's best rate.",
    ),
    "precision": _Words(
        "{part}",
        "call",
        "Products and convolutions that use no tensor cores take {cost} in {times}.",
        'If the accuracy allows, use torch.autocast, or for TF32 torch.set_float32_matmul_precision("high").',
        "The gain takes the trace's best rate on tensor cores, or else scales their own rate by the GPU's peaks.",
    ),
    "fusion": _Words(
        "unfused operators, in {part}",
        "call",
        "Memory-bound operators in a row take {cost} in {times}.",
        "Wrap that code in torch.compile, or call a fused operator or optimiser.",
        "The gain takes a fused run to be little longer than its longest operator.",
    ),
    "copies": _Words(
        "exposed copies, {part}",
        "transfer",
        "The GPU does nothing else for {cost}, in {times}.",
        "Copy less, or overlap the copies with compute on a stream of their own.",
        "The gain is as much of that as the step's compute could hide.",
    ),
    "communication": _Words(
        "exposed communication, {part}",
        "collective",
        "The GPU does nothing else for {cost}, in {times}.",
        "Look for a late rank with `timeline collectives`. Then overlap the transfers with compute, or send less.",
        "The gain is as much of that as the step's compute could hide.",
    ),
}
_LOADER = re.compile(r"(?i)loader|load_?(batch|data)|data_?load|(next|get)_?batch|preprocess|collate")
_NEEDS_NO_PINNING = re.compile(r"(?i)pinned|DtoD|PtoP")
_RUNTIME_CALL = re.compile(r"(cuda|cu|hip)[A-Z]")
# A smaller share than this is not worth a sentence.
_NOTABLE = 0.15


def advice_document(advice: Advice, limit: int | None = None) -> Document:
    changes, basis = advice.changes.records(), advice.basis
    if not basis["steps"]:
        return [Heading("There is no advice, as the trace holds no step that is whole and sound.")]
    document: Document = [] if changes else [Heading(_nothing(basis))]
    for change in (shown := changes[:limit]):
        document += [Heading(f"{change['position']}. {_title(change, basis['has_steps'])}"), explanation(change)]
    if rest := len(changes) - len(shown):
        document.append(f"Without the limit, the list has {counted(rest, 'more change')}.")
    return [*document, " ".join(_scope(changes, basis))]


def first_change(change: Change, has_steps: bool) -> str:
    return f"Fix first: {_subject(change)}, to save {_gain(change, has_steps)}. {_remedy(change)}"


def _title(change: Change, has_steps: bool) -> str:
    return f"{capitalised(_subject(change))}: {_gain(change, has_steps)}"


def explanation(change: Change) -> str:
    words = _WORDS[change["kind"]]
    times = counted(max(round(change["times"]), 1), words.thing)
    sentences = [words.evidence.format(cost=quantity(change["cost_s"], "s"), times=times)]
    if change["steps_affected"] not in (None, change["steps"]):
        sentences.append(f"That is a mean: {change['steps_affected']:,} of the {change['steps']:,} steps have it.")
    if change["detail"] not in (None, change["part"]) and change["detail_share"] >= _NOTABLE:
        sentences.append(
            f"Of the gain, {_portion(change['detail_share'])} is in {shortened(change['detail'], LONGEST_NAME)}."
        )
    sentences += [*_place(change), _remedy(change), words.estimate]
    if change["gain_s"] < 0.9 * change["unbounded_s"]:
        unbounded = quantity(change["unbounded_s"], "s")
        sentences.append(f"It would be {unbounded} if the host launched work early enough.")
    return " ".join(sentences)


def _scope(changes: list[dict[str, Any]], basis: Mapping[str, Any]) -> Iterator[str]:
    """What the advice rests on, and what it could not see."""
    time, where = quantity(basis["step_s"], "s"), f" on {basis['gpu']}" * (basis["gpus"] > 1)
    if basis["has_steps"]:
        mean = f", the mean of {basis['steps']:,}{' of all phases' * (basis['phases'] > 1)}" * (basis["steps"] > 1)
        yield f"Times are for one step of {time}{where}{mean}."
    else:
        yield f"The trace has no steps, so times are for all its {time}{where}."
    doubt = quantity(basis["doubt_s"], "s")
    least = f"more than the {doubt} that damage puts in doubt" if _is_doubtful(basis) else "2% of that"
    yield f"No {'other ' * bool(changes)}change that warphouse knows would save {least}."
    if (dependent := _dependent_share(basis)) >= _NOTABLE:
        yield (
            f"For {quantity(dependent, 'fraction')} of it, the GPU idles with no sign that the host is late. "
            "That has no estimate, and `timeline gaps --by gap` shows where it is."
        )
    if (shapeless := basis["shapeless_share"] or 0) >= 0.25:
        cure = " PyTorch records them with record_shapes=True." * (not basis["has_shapes"])
        yield (
            f"{quantity(shapeless, 'fraction')} of the compute has no input shapes, "
            f"so unfused attention and odd sizes cannot be seen there.{cure}"
        )
    if basis["examined_share"] < 1:
        share = quantity(basis["examined_share"], "fraction")
        yield f"The trace is long, so all but the host's long work is estimated from a sample of {share} of it."
    if basis["has_frames"] and any(change["kind"] in ("launching", "host work") for change in changes):
        yield "Recording Python's calls slows the host, so check the host's gains without with_stack."


def _nothing(basis: Mapping[str, Any]) -> str:
    if _is_doubtful(basis):
        return "Nothing stands out from the trace's damage."
    return f"Nothing stands out{' that has a known fix' * (_dependent_share(basis) >= _NOTABLE)}."


def _dependent_share(basis: Mapping[str, Any]) -> float:
    return float((basis["dependent_s"] or 0) / basis["step_s"])


def _is_doubtful(basis: Mapping[str, Any]) -> bool:
    return bool(basis["doubt_s"] > 0.02 * basis["step_s"])


def _subject(change: Change) -> str:
    return _WORDS[change["kind"]].title.format(part=shortened(change["part"], LONGEST_NAME))


def _gain(change: Change, has_steps: bool) -> str:
    return f"{quantity(change['gain_s'], 's')}{' a step' * has_steps} ({quantity(change['share'], 'fraction')})"


def _portion(share: float) -> str:
    return "all" if share > 0.995 else f"{share:.0%}"


def _place(change: Change) -> Iterator[str]:
    parts = [
        change["annotation"] != change["part"] and change["annotation"] and f"under {change['annotation']}",
        change["module"] and f"in the module {change['module']}",
        change["source_line"] and f"at {change['source_line']}",
    ]
    if any(parts) and change["place_share"] >= _NOTABLE:
        place = ", ".join(shortened(part, 2 * LONGEST_NAME) for part in parts if part)
        yield f"In the code, {_portion(change['place_share'])} of the gain is {place}."


def _remedy(change: Change) -> str:
    remedy = _WORDS[change["kind"]].remedy
    if change["kind"] == "copies" and not _NEEDS_NO_PINNING.search(change["part"]):
        return f"{remedy} That needs pinned memory."
    if change["kind"] == "host work":
        return _remedy_for_host(change) or remedy
    return remedy


def _remedy_for_host(change: Change) -> str | None:
    call = change["detail"] if change["detail"] and change["detail_share"] >= _NOTABLE else ""
    if _LOADER.search(change["part"]):
        return "Prepare the next batch while the GPU works, as a DataLoader with num_workers and pin_memory does."
    if change["steps_affected"] == 1 and (_RUNTIME_CALL.match(call) or change["part"].startswith("aten::")):
        return "If this is a first use, which loads kernels and allocates memory, warm up before you profile."
    if _RUNTIME_CALL.match(call) and ("Malloc" in call or "Free" in call):
        return "Keep memory allocated from step to step, and do not empty the allocator's cache."
    return None
