import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import warphouse
from sampled_profiles import report_saver
from support import MODEL_TRACE, ROOT, SERVER_TRACE, TOOLS, needs, process, rounded, write
from traces import Trace

OLDEST = TOOLS / "duckdb-oldest"
MACROS = [
    *(f"{name}('before', 'after')" for name in ("compare_runs", "compare_groups", "kernel_diff", "kernel_diagnoses")),
    "timeline_diff('train-before', 'train-after')",
    "timeline_advice('train-after')",
    "timeline_advice('model-trace')",
    "timeline_operators('model-trace', grouped_by := 'module')",
    "case_noise(NULL)",
    "compare_variants('after', 'name')",
    "history_steps()",
    "open_regressions()",
    "history_flips()",
    "compare_runs('nightly-08', 'nightly-20')",
]
BARE_CLIENT = """
import json, sys, duckdb
connection = duckdb.connect()
connection.execute(f"ATTACH '{sys.argv[1]}' AS {sys.argv[2]} (READ_ONLY)")
views = connection.execute("SELECT view_name FROM duckdb_views() WHERE NOT internal AND view_name[1] <> '_'").fetchall()
rows = {view: connection.execute(f"FROM {sys.argv[2]}.{view}").fetchall() for (view,) in views}
connection.execute(f"USE {sys.argv[2]}")
for call in sys.argv[3:]:
    rows[call] = connection.execute(f"FROM {call}").fetchall()
print(json.dumps([duckdb.__version__, rows], default=str))
"""


def bare_client(path, alias, **environment):
    command = [sys.executable, "-c", BARE_CLIENT, path, alias, *MACROS]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    version, views = json.loads(result.stdout)
    return version, {view: sorted(rounded(rows), key=repr) for view, rows in views.items()}


@pytest.mark.slow
def test_old_and_current_clients_agree_on_every_view_of_a_renamed_file(samples, monkeypatch):
    needs(OLDEST.is_dir(), "`make test-slow` installs the oldest DuckDB that the docs promise")
    damaged = Trace()
    for start, end in ((100, 110), (120, 5000), (140, 150), (160, 170)):
        damaged.work("gemm", start, end, start - 5)
    damaged.call("cudaLaunchKernel", 130, 131)
    samples.ingest(damaged.write("damaged.json"), MODEL_TRACE, SERVER_TRACE, report_saver(monkeypatch)("lines.ncu-rep"))
    rows = (f"flip-{run},flips,time,{1 + run % 3 // 2},s" for run in range(18))
    samples.ingest(write("flips.csv", "run,subject,metric,value,unit", *rows), at="2020-01-01")
    _, current = bare_client(samples.path, "results")
    version, old = bare_client(shutil.copy(samples.path, "renamed.db"), "other", PYTHONPATH=str(OLDEST))
    assert f"DuckDB {version} and later" in (ROOT / "docs" / "embedding.md").read_text(encoding="utf-8")
    assert {view for view, rows in current.items() if not rows} <= {"notices", "case_failures"}
    for view, rows in current.items():
        assert old[view] == rows, view


def test_every_public_object_and_column_has_a_comment(house):
    assert house.schema()["comment"].null_count() == 0
    bare = """SELECT table_name, column_name FROM duckdb_columns()
              WHERE NOT internal AND table_name[1] <> '_' AND comment IS NULL"""
    assert house.sql(bare).rows() == []


def test_sql_is_read_only_unless_asked(cli, house):
    assert "--write" in cli.refused("sql", "CREATE TABLE mine (a INT)")
    cli("sql", "--write", "CREATE TABLE mine AS SELECT 1 AS a")
    cli.refused("sql", "--write", "INSERT INTO mine VALUES (2); SELECT nonsense")
    assert cli.rows("sql", "-f", write("q.sql", "FROM mine")) == [{"a": 1}]


def test_what_is_not_a_warehouse_is_refused_and_left_alone(cli):
    write("notes.csv", "a,b", "1,2")
    duckdb.connect("foreign.duckdb").execute("CREATE TABLE t (a INT)").close()
    for name in ("notes.csv", "foreign.duckdb"):
        before = Path(name).read_bytes()
        assert "warehouse" in cli.refused("sql", "--write", "SELECT 1", "--db", name)
        assert Path(name).read_bytes() == before
    assert "no warehouse at" in cli.refused("runs", "--db", "absent.duckdb")


def test_a_newer_format_is_refused(house):
    house.sql("UPDATE _format SET version = 99", write=True)
    with pytest.raises(warphouse.WarehouseError, match="format version 99"):
        house.runs()


def test_a_locked_file_is_reported_with_its_holder(house):
    with duckdb.connect(house.path):
        result = process("runs", "--wait", "0.2")
    assert result.returncode == 2
    assert f"PID {os.getpid()}" in result.stderr


def test_the_environment_names_the_warehouse(cli, samples_file, monkeypatch):
    monkeypatch.setenv("WARPHOUSE_DB", str(samples_file))
    assert "power" in [row["run"] for row in cli.rows("runs")]
