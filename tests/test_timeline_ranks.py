"""Ranks, who waits for whom, and what collectives move. Times are in µs."""

import pytest

from support import ALL_REDUCE, close, micros, one_line, write
from traces import Trace


def add_collective(trace, start, end, name="allreduce", elements=250_000, ranks=2, **more):
    """Its elements have four bytes each."""
    args = {"Collective name": name, "Out msg nelems": elements, "dtype": "Float", "Group size": ranks}
    trace.work(ALL_REDUCE, start, end, start - 5, stream=20, **args, **more)


def write_job(arrivals, clocks=(0, 0, 0), world_size=None):
    """Three collectives, each of which ends 450 after its step began."""
    for rank, (arrival, ahead) in enumerate(zip(arrivals, clocks, strict=False)):
        trace = Trace(rank, world_size=world_size)
        for start in (ahead, ahead + 1000, ahead + 2000):
            trace.work("gemm", start, start + arrival)
            trace.work(ALL_REDUCE, start + arrival, start + 450)
        trace.write(f"job/rank-{rank}.json")


@pytest.mark.parametrize("clock", [0, 5e6], ids=["one clock", "a clock 5 s ahead"])
def test_the_rank_that_arrives_last_is_named(cli, house, clock):
    write_job((100, 400, 150), (0, clock, 0))
    house.ingest("job")
    rows = cli.rows("timeline", "summary", "job")
    assert [(row["came_last"], round(row["waited_s"] * 1e6)) for row in rows] == [(0, 900), (3, 0), (0, 750)]
    said = one_line(cli("timeline", "summary", "job").out)
    assert "The others wait for rank 1: it is 900 µs late in all, to 3 of 3" in said


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arrivals", "world_size", "missing"),
    [((100, 400, 150), 4, "Rank 3 is missing"), ((100,), 128.0, "The other 127 ranks are missing")],
)
def test_with_ranks_missing_nobody_is_blamed_or_cleared(cli, arrivals, world_size, missing):
    write_job(arrivals, world_size=world_size)
    said = one_line(cli("timeline", "summary", "job").out)
    assert said.startswith(f"On {len(arrivals)} of {world_size:.0f} ranks, the program is")
    assert missing in said
    assert "wait for rank" not in said
    assert "No GPU holds up" not in said


