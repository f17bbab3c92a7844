"""Where an export lies. Its files go by keys such as runs/run=a/data_0.parquet, and each appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from typing import Protocol

from warphouse.errors import UsageError
from warphouse.outputs import name_if_free, staging_path


class Place(Protocol):
    # For messages.
    shown: str

    def working(self, *, writes: bool) -> AbstractContextManager[Path]:
        """An empty folder for the files that come or go. Within the block, the place's failures are `UsageError`s."""

    def keys(self, folder: str) -> list[str]:
        """Of all files under it."""

    def fetch(self, key: str, path: Path) -> bool:
        """Gives whether there is such a file."""

    def put(self, key: str, path: Path) -> None:
        """The file at `path` may be gone afterwards."""

    def put_first(self, key: str, path: Path) -> bool:
        """Gives whether the key was free. Of several that try at once, one wins."""

    def remove(self, key: str) -> None: ...


class Directory:
    def __init__(self, path: str) -> None:
        self.shown, self._root = path, Path(path).resolve()

    @contextmanager
    def working(self, *, writes: bool) -> Iterator[Path]:
        # Only within one file system does a file move in one step.
        folder = staging_path((self._root if writes else Path(gettempdir())) / "export")
        try:
            folder.mkdir(parents=True)
            yield folder
        except OSError as error:
            raise UsageError(f"cannot {'write to' if writes else 'read'} {self.shown}: {error.strerror}") from error
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def keys(self, folder: str) -> list[str]:
        def fail(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise error

        top = os.fspath(self._root / folder)
        found = ((parent[len(top) :].replace(os.sep, "/"), names) for parent, _, names in os.walk(top, onerror=fail))
        return [f"{folder}{below}/{name}" for below, names in found for name in names]

    def fetch(self, key: str, path: Path) -> bool:
        try:
            shutil.copyfile(self._root / key, path)
        except FileNotFoundError:
            return False
        return True

    def put(self, key: str, path: Path) -> None:
        path.replace(self._made_room_for(key))

    def put_first(self, key: str, path: Path) -> bool:
        return name_if_free(path, self._made_room_for(key))

    def remove(self, key: str) -> None:
        (path := self._root / key).unlink(missing_ok=True)
        with suppress(OSError):  # It has other files.
            path.parent.rmdir()

    def _made_room_for(self, key: str) -> Path:
        (path := self._root / key).parent.mkdir(parents=True, exist_ok=True)
        return path
