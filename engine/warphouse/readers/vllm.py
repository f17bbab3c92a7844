"""vLLM's serving results, from `vllm bench serve`, its sweeps and the older benchmark_serving.py: one object, or one a line."""

from contextlib import suppress
from typing import Any

from warphouse.errors import InputError
from warphouse.parsing.documents import has_json_records, json_records, layout_of
from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.serving import RESULT, Served, served_batches

_FAILURE = {"error_type": str, "error": str, "serve_overrides": {}, "bench_overrides?": {}}


def _results(source: Source) -> list[dict[str, Any]]:
    return json_records(source, "vLLM", "request_throughput", RESULT)


def _failed(source: Source, failure: dict[str, Any]) -> Served:
    """A sweep's record of a failure has only the settings. A result of the same load gives the rest of its subject."""
    asked = failure.get("bench_overrides", {})
    settings = failure["serve_overrides"] | asked
    error = f"{failure['error_type']}: {failure['error'][:300]}"
    folder = source.path.absolute().parent
    for path in sorted((folder.parent if "run_number" in failure else folder).glob("*/run=0.json")):
        with suppress(InputError):
            other = _results(Source(path, path.name, source.options, lambda _: None))[0]
            if settings.keys() <= other.keys() and all(other[name] == value for name, value in asked.items()):
                return Served(other | settings, {}, error)
    return Served({"completed": 0, "run_number": 0} | settings, {}, error)


def _read(source: Source) -> Batches:
    with layout_of(source, "vLLM"):
        if _is_failure(source):
            results = [_failed(source, each) for each in json_records(source, "vLLM", "error_type", _FAILURE)]
        else:
            results = [Served(result, {}) for result in _results(source)]
        is_summary = source.name == "summary.json" and "run_number" in results[0].result
        if is_summary and any(source.path.parent.glob("run=*.json")):
            raise source.look_alike("this repeats the results of the run=N.json files beside it")
        yield from served_batches(source, results)


def _is_failure(source: Source) -> bool:
    return has_json_records(source, "error_type", "serve_overrides")


def _recognises(source: Source) -> bool:
    return has_json_records(source, "model_id", "completed", "request_throughput") or _is_failure(source)


VLLM = Reader("vllm", "benchmarks", _recognises, _read)
