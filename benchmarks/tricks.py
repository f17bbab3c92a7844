"""Whether each trick pays: the same command with it, and with it turned off."""

from pathlib import Path

import inputs
from measure import WARPHOUSE, Command, best, once, python, show

VIEWS_FIRST = """
@contextlib.contextmanager
def defined_first(session):
    with session.transaction():
        views.define(session)
    yield
views.defined_meanwhile = defined_first
"""
NOT_PINNED = "views.pinned = lambda *_: contextlib.nullcontext()"


def patched(patch: str, *arguments: str | Path) -> Command:
    # Every side imports the same modules before it starts, so that only the trick differs.
    start = "import contextlib, gc; gc.set_threshold(200_000)"
    code = f"{start}\nfrom warphouse.store import views\n{patch}\nfrom warphouse.__main__ import run\nrun()"
    return [*python(code), *arguments]


def main(folder: Path) -> None:
    table, database = inputs.table(folder / "table.csv", 10_000, 100), folder / "tricks.duckdb"
    ingests = (patched(patch, "ingest", table, "--db", database) for patch in ("", VIEWS_FIRST))
    both, views_first = best(*ingests, rounds=5, prepare=lambda: database.unlink(missing_ok=True))
    show("A first `ingest`, with views made on a second thread", both, "without", views_first)

    pair = [inputs.fossils(folder / f"{changed}.csv", 100, changed=changed) for changed in (False, True)]
    once([WARPHOUSE, "ingest", *pair, "--db", database])
    diffs = (patched(patch, "shaders", "diff", "False", "True", "--db", database) for patch in ("", NOT_PINNED))
    pinned, plain = best(*diffs)
    show("`shaders diff`, with its pairs in a temporary table", pinned, "without", plain)
