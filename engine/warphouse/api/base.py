"""What every method needs: the workspace, and a way to give its rows."""

import os
from collections.abc import Callable, Mapping, Sequence, Sized
from pathlib import Path
from typing import Generic, Self, TypeVar

from warphouse.api.workspace import Workspace
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike
from warphouse.ingest.request import Request
from warphouse.options import ReadOptions, warehouse_path
from warphouse.results import Query, Rows
from warphouse.settings import WAIT_SECONDS
from warphouse.store.file import WarehouseFile
from warphouse.store.session import Session

R = TypeVar("R", bound=Sized)


class Base(Generic[R]):
    def __init__(
        self,
        path: PathLike | None = None,
        *,
        wait: float = WAIT_SECONDS,
        notify: Callable[[str], None] | None = None,
        reading: ReadOptions | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
        protected: list[Path] | None = None,
        settings: PathLike | bool | None = None,
    ) -> None:
        self.path = warehouse_path(path)
        self._notify = notify or _log
        self._file = WarehouseFile(self.path, wait, self._notify)
        protected = [] if protected is None else protected
        protected += [self.path, Path(f"{self.path}.wal")]
        request = Request(reading or ReadOptions(), progress=progress)
        self._workspace = Workspace(self._file, self._notify, request, protected, settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """There is nothing to release, as no method leaves the file open."""

    def _deliver(self, session: Session, query: Query) -> R:
        raise NotImplementedError

    def _converted(self, rows: Rows) -> R:
        """As `_deliver`, for the rows of an answer."""
        raise NotImplementedError

    def _some(self, session: Session, query: Query, or_else: str) -> R:
        if not len(result := self._deliver(session, query)):
            raise UsageError(or_else)
        return result


def many(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def as_labels(labels: Mapping[str, str] | None) -> dict[str, str]:
    return {str(name): str(value) for name, value in (labels or {}).items()}


def flattened(paths: Sequence[PathLike | Sequence[PathLike]]) -> list[PathLike]:
    return [path for each in paths for path in ([each] if isinstance(each, str | os.PathLike) else each)]


def _log(notice: str) -> None:
    import logging

    logging.getLogger("warphouse").warning("%s", notice)
