"""PyTorch traces: one of about 200 MB, one of ten times that size, one that is mostly Python frames, and a server's."""

import sys
from pathlib import Path

from measure import REFERENCE, WARPHOUSE, Command, best, once, python, show

MAKE_TRACE = REFERENCE.parent / "bench" / "make_trace.py"
HTA_PYTHON = Path(__file__).resolve().parents[1] / ".tools" / "hta" / "bin" / "python"
HTA = """
import sys
from hta.trace_analysis import TraceAnalysis
print(TraceAnalysis(trace_dir=sys.argv[1]).get_temporal_breakdown(visualize=False))
"""

# These follow the profiler's own layout, as the time to read a trace depends on its bytes for each event.
HEAD = """{
  "schemaVersion": 1, "note": "Synthetic data", "deviceProperties": [{"id": 0, "name": "Synthetic GPU"}],
  "baseTimeNanoseconds": 1767225600000000000,
  "traceEvents": ["""
RANGE = """
  {{
    "ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {},
    "ts": {:.3f}, "dur": {:.3f},
    "args": {{
      {}
    }}
  }},"""
FLOW = """
  {{
    "ph": "{}", "id": {}, "pid": {}, "tid": {}, "ts": {:.3f},
    "cat": "ac2g", "name": "ac2g"
  }},"""
END = """
  {"name": "Record Window End", "ph": "i", "s": "g", "pid": "", "tid": "", "ts": 0}
  ]
}"""
INPUTS = (
    '"Record function id": 0, "Concrete Inputs": ["", ""], "Input type": ["c10::BFloat16", "c10::BFloat16"], '
    '"Input Strides": [[1024, 1], [4096, 1]], "Input Dims": [[16384, 1024], [1024, 4096]]'
)
LAUNCH = (
    '"device": 0, "stream": 7, "registers per thread": 32, "shared memory": 0, "grid": [64, 1, 1], "block": [128, 1, 1]'
)
HOST, GPU = (100, 100), (0, 7)
LAUNCHES_IN_A_STEP = 150
OPEN_REQUESTS = 256
# The calls around each launch, and those that return before it.
STACK = (
    "train.py(40): step",
    "nn.Module: Block_{}",
    "torch/nn/modules/module.py(1755): _call_impl",
    "models/block.py({}): forward",
    "nn.Module: Linear_{}",
    "transformers/pytorch_utils.py(98): forward",
    "<built-in function linear>",
)
SIDE_CALLS = (
    "<built-in method dim of Tensor object at 0x7f{:010x}>",
    "torch/nn/modules/module.py(1955): __getattr__",
    "models/shapes.py({}): check",
    "enum.py(202): __get__",
)
SIDE_CALLS_OF_A_LAUNCH = 140


def python_frames(launch: int, at: float) -> str:
    around = [(name, at + depth / 10, 99 - depth / 5) for depth, name in enumerate(STACK)]
    beside = [(SIDE_CALLS[call % len(SIDE_CALLS)], at + 90 + call / 20, 0.04) for call in range(SIDE_CALLS_OF_A_LAUNCH)]
    ids = f'"Python parent id": {launch}, "Python id": {launch + 1}, "Ev Idx": {launch}'
    return "".join(
        RANGE.format("python_function", name.format(launch % 100), *HOST, start, time, ids)
        for name, start, time in around + beside
    )


def synthetic_trace(path: Path, steps: int, *, with_frames: bool = False) -> None:
    """Each launch takes 100 µs, within seven nested operators."""
    with path.open("w", encoding="utf-8") as file:
        file.write(HEAD)
        for launch in range(steps * LAUNCHES_IN_A_STEP):
            at, ids = 7e12 + 100.001 * launch, f'"External id": {launch + 1}, "correlation": {launch + 1}'
            if launch % LAUNCHES_IN_A_STEP == 0:
                name = f"ProfilerStep#{launch // LAUNCHES_IN_A_STEP}"
                file.write(RANGE.format("user_annotation", name, *HOST, at, 100 * LAUNCHES_IN_A_STEP, '"Ev Idx": 0'))
            for depth in range(1, 8):
                name = f"aten::operator_{(launch + depth) % 60}"
                file.write(RANGE.format("cpu_op", name, *HOST, at + depth, 90 - 2 * depth, INPUTS))
            file.write(RANGE.format("cuda_runtime", "cudaLaunchKernel", *HOST, at + 20, 5, ids))
            kernel = f"void kernel_{launch % 40}<{'unsigned int, ' * 12}float>(float*)"
            file.write(RANGE.format("kernel", kernel, *GPU, at + 30, 60 + launch % 40, f"{ids}, {LAUNCH}"))
            file.write(FLOW.format("s", launch, *HOST, at + 20) + FLOW.format("f", launch, *GPU, at + 30))
            file.write(python_frames(launch, at) if with_frames else "")
        file.write(END)


