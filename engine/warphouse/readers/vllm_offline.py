"""The JSON of `vllm bench throughput` and `vllm bench latency`, which run a model with no server."""

from collections.abc import Iterator
from pathlib import Path

from warphouse.parsing.documents import has_json_records, json_records, layout_of
from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.benchmarks import checked_batches, subject_of
from warphouse.readers.rows.cases import Case
from warphouse.readers.rows.serving import model_of, rough_length
from warphouse.units import direction

_THROUGHPUT = {"num_requests": int, "total_num_tokens": int, "requests_per_second": float, "tokens_per_second": float}
_LATENCY = {"avg_latency": float, "latencies": [float]}


def _case(source: Source, model: str, settings: dict[str, str], metric: str, unit: str, samples: list[float]) -> Case:
    # Neither says how large a batch was or how many GPUs ran it, so only their names tell a run's files apart.
    named = {"result": Path(source.name).stem}
    parameters = {"model": model} | settings
    return Case(subject_of(model, settings), metric, unit, direction(unit), parameters, samples, settings=named)


def _throughputs(source: Source) -> Iterator[Case]:
    """Its tokens are those of the prompts too, so their rate is no server's `throughput`."""
    for result in json_records(source, "vLLM", "tokens_per_second", _THROUGHPUT | {"model_id?": str}):
        model, length = model_of(result), rough_length(result["total_num_tokens"], max(result["num_requests"], 1))
        settings = {"offline": "throughput", "total_tokens": length, "num_prompts": str(result["num_requests"])}
        yield _case(source, model, settings, "total_throughput", "token/s", [result["tokens_per_second"]])
        yield _case(source, model, settings, "request_throughput", "request/s", [result["requests_per_second"]])


def _latencies(source: Source) -> Iterator[Case]:
    for result in json_records(source, "vLLM", "avg_latency", _LATENCY | {"model_id?": str}):
        samples = result["latencies"] or [result["avg_latency"]]
        yield _case(source, model_of(result), {"offline": "latency"}, "latency", "s", samples)


def _read(source: Source) -> Batches:
    with layout_of(source, "vLLM"):
        cases = list(_latencies(source) if _is_latency(source) else _throughputs(source))
        source.rows = len(cases)
        yield from checked_batches(source, cases)


def _is_latency(source: Source) -> bool:
    return has_json_records(source, *_LATENCY, "percentiles")


VLLM_OFFLINE = Reader(
    "vllm-offline", "benchmarks", lambda source: _is_latency(source) or has_json_records(source, *_THROUGHPUT), _read
)
