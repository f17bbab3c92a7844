"""Creating the installed views and macros."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from warphouse.families import FAMILIES
from warphouse.results import Query
from warphouse.store import comments, scripts
from warphouse.store.session import Session


def define(session: Session) -> None:
    """All of them, with their comments, in the database in use."""
    for script in scripts.definitions():
        session.run(scripts.text(script))
    comments.write(session, scripts.definitions())


def define_on_demand(session: Session, *, temporary: bool = False, checked: bool = False) -> None:
    """Each as SQL first names it, as creating all takes longer than most commands. Temporary ones hide stored ones."""
    for name, statement in scripts.statements().items():
        statement = statement if checked else _unbound(statement)
        session.undefined[name] = statement.replace("REPLACE", "REPLACE TEMP", 1) if temporary else statement


@contextmanager
def defined_meanwhile(session: Session) -> Iterator[None]:
    """As `define`, on another core, for a new file that nobody else sees yet."""

    def work() -> None:
        with session.sibling() as other, other.transaction():
            define(other)

    with ThreadPoolExecutor(1) as pool:
        session.coming_views = defining = pool.submit(work)
        yield
        defining.result()


def wait_for(session: Session) -> None:
    """Return once the views that `defined_meanwhile` is making can be used."""
    if session.coming_views:
        session.coming_views.result()
        session.coming_views = None
        session.run("COMMIT; BEGIN")  # A transaction does not see what was made after its start.


@contextmanager
def pinned(session: Session, view: str, rows: Query) -> Iterator[None]:
    """Work these rows out once, and let them stand in for one of our views meanwhile."""
    session.run(f"CREATE TEMP TABLE _pinned AS {rows.sql}", **rows.params)
    if session.is_overlaid:  # The view is temporary too, so it has to make room.
        session.run(f"ALTER VIEW {view} RENAME TO _unpinned{view}")
    session.run(f"ALTER TABLE _pinned RENAME TO {view}")
    try:
        yield
    finally:
        session.run(f"DROP TABLE temp.{session.renamed.stored_as(view)}")
        if session.is_overlaid:
            session.run(f"ALTER VIEW _unpinned{view} RENAME TO {view}")


def narrow_cases(session: Session) -> None:
    """Leave out of this session's cases the families that no run holds, as planning a query on them takes long."""
    held = session.column("SELECT DISTINCT family FROM _file_families")
    narrow = scripts.cases_of(family for family in FAMILIES if family.name in held)
    statement = scripts.statements()["_case_parts"].replace(scripts.cases_of(FAMILIES), narrow)
    session.undefined.pop("_case_parts", None)
    session.run(statement.replace("REPLACE", "REPLACE TEMP", 1))


def _unbound(script: str) -> str:
    """Checking a view against those below it costs far more than creating it, and its first use checks it anyway."""
    return re.sub(r"^(CREATE OR REPLACE VIEW \w+) AS", r"\1 WITH (defer_binding) AS", script, flags=re.M)
