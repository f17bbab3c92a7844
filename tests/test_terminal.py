import os
import pty
import subprocess
import tomllib

import pytest

from references import commands
from support import PROGRAM, ROOT, SAMPLES, process


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "runs",
        "compare before after",
        "history",
        "cases after",
        "telemetry traces",
        "kernels top after",
        "plot",
        "schema",
        "kernels stats after",
        "kernels advice after",
        "shaders diff before after",
        "fft speedup before after",
        "fft cases after",
        "scaling after",
        "power model-errors power",
        "hardware",
    ],
)
def test_tables_fit_80_columns(cli, samples, line):
    assert 20 < max(map(len, cli(*line.split()).out.splitlines())) <= 80


@pytest.mark.slow
def test_every_command_has_an_example_and_explains_each_argument(cli):
    for name, command in commands():
        printed = cli(*name.split(), "--help").out
        assert f"Example:\n    warphouse {name}" in printed
        assert "<str>" not in printed
        assert [each.name for each in command.params if not (each.help or "").partition("[default")[0]] == []


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("kernels top be", "before"),
        ("compare before af", "after"),
        ("schema kernel_ti", "kernel_times"),
        ("plot his", "history"),
    ],
)
def test_the_shell_completes_names(samples, words, offered):
    asked = {
        "_WARPHOUSE_COMPLETE": "complete_bash",
        "COMP_WORDS": f"warphouse {words}",
        "COMP_CWORD": str(len(words.split())),
    }
    assert process(env=os.environ | asked).stdout.split() == [offered]


@pytest.mark.parametrize(("no_color", "is_styled"), [("", True), ("1", False)])
def test_a_terminal_is_styled_unless_asked_not_to(samples, no_color, is_styled):
    ours, theirs = pty.openpty()
    subprocess.run([*PROGRAM, "hardware"], stdout=theirs, env=os.environ | {"NO_COLOR": no_color}, check=True)
    assert (b"\x1b[" in os.read(ours, 4096)) == is_styled


@pytest.mark.slow
def test_pipes_work_at_both_ends(house):
    piped = process("kernels", "top", "-", input=(SAMPLES / "after" / "ncu.csv").read_text())
    assert "softmax" in piped.stdout
    assert "\x1b" not in piped.stdout
    long = subprocess.Popen(
        [*PROGRAM, "sql", "FROM range(100000)", "--format", "csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert long.stdout.readline() == b"range\n"
    long.stdout.close()
    assert (long.stderr.read(), long.wait()) == (b"", 0)


def test_the_version_is_the_packages(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version").out == f"warphouse {version}\n"
