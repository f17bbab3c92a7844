"""Derived tables hold what is true of each run by itself, whatever else the warehouse has been through."""

import random
import shutil
from collections import Counter
from functools import cache
from pathlib import Path
from zlib import crc32

import duckdb
import pytest

import warphouse
from support import SAMPLES, rounded, write
from traces import Trace
from warphouse.families import DERIVED
from warphouse.store import prebuilt, scripts

NVBENCH = "Benchmark,Device,Device Name,Skipped,Samples,GPU Time (sec),Noise"


def sources():
    """Directories that between them feed every derived table, and whose subjects could sway each other's."""
    folders = {
        "kernels": [SAMPLES / "before" / name for name in ("ncu.csv", "gbench.json", "scaling.csv")],
        "shaders": [SAMPLES / "after" / name for name in ("ncu.csv", "fossils.csv", "powers_of_two.dat", "specs.txt")],
        "trace": [min((SAMPLES / "train-before").iterdir()), min((SAMPLES / "power").glob("*.csv"))],
    }
    for name, files in folders.items():
        Path(name).mkdir()
        for file in files:
            shutil.copy(file, name)
    overrunning = Trace()
    for start, end in ((0, 10), (20, 5000), (40, 50), (60, 70)):
        overrunning.work("gemm", start, end)
    overrunning.write("trace/overrun.json")
    write("mixed/nvbench.csv", NVBENCH, "b,0,Big,No,9,1,0.1", "b,1,Small,No,9,5,0.1")
    write("small/nvbench.csv", NVBENCH, "b,3,Small,No,9,5,0.1")
    for time, plot in enumerate(("mixed/add", "mixed/sum", "small/add"), 1):
        write(f"{plot}.csv", "N,Triton (ms)", f"128.000000,{time}.000000")
    for watts in (100, 300):
        samples = (f"2026/01/01 10:00:0{second}.000, 0, {watts} W" for second in range(3))
        write(f"mixed/smi-{watts}.csv", "timestamp, index, power.draw [W]", *samples)
    write("small/own.csv", "subject,metric,value,unit", "a,time,1,ms", "a,time,2,ms")
    return [*folders, "mixed", "small"]


def derived_rows(path):
    """By run and table. Files go by their names, as their ids follow the order in which they were stored."""
    found = {}
    with duckdb.connect(path, read_only=True) as connection:
        names = dict(connection.sql("SELECT file_id, parse_filename(path) FROM _files").fetchall())
        for table in DERIVED:
            rows = connection.sql(f"FROM {table}")
            for values in rows.fetchall():
                row = dict(zip(rows.columns, values, strict=True))
                row |= {"file_id": row.get("file_id") and names[row["file_id"]], "path": None}
                found.setdefault(row.pop("run"), {}).setdefault(table, Counter())[repr(rounded(row))] += 1
    return found


def stored_alone(source, labels):
    path = Path(f"{source}-{crc32(repr(labels).encode())}.duckdb")
    if not path.exists():
        warphouse.connect(path).ingest(source, run="alone", labels=labels)
    return path


def edit(house, held, action, rng, choices, name):
    """Do it to the warehouse, and to `held`, which has each run's source."""
    run, source, labels = rng.choice(sorted(held) or [None]), rng.choice(choices), {"machine": rng.choice("ab")}
    if action == "ingest":
        house.ingest(source, run=name, labels=labels)
        held[name] = source
    elif action == "replace":
        house.ingest(source, run=run, labels=labels, replace=True)
        held[run] = source
    elif action == "rename":
        house.rename(run, name)
        held[name] = held.pop(run)
    elif action == "label":
        house.label(run, {"driver": name})
    elif action == "drop":
        house.drop(run)
        del held[run]
    elif action == "merge":
        house.merge(stored_alone(source, labels), rename={"alone": name})
        held[name] = source
    else:
        house.compact()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_each_run_has_the_rows_that_it_would_have_alone(house, seed):
    rng, choices, held, rows_alone = random.Random(seed), sources(), {}, cache(lambda path: derived_rows(path)["alone"])
    for source in choices:
        edit(house, held, "ingest", rng, [source], source)
    assert {table for tables in derived_rows(house.path).values() for table in tables} == set(DERIVED)
    actions = ["ingest", "replace", "rename", "label", "drop", "merge", "compact"] * 2
    for turn, action in enumerate(rng.sample(actions, len(actions))):
        edit(house, held, action, rng, choices, f"run-{turn}")
        # A run's labels are a part of it, and outlive the files that brought them.
        with duckdb.connect(house.path, read_only=True) as connection:
            labels = dict(connection.sql("SELECT run, labels FROM runs").fetchall())
        expected = {run: rows_alone(stored_alone(source, labels[run])) for run, source in held.items()}
        assert derived_rows(house.path) == expected, (turn, action)


@pytest.fixture
def edited_sql(monkeypatch, tmp_path):
    """Call it with a text and its replacement, to make this process a release with that change in sql/."""
    written = scripts._written

    def become(old, new):
        assert any(old in written(script) for script in scripts.definitions())
        monkeypatch.setattr(scripts, "_written", lambda script: written(script).replace(old, new))
        monkeypatch.setattr(scripts, "text", scripts.text.__wrapped__)
        monkeypatch.setattr(scripts, "statements", cache(scripts.statements.__wrapped__))
        monkeypatch.setattr(prebuilt, "FOLDER", tmp_path / "prebuilt")

    return become


@pytest.mark.slow
def test_rows_follow_a_changed_definition_and_then_an_edit_of_the_registry_that_it_reads(house, edited_sql):
    def names(**options):
        return set(house.sql("SELECT short_name FROM kernel_times", **options)["short_name"])

    def by_another_client(sql):
        with duckdb.connect(house.path) as connection:
            return connection.execute(sql).fetchall()

    house.ingest(SAMPLES / "before" / "ncu.csv")
    before, content = names(), house.path.read_bytes()
    edited_sql("END AS short_name\nFROM named", "END || (SELECT count(*) FROM hardware) AS short_name\nFROM named")
    ((count,),) = by_another_client("SELECT count(*) FROM hardware")
    assert names() == {f"{name}{count}" for name in before}
    assert house.path.read_bytes() == content
    assert (
        names(write=True) == {name for (name,) in by_another_client("SELECT short_name FROM _kernel_names")} != before
    )

    by_another_client("DELETE FROM hardware WHERE label = 'A100'")
    assert names() == names(write=True) == {f"{name}{count - 1}" for name in before}
    house.hardware("X1", name="A later GPU")
    assert set(by_another_client("SELECT short_name FROM _kernel_names")) == {(f"{name}{count}",) for name in before}


def test_an_edit_of_a_registry_counts_at_once_in_another_client(samples):
    with duckdb.connect(samples.path) as connection:
        connection.execute("UPDATE hardware SET name = 'Renamed'")
        assert connection.sql("SELECT machine FROM run_machines WHERE run = 'power'").fetchall() == [("Renamed",)]


def test_a_launch_has_the_innermost_operator_of_its_thread(house):
    trace = Trace()
    spans = {"inner": (5, 40), "first": (0, 40), "twin": (0, 40), "outer": (0, 100), "second": (50, 90)}
    for name, (start, end) in spans.items():
        trace.operator(name, start, end)
    trace.operator("elsewhere", 0, 200, thread=101)
    for launched in (10, 55, 95, 150):
        trace.work("gemm", launched + 2, launched + 3, launched)
    house.ingest(trace.write("t.json"))
    stored = house.sql("SELECT operator FROM _launches ORDER BY launch_ns")["operator"].to_list()
    assert stored == ["inner", "second", "outer", None]
