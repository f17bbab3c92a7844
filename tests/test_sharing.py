import shutil
from pathlib import Path

import duckdb
import polars as pl
import pytest

import warphouse
from support import SAMPLES, contents, write
from warphouse.store.exports.views import VIEWS


@pytest.fixture
def job(empty_file):
    def make(name, *inputs, **options):
        warehouse = warphouse.connect(shutil.copy(empty_file, f"{name}.duckdb"))
        if inputs:
            warehouse.ingest(*inputs, **options)
        return warehouse

    return make


def table(name, value):
    return write(name, "subject,metric,value", f"k,time,{value}")


@pytest.mark.slow
def test_neither_order_nor_repetition_changes_a_merge(cli, job):
    job("a", SAMPLES / "before", SAMPLES / "traces", labels={"os": "x"}).hardware("A100", note="edited")
    job("b", SAMPLES / "after", SAMPLES / "traces", SAMPLES / "power", labels={"ci": "y"})
    cli("merge", "a.duckdb", "b.duckdb", "--db", "one.duckdb")
    cli("merge", "b.duckdb", "--db", "two.duckdb")
    cli("merge", "a.duckdb", "--db", "two.duckdb")
    assert {row["status"] for row in cli.rows("merge", "b.duckdb", "a.duckdb", "--db", "two.duckdb")} == {"unchanged"}
    merged = contents("one.duckdb")
    assert merged == contents("two.duckdb")
    direct = contents(job("all", [SAMPLES / run for run in ("before", "traces", "after", "power")]).path)
    differing = {view for view in direct if direct[view] != merged[view]}
    assert differing == {"case_history", "power_gpus", "run_measurements", "runs"}


@pytest.mark.slow
def test_different_runs_of_one_name_are_refused_until_renamed(cli, job, house):
    for name in ("1", "2"):
        job(name, table(f"{name}/results.csv", name))
    assert "--rename 'results=NEW'" in cli.refused("merge", "1.duckdb", "2.duckdb")
    assert house.runs().is_empty()
    cli("merge", "1.duckdb", "2.duckdb", "--prefix")
    cli("merge", "2.duckdb", "--rename", "results=second")
    assert house.sql("SELECT run, value FROM case_samples ORDER BY run").rows() == [
        ("1/results", 1),
        ("2/results", 2),
        ("second", 2),
    ]
    assert "being merged into" in cli.refused("merge", house.path)


def test_a_merge_keeps_the_edits_of_the_file_merged_into(cli, job, house):
    job("other").hardware("A100", note="theirs")
    house.sql(
        "UPDATE hardware SET note = 'ours' WHERE label = 'A100'; DELETE FROM hardware WHERE label = 'L4'", write=True
    )
    before = house.hardware()
    assert "keeps its own" in cli("merge", "other.duckdb").err
    assert house.hardware().equals(before)


@pytest.mark.slow
def test_an_older_file_merges_and_stays_as_it_was(job, next_format):
    old = job("old", table("t.csv", 3)).path
    before = old.read_bytes()
    next_format()
    team = warphouse.connect("team.duckdb")
    team.merge(old)
    assert team.sql("SELECT value FROM case_samples").item() == 3
    assert old.read_bytes() == before


@pytest.mark.slow
def test_exports_of_several_machines_share_a_directory(cli, job, samples):
    odd = "a/b =é%41 '"
    other = job("other", table("t.csv", 3), run=odd)
    samples.export("lake")
    other.export("lake")
    other.export("lake")
    for view in set(VIEWS) - {"notices"}:  # The samples have none.
        own = samples.sql(f"SELECT count(*) FROM {view}").item() + other.sql(f"SELECT count(*) FROM {view}").item()
        assert duckdb.sql(f"SELECT count(*) FROM 'lake/{view}/*/*.parquet'").fetchall() == [(own,)]
        assert f"## {view}\n" in Path("lake/README.md").read_text(encoding="utf-8")
    assert pl.read_parquet("lake/case_samples").filter(run=odd)["value"].to_list() == [3]

    job("clash", SAMPLES / "traces" / "nvidia-smi.csv", run=odd)
    assert "--replace" in cli.refused("export", "lake", "--db", "clash.duckdb")
    cli("export", "lake", "--db", "clash.duckdb", "--replace")
    assert pl.read_parquet("lake/case_samples").filter(run=odd).is_empty()
    assert not list(Path("lake").glob(".*"))


@pytest.mark.slow
def test_long_run_names_are_exported_whole(house):
    names = ["short", "測" * 40, "測" * 100 + "1", "測" * 100 + "2"]
    for value, name in enumerate(names):
        house.ingest(table("t.csv", value), run=name)
        house.export("lake")
        found = duckdb.sql("SELECT run FROM 'lake/case_samples/*/*.parquet' ORDER BY value").fetchall()
        assert found == [(each,) for each in names[: value + 1]]
    assert pl.read_parquet("lake/case_samples/*/*.parquet").sort("value")["run"].to_list() == names


@pytest.mark.slow
def test_compact_gives_space_back_and_keeps_all_else(cli, samples):
    rows = (f"k{index % 50},time,{(index * 0.6180339887) % 1!r}" for index in range(600_000))
    samples.ingest(write("large.csv", "subject,metric,value", *rows))
    samples.sql(
        "CREATE TABLE mine AS SELECT 7 AS kept; CREATE VIEW seen AS FROM mine; DELETE FROM device_names", write=True
    )
    samples.drop("large")
    samples.path.chmod(0o640)
    size, before, comments = samples.path.stat().st_size, contents(samples.path), samples.schema("kernel_times")
    cli("compact")
    assert samples.path.stat().st_size < size - 2_000_000
    assert samples.path.stat().st_mode & 0o777 == 0o640
    assert contents(samples.path) == before
    assert samples.schema("kernel_times").equals(comments)
    assert (
        "v1.4.0" in samples.sql("SELECT tags::VARCHAR FROM duckdb_databases() WHERE database_name = 'warehouse'").item()
    )
    assert list(Path("warehouse").iterdir()) == [samples.path.relative_to(Path.cwd())]
