"""Splitting a GPU's time, on synthetic traces whose answers are plain arithmetic. Times are in µs."""

import random

import pytest

from support import ALL_REDUCE, PARTS, close, micros, one_line
from traces import Trace


def test_each_instant_counts_once_in_all_and_in_each_step(house):
    """Against counting microsecond by microsecond, where streams overlap and work crosses the steps' edges."""
    rng, trace, ends = random.Random(1), Trace(), []
    state = [3] * 1200
    for step in range(4):
        trace.annotation(f"ProfilerStep#{step + 7}", 50 * step, 50 * step + 49)
        ends.append(max(ends, default=0))
        for launch in range(8):
            part, start = rng.randrange(3), 200 + 180 * step + rng.randrange(250)
            end = start + rng.randrange(1, 60)
            name, category = (("gemm", "kernel"), (ALL_REDUCE, "kernel"), ("Memcpy HtoD", "gpu_memcpy"))[part]
            trace.work(name, start, end, 50 * step + 2 * launch, category=category, stream=launch)
            state[start:end] = [min(part, other) for other in state[start:end]]
            ends[-1] = max(ends[-1], end)
    house.ingest(trace.write("t.json"))
    first = next(at for at, part in enumerate(state) if part < 3)
    whole = tuple(state[first : ends[-1]].count(part) for part in range(4))
    assert micros(house.timeline_summary("t"), *PARTS) == [whole]
    steps = house.timeline_steps("t")
    windows = zip([0, *ends], ends, strict=False)
    assert steps["step"].to_list() == [7, 8, 9, 10]
    assert micros(steps, *PARTS) == [tuple(state[low:high].count(part) for part in range(4)) for low, high in windows]
    assert house.timeline_gaps("t")["idle_s"].sum() == close((first + whole[3]) / 1e6)


def test_work_belongs_to_what_launched_it(house):
    trace = Trace()
    trace.work("earlier", 0, 5)
    trace.annotation("ProfilerStep#1", 10, 100)
    trace.annotation("forward", 10, 40)
    trace.annotation("backward", 50, 90)
    trace.operator("aten::linear", 12, 30)
    trace.operator("aten::addmm", 12, 30)
    trace.work("gemm", 20, 200, 15)
    trace.work("bare", 200, 210, 35)
    trace.operator("aten::mm", 60, 70, thread=101)
    trace.work("gemm_backward", 210, 300, 62, thread=101)
    trace.work("later", 300, 310, 120)
    house.ingest(trace.write("t.json"))
    assert house.sql("SELECT name, operator, annotation, step FROM gpu_activities ORDER BY start_s").rows() == [
        ("earlier", None, None, None),
        ("gemm", "aten::addmm", "forward", 1),
        ("bare", None, "forward", 1),
        ("gemm_backward", "aten::mm", "backward", 1),
        ("later", None, None, None),
    ]


def test_each_gap_has_its_cause(house):
    trace = Trace()
    trace.work("a", 10, 20, 0)
    trace.work("b", 22, 30, 5)
    trace.work("c", 45, 100, 40)
    trace.call("cudaStreamSynchronize", 50, 102)
    trace.work("d", 130, 140, 125)
    trace.annotation("load_batch", 135, 440)
    trace.work("e", 450, 460, 445)
    trace.call("cudaMalloc", 470, 2470)
    trace.work("f", 2480, 2490, 2475)
    trace.work("g", 2500, 2510)
    house.ingest(trace.write("t.json"))
    gaps = house.timeline_gaps("t", by="gap").sort("start_s")
    assert micros(gaps, "duration_s") == [(2,), (15,), (30,), (310,), (2020,), (10,)]
    assert gaps.select("cause", "host_range").rows() == [
        ("dependency", None),
        ("launching", None),
        ("synchronisation", "cudaStreamSynchronize"),
        ("host work", "load_batch"),
        ("host work", "cudaMalloc"),
        ("unknown", None),
    ]


