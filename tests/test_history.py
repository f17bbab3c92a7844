import json

import numpy as np
import pytest

from support import REAL, real_files, write, write_runs
from warphouse.errors import UsageError


def steps_of(cli, *options):
    return [(row["subject"], row["run"], row["verdict"]) for row in cli.rows("history", "runs.csv", *options)]


def test_steps_are_found_but_outliers_and_flipping_are_not(cli):
    rng = np.random.default_rng(1)
    series = {
        "stairs": [1] * 20 + [1.2] * 20 + [0.9] * 20,
        "outlier": [1] * 59 + [3],
        "old outlier": [1] * 57 + [3, 1, 1],
        "flipping": rng.choice([1, 2], 60),
        "small": [1] * 30 + [1.04] * 30,
        "short": [1] * 4 + [2] * 4,
    }
    write_runs(series)
    steps = cli.rows("history", "runs.csv", "--margin", "5%")
    assert [(row["subject"], row["run"], row["ratio"], row["verdict"]) for row in steps] == [
        ("outlier", "r59", pytest.approx(3, abs=0.05), "pending"),
        ("short", "r4", pytest.approx(2, abs=0.03), "worse"),
        ("stairs", "r20", pytest.approx(1.2, abs=0.01), "worse"),
        ("stairs", "r40", pytest.approx(0.75, abs=0.01), "better"),
    ]


@pytest.mark.slow
def test_a_step_is_pending_until_its_third_run(cli, house):
    write_runs({"one": [1] * 19 + [1.3], "two": [1] * 18 + [0.7] * 2, "three": [1] * 17 + [1.3] * 3})
    rows = cli.rows("history", "runs.csv")
    assert [(row["subject"], row["run"], row["verdict"], row["direction"], row["runs_after"]) for row in rows] == [
        ("one", "r19", "pending", "worse", 1),
        ("three", "r17", "worse", "worse", 3),
        ("two", "r18", "pending", "better", 2),
    ]
    assert "pending, better" in cli("history", "runs.csv").out
    house.ingest("runs.csv")
    assert house.sql("SELECT subject FROM history_steps()").rows() == [("three",)]
    assert house.sql("FROM history_steps(pending := true)").height == 3


def test_a_case_that_often_spikes_is_not_pending_on_its_next_spike(cli):
    write_runs({"spiky": [1, 1, 1, 1, 1, 2] * 5, "calm": [1] * 29 + [2]})
    assert steps_of(cli) == [("calm", "r29", "pending")]


def test_lone_outliers_at_a_level_do_not_hide_a_lasting_step_to_it(cli):
    write_runs(
        {"falls": ([1] * 9 + [0.5]) * 4 + [1] * 5 + [0.5] * 12, "dips": ([1] * 9 + [0.5]) * 4 + [0.5] * 3 + [1] * 14}
    )
    assert steps_of(cli) == [("falls", "r45", "better")]


def test_a_step_stands_at_its_first_run_also_where_an_outlier_follows(cli):
    write_runs({"k": [2.6] * 12 + [1.2, 1.3, 2, 2, 1.3] + [2] * 12})
    assert steps_of(cli) == [("k", "r12", "better"), ("k", "r14", "worse")]


def test_a_step_to_a_level_that_flips_by_itself_is_found(cli):
    write_runs({"k": [1, 1, 1, 0.8, 1] * 8 + [0.5, 0.5, 0.5, 0.75, 0.5, 0.75, 0.75, 0.75] * 3})
    assert steps_of(cli) == [("k", "r40", "better")]


def test_a_series_that_flips_is_said_to(cli, house):
    rng = np.random.default_rng(2)
    write_runs({"flips": rng.choice([1, 1.5], 40), "noisy": rng.normal(1, 0.2, 40), "steps": [1] * 20 + [1.5] * 20})
    house.ingest("runs.csv")
    assert house.sql("SELECT subject, round(low, 1), round(high, 1) FROM history_flips()").rows() == [("flips", 1, 1.5)]
    assert "Flipping between two levels" in cli("history", "--subject", "flips").out
    assert "flip between two levels, which can hide a smaller step: flips" in cli("history", "--format", "csv").err


def test_a_step_through_a_spell_of_flipping_is_found(cli):
    spell = ([0.65] * 5 + [1] * 4) * 6
    write_runs({"falls": [1] * 40 + spell + [0.65] * 40, "returns": [1] * 40 + spell + [1] * 40})
    (step,) = cli.rows("history", "runs.csv")
    assert (step["subject"], step["run"], step["settled_run"]) == ("falls", "r40", "r94")
    assert step["ratio"] == pytest.approx(0.65, abs=0.01)


def test_steps_stand_under_their_commit_and_a_benchmark_counts_once(cli, house):
    slower, fewer = [1] * 5 + [2] * 5, [2] * 5 + [1] * 5
    write_runs({("a", "cpu_time", "s"): slower, ("a", "real_time", "s"): slower, "b": fewer}, noise=0)
    house.ingest("runs.csv")
    cli("label", "r5", "commit=c0ffee")
    assert [row["commit"] for row in cli.rows("history")] == ["c0ffee"] * 3
    text = cli("history", "--format", "markdown").out
    assert "2 steps in 1 run: 1 worse, 1 better." in text
    assert text.count("r5 (commit c0ffee)") == 1
    assert "| a · real_time | 1 s | 2 s | +100.00% | worse | also cpu_time +100.00% |" in text


