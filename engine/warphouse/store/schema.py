"""A warehouse's format: bringing its tables, views and derived tables up to date.

A migration only adds: tables, columns that may be NULL, and rows of registries. It never rewrites stored results.
"""

from collections.abc import Collection
from functools import cache

from warphouse.families import REGISTRIES
from warphouse.results import identifier
from warphouse.store import comments, derived, ownership, prebuilt, scripts
from warphouse.store.session import Session


def current_version() -> int:
    return len(scripts.migrations())


def has_our_views(session: Session, database: str, version: int) -> bool:
    """Whether an attached database of this format version has the installed tables and views."""
    if version < current_version():
        return False
    return bool(session.value(f"SELECT views_digest FROM {database}._format") == scripts.views_digest())


def is_current(session: Session, database: str, version: int, tables: Collection[str]) -> bool:
    """Whether it also has no stale derived table. File access may be open, so this reads only what `tables` names."""
    if not has_our_views(session, database, version) or not {"_derived_tables", "_own_objects"} <= set(tables):
        return False
    renamed = ownership.recorded_renaming(session, database)
    registries = (renamed.stored_as(name) for name in REGISTRIES)
    return all(name in tables for name in registries) and not derived.stale(session, database, renamed)


class Upgrade:
    """Gives the database `warehouse` the installed tables and views. It is prepared while file access is open."""

    def __init__(self, session: Session, version: int) -> None:
        self._session, self._version = session, version
        plan = ownership.plan(session, "warehouse")
        session.renamed, self.notices = plan.renaming, plan.notices
        session.run("ATTACH ':memory:' AS installed")
        prebuilt.copy_into(session, "installed")
        self._listed = session.all("SELECT name, definition, registries FROM installed._derived_tables")
        has_list = "_derived_tables" in ownership.table_names(session, "warehouse")
        filled_by = dict(session.all("SELECT name, definition FROM warehouse._derived_tables") if has_list else [])
        self._kept = [name for name, definition, _ in self._listed if filled_by.get(name) == definition]
        self._outdated = [stored for name, stored in plan.earlier.items() if name not in self._kept]
        # What is left in `installed` is what the warehouse will lack.
        for table in (*scripts.created_by(scripts.migrations()), *self._kept):
            session.run(f"DROP TABLE installed.{session.renamed.stored_as(table)}")

    def apply(self) -> None:
        """Within a transaction, after which the derived tables that it emptied are stale."""
        session = self._session
        session.connection.execute("".join(f"DROP {kind} {identifier(name)};" for kind, name in self._outdated))
        for script in scripts.migrations()[self._version :]:
            session.run(scripts.text(script))
        session.run("COPY FROM DATABASE installed TO warehouse (SCHEMA)")
        session.run("DELETE FROM _derived_tables WHERE NOT list_contains($kept::VARCHAR[], name)", kept=self._kept)
        for name, definition, registries in self._listed:
            if name not in self._kept:
                row = {"name": name, "definition": definition, "registries": registries}
                session.run("INSERT INTO _derived_tables VALUES ($name, $definition, $registries, NULL)", **row)
        ownership.record(session)
        comments.write(session, scripts.migrations())


def data_tables(session: Session) -> list[str]:
    """The tables that hold what readers gave, each keyed by `file_id`."""
    found = session.column("""
        SELECT table_name FROM duckdb_columns() JOIN duckdb_tables() USING (database_name, schema_name, table_name)
        WHERE database_name = current_database() AND schema_name = 'main' AND starts_with(table_name, '_')
          AND column_index = 1 AND column_name = 'file_id'
        ORDER BY table_name""")
    return [table for table in found if table in own_objects()]  # A user's copy of one must keep its rows.


def registry_table(session: Session, database: str, name: str) -> str:
    """The name under which an attached database stores this registry."""
    if database == "main":
        database = session.database()
    return ownership.recorded_renaming(session, database).stored_as(name)


@cache
def own_objects() -> set[str]:
    """The name of everything that warphouse creates."""
    return set(scripts.installed_objects())