def loop(name, kernel=1000, wait=10, step="ProfilerStep#{}"):
    trace, now = Trace(), 0
    for number in range(6):
        end = now + wait + kernel + number % 2
        trace.annotation(step.format(number), now, end)
        trace.work("gemm", now + wait, end, now + wait - 2)
        now = end
    return trace.write(f"{name}.json")


@pytest.mark.slow
def test_a_pattern_names_the_steps(cli, house):
    path = loop("t", step="iteration {}")
    assert micros(house.timeline_steps(path), "duration_s") == [(6 * 1010 + 3 - 10,)]
    assert len(cli.rows("timeline", "steps", path, "--step", "^iter")) == 6
    house.ingest(path, step="^iter")
    assert house.sql("SELECT count(*) FROM timeline_steps").item() == 6
    assert house.timeline_steps("t", step="[024]$")["step"].to_list() == [1, 2, 3]
    house.ingest(loop("u", step="iteration {}"), step="^iter")
    samples = "SELECT base_n FROM compare_runs('t', 'u'{}) WHERE family = 'timeline' AND metric = 'time' LIMIT 1"
    counts = [samples.format(""), samples.format(", step := '[024]$'")]
    counts.append(f"SET VARIABLE timeline_step = '[024]$'; {counts[0]}")
    # Of every second range, the first lacks the one before it, and so is cut short.
    assert [house.sql(query).item() for query in counts] == [6, 2, 2]
    assert "Its ranges are iteration" in cli.refused("timeline", "steps", "t", "--step", "epoch")
    assert "no regular expression" in cli.refused("ingest", path, "--run", "other", "--step", "(")


@pytest.mark.slow
def test_a_part_is_judged_by_the_margin_of_its_step(house):
    """Idle time doubles in `again`, by 1% of the step. Other programs in the warehouse are no drift."""
    others = [loop(f"other-{kernel}", kernel) for kernel in (200, 5000, 300, 9000)]
    house.ingest(*others, loop("base"), loop("again", wait=20), loop("slow", wait=300))
    assert house.gate("base", "again").passed
    worse = house.compare("base", "slow").filter(verdict="worse")
    assert sorted(worse["metric"]) == ["idle", "time"]
    assert worse["time_lost_s"].to_list() == [close(290e-6)] * 2


def test_only_the_time_before_the_launch_is_the_hosts_and_goes_to_where_it_was(house):
    trace = Trace()
    trace.work("first", 10, 1000, 0)
    trace.annotation("tokenise", 1000, 4000)
    trace.operator("aten::stack", 2000, 2500)
    trace.annotation("schedule", 4000, 6000)
    # It is launched at 6000, and the host then waits in a copy until that kernel has run.
    trace.work("second", 50_000, 51_000, 5999)
    trace.call("cudaMemcpy", 6010, 51_005)
    house.ingest(trace.write("t.json"))
    parts = house.timeline_gaps("t")
    assert parts.select("cause", "host_range").rows() == [
        ("dependency", None),
        ("host work", "tokenise"),
        ("host work", "schedule"),
    ]
    assert micros(parts, "idle_s") == [(44_000,), (3000,), (2000,)]
    gap = house.timeline_gaps("t", by="gap")
    assert gap.select("cause", "before", "after").rows() == [("dependency", "first", "second")]
    assert micros(gap, "duration_s", "host_s") == [(49_000, 5000)]
    assert house.timeline_summary("t")["limited_by"].to_list() == ["dependency"]


def test_the_wait_that_opens_a_step_counts_and_goes_to_a_python_call(cli, house):
    trace = Trace()
    trace.annotation("ProfilerStep#1", 0, 10_000)
    trace.event("python_function", "/home/someone/model/data.py(12): preprocess", 0, 5990, (100, 100))
    trace.event("python_function", "<built-in method resize of Image object at 0x7f01>", 100, 5000, (100, 100))
    trace.work("gemm", 6000, 10_000, 5995)
    house.ingest(trace.write("t.json"))
    said = one_line(cli("timeline", "summary", "t").out)
    assert said.startswith("The program is host-bound. For 60.0% of a step")
    assert "during data.py(12): preprocess, for 5.99 ms" in said
    # The released columns still cover the span alone.
    assert micros(house.timeline_summary("t"), "span_s", "idle_s", "steps_s", "steps_idle_s") == [
        (4000, 0, 10_000, 6000)
    ]
    assert b"someone" not in house.path.read_bytes()


