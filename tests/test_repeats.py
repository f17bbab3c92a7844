"""Further measurements of a run: how they are stored, and how the gate weighs them. Every value is synthetic."""

import shutil
from pathlib import Path

import pytest

import warphouse
from support import close, write
from test_drift import MAIN, store, times, values

HEADER = "subject,metric,value,unit"


@pytest.fixture(scope="module")
def alarmed_file(tmp_path_factory, empty_file):
    """A calm history, and the run `pr`, in which k0 took 1.3 ms in place of about 1."""
    folder = tmp_path_factory.mktemp("alarmed")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        *history, new = values(1, 21, 6, drift=0.005)
        store(warphouse.connect(shutil.copy(empty_file, "alarmed.duckdb")), history, pr=times(new, 0, 1.3 / new[0]))
    return folder / "alarmed.duckdb"


@pytest.fixture
def alarmed(house, alarmed_file):
    shutil.copy(alarmed_file, house.path)
    return house


def repeat(house, *times_of_k0, run="pr"):
    first = len(list(Path().glob("again-*.csv")))
    paths = [write(f"again-{at}.csv", HEADER, f"k0,time,{time},ms") for at, time in enumerate(times_of_k0, first)]
    return house.ingest(paths, repeats=run)


def k0(house):
    answer = house.gate(new="pr", base_labels={"branch": "main"}, last=20)
    (case,) = answer.frame().filter(subject="k0").to_dicts()
    return answer.code, case["verdict"], case["remeasure"], case["measurements"]


def measurements(house):
    return house.sql("SELECT run, max(measurement) FROM run_measurements WHERE measurement > 1 GROUP BY run").rows()


def test_an_alarm_from_one_measurement_stands_and_says_how_to_check_it(cli, alarmed):
    assert k0(alarmed) == (1, "worse", True, 1)
    assert alarmed.sql("SELECT subject FROM compare_runs('main-19', 'pr') WHERE remeasure").rows() == [("k0",)]
    assert "--last 20 --confirm 'YOUR BENCHMARK'" in cli("compare", "pr", *MAIN).out


@pytest.mark.parametrize(
    ("further", "expected"),
    [
        ([1.3, 1.31], (1, "worse", False, 3)),
        ([1.0, 1.001], (0, "same", False, 3)),
        ([1.0], (3, "undecided", True, 2)),
        ([1.3, 1.0], (3, "undecided", True, 3)),
    ],
    ids=["a step", "a spike", "one against one", "two against one"],
)
def test_all_measurements_are_weighed(alarmed, further, expected):
    repeat(alarmed, *further)
    assert k0(alarmed) == expected


def test_retrying_until_one_measurement_is_good_does_not_pass(cli, alarmed):
    repeat(alarmed, 1.3, 1.31, 1.29, 1.0)
    assert k0(alarmed)[:2] == (1, "worse")
    shown = cli("compare", "pr", *MAIN, "--format", "markdown").out.partition("5 measurements: ")[2].partition(".\n")[0]
    assert [round(float(each.rstrip("%"))) for each in shown.split(", ")] == pytest.approx([30, 30, 31, 29, 0], abs=1)


def test_a_spike_that_was_cleared_is_still_shown(cli, alarmed):
    repeat(alarmed, 1.0, 1.001)
    assert "3 measurements: +" in cli("compare", "pr", *MAIN, "--format", "markdown").out.partition("<details>")[0]


def test_a_measurement_is_no_run_and_changes_none(alarmed):
    runs, cases, series = alarmed.runs(), alarmed.cases("pr"), alarmed.noise()
    assert repeat(alarmed, 1.1, run="latest").select("run", "status").rows() == [("pr", "read")]
    assert (alarmed.runs().equals(runs), alarmed.cases("pr").equals(cases)) == (True, True)
    assert alarmed.noise()["drift"].to_list() == pytest.approx(series["drift"].to_list())
    stored = """SELECT measurement, mean FROM run_measurements m JOIN case_stats s ON s.run = stored_as
                WHERE m.run = 'pr' AND subject = 'k0' ORDER BY measurement"""
    assert alarmed.sql(stored).rows() == [(1, close(1.3e-3)), (2, close(1.1e-3))]


def test_the_same_file_again_is_no_further_evidence(alarmed):
    path = write("again.csv", HEADER, "k0,time,1,ms")
    assert [alarmed.ingest(path, repeats="pr")["status"][0] for _ in range(2)] == ["read", "unchanged"]
    assert measurements(alarmed) == [("pr", 2)]


def test_what_is_no_measurement_of_the_run_is_refused(cli, alarmed):
    other = write("other.csv", HEADER, "else,time,1,ms")
    assert "no case of the run 'pr'" in cli.refused("ingest", other, "--repeats", "pr")
    assert "no run named 'rp'" in cli.refused("ingest", other, "--repeats", "rp")
    assert "Leave out --run" in cli.refused("ingest", other, "--repeats", "pr", "--replace")
    assert measurements(alarmed) == []


@pytest.mark.slow
def test_measurements_go_where_their_run_goes(alarmed):
    repeat(alarmed, 1.0)
    team = warphouse.connect("team.duckdb")
    team.merge(alarmed.path)
    repeat(alarmed, 1.001)
    assert [team.merge(alarmed.path).filter(run="pr")["status"][0] for _ in range(2)] == ["merged", "unchanged"]
    assert k0(team) == (0, "same", False, 3)
    team.export("exported", "pr")
    assert team.sql("SELECT count(*) FROM 'exported/case_stats/*/*.parquet' WHERE subject = 'k0'").item() == 3
    team.rename("pr", "topic")
    assert measurements(team) == [("topic", 3)]
    team.drop("topic")
    assert (measurements(team), team.sql("SELECT count(DISTINCT run) FROM case_stats").item()) == ([], 20)
    alarmed.ingest(write("fixed.csv", HEADER, "k0,time,1,ms"), run="pr", replace=True)
    assert measurements(alarmed) == []
