"""What the gate promises whatever the history, as seeded properties of synthetic runs, and on real files."""

import json
import math

import numpy as np
import polars as pl
import pytest

from support import REAL, close, one_line, real_files, write

SEEDS = range(6)
FAULTS = REAL / "faults" / "verdicts"


def wild_history(seed):
    """Values by run, case and sample: few runs or many, calm or wild, with spikes, flips and other programs."""
    rng = np.random.default_rng(seed)
    runs, cases, samples = [1, 3, 6, 20][seed % 4], rng.choice([2, 9, 20]), rng.choice([1, 5])
    logs = rng.choice([0.005, 0.1, 0.4]) * rng.standard_t(3, (runs + 1, cases))
    logs += rng.choice([0, 0.2]) * rng.standard_normal((runs + 1, 1))
    logs[:-1] += rng.choice([0.7, 3]) * (rng.random((runs, cases)) < 0.2)
    return np.exp(logs[:, :, None] + rng.normal(0, rng.choice([0.002, 0.2]), (runs + 1, cases, samples)))


def stored(house, values):
    """The base's runs and the new one, which is the last. A NaN is left out."""
    run, case, _ = np.indices(values.shape).reshape(3, -1)
    table = pl.DataFrame(
        {"run": np.char.mod("r%02d", run), "subject": np.char.mod("k%d", case), "value": values.ravel()}
    )
    house.ingest(table.drop_nans().with_columns(metric=pl.lit("time"), unit=pl.lit("ms")))
    *base, new = sorted(set(table["run"]))
    return base, new


@pytest.mark.parametrize("seed", SEEDS)
def test_twice_the_worst_value_of_the_base_never_passes(house, seed):
    values = wild_history(seed)
    values[-1, 0] = 2 * values[:-1, 0].max()
    answer = house.gate(*stored(house, values))
    (case,) = answer.frame().filter(subject="k0").to_dicts()
    assert answer.code in (1, 3)
    assert case["verdict"] == "worse" or case["suspect"]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_case_that_moved_five_margins_is_never_the_same_and_is_shown(cli, house, seed):
    values = wild_history(seed)
    values[-1, :2] *= [[3], [0.3]]
    base, new = stored(house, values)
    house.label(new, labels={"branch": "topic"})
    far = house.compare(base[-1], new).filter(pl.col("ratio").log().abs() >= math.log(1.1))
    assert len(far) and "same" not in far["verdict"]
    in_the_open = cli("compare", base[-1], new, "--format", "markdown").out.partition("<details>")[0]
    assert [name for name in far.filter(verdict="undecided")["subject"] if f"| {name} · time" not in in_the_open] == []


def test_a_far_move_that_its_drift_explains_does_not_keep_the_gate_from_passing(house):
    values = np.exp(np.random.default_rng(1).normal(0, [0.15, 0.003], (21, 2)))[:, :, None]
    values[-6:-1, 0], values[-1, 0] = 1, 1.2
    answer = house.gate(*stored(house, values))
    (case,) = answer.frame().filter(subject="k0").to_dicts()
    assert (answer.code, case["verdict"], case["reason"]) == (0, "undecided", "its drift could explain it")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_case_of_the_latest_base_run_that_is_missing_never_passes(house, seed):
    values = wild_history(seed)
    values[-1] = values[-2]
    values[-2, 0] *= 1 + 9 * (seed % 2)
    values[-1, 0] = np.nan
    answer = house.gate(*stored(house, values))
    assert answer.code in (1, 3)
    assert answer.frame().filter(subject="k0").select("verdict", "unseen").row(0) == ("removed", True)


def test_a_new_side_without_the_shaders_of_the_base_does_not_pass(samples):
    samples.ingest(write("both/times.csv", "subject,metric,value,unit", "k,time,1,ms", "k,time,1,ms"), run="before")
    answer = samples.gate("before", "both/times.csv", family=["shaders", "tables"])
    assert (answer.code, answer.counts["removed"]) == (3, 1)


def test_runs_that_are_few_and_far_apart_teach_no_drift(house):
    values = np.array([1, 30, 1, 30, 1, 1.5])[:, None, None] * (1 + np.arange(5) / 1000)
    base, new = stored(house, values)
    assert house.gate(base[-1], new).code == 1


def served(name, failed=0, ttft=200.0, tpot=10.0):
    result = {"date": "20260301-090000", "backend": "openai", "model_id": "m", "num_prompts": 400}
    result |= {"request_rate": "inf", "completed": 400 - failed, "failed": failed, "request_throughput": 2.0}
    result |= {"total_input_tokens": 64 * (400 - failed), "total_output_tokens": 64 * (400 - failed)}
    for metric, mean in (("ttft", ttft), ("tpot", tpot)):
        result |= {f"mean_{metric}_ms": mean, f"std_{metric}_ms": mean / 20}
    return write(name, json.dumps(result | {"output_throughput": 128.0}))


@pytest.mark.parametrize("seed", range(3))
def test_metrics_that_measure_different_things_each_count(house, seed):
    ttft, tpot = np.random.default_rng(seed).permutation([1.2, [0.5, 1, 3][seed]])
    answer = house.gate(served("a.json"), served("b.json", ttft=200 * ttft, tpot=10 * tpot))
    assert answer.counts["worse"] == int(ttft > 1) + int(tpot > 1)
    # The throughput, which did not move, is the third.
    assert answer.summary["geometric_mean"] == close(float(ttft * tpot) ** (1 / 3))


