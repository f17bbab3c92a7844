"""The edits that a user has made to the registries, and taking them over into another warehouse."""

from collections.abc import Iterator
from typing import Any

from warphouse.families import REGISTRIES
from warphouse.results import literal
from warphouse.store import prebuilt, schema
from warphouse.store.session import Session

# By registry and key, each added or changed row.
Edits = dict[str, dict[str, dict[str, Any]]]


def attach_originals(session: Session) -> None:
    """The registries as they are before any edit, which the other functions need."""
    session.run(f"ATTACH {literal(prebuilt.path())} AS original (TYPE duckdb, READ_ONLY)")


def edits(session: Session, database: str) -> Edits:
    found = {}
    for table in REGISTRIES:
        original = _rows(session, "original", table)
        if own := {key: row for key, row in _rows(session, database, table).items() if row != original.get(key)}:
            found[table] = own
    return found


def take_over(session: Session, theirs: Edits, source: str) -> Iterator[str]:
    """Except where an entry was edited here too. Gives a notice for each."""
    for table in (table for table in REGISTRIES if table in theirs):
        original, ours = (_rows(session, database, table) for database in ("original", "main"))
        columns, stored_as = _columns(session, table), schema.registry_table(session, "main", table)
        for name, given in theirs[table].items():
            # An earlier format may have lacked a column.
            row = {column: (original.get(name, {}) | given).get(column) for column in columns}
            if row == ours.get(name):
                continue
            if ours.get(name) != original.get(name):
                yield f"{source} has another entry for '{name}' in {table}; this warehouse keeps its own"
                continue
            updates = ", ".join(f"{column} = excluded.{column}" for column in columns[1:])
            session.run(
                f"""INSERT INTO main.{stored_as} ({", ".join(columns)}) VALUES ({", ".join(f"${each}" for each in columns)})
                    ON CONFLICT DO UPDATE SET {updates}""",
                **row,
            )
            yield f"the entry for '{name}' in {table} was taken from {source}"


def _columns(session: Session, table: str) -> list[str]:
    """The key comes first."""
    return session.column(f"SELECT column_name FROM (DESCRIBE original.{table})")


def _rows(session: Session, database: str, table: str) -> dict[str, dict[str, Any]]:
    columns, stored_as = _columns(session, table), schema.registry_table(session, database, table)
    rows = session.records(f"SELECT {', '.join(columns)} FROM {database}.{stored_as} ORDER BY rowid")
    return {row[columns[0]]: row for row in rows}
