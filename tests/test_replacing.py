"""What --replace takes away, and how a file's options are part of what it is."""

import gzip
import shutil
from datetime import datetime
from pathlib import Path

import duckdb
import pytest

import warphouse
from support import ROOT, SAMPLES, write

OF_RUNS = "run,subject,metric,value"


def values(house):
    return house.sql("SELECT run, value FROM case_samples ORDER BY ALL").rows()


def doubtful(name="t.csv", *, of_runs=False):
    """1,234 is 1.234 with a decimal comma, and 1234 with a decimal point."""
    return write(name, "run;" * of_runs + "subject;metric;value", "t;" * of_runs + "k;time;1,234")


@pytest.fixture
def job(empty_file):
    return lambda name: warphouse.connect(shutil.copy(empty_file, f"{name}.duckdb"))


@pytest.mark.parametrize("options", [[], ["--replace"]])
def test_a_namesake_from_another_directory_leaves_other_runs_alone(cli, house, monkeypatch, options):
    warehouse = warphouse.connect(house.path.resolve())
    for folder, value in (("one", 1), ("two", 2)):
        monkeypatch.chdir(
            write(warehouse.path.parent / folder / "results.csv", OF_RUNS, f"{folder},k,t,{value}").parent
        )
        cli("ingest", "results.csv", "--db", warehouse.path, *options)
    assert values(warehouse) == [("one", 1), ("two", 2)]


def test_replacing_a_table_spares_merged_runs_and_lists_what_goes(cli, house, job):
    job("ci").ingest(write("results.csv", OF_RUNS, "a,k,time,1", "b,k,time,2"))
    house.merge("ci.duckdb", prefix=True)
    house.ingest("results.csv")
    write("results.csv", OF_RUNS, "a,k,time,3")
    assert "a: --replace swapped results.csv" in cli("ingest", "results.csv", "--replace").err
    assert values(house) == [("a", 3), ("b", 2), ("ci/a", 1), ("ci/b", 2)]


def test_every_file_that_goes_is_named(cli, house):
    old = [write(f"d/{number}.csv", "subject,metric,value", f"k,time,{number}") for number in range(8)]
    house.ingest("d")
    said = cli("ingest", write("new.csv", "subject,metric,value", "k,time,9"), "--run", "d", "--replace").err
    assert all(str(path) in said for path in old)
    assert values(house) == [("d", 9)]


def test_a_file_refused_as_a_clash_keeps_its_old_copy(cli, house):
    def aggregate(name, batch, watts):
        header = "model_name,batch_size,dtype,power_draw_watts_mean,gpu_utilization_mean,samples_per_config"
        write(f"d/{name}/mfu_aggregated_per_config_L4.csv", header, f"lm,{batch},float32,{watts},50,3")

    aggregate("a", 1, 10), aggregate("b", 2, 20)
    house.ingest("d", hardware="L4")
    aggregate("a", 1, 11), aggregate("b", 1, 21)
    assert "only once" in cli("ingest", "d", "--hardware", "L4", "--replace", "--keep-going", code=2).err
    assert house.sql("SELECT batch_size, power_draw_watts_mean FROM power_configs ORDER BY 1").rows() == [
        (1, 11),
        (2, 20),
    ]


def test_a_replaced_run_keeps_its_labels_time_and_place(cli, house):
    def table(name, value):
        return write(f"{name}.csv", "subject,metric,value,measured_at", f"k,time,{value},2026-05-0{value}")

    house.ingest(table("b", 1), table("a", 2), labels={"commit": "abc"}, at="2026-01-01")
    before = house.runs()
    assert "keeps its time" in cli("ingest", table("b", 3), "--replace").err
    assert house.runs().equals(before)
    house.ingest(table("b", 4), replace=True, labels={"os": "x"}, at="2026-02-01")
    assert [(row["run"], row["labels"]) for row in cli.rows("runs")][1] == ("b", {"commit": "abc", "os": "x"})
    assert house.runs()["measured_at"][1] == datetime(2026, 2, 1)


@pytest.mark.slow
@pytest.mark.parametrize("of_runs", [False, True])
def test_a_corrected_decimal_mark_is_neither_unchanged_nor_counted_twice(cli, house, of_runs):
    cli("ingest", doubtful(of_runs=of_runs), "--decimal-point")
    assert "--replace" in cli.refused("ingest", "t.csv", "--decimal-comma")
    cli("ingest", "t.csv", "--decimal-comma", "--keep-going", code=2)
    assert values(house) == [("t", 1234)]
    cli("ingest", "t.csv", "--decimal-comma", "--replace")
    assert cli.rows("ingest", "t.csv", "--decimal-comma")[0]["status"] == "unchanged"
    assert values(house) == [("t", 1.234)]


