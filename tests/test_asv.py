"""asv's result files, one by one and as a directory."""

import json
import shutil
from datetime import datetime

from support import FORMATS, one_line, read_cases, write

COLUMNS = ["result", "params", "version", "started_at", "duration", "stats_repeat", "samples"]
DAY = 86_400_000
TIME = {"b.time_a": [[0.5], []]}


def result(path, results=TIME, commit="a" * 40, machine="rig", env="py3.12", day=1, **more):
    document = {"commit_hash": commit, "env_name": env, "date": day * DAY, "params": {"machine": machine}}
    document |= {"python": "3.12", "requirements": {}, "result_columns": COLUMNS, "results": results}
    return write(path, json.dumps({name: value for name, value in (document | more).items() if value is not None}))


def test_a_directory_is_a_history_with_its_units_parameters_and_samples(house):
    report = house.ingest(FORMATS / "asv")
    assert report["status"].to_list() == ["read"] * 3
    written = sorted(
        (json.loads(path.read_text()) for path in FORMATS.glob("asv/rig/*-*")), key=lambda each: each["date"]
    )
    runs = house.sql("SELECT run, labels['commit'], labels['machine'] FROM runs ORDER BY sequence").rows()
    assert [row[1:] for row in runs] == [(each["commit_hash"], "rig") for each in written]
    subject = "solver.Step.time_step(4096, 'cuda:0')"
    asked = {"run": runs[0][0], "subject": subject}
    samples = house.sql("SELECT value FROM case_samples WHERE run = $run AND subject = $subject", asked)["value"]
    assert sorted(samples) == sorted(written[0]["results"]["solver.Step.time_step"][11][1])
    assert house.sql(
        "SELECT DISTINCT parameters['bodies'], parameters['device'] FROM case_stats WHERE subject = $subject",
        {"subject": subject},
    ).rows() == [("4096", "cuda:0")]
    assert set(house.cases(runs[0][0]).select("metric", "unit", "better").rows()) == {
        ("time", "s", "lower"),
        ("peak_memory", "byte", "lower"),
        ("rate", "frame/s", "higher"),
    }
    worse = house.compare(runs[1][0], runs[2][0]).filter(verdict="worse")
    assert worse["subject"].to_list() == [subject]


def test_failures_skips_and_medians_of_both_versions(house):
    grid = [["1", "2"], ["'x'", "'y'"]]
    values = [1.5, None, float("nan"), 4.5]
    result("new.json", {"b.time_a": [values, grid, "v", 5 * DAY, 1, [9, None, None, 9]], "b.time_b": [None, []]})
    old = {"b.time_a": {"result": values, "params": grid, "stats": [{"repeat": 9}, None, None, {"repeat": 9}]}}
    result("old.json", old | {"b.time_b": None}, "b" * 40, result_columns=None, started_at={"b.time_a": 5 * DAY})
    house.ingest("new.json", "old.json")
    for run in ("aaaaaaaa-rig-py3.12", "bbbbbbbb-rig-py3.12"):
        assert house.cases(run).select("subject", "n", "mean", "median").rows() == [
            ("b.time_a(1, 'x')", 9, None, 1.5),
            ("b.time_a(2, 'y')", 9, None, 4.5),
        ]
        failures = house.sql("SELECT subject, failed FROM case_failures WHERE run = $run ORDER BY 1", {"run": run})
        assert failures.rows() == [("b.time_a(1, 'y')", True), ("b.time_a(2, 'x')", False), ("b.time_b", True)]
    assert house.sql("SELECT DISTINCT measured_at, placed_at FROM runs").rows() == [
        (datetime(1970, 1, 6), datetime(1970, 1, 2))
    ]


def test_machines_and_environments_are_kept_apart(house):
    result("r/m/1.json")
    result("r/m/2.json", env="existing-py_home_private_bin_python")
    result("r/n/1.json", machine="other")
    house.ingest("r")
    assert sorted(house.sql("FROM run_machines")["machine"]) == [
        "other (py3.12)",
        "rig (existing-py~_bin_python)",
        "rig (py3.12)",
    ]


def test_a_directory_that_has_grown_adds_its_new_files(cli, house):
    shutil.copytree(FORMATS / "asv", "results")
    assert "Try next: warphouse history" in cli("ingest", "results").out
    path = result("results/rig/new.json")
    assert sorted(house.ingest("results")["status"]) == ["read", *["unchanged"] * 3]
    result(path, {"b.time_a": [[0.7], []]})
    assert "--replace" in cli.refused("ingest", "results")
    house.ingest("results", replace=True)
    assert read_cases(house)["aaaaaaaa-rig-py3.12"] == {("b.time_a", "time"): 0.7}
    assert "Leave out --run" in one_line(cli.refused("ingest", "results", "--run", "all"))


def test_two_files_of_one_commit_compare_and_one_takes_a_name(cli, house):
    (row,) = cli.rows("compare", result("a.json"), result("b.json", {"b.time_a": [[1.0], []]}))
    assert row["ratio"] == 2
    assert house.ingest("a.json", run="mine")["run"].item() == "mine"


def test_what_many_files_say_is_said_once_and_a_bad_one_loses_no_other(cli, house):
    for day in range(12):
        result(f"r/m/{day:02}.json", TIME | {"b.time_b": [None, []]}, f"{day:08}")
    result("r/m/05x.json", {"b.time_a": [["fast"], []]})
    said = one_line(cli("ingest", "r", "--keep-going", code=2).err)
    assert said.count("benchmarks failed") == 1
    assert "00.json and 11 more files" in said
    assert "results.b.time_a.result[0] is 'fast', and should be a number" in said
    assert len(read_cases(house)) == 12
    result("short.json", {"b.time_a": [[1], [["1", "2"]]]})
    assert "one entry for each of its 2 sets" in one_line(cli.refused("ingest", "short.json"))
