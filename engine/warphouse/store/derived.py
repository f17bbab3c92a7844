"""The derived tables, which hold what is true of each run by itself.

The table `_x` holds the rows of the macro `_derive_x(runs)`, each with its `run`. It is stale once that macro, anything
that the macro builds on, or a registry that it reads has changed.
"""

import hashlib
from collections.abc import Collection, Sequence

from warphouse.families import DERIVED, REGISTRIES
from warphouse.store import scripts
from warphouse.store.renaming import Renaming
from warphouse.store.session import Session


def refresh(session: Session, runs: Sequence[str], tables: Collection[str] = DERIVED) -> None:
    """Work these runs' rows out anew. A run that is gone loses its rows."""
    if not runs:
        return
    fed = _fed(session, runs)
    for table in (table for table in DERIVED if table in tables):
        session.run(f"DELETE FROM {table} WHERE list_contains($runs, run)", runs=runs)
        if table in fed:
            session.run(f"INSERT INTO {table} FROM _derive{table}($runs)", runs=runs)


def fill(session: Session, tables: Collection[str], stored: Collection[str]) -> None:
    """Give these tables the rows of all runs. One that is not to be `stored` becomes a view of the same rows.

    That spares a passing copy of a warehouse the work that its one question does not need.
    """
    fed = _fed(session, None)
    for table in (table for table in DERIVED if table in tables and table in fed):
        rows = f"FROM _derive{table}(NULL::VARCHAR[])"
        if table in stored:
            session.run(f"DELETE FROM {table}; INSERT INTO {table} {rows}")
        else:
            session.run(f"DROP TABLE {table}; CREATE VIEW {table} WITH (defer_binding) AS {rows}")


def stale(session: Session, database: str, renamed: Renaming) -> dict[str, str]:
    """The tables that are unfilled or behind a registry, each with the digest of its registries' present rows."""
    listed = session.all(f"SELECT name, registries, registry_rows FROM {database}._derived_tables")
    found = {}
    for table, registries, filled_from in listed:
        read = (f"{database}.{renamed.stored_as(each)}" for each in REGISTRIES if each in registries)
        present = _digest([session.all(f"FROM {registry} ORDER BY rowid") for registry in read])
        if present != filled_from:
            found[table] = present
    return found


def catch_up(session: Session, stored: Collection[str] = DERIVED) -> None:
    """Fill the stale tables of the database in use."""
    if digests := stale(session, "main", session.renamed):
        fill(session, digests, stored)
        for table, digest in digests.items():
            session.run(
                "UPDATE _derived_tables SET registry_rows = $digest WHERE name = $table", digest=digest, table=table
            )


def record(session: Session) -> None:
    """List the tables of a new, empty warehouse, each with a digest of all that it is derived by."""
    for table in DERIVED:
        used = scripts.built_on(table)
        session.run(
            "INSERT INTO _derived_tables VALUES ($table, $definition, $registries, NULL)",
            table=table,
            definition=_digest(used),
            registries=[registry for registry in REGISTRIES if registry in used],
        )
    catch_up(session)


def _fed(session: Session, runs: Sequence[str] | None) -> list[str]:
    """The tables that these runs, or all, can have rows in."""
    held = session.column("SELECT DISTINCT family FROM _file_families WHERE _among(run, $runs::VARCHAR[])", runs=runs)
    return [table for table, family in DERIVED.items() if family is None or family in held]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
