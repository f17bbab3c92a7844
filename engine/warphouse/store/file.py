"""Opening a warehouse file: waiting for its lock, checking its format, and writing to it safely."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import duckdb

from warphouse import settings
from warphouse.errors import WarehouseError
from warphouse.outputs import staging_path
from warphouse.results import literal
from warphouse.store import schema
from warphouse.store.session import Session

T = TypeVar("T")

# DuckDB 1.4 and later open this storage version.
STORAGE_VERSION = "v1.4.0"
_LOCKED = re.compile(r"Could not set lock|Unique file handle conflict|being used by another process|already open")


@dataclass(frozen=True)
class WarehouseFile:
    path: Path
    wait: float = settings.WAIT_SECONDS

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
        with self.reading() if self.exists() else Session() as session:
            if not self.exists():
                schema.upgrade(session, 0)
            yield session

    @contextmanager
    def reading(self, *, allow_files: bool = False) -> Iterator[Session]:
        with self.failures(), Session() as session:
            self.attach_for_reading(session, "warehouse")
            session.run("USE warehouse")
            if not allow_files:
                session.forbid_files()
            yield session

    def attach_for_reading(self, session: Session, alias: str) -> None:
        if self.attach(session, alias, read_only=True) < schema.current_version():
            session.run(f"DETACH {alias}")
            self.write(lambda _: None)
            self.attach(session, alias, read_only=True)

    def write(
        self,
        work: Callable[[Session], T],
        prepare: Callable[[Session], None] = Session.forbid_files,
        *,
        asks_for_views: bool = False,
    ) -> T:
        """Do `work` in one transaction, creating or upgrading the file first. `prepare` settles file access.

        `asks_for_views` promises that the work calls `schema.require` before it uses a view.
        """
        with self.failures():
            if not self.exists():
                with self.staged() as staged:
                    with Session() as session:
                        create_database(session, staged, "warehouse")
                        result = _fill(session, work) if asks_for_views else _transact(session, 0, work, prepare)
                    if self._publish(staged):
                        return result
            with Session() as session:
                return _transact(session, self.attach(session, "warehouse", read_only=False), work, prepare)

    def attach(self, session: Session, alias: str, *, read_only: bool) -> int:
        """Attach the file once its lock is free, and return its format version."""
        self.require()
        options = "TYPE duckdb, READ_ONLY" if read_only else "TYPE duckdb"
        deadline = time.monotonic() + self.wait
        while True:
            before = self.path.stat().st_ino
            try:
                session.run(f"ATTACH {literal(self.path.resolve())} AS {alias} ({options})")
            except duckdb.Error as error:
                if not _LOCKED.search(str(error)):
                    raise self._unusable(error) from error
                if time.monotonic() >= deadline:
                    raise self._locked(error) from error
                time.sleep(0.02 + os.urandom(1)[0] / 4000)  # Jitter keeps waiters from colliding in step.
                continue
            if self.path.stat().st_ino == before:
                return self._version(session, alias)
            session.run(f"DETACH {alias}")  # `compact` replaced the file while it was being opened.

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A path beside the warehouse, cleared away afterwards."""
        staged = staging_path(self.path.resolve())
        staged.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield staged
        finally:
            for leftover in (staged, Path(f"{staged}.wal")):
                if leftover.exists():
                    leftover.unlink()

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

    def _version(self, session: Session, alias: str) -> int:
        # A view of this name could run anything, and file access is still open here.
        is_ours = session.value(
            """SELECT count(*) FROM system.main.duckdb_tables()
               WHERE database_name = $alias AND schema_name = 'main' AND table_name = '_format'""",
            alias=alias,
        )
        version = session.value(f"SELECT version FROM {alias}._format") if is_ours else None
        if not isinstance(version, int):
            raise WarehouseError(f"{self.path} is a DuckDB database, but not a warphouse warehouse.")
        if version > schema.current_version():
            raise WarehouseError(
                f"{self.path} has format version {version}, and this warphouse knows up to "
                f"{schema.current_version()}. Install a newer warphouse."
            )
        return version

    def _publish(self, staged: Path) -> bool:
        """Give a new file its name, unless another writer got there first."""
        target = self.path.resolve()
        try:
            target.hardlink_to(staged)
        except OSError:
            if target.exists():
                return False
            staged.rename(target)  # This file system has no hard links.
        return True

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


def create_database(session: Session, path: Path, alias: str) -> None:
    session.run(f"ATTACH {literal(path)} AS {alias} (TYPE duckdb, STORAGE_VERSION '{STORAGE_VERSION}')")


def _transact(session: Session, version: int, work: Callable[[Session], T], prepare: Callable[[Session], None]) -> T:
    prepare(session)
    session.run("USE warehouse")
    with session.transaction():
        if version < schema.current_version():
            schema.upgrade(session, version)
        result = work(session)
    session.run("CHECKPOINT warehouse")  # Closing would hide a failure here.
    return result


def _fill(session: Session, work: Callable[[Session], T]) -> T:
    session.run("USE warehouse")
    with schema.created_meanwhile(session), session.transaction():
        result = work(session)
    session.run("CHECKPOINT warehouse")
    return result


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
