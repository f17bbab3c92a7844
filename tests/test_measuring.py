"""compare --confirm and measure, with commands that give synthetic results."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import warphouse
from support import PROGRAM, ROOT, process, write
from test_ci import git
from test_drift import MAIN
from test_repeats import HEADER, alarmed, alarmed_file, k0, measurements  # noqa: F401

CONFIRM = ["compare", "pr", *MAIN, "--gate", "--confirm"]


@pytest.fixture(autouse=True)
def plain_shell(monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")


def printing(time_ms):
    return f"echo ran >> calls; printf '%s\\n' {HEADER} k0,time,{time_ms},ms"


def calls():
    return len(Path("calls").read_text().split()) if Path("calls").exists() else 0


@pytest.mark.parametrize(("time_ms", "code"), [(1.0, 0), (1.3, 1)])
def test_confirm_measures_the_doubtful_cases_and_stores_what_it_got(cli, alarmed, time_ms, code):  # noqa: F811
    cli(*CONFIRM, f'cp "$WARPHOUSE_CASES" wanted; {printing(time_ms)}', code=code)
    assert (Path("wanted").read_text(), calls(), measurements(alarmed)) == ("k0\n", 2, [("pr", 3)])
    # It is settled, so there is nothing more to try.
    cli(*CONFIRM, printing(1.0), code=code)
    assert calls() == 2


def test_confirm_runs_nothing_where_nothing_is_doubtful(cli, alarmed):  # noqa: F811
    cli("compare", "main-19", *MAIN, "--gate", "--confirm", printing(1.0))
    assert calls() == 0


@pytest.mark.slow
def test_confirm_judges_a_path_that_the_command_writes_over_and_stores_nothing(cli, alarmed):  # noqa: F811
    before = alarmed.path.read_bytes()
    path = write("new.csv", HEADER, "k0,time,1.3,ms", *(f"k{case},time,1,ms" for case in range(1, 6)))
    again = f'({printing(1.0)}) | tee new.csv > "$WARPHOUSE_OUT/results.csv"; echo chatter'
    assert "3 measurements" in cli("compare", path, *MAIN, "--gate", "--confirm", again).out
    assert alarmed.path.read_bytes() == before


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        ("echo out of memory >&2; exit 7", r"exited with 7.*out of memory"),
        ("true", "wrote nothing"),
        ("echo all done", r"gave no results.*all done"),
        ("echo warming up; sleep 60", r"ended after 1 s.*warming up"),
    ],
)
def test_a_command_that_fails_is_an_error_and_earlier_measurements_stay(cli, alarmed, ending, said):  # noqa: F811
    command = f"if [ -e calls ]; then {ending}; else {printing(1.0)}; fi"
    assert re.search(said, cli.refused(*CONFIRM, command, "--timeout", 1), re.S)
    assert measurements(alarmed) == [("pr", 2)]


@pytest.mark.slow
def test_no_lock_is_held_while_the_command_runs(cli, alarmed):  # noqa: F811
    writing = shlex.join([*PROGRAM, "label", "main-00", "seen=yes", "--wait", "0"])
    cli(*CONFIRM, f"{writing} >&2 && {{ {printing(1.0)}; }}")
    assert len(alarmed.runs(labels={"seen": "yes"})) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupt_ends_the_command_and_its_children(alarmed, number, code):  # noqa: F811
    command = f"if [ -e calls ]; then sleep 60 & echo $! > tmp; mv tmp child; wait; else {printing(1.0)}; fi"
    with subprocess.Popen([*PROGRAM, *map(str, CONFIRM), command], stderr=subprocess.PIPE, text=True) as running:
        while not Path("child").exists() and running.poll() is None:
            time.sleep(0.05)
        running.send_signal(number)
        assert "Traceback" not in running.communicate(timeout=30)[1]
    assert running.returncode == code
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", Path("child").read_text().strip()], capture_output=True, text=True
    )
    assert state.stdout.strip()[:1] in ("", "Z")
    assert measurements(alarmed) == [("pr", 2)]


def google(name, times):
    benchmarks = [
        {"name": own, "run_name": own, "run_type": "iteration", "iterations": 9, "time_unit": "ns"}
        | dict.fromkeys(("real_time", "cpu_time"), time * (1 + step / 1000))
        for own, time in times.items()
        for step in range(5)
    ]
    return write(name, json.dumps({"context": {"num_cpus": 2}, "benchmarks": benchmarks}))


@pytest.mark.slow
def test_names_reach_the_command_as_data_and_as_their_tool_knows_them(cli):
    odd, repeated = "f<a[2]>/$(touch owned);`touch owned`'\"", "g/8/repeats:5"
    base = google("base.json", {odd: 10, repeated: 10, "g/80": 10})
    new = google("new.json", {odd: 20, repeated: 20, "g/80": 10})
    command = 'cp "$WARPHOUSE_CASES" wanted; printf %s "$WARPHOUSE_FILTER" > filter; cat new.json'
    cli("compare", base, new, "--gate", "--confirm", command, code=1)
    assert sorted(Path("wanted").read_text().splitlines()) == [odd, "g/8"]
    matches = [bool(re.search(Path("filter").read_text(), name)) for name in (odd, repeated, "g/80")]
    assert (matches, Path("owned").exists()) == ([True, True, False], False)


BENCH = """
import pathlib, random, sys
calls = pathlib.Path(sys.argv[1])
calls.write_text(earlier := (calls.read_text() if calls.exists() else "") + sys.argv[2] + " ")
noise = random.Random(earlier)
print("subject,metric,value,unit")
for case, factor in enumerate([float(sys.argv[2]), 1, 1]):
    level = factor * noise.gauss(1, float(sys.argv[3]))
    for _ in range(5):
        print(f"k{case},time,{level * noise.gauss(1, 0.001)},ms")
