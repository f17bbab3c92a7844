"""An empty warehouse, from which new ones and upgrades are copied, as creating all the views takes a second.

A wheel carries it. A checkout builds it on first use, and again after a change in sql/.
"""

import os
import shutil
from pathlib import Path

from warphouse.outputs import cache_folder, staged_database
from warphouse.results import literal
from warphouse.store import comments, derived, ownership, scripts
from warphouse.store.session import Session

FOLDER = Path(__file__).resolve().parents[1] / "prebuilt"


def path() -> Path:
    name = f"empty-{scripts.digest([*scripts.migrations(), *scripts.sources()])[:16]}.duckdb"
    if (FOLDER / name).exists():
        return FOLDER / name
    target = (FOLDER if os.access(FOLDER.parent, os.W_OK) else cache_folder()) / name
    if not target.exists():
        _build(target)
    return target


def copy_into(session: Session, database: str) -> None:
    """Make an empty database in memory an empty warehouse, under the session's names for our objects."""
    if session.renamed.names:
        _install(session, database)
    else:
        session.run(f"ATTACH {literal(path())} AS prebuilt (TYPE duckdb, READ_ONLY)")
        session.run(f"COPY FROM DATABASE prebuilt TO {database}; DETACH prebuilt")


def attach_scratch(session: Session) -> None:
    """Attach a copy as `scratch`. Nothing is written to it: its rows stay in memory, and end with the session."""
    copy = shutil.copyfile(path(), session.temporary_folder() / "scratch.duckdb")
    session.run(f"""
        PRAGMA disable_checkpoint_on_shutdown;
        SET checkpoint_threshold = '1000 TB';
        SET enable_optimistic_write = false;
        ATTACH {literal(copy)} AS scratch (TYPE duckdb, RECOVERY_MODE no_wal_writes);
        USE scratch""")


def _build(target: Path) -> None:
    with staged_database(target) as staged:
        with Session() as session:
            session.create_database(staged, "warehouse")
            _install(session, "warehouse")
            session.run("CHECKPOINT warehouse")
        staged.replace(target)
    for earlier in set(target.parent.glob("empty-*.duckdb")) - {target}:
        earlier.unlink(missing_ok=True)


def _install(session: Session, database: str) -> None:
    session.run(f"USE {database}")
    with session.transaction():
        every = [*scripts.migrations(), *scripts.definitions()]
        for script in every:
            session.run(scripts.text(script))
        ownership.record(session)
        derived.record(session)
        comments.write(session, every)
