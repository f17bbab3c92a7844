"""Rewriting a warehouse without its free space."""

import shutil

from warphouse.outputs import staged_database, staging_leftovers
from warphouse.store.file import WarehouseFile
from warphouse.store.session import Session


def compact(file: WarehouseFile) -> None:
    file.require()
    target = file.path.resolve()
    with file.failures(), staged_database(target) as staged, Session() as session:
        file.attach(session, "warehouse", read_only=False)
        # What a killed writer left: with the lock held, none is at work.
        for leftover in staging_leftovers(target):
            leftover.unlink(missing_ok=True)
        session.create_database(staged, "compacted")
        session.forbid_files()
        session.run("CHECKPOINT warehouse")
        session.run("COPY FROM DATABASE warehouse TO compacted")
        session.run("CHECKPOINT compacted")
        shutil.copymode(target, staged)
        # Both files stay locked until the old one is closed, which would remove the log of a writer to the new one.
        staged.replace(target)
        session.run("DETACH warehouse")
