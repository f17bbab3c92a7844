"""What the warehouse holds: its runs, and its views as their comments describe them."""

from collections.abc import Sequence
from dataclasses import fields

from warphouse.errors import UsageError, choose
from warphouse.ingest.request import Outcome
from warphouse.results import Column, Query
from warphouse.store.session import Session

RUNS = Query(
    "SELECT run, measured_at, labels, families, files FROM runs ORDER BY sequence",
    shown=[
        Column("run"),
        Column("measured_at", "measured (UTC)"),
        Column("families"),
        Column("files"),
        Column("labels", optional=True),
    ],
)

_HERE = "database_name = current_database() AND schema_name = 'main' AND NOT internal"
OBJECTS = Query(f"""
    SELECT * FROM (
        SELECT view_name AS name, 'view' AS kind, comment FROM duckdb_views() WHERE {_HERE}
        UNION ALL
        SELECT table_name, 'table', comment FROM duckdb_tables() WHERE {_HERE}
        UNION ALL
        SELECT function_name, replace(function_type, '_', ' '), comment FROM duckdb_functions() WHERE {_HERE}
    ) WHERE NOT starts_with(name, '_') ORDER BY name""")


def describe(session: Session, name: str | None) -> Query:
    if name is None:
        return Query(f"SELECT name, kind, split_part(comment, chr(10), 1) AS comment FROM ({OBJECTS.sql})")
    kinds = {found: kind for found, kind, _ in session.all(OBJECTS.sql)}
    name = choose("view", name, kinds)
    if kinds[name].endswith("macro"):
        return Query(
            f"""SELECT function_name || '(' || array_to_string(parameters, ', ') || ')' AS macro,
                       unnest(string_split(comment, chr(10))) AS comment
                FROM duckdb_functions() WHERE {_HERE} AND function_name = $name""",
            {"name": name},
            [Column("comment", name)],
        )
    return Query(
        f"""SELECT column_name AS "column", data_type AS type, comment FROM duckdb_columns()
            WHERE {_HERE} AND table_name = $name ORDER BY column_index""",
        {"name": name},
    )


def outcomes(found: Sequence[Outcome]) -> Query:
    """What an ingest did, as rows."""
    types = {name: "BIGINT" if name == "rows" else "VARCHAR" for name in (field.name for field in fields(Outcome))}
    return Query(
        "SELECT " + ", ".join(f"unnest(${name}::{kind}[]) AS {name}" for name, kind in types.items()),
        {name: [getattr(outcome, name) for outcome in found] for name in types},
        [Column(name, optional=True) for name in ("path", "status", "reader", "rows", "run")],
    )


def families_of(session: Session, run: str) -> list[str]:
    return session.column("SELECT DISTINCT family FROM _file_families WHERE run = $run ORDER BY 1", run=run)


def require_family(session: Session, run: str, family: str) -> None:
    if family not in (held := families_of(session, run)):
        raise UsageError(f"the run '{run}' holds no {family} results, only {' and '.join(held) or 'labels'}.")
