import pytest

from support import ROOT, close, write

SAMPLE = ROOT / "warehouse" / "formats" / "nccl-tests.txt"
DEVICES = [
    "# nThread 1 nGpus 4 minBytes 8 maxBytes 8",
    *(f"#  Rank {rank} Group 0 Pid 7 on 8a1b device {rank} [0x1b] Big GPU" for rank in range(4)),
]
HALVES = "#   out-of-place   in-place"
NEW = "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong"
END = "# Out of bounds values : 0 OK"
INFO = "8a1b:7:7 [0] NCCL INFO Connected 4 4 float rings"


def table(name, *rows, header=NEW):
    return [f"$ ./build/{name}_perf -g 4", *DEVICES, HALVES, header, *rows]


def row(size, time=100, wrong=0, keys="sum -1", factor=1.5, check=0):
    bandwidths = f"{size / time / 1e3:.2f} {size / time / 1e3 * factor:.2f}"
    return f" {size} {size // 4} float {keys} {time:.1f} {bandwidths} {wrong} {time:.1f} {bandwidths} {check}"


def times(house, run):
    query = (
        "SELECT subject, mean * 1e6 FROM case_stats WHERE run = $run AND metric = 'time' AND subject LIKE '%out-of%'"
    )
    return {
        subject.removesuffix(" placement=out-of-place"): round(time, 6)
        for subject, time in house.sql(query, {"run": run}).rows()
    }


def notices(house, run):
    return " ".join(house.sql("SELECT message FROM notices WHERE run = $run", {"run": run})["message"])


@pytest.mark.slow
def test_the_layouts_of_each_version_name_the_same_cases(house):
    old = "# size count type redop time algbw busbw error time algbw busbw error"
    first = "# bytes N type op time algbw busbw res time algbw busbw res"
    one_half = "# size count type redop root time algbw busbw #wrong algo proto nchannels"
    per_iteration = NEW.replace("#wrong", "#wrong i_min") + " timestamp"
    logs = {
        "old": [
            *table("all_reduce", row(800, 10, "2e-07", "sum"), END, header=old),
            *table("all_gather", " 800 50 float 12000 0.00 0.00 0e+00 12001 0.00 0.00 0e+00", END, header=old),
            *table("broadcast", row(800, 30, keys="2"), END, header=old),
        ],
        "first": table("all_reduce", " 800 200 float sum 0.010 0.08 0.12 0e+00 0.010 0.08 0.12 0e+00", header=first),
        "rccl": [*DEVICES, "# in-place", one_half, " 800 200 half max -1 10.0 0.08 0.12 0 RING LL 32", END],
        "newest": table(
            "all_reduce",
            " 800 200 float sum -1 10.0 0.08 0.12 0 9.0 20.0 0.04 0.06 0 8.0 2026-01-01 10:00:00",
            header=per_iteration,
        ),
        "unnamed": [
            *table("", row(800_000), END)[1:],
            *table("", row(800_000, 200, factor=0.75), END)[1:],
            *table("", row(800_000, 300, keys="none -1", factor=0.75), END)[1:],
            *table("", row(800_000, 400, keys="none -1", factor=0.75, check="N/A"), END)[1:],
        ],
    }
    house.ingest([SAMPLE, *(write(name, *lines) for name, lines in logs.items())])
    reduced = {"all_reduce ranks=4 type=float redop=sum size=800": 10}
    assert times(house, "first") == times(house, "newest") == reduced
    assert times(house, "old") == reduced | {
        "all_gather ranks=4 type=float size=800": 12000,
        "broadcast ranks=4 type=float root=2 size=800": 30,
    }
    assert set(house.cases("rccl")["subject"]) == {"all_reduce ranks=4 type=half redop=max size=800 placement=in-place"}
    assert {subject.split()[0]: time for subject, time in times(house, "unnamed").items()} == {
        "all_reduce": 100,
        "reduce_scatter": 200,
        "all_gather": 300,
        "alltoall": 400,
    }
    assert "taken as alltoall by its columns" in notices(house, "unnamed")
    assert notices(house, "nccl-tests") == ""
    means = {
        (subject, metric): mean
        for subject, metric, mean in house.cases("nccl-tests")["subject", "metric", "mean"].rows()
    }
    subject = "all_reduce ranks=4 type=float redop=sum size={} placement=in-place".format
    assert means[subject(262144), "busbw"] == close(9.93e9)
    # Printed as 0.06 and 0.09.
    assert means[subject(1024), "algbw"] == close(1024 / 16.8e-6)
    assert round(means[subject(1024), "busbw"] / means[subject(1024), "algbw"], 3) == 1.5


@pytest.mark.slow
def test_messages_tags_cycles_and_failures(house):
    split = [" 800 200 float sum -1" + INFO, INFO, " 10.0 0.08 0.12 0" + INFO, " 10.0 0.08 0.12 0"]
    noisy = table("all_reduce", INFO, *split, "Warning: 1 of 2 links is slow", row(800, 20), END)
    crash = [" 1600 400 float sum -1", "8a1b: Test NCCL failure common.cu:9 'unhandled system error'"]
    logs = {
        "plain": noisy,
        "mpirun": [f"[1,0]<stdout>:{line}" for line in noisy],
        "srun": [f" 0: {line}" for line in noisy],
        "wrong": table("all_reduce", row(800, wrong=3), "# Out of bounds values : 1 FAILED"),
        "unplaced": table("all_reduce", row(800), "# Out of bounds values : 1 FAILED"),
        "crash": table("all_reduce", row(800), *crash),
        "cut": table("all_reduce", row(800), " 1600 400 float sum -1 10.0 0.16 0.24 0 1^C"),
    }
    house.ingest([write(name, *lines) for name, lines in logs.items()])
    subject = "all_reduce ranks=4 type=float redop=sum size=800"
    for run in ("plain", "mpirun", "srun"):
        assert (times(house, run), set(house.cases(run)["n"]), notices(house, run)) == ({subject: 15}, {2}, "")
    assert times(house, "wrong") == times(house, "unplaced") == {}
    assert times(house, "crash") == times(house, "cut") == {subject: 100}
    assert house.sql("SELECT run, count(*), min(message) FROM case_failures GROUP BY run ORDER BY run").rows() == [
        ("crash", 2, "Test NCCL failure"),
        ("unplaced", 2, "wrong results, at sizes that the log does not name"),
        ("wrong", 1, "wrong results (3)"),
    ]
    assert "left out, on these lines: 10" in notices(house, "cut")
    assert "may be cut off" in notices(house, "cut")


def test_a_log_with_no_rows_says_why(cli):
    log = write("log", *DEVICES, "8a1b: Test CUDA failure common.cu:9 'out of memory'")
    assert "no results; the program stopped with a Test CUDA failure" in cli.refused("cases", log)
