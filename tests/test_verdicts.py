"""Regressions that must not pass unseen, because of how a case is named, measured or lost."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import duckdb
import pytest

import warphouse
from record import RELEASED
from support import REAL, close, real_files, write

GBENCH_HEADER = "name,iterations,real_time,cpu_time,time_unit,error_occurred,error_message"
NVBENCH_HEADER = "Benchmark,Device,Device Name,Skipped,Samples,GPU Time (sec),Noise"
TRACE = "Start (ns),Duration (ns),GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Device,Name"


def entry(name, time=1, **more):
    return {"name": name, "iterations": 1000, "real_time": time, "time_unit": "s", **more}


def gbench(path, *entries, **context):
    return write(path, json.dumps({"context": context, "benchmarks": entries}))


def nvbench(path, *states):
    listed = [{"device": 3, "axis_values": [{"name": "N", "value": n}], **state} for n, state in enumerate(states)]
    document = {"devices": [{"id": 3, "name": "Big"}], "benchmarks": [{"name": "b", "states": listed}]}
    return write(path, json.dumps(document))


def summary(tag, name, value):
    return {"tag": f"nv/{tag}", "name": name, "data": [{"name": "value", "value": str(value)}]}


def means(house, run, metric="real_time"):
    query = "SELECT subject, mean FROM case_stats WHERE run = $run AND metric = $metric"
    return dict(house.sql(query, {"run": run, "metric": metric}).rows())


def test_errors_and_skips_are_stored_under_the_subjects_of_their_cases(house):
    broken = entry("bad/repeats:2", 0, error_occurred=True, error_message="wrong")
    table = [GBENCH_HEADER, '"bad",,,,,true,"no memory', '"', '"off",,,,,false,"later"', '"ok",9,1,1,s,,']
    house.ingest(
        [
            gbench("json.json", broken, broken, entry("off", 0, skipped=True, skip_message="later")),
            write("csv.csv", *table),
            nvbench("nv.json", *({"is_skipped": True, "skip_reason": why} for why in ("Unexpected error: x", "big"))),
        ]
    )
    assert house.sql("SELECT run, subject, failed, message FROM case_failures ORDER BY ALL").rows() == [
        ("csv", "bad", True, "no memory"),
        ("csv", "off", False, "later"),
        ("json", "bad", True, "wrong"),
        ("json", "off", False, "later"),
        ("nv", "b Device=0 N=0", True, "Unexpected error: x"),
        ("nv", "b Device=0 N=1", False, "big"),
    ]
    assert means(house, "csv") == {"ok": 1}


@pytest.mark.parametrize(("outcome", "code"), [({"error_occurred": True}, 1), ({"skipped": True}, 3)])
def test_a_benchmark_that_now_fails_or_is_skipped_is_no_pass(cli, outcome, code):
    kept = [entry("a")] * 3
    base, new = gbench("base.json", *kept, *[entry("b")] * 3), gbench("new.json", *kept, entry("b", 0, **outcome))
    cli("compare", base, new, "--gate", code=code)


def test_how_long_a_benchmark_ran_is_no_part_of_its_name(house):
    subjects = {
        "a/8/min_time:0.500/min_warmup_time:1.000/repeats:10": "a/8",
        "b/iterations:5/repeats:3/process_time/manual_time/threads:2": "b/process_time/manual_time/threads:2",
        "solve/iterations:10/repeats:3": "solve/iterations:10",
        "solve/iterations:20/repeats:3": "solve/iterations:20",
        "c/repeats:2": "c/repeats:2",
        "c": "c",
        "d/repeats:4/size:8": "d/repeats:4/size:8",
    }
    house.ingest(gbench("run.json", *(entry(name, time) for time, name in enumerate(subjects, 1))))
    assert means(house, "run") == {subject: time for time, subject in enumerate(subjects.values(), 1)}


def test_benchmarks_that_share_a_name_stay_apart_but_appended_outputs_pool(house):
    def rows(*times):
        return [f'"m{kind}",2,{time},1,s,,' for time in times for kind in ("", "", "_mean", "_stddev")]

    interleaved = (entry("m", time, family_index=index) for index, time in ((7, 50), (2, 1), (7, 70), (2, 3)))
    unindexed = (entry("m", time, repetitions=1, repetition_index=0) for time in (2, 60))
    appended = write("csv.csv", GBENCH_HEADER, *rows(1, 50), GBENCH_HEADER, *rows(3, 70))
    house.ingest([gbench("indexed.json", *interleaved), gbench("old.json", *unindexed), appended])
    for run in ("indexed", "old", "csv"):
        assert means(house, run) == {"m": 2, "m #2": 60}, run


def test_version_1_5_counts_repetitions_as_iterations(cli):
    mean = entry("a_mean", run_type="aggregate", aggregate_name="mean", repetitions=0) | {"iterations": 12}
    assert [row["n"] for row in cli.rows("cases", gbench("run.json", mean))] == [12]


def test_a_file_gives_its_date_host_and_gpu(house):
    timed = {"summaries": [summary("cold/time/gpu/mean", "GPU Time", 1)]}
    context = {"date": "2025-05-06T09:00:00+02:00", "host_name": "box", "executable": "/home/someone/bench"}
    table = write("csv.csv", "2025/05/07-10:00:00", "Running ./bench", GBENCH_HEADER, '"a",9,1,1,s,,')
    house.ingest([gbench("json.json", entry("a"), **context), table, nvbench("nv.json", timed)])
    times, labels = (dict(house.sql(f"SELECT run, {column} FROM runs").rows()) for column in ("measured_at", "labels"))
    assert (times["json"], times["csv"]) == (datetime(2025, 5, 6, 7), datetime(2025, 5, 7, 10))
    assert labels == {"json": {"host": "box"}, "csv": {}, "nv": {"gpu": "Big"}}


def test_names_imply_a_direction_only_where_they_are_clear(house):
    names = {
        "higher": "TFLOPS GFLOPs FLOPS FLOP/s GB/s GiB/sec tokens_per_second Throughput memory_bandwidth dramBW fps",
        "lower": "latency_p99 Runtime time_ms allocs_per_iter max_bytes_used peakMemory_MB num_allocations max_rss",
        None: "flops size bytes GFLOP total_gflops gflops_per_iter timesteps time_steps memory_clock free_memory"
        " theoretical_bandwidth latency_stddev allocs/s inverse_throughput loss start_time",
    }
    expected = {name: better for better, text in names.items() for name in text.split()}
    rows = [f"a,{name},1,," for name in expected]
    own = ["a,stated latency,1,,higher", "a,memory share,1,%,", "a,memory rate,1,GB/s,", "a,n,1,allocs/op,"]
    house.ingest(write("own.csv", "subject,metric,value,unit,better", *rows, *own, "a,b,1,B/op,"))
    expected |= {"stated latency": "higher", "memory share": None, "memory rate": "higher", "n": "lower", "b": "lower"}
    assert dict(house.sql("SELECT metric, better FROM case_stats").rows()) == expected


def test_units_of_one_quantity_are_one_case(house):
    spellings = {
        ("FLOP/s", 9e11): ["900,GFLOP/s", "0.9,TFLOPS", "900000,mflops", "900,GFLOPs"],
        ("item/s", 2e6): ["2,Mitems/s", "2000,items/ms", "2000000,elem/sec"],
        ("token/s", 3e3): ["3,k tokens/s", "3000,tok/s", "3000,tokens per second"],
        ("op/s", 4e12): ["4,TOPS", "4000,Gops/s"],
        ("s/op", 5e-6): ["5000,ns/op", "5,us/op"],
    }
    rows = (f"a,{unit},{cells}" for (unit, _), written in spellings.items() for cells in written)
    house.ingest(write("own.csv", "subject,metric,value,unit", *rows))
    found = house.sql("SELECT unit, count(*), min(value), max(value) FROM case_samples GROUP BY ALL ORDER BY ALL")
    assert found.rows() == [
        (unit, len(written), close(value), close(value)) for (unit, value), written in sorted(spellings.items())
    ]


def test_what_nvbench_measured_is_no_axis_and_cuptis_passes_are_not_n(house):
    passes = [summary("cupti/sample_size", "Samples", 2), summary("cold/sample_size", "Samples", 500)]
    table = write(
        "csv.csv",
        f"{NVBENCH_HEADER},Batch GPU (sec),Batch,L2HitRate,Samples,Residual,Shape",
        "a,0,Big,No,500,1,0.1,1,600,,,,",
        "b,0,Big,No,500,1,0.1,1,600,0.5,2,0.123456789012,(4,8)",
    )
    house.ingest([table, nvbench("json.json", {"summaries": [*passes, summary("cold/time/gpu/mean", "GPU Time", 1)]})])
    assert house.sql("SELECT subject, metric, n FROM case_stats WHERE subject LIKE 'b%' ORDER BY ALL").rows() == [
        ("b Device=0 N=0", "gpu_time", 500),
        ("b Device=0 Shape=(4,8)", "L2HitRate", None),
        ("b Device=0 Shape=(4,8)", "batch_gpu_time", 600),
        ("b Device=0 Shape=(4,8)", "gpu_time", 500),
    ]


@pytest.mark.slow
def test_a_gpu_matches_itself_under_any_index_and_no_other_model(house):
    big, small = "Big,No,9,1,0.1", "Small,No,9,5,0.1"
    runs = {
        "both": {0: big, 1: small},
        "swapped": {2: small, 6: big},
        "big": {4: big},
        "small": {0: small},
        "twins": {2: big, 3: big},
    }
    tables = {run: [f"b,{index},{cells}" for index, cells in gpus.items()] for run, gpus in runs.items()}
    house.ingest([write(f"{run}.csv", NVBENCH_HEADER, *rows) for run, rows in tables.items()])
    # Alone, a run numbers its GPUs from 0.
    assert means(house, "small", "gpu_time") == {"b Device=0": 5}
    assert means(house, "swapped", "gpu_time") == {"b Device=0": 5, "b Device=1": 1}

    def beside_both(run):
        return dict(house.compare("both", run, metric="gpu_time").drop_nulls("new")["subject", "new"].rows())

    assert {run: beside_both(run) for run in runs if run != "both"} == {
        "swapped": {"b Device=0": 1, "b Device=1": 5},
        "big": {"b Device=0": 1},
        "small": {"b Device=1": 5},
        "twins": {"b Device=0": 1, "b Device=1": 1},
    }


def test_a_kernel_on_two_gpu_models_is_two_cases(house):
    def trace(path, *devices):
        return write(
            path, TRACE, *(f"0,{time},1,1,1,1,1,1,{device},k" for time, device in zip((1, 9), devices, strict=True))
        )

    house.ingest([trace("mixed.csv", "Big (0)", "Small (1)"), trace("alike.csv", "Big (0)", "Big (1)")])
    plain = "k grid=(1, 1, 1) block=(1, 1, 1) tool=nsys"
    assert means(house, "alike", "duration") == {plain: close(5e-9)}
    assert means(house, "mixed", "duration") == {f"{plain} gpu=Big": close(1e-9), f"{plain} gpu=Small": close(9e-9)}


@pytest.mark.slow
def test_format_1_matches_today_and_keeps_a_users_direction():
    path = Path("old.duckdb")
    path.write_bytes(gzip.decompress((RELEASED / "format-1.duckdb.gz").read_bytes()))
    with duckdb.connect(path) as connection:
        connection.execute("""
            UPDATE _cases SET subject = subject || '/repeats:3' WHERE subject = 'sort/1024';
            UPDATE _cases SET subject = replace(subject, 'Device=0', 'Device=5') || ' HBWPeak=0.8',
                parameter_values = [parameter_values[1], '5'] || parameter_values[3:] WHERE subject LIKE 'reduce %';
            UPDATE _cases SET subject = 'map' WHERE subject = 'sort/262144';
            UPDATE _cases SET unit = 'TOPS', better = NULL WHERE subject = 'decode';
            INSERT INTO shader_statistics (name, better) VALUES ('MAX_WARPS', 'lower')""")
    house = warphouse.connect(path)
    cases = set(house.sql("SELECT subject, unit, better FROM case_stats").rows())
    assert cases >= {("sort/1024", "s", "lower"), ("reduce Device=0 Elements=1048576 T=F32", "s", "lower")}
    assert ("decode", "op/s", "higher") in cases
    assert ("map", "s", "lower") in cases
    house.ingest(gbench("today.json", entry("map", family_index=0), entry("map", family_index=1)))
    maps = house.sql("SELECT DISTINCT verdict, subject FROM compare_runs('before', 'today') WHERE subject LIKE 'map%'")
    assert sorted(maps.rows()) == [("added", "map"), ("added", "map #2"), ("removed", "map (pooled)")]
    house.ingest(write("run.log", "shaders/a/1.shader_test - FS shader: 8 MaxWaves, 4 max warps, 9 inst"))
    directions = house.sql("SELECT lower(stat), better FROM shader_totals WHERE run = 'run' ORDER BY position")
    assert directions.rows() == [("maxwaves", "higher"), ("max_warps", "lower"), ("instructions", "lower")]


@real_files
@pytest.mark.parametrize(
    ("base", "new", "options", "ratios"),
    [
        ("ok.json", "gb_suffix_new.json", [], {("a", "real_time"): 1.5}),
        ("gb_dup2_base.json", "gb_dup2_new.json", [], {("map #2", "real_time"): 1.15}),
        ("gb_rate_base.json", "gb_rate_new.json", [], {("a", "TFLOPS"): 0.5, ("a", "GB/s"): 0.5}),
        ("t_cut_base.csv", "t_cut_new.csv", ["--key", "Operation,m"], {("op m=512", "gflops"): 0.5}),
        ("t_unit_base.csv", "t_unit_new.csv", [], {("a", "t"): 2, ("b", "f"): 0.5, ("c", "f"): 0.5}),
        ("nvbench_cupti2_base.csv", "nvbench_cupti2_new.csv", [], {("copy Device=0", "gpu_time"): 2}),
        ("nvbench_cupti_base.json", "nvbench_cupti_new.json", [], {("copy Device=0 N=1024", "gpu_time"): 1.1}),
        ("nv_f1.json", "nv_dev4.json", [], {("scan Device=0 E=1", "gpu_time"): 1.2}),
        ("gbench_150_base.json", "gbench_150_new.json", [], {("BM", "real_time"): 1.5}),
        ("adreno_base.log", "adreno_new.log", [], {("all shaders", "maxwaves"): 0.5}),
    ],
)
def test_known_regressions_are_worse(cli, base, new, options, ratios):
    result = cli(
        "compare", REAL / "faults" / base, REAL / "faults" / new, *options, "--gate", "--format", "json", code=1
    )
    found = {(row["subject"], row["metric"]): (row["verdict"], row["ratio"]) for row in json.loads(result.out)}
    for case, ratio in ratios.items():
        assert found[case] == ("worse", pytest.approx(ratio, rel=0.01))


@real_files
@pytest.mark.parametrize(
    ("base", "new", "options", "code"),
    [
        ("ok.json", "gb_failed_new.json", [], 1),
        ("nsys_step_base.csv", "nsys_step_new.csv", [], 3),
        ("gb_two.json", "gb_two.json", ["--rename", "old=new"], 2),
    ],
)
def test_what_cannot_be_measured_alike_is_no_pass(cli, base, new, options, code):
    cli("compare", REAL / "faults" / base, REAL / "faults" / new, *options, "--gate", code=code)


@real_files
def test_known_failures_and_mixed_gpus_are_seen(house):
    house.ingest([REAL / "faults" / name for name in ("gb_failed_new.json", "two_gpus_one_kernel.csv")])
    assert house.sql("SELECT subject, failed FROM case_failures").rows() == [("b", True)]
    assert sorted(means(house, "two_gpus_one_kernel", "duration").values()) == [close(1e-7), close(9e-7)]
