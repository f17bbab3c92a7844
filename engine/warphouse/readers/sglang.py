"""The JSON lines of SGLang's `bench_serving`. Of the server's settings, which may hold its key, only a few are read."""

from typing import Any

from warphouse.parsing.documents import has_json_records, json_records, layout_of
from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.benchmarks import parameter_text
from warphouse.readers.rows.serving import RESULT, Served, as_vllm, served_batches

_E2E = {f"{statistic}_e2e_latency_ms": f"{statistic}_e2el_ms" for statistic in ("mean", "median", "std")}
_RECORD = (
    RESULT | {f"{name}?": float for name in _E2E} | {"server_info?": {"served_model_name?": str, "model_path?": str}}
)
# These tell results apart that have one subject.
_OF_LOAD = ("tag", "dataset_name", "random_input_len", "random_output_len")
_OF_SERVER = ("version", "tp_size", "dp_size")


def _served(record: dict[str, Any]) -> Served:
    server = record.get("server_info", {})
    described = {name: record.get(name) for name in _OF_LOAD} | {name: server.get(name) for name in _OF_SERVER}
    result = {name: value for name, value in record.items() if name in RESULT or f"{name}?" in RESULT}
    result |= {ours: record[theirs] for theirs, ours in _E2E.items() if theirs in record}
    if model := server.get("served_model_name") or server.get("model_path"):
        result["model_id"] = model
    if "errors" in record:
        result["num_prompts"] = len(record["errors"])
    return as_vllm(result, {name: parameter_text(value) for name, value in described.items() if value})


def _read(source: Source) -> Batches:
    with layout_of(source, "SGLang"):
        yield from served_batches(source, list(map(_served, json_records(source, "SGLang", "completed", _RECORD))))


def _recognises(source: Source) -> bool:
    return has_json_records(source, "backend", "completed", "total_output_tokens_retokenized") or has_json_records(
        source, "backend", "completed", "mean_e2e_latency_ms"
    )


SGLANG = Reader("sglang", "benchmarks", _recognises, _read)
