"""Runs by commit: their order, their names in a Git checkout, their ranges and their links."""

import random
from pathlib import Path

import pytest

import warphouse
from support import REAL, git, one_line, opened, real_files, write
from warphouse.links import web_address

METAL = REAL / "repeats" / "projects" / "metal_jl.csv.gz"


class Project:
    """A repository in the working directory, whose commits are measured into the default warehouse."""

    def __init__(self, house, monkeypatch):
        self.house, self.monkeypatch, self.noise, self.hashes = house, monkeypatch, random.Random(1), {}
        git("init", "--initial-branch=main")

    def commit(self, name, date="2026-01-01T00:00:00Z"):
        self.monkeypatch.setenv("GIT_COMMITTER_DATE", date)
        git("commit", "--allow-empty", f"--message={name}")
        self.hashes[name] = git("rev-parse", "HEAD")

    def measure(self, name, time, run=None, **labels):
        rows = (f"{case},time,{value * self.noise.gauss(1, 0.002)},ms" for case, value in (("sort", time), ("copy", 1)))
        path = write("times.csv", "subject,metric,value,unit", *rows)
        self.house.ingest(path, run=run or name, labels={"commit": self.hashes[name], "branch": "main", **labels})


@pytest.fixture
def project(house, monkeypatch):
    return Project(house, monkeypatch)


@pytest.mark.slow
def test_a_branch_a_tag_a_rerun_and_a_backfill(project, cli):
    """All commits are made within one second, so only their ancestry orders them. c7 halves the time of sort."""
    for number in range(16):
        project.commit(f"c{number}")
        if number not in (3, 7, 8):
            project.measure(f"c{number}", 2 if number < 7 else 1)
    short = {name: whole[:7] for name, whole in project.hashes.items()}
    git("tag", "--annotate", "--message=v1", "v1.0", short["c3"])
    git("tag", "v2.0", short["c15"])
    git("remote", "add", "origin", "https://someone:secret@example.org/team/project.git")

    text = cli("history", "--format", "markdown").out
    whole_range = f"(https://example.org/team/project/compare/{project.hashes['c6']}...{project.hashes['c9']})"
    assert f"or another of the 3 in [{short['c6']}..{short['c9']}]{whole_range}" in text
    assert "secret" not in text

    notes = cli("compare", "v1.0", "v2.0", "--format", "markdown")
    assert f"'v1.0' means c2, of the nearest measured ancestor of {short['c3']}, 1 commit before it" in notes.err
    assert ("1 better, 1 same" in notes.out, "counts at its level" in notes.out) == (True, True)
    assert f"/compare/{project.hashes['c2']}...{project.hashes['c15']})" in notes.out

    project.measure("c7", 1, run="backfill")
    for turn in range(3):
        project.measure("c1", 2, run=f"rerun{turn}")
    order = [row["run"] for row in cli.rows("runs")]
    assert order[:10] == ["c0", "c1", "rerun0", "rerun1", "rerun2", "c2", "c4", "c5", "c6", "backfill"]
    (step,) = cli.rows("history")
    assert (step["commit"], step["previous_commit"]) == (project.hashes["c7"], project.hashes["c6"])
    assert f"backfill (commit {short['c7']})," in cli("history").out

    git("switch", "--create", "revert")
    project.commit("revert", "2026-01-02T00:00:00Z")
    project.measure("revert", 2, branch="revert")
    for base in (["--base-label", "branch=main", "--last", "5"], ["--base-ref", "main"]):
        cli("compare", "latest", *base, "--gate", code=1)
        cli("compare", write("again.csv", *Path("times.csv").read_text().splitlines()), *base, "--gate", code=1)

    git("switch", "--create", "topic", short["c5"])
    project.commit("behind", "2026-01-03T00:00:00Z")
    project.measure("behind", 2, branch="topic")
    cli("compare", "topic", "--base-label", "branch=main", "--last", "20", "--gate", code=1)
    assert "up to c5" in one_line(cli("compare", "topic", "--base-ref", "main", "--gate").out)
    assert project.house.gate(new="c12", base_ref="main", last=2).base == ["c10", "c11"]


