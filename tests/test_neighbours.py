import json
import re
from datetime import datetime

import pytest

import warphouse
from support import REAL, close, read_table, real_files, write

SUMMARY = "Time (%),Total Time (us),Instances,Avg (us),Med (us),Min (us),Max (us),StdDev (us),Name"
TRACE = "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,Device,Name"
STATS = "Name,Calls,TotalDurationNs,AverageNs,Percentage"


def stats(cli, path):
    return {(row["subject"], row["metric"]): row for row in cli.rows("cases", path)}


@real_files
def test_real_files_give_their_stated_facts(house):
    facts = {row["file"]: row["facts"] for row in read_table(REAL / "neighbours_expected.tsv", "\t")}
    with pytest.raises(warphouse.InputError, match="API calls"):
        house.ingest(REAL / "rocprof/v3_hip_api_stats.csv")
    del facts["rocprof/v3_hip_api_stats.csv"]
    runs = dict(zip(facts, house.ingest([REAL / name for name in facts])["run"], strict=True))
    checks = {
        r"(?:time|begin\)|total) (?P<value>\d+) ns": "SELECT sum(total_s) * 1e9 FROM kernel_times WHERE run = $run",
        r"(?P<value>\d+) (?:dispatches|calls|kernels)": "SELECT sum(launches) FROM kernel_times WHERE run = $run",
        r"sum (?P<name>\w+) = (?P<value>\d+)": "SELECT sum(value) FROM kernel_metrics WHERE run = $run AND metric = $name",
        r"(?P<value>\d+) GPUs": "SELECT count(DISTINCT gpu) FROM telemetry WHERE run = $run",
        r"max (?P<name>[\w.]+) (?:\[W\] )?(?P<value>[\d.]+)": """SELECT max(value) FROM telemetry
            WHERE run = $run AND metric = $name""",
        r"(?P<name>\S+?)(?:_median)? real_time (?P<value>\S+)": """SELECT median FROM case_stats
            WHERE run = $run AND subject = $name AND metric = 'real_time'""",
        r"GPU (?:mean|time) (?P<value>\S+) s": """SELECT arg_min(mean, abs(mean - $value::DOUBLE)) FROM case_stats
            WHERE run = $run AND metric = 'gpu_time'""",
        r"Noise = (?P<value>\S+)": """SELECT arg_min(stddev / mean, abs(stddev / mean - $value::DOUBLE)) FROM case_stats
            WHERE run = $run AND metric = 'gpu_time'""",
    }
    for name, text in facts.items():
        stated = [(found, sql) for pattern, sql in checks.items() for found in re.finditer(pattern, text)]
        assert stated, name
        for found, sql in stated:
            measured = house.sql(sql, {"run": runs[name], **found.groupdict()}).item()
            assert measured == pytest.approx(float(found["value"]), rel=1e-8), (name, found[0])


@real_files
def test_nvbench_csv_and_json_name_the_same_cases(cli):
    assert stats(cli, REAL / "nvbench/axes.csv").keys() == stats(cli, REAL / "nvbench/ref.json").keys()
    old, table = (stats(cli, REAL / "nvbench" / name) for name in ("old_throughput.json", "throughput.csv"))
    assert [(row["n"], row["mean"], row["stddev"]) for row in old.values()] == [
        (row["n"], row["mean"], row["stddev"]) for row in table.values()
    ]


@real_files
def test_a_dry_run_takes_no_notes_or_expected_values_for_input(cli):
    found = {row["path"]: row["reader"] for row in cli.rows("ingest", "--dry-run", REAL)}
    assert {reader for path, reader in found.items() if re.search("expected|LICENSES|README|SOURCES", path)} == {None}
    for folder, reader in {"nsys": "nsys", "gbench": "gbench", "nvbench": "nvbench", "history": "table"}.items():
        assert {found[str(path)] for path in (REAL / folder).iterdir()} == {reader}


