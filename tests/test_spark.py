"""ingest --spark, with executors in processes of their own, against a local ingest."""

import os
import shutil
from pathlib import Path

import pytest

import warphouse
from record import view_rows
from support import ROOT, SAMPLES, one_line, process, rounded, write
from warphouse.ingest import spark

CLUSTER = "local-cluster[2,1,1024]"


def answers(path):
    """The rows of every view, but for when they were stored."""
    return {
        view: sorted((rounded(row | {"ingested_at": None}) for row in rows), key=repr)
        for view, rows in view_rows(path).items()
    }


@pytest.mark.slow
def test_every_format_answers_as_from_a_local_ingest(with_spark):
    shutil.copytree(ROOT / "warehouse" / "formats", "formats")
    write("formats/notes.txt", "These are no results.")
    write("formats/broken.csv", "subject,metric,value,unit", "a,time,fast,ms")
    paths = ["formats", *(SAMPLES / name for name in ("after", "nightly.csv", "power", "traces", "train-after"))]
    given = ["ingest", *paths, "--at", "2026-03-01", "--keep-going", "--format", "csv"]
    here = process(*given, "--db", "local.duckdb")
    Path("scratch").mkdir()
    there = process(*given, "--db", "spark.duckdb", "--spark", CLUSTER, "--scratch", "scratch")
    assert "broken.csv" in here.stderr
    assert (there.returncode, there.stdout) == (here.returncode, here.stdout), there.stderr
    local, theirs = answers("local.duckdb"), answers("spark.duckdb")
    assert local["timeline_collectives"]
    for view, rows in local.items():
        assert theirs[view] == rows, view
    assert list(Path("scratch").iterdir()) == []


@pytest.mark.slow
def test_an_executor_that_dies_names_its_file_and_stores_nothing(with_spark, house, monkeypatch):
    read = spark._read

    def dying(file, **others):
        if file.path.name == "rank1.json":
            os._exit(9)
        return read(file, **others)

    # Spark sends a function that cannot be imported by its value.
    monkeypatch.setattr(spark, "_read", dying)
    before = house.path.read_bytes()
    with pytest.raises(warphouse.InputError, match=r"^\S*rank1.json: an executor failed: .+ Nothing was stored.$"):
        house.ingest(SAMPLES / "train-after", spark=CLUSTER, keep_going=True)
    assert house.path.read_bytes() == before


def test_a_cluster_needs_a_scratch_directory_and_that_needs_spark(cli):
    def refusal(*options):
        return one_line(cli.refused("ingest", SAMPLES / "train-after", *options))

    assert "needs --scratch" in refusal("--spark", "yarn")
    assert "--scratch absent is no directory" in refusal("--spark", "local", "--scratch", "absent")
    assert "--spark" in refusal("--scratch", ".")
