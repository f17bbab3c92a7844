"""The cases of a benchmark of a model's server. Other forms of such a result are first put as vLLM's JSON has it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, NamedTuple

from warphouse.errors import listed
from warphouse.masking import masked
from warphouse.parsing.shapes import Shape
from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches
from warphouse.readers.rows.benchmarks import (
    checked_batches,
    note_time,
    parameter_text,
    shared_details,
    subject_of,
    telling_apart,
)
from warphouse.readers.rows.cases import Case, Failure, finite, note_labels

# Versions differ in which of these they write, so a subject leaves out those at their default.
_DEFAULTS = {
    "backend": ("openai", "vllm"),
    "request_rate": ("inf",),
    "max_concurrency": ("none",),
    "burstiness": ("1",),
    "best_of": ("1",),
    "use_beam_search": ("False",),
}
_RAMP = ("ramp_up_start_rps", "ramp_up_end_rps")
_NOT_METADATA = ("date", "model_id", "model", "tokenizer_id", "endpoint_type", "num_prompts", *_DEFAULTS)
# Metadata with such a name says where or when the load ran, and not what it was.
_DESCRIBES_THE_RUN = re.compile(
    r"(?i)(.*[_-])?(label|version|commit|sha|branch|build|image|date|time(stamp)?|host(name)?|node|machine|hardware|gpu"
    r"|gpu_(name|type)|run|repeat|(run|job)_(id|name|number))"
)
_PRIVATE = re.compile(r"(?i)(.*[_-])?(user(name)?|token|secret|password|api_key)")
_LENGTHS = {"input": r"(?i)isl|.*input.*(len|tokens).*", "output": r"(?i)osl|.*output.*(len|tokens).*"}
_TAILS = ("p99_ttft", "p99_itl")
# sql/cases/1_subjects.sql matches a load of this name with those that name their model.
_UNNAMED = "(unnamed model)"
_TIMES = [f"{statistic}_{name}" for statistic in ("mean", "median", "std") for name in ("ttft", "tpot", "e2el")]
RESULT: dict[str, Shape] = {
    "completed": int,
    "request_throughput": float,
    "model_id?": str,
    "backend?": str,
    **{f"{name}?": (float, str) for name in ("request_rate", "max_concurrency", "burstiness")},
    **{f"{name}?": int for name in ("num_prompts", "failed", "total_input_tokens", "total_output_tokens")},
    **{f"{name}_ms?": float for name in (*_TIMES, *_TAILS)},
    "output_throughput?": float,
    "ttfts?": [(float, None)],
    "latencies?": [(float, None)],
    "itls?": [[float]],
    "output_lens?": [int],
    "errors?": [],
}


class Served(NamedTuple):
    result: dict[str, Any]
    # What else tells it from other results of its load.
    details: dict[str, str]
    error: str | None = None
    counts_failures: bool = True


def as_vllm(result: dict[str, Any], details: dict[str, str]) -> Served:
    """For the outputs that need not say how many requests were made, and that may be SGLang's."""
    counts_failures = "failed" in result or "num_prompts" in result
    result = {"num_prompts": result["completed"] + result.get("failed", 0)} | result
    # SGLang names its backends after servers. Whether one chats is all that vLLM's, and so the subjects, say.
    if (backend := result.get("backend", "")).startswith(("sgl", "lmdeploy", "vllm-chat")):
        result["backend"], details = "openai-chat" if "chat" in backend else None, {"backend": backend} | details
    return Served(result, details, counts_failures=counts_failures)


@dataclass
class _Load:
    """What was asked of the server. `settings` are in the subject, and `details` where they must be."""

    model: str
    settings: dict[str, str]
    parameters: dict[str, str]
    details: dict[str, str]


def model_of(result: dict[str, Any]) -> str:
    """A model on disk goes by its folder's name, which is the same on every machine."""
    model_id: str = result.get("model_id", _UNNAMED)
    if cached := re.search(r"models--([^/]+?)--([^/]+)/snapshots/", model_id):
        return f"{cached[1]}/{cached[2]}"
    return masked(model_id).rstrip("/").rpartition("/")[2] if model_id.startswith(("/", ".", "~")) else model_id


def _metadata(result: dict[str, Any]) -> dict[str, str]:
    """--metadata gives text, where measurements are numbers. A sweep appends `run_number` and its settings."""
    names = list(result)
    swept = names[names.index("run_number") + 1 :] if "run_number" in names else []
    swept = [] if "total_input_tokens" in swept else swept
    return {
        name: parameter_text(value)
        for name, value in sorted(result.items())
        if (isinstance(value, str) or name in (*swept, *_RAMP)) and name not in _NOT_METADATA
        if not _PRIVATE.fullmatch(name)
    }


def rough_length(tokens: int, requests: int) -> str:
    """The lengths that were asked for are not written. The mean ones are, but vary a little from run to run."""
    return str(2 ** round(math.log2(max(1, tokens / requests))))


def _lengths(result: dict[str, Any], metadata: dict[str, str]) -> dict[str, str]:
    return {
        f"{side}_tokens": rough_length(total, result["completed"])
        for side, stated in _LENGTHS.items()
        if (total := result.get(f"total_{side}_tokens")) and result["completed"]
        if not any(re.fullmatch(stated, name) for name in metadata)
    }