def test_a_launch_in_a_trace_and_its_summaries_counts_once(cli):
    write(
        "run/trace.csv",
        TRACE,
        "0,9000,1,,,,,,,,GPU,[CUDA memset]",
        *(f"{n},{n}000,2,8,1,1,32,1,1,16,GPU,k" for n in (1, 3)),
    )
    write(
        "run/capture.txt",
        *(SUMMARY, "100,4,2,2,2,1,3,1.4,k", "", "Processing [a, b] with [c, d]..."),
        *(SUMMARY.replace("Instances", "Num Calls"), "100,900,2,450,450,1,899,1,cudaLaunchKernel"),
        *(
            SUMMARY.replace("Name", "Category,Operation"),
            "9,4,2,2,2,1,3,1.4,CUDA_KERNEL,k",
            "91,9,1,9,9,9,9,0,MEMORY_OPER,copy",
        ),
    )
    for path in ("run", "run/capture.txt", "run/trace.csv"):
        (row,) = cli.rows("kernels", "top", path)
        assert (row["kernel"], row["launches"], row["total_s"]) == ("k", 2, close(4e-6))
    assert stats(cli, "run/capture.txt")["k tool=nsys", "duration"]["has_samples"] is False
    assert stats(cli, "run")["k grid=(8, 1, 1) block=(32, 1, 1) tool=nsys", "duration"]["n"] == 2


def test_rocprof_subtracts_times_as_integers_and_counts_a_dispatch_once(cli):
    start = 2**60 + 1
    write(
        "counters.csv",
        "Dispatch_Id,Agent_Id,Grid_Size,Kernel_Name,Workgroup_Size,VGPR_Count,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp",
        *(
            f"{n},Agent 1,512,k.kd,64,24,{name},{n * 10},{start},{start + n}"
            for n in (3, 5)
            for name in ("WAVES", "BUSY")
        ),
    )
    (row,) = cli.rows("kernels", "top", "counters.csv")
    assert (row["kernel"], row["launches"], row["total_s"], row["registers"]) == ("k", 2, close(8e-9), 24)
    write(
        "v1.csv", "Index,KernelName,gpu-id,grd,wgr,WAVES", "0,k [clone .kd],0,512,64,30", "1,k [clone .kd],0,512,64,50"
    )
    for path in ("counters.csv", "v1.csv"):
        assert [row["mean"] for row in cli.rows("kernels", "stats", path, "--metric", "WAVES")] == [40]


def test_whole_numbers_that_a_spreadsheet_grouped_keep_their_size(cli):
    write(
        "v1.csv",
        "Index;KernelName;gpu-id;grd;wgr;BeginNs;EndNs;Remarks",
        "0;k;0;1.048.576;64;2,000000E+06;2.000.500;fine",
    )
    assert stats(cli, "v1.csv")["k grid=(1048576) block=(64) tool=rocprof", "duration"]["mean"] == close(5e-7)
    write("stats.csv", STATS.replace(",", ";"), "k;2;520.000;260.000;100")
    assert stats(cli, "stats.csv")["k tool=rocprof", "duration"]["mean"] == close(2.6e-4)
    write("lossy.csv", "Index,KernelName,gpu-id,BeginNs,EndNs", "0,k,0,3.59998E+15,3.59998E+15")
    assert "line 2: '3.59998E+15'" in cli.refused("cases", "lossy.csv")


def test_a_total_row_is_no_kernel(cli):
    write("copy.stats.csv", STATS, "k,3,100,33,100", "Total,3,100,33,100")
    assert [row["total_s"] for row in cli.rows("kernels", "top", "copy.stats.csv")] == [close(1e-7)]


@pytest.mark.parametrize(
    ("name", "lines", "cause"),
    [
        ("out.hsa_stats.csv", [STATS, "anything,1,5,5,100"], "API calls"),
        ("renamed.csv", [STATS, "hipMalloc,1,5,5,100"], "API calls"),
        ("api.csv", [SUMMARY.replace("Instances", "Num Calls"), "100,9,1,9,9,9,9,0,cudaFree"], "no kernel table"),
        ("nvtx.csv", [SUMMARY.replace("Name", "Range"), "100,9,1,9,9,9,9,0,step"], "no kernel table"),
        ("copies.csv", [TRACE, "0,9000,1,,,,,,,,GPU,[CUDA memset]"], "no kernel table"),
        ("other.json", ['{"name": "x"}'], "this is JSON"),
        ("cut.json", ['{"benchmarks": [', '{"name": "a", "real_time": 1'], "line 3: the JSON is cut off"),
        ("word.csv", [TRACE, "0,slow,1,1,1,1,1,1,1,8,GPU,k"], "line 2: 'slow' in the column 'Duration'"),
        ("short.csv", [TRACE, "0,5,1,1,1,1,1,1,1,8,GPU,k", "9,5,2,1"], "line 3: the row is cut off"),
    ],
)
def test_look_alikes_and_damage_are_refused_by_cause(cli, house, name, lines, cause):
    assert cause in cli.refused("ingest", write(name, *lines))


