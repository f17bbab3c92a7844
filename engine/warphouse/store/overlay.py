"""Reading a file whose format or views are not the installed ones, as if it were upgraded, without changing it.

DuckDB looks for a name among temporary objects first, also from inside a stored view. So temporary ones stand in for
what an upgrade would change, and users' own tables and views stay in sight.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from warphouse.errors import QueryError
from warphouse.families import REGISTRIES
from warphouse.results import identifier
from warphouse.store import comments, ownership, schema, scripts, views
from warphouse.store.session import Session


def lay_over(session: Session, database: str, version: int) -> list[str]:
    """Make this session answer from the database in use with the installed tables and views. Gives notices."""
    plan = ownership.plan(session, database)
    if version < schema.current_version():
        upgraded = _upgraded_tables(session, database, version)
        stored, wanted = _columns(session, database), _columns(session, upgraded)
        for table in scripts.created_by(scripts.migrations()):
            if not table.startswith("_"):  # Views order a registry by rowid, which only a table has.
                session.run(f"CREATE TEMP TABLE {plan.renaming.stored_as(table)} AS FROM {upgraded}.{table}")
            elif stored.get(table) != wanted[table]:
                session.run(f"CREATE TEMP VIEW {table} WITH (defer_binding) AS FROM {upgraded}.{table}")
    session.renamed = plan.renaming
    session.obsolete = [name for _, name in plan.obsolete]
    session.is_overlaid = True
    views.define_on_demand(session, temporary=True)
    return plan.notices


def current_tables(session: Session, database: str, version: int) -> str:
    """Name a database from which this one's runs and registries can be copied as those of the current format."""
    if version == schema.current_version() and not ownership.recorded_renaming(session, database).names:
        return database
    return _upgraded_tables(session, database, version)


def _upgraded_tables(session: Session, database: str, version: int) -> str:
    """Name a new database in memory that shows this one's tables as an upgrade would leave them."""
    upgraded, in_use = f"{database}_upgraded", session.value("SELECT current_database()")
    session.run(f"ATTACH ':memory:' AS {upgraded}; USE {upgraded}")
    earlier, later = scripts.migrations()[:version], scripts.migrations()[version:]
    stored_tables = scripts.created_by(earlier)
    for script in earlier:
        session.connection.execute(scripts.text(script))
    for table in set(REGISTRIES).intersection(stored_tables):
        _copy_registry(session, database, upgraded, table)
    for script in later:
        session.connection.execute(scripts.text(script))
    stored, wanted = _columns(session, database), _columns(session, upgraded)
    for table in set(stored_tables).difference(REGISTRIES):
        columns = ", ".join(
            identifier(column) if column in stored.get(table, ()) else f"NULL::{kind} AS {identifier(column)}"
            for column, kind in wanted[table].items()
        )
        session.run(f"""DROP TABLE {upgraded}.{table};
                        CREATE VIEW {table} WITH (defer_binding) AS SELECT {columns} FROM {database}.{table}""")
    session.run(f"USE {in_use}")
    return upgraded


def add_comments(session: Session) -> None:
    """Comments take longer to write than most commands take to run, so the few that show them ask for them."""
    if session.is_overlaid and not session.value("SELECT count(comment) FROM duckdb_views() WHERE temporary"):
        views.define_on_demand(session, temporary=True, checked=True)
        session.define_the_rest()
        comments.write(session, scripts.migrations(), "temp")
        comments.write(session, scripts.definitions(), "temp")


@contextmanager
def edits_refused(session: Session) -> Iterator[None]:
    """An edit of a registry's stand-in would seem to work, and then be lost."""
    stand_ins = session.column("SELECT table_name FROM duckdb_tables() WHERE temporary") if session.is_overlaid else []

    def contents() -> list[object]:
        return [session.all(f"FROM temp.{table} ORDER BY ALL") for table in stand_ins]

    before = contents()
    yield
    if contents() != before:
        raise QueryError("the warehouse is open for reading, so nothing was changed. Pass --write to change it.")


def _copy_registry(session: Session, database: str, upgraded: str, table: str) -> None:
    stored_as = schema.registry_table(session, database, table)
    if ownership.has_table(session, database, stored_as):
        columns = ", ".join(map(identifier, session.column(f"SELECT column_name FROM (DESCRIBE {upgraded}.{table})")))
        session.run(f"DELETE FROM {upgraded}.{table}")
        session.run(f"INSERT INTO {upgraded}.{table} SELECT {columns} FROM {database}.{stored_as} ORDER BY rowid")


def _columns(session: Session, database: str) -> dict[str, dict[str, str]]:
    """The type of each column of each table or view."""
    found: dict[str, dict[str, str]] = {}
    for table, column, kind in session.all(
        """SELECT table_name, column_name, data_type FROM system.main.duckdb_columns()
           WHERE database_name = $database AND schema_name = 'main' ORDER BY column_index""",
        database=database,
    ):
        found.setdefault(table, {})[column] = kind
    return found