@pytest.mark.parametrize("seed", range(3))
def test_the_geometric_mean_takes_the_same_clock_whichever_moved(house, seed):
    ratios = np.random.default_rng(seed).choice([0.5, 1, 2], (6, 2))

    def timed(name, factors):
        rows = (
            f"k{case},{metric},{factor * (1 + step / 1000)},s"
            for case, own in enumerate(factors)
            for metric, factor in zip(("real_time", "cpu_time"), own, strict=True)
            for step in range(5)
        )
        return write(name, "subject,metric,value,unit", *rows)

    answer = house.gate(timed("a.csv", np.ones((6, 2))), timed("b.csv", ratios))
    assert answer.summary["geometric_mean"] == close(float(ratios[:, 0].prod() ** (1 / 6)))


@pytest.mark.parametrize("seed", range(3))
def test_failed_requests_are_a_case_and_the_survivors_are_no_gain(house, seed):
    rng = np.random.default_rng(seed)
    failed, speed = int(rng.integers(20, 390)), rng.uniform(0.2, 0.8)
    answer = house.gate(served("a.json"), served("b.json", failed, 200 * speed, 10 * speed))
    (worse,) = answer.frame().filter(verdict="worse").to_dicts()
    assert (answer.code, worse["metric"], worse["new"]) == (1, "failed_requests", close(failed / 4))
    assert (answer.counts["better"], answer.summary["geometric_mean"]) == (0, None)


def llama(rate, **settings):
    test = {"build_commit": "abc1234", "model_type": "llama 7B Q4_0", "n_prompt": 512, "n_gen": 0, "backends": "CUDA"}
    return test | {"n_threads": 8, "n_gpu_layers": 99, "avg_ts": rate, "stddev_ts": 1.0} | settings


@pytest.mark.parametrize("seed", SEEDS)
def test_results_whose_settings_differ_are_never_one_case(house, seed):
    rng = np.random.default_rng(seed)
    choices = {"backends": ["CUDA", "Vulkan"], "n_threads": [2, 16], "n_ubatch": [512, 64], "gpu_info": ["A", "B"]}
    drawn = {tuple(own[rng.integers(2)] for own in choices.values()) for _ in range(5)}
    tests = [llama(100.0 * at, **dict(zip(choices, own, strict=True))) for at, own in enumerate(sorted(drawn), 1)]
    # Each test has a file of its own, or two of them share one.
    for at in range(0, len(tests), size := 1 + seed % 2):
        write(f"run/{at}.json", json.dumps(tests[at : at + size]))
    house.ingest("run")
    assert sorted(house.cases("run")["mean"]) == [test["avg_ts"] for test in tests]


def test_a_setting_that_differs_between_the_sides_is_named(cli):
    base, new = (write(f"fa{fa}.json", json.dumps([llama(100.0, flash_attn=fa)])) for fa in (-1, 0))
    assert "The runs differ in the setting fa" in cli("compare", base, new).out


@real_files
def test_a_stored_regression_of_real_kernels_is_not_learned_as_drift(house):
    for name in ("before.details", "after.details", "before.raw", "after.raw"):
        house.ingest(REAL / "h100" / f"{name}.csv.gz", run=name)
    answer = house.gate("before.raw", "after.raw")
    assert (answer.code, answer.counts["worse"], round(answer.frame()["ratio"].max())) == (1, 4, 32)


@real_files
def test_the_known_faults_of_benchmark_files_are_mended(cli, house):
    def compared(base, new, code):
        return one_line(cli("compare", FAULTS / base, FAULTS / new, "--gate", code=code).out)

    assert "475 of 500 requests failed" in compared("serve_ok.json", "serve_mostly_failed.json", 1)
    both = compared("serve_ok.json", "serve_both_worse.json", 1)
    assert both.startswith("Regression: 2 worse")
    assert both.index("· ttft") < both.index("· tpot")
    assert house.cases(FAULTS / "vllm_stream_errors.json", metric="e2el")["mean"].to_list() == [close(4.0)]
    assert compared("nv_dup_base.json", "nv_dup_new.json", 1).startswith("Regression: 1 worse")
    for name in ("llama_backends", "llama_threads"):
        assert len(house.cases(FAULTS / name)) == 2
    assert all("graph=" in subject for subject in house.cases(FAULTS / "all_reduce_graph_and_not.log")["subject"])
    assert "differ in the setting fa" in compared("llama_fa/auto.json", "llama_fa/off.json", None)


@real_files
def test_the_known_faults_of_a_real_history_are_mended(cli, house):
    rows = pl.read_csv(REAL / "repeats" / "projects" / "metal_jl.csv.gz", infer_schema_length=None)
    house.ingest(rows, labels={"branch": "main"})

    def comment(run, code):
        arguments = ["--base-label", "branch=main", "--last", 20, "--gate", "--format", "markdown"]
        return cli("compare", run, *arguments, code=code).out.partition("<details>")[0]

    assert "one run old" in comment("194-25dcb95", 3)
    assert "kernel/indexing" in comment("202-05346fb", None)
    last = rows.filter(run=rows["run"].max()).drop("measured_at")
    factor = pl.when(subject="array/broadcast").then(2.3).otherwise(1.15)
    house.ingest(last.with_columns(run=pl.lit("shifted"), value=pl.col("value") * factor))
    assert "The worst is array/broadcast" in comment("shifted", 1)
    lacking = rows.filter(~pl.col("subject").str.contains("slices=3"), run="213-bb67123")
    house.ingest(lacking.with_columns(run=pl.lit("lacking")))
    house.drop("213-bb67123")
    assert "lacks 1 case" in comment("lacking", 3)
