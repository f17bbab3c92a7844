"""The commands and Python follow warphouse.toml, on synthetic benchmarks of which `slow` takes 20% longer."""

import json
from pathlib import Path

import pytest

import warphouse
from support import SAMPLES, write

SIDES = ("base.json", "new.json")
ACCEPT = "[[accept]]\nsubject = 'slow'\nreason = 'more exact'\n"


def write_benchmarks(name, **times):
    repetitions = [
        {"name": case, "run_type": "iteration", "iterations": 1, "real_time": time + step / 100, "time_unit": "ns"}
        for case, time in times.items()
        for step in range(6)
    ]
    write(name, json.dumps({"context": {}, "benchmarks": repetitions}))


@pytest.fixture(autouse=True)
def sides():
    write_benchmarks("base.json", slow=100, steady=50)
    write_benchmarks("new.json", slow=120, steady=50)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("margin = '30%'", 0),
        ("[[cases]]\nsubject = 'sl*'\nmargin = '30%'", 0),
        ("[[cases]]\nsubject = 'slow'\ngate = false", 0),
        ("ignore = ['slow']", 0),
        ("[directions]\nreal_time = 'higher'", 0),
        (ACCEPT + "until = 2099-01-01\nup_to = '25%'", 0),
        (ACCEPT + "until = 2099-01-01\nup_to = '15%'", 1),
        (ACCEPT + "until = 2020-01-01", 1),
    ],
)
def test_the_gate_follows_the_file_and_names_it(cli, text, code):
    write("warphouse.toml", text)
    printed = cli("compare", *SIDES, "--gate", code=code).out
    assert "warphouse.toml" in printed
    assert ("expired" in printed) == ("2020" in text)


@pytest.mark.slow
def test_options_win_and_choose_the_file(cli):
    write("warphouse.toml", "margin = '30%'")
    write("strict.toml", "margin = '1%'")
    for options in (["--margin", "5%"], ["--no-settings"], ["--settings", "strict.toml"]):
        cli("compare", *SIDES, "--gate", *options, code=1)


def test_python_follows_renames():
    write_benchmarks("new.json", slower=120, steady=50)
    write("warphouse.toml", "[renames]", "'^slow$' = 'slower'")
    followed = warphouse.connect().gate(*SIDES)
    assert sorted(followed.frame()["verdict"]) == ["same", "worse"]
    assert followed.settings.path == Path("warphouse.toml")
    assert sorted(warphouse.connect(settings=False).compare(*SIDES)["verdict"]) == ["added", "removed", "same"]


@pytest.mark.slow
def test_a_figure_and_the_report_follow_the_file_and_name_it(cli):
    write("warphouse.toml", "ignore = ['slow']")
    assert "warphouse.toml" in cli("plot", "compare", *SIDES, "-o", "figure.json").err
    figure = Path("figure.json").read_text()
    assert "steady" in figure
    assert "slow" not in figure
    page = warphouse.connect().report("new.json", base="base.json")
    assert "warphouse.toml" in page
    assert "No regression" in page


def test_a_mistyped_gating_metric_passes_nothing(cli):
    write("warphouse.toml", 'gate = ["tiem"]')
    files = (write(f"{time}.csv", "subject,metric,value,unit", *[f"k,time,{time},s"] * 2) for time in (1, 2))
    assert "no compared metric" in cli("compare", *files, "--gate", code=3).err


def test_an_added_case_is_nothing_for_the_gate_to_judge(cli):
    write_benchmarks("new.json", slow=120, steady=50, fresh=1)
    write("warphouse.toml", "[[cases]]\nsubject = 's*'\ngate = false")
    assert "no compared metric gate" in cli("compare", *SIDES, "--gate", code=3).err


@pytest.mark.slow
def test_the_stall_figure_follows_the_file(cli):
    write("warphouse.toml", "margn = '3%'")
    profiles = [SAMPLES / side / "ncu.csv" for side in ("before", "after")]
    assert "margn" in cli.refused("plot", "kernel-stalls", *profiles, "-o", "stalls.json")


@pytest.mark.slow
def test_the_report_takes_a_metric_whose_name_has_a_colon(cli):
    for name, time in {"a.csv": 1, "b.csv": 2}.items():
        rows = [
            f"s,{metric},{value + step / 100},s"
            for metric, value in {"time": time, "user:u": 1}.items()
            for step in range(5)
        ]
        write(name, "subject,metric,value,unit", *rows)
    cli("report", "b.csv", "--base", "a.csv", "--metric", "user:u", "-o", "page.html")
    assert "No regression" in Path("page.html").read_text()
