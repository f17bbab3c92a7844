"""Simulates a host that queues work on one GPU, for sample traces and tests. Times are in microseconds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from traces import Trace

MAIN_THREAD, BACKWARD_THREAD = 100, 101
HALF = "c10::BFloat16"
# An operator keeps the host busy for this long, and launches halfway through.
OPERATOR_TIME = 10
ELEMENTWISE = "void at::native::vectorized_elementwise_kernel"


class Program:
    def __init__(self, model: str = "NVIDIA H100 80GB HBM3", rank: int | None = None, allocated: int = 0) -> None:
        self.trace = Trace(rank, model)
        self.host, self.thread = 1000.0, MAIN_THREAD
        # Where each stream has got to.
        self.streams = defaultdict[int, float](float)
        self.allocated = self.reserved = allocated
        self._steps = self._nodes = 0

    @contextmanager
    def within(self, category: str, name: str, **args: Any) -> Iterator[None]:
        start = self.host
        yield
        self.trace.event(category, name, start, self.host, (100, self.thread), **args)

    def step(self, name: str | None = None) -> Any:
        self._steps += 1
        return self.within("user_annotation", name or f"ProfilerStep#{self._steps}")

    @contextmanager
    def frames(self, *names: str) -> Iterator[None]:
        """Python calls, the outermost first."""
        start, self.host = self.host, self.host + 1
        yield
        self.host += 1
        for depth, name in enumerate(names):
            self.trace.event("python_function", name, start + depth / 100, self.host - depth / 100, (100, self.thread))

    @contextmanager
    def backward(self, node: int) -> Iterator[None]:
        """For the forward operator that `run` gave this number."""
        self.thread = BACKWARD_THREAD
        link = {"Sequence number": node, "Fwd thread id": 1}
        with self.within("cpu_op", "autograd::engine::evaluate_function: Backward0", **link):
            self.host += 1
            yield
        self.thread = MAIN_THREAD

    def run(
        self,
        operator: str,
        time: float,
        *shapes: Sequence[Any],
        kernel: str = ELEMENTWISE,
        kind: str = HALF,
        stream: int = 7,
        keeps: int = 0,
        inputs: dict[str, Any] | None = None,
        **args: Any,
    ) -> int:
        """An operator with one kernel, whose result `keeps` so many bytes. Gives its sequence number."""
        self._nodes += self.thread == MAIN_THREAD
        link = {"Sequence number": self._nodes, "Fwd thread id": 0} if self.thread == MAIN_THREAD else {}
        described = {"Input Dims": shapes, "Input type": [kind] * len(shapes), **(inputs or {})} if shapes else {}
        with self.within("cpu_op", operator, **link, **described):
            self.host += OPERATOR_TIME / 2
            if keeps:
                self.memory(keeps)
            start = max(self.host + 3, self.streams[stream] + 1)
            self.streams[stream] = start + time
            self.trace.work(kernel, start, start + time, self.host, stream=stream, thread=self.thread, **args)
            self.host += OPERATOR_TIME / 2
        return self._nodes

    def product(self, m: int, k: int, n: int, teraflops: float = 600, **args: Any) -> int:
        return self.run("aten::mm", 2 * m * k * n / teraflops / 1e6, [m, k], [k, n], **{"kernel": "gemm", **args})

    def wait(self, call: str = "cudaDeviceSynchronize") -> None:
        start, self.host = self.host, max([self.host, *self.streams.values()]) + 2
        self.trace.call(call, start, self.host, self.thread)

    def memory(self, change: int, address: int | None = None) -> int:
        """Gives the block's address."""
        self.allocated += change
        self.reserved = max(self.reserved, -(-self.allocated // 2**28) * 2**28)
        address = address or len(self.trace.events) + 1
        totals = {"Total Allocated": self.allocated, "Total Reserved": self.reserved}
        args = {"Device Type": 1, "Device Id": 0, "Addr": address, "Bytes": change, **totals}
        where = {"pid": 100, "tid": self.thread, "ts": round(self.host, 3)}
        self.trace.events.append({"ph": "i", "cat": "cpu_instant_event", "name": "[memory]", **where, "args": args})
        return address

    def free_all(self) -> None:
        """All that operators have kept."""
        blocks = defaultdict[int, int](int)
        for args in (event["args"] for event in self.trace.events if event["name"] == "[memory]"):
            blocks[args["Addr"]] += args["Bytes"]
        for address, size in blocks.items():
            if size > 0:
                self.host += 20
                self.memory(-size, address)


def _attention(program: Program) -> list[int]:
    scores, heads = [8, 16, 1024, 1024], [128, 1024, 64]
    return [
        program.run("aten::bmm", 115, heads, [128, 64, 1024], kernel="gemm", keeps=2**28),
        program.run("aten::div", 180, scores),
        program.run("aten::_softmax", 230, scores, kernel="softmax_warp_forward", keeps=2**28),
        program.run("aten::bmm", 105, [128, 1024, 1024], heads, kernel="gemm", keeps=2**24),
    ]


def write_model(path: Path) -> None:
    """Three steps of a model whose attention is written out, and whose vocabulary has an odd size."""
    program = Program(allocated=600_000_000)
    for _ in range(3):
        with program.step(), program.frames("train.py(40): step"):
            with program.frames("nn.Module: Attention_0", "model.py(12): forward"):
                with program.frames("nn.Module: Linear_0", "torch/nn/modules/linear.py(130): forward"):
                    projection = program.product(8192, 1024, 3072, keeps=3 * 2**24)
                scores, *_ = _attention(program)
            with program.frames("nn.Module: Head_0", "model.py(31): forward"):
                head = program.product(8192, 1024, 5001, 180, kernel="gemm_align1", keeps=8192 * 5001 * 2)
            with program.backward(head):
                program.product(8192, 5001, 1024, 180, kernel="gemm_align1")
            with program.backward(scores):
                program.run("aten::bmm", 105, [128, 1024, 1024], [128, 1024, 64], kernel="gemm")
            with program.backward(projection):
                program.product(8192, 3072, 1024)
            program.free_all()
            program.wait()
    program.trace.write(path)


def write_server(path: Path) -> None:
    """A prefill step of vLLM, and five steps of decoding."""
    program = Program()
    for prompts, decoded in [(2048, 0), *[(0, 16)] * 5]:
        with program.step(f"execute_context_{int(prompts > 0)}({prompts})_generation_{decoded}({decoded})"):
            for _ in range(4):
                program.host += 40
                time = 12 + prompts / 5
                program.run("aten::mm", time, [prompts + decoded, 2048], [2048, 8192], kernel="gemm")
        program.run("aten::argmax", 5, [16, 32000], kernel="reduce_kernel")
        program.wait("cudaStreamSynchronize")
    program.trace.write(path)
