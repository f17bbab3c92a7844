"""The GitHub workflow that the manual ships. Its scripts run as they stand, against a local origin and a mock of gh."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import ROOT, TOOLS, git, needs, write

pytestmark = pytest.mark.slow

PATH = ROOT / "docs" / "github-workflow.yml"
WORKFLOW = yaml.safe_load(PATH.read_text(encoding="utf-8"))
HEADER = "subject,metric,value,unit"
# It notes what it was asked, and knows of an issue once one was created.
GH = """#!/bin/sh
echo "$1 $2" >> "$GH_LOG"
if [ "$2" = list ] && grep -q "issue create" "$GH_LOG"; then echo 7; fi"""


def test_actionlint_finds_nothing():
    tools = TOOLS / "conda" / "bin"
    needs((tools / "actionlint").exists(), "actionlint is not installed")
    command = [tools / "actionlint", "-shellcheck", tools / "shellcheck", PATH]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")


def timings(noise, machine, slowdown=1.0):
    """Four cases that drift by 0.3%. One machine takes twice as long as the other."""
    scale = {"a100": 2, "h100": 1}[machine]
    times = {"copy": 1, "fill": 2, "scan": 3, "sort": 4 * slowdown}
    return [f"{subject},time,{time * scale * noise.gauss(1, 0.003)},ms" for subject, time in times.items()]


class Actions:
    """Runs each job in a fresh clone of the origin."""

    def __init__(self, monkeypatch, bucket=""):
        self.monkeypatch, self.top, self.noise, self.number = monkeypatch, Path.cwd(), random.Random(1), 0
        write("bin/gh", GH).chmod(0o755)
        programs = [str(self.top / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
        self.variables = WORKFLOW["env"] | {
            "BUCKET": bucket,
            "BENCHMARK": 'set -- waiting/*.csv; mv "$1" "$WARPHOUSE_OUT/times.csv"',
            "PATH": os.pathsep.join(programs),
            "GH_LOG": str(write(self.top / "gh.log")),
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_STEP_SUMMARY": "summary.md",
            "LABEL": "open-regressions",
        }
        git("init", "--initial-branch=main", "origin")

    def push(self, branch="main"):
        self.monkeypatch.chdir(self.top / "origin")
        git("switch", "--force-create", branch)
        git("commit", "--allow-empty", f"--message={self.number}")
        self.number, self.branch = self.number + 1, branch
        self.variables |= {"GITHUB_RUN_NUMBER": str(self.number), "GITHUB_RUN_ID": f"900{self.number}"}
        self.variables["GITHUB_SHA"] = git("rev-parse", "HEAD")
        shutil.rmtree(self.top / "artifacts", ignore_errors=True)

    def checkout(self):
        self.monkeypatch.chdir(self.top)
        shutil.rmtree("job", ignore_errors=True)
        git("clone", "--branch", self.branch, "origin", "job")
        self.monkeypatch.chdir("job")

    def run(self, job, *names, **variables):
        """The steps of these names, up to the first that fails. Gives its exit code."""
        scripts = {step.get("name"): step.get("run") for step in WORKFLOW["jobs"][job]["steps"]}
        for name in names:
            done = subprocess.run(["bash", "-euc", scripts[name]], env=os.environ | self.variables | variables)
            if done.returncode:
                return done.returncode
        return 0

    def measure(self, machine, *slowdowns):
        """The machine has just the measurements that it should be asked for."""
        self.checkout()
        for turn, slowdown in enumerate(slowdowns):
            write(f"waiting/{turn}.csv", HEADER, *timings(self.noise, machine, slowdown))
        doubts = ["Read the latest runs of main", "Measure doubtful cases again"] * (self.branch != "main")
        own = {"MACHINE": machine, "WARPHOUSE_DB": f"measured/{machine}.duckdb"}
        assert self.run("measure", "Measure", "Store the results", *doubts, **own) == 0
        assert list(Path("waiting").iterdir()) == []
        shutil.copytree("measured", self.top / "artifacts", dirs_exist_ok=True)

    def download(self):
        self.checkout()
        shutil.copytree(self.top / "artifacts", "measured")

    def earlier_runs(self, cli, machine, slowdowns):
        """Each of a commit of its own, in the warehouse of the job that starts the history."""
        for slowdown in slowdowns:
            self.push()
            write(times := self.top / "times.csv", HEADER, *timings(self.noise, machine, slowdown))
            options = ["--git", "--run", f"{machine}-{self.number}", "--label", f"machine={machine}"]
            cli("ingest", times, *options, "--db", self.top / "earlier.duckdb")

    def start(self, cli):
        self.download()
        cli("merge", self.top / "earlier.duckdb")
        steps = ["Start a history"] * (not self.variables["BUCKET"])
        return self.run("keep", *steps, "Add the results", "Keep the results")

    def asked_of_gh(self):
        return (self.top / "gh.log").read_text().splitlines()


def test_main_is_kept_in_a_branch_and_an_alarm_is_checked_before_it_fails_a_pull_request(cli, monkeypatch):
    actions = Actions(monkeypatch)
    for machine in ("a100", "h100"):
        actions.earlier_runs(cli, machine, [1] * 8)
    actions.push()
    for machine in ("a100", "h100"):
        actions.measure(machine, 1)
    actions.download()
    assert actions.run("keep", "Read the history") != 0
    assert actions.start(cli) == 0
    assert actions.start(cli) != 0

    for slowdowns, code, verdict in (((1.3, 1, 1), 0, "No regression"), ([1.3] * 3, 1, "Regression")):
        actions.push("topic")
        actions.measure("a100", 1)
        actions.measure("h100", *slowdowns)
        actions.download()
        assert actions.run("judge", "Read the latest runs of main", "Add the results", "Judge the pull request") == code
        assert actions.run("judge", "Show the verdict") == 0
        summary = Path("summary.md").read_text(encoding="utf-8")
        assert (verdict in summary.splitlines()[0], "3 measurements" in summary) == (True, True)
    assert summary.index("On machine h100. Regression") < summary.index("| sort")
    assert len(cli.rows("runs", "--label", "branch=main")) == 2 * (8 + 1)


def test_main_is_kept_in_a_bucket_and_one_issue_follows_what_is_open(cli, monkeypatch, bucket):
    actions, issue = Actions(monkeypatch, bucket), "Keep the issue of open regressions up to date"
    actions.earlier_runs(cli, "h100", [1] * 8 + [1.05] * 3)
    actions.push()
    actions.measure("h100", 1.05)
    actions.download()
    assert actions.run("keep", "Read the history") == 2
    assert actions.start(cli) == 0
    assert actions.run("keep", issue) == 0
    assert actions.asked_of_gh() == ["issue list", "label create", "issue create"]
    body = Path("issue.md").read_text(encoding="utf-8")
    assert "1 open regression, from 1 commit." in body
    assert actions.run("keep", "Write the report") == 0
    assert "1 open regression, from 1 commit." in Path("site/index.html").read_text(encoding="utf-8")

    actions.push()
    actions.measure("h100", 1.05)
    actions.download()
    assert actions.run("keep", "Read the history", "Add the results", "Keep the results", issue) == 0
    write("warphouse.toml", body.partition("```toml")[2].partition("```")[0])
    assert actions.run("keep", issue) == 0
    changes = [line for line in actions.asked_of_gh()[3:] if line != "issue list"]
    assert changes == ["issue edit", "issue reopen", "issue edit", "issue close"]
    assert len(cli.rows("merge", bucket, "--db", "copy.duckdb")) == 13
