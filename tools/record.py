"""Record what later releases must keep: python tools/record.py. It writes tests/released/.

A format version that is already recorded is left as it is, and nothing leaves the recorded surface.
"""

import gzip
import inspect
import json
import os
import tempfile
from pathlib import Path

import duckdb

import warphouse
from references import commands
from warphouse.families import FIGURES
from warphouse.readers import READERS
from warphouse.store import schema

ROOT = Path(__file__).resolve().parents[1]
RELEASED = ROOT / "tests" / "released"
# The parameters of table macros that have no default.
REQUIRED = ("base_runs", "new_runs", "runs", "base_run", "new_run", "of_run", "of_runs", "run_names", "parameter")


def surface(warehouse: warphouse.Warehouse) -> set[str]:
    lines = {f"python {name}" for name in warphouse.__all__}
    methods = {name: member for name, member in inspect.getmembers(warphouse.Warehouse) if name[0] != "_"}
    for name, method in {**methods, "connect": warphouse.connect}.items():
        lines |= {f"python {name}({parameter})" for parameter in inspect.signature(method).parameters}
    for name, command in commands():
        lines |= {
            f"command {name} {option}" for each in command.params for option in (*each.opts, *each.secondary_opts)
        }
    lines |= {f"figure {figure.name}" for figure in FIGURES} | {f"reader {reader.name}" for reader in READERS}
    columns = """SELECT 'sql ' || table_name || '.' || column_name FROM duckdb_columns()
                 WHERE NOT internal AND table_name[1] <> '_'"""
    macros = """SELECT function_name, function_type, parameters FROM duckdb_functions()
                WHERE NOT internal AND function_name[1] <> '_'"""
    for name, kind, parameters in warehouse.sql(macros).rows():
        lines |= {f"sql {name}({parameter})" for parameter in parameters}
        if kind == "table_macro":
            call = f"FROM {name}({', '.join(repr(each) for each in parameters if each in REQUIRED)}) LIMIT 0"
            lines |= {f"sql {name}.{column}" for column in warehouse.sql(call).columns}
    return lines | set(warehouse.sql(columns).to_series())


def view_rows(path: Path) -> dict[str, list[dict]]:
    with duckdb.connect(path, read_only=True) as connection:
        views = connection.sql(
            "SELECT view_name FROM duckdb_views() WHERE NOT internal AND view_name[1] <> '_'"
        ).fetchall()
        return rows_of_views(connection, [view for (view,) in views])


def rows_of_views(connection: duckdb.DuckDBPyConnection, views: list[str]) -> dict[str, list[dict]]:
    results = {view: connection.sql(f"FROM {view}") for view in views}
    rows = {view: [dict(zip(own.columns, row, strict=True)) for row in own.fetchall()] for view, own in results.items()}
    return json.loads(json.dumps(rows, default=str))


def main() -> None:
    os.chdir(ROOT / "warehouse")
    with tempfile.TemporaryDirectory() as folder:
        warehouse = warphouse.connect(Path(folder) / "results.duckdb")
        warehouse.ingest(sorted(Path("samples").iterdir(), reverse=True), at="2026-03-01", labels={"data": "synthetic"})
        warehouse.hardware("A100", note="An edit that must survive.")
        warehouse.sql("CREATE TABLE mine AS SELECT 7 AS kept", write=True)
        warehouse.compact()
        stem = RELEASED / f"format-{schema.current_version()}"
        if not stem.with_suffix(".duckdb.gz").exists():
            stem.with_suffix(".duckdb.gz").write_bytes(gzip.compress(warehouse.path.read_bytes(), mtime=0))
            stem.with_suffix(".json.gz").write_bytes(
                gzip.compress(json.dumps(view_rows(warehouse.path)).encode(), mtime=0)
            )
        warehouse.sql("DROP TABLE mine", write=True)
        recorded = RELEASED / "surface.txt"
        lines = surface(warehouse) | set(recorded.read_text().splitlines() if recorded.exists() else ())
        recorded.write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    main()
