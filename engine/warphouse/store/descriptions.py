"""The public tables, views and macros that a session sees, as their comments describe them."""

from warphouse.errors import choose
from warphouse.results import Column, Query
from warphouse.store.session import Session

_HERE = "database_name = current_database() AND schema_name = 'main' AND NOT internal"
_OBJECTS = f"""
    WITH objects AS (
        SELECT view_name AS name, 'view' AS kind, comment FROM duckdb_views() WHERE {_HERE}
        UNION ALL
        SELECT table_name, 'table', comment FROM duckdb_tables() WHERE {_HERE}
        UNION ALL
        SELECT function_name, replace(function_type, '_', ' '), comment FROM duckdb_functions() WHERE {_HERE}
    )
    FROM objects WHERE NOT starts_with(name, '_') ORDER BY name"""
_COLUMNS = f"""
    SELECT column_name AS "column", data_type AS type, comment FROM duckdb_columns()
    WHERE {_HERE} AND table_name = $name ORDER BY column_index"""
_MACRO = f"""
    SELECT function_name || '(' || array_to_string(parameters, ', ') || ')' AS macro,
           unnest(string_split(coalesce(comment, ''), chr(10))) AS comment
    FROM duckdb_functions() WHERE {_HERE} AND function_name = $name"""


def objects(session: Session) -> list[tuple[str, str, str | None]]:
    """The name, kind and comment of each."""
    return session.all(_OBJECTS)


def parts(name: str, kind: str) -> Query:
    """For one of `objects`: a row per column, or per line of a macro's comment."""
    if kind.endswith("macro"):
        return Query(_MACRO, {"name": name}, [Column("comment", name)])
    return Query(_COLUMNS, {"name": name})


def describe(session: Session, name: str | None) -> Query:
    """Every object with what its row is, or the parts of the one that a user named."""
    if name is None:
        return Query(f"SELECT name, kind, split_part(comment, chr(10), 1) AS comment FROM ({_OBJECTS})")
    kinds = {found: kind for found, kind, _ in objects(session)}
    name = choose("view", name, kinds)
    return parts(name, kinds[name])


def column_comments(session: Session, view: str) -> dict[str, str]:
    """Of one of our own views."""
    return {column: comment for column, _, comment in session.all(_COLUMNS, name=session.renamed.stored_as(view))}
