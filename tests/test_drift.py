"""The gate on machines that drift. Every series is synthetic."""

import math

import numpy as np
import pytest

from support import REAL, close, one_line, real_files, write

MAIN = ["--base-label", "branch=main", "--last", 20]


def values(seed, runs, cases, drift=0.01, shared=0.0):
    """A row for each run."""
    rng = np.random.default_rng(seed)
    return np.exp(rng.normal(0, drift, (runs, cases)) + rng.normal(0, shared, (runs, 1)))


def table(name, runs):
    rows = (f"{run},k{case},time,{value},ms" for run, row in runs.items() for case, value in enumerate(row))
    return write(name, "run,subject,metric,value,unit", *rows)


def store(house, history, labels=None, **pull_requests):
    labels = labels or {}
    stem = "".join(labels.values())
    main = {f"{stem}main-{index:02}": row for index, row in enumerate(history)}
    house.ingest(table(f"{stem}main.csv", main), labels={"branch": "main", **labels})
    house.ingest(table(f"{stem}prs.csv", pull_requests), labels={"branch": "pr", **labels})


def judged(house, run, **options):
    answer = house.gate(new=run, base_labels={"branch": "main"}, last=20, **options)
    return answer.code, set(answer.frame().filter(verdict="worse")["subject"])


def times(row, case, factor):
    return [value * factor if at == case else value for at, value in enumerate(row)]


def test_single_values_are_judged_against_their_history(cli, house):
    *history, new = values(1, 21, 12)
    store(house, history, same=new, slower=times(new, 3, 1.15))
    assert judged(house, "same") == (0, set())
    assert judged(house, "slower") == (1, {"k3"})
    assert judged(house, "slower", drift=False)[0] == judged(house, "same", drift=False)[0] == 3
    printed = one_line(cli("compare", "latest", *MAIN).out)
    assert "slower against 20 runs" in printed
    assert "This machine shows changes over" in printed
    assert "learned from 20 runs" in printed
    # One base run brings its predecessors along, in SQL and beside a path too.
    worse = "SELECT subject FROM compare_runs('main-19', 'slower') WHERE verdict = 'worse'"
    assert house.sql(worse).rows() == [("k3",)]
    path = table("new.csv", {"from-a-path": times(new, 5, 1.15)})
    assert house.compare("main-19", path).filter(verdict="worse")["subject"].to_list() == ["k5"]


@pytest.mark.slow
def test_no_run_that_is_later_than_both_sides_teaches_drift(house):
    *history, new = values(1, 9, 12)
    for day, row in enumerate(history, 1):
        house.ingest(table(f"{day}.csv", {f"day-{day}": row}), at=f"2026-01-0{day}")
    path = write(
        "new.csv",
        "subject,metric,value,unit,measured_at",
        *(f"k{case},time,{value},ms,2026-01-05 12:00" for case, value in enumerate(new)),
    )
    house.ingest(path, run="stored")
    earlier = ["day-1", "day-2", "day-4", "day-5"]
    assert house.gate("day-3", "stored").earlier == earlier
    house.drop("stored")
    assert house.gate("day-3", path).earlier == earlier


def test_noise_and_compare_agree_on_what_is_detectable(house):
    # The new run repeats the last, so it adds no jump, and the base's five runs all stand at its level.
    history = values(5, 20, 12, drift=0.002)
    store(house, history, same=history[-1])
    compared = house.compare(new="same", base_labels={"branch": "main"}).sort("subject")["detectable"]
    assert house.noise(labels={"branch": "main"}).sort("subject")["detectable"].to_list() == pytest.approx(
        compared.to_list()
    )


def test_drift_is_the_deviation_of_the_runs_whatever_steps_and_spikes_lie_among_them(house):
    history = values(2, 20, 40)
    history[10:, :20] *= 1.5
    history[5, 20:] *= 3
    history[:, 39] = np.exp(np.resize([0.1, -0.1], 20))
    store(house, history, new=history[-1])
    noise = house.noise(labels={"branch": "main"}, subject="k").sort("drift")
    # Half of the cases moving at once is a shift of the pool, which the cap keeps out of its drift too.
    assert noise["drift"].median() == pytest.approx(0.01, rel=0.35)
    # Jumps of 0.2 are those of a deviation of 0.2 / sqrt(2), and 19 of them are blended with 2 of about 0.01.
    assert (noise["subject"][-1], noise["drift"][-1]) == ("k39", pytest.approx(0.2 / math.sqrt(2 * 21 / 19), rel=0.05))


