"""What a CI job relies on: labels from Git, a file's own date, and the workflow that the manual ships."""

import os
import random
import re
import shutil
import subprocess
import sys
import textwrap
from datetime import datetime
from pathlib import Path

import pytest

from support import ROOT, write

WORKFLOW = (ROOT / "docs" / "github-workflow.yml").read_text(encoding="utf-8")
HEADER = "subject,metric,value,unit"


@pytest.fixture(autouse=True)
def outside_any_job(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "CI_", "GIT_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


def git(*arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def commit():
    """The only commit of a repository in the working directory."""
    git("init", "--initial-branch=main")
    git("add", write("kernel.cu", "// first"))
    git("commit", "--message=first")
    return git("rev-parse", "HEAD")


def labels_from_git(house, **given):
    house.ingest(write("times.csv", HEADER, "copy,time,1,ms"), git=True, labels=given)
    return dict(house.sql("SELECT unnest(map_keys(labels)), unnest(map_values(labels)) FROM runs").rows())


def test_git_gives_the_commit_and_the_branch(house, commit):
    assert labels_from_git(house) == {"commit": commit, "branch": "main"}


def test_edits_mark_the_run_and_a_given_label_wins(house, commit):
    write("kernel.cu", "// edited")
    assert labels_from_git(house, branch="trial") == {"commit": commit, "branch": "trial", "dirty": "true"}


@pytest.mark.parametrize(
    ("variables", "branch"),
    [
        ({"GITHUB_HEAD_REF": "topic", "GITHUB_BASE_REF": "main", "GITHUB_REF_NAME": "7/merge"}, "topic"),
        ({"GITHUB_HEAD_REF": "main", "GITHUB_BASE_REF": "main"}, "fork/main"),
        ({"GITHUB_REF_NAME": "v1", "GITHUB_REF_TYPE": "tag"}, None),
        ({"GITHUB_REF_NAME": "main", "GITHUB_SHA": "another commit"}, None),
        ({"CI_COMMIT_BRANCH": "main"}, "main"),
    ],
)
def test_with_no_branch_checked_out_the_job_names_it(house, commit, monkeypatch, variables, branch):
    git("checkout", "--detach")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert labels_from_git(house).get("branch") == branch


def test_git_needs_a_repository_with_a_commit(house, cli):
    path = write("times.csv", HEADER, "copy,time,1,ms")
    assert "cannot read a repository" in cli.refused("ingest", path, "--git")
    git("init")
    assert "no commit" in cli.refused("ingest", path, "--git")
    assert house.runs().is_empty()


def power_log(name, *times):
    return write(name, "timestamp, index, power.draw [W]", *(f"{time}, 0, 100.00 W" for time in times))


def test_a_run_is_as_old_as_its_earliest_file_and_keeps_its_time(house):
    power_log("logs/a.csv", "2026/02/03 10:00:00.000")
    power_log("logs/b.csv", "2026/02/03 09:00:01.000", "2026/02/03 09:00:00.000")
    house.ingest("logs")
    house.ingest("logs", run="dated", at="2026-03-01")
    house.ingest(power_log("more.csv", "2026/01/01 00:00:00.000"), run="dated")
    found = house.sql("SELECT run, measured_at FROM runs ORDER BY run").rows()
    assert found == [("dated", datetime(2026, 3, 1)), ("logs", datetime(2026, 2, 3, 9))]


def run_step(name, **variables):
    """Run the workflow's step of this name as GitHub's shell would, and give its exit code."""
    step = WORKFLOW.partition(f"- name: {name}\n")[2]
    script = textwrap.dedent(re.search(r"run: (?:\|\n)?(.+\n(?: {10}.+\n)*)", step)[1])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(["bash", "-euc", script], env=os.environ | {"PATH": path} | variables, check=False).returncode


def timings(noise, machine, slowdown=1.0):
    """Four cases that drift by 0.3%. One machine takes twice as long as the other."""
    scale = {"a100": 2, "h100": 1}[machine]
    times = {"copy": 1, "fill": 2, "scan": 3, "sort": 4 * slowdown}
    return [f"{subject},time,{time * scale * noise.gauss(1, 0.003)},ms" for subject, time in times.items()]


@pytest.mark.slow
def test_the_workflow_keeps_main_and_checks_an_alarm_before_it_fails_a_pull_request(commit, cli, monkeypatch):
    noise, warehouse = random.Random(1), re.search(r"WARPHOUSE_DB: (history.+)", WORKFLOW)[1]
    cache = Path(warehouse).parent
    assert WORKFLOW.count(f"path: {cache}\n") == 4
    monkeypatch.setenv("BENCHMARK", 'set -- waiting/*.csv; mv "$1" "$WARPHOUSE_OUT/times.csv"')

    def build(number, h100_slowdowns=(1,)):
        """Each machine has just the measurements that it should be asked for."""
        monkeypatch.setenv("GITHUB_RUN_ID", f"900{number}")
        for directory in (cache, "measured"):
            shutil.rmtree(directory, ignore_errors=True)
        if is_pull_request := Path("saved").exists():
            shutil.copytree("saved", cache)
        for machine, slowdowns in (("a100", (1,)), ("h100", h100_slowdowns)):
            for turn, slowdown in enumerate(slowdowns):
                write(f"waiting/{turn}.csv", HEADER, *timings(noise, machine, slowdown))
            job = {"MACHINE": machine, "WARPHOUSE_DB": f"measured/{machine}.duckdb", "GITHUB_RUN_NUMBER": number}
            for step in ("Measure", "Store the results", *["Measure doubtful cases again"] * is_pull_request):
                assert run_step(step, GITHUB_RUN_ATTEMPT="1", **job) == 0
            assert list(Path("waiting").iterdir()) == []
        assert run_step("Add the results to the warehouse", WARPHOUSE_DB=warehouse) == 0

    build("1")
    for machine in ("a100", "h100"):
        rows = [f"{machine}-{day},2020-01-0{day},{row}" for day in range(1, 9) for row in timings(noise, machine)]
        earlier = write(f"{machine}.csv", f"run,measured_at,{HEADER}", *rows)
        cli("ingest", earlier, "--label", "branch=main", "--label", f"machine={machine}", "--db", warehouse)
    shutil.copytree(cache, "saved")

    git("checkout", "--detach")
    monkeypatch.setenv("GITHUB_HEAD_REF", "topic")
    for number, slowdowns, code, verdict in (("2", (1.3, 1, 1), 0, "No regression"), ("3", [1.3] * 3, 1, "Regression")):
        build(number, slowdowns)
        assert run_step("Judge the pull request", WARPHOUSE_DB=warehouse) == code
        assert run_step("Show the verdict", GITHUB_STEP_SUMMARY=f"summary-{number}.md") == 0
        summary = Path(f"summary-{number}.md").read_text(encoding="utf-8")
        assert (verdict in summary.splitlines()[0], "3 measurements" in summary) == (True, True)
    assert summary.index("On machine h100. Regression") < summary.index("| sort")
    assert len(cli.rows("runs", "--label", "branch=main", "--db", warehouse)) == 2 * (8 + 1)