def test_a_series_that_ends_where_another_starts_is_named_and_can_be_joined(cli):
    write_runs({"gemm": [1] * 10, "gemm_v2": [None] * 10 + [1.3] * 10, "conv": [1] * 20}, noise=0)
    said = cli("history", "runs.csv").err
    assert "'gemm' ends where 'gemm_v2' starts, at r10" in said
    assert "+30.00%" in said
    assert "no step" not in said
    # The rule also matches the new name, which must stay as it is.
    assert steps_of(cli, "--rename", "gemm=gemm_v2") == [("gemm_v2", "r10", "worse")]
    assert "ends where" not in cli("history", "runs.csv", "--rename", "gemm=gemm_v2").out


@pytest.mark.parametrize(("rule", "cause"), [("a=b", "'a' and 'b' of the run 'r0' both"), ("(=b", "cannot be used")])
def test_a_rename_that_collides_or_is_malformed_is_refused(house, rule, cause):
    write_runs({"a": [1] * 6, "b": [2] * 6})
    with pytest.raises(UsageError, match=cause):
        house.history("runs.csv", rename=rule)


def test_rules_set_margins_and_directions_and_ignore_cases(house):
    write_runs({name: [1] * 10 + [1.1] * 10 for name in ("plain", "lenient", "upward", "ignored")})
    house.ingest("runs.csv")
    sets = {"lenient": {"margin": 0.2}, "upward": {"better": "higher"}, "ignored": {"ignored": True}}
    rules = json.dumps([{"cases": {"subject": name}, "sets": own} for name, own in sets.items()])
    steps = house.sql(f"SELECT subject, verdict FROM history_steps(rules := '{rules}') ORDER BY ALL")
    assert steps.rows() == [("plain", "worse"), ("upward", "better")]


@pytest.mark.slow
def test_history_and_its_figure_follow_the_settings_file_and_name_it(cli, house):
    write_runs({"small": [1] * 10 + [1.1] * 10, "large": [1] * 10 + [2] * 10, "fresh": [1] * 19 + [2]}, noise=0)
    write("warphouse.toml", 'margin = "20%"')
    assert steps_of(cli) == [("fresh", "r19", "pending"), ("large", "r10", "worse")]
    assert len(steps_of(cli, "--margin", "5%")) == 3
    assert "20%, following warphouse.toml" in cli("history", "runs.csv").out
    figure = house.plot("history", "runs.csv").to_json()
    assert "following warphouse.toml" in figure
    assert "+100.0% pending" in figure
    assert "+10.0%" not in figure


@pytest.mark.slow
@pytest.mark.parametrize("label", ["machine", "gpu"])
def test_a_history_that_mixes_machines_says_so(cli, house, label):
    for run in range(8):
        write(f"r{run}/t.csv", "subject,metric,value,unit", f"k,time,{1 if run < 4 else 2},s")
    for machine, runs in {"A100": range(4), "T4": range(4, 8)}.items():
        house.ingest([f"r{run}" for run in runs], labels={label: machine})
    assert "mix 2 machines (A100, T4). --by machine" in cli("history").out
    assert cli.rows("history", "--by", "machine") == []
    assert "mix" not in cli("history", "--by", "machine").err


@pytest.mark.slow
def test_history_keeps_machines_apart_and_sums_common_shaders(cli, house):
    for run in range(12):
        shaders = [("kept", 100 if run < 3 or run >= 6 else 150), *([("passing", 900)] * (run % 6 > 3))]
        write(f"r{run}/s.log", *(f"shaders/a/{name}.shader_test - FS shader: {size} inst" for name, size in shaders))
        write(f"r{run}/t.csv", "subject,metric,value,unit", f"k,time,{1 if run < 6 else 2},s")
    for machine, runs in {"slow": range(6), "fast": range(6, 12)}.items():
        house.ingest([f"r{run}" for run in runs], labels={"machine": machine})
    assert [row["run"] for row in cli.rows("history", "--family", "tables")] == ["r6"]
    steps = [(row["family"], row["run"], row["before"], row["after"]) for row in cli.rows("history", "--by", "machine")]
    assert steps == [("shaders", "r3", 100, 150)]
    assert "no step" in cli("history", "--label", "machine=fast").err


@real_files
def test_real_histories_have_the_steps_that_perfherder_reports(cli):
    found = {(row["subject"], row["measured_at"][:10]) for row in cli.rows("history", *(REAL / "history").iterdir())}
    assert {("runs2", "2013-01-09"), ("runs2", "2013-01-23"), ("runs2", "2013-04-03")} <= found
    assert {("a11y", "2013-04-17"), ("a11y", "2013-05-06")} <= found
    assert "runs5" not in dict(found)


@real_files
def test_a_real_fall_through_months_of_flipping_is_found(cli):
    rows = cli.rows("history", REAL / "repeats" / "cuda_jl.csv.gz", "--subject", "kernel/occupancy")
    (fall,) = [row for row in rows if row["ratio"] < 0.8]
    assert (fall["before"], fall["after"]) == pytest.approx((1e-6, 0.65e-6), rel=0.07)
