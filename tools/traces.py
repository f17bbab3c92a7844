"""Writes synthetic PyTorch traces, for the samples and the tests. Times are in microseconds."""

import json
from pathlib import Path
from typing import Any


class Trace:
    def __init__(
        self,
        rank: int | None = None,
        model: str = "Synthetic GPU",
        *,
        world_size: int | None = None,
        compute_units: int | None = None,
    ) -> None:
        self.rank, self.model, self.world_size, self.compute_units = rank, model, world_size, compute_units
        self.events: list[dict[str, Any]] = []

    def event(self, category: str, name: str, start: float, end: float, row: tuple[int, int], **args: Any) -> None:
        times = {"ts": round(start, 3), "dur": round(end - start, 3)}
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": row[0], "tid": row[1], **times, "args": args}
        )

    def annotation(self, name: str, start: float, end: float, thread: int = 100) -> None:
        self.event("user_annotation", name, start, end, (100, thread))

    def operator(self, name: str, start: float, end: float, thread: int = 100, **args: Any) -> None:
        self.event("cpu_op", name, start, end, (100, thread), **args)

    def call(self, name: str, start: float, end: float, thread: int = 100) -> int:
        """Gives the call's correlation."""
        correlation = len(self.events) + 1
        self.event("cuda_runtime", name, start, end, (100, thread), correlation=correlation)
        return correlation

    def work(
        self,
        name: str,
        start: float,
        end: float,
        launched: float | None = None,
        *,
        category: str = "kernel",
        stream: int = 7,
        thread: int = 100,
        device: int = 0,
        **args: Any,
    ) -> None:
        """A kernel, `gpu_memcpy` or `gpu_memset`, with a call of 1 µs at `launched`."""
        if launched is not None:
            call = "cudaLaunchKernel" if category == "kernel" else "cudaMemcpyAsync"
            args["correlation"] = self.call(call, launched, launched + 1, thread)
        if category == "kernel":
            args = {"grid": [128, 1, 1], "block": [256, 1, 1], "registers per thread": 32} | args
        self.event(category, name, start, end, (device, stream), device=device, stream=stream, **args)

    def write(self, path: str | Path) -> Path:
        devices = sorted({event["args"]["device"] for event in self.events if "device" in event["args"]})
        head: dict[str, Any] = {"schemaVersion": 1, "note": "Synthetic data"}
        size = {"numSms": self.compute_units} if self.compute_units else {}
        head["deviceProperties"] = [{"id": device, "name": self.model, **size} for device in devices]
        if self.rank is not None:
            head["distributedInfo"] = {"backend": "nccl", "rank": self.rank}
        if self.world_size:
            head["distributedInfo"]["world_size"] = self.world_size
        events = ",\n".join(map(json.dumps, self.events))
        (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'{json.dumps(head)[:-1]}, "traceEvents": [\n{events}\n]}}\n', encoding="utf-8")
        return path