"""


def bench(factor, drift=0.02):
    """Its runs differ by far more than its samples."""
    return shlex.join([sys.executable, str(write("bench.py", BENCH).resolve()), "calls", str(factor), str(drift)])


@pytest.mark.slow
def test_measure_takes_turns_and_stores_both_runs(cli, house):
    result = cli("measure", bench(1.0), bench(1.5), "--run", "trial", "--new-label", "commit=abc", code=1)
    turns = Path("calls").read_text().split()
    assert turns == ["1.0", "1.5"] * (rounds := len(turns) // 2)
    assert (3 <= rounds < 10, sorted(measurements(house))) == (True, [("trial-base", rounds), ("trial-new", rounds)])
    assert house.runs(labels={"commit": "abc"})["run"].to_list() == ["trial-new"]
    assert cli("compare", "trial-base", "trial-new", "--gate", code=1).out[:300] == result.out[:300]
    assert "already" in cli.refused("measure", bench(1.0), bench(1.0), "--run", "trial")


@pytest.mark.slow
def test_measure_passes_unchanged_code_whose_first_two_runs_would_fail(house):
    answer = house.measure(bench(1.0, 0.04), bench(1.0, 0.04))
    assert (answer.code, answer.counts["worse"]) == (0, 0)
    Path("calls").unlink()
    pair = [write(f"{side}.csv", subprocess.getoutput(bench(1.0, 0.04))) for side in ("a", "b")]
    assert house.gate(*pair).code == 1


@pytest.mark.slow
def test_bisect_skips_what_cannot_be_judged_and_stops_where_the_base_fails(cli):
    cli("measure", bench(1.0), "exit 1", "--bisect", code=125)
    cli("measure", printing(1.0), printing(1.0), "--rounds", 1, "--bisect", code=125)
    cli("measure", "exit 1", bench(1.0), "--bisect", code=255)
    with pytest.raises(warphouse.CommandError, match="base side exited with 1"):
        warphouse.connect().measure("exit 1", bench(1.0))


@pytest.mark.slow
def test_the_recipes_for_git_find_the_slow_commit(monkeypatch, tmp_path):
    two_revisions, bisecting = re.findall(
        r"```shell\n(git (?:worktree|bisect).*?)```", (ROOT / "docs" / "measuring.md").read_text(encoding="utf-8"), re.S
    )
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    Path("project").mkdir()
    monkeypatch.chdir("project")
    git("init", "--initial-branch=main")
    write("Makefile", "bench: bench.sh", "\tinstall bench.sh bench")
    commits = []
    for number, factor in enumerate([1.0, 1.0, 1.0, 2.0, 2.0]):
        write("bench.sh", "#!/bin/sh", f"# {number}", bench(factor, 0.005))
        git("add", "Makefile", "bench.sh")
        git("commit", f"--message={number}")
        commits.append(git("rev-parse", "HEAD"))
        if number == 0:
            git("checkout", "-b", "topic")

    compared = subprocess.run(["bash", "-ec", two_revisions], capture_output=True, text=True)
    assert (compared.returncode, "Regression: 1 worse" in compared.stdout) == (1, True)
    bisected = subprocess.run(["bash", "-ec", bisecting], capture_output=True, text=True)
    assert f"{commits[3]} is the first bad commit" in bisected.stdout
    assert process("runs").returncode == 0
