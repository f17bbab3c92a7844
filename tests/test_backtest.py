"""The replay of the gate over a history."""

import re
import shutil

import numpy as np
import polars as pl
import pytest

import warphouse
from support import REAL, real_files, write
from test_drift import MAIN, table, values


@pytest.fixture(scope="module")
def history_file(tmp_path_factory, empty_file):
    """60 synthetic runs. k0 spikes at 24 and 50, k1 doubles at 30, and k2, which is restless, rises by 30% at 40."""
    series = values(1, 60, 6, drift=0.004)
    series[[24, 50], 0] *= 1.3
    series[30:, 1] *= 2
    series[:35, 2] *= np.resize([0.8, 1.2], 35)
    series[40:, 2] *= 1.3
    folder = tmp_path_factory.mktemp("backtest")
    house = warphouse.connect(shutil.copy(empty_file, folder / "history.duckdb"))
    house.ingest(
        table(folder / "runs.csv", {f"r{at:02}": row for at, row in enumerate(series)}), labels={"branch": "main"}
    )
    return house.path


@pytest.fixture
def history(house, history_file):
    shutil.copy(history_file, house.path)
    return house


def runs_with(frame, column):
    return frame.filter(pl.col(column).cast(int) > 0)["run"].to_list()


def test_hindsight_tells_spikes_from_steps(history):
    runs = history.backtest()
    assert runs["run"].to_list() == [f"r{at}" for at in range(20, 55)]
    assert (runs_with(runs, "false_alarm"), runs_with(runs, "steps")) == (["r24", "r50"], ["r30", "r40"])
    assert runs_with(runs, "steps_found") == runs_with(runs, "large_steps") == ["r30"]


def test_later_values_stand_in_for_further_measurements(history):
    runs = history.backtest(confirm=True)
    assert runs_with(runs, "false_alarm") == []
    assert {"r24", "r30", "r50"} <= set(runs_with(runs, "remeasured"))
    assert "r30" in runs_with(runs, "steps_found")


def test_it_names_the_missed_step_and_gives_settings_that_spare_the_false_alarms(cli, history):
    printed = cli("backtest", "--format", "markdown").out
    assert "a false alarm on 2 of 35 runs (5.7%), and found 1 of 2 lasting steps" in printed
    assert "| r40 | k2 · time |" in printed
    write("warphouse.toml", re.search(r"```toml\n(.*?)```", printed, re.S)[1])
    runs = warphouse.connect().backtest()
    assert (runs_with(runs, "false_alarm"), runs_with(runs, "steps_found")) == ([], ["r30"])


def test_a_history_that_is_too_short_is_refused(cli, history):
    assert "needs 61 runs" in cli.refused("backtest", "--last", 55)


@pytest.mark.slow
def test_each_run_gets_what_the_gate_itself_gives_it(cli, history):
    for run in history.backtest().filter(pl.col("run").str.contains("[04]$")).to_dicts():
        cli("compare", run["run"], *MAIN, "--gate", code=run["gate"])


@real_files
def test_a_real_history_has_its_known_steps_and_measuring_again_pays(house):
    house.ingest(REAL / "repeats" / "cuda_jl.csv.gz")
    once, again = (house.backtest(confirm=confirm) for confirm in (False, True))
    assert (len(once), once["steps"].sum()) == (307, 23)
    assert 3 * again["false_alarm"].sum() <= once["false_alarm"].sum() <= 11
    assert again["steps_found"].sum() > once["steps_found"].sum() >= 19
