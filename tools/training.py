"""Simulates two ranks that train a small model, for the sample traces. Times are in microseconds."""

import random
from pathlib import Path
from typing import Any, NamedTuple

from traces import Trace

MAIN_THREAD, BACKWARD_THREAD = 100, 101
RANKS, NCCL_STREAM = 2, 20
TOKENS, WIDTH = 16384, 4096
# How long the host spends in an operator, and how long after a launch the GPU can start.
OPERATOR_TIME, LATENCY = 60, 8
# Gradients of two bytes each, which makes 80 GB/s.
REDUCED_IN_A_MICROSECOND = 40_000


class Operator(NamedTuple):
    name: str
    kernel: str
    time: float
    shapes: list[list[int]]


def product(m: int, k: int, n: int, layout: str) -> Operator:
    """A matrix product at 600 TFLOP/s."""
    return Operator("aten::mm", f"gemm_bf16_{layout}", 2 * m * k * n / 600e6, [[m, k], [k, n]])


FORWARD = (
    product(TOKENS, WIDTH, 3 * WIDTH, "nn"),
    Operator("aten::_flash_attention_forward", "flash_fwd_kernel", 1500, [[8, 2048, 32, 128]] * 3),
    product(TOKENS, WIDTH, WIDTH, "nn"),
    Operator("aten::gelu", "elementwise_kernel<gelu>", 400, [[TOKENS, WIDTH]]),
)
# Each bucket of gradients is reduced while the next is computed.
BACKWARD = (
    (
        Operator("aten::gelu_backward", "elementwise_kernel<gelu_backward>", 500, [[TOKENS, WIDTH]] * 2),
        product(WIDTH, TOKENS, WIDTH, "tn"),
    ),
    (
        Operator("aten::_flash_attention_backward", "flash_bwd_kernel", 3900, [[8, 2048, 32, 128]] * 4),
        product(WIDTH, TOKENS, 3 * WIDTH, "tn"),
    ),
)
UPDATE = Operator("aten::_fused_adamw_", "multi_tensor_apply_kernel<adamw>", 900, [])


class Rank:
    def __init__(self, rank: int, rng: random.Random) -> None:
        self.trace, self.rng, self.device = Trace(rank, "Sample GPU", world_size=RANKS), rng, rank
        # Where the host and the two streams have got to.
        self.host = self.computing = self.reducing = 1000.0

    def about(self, time: float) -> float:
        return time * self.rng.gauss(1, 0.004)

    def launch(self, operator: str, shapes: list[list[int]], thread: int) -> float:
        """Gives the time of the operator's launch call."""
        inputs = {"Input Dims": shapes, "Input type": ["c10::BFloat16"] * len(shapes)}
        start, self.host = self.host, self.host + OPERATOR_TIME
        self.trace.operator(operator, start + 2, self.host - 2, thread, **inputs)
        return start + OPERATOR_TIME / 2

    def run(self, operator: Operator, thread: int = MAIN_THREAD, **args: Any) -> None:
        launched = self.launch(operator.name, operator.shapes, thread)
        start = max(launched + LATENCY, self.computing + 2)
        self.computing = start + self.about(operator.time)
        self.trace.work(operator.kernel, start, self.computing, launched, thread=thread, device=self.device, **args)

    def name_range(self, name: str, start: float) -> None:
        self.trace.annotation(name, start + 1, self.host - 1)

    def load_and_forward(self, loading: float) -> None:
        start, self.host = self.host, self.host + self.about(loading)
        self.name_range("load_batch", start)
        batch = Operator("aten::copy_", "Memcpy HtoD (Pinned -> Device)", 350, [[8, 2048, 512]] * 2)
        self.run(batch, category="gpu_memcpy", bytes=2**24)
        start = self.host
        for operator in FORWARD:
            self.run(operator)
        self.name_range("forward", start)

    def update(self) -> None:
        start, self.computing = self.host, self.reducing
        self.run(UPDATE)
        self.name_range("optimizer", start)
        self.trace.call("cudaStreamSynchronize", self.host, self.computing + 5)
        self.host = self.computing + 10


def all_reduce(ranks: list[Rank], time: float) -> None:
    """Each rank starts when its gradients are ready, and all end together."""
    launches = [rank.launch("record_param_comms", [], BACKWARD_THREAD) for rank in ranks]
    starts = [max(rank.computing, rank.reducing) + 2 for rank in ranks]
    end = max(starts) + ranks[0].about(time)
    args: dict[str, Any] = {"Collective name": "allreduce", "stream": NCCL_STREAM, "thread": BACKWARD_THREAD}
    args |= {"Group size": RANKS, "In msg nelems": round(time * REDUCED_IN_A_MICROSECOND), "dtype": "BFloat16"}
    for rank, launched, start in zip(ranks, launches, starts, strict=True):
        rank.trace.work("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", start, end, launched, device=rank.device, **args)
        rank.reducing = end


def write_run(folder: Path, loading: tuple[float, float], seed: int) -> None:
    """Five steps, in which each rank takes this long to load a batch."""
    rng = random.Random(seed)
    ranks = [Rank(number, rng) for number in range(RANKS)]
    for step in range(2, 7):
        starts = [rank.host for rank in ranks]
        for rank, time in zip(ranks, loading, strict=True):
            rank.load_and_forward(time)
        backward_starts = [rank.host for rank in ranks]
        for bucket, time in zip(BACKWARD, (1800, 700), strict=True):
            for rank in ranks:
                for operator in bucket:
                    rank.run(operator, BACKWARD_THREAD)
            all_reduce(ranks, time)
        for rank, start, backward_start in zip(ranks, starts, backward_starts, strict=True):
            rank.name_range("backward", backward_start)
            rank.update()
            rank.trace.annotation(f"ProfilerStep#{step}", start, rank.host - 1)
    for number, rank in enumerate(ranks):
        rank.trace.write(folder / f"rank{number}.json")
