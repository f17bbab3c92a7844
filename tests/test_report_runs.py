"""The report covers every run, and says what the gate says."""

import inspect
import shutil

import pytest

import warphouse
from report_support import HEADER, card_of, column, timings
from support import opened, write

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def machines(tmp_path_factory, empty_file):
    """Three nights of main on a machine and on one half as fast. Then on each, a change slows gemm by a tenth."""
    folder = tmp_path_factory.mktemp("machines")
    house = warphouse.connect(shutil.copy(empty_file, folder / "machines.duckdb"))
    for day in range(1, 5):
        for machine, scale in (("a", 1), ("b", 2)):
            times = {"gemm": 11, "sort": 5} if day == 4 else {"gemm": 10, "sort": 5, "old_scan": 7}
            times |= {"scan": 7} if day == 4 else {}
            path = timings(folder / "run.csv", {name: ms * scale * (1 + day / 1e4) for name, ms in times.items()})
            labels = {"machine": machine, "branch": "change" if day == 4 else "main"}
            house.ingest(path, run=f"{machine}{day}", labels=labels, at=f"2026-03-0{day}T0{scale}:00")
    return house.path


def test_the_headline_covers_every_run(browser, house):
    for day, (run, ms) in enumerate({"main": 10, "r1": 15, "r2": 10.01, "r3": 10.02, "r4": 9.99}.items(), 1):
        house.ingest(timings(f"{run}.csv", {"gemm": ms}), run=run, at=f"2026-03-0{day}")
    house.ingest(timings("other.csv", {"sort": 1}), run="other")
    house.report(base="main", output="report.html")
    with opened(browser, "report.html") as page:
        assert page.locator(".headline").inner_text() == (
            "Regression in 1 of 4 runs (r1). In all: 1 worse, 3 same. 1 other run could not be compared."
        )
        assert page.locator(".changes .worse span").all_inner_texts()[:3] == [
            *("r1: gemm · time", "10.00 ms → 15.00 ms (+50.00%)", "5 ms lost")
        ]
        assert (
            "other: the new side (other) and the base (main) have no case in common"
            in page.locator(".answer").inner_text()
        )
        assert sorted(column(card_of(page, "Changes"), "run")) == ["r1", "r2", "r3", "r4"]
        assert card_of(page, "Cases of r1").count() == 1


def test_one_path_teaches_no_drift_for_another(browser, house):
    """Taken for history, the first three would show gemm to move by half, and hide the last one's tenth."""
    paths = [timings(f"{name}.csv", {"gemm": ms}) for name, ms in zip("mabcd", (10, 15, 5, 20, 11), strict=True)]
    assert house.gate(paths[0], paths[-1]).counts["worse"] == 1
    house.report(*paths[1:], base=paths[0], output="report.html")
    with opened(browser, "report.html") as page:
        assert sorted(column(card_of(page, "Changes"), "verdict")) == ["better", "worse", "worse", "worse"]


RENAME = ["--rename", "old_="]
OPTIONS = [
    (["a4", "--base", "a3"], "Regression: 1 worse, 1 removed, 1 added, 1 same."),
    (["a4", "--base", "a3", "--margin", "20%", "--alpha", "0.01", "--no-drift", *RENAME], "No regression: 3 same."),
    (["a4", "--base", "a3", "--subject", "sort", "--family", "tables", "--metric", "time"], "No regression: 1 same."),
    (["--new-label", "branch=change", "--base-label", "branch=main", "--last", "2", "--by", "machine", *RENAME],
     "Regression: 2 worse, 4 same."),
]  # fmt: skip


@pytest.mark.parametrize(("options", "headline"), OPTIONS)
def test_the_report_says_what_compare_says(browser, cli, machines, options, headline):
    of_compare = [options[2], options[0], *options[3:]] if "--base" in options else options
    assert cli("compare", *of_compare, "--db", machines).out.splitlines()[0] == headline
    cli("report", *options, "--db", machines, "-o", "report.html")
    with opened(browser, "report.html") as page:
        assert page.locator(".headline").inner_text() == headline


def test_the_report_takes_every_option_of_the_gate_and_refuses_mistyped_ones(cli, machines):
    gate, report = (
        inspect.signature(method).parameters for method in (warphouse.Warehouse.gate, warphouse.Warehouse.report)
    )
    # A report runs no command.
    assert gate.keys() - report.keys() == {"new", "confirm", "rounds", "timeout"}
    for option, value in (("--by", "mashine"), ("--metric", "tiem"), ("--rename", "(=x"), ("--label", "branch=mian")):
        assert value.split("=")[-1] in cli.refused(
            "report", "--base", "a3", option, value, "--db", machines, "-o", "r.html"
        )


def test_suspects_are_named_and_strict_counts_any_undecided_case(browser, cli):
    # Each has two samples a side. Those of wild may have doubled, and those of vague may have moved by 3%.
    for name, wild, vague in (("base", (10, 14), (99, 101)), ("new", (15, 30), (100, 102))):
        steady = [f"steady,time,{ms},ms" for ms in (5, 5.001, 5.002)]
        write(
            f"{name}.csv",
            HEADER,
            *steady,
            *(f"wild,time,{ms},ms" for ms in wild),
            *(f"vague,time,{ms},ms" for ms in vague),
        )
    cli("report", "new.csv", "--base", "base.csv", "-o", "report.html")
    with opened(browser, "report.html") as page:
        assert page.locator(".headline").inner_text() == "Undecided: 2 undecided, 1 same."
        assert page.locator(".changes .suspect .name").all_inner_texts() == ["wild · time"]
    write("warphouse.toml", "ignore = ['wild']")
    for strict, lead in (([], "No regression"), (["--strict"], "Undecided")):
        cli("report", "new.csv", "--base", "base.csv", *strict, "-o", "report.html")
        with opened(browser, "report.html") as page:
            assert page.locator(".headline").inner_text() == f"{lead}: 1 undecided, 1 same."


def test_history_says_when_machines_or_labels_leave_too_few_runs(browser, cli, machines):
    cli("report", "--db", machines, "-o", "report.html")
    with opened(browser, "report.html") as page:
        assert "The history mixes 2 machines, as none has 6 runs" in page.locator(".findings").inner_text()
        assert page.locator(".series-explorer .points").count() == 1
    cli("report", "--label", "machine=a", "--db", machines, "-o", "report.html")
    with opened(browser, "report.html") as page:
        assert column(card_of(page, "Runs"), "run") == ["a4", "a3", "a2", "a1"]
        assert "6 runs or more, and this report has 4" in page.locator("#history").inner_text()
