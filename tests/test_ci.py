"""What a CI job relies on: labels from Git, and a file's own date."""

from datetime import datetime

import pytest

from support import git, write

HEADER = "subject,metric,value,unit"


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
