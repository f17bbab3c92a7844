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


def define_temporarily(session: Session, *, checked: bool = False) -> None:
    """All of them for this session alone, where they hide stored ones of the same names."""
    for script in scripts.definitions():
        text = scripts.text(script) if checked else _unbound(scripts.text(script))
        session.run(re.sub(r"^CREATE OR REPLACE ", "CREATE OR REPLACE TEMP ", text, flags=re.M))


@contextmanager
def defined_meanwhile(session: Session) -> Iterator[None]:
    """As `define`, on another core, for a new file that nobody else sees yet. `require` waits for them."""

    def work() -> None:
        with session.sibling() as other, other.transaction():
            define(other)

    with ThreadPoolExecutor(1) as pool:
        session.coming_views = defining = pool.submit(work)
        yield
        defining.result()


def require(session: Session, *families: str) -> None:
    """Make sure that the views of these families exist."""
    if session.coming_views:
        session.coming_views.result()
        session.coming_views = None
        session.run("COMMIT; BEGIN")  # A transaction does not see what was made after its start.
    wanted = set(families)
    for family in reversed(FAMILIES):
        if family.name in wanted:
            wanted.update([family.home, *family.builds_on])
    if wanted & {"cases", "compare"}:  # These span every family.
        wanted.update(scripts.LAYERS[:-1])
    for script in scripts.definitions(wanted.intersection(session.missing_layers)):
        session.connection.execute(_unbound(scripts.text(script)))
    session.missing_layers = [layer for layer in session.missing_layers if layer not in wanted]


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


def _unbound(script: str) -> str:
    """Checking a view against those below it costs far more than creating it, and its first use checks it anyway."""
    return re.sub(r"^(CREATE OR REPLACE VIEW \w+) AS", r"\1 WITH (defer_binding) AS", script, flags=re.M)