def test_without_git_a_commit_stands_where_it_was_first_measured(house):
    for day, (run, commit) in enumerate([("a", "one"), ("b", "two"), ("plain", ""), ("again", "one")], 1):
        path = write("t.csv", "subject,metric,value", f"k,time,{day}")
        house.ingest(path, run=run, at=f"2026-01-0{day}", labels={"commit": commit})
    assert house.runs()["run"].to_list() == ["a", "again", "b", "plain"]
    house.label("again", {"dirty": "true"})
    assert house.runs()["run"].to_list() == ["a", "b", "plain", "again"]
    assert house.cases("two")["mean"].to_list() == [2]


@pytest.mark.slow
def test_a_commit_follows_its_ancestor_whatever_its_clock_said_and_a_new_label_moves_the_run(project):
    for name, year in (("first", 2025), ("second", 2020), ("third", 2021)):
        project.commit(name, f"{year}-01-01T00:00:00Z")
    for name in ("third", "first", "second"):
        project.measure(name, 1)
    assert project.house.runs()["run"].to_list() == ["first", "second", "third"]
    project.commit("fourth")
    project.house.label("first", {"commit": project.hashes["fourth"][:8].upper()})
    assert project.house.runs()["run"].to_list() == ["second", "third", "first"]


@pytest.mark.slow
def test_a_run_of_an_old_commit_is_still_judged_against_runs_that_have_none(project, cli):
    project.commit("old", "2020-01-01T00:00:00Z")
    cli("ingest", write("main.csv", "subject,metric,value,unit", "sort,time,1,ms"), "--label", "branch=main")
    project.measure("old", 1, branch="topic")
    assert project.house.gate(new="latest", base_labels={"branch": "main"}, last=20).base == ["main"]


@pytest.mark.slow
def test_stored_names_and_paths_win_over_revisions(project, cli):
    for name, time in (("a", 1), ("b", 2)):
        project.commit(name)
        project.measure(name, time)
    git("tag", "a")
    git("tag", "results")
    write("results/t.csv", "subject,metric,value,unit", "sort,time,3,ms")
    found = [cli.rows("cases", name, "--subject", "sort")[0]["mean"] for name in ("a", "main", "HEAD~1", "results")]
    assert found == pytest.approx([1e-3, 2e-3, 1e-3, 3e-3], rel=0.01)
    assert "no run or file named 'nothing'" in cli.refused("cases", "nothing")
    project.measure("b", 2, run="b-again")
    assert "b, b-again. Name one" in cli.refused("cases", "main")


@pytest.mark.slow
def test_a_shallow_clone_gets_the_command_that_deepens_it(project, cli, monkeypatch):
    for name in ("a", "b"):
        project.commit(name)
        project.measure(name, 1)
    git("switch", "--create", "topic")
    project.commit("own")
    project.measure("own", 1, branch="topic")
    monkeypatch.setenv("WARPHOUSE_DB", str(project.house.path.resolve()))
    git("clone", "--depth=1", Path.cwd().as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    command = cli.refused("compare", "latest", "--base-ref", "main").partition("To deepen it: git ")[2]
    git(*(word.strip("'") for word in command.split()))
    assert warphouse.connect().gate(new="latest", base_ref="main").base == ["a", "b"]


def test_base_ref_needs_a_checkout(cli, house):
    house.ingest(write("t.csv", "subject,metric,value", "k,time,1"))
    assert "--base-ref cannot read a repository here" in cli.refused("compare", "latest", "--base-ref", "main")


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("git@example.org:team/x.git", "https://example.org/team/x"),
        ("ssh://git@example.org:2222/team/sub/x.git", "https://example.org/team/sub/x"),
        ("https://x-access-token:a@b/c@example.org:8443/team/x/", "https://example.org:8443/team/x"),
        ("https://example.org/team/x?token=secret", "https://example.org/team/x"),
        ("/srv/git/x.git", None),
        ("file:///srv/git/x.git", None),
        ("javascript:alert(1)", None),
        ('https://example.org/x"><script>', None),
    ],
)
def test_a_repository_has_a_plain_address_or_none(remote, address):
    assert web_address(remote) == address