def serving_trace(path: Path, launches: int, open_requests: int) -> Path:
    """A launch every 50 µs, under this many ranges that are open at once."""
    life = 50 * launches / 4
    with path.open("w", encoding="utf-8") as file:
        file.write(HEAD)
        for request in range(-open_requests, 4 * open_requests):
            file.write(
                RANGE.format("user_annotation", "request", *HOST, 7e12 + request * life / open_requests, life, "")
            )
        for launch in range(launches):
            at, ids = 7e12 + 50 * launch, f'"correlation": {launch + 1}'
            file.write(RANGE.format("cuda_runtime", "cudaLaunchKernel", *HOST, at, 5, ids))
            file.write(RANGE.format("kernel", f"kernel_{launch % 20}", *GPU, at + 10, 30, f"{ids}, {LAUNCH}"))
        file.write(END)
    return path


def trace(folder: Path, size: int) -> Path:
    """About 4 MB for each unit of size. It has a directory to itself, as HolisticTraceAnalysis reads only those."""
    (path := folder / f"size-{size}" / f"trace-{size}.json").parent.mkdir()
    if MAKE_TRACE.is_file():
        once([sys.executable, MAKE_TRACE, path, str(size)])
    else:
        synthetic_trace(path, 7 * size)
    return path


def json_load(path: Path) -> Command:
    return python(f"import json; json.load(open({str(path)!r}))")


def main(folder: Path, size: int = 50) -> None:
    small, database = trace(folder, size), folder / "timelines.duckdb"
    summary, ingest = [WARPHOUSE, "timeline", "summary", "--db", database], [WARPHOUSE, "ingest", "--db", database]
    ours, bare = best([*summary, small], json_load(small))
    what = f"`timeline summary` of a {small.stat().st_size / 1e6:,.0f} MB trace"
    show(what, ours, "a bare `json.load`", bare)
    if HTA_PYTHON.exists():
        show(what, ours, "HolisticTraceAnalysis", best([HTA_PYTHON, "-c", HTA, small.parent], rounds=1)[0])
    else:
        print("`make .tools/hta` adds HolisticTraceAnalysis as a baseline.", file=sys.stderr)

    large = trace(folder, 10 * size)
    tenth, tenfold = best([*ingest, small], [*ingest, large], rounds=2, fresh=database)
    show(f"`ingest` of a {large.stat().st_size / 1e6:,.0f} MB trace", tenfold, "a tenth of it", tenth)

    once([*ingest, small, "--run", "small"])
    runs, advised = best(
        [WARPHOUSE, "runs", "--db", database], [WARPHOUSE, "timeline", "advise", "--db", database, "small"], rounds=7
    )
    show("`timeline advise` of the smaller trace, stored", advised, "`runs`", runs)
    runs, *stored = best([WARPHOUSE, "runs", "--db", database], [*summary, "small"], [*summary, large.stem], rounds=5)
    for which, cost in zip(("smaller", "larger"), stored, strict=True):
        show(f"`timeline summary` of the {which} trace, stored", cost, "`runs`", runs)

    synthetic_trace(framed := folder / "frames.json", size * 7 // 10, with_frames=True)
    ours, bare = best([*ingest, framed], json_load(framed), fresh=database)
    show(
        f"`ingest` of a {framed.stat().st_size / 1e6:,.0f} MB trace, nine tenths of it Python frames",
        ours,
        "a bare `json.load`",
        bare,
    )

    for launches in (100_000, 1_000_000):
        traces = [serving_trace(folder / f"server-{n}.json", launches, n) for n in (OPEN_REQUESTS, 1)]
        for command in ("summary", "operators"):
            busy, calm = best(*([WARPHOUSE, "timeline", command, "--db", database, path] for path in traces), rounds=2)
            what = f"`timeline {command}` of {launches:,} launches under {OPEN_REQUESTS} open ranges"
            show(what, busy, f"under one, with {calm.megabytes:,.0f} MB", calm)
