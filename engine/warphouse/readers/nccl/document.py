"""The JSON of nccl-tests. It also holds the command line and the environment, which are not read."""

from collections.abc import Iterator
from typing import Any

from warphouse.parsing.documents import is_json_with, json_objects, layout_of
from warphouse.parsing.source import Source
from warphouse.readers.nccl.results import PROGRAM, Result, Sweep, setting_of, sweep_batches
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.benchmarks import note_time
from warphouse.readers.rows.cases import finite, note_labels

_PLACEMENTS = {"out_of_place": "out-of-place", "in_place": "in-place"}
_LAUNCHING = {"graph": "graph", "aggregated_iterations": "agg_iters"}
_HALF = dict.fromkeys(("time?", "cpu_time?", "alg_bw?", "bus_bw?", "nwrong?"), float)
_SHAPE = {
    "args?": [str],
    "config": {
        "nthreads": int,
        "ngpus": int,
        "devices?": [{"group?": int, "device_info?": str}],
        **{f"{name}?": int for name in _LAUNCHING},
    },
    "results": [{"size": int, "type": str, "redop?": str, "root?": int} | {f"{name}?": _HALF for name in _PLACEMENTS}],
    "out_of_bounds?": {"count?": float},
}


def _job(config: dict[str, Any]) -> dict[str, str]:
    """It lists one device for each process, however many that has."""
    devices = config.get("devices", [])
    job = {"ranks": str(max(len(devices), 1) * config["nthreads"] * config["ngpus"])}
    if (groups := len({device.get("group") for device in devices})) > 1:
        job["groups"] = str(groups)
    return job


def _halves(job: dict[str, str], row: dict[str, Any]) -> Iterator[Result]:
    setting = setting_of(job, row["type"].strip(), row.get("redop", "").strip(), str(row.get("root", -1)), row["size"])
    for member, placement in _PLACEMENTS.items():
        if half := row.get(member):
            time, algbw, busbw = map(
                finite, (half.get("time", half.get("cpu_time")), *map(half.get, ("alg_bw", "bus_bw")))
            )
            result = Result(setting | {"placement": placement}, row["size"], None, algbw, busbw, "nwrong" in half)
            if half.get("nwrong"):
                result.error = f"wrong results ({half['nwrong']:g})"
            elif time is None:
                result.error = "no time"
            else:
                result.time = time / 1e6
            yield result


def _sweep(source: Source, document: dict[str, Any]) -> Sweep:
    config, rows = document["config"], document["results"]
    note_time(source, document.get("start_time"))
    models = {device.get("device_info", "").strip() for device in config.get("devices", [])}
    note_labels(source, {"gpu": ", ".join(sorted(models - {""}))})
    if "out_of_bounds" not in document:
        source.cut_off("the results have no out_of_bounds after them, so the program stopped early", None)
    source.rows += len(rows)
    program = PROGRAM.search("".join(document.get("args", [])[:1]))
    job = _job(config)
    return Sweep(
        program[1] if program else None,
        {ours: str(config[theirs]) for theirs, ours in _LAUNCHING.items() if theirs in config},
        "cpu_time" if any("cpu_time" in row.get("in_place", {}) for row in rows) else "time",
        [result for row in rows for result in _halves(job, row)],
        has_failed=bool(document.get("out_of_bounds", {}).get("count")),
    )


def _read(source: Source) -> Batches:
    with layout_of(source, "nccl-tests"):
        sweeps = [_sweep(source, document) for document in json_objects(source, _SHAPE)]
        if not (sweeps := [sweep for sweep in sweeps if sweep.results]):
            raise source.look_alike("this JSON of nccl-tests has no results")
        yield from sweep_batches(source, sweeps)


def _recognises(source: Source) -> bool:
    return not source.options.keys and any(
        is_json_with(source, *keys) for keys in (("nccl_version", "args", "env"), ("ngpus", "in_place", "bus_bw"))
    )


NCCL_JSON = Reader("nccl-tests-json", "benchmarks", _recognises, _read)