@pytest.mark.slow
def test_detectable_is_where_a_change_starts_to_be_found(house):
    *history, new = values(3, 21, 6)
    store(house, history, new=new)
    case = house.compare(new="new", base_labels={"branch": "main"}).filter(subject="k0").row(0, named=True)
    edge = (1 + case["detectable"]) / case["ratio"]
    house.ingest(table("edge.csv", {"under": times(new, 0, edge * 0.995), "over": times(new, 0, edge * 1.005)}))
    assert (judged(house, "under")[1], judged(house, "over")[1]) == (set(), {"k0"})


@pytest.mark.slow
@pytest.mark.parametrize("runs_ago", [1, 2, 8])
def test_a_regression_on_main_is_not_blamed_on_a_pull_request(house, runs_ago):
    series = values(4, 21, 3, drift=0.005)
    series[-1 - runs_ago :, 0] *= 1.3
    store(house, series[:-1], innocent=series[-1], guilty=times(series[-1], 0, 1.4))
    assert (judged(house, "innocent"), judged(house, "guilty")) == ((0, set()), (1, {"k0"}))


def test_a_spike_hides_no_smaller_regression_and_its_return_is_undecided(house):
    *history, new = values(5, 21, 3, drift=0.005)
    history[8][0] *= 3
    store(house, history, slower=times(new, 0, 1.12), spiking=times(new, 0, 3))
    assert (judged(house, "slower"), judged(house, "spiking")) == ((1, {"k0"}), (3, set()))


def test_versions_that_only_got_faster_teach_no_drift(house):
    for version, time in enumerate((16, 8, 4, 2, 2.4)):
        samples = (f"k,time,{time * (1 + step / 1000)},ms" for step in range(5))
        house.ingest(write(f"v{version}.csv", "subject,metric,value,unit", *samples))
    assert house.gate("v3", "v4").code == 1


def test_a_count_that_never_moved_is_judged_by_the_margin(house):
    store(house, [[0, 7]] * 6, same=[0, 7], more=[2, 7])
    assert (judged(house, "same"), judged(house, "more")) == ((0, set()), (1, {"k0"}))


@pytest.mark.slow
def test_a_shared_shift_is_one_finding_and_fails_only_beyond_the_shared_drift(cli, house):
    history = values(6, 20, 20, drift=0.01, shared=0.05)
    level = np.exp(np.log(history[-5:]).mean(axis=0))
    store(house, history, slow_machine=level * 1.08, slow_code=level * 1.6)
    assert (judged(house, "slow_machine")[0], judged(house, "slow_code")[0]) == (0, 1)
    assert "All 20 cases are part of a shift" in cli("compare", "slow_code", *MAIN).out
    assert house.sql("SELECT cases FROM compare_groups('main-19', 'slow_code')").rows() == [(20,)]


def sampled(name, means):
    rows = (f"k{case},time,{mean * (1 + step / 1000)},ms" for case, mean in enumerate(means) for step in range(-3, 4))
    return write(name, "subject,metric,value,unit", *rows)


@pytest.mark.slow
def test_with_two_runs_the_scatter_of_many_cases_shows_the_drift(cli):
    base, new = values(7, 2, 60, drift=0.03)
    files = sampled("a.csv", base), sampled("b.csv", new)
    assert "scatter" in cli("compare", *files, "--gate").out
    cli("compare", *files, "--gate", "--no-drift", code=1)
    rows = cli.rows("compare", files[0], sampled("c.csv", times(new, 7, 2)))
    assert [row["subject"] for row in rows if row["verdict"] == "worse"] == ["k7"]
    assert rows[0]["drift"] == pytest.approx(0.03, rel=0.25)
    cli("compare", table("d.csv", {"d": base}), table("e.csv", {"e": new}), "--gate", code=3)


