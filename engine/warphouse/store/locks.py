"""Keeping a warehouse locked while several connections of one process have it open.

DuckDB takes a POSIX lock, which belongs to the process: closing any descriptor of the file drops it for all of them.
Linux also has locks that belong to one open file and last until that is closed. Each reader gets one of those too,
whether it is ours or a user's own connection. Other systems have only DuckDB's lock.
"""

import os
import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_ONE_AT_A_TIME = threading.Lock()


class OpenForWritingError(Exception):
    """This process is writing to the file, so merely opening and closing it would unlock it."""


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Open the file inside this block."""
    with _ONE_AT_A_TIME:
        if any(mode != os.O_RDONLY for _, mode in _descriptors(path)):
            raise OpenForWritingError
        protect_readers(path)
        yield
        protect_readers(path)


def protect_readers(path: Path) -> None:
    """Call this before closing the file. It gives every reader in this process a lock of its own."""
    if sys.platform == "linux":
        import fcntl

        # A `struct flock` for the whole file: type, whence, start, length and process.
        shared_lock = struct.pack("hhqqi4x", fcntl.F_RDLCK, os.SEEK_SET, 0, 0, 0)
        for descriptor, mode in _descriptors(path):
            if mode == os.O_RDONLY:
                with suppress(OSError):  # It was closed meanwhile, or the file system has no such locks.
                    fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, shared_lock)


def _descriptors(path: Path) -> list[tuple[int, int]]:
    """Those that this process has open on the file, each with its access mode."""
    found: list[tuple[int, int]] = []
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # The file is gone, or /proc is not mounted.
            file = path.stat()
            for descriptor in (int(entry.name) for entry in Path("/proc/self/fd").iterdir()):
                with suppress(OSError):  # It was closed meanwhile.
                    if os.path.samestat(os.fstat(descriptor), file):
                        found.append((descriptor, fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE))
    return found