def _load(served: Served) -> _Load:
    result = served.result
    model, metadata = model_of(result), _metadata(result)
    details = {name: value for name, value in metadata.items() if _DESCRIBES_THE_RUN.fullmatch(name)}
    own = {name: value for name, value in metadata.items() if name not in details}
    lengths = _lengths(result, metadata)
    traffic = {name: parameter_text(result.get(name) or usual[0]) for name, usual in _DEFAULTS.items()}
    prompts = {"num_prompts": parameter_text(result["num_prompts"])} if "num_prompts" in result else {}
    settings = {name: value for name, value in traffic.items() if value not in _DEFAULTS[name]}
    # Under a limit, the number of prompts says how long to measure, and usually follows that limit.
    is_limited = "request_rate" in settings or "max_concurrency" in settings
    parameters = {"model": model} | own | lengths | ({} if is_limited else prompts) | traffic
    details = {"backend": traffic["backend"]} | details | served.details
    return _Load(model, own | settings | lengths | prompts, parameters, details)


def _samples(result: dict[str, Any]) -> dict[str, list[float]]:
    """Each request's times, from --save-detailed. A failed request has an error, or else zeros."""
    errors = result.get("errors") or []
    failed = {at for at, error in enumerate(errors) if error}
    requests = zip(result.get("itls") or (), result.get("output_lens") or (), strict=False)
    times = {
        "ttft": result.get("ttfts") or [],
        "tpot": [sum(gaps) / (tokens - 1) if tokens > 1 else 0 for gaps, tokens in requests],
        "e2el": result.get("latencies") or [],
    }
    samples = {name: [time for at, time in enumerate(own) if time and at not in failed] for name, own in times.items()}
    # Where it does not say which requests failed, their times cannot be told from the others'.
    samples = {name: own if len(own) <= result["completed"] else [] for name, own in samples.items()}
    # vLLM does not list the time per token. Ours stands only where it gives vLLM's mean.
    if samples["tpot"] and not math.isclose(
        fmean(samples["tpot"]) * 1e3, result.get("mean_tpot_ms") or 0, rel_tol=0.01
    ):
        samples["tpot"] = []
    return samples


def _seconds(result: dict[str, Any], name: str) -> float | None:
    return None if (milliseconds := finite(result.get(f"{name}_ms"))) is None else milliseconds / 1e3


def _cases(result: dict[str, Any], subject: str, parameters: dict[str, str]) -> Iterator[Case]:
    # An embedding model gives no tokens.
    if tokens := finite(result.get("output_throughput")):
        yield Case(subject, "throughput", "token/s", "higher", parameters, [tokens])
    else:
        yield Case(subject, "throughput", "request/s", "higher", parameters, [float(result["request_throughput"])])
    for name, samples in _samples(result).items():
        if mean := _seconds(result, f"mean_{name}"):
            # A request of one token has no time per token.
            n = len(samples) if name == "tpot" and samples else int(result["completed"])
            # vLLM's deviation is the population's.
            spread = _seconds(result, f"std_{name}")
            stddev = spread * math.sqrt(n / (n - 1)) if spread is not None and n > 1 else None
            median = _seconds(result, f"median_{name}")
            yield Case(subject, name, "s", "lower", parameters, samples, n, mean, median, stddev)
    for name in _TAILS:
        if tail := _seconds(result, name):
            yield Case(subject, name, "s", "lower", parameters, [tail])


def _failed_share(failed: int, requests: int, subject: str, parameters: dict[str, str]) -> Case:
    """Each request is a sample of 0 or 100%."""
    share = failed / requests
    stddev = 100 * math.sqrt(share * (1 - share) * requests / max(requests - 1, 1))
    return Case(subject, "failed_requests", "%", "lower", parameters, n=requests, mean=100 * share, stddev=stddev)


def served_batches(source: Source, results: list[Served]) -> Batches:
    loads = list(map(_load, results))
    subjects = [subject_of(load.model, load.settings) for load in loads]
    details = [load.details for load in loads]
    cases, failures, incomplete = list[Case](), list[Failure](), list[str]()
    for (result, _, error, counts_failures), load, name, telling in zip(
        results, loads, subjects, telling_apart(subjects, details), strict=True
    ):
        note_time(source, str(result.get("date")).replace("-", "T", 1))
        subject, parameters, completed = subject_of(name, telling), load.parameters | telling, result["completed"]
        if error or not completed:
            failures.append(Failure(subject, error or "no request completed", True, parameters))
            continue
        own = list(_cases(result, subject, parameters))
        if counts_failures:
            if failed := max(result.get("failed", int(result.get("num_prompts") or completed) - completed), 0):
                incomplete.append(f"{failed:,} of {failed + completed:,} in {subject}")
            own.append(_failed_share(failed, failed + completed, subject, parameters))
        else:
            source.notice("this output does not say how many requests failed, so num_prompts counts the others")
        stated = {"backend": load.details["backend"]} if "backend" in result else {}
        cases += [replace(case, settings=stated) for case in own]
    if incomplete:
        source.notice(f"requests failed, and the values are of the others: {listed(incomplete, 3)}")
    source.rows = len(results)
    described = shared_details(details)
    note_labels(source, {name: value for name, value in described.items() if name not in ("backend", "heading")})
    yield from checked_batches(source, cases, failures)
