"""PyTorch's profiler: the JSON that Kineto writes."""

import json
from decimal import Decimal

import polars as pl

from warphouse.parsing.source import Source
from warphouse.readers.reader import Batches, Reader

_WORK = {"kernel": "kernel", "gpu_memcpy": "copy", "gpu_memset": "memset"}
_HOST = {"cpu_op": "operator", "user_annotation": "annotation", "cuda_runtime": "call", "cuda_driver": "call"}


def _read(source: Source) -> Batches:
    trace = json.loads(b"".join(source.blocks()), parse_float=Decimal)
    work, host = [], []
    for position, event in enumerate(trace["traceEvents"]):
        if event.get("ph") != "X":
            continue
        args, start = event.get("args", {}), int(event["ts"] * 1000)
        row = {"process": 0, "name": event["name"], "start_ns": start, "end_ns": start + int(event["dur"] * 1000)}
        row["correlation"] = args.get("correlation")
        if kind := _WORK.get(event.get("cat")):
            row |= {"collective": args.get("Collective name"), "rank_group": args.get("Process Group Name")}
            work.append(row | {"kind": kind} | {key: args.get(key) for key in ("device", "stream", "bytes")})
        elif kind := _HOST.get(event.get("cat")):
            inputs = {"shapes": "Input Dims", "types": "Input type", "arguments": "Concrete Inputs"}
            row |= {key: json.dumps(args[own], separators=(",", ":")) for key, own in inputs.items() if own in args}
            host.append(row | {"kind": kind, "position": position, "thread": event["tid"]})
    source.rows = len(work) + len(host)
    models = {each["id"]: each["name"] for each in trace.get("deviceProperties", [])}
    rank = trace.get("distributedInfo", {}).get("rank")
    gpus = [{"device": d, "model": models.get(d), "process": 0, "rank": rank} for d in {row["device"] for row in work}]
    files = [{"tool": "pytorch", "step_pattern": source.options.step}]
    for table, rows in (
        ("_gpu_activities", work),
        ("_host_ranges", host),
        ("_timeline_gpus", gpus),
        ("_timeline_files", files),
    ):
        frame = pl.DataFrame(rows, infer_schema_length=None)
        yield table, frame.drop(pl.selectors.by_dtype(pl.Null))


KINETO = Reader("pytorch", "timeline", lambda source: b'"traceEvents"' in source.head, _read)
