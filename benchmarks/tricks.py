"""Whether each use of a second thread pays, on a first small ingest: python benchmarks/tricks.py."""

import tempfile
from pathlib import Path

from measure import best, python, show

# Each is run in the child before the command, and turns one trick off.
WITHOUT = {
    "Views built on a second thread": """
import contextlib
from warphouse.store import views

@contextlib.contextmanager
def defined_first(session):
    with session.transaction():
        views.define(session)
    yield

views.defined_meanwhile = defined_first
""",
    "Readers imported on a second thread": """
from warphouse.api import base, storage

base.import_readers_meanwhile = storage.import_readers_meanwhile = lambda: None
""",
}


def main(folder: Path) -> None:
    table, database = folder / "tiny.csv", folder / "first.duckdb"
    table.write_text("subject,metric,value\nsynthetic,time,1\n")

    def ingest(patch: str) -> list[str | Path]:
        # Every side imports the same modules before it starts, so that only the trick differs.
        code = f"import gc; gc.set_threshold(200_000)\nimport warphouse.api\n{patch}"
        return [*python(f"{code}\nfrom warphouse.__main__ import run\nrun()"), "ingest", table, "--db", database]

    commands = [ingest(patch) for patch in ("", *WITHOUT.values())]
    with_both, *others = best(*commands, rounds=9, prepare=lambda: database.unlink(missing_ok=True))
    for trick, without in zip(WITHOUT, others, strict=True):
        show(trick, with_both, "the same ingest without it", without)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
