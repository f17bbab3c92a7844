import gzip
import hashlib
from datetime import datetime
from pathlib import Path

import pytest

from support import SAMPLES, write
from warphouse.parsing import source

HEADER = "model_name,batch_size,dtype,power_draw_watts,gpu_utilization"
NAME = "mfu_benchmark_results_L4_1.csv"


def sweep(folder, *watts, name=NAME):
    return write(f"{folder}/{name}", HEADER, *(f"lm,1,float32,{each},50" for each in watts))


def stored(house):
    return house.sql("SELECT run, power_draw_watts FROM power_samples ORDER BY ALL").rows()


@pytest.mark.slow
def test_each_argument_is_a_run_and_namesakes_get_more_of_their_path(cli):
    sweep("a/x", 1), sweep("b/x", 2), sweep("c", 3)
    cli("ingest", "a/x", "b/x", "c", "--label", "commit=abc", "--at", "2026-01-31T14:30:00+01:00")
    assert [(row["run"], row["labels"], row["measured_at"]) for row in cli.rows("runs")] == [
        (run, {"commit": "abc"}, "2026-01-31T13:30:00") for run in ("a/x", "b/x", "c")
    ]
    assert [path.name for path in Path("warehouse").iterdir()] == ["results.duckdb"]


def test_the_same_bytes_change_nothing_and_new_files_join(house):
    sweep("d", 1)
    house.ingest("d", at=datetime(2026, 1, 1))
    sweep("d", 2, name="mfu_benchmark_results_L4_2.csv")
    assert house.ingest("d")["status"].to_list() == ["unchanged", "read"]
    assert stored(house) == [("d", 1), ("d", 2)]
    assert house.runs()["measured_at"].item() == datetime(2026, 1, 1)


def test_other_content_under_a_known_path_needs_replace(cli, house):
    house.ingest(sweep("d", 1).parent)
    sweep("d", 5)
    assert "--replace" in cli.refused("ingest", "d")
    assert stored(house) == [("d", 1)]
    cli("ingest", "d", "--replace")
    assert stored(house) == [("d", 5)]


def test_a_default_name_taken_by_another_path_is_refused(cli, house):
    house.ingest(sweep("a/x", 1).parent)
    assert "--run" in cli.refused("ingest", sweep("b/x", 2).parent)


def test_one_bad_file_stores_nothing_unless_told_to_keep_going(cli, house):
    sweep("good", 1), sweep("bad", "many")
    cli.refused("ingest", "good", "bad")
    assert stored(house) == []
    assert "line 2" in cli("ingest", "good", "bad", "--keep-going", code=2).err
    assert stored(house) == [("good", 1)]


def test_a_directory_skips_unknown_files_and_reads_gzip(cli, house):
    plain = sweep("d/deep", 7)
    Path(f"{plain}.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    write("d/notes.txt", "remember the milk")
    assert "d/notes.txt: skipped" in cli("ingest", "d").err
    assert stored(house) == [("d", 7)]
    assert house.sql("SELECT path FROM notices").rows() == [("d/notes.txt",)]


def test_a_dry_run_and_a_path_leave_no_file(cli):
    path = sweep("d", 7)
    assert cli.rows("ingest", "d", "--dry-run")[0]["reader"] == "power-raw"
    assert cli.rows("power", "configs", path)[0]["power_draw_watts_mean"] == 7
    assert not Path("warehouse").exists()


def test_a_stored_run_wins_over_a_directory_of_its_name(cli, house):
    house.ingest(sweep("d", 1).parent)
    sweep("d", 2)
    assert "./d" in cli("power", "configs", "d").err
    assert [cli.rows("power", "configs", run)[0]["power_draw_watts_mean"] for run in ("d", "./d")] == [1, 2]


def test_a_path_from_elsewhere_is_stored_from_its_own_name_down(house, tmp_path_factory):
    house.ingest(sweep(tmp_path_factory.mktemp("elsewhere") / "night", 1).parent)
    assert house.sql("SELECT path FROM files").item() == f"night/{NAME}"


def test_drop_removes_one_run(cli, house):
    house.ingest(sweep("alpha", 1).parent, sweep("beta", 2).parent)
    assert "Did you mean 'alpha'" in cli.refused("drop", "alpah")
    cli("drop", "alpha")
    assert stored(house) == [("beta", 2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (bytes(range(256)) * 9, "binary"),
        (b"shopping,list\nmilk,2\n", "no format"),
        (f"{HEADER}\nlm,1,float32,5,50\nlm,1,flo".encode(), "line 3: the row is cut off"),
        (f"{HEADER}\nlm,1,float32,5,50,7\n".encode(), "line 2: the row has more cells"),
        (f"{HEADER}\nlm,1,float32,high,50\n".encode(), "line 2: 'high' in the column 'power_draw_watts'"),
        (b"model_name,batch_size,power_draw_watts,gpu_utilization\nlm,1,5,50\n", "'dtype' is missing"),
        (f"{HEADER}\n".encode(), "no rows"),
        (gzip.compress(f"{HEADER}\nlm,1,float32,5,50\n".encode())[:-9], "cut off"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause_and_changes_nothing(cli, house, content, cause):
    before = house.path.read_bytes()
    Path(NAME).write_bytes(content)
    message = cli.refused("ingest", NAME)
    assert NAME in message
    assert cause in message
    assert house.path.read_bytes() == before


def test_the_hash_covers_every_block_in_order(house, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 3200)
    house.ingest(profile := SAMPLES / "after" / "ncu.csv")
    assert house.sql("SELECT sha256 FROM files").item() == hashlib.sha256(profile.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    "runs",
    [
        {"a/x.csv": "a/x.csv", "a/x.tsv": "a/x.tsv", "b/x.csv": "b/x.csv", "b/x.tsv": "b/x.tsv"},
        {"a/x.csv": "x.csv", "a/x.tsv": "x.tsv", "b/x.csv": "b/x"},
    ],
)
def test_files_that_differ_by_suffix_and_directory_are_runs_of_their_own(house, runs):
    paths = [write(path, "subject,metric,value", f"s,time,{at}") for at, path in enumerate(runs)]
    assert dict(house.ingest(paths).select("path", "run").rows()) == runs


def test_small_units_of_energy_are_converted(house):
    house.ingest(write("e.csv", "subject,metric,value,unit", "a,e,2,μJ", "b,e,2,µJ", "c,e,2000,nJ"))
    assert house.cases("e").select("unit", "mean").rows() == [("J", pytest.approx(2e-6))] * 3
