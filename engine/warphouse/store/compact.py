"""Rewriting a warehouse without its free space."""

import glob
import shutil

from warphouse.store.file import WarehouseFile, create_database
from warphouse.store.session import Session


def compact(file: WarehouseFile) -> None:
    file.require()
    target = file.path.resolve()
    with file.failures(), file.staged() as staged, Session() as session:
        file.attach(session, "warehouse", read_only=False)
        # What a killed writer left: with the lock held, none is at work.
        for leftover in target.parent.glob(f".{glob.escape(target.name[:100])}.{'[0-9a-f]' * 12}.tmp*"):
            leftover.unlink(missing_ok=True)
        create_database(session, staged, "compacted")
        session.forbid_files()
        session.run("CHECKPOINT warehouse")
        session.run("COPY FROM DATABASE warehouse TO compacted")
        session.run("CHECKPOINT compacted")
        shutil.copymode(target, staged)
        # Both files stay locked until the old one is closed, which would remove the log of a writer to the new one.
        staged.replace(target)
        session.run("DETACH warehouse")