@pytest.mark.parametrize("corrected", [{"key": ["kernel", "size"]}, {"metric": "time:ms"}, {"encoding": "cp1252"}])
def test_other_corrected_options_are_refused_too(house, corrected):
    first = {"key": "kernel", "metric": "time:s"}
    house.ingest(write("wide.csv", "kernel,size,time", "é,8,2"), **first)
    with pytest.raises(warphouse.InputError, match="--replace"):
        house.ingest("wide.csv", **first | corrected)


@pytest.mark.slow
def test_options_that_change_no_value_change_nothing(house, job):
    profile = SAMPLES / "after" / "ncu.csv"
    idle = {"key": "kernel", "hardware": "L4", "encoding": "utf-8", "decimal_comma": False}
    house.ingest(profile)
    assert house.ingest(profile, **idle)["status"].item() == "unchanged"
    (other := job("other")).ingest(profile, **idle)
    assert house.merge(other.path)["status"].item() == "unchanged"
    house.export("lake")
    other.export("lake")
    assert house.runs()["files"].item() == 1


@pytest.mark.slow
@pytest.mark.parametrize("are_options_known", [True, False])
def test_merge_and_export_tell_two_readings_of_one_file_apart(cli, house, job, are_options_known):
    house.ingest(doubtful(), decimal_comma=False)
    if not are_options_known:
        house.sql("UPDATE _files SET options = NULL", write=True)
    job("other").ingest("t.csv", decimal_comma=True)
    assert "--rename 't=NEW'" in cli.refused("merge", "other.duckdb")
    house.export("lake")
    assert "--replace" in cli.refused("export", "lake", "--db", "other.duckdb")
    assert "swapped" in cli("export", "lake", "--db", "other.duckdb", "--replace").err
    assert duckdb.sql("SELECT value FROM 'lake/case_samples/*/*.parquet'").fetchall() == [(1.234,)]


@pytest.mark.slow
def test_files_stored_in_format_1_are_still_recognised(monkeypatch):
    old = warphouse.connect(Path("old.duckdb").resolve())
    old.path.write_bytes(gzip.decompress((ROOT / "tests/released/format-1.duckdb.gz").read_bytes()))
    monkeypatch.chdir(SAMPLES.parent)
    released = [SAMPLES / name for name in ("after", "before", "nightly.csv", "power", "traces")]
    outcomes = old.ingest(released, keep_going=True)
    # The two ncu samples have gained metrics since that release.
    assert set(outcomes.filter(~outcomes["path"].str.ends_with("ncu.csv"))["status"]) == {"unchanged"}


def ranks(folder):
    return shutil.copytree(SAMPLES / "train-before", folder)


def stored_files(house):
    return dict(house.sql("SELECT path, sha256 FROM files").rows())


DAMAGES = {
    "empty": lambda whole: b"",
    "blank": lambda whole: b"\n",
    "zeros": lambda whole: bytes(len(whole)),
    "cut in its first key": lambda whole: whole[:5],
    "cut among its events": lambda whole: whole[: len(whole) * 3 // 4],
}


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGES)
def test_what_a_crashed_rank_leaves_replaces_nothing(cli, house, damage):
    house.ingest(ranks("job"))
    before, crashed = stored_files(house), Path("job/rank1.json")
    crashed.write_bytes(DAMAGES[damage](crashed.read_bytes()))
    shutil.copy(SAMPLES / "train-after" / "rank0.json", "job")
    assert "The stored copy is kept" in cli.refused("ingest", "job", "--replace")
    assert stored_files(house) == before
    assert "rank1.json" in cli("ingest", "job", "--replace", "--keep-going", code=2).err
    after = stored_files(house)
    assert {path: after[path] == before[path] for path in after} == {"job/rank0.json": False, "job/rank1.json": True}


@pytest.mark.parametrize("layout", ["{job}/{rank}/t.csv", "{job}/rank{rank}.{job}.csv"])
def test_a_failed_file_keeps_its_old_copy_whatever_their_directories_and_times(cli, house, layout):
    for job in ("1700", "1800"):
        for rank in "01":
            write(layout.format(job=job, rank=rank), "subject,metric,value", f"{job},time,{rank}")
    house.ingest("1700", run="job")
    Path(layout.format(job=1800, rank=1)).write_text("")
    cli("ingest", "1800", "--run", "job", "--replace", "--keep-going", code=2)
    assert sorted(stored_files(house)) == [layout.format(job=1700, rank=1), layout.format(job=1800, rank=0)]


def test_a_cut_off_file_may_replace_itself(cli, house):
    whole = (SAMPLES / "train-before" / "rank0.json").read_bytes()
    Path("t.json").write_bytes(whole[: len(whole) * 3 // 4])
    cli("ingest", "t.json", "--keep-going")
    assert "swapped t.json" in cli("ingest", "t.json", "--keep-going", "--replace").err