@pytest.mark.slow
def test_the_report_links_commits_and_a_triage_may_name_one_that_was_not_measured(project, cli, browser):
    for number in range(9):
        project.commit(f"c{number}")
        if number != 4:
            project.measure(f"c{number}", 1 if number < 4 else 2)
    cli("history", "--gate", code=1)
    entry = [
        "[[triage]]",
        f'commit = "{project.hashes["c4"][:9]}"',
        'kind = "expected"',
        'reason = "Found by bisecting."',
    ]
    write("warphouse.toml", 'repository = "git@gitlab.example.org:team/x.git"', *entry)
    cli("history", "--gate")
    project.house.report(output="report.html")
    address = f"https://gitlab.example.org/team/x/-/compare/{project.hashes['c3']}...{project.hashes['c5']}"
    with opened(browser, "report.html") as page:
        # It is in the tables of steps and of open regressions, but no longer waits on the dashboard.
        assert [page.locator(f'{part} a[href="{address}"]').count() for part in ("#summary", "#history td")] == [0, 2]


def levels_compared(house, times, base, new):
    noise = random.Random(1)
    rows = (f"r{run},sort,time,{time * noise.gauss(1, 0.003)},s" for run, time in enumerate(times))
    house.ingest(write("runs.csv", "run,subject,metric,value,unit", *rows))
    answer = house.gate(f"r{base}", f"r{new}")
    (case,) = answer.cases.records()
    in_sql = house.sql(f"SELECT verdict, ratio FROM compare_runs('r{base}', 'r{new}')").row(0)
    assert in_sql == (case["verdict"], pytest.approx(case["ratio"]))
    return case["verdict"], round(case["ratio"], 1), answer.code


@pytest.mark.slow
@pytest.mark.parametrize(
    ("times", "answer"),
    [
        ([1] * 9 + [1.5] + [1] * 4 + [1.2] * 7, ("worse", 1.2, 1)),
        ([1] * 12 + [1.2] * 8 + [1], ("worse", 1.2, 1)),
        ([1] * 21 + [1.2] * 9, ("same", 1, 0)),
        ([1] * 10 + [1.2] * 11, ("worse", 1.2, 1)),
        ([1] * 9 + [1.2] * 12, ("same", 1, 0)),
        ([1] * 19 + [1.2] * 2, ("worse", 1.2, 1)),
        ([1] * 20 + [1.2] * 9, ("undecided", 1, 3)),
        ([1] * 20 + [0.8], ("undecided", 1, 0)),
        ([1, 1.01, 1] * 2 + [0.9**run for run in range(15)], ("better", 0.3, 0)),
    ],
    ids=["base spikes", "new dips", "after new", "after base", "at base", "before new", "at new", "falls", "trend"],
)
def test_runs_far_apart_count_at_their_levels(house, times, answer):
    assert levels_compared(house, times, 9, 20) == answer


@pytest.mark.slow
def test_runs_with_fewer_than_five_between_count_alone(house):
    assert levels_compared(house, [1] * 20 + [1.2], 15, 20) == ("worse", 1.2, 1)


@real_files
def test_real_release_notes_show_a_confirmed_regression(house):
    house.ingest(METAL)
    worse = house.compare("173-c02fff6", "216-6e88302").filter(verdict="worse")
    assert worse.select("subject", "ratio").rows() == [("latency/precompile", pytest.approx(1.22, abs=0.01))]
