"""Opening a warehouse file: waiting for its lock, checking its format, and writing to it safely."""

import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import duckdb

from warphouse import settings
from warphouse.errors import WarehouseError
from warphouse.families import DERIVED
from warphouse.options import command_line
from warphouse.outputs import name_if_free, staged_database
from warphouse.results import literal
from warphouse.store import derived, locks, ownership, prebuilt, schema
from warphouse.store.renaming import Renaming
from warphouse.store.session import Session

T = TypeVar("T")

_QUICKLY_COPIED_BYTES = 50 * 2**20
_LOCKED = re.compile(r"Could not set lock|Unique file handle conflict|being used by another process|already open")


@dataclass(frozen=True)
class WarehouseFile:
    path: Path
    wait: float = settings.WAIT_SECONDS
    notify: Callable[[str], None] = lambda notice: None

    def exists(self) -> bool:
        return self.path.exists()

    def require(self) -> None:
        if not self.exists():
            raise WarehouseError(f"there is no warehouse at {self.path}. Ingest some files, or name another with --db.")
        if not self.path.is_file():
            raise WarehouseError(f"{self.path} is not a file, so it is no warehouse.")

    @contextmanager
    def reading_or_empty(self) -> Iterator[Session]:
        """As `reading`, but where there is no file, what a new one would hold."""
        with (self if self.exists() else replace(self, path=prebuilt.path())).reading() as session:
            yield session

    @contextmanager
    def reading(self, *, allow_files: bool = False) -> Iterator[Session]:
        """A session that answers with the installed views, whatever the file's age, and never changes the file."""
        with self.failures(), Session() as session:
            session.renamed = self.attach_current(session, "warehouse")
            if not allow_files:
                session.forbid_files()
            session.run("USE warehouse")
            yield session

    def attach_current(self, session: Session, alias: str, needs: Collection[str] = ()) -> Renaming:
        """Attach the file for reading, or an upgraded copy of it where it is older or stale.

        `needs` are the derived tables that are worth storing in a copy. Gives the names of our objects there.
        """
        version, tables = self.attach(session, alias, read_only=True)
        if schema.is_current(session, alias, version, tables):
            return ownership.recorded_renaming(session, alias)
        original, copy = self.path.resolve(), replace(self, path=session.temporary_folder() / "upgraded.duckdb")
        if original.stat().st_size > _QUICKLY_COPIED_BYTES:
            cure = command_line(self.path, "sql", "--write", "SELECT 1")
            self.notify(f"{self.path} is out of date, so it is read through an upgraded copy. To upgrade it: {cure}")
        for suffix in ("", ".wal"):
            if Path(f"{original}{suffix}").exists():
                shutil.copyfile(f"{original}{suffix}", f"{copy.path}{suffix}")
        self.detach(session, alias)
        copy._write_in_place(lambda _: None, Session.forbid_files, needs)
        copy.attach(session, alias, read_only=True)
        return ownership.recorded_renaming(session, alias)

    def write(self, work: Callable[[Session], T], prepare: Callable[[Session], None] = Session.forbid_files) -> T:
        """Do `work` in one transaction, creating or upgrading the file first. `prepare` settles file access."""
        with self.failures():
            if not self.exists():
                self._set_orphaned_log_aside()
                with staged_database(self.path) as staged:
                    shutil.copyfile(prebuilt.path(), staged)
                    with Session() as session:
                        result = replace(self, path=staged)._transact(session, work, prepare)
                        session.run("CHECKPOINT warehouse")  # Closing would hide a failure, and the log stays behind.
                    if name_if_free(staged, self.path.resolve()):
                        return result
            return self._write_in_place(work, prepare)

    def attach(self, session: Session, alias: str, *, read_only: bool) -> tuple[int, list[str]]:
        """Attach the file once its lock is free, and give its format version and the names of its tables."""
        self.require()
        options = "TYPE duckdb, READ_ONLY" if read_only else "TYPE duckdb"
        deadline = time.monotonic() + self.wait
        session.before_closing.append(lambda: locks.protect_readers(self.path))
        while True:
            before = self.path.stat().st_ino
            try:
                with locks.opening(self.path):
                    session.run(f"ATTACH {literal(self.path.resolve())} AS {alias} ({options})")
            except (duckdb.Error, locks.OpenForWritingError) as error:
                if isinstance(error, duckdb.Error) and not _LOCKED.search(str(error)):
                    raise self._unusable(error) from error
                if time.monotonic() >= deadline:
                    raise self._locked(error) from error
                time.sleep(0.02 + os.urandom(1)[0] / 4000)  # Jitter keeps waiters from colliding in step.
                continue
            if self.path.stat().st_ino == before:
                tables = ownership.table_names(session, alias)
                return self._version(session, alias, tables), tables
            session.run(f"DETACH {alias}")  # `compact` replaced the file while it was being opened.

    def detach(self, session: Session, alias: str) -> None:
        locks.protect_readers(self.path)
        session.run(f"DETACH {alias}")

    @contextmanager
    def failures(self) -> Iterator[None]:
        """Report what DuckDB or the disk refuses as a failure of this file."""
        try:
            yield
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.PermissionException as error:
            cause = f"a view or macro in {self.path} tried to use a local file, which only `warphouse sql` allows"
            raise WarehouseError(f"{cause}: {_first_line(error)}") from error
        except (duckdb.Error, OSError) as error:
            if "KeyboardInterrupt" in str(error):  # It struck while DuckDB was calling into Python.
                raise KeyboardInterrupt from None
            raise self._unusable(error) from error

    def _write_in_place(
        self, work: Callable[[Session], T], prepare: Callable[[Session], None], stored: Collection[str] = DERIVED
    ) -> T:
        with Session() as session:
            result = self._transact(session, work, prepare, stored)
            self._checkpoint(session)
            return result

    def _transact(
        self,
        session: Session,
        work: Callable[[Session], T],
        prepare: Callable[[Session], None],
        stored: Collection[str] = DERIVED,
    ) -> T:
        version, _ = self.attach(session, "warehouse", read_only=False)
        # A COMMIT that also checkpoints could fail after taking effect.
        session.run("SET checkpoint_threshold = '1000 TB'")
        upgrade = None if schema.has_our_views(session, "warehouse", version) else schema.Upgrade(session, version)
        prepare(session)
        session.run("USE warehouse")
        with session.transaction():
            if upgrade:
                upgrade.apply()
            session.renamed = ownership.recorded_renaming(session, "warehouse")
            derived.catch_up(session, stored)
            result = work(session)
            session.run("USE warehouse")
            derived.catch_up(session)  # The work may have edited a registry.
        for notice in upgrade.notices if upgrade else ():
            self.notify(notice)
        return result

    def _checkpoint(self, session: Session) -> None:
        """Move what was committed from the log into the file. Closing would do it too, but hide a failure."""
        try:
            session.run("CHECKPOINT warehouse")
        except duckdb.Error as error:
            self.notify(
                f"the change is saved, but part of it is still in {self.path}.wal. Keep that beside the warehouse "
                f"until the next write moves it in. The cause: {_first_line(error)}"
            )

    def _set_orphaned_log_aside(self) -> None:
        """DuckDB would take the log of a warehouse that was moved or deleted for that of the new one."""
        log = Path(f"{self.path.resolve()}.wal")
        if log.exists() and not self.exists():
            aside = log.with_name(f"{log.name}.orphaned-{os.urandom(4).hex()}")
            with suppress(FileNotFoundError):  # Another writer has moved it.
                log.rename(aside)
                self.notify(
                    f"{log.name} was left by an earlier warehouse of this name, and was renamed to {aside.name}. "
                    "If you moved that warehouse, put this beside it as its .wal, as it holds its last changes."
                )

    def _version(self, session: Session, alias: str, tables: list[str]) -> int:
        version = session.value(f"SELECT version FROM {alias}._format") if "_format" in tables else None
        if not isinstance(version, int):
            raise WarehouseError(f"{self.path} is a DuckDB database, but not a warphouse warehouse.")
        if version > schema.current_version():
            raise WarehouseError(
                f"{self.path} has format version {version}, and this warphouse knows up to "
                f"{schema.current_version()}. Install a newer warphouse."
            )
        return version

    def _unusable(self, error: Exception) -> WarehouseError:
        if "not a valid DuckDB database" in str(error):
            return WarehouseError(f"{self.path} is not a warehouse: it is no DuckDB database.")
        damaged = re.search(r"Corrupt|checksum|Could not read enough bytes|Serialization", str(error))
        return WarehouseError(f"{self.path} {'is damaged' if damaged else 'cannot be used'}: {_first_line(error)}")

    def _locked(self, error: Exception) -> WarehouseError:
        holder = re.search(r"held in (.*?\(PID \d+\))", str(error))
        return WarehouseError(
            f"{self.path} is still locked by {holder[1] if holder else 'another connection'} after {self.wait:g} s. "
            "Close it there, or allow more time with --wait."
        )


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
