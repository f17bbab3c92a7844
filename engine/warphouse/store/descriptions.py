"""The public tables, views and macros that a session sees, as their comments describe them."""

from warphouse.errors import choose
from warphouse.results import Column, Query
from warphouse.store import overlay
from warphouse.store.session import Session

_IN_SIGHT = "database_name IN ('temp', current_database()) AND schema_name = 'main' AND NOT internal"
# A temporary object hides a stored one of its name.
_NEAREST = "rank() OVER (PARTITION BY name ORDER BY database_name <> 'temp') = 1"

_OBJECTS = f"""
    WITH objects AS (
        SELECT database_name, view_name AS name, 'view' AS kind, comment FROM duckdb_views() WHERE {_IN_SIGHT}
        UNION ALL
        SELECT database_name, table_name, 'table', comment FROM duckdb_tables() WHERE {_IN_SIGHT}
        UNION ALL
        SELECT database_name, function_name, replace(function_type, '_', ' '), comment
        FROM duckdb_functions() WHERE {_IN_SIGHT}
    )
    SELECT name, kind, comment FROM objects
    WHERE NOT starts_with(name, '_') AND (database_name = 'temp' OR NOT list_contains($obsolete::VARCHAR[], name))
    QUALIFY {_NEAREST} ORDER BY name"""

_COLUMNS = f"""
    SELECT column_name AS "column", data_type AS type, comment
    FROM (SELECT table_name AS name, * FROM duckdb_columns() WHERE {_IN_SIGHT})
    WHERE name = $name QUALIFY {_NEAREST} ORDER BY column_index"""

_MACRO = f"""
    WITH found AS (
        FROM (SELECT function_name AS name, * FROM duckdb_functions() WHERE {_IN_SIGHT})
        WHERE name = $name QUALIFY {_NEAREST}
    )
    SELECT name || '(' || array_to_string(parameters, ', ') || ')' AS macro,
           unnest(string_split(coalesce(comment, ''), chr(10))) AS comment
    FROM found"""


def objects(session: Session) -> list[tuple[str, str, str | None]]:
    """The name, kind and comment of each."""
    overlay.add_comments(session)
    return session.all(_OBJECTS, obsolete=session.obsolete)


def parts(name: str, kind: str) -> Query:
    """For one of `objects`: a row per column, or per line of a macro's comment."""
    if kind.endswith("macro"):
        return Query(_MACRO, {"name": name}, [Column("comment", name)])
    return Query(_COLUMNS, {"name": name})


def describe(session: Session, name: str | None) -> Query:
    """Every object with what its row is, or the parts of the one that a user named."""
    if name is None:
        overlay.add_comments(session)
        summaries = f"SELECT name, kind, split_part(comment, chr(10), 1) AS comment FROM ({_OBJECTS})"
        return Query(summaries, {"obsolete": session.obsolete})
    kinds = {found: kind for found, kind, _ in objects(session)}
    name = choose("view", name, kinds)
    return parts(name, kinds[name])


def column_comments(session: Session, view: str) -> dict[str, str]:
    """Of one of our own views."""
    overlay.add_comments(session)
    return {column: comment for column, _, comment in session.all(_COLUMNS, name=session.renamed.stored_as(view))}