def test_energy_is_integrated_per_gpu_and_not_across_gaps(cli, house):
    header = "timestamp, index, power.draw, memory.used [MiB], driver_version"
    polls = [f"2026/01/02 10:{time}.000, {gpu}, {watts * (gpu + 1)} W, 3 MiB, 550.54" for time, watts in
             (("00:00", 100), ("00:01", 200), ("00:02", 100), ("30:00", 50), ("30:01", 70)) for gpu in (0, 1)]  # fmt: skip
    house.ingest(
        write("smi.csv", header, *polls[:6], header, *polls[6:], "2026/01/02 10:30:02.000, 0, [N/A], N/A, 550.54")
    )
    # 150 + 150 + 60 J in three seconds.
    rows = [(row["energy_j"], row["mean_w"], row["peak_w"], row["gaps"]) for row in cli.rows("telemetry", "smi")]
    assert rows == [(360, 120, 200, 1), (720, 240, 400, 1)]
    assert house.sql("SELECT DISTINCT metric, value, text FROM telemetry WHERE unit <> 'W' ORDER BY 1").rows() == [
        ("driver_version", None, "550.54"),
        ("memory.used", 3 * 2**20, None),
    ]
    assert "no reading in 2 cells" in house.sql("SELECT message FROM notices").item()


def test_google_benchmark_aggregates_are_not_samples(cli):
    def entry(name, time, **more):
        return {"name": name, "iterations": 9, "real_time": time, "time_unit": "ms", **more}

    def aggregate(kind, time):
        return entry(f"only_{kind}", time, run_type="aggregate", aggregate_name=kind, run_name="only", repetitions=7)

    entries = [
        *(entry("a/8/threads:2", time, hits=float("nan")) for time in (1, 3)),
        *(entry(f"a/8/threads:2_{kind}", 50) for kind in ("mean", "stddev", "max")),
        entry("running_mean", 5),
        *(aggregate(kind, time) for kind, time in {"mean": 4, "stddev": 1, "cv": 0.25}.items()),
        entry("broken", 0, error_occurred=True),
    ]
    found = stats(cli, write("bench.json", "Running ./bench", json.dumps({"benchmarks": entries})))
    assert {subject: (row["n"], row["mean"], row["stddev"]) for (subject, _), row in found.items()} == {
        "a/8/threads:2": (2, close(0.002), close(2**0.5 / 1000)),
        "running_mean": (1, close(0.005), None),
        "only": (7, close(0.004), close(0.001)),
    }
    assert found["a/8/threads:2", "real_time"]["parameters"] == {"benchmark": "a", "arg1": "8", "threads": "2"}


def test_nvbench_csv_has_unquoted_types_late_axes_and_noise_in_percent(cli):
    found = stats(
        cli,
        write(
            "nv.csv",
            "Benchmark,Device,Device Name,T,Skipped,Samples,GPU Time (sec),Noise (%),Ratio,Items",
            "a,0,GPU,pair<int, float>,No,10,0.5,2,,",
            "b,0,GPU,,No,10,0.1,1,1.0,100",
            "b,0,GPU,,No,10,0.2,1,2.5,250",
        ),
    )
    assert [subject for subject, _ in found] == [
        "a Device=0 T=pair<int, float>",
        "b Device=0 Ratio=1",
        "b Device=0 Ratio=2.5",
    ]
    assert next(iter(found.values()))["stddev"] == close(0.01)


