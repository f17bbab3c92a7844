"""Which of a file's tables, views and macros are ours, and under what names the installed ones go into it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from warphouse.store import scripts
from warphouse.store.renaming import Renaming
from warphouse.store.session import Session


class Stored(NamedTuple):
    kind: str
    name: str

    @property
    def place(self) -> tuple[bool, str]:
        """Tables and views compete for a name, in any letter case. Macros have names of their own."""
        return self.kind == "macro", self.name.lower()


@dataclass(frozen=True)
class Plan:
    renaming: Renaming
    # The views, macros and derived tables that an earlier version stored, by our names for them.
    earlier: dict[str, Stored]
    notices: list[str]


def plan(session: Session, database: str) -> Plan:
    """How the installed objects fit into this database, beside what its users made."""
    present = _present(session, database)
    ours = {name: stored for name, stored in _recorded(session, database).items() if stored in present}
    users = {stored.place: stored for stored in present.difference(ours.values())}
    installed, migrated = scripts.installed_objects(), scripts.created_by(scripts.migrations())
    names, notices = {}, []
    for name, kind in installed.items():
        if name in migrated and name.startswith("_"):  # Results are found by these names, so they cannot change.
            continue
        stored_as = ours[name].name if name in ours else name
        while theirs := users.get(Stored(kind, stored_as).place):
            stored_as = f"warphouse_{stored_as}"
            notices.append(f"your {theirs.kind} {theirs.name} keeps its name, so warphouse's own is {stored_as}")
        if stored_as != name:
            names[name] = stored_as
    earlier = {name: stored for name, stored in ours.items() if name not in migrated}
    return Plan(_renaming(names), earlier, notices)


def record(session: Session) -> None:
    """Note in the database in use that it holds the installed objects."""
    installed = scripts.installed_objects()
    session.run("DELETE FROM _own_objects")
    session.run(
        "INSERT INTO _own_objects SELECT unnest($kinds), unnest($names), unnest($stored_as)",
        kinds=list(installed.values()),
        names=list(installed),
        stored_as=[session.renamed.stored_as(name) for name in installed],
    )
    session.run(
        "UPDATE _format SET version = $version, views_digest = $digest",
        version=len(scripts.migrations()),
        digest=scripts.views_digest(),
    )


def recorded_renaming(session: Session, database: str) -> Renaming:
    """Of a database in the current format."""
    return _renaming(dict(session.all(f"SELECT name, stored_as FROM {database}._own_objects WHERE name <> stored_as")))


def table_names(session: Session, database: str) -> list[str]:
    """Ask this before reading a table while file access is open: a view of its name could run anything."""
    listed = (
        "SELECT table_name FROM system.main.duckdb_tables() WHERE database_name = $database AND schema_name = 'main'"
    )
    return session.column(listed, database=database)


def _renaming(names: Mapping[str, str]) -> Renaming:
    # The names come from the file and go into our SQL, so each must be a plain word.
    plain = {name: stored_as for name, stored_as in names.items() if stored_as.isidentifier()}
    return Renaming(plain)


def _present(session: Session, database: str) -> set[Stored]:
    here = "database_name = $database AND schema_name = 'main' AND NOT internal"
    found = session.all(
        f"""SELECT 'table', table_name FROM system.main.duckdb_tables() WHERE {here}
            UNION ALL SELECT 'view', view_name FROM system.main.duckdb_views() WHERE {here}
            UNION ALL SELECT 'macro', function_name FROM system.main.duckdb_functions() WHERE {here}""",
        database=database,
    )
    return {Stored(*row) for row in found}


def _recorded(session: Session, database: str) -> dict[str, Stored]:
    if "_own_objects" in table_names(session, database):
        rows = session.all(f"SELECT kind, name, stored_as FROM {database}._own_objects")
        return {name: Stored(kind, stored_as) for kind, name, stored_as in rows}
    import tomllib

    format_1 = tomllib.loads((scripts.SQL / "migrations" / "001_objects.toml").read_text(encoding="utf-8"))
    return {name: Stored(kind, name) for kind, names in format_1.items() for name in names}