def test_a_collective_that_one_rank_lacks_shifts_no_other(house):
    for rank, starts in enumerate(((0, 1000, 2000), (1300, 2300))):
        trace = Trace(rank)
        for start in starts:
            trace.work(ALL_REDUCE, start, start // 1000 * 1000 + 450)
        trace.write(f"job/rank-{rank}.json")
    house.ingest("job")
    assert house.timeline_summary("job").select("collectives", "matched", "came_last").rows() == [(3, 2, 0), (2, 2, 2)]


@pytest.mark.slow
@pytest.mark.parametrize("told_by", ["step", "sequence", "time"])
def test_ranks_that_hold_other_steps_meet_in_the_same_one(house, told_by):
    for rank, steps in enumerate((range(5), range(1, 6))):
        trace = Trace(rank)
        for step in steps:
            at = 10_000 * step
            if told_by == "step":
                trace.annotation(f"ProfilerStep#{step}", at, at + 9000)
            sequence = {"Seq": step} if told_by == "sequence" else {}
            add_collective(trace, at + 1000 + 2000 * (rank == 1 and step == 3), at + 4000, **sequence)
        trace.write(f"job/rank-{rank}.json")
    house.ingest("job")
    summary = house.timeline_summary("job")
    assert summary.select("matched", "came_last").rows() == [(4, 0), (4, 1)]
    assert micros(summary, "late_s") == [(0,), (2000,)]


@pytest.mark.slow
@pytest.mark.parametrize("has_peers", [True, False])
def test_independent_pairs_do_not_wait_for_each_other(cli, has_peers):
    for rank in range(4):
        trace, peer = Trace(rank), {"Src Rank": rank - 1} if rank % 2 else {"Dst Rank": rank + 1}
        for at in (0, 10_000, 20_000):
            name, start = "recv" if rank % 2 else "send", at + (6000 if rank < 2 else 9000)
            trace.work("gemm", at, start)
            add_collective(trace, start, at + 10_000, name, ranks=4, **peer if has_peers else {})
        trace.write(f"job/rank-{rank}.json")
    said = one_line(cli("timeline", "summary", "job").out)
    assert ("No GPU holds up the others." if has_peers else "cannot say who waits for whom") in said


@pytest.mark.slow
def test_several_traces_of_a_gpu_are_more_steps_unless_they_ran_together(house):
    def cycle(path, at, rank=None):
        trace = Trace(rank)
        trace.annotation("ProfilerStep#2", at, at + 1000)
        trace.work("gemm", at + 10, at + 1000, at + 5)
        trace.write(path)

    for turn in range(3):
        cycle(f"process/worker.{turn}.json", 1e6 * turn)
        for rank in range(2):
            cycle(f"ranks/{rank}-{turn}.json", 1e6 * turn, rank)
    for at, node in enumerate("ab"):
        cycle(f"nodes/{node}/trace.json", at)
    house.ingest("process", "ranks", "nodes")
    assert house.sql("SELECT run, gpu, traces, steps FROM timeline_summary ORDER BY ALL").rows() == [
        ("nodes", "nodes/a/trace.json GPU 0", 1, 1),
        ("nodes", "nodes/b/trace.json GPU 0", 1, 1),
        ("process", "GPU 0", 3, 3),
        ("ranks", "rank 0", 3, 3),
        ("ranks", "rank 1", 3, 3),
    ]
    samples = "SELECT run, n FROM case_stats WHERE family = 'timeline' AND metric = 'time' ORDER BY run"
    assert house.sql(samples).rows() == [("nodes", 1), ("process", 3), ("ranks", 3)]


@pytest.mark.slow
def test_collectives_are_split_by_size_into_waiting_and_transfer(house):
    """Rank 1 comes 300 and then 100 after rank 0, whose first call is hidden for 150."""
    for rank, starts in enumerate(((1000, 3000), (1300, 3100))):
        trace = Trace(rank, world_size=2)
        add_collective(trace, starts[0], 1500)
        add_collective(trace, starts[1], 3300)
        add_collective(trace, 5000, 5100, "_allgather_base", elements=1000)
        trace.work("gemm", 900, 1150)
        trace.write(f"job/rank-{rank}.json")
    house.ingest("job")
    rows = house.timeline_collectives("job")
    assert rows.select("collective", "call_bytes", "rank", "calls", "is_estimate").rows() == [
        ("allreduce", 10**6, 0, 2, False),
        ("allreduce", 10**6, 1, 2, False),
        ("_allgather_base", 4000, 0, 1, False),
        ("_allgather_base", 4000, 1, 1, False),
    ]
    times = ("duration_s", "exposed_s", "waiting_s", "transfer_s")
    assert micros(rows, *times)[:2] == [(800, 650, 400, 400), (400, 400, 0, 400)]
    # Of n ranks, an all-reduce counts 2 (n - 1) / n times, and an all-gather (n - 1) / n times.
    rates = [2e6 / 800e-6, 2e6 / 400e-6, *[4000 / 100e-6 / 2] * 2]
    assert rows["bus_bytes_per_s"].to_list() == list(map(close, rates))
    # By itself, rank 0 shows only that one call took 200 longer than the other.
    alone = house.timeline_collectives("job/rank-0.json")
    assert (micros(alone, *times)[0], alone["is_estimate"][0]) == ((800, 650, 200, 600), True)


@pytest.mark.slow
def test_nccl_tests_say_what_the_machine_reaches_at_that_size(cli, house):
    trace = Trace(0, world_size=2)
    add_collective(trace, 1000, 2000, elements=1_000_000)
    add_collective(trace, 3000, 3100, elements=10)
    house.ingest(trace.write("t.json"))
    log = write(
        "all_reduce_perf.log",
        "# nThread 1 nGpus 2 minBytes 1000000 maxBytes 16000000",
        *(f"#  Rank {rank} Group 0 Pid 7 on host device {rank} [0x1b] Synthetic GPU" for rank in range(2)),
        "#   out-of-place   in-place",
        "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong",
        " 1000000 250000 float sum -1 100.0 10.00 10.00 0 100.0 10.00 10.00 0",
        " 16000000 4000000 float sum -1 400.0 40.00 40.00 0 400.0 40.00 40.00 0",
        "# Out of bounds values : 0 OK",
    )
    rows = house.timeline_collectives("t", nccl_tests=log)
    # 4 MB is the geometric mean of 1 and 16 MB, as 20 GB/s is of 10 and 40.
    assert rows.select("tested_bytes_per_s", "tested_share").rows() == [(close(20e9), close(0.2)), (None, None)]
    assert "no bus bandwidths from nccl-tests" in one_line(
        cli.refused("timeline", "collectives", "t", "--nccl-tests", "t")
    )
