"""A warehouse's format: creating its tables, and bringing an older file up to date.

A migration only adds: tables, columns that may be NULL, and rows of registries. It never rewrites stored results, which
is what lets `overlay` read an older file as it is.
"""

from functools import cache

from warphouse.results import identifier
from warphouse.store import comments, ownership, scripts, views
from warphouse.store.session import Session


def current_version() -> int:
    return len(scripts.migrations())


def is_current(session: Session, database: str, version: int) -> bool:
    """Whether an attached database of this format version has the installed tables and views."""
    if version < current_version():
        return False
    return bool(session.value(f"SELECT views_digest FROM {database}._format") == scripts.views_digest())


def create_tables(session: Session) -> None:
    """In the empty database in use, whose views the caller then defines."""
    _migrate(session, 0)


def upgrade(session: Session, version: int) -> list[str]:
    """Give the database in use, of this format version (0 if empty), the installed tables and views. Gives notices."""
    notices = []
    if version:
        plan = ownership.plan(session, session.value("SELECT current_database()"))
        session.renamed, notices = plan.renaming, plan.notices
        for kind, name in plan.obsolete:
            session.connection.execute(f"DROP {kind} {identifier(name)}")
    _migrate(session, version)
    views.define(session)
    return notices


def _migrate(session: Session, version: int) -> None:
    for script in scripts.migrations()[version:]:
        session.run(scripts.text(script))
    session.run("UPDATE _format SET version = $version", version=current_version())
    ownership.record(session)
    comments.write(session, scripts.migrations())


def create_scratch(session: Session) -> None:
    """Every table, but no comments, and views only as they are used."""
    for script in scripts.migrations():
        session.connection.execute(scripts.text(script))
    views.define_on_demand(session)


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
        database = session.value("SELECT current_database()")
    return ownership.recorded_renaming(session, database).stored_as(name)


@cache
def own_objects() -> set[str]:
    """The name of everything that warphouse creates."""
    return set(scripts.installed_objects())