def test_an_nvbench_axis_may_be_named_batch(cli):
    header = "Benchmark,Device,Batch,Skipped,Samples,GPU Time (sec),Noise"
    found = stats(cli, write("nv.csv", header, "a,0,8,No,10,0.5,0.1", "a,0,16,No,11,0.5,0.1"))
    assert [(subject, row["n"]) for (subject, _), row in found.items()] == [
        ("a Device=0 Batch=8", 10),
        ("a Device=0 Batch=16", 11),
    ]


def test_a_wide_table_is_read_as_its_options_say(cli, house):
    write(
        "wide.csv",
        "Results;;;",
        ";;;",
        " Kernel;SIZE;time_ms;rate [GB/s]",
        "gemm;64;1,5;2",
        "gemm;64;2,5;",
        "gemm;128;4;3",
    )
    cli("ingest", "wide.csv", "--key", "kernel,size", "--metric", "time_ms:ms:lower", "--metric", "rate")
    assert house.cases("wide").select("subject", "metric", "unit", "better", "n", "mean").rows() == [
        ("gemm size=64", "rate", "byte/s", "higher", 1, 2e9),
        ("gemm size=64", "time_ms", "s", "lower", 2, 0.002),
        ("gemm size=128", "rate", "byte/s", "higher", 1, 3e9),
        ("gemm size=128", "time_ms", "s", "lower", 1, 0.004),
    ]
    assert len(cli.rows("cases", "wide.csv", "--key", "kernel,size", "--metric", "time_ms:ms")) == 2
    assert "'tmie' is missing" in cli.refused("ingest", "wide.csv", "--run", "b", "--key", "kernel", "--metric", "tmie")
    assert "--key" in cli.refused("ingest", "wide.csv", "--run", "b", "--reader", "table")


def test_a_table_of_runs_loads_a_history_and_can_grow(cli, house):
    lines = ["run,measured_at,subject,metric,value,unit", "b,13/01/2026,k,time,2,s", "a,02/01/2026,k,time,1000,ms"]
    house.ingest(write("nightly.csv", *lines))
    assert "--replace" in cli.refused("ingest", write("nightly.csv", *lines, "c,14/01/2026,k,time,3,s"))
    house.ingest("nightly.csv", replace=True)
    assert house.sql(
        "SELECT run, measured_at, value FROM case_samples JOIN runs USING (run) ORDER BY sequence"
    ).rows() == [(run, datetime(2026, 1, day), value) for run, day, value in (("a", 2, 1), ("b", 13, 2), ("c", 14, 3))]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["k,time,1,ms,lower", "k,time,2,,lower"], "line 3: 'time' of 'k' has no unit here"),
        (["k,time,1,ms,lower", "k,time,2,ms,higher"], "line 3: 'time' of 'k' is both"),
        (["k,time,1,ms,faster"], "line 2: 'faster'"),
        ([",time,1,ms,lower"], "line 2: 'subject' is empty"),
        (['k,time,"1,234",ms,lower'], "--decimal-comma"),
    ],
)
def test_an_ambiguous_table_is_refused(cli, rows, cause):
    assert cause in cli.refused("cases", write("own.csv", "subject,metric,value,unit,better", *rows))


def test_cases_span_every_family_and_summaries_stay_summaries(samples):
    families = "SELECT family, count(*) FILTER (has_samples) > 0, bool_or(NOT has_samples) FROM case_stats GROUP BY 1 ORDER BY 1"
    assert samples.sql(families).rows() == [
        *(("benchmarks", True, True), ("fft", True, False), ("kernels", True, True)),
        *(("power", True, True), ("scaling", True, False), ("tables", True, False)),
        ("timeline", True, False),
    ]
    disagreeing = """SELECT count(*) FROM case_stats s FULL JOIN (
            SELECT run, family, subject, metric, count(*) AS n, avg(value) AS mean FROM case_samples GROUP BY ALL
        ) v USING (run, family, subject, metric)
        WHERE s.has_samples IS DISTINCT FROM (v.n IS NOT NULL) OR s.n <> v.n OR abs(s.mean / v.mean - 1) > 1e-12"""
    assert samples.sql(disagreeing).item() == 0