def test_work_from_before_the_trace_is_in_no_step_and_has_a_row_of_its_own(cli, house):
    trace = Trace()
    trace.work("earlier", 0, 30_000)
    for step in range(3):
        trace.annotation(f"ProfilerStep#{step}", 100 * step, 100 * step + 90)
        trace.work("gemm", 30_000 + 10_000 * step, 40_000 + 10_000 * step, 100 * step + 10)
    house.ingest(trace.write("t.json"))
    assert micros(house.timeline_steps("t"), "duration_s") == [(10_000,)] * 3
    assert micros(house.timeline_summary("t"), "span_s", "steps_s", "outside_s") == [(60_000, 30_000, 30_000)]
    assert "outside the steps 30 ms 30 ms 0 s 0 s 0 s" in one_line(cli("timeline", "summary", "t").out)
    operators = house.timeline_operators("t")
    assert operators.select("kernel", "kind", "gpu_s").rows() == [
        ("gemm", "matrix product", 0.03),
        (None, "outside the steps", 0.03),
    ]


@pytest.mark.slow
def test_a_first_step_that_is_cut_short_bends_no_verdict(house):
    """The host works at the end of each step, so the first step lacks the wait with which the others open."""
    for name, steps in (("short", 4), ("long", 20)):
        trace = Trace()
        for step in range(steps):
            at = 10_000 * step
            trace.annotation(f"ProfilerStep#{step}", at, at + 10_000)
            trace.work("gemm", at + 10, at + 4000 + step % 2, at + 5)
        house.ingest(trace.write(f"{name}.json"))
    assert house.timeline_steps("short")["flaw"].to_list() == ["cut short", None, None, None]
    assert house.gate("short", "long").passed
    assert house.timeline_diff("short", "long")["change_s"].sum() == pytest.approx(0, abs=1e-6)


def test_one_registry_says_what_communicates_and_copies_in_every_command(house):
    trace = Trace()
    names = ("multimem_all_reduce_kernel", "__amd_rocclr_copyBuffer", "fused_moe_kernel", "own_ring")
    for index, name in enumerate(names):
        trace.work(name, 100 * index, 100 * index + 10 * 2**index)
    house.ingest(trace.write("t.json"))

    def told():
        kinds = dict(house.timeline_operators("t", by="kind").select("kind", "gpu_s").rows())
        return micros(house.timeline_summary("t"), *PARTS[:3]), {kind: round(s * 1e6) for kind, s in kinds.items()}

    kinds = {"communication": 10, "copy": 20, "mixture of experts": 40}
    assert told() == ([(120, 10, 20)], kinds | {"other": 80})
    house.sql("INSERT INTO operator_kinds VALUES ('own_ring*', 'communication', 0)", write=True)
    assert told() == ([(40, 90, 20)], kinds | {"communication": 90})


@pytest.mark.slow
@pytest.mark.parametrize(("memory", "advice"), [("Pageable", "Use pinned memory"), ("Pinned", "Overlap the copies")])
def test_advice_on_copies_follows_the_file(cli, memory, advice):
    trace = Trace()
    trace.work(f"Memcpy HtoD ({memory} -> Device)", 10, 9010, 0, category="gpu_memcpy", bytes=90_000_000)
    trace.work("gemm", 9010, 10_010, 5)
    said = one_line(cli("timeline", "summary", trace.write("t.json")).out)
    assert f"go from the host to the GPU, with {memory.lower()} memory, at 10 GB/s. {advice}" in said
    findings, first_advice = said.split("Fix first")
    assert findings.count("pinned") == 1
    assert ("needs pinned memory" in first_advice) == (memory == "Pageable")