@pytest.mark.slow
def test_each_machine_is_judged_against_its_own_runs(cli, house):
    for seed, (machine, speed, change) in enumerate((("a100", 1, 1), ("t4", 5, 1.3))):
        *history, new = values(seed, 11, 2, drift=0.005) * speed
        store(house, history, {"machine": machine}, **{f"pr-{machine}": times(new, 1, change)})
    command = ["compare", "--new-label", "branch=pr", *MAIN]
    result = cli(*command, "--by", "machine", "--gate", "--format", "markdown", code=1)
    assert result.out.startswith("**Regression: 1 worse, 3 same.**")
    assert "On machine a100. No regression" in result.out
    assert "1 case got worse on machine t4" in result.err
    worse = [
        (row["by_value"], row["subject"]) for row in cli.rows(*command, "--by", "machine") if row["verdict"] == "worse"
    ]
    assert worse == [("t4", "k1")]
    assert "--by machine" in one_line(cli(*command).out)
    house.ingest(table("l4.csv", {"pr-l4": [1, 1]}), labels={"machine": "l4"})
    assert "no run on machine l4" in cli("compare", "latest", *MAIN, "--by", "machine", "--gate", code=3).err


@pytest.mark.slow
def test_latest_covers_each_machine_and_a_mixed_base_never_passes(cli, house):
    for seed, (machine, speed, change) in enumerate((("t4", 5, 1.3), ("a100", 1, 1))):
        *history, new = values(seed, 11, 2, drift=0.005) * speed
        store(house, history, {"machine": machine}, **{f"pr-{machine}": times(new, 1, change)})
    assert "worse on machine t4" in cli("compare", "latest", *MAIN, "--by", "machine", "--gate", code=1).err
    assert "mixes in machines" in cli("compare", "latest", *MAIN, "--gate", code=3).err


def trace(name, *launches):
    header = "Start (ns),Duration (ns),GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Name"
    rows = (
        f"0,{time + turn % 3},1,1,1,{block},1,1,{kernel}"
        for kernel, block, time, count in launches
        for turn in range(count)
    )
    return write(name, header, *rows)


@pytest.mark.parametrize(
    ("new", "code"),
    [
        ([("a", 256, 3000, 9), ("b", 64, 500, 9)], 1),
        ([("a", 256, 1000, 9), ("b", 64, 500, 9)], 0),
        ([("a", 128, 1000, 27), ("b", 64, 500, 9)], 1),
        ([("a", 128, 1000, 27), ("b", 64, 500, 27)], 3),
    ],
    ids=["slower at another block size", "as fast at another", "launched more often", "a longer profile, or not"],
)
def test_a_kernels_total_time_counts(cli, new, code):
    base = trace("base.csv", ("a", 128, 1000, 9), ("b", 64, 500, 9))
    cli("compare", base, trace("new.csv", *new), "--gate", code=code)


@pytest.mark.slow
def test_a_case_that_splits_says_so_and_loses_its_plain_time(cli):
    files = trace("base.csv", ("a", 1, 1000, 30)), trace("new.csv", ("a", 1, 1000, 21), ("a", 1, 3000, 9))
    assert "9 of 30 launches rose 3.0-fold" in cli("compare", *files).out
    assert cli.rows("compare", *files)[0]["time_lost_s"] == close(9 * 2000e-9)


def test_a_benchmark_counts_once_and_speed_is_worded_as_a_factor(cli):
    def result(name, time):
        rows = (
            f"k,{metric}" for metric in (f"real_time,{time},s", f"cpu_time,{time},s", f"rate,{1 / time},item/s") * 2
        )
        return write(name, "subject,metric,value,unit", *rows)

    printed = cli("compare", result("a.csv", 5), result("b.csv", 3)).out
    assert printed.startswith("No regression: 1 better.\nGeometric mean of 1 case: 1.67× as fast.")


def test_renames_that_would_pool_two_subjects_are_refused(cli):
    both = sampled("both.csv", [1, 1.2])
    assert "would pool them" in cli.refused("compare", both, both, "--rename", "k0=k1")


@real_files
def test_unchanged_code_passes_on_a_real_shared_machine(house):
    house.ingest(REAL / "repeats" / "shared_cpu.csv.gz", labels={"branch": "main"})
    codes = [house.gate(new=f"run-{run}", base_labels={"branch": "main"}, last=10).code for run in range(17, 37)]
    assert codes.count(0) >= 18
