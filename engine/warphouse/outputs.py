"""Files that appear whole or not at all."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from warphouse.errors import UsageError


def staging_path(target: Path) -> Path:
    """A hidden, unused name beside `target`, so that renaming it is atomic."""
    return target.with_name(f"{_staging_prefix(target)}{os.urandom(6).hex()}.tmp")


@contextmanager
def staged_database(target: Path) -> Iterator[Path]:
    """A path for a database beside `target`, cleared away afterwards with its log."""
    staged = staging_path(target.resolve())
    staged.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield staged
    finally:
        for leftover in (staged, Path(f"{staged}.wal")):
            if leftover.exists():
                leftover.unlink()


def name_if_free(staged: Path, target: Path) -> bool:
    """Give a finished file its name, unless another writer got there first."""
    try:
        target.hardlink_to(staged)
    except OSError:
        if target.exists():
            return False
        staged.rename(target)  # This file system has no hard links.
    return True


def cache_folder() -> Path:
    """Raises RuntimeError for a user who has no home."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "warphouse"


def staging_leftovers(target: Path) -> list[Path]:
    """What killed commands left beside `target`."""
    return list(target.parent.glob(f"{glob.escape(_staging_prefix(target))}{'[0-9a-f]' * 12}.tmp*"))


def _staging_prefix(target: Path) -> str:
    # A file's name may have 255 bytes, and a character up to four.
    start = target.name[:100]
    return f".{start if len(os.fsencode(start)) <= 200 else start[:50]}."


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


def check_target(target: Path, protected: Iterable[Path]) -> None:
    """Refuse to write over the warehouse, any other database or an input."""
    for path in protected:
        if target.resolve() == path.resolve() or (target.exists() and path.exists() and target.samefile(path)):
            raise UsageError(f"{target} is the warehouse or an input, so it is not overwritten. Choose another name.")
    if target.is_dir():
        raise UsageError(f"{target} is a directory. Name a file.")
    if target.is_file() and is_database(target):
        raise UsageError(f"{target} is a DuckDB database, so it is not overwritten. Choose another name.")


@contextmanager
def whole_file(target: Path, protected: Iterable[Path]) -> Iterator[Path]:
    """Yield a path to write; it becomes `target` when the block succeeds."""
    check_target(target, protected)
    if target.exists() and not target.is_file():
        yield target  # A device or pipe, such as /dev/stdout, cannot be replaced.
        return
    final = target.resolve()
    staged = staging_path(final)
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        yield staged
        if final.exists():
            shutil.copymode(final, staged)
        with staged.open("rb+") as written:
            os.fsync(written.fileno())
        staged.replace(final)
    except OSError as error:
        raise UsageError(f"cannot write {target}: {error.strerror or error}") from error
    finally:
        if staged.exists():
            staged.unlink()
