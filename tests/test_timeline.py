"""Splitting a GPU's time, on synthetic traces whose answers are plain arithmetic, and on real ones. Times are in µs."""

import random
import shutil
from pathlib import Path

import pytest

import warphouse
from support import REAL, close, read_table, real_files
from traces import Trace

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)"
PARTS = ("compute_s", "exposed_communication_s", "exposed_copy_s", "idle_s")


def micros(frame, *columns):
    return [tuple(round(value * 1e6, 3) for value in row) for row in frame.select(columns).rows()]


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


@pytest.mark.parametrize("clock", [0, 5e6], ids=["one clock", "a clock 5 s ahead"])
def test_the_rank_that_arrives_last_is_named(cli, clock):
    for rank, (arrival, ahead) in enumerate(((100, 0), (400, clock), (150, 0))):
        trace = Trace(rank)
        for start in (ahead, ahead + 1000, ahead + 2000):
            trace.work("gemm", start, start + arrival)
            trace.work(ALL_REDUCE, start + arrival, start + 450)
        trace.write(f"job/rank-{rank}.json")
    rows = cli.rows("timeline", "summary", "job")
    assert [(row["came_last"], round(row["waited_s"] * 1e6)) for row in rows] == [(0, 900), (3, 0), (0, 750)]
    assert "The others wait for rank 1: it is 900 µs late in all, to 3 of 3" in " ".join(
        cli("timeline", "summary", "job").out.split()
    )


def test_a_collective_that_one_rank_lacks_shifts_no_other(house):
    for rank, starts in enumerate(((0, 1000, 2000), (1300, 2300))):
        trace = Trace(rank)
        for start in starts:
            trace.work(ALL_REDUCE, start, start // 1000 * 1000 + 450)
        trace.write(f"job/rank-{rank}.json")
    house.ingest("job")
    assert house.timeline_summary("job").select("collectives", "matched", "came_last").rows() == [(3, 2, 0), (2, 2, 2)]


@pytest.fixture(scope="module")
def real(tmp_path_factory, empty_file):
    house = warphouse.connect(shutil.copy(empty_file, tmp_path_factory.mktemp("real") / "real.duckdb"))
    folders = (REAL / "timeline" / "public", REAL / "timeline" / "train")
    house.ingest([path for folder in folders for path in sorted(folder.iterdir()) if "cpu_only" not in path.name])
    return house


@real_files
def test_real_traces_match_a_separate_reader(real):
    devices = {(Path(row["path"]).name, row["device"]): row for row in real.sql("FROM timeline_devices").to_dicts()}
    for expected in read_table(REAL / "timeline" / "expected" / "devices.tsv", "\t"):
        ours = devices.pop((expected["file"], int(expected["device"])))
        for column in ("kernels", "span_s", *PARTS):
            assert ours[column] == pytest.approx(float(expected[column]), abs=2e-9), (expected["file"], column)
    assert not devices
    totals = real.sql(
        "SELECT parse_filename(path), operator, count(*), sum(duration_s) FROM gpu_activities GROUP BY ALL"
    )
    operators = {(file, operator): rest for file, operator, *rest in totals.rows()}
    for row in read_table(REAL / "timeline" / "expected" / "operators.tsv", "\t"):
        wanted = [int(row["launches"]), pytest.approx(float(row["gpu_s"]), abs=2e-9)]
        assert operators[row["file"], row["operator"]] == wanted, row


@real_files
def test_real_programs_get_their_known_verdicts(real):
    limits = dict(real.sql("SELECT run, limited_by FROM timeline_summary").rows())
    assert [limits[run] for run in ("tiny-batch", "graph", "slow-loader")] == ["launching", "compute", "host work"]
    assert [real.gate("base", run).code for run in ("base-again", "slow-loader", "naive-attention")] == [0, 1, 1]
