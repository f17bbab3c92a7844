"""What every method needs: the file, a way to report notices, and runs that may be stored or paths."""

import os
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Generic, Self, TypeVar

from warphouse.analyses import catalog
from warphouse.errors import UsageError, listed, unknown
from warphouse.ingest import steps
from warphouse.ingest.inputs import STANDARD_INPUT, PathLike, arguments
from warphouse.ingest.request import Request
from warphouse.options import ReadOptions, warehouse_path
from warphouse.results import Query
from warphouse.settings import WAIT_SECONDS, Settings
from warphouse.store import overlay, runs, schema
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
        self._settings_file = settings
        self.path = warehouse_path(path)
        self._notify = notify or _log
        self._file = WarehouseFile(self.path, wait, self._notify)
        self._request = Request(reading or ReadOptions(), progress=progress)
        # No output may be written over these.
        self._protected = [] if protected is None else protected
        self._protected += [self.path, Path(f"{self.path}.wal")]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """There is nothing to release, as no method leaves the file open."""

    @property
    def _settings(self) -> Settings:
        """Read afresh each time, so that a notebook follows edits to the file. The caller reports its notices."""
        from warphouse.settings_file import load

        return load(self._settings_file)

    def _deliver(self, session: Session, query: Query) -> R:
        raise NotImplementedError

    def _some(self, session: Session, query: Query, or_else: str) -> R:
        if not len(result := self._deliver(session, query)):
            raise UsageError(or_else)
        return result

    @staticmethod
    def _one_run(argument: PathLike, names: list[str]) -> str:
        if len(names) != 1:
            raise UsageError(f"{argument} holds the runs {listed(names)}. Ingest it, and name one of them.")
        return names[0]

    @contextmanager
    def _family(self, family: str, *wanted: PathLike) -> Iterator[tuple[Session, list[str]]]:
        """As `_opened`, where each argument must be one run of its own that holds results of this family."""
        with self._opened(wanted) as (session, found):
            for argument, names in zip(wanted, found, strict=True):
                catalog.require_family(session, self._one_run(argument, names), family)
            names = [name for (name,) in found]
            if len(set(names)) < len(names):
                raise UsageError(f"both sides are the run '{names[0]}'. Name two different runs.")
            yield session, names

    @contextmanager
    def _opened(
        self, wanted: Sequence[PathLike], *, fingerprint: bool = False, besides: Sequence[str] = ()
    ) -> Iterator[tuple[Session, list[list[str]]]]:
        """A session in which each argument is a list of runs. Paths are read into memory, beside the stored runs.

        The stored runs named in `besides` are then there too, as far as they hold results of the same families.
        """
        with self._found(wanted, fingerprint, besides) as (session, found):
            steps.use(session, self._request.reading.step, [name for names in found for name in names])
            yield session, found

    @contextmanager
    def _found(
        self, wanted: Sequence[PathLike], fingerprint: bool, besides: Sequence[str]
    ) -> Iterator[tuple[Session, list[list[str]]]]:
        if not wanted:
            with self._file.reading() as session:
                yield session, []
            return
        with self._file.failures(), Session() as session:
            stored: list[str] = []
            if has_file := self._file.exists():
                version = self._file.attach(session, "warehouse", read_only=True)
            session.forbid_files()
            if has_file:
                stored = runs.names(session, "warehouse")
            wanted = self._with_latest(wanted, stored)
            is_stored = [self._is_stored(argument, stored) for argument in wanted]
            names = [str(argument) for argument, kept in zip(wanted, is_stored, strict=True) if kept]
            if all(is_stored):
                self._file.use_for_reading(session, version)
                yield session, [[name] for name in names]
                return
            schema.create_scratch(session)
            if has_file:
                source = overlay.current_tables(session, "warehouse", version)
                runs.copy_registries(session, source)
                runs.copy(session, source, {name: name for name in names})
                if not besides:
                    self._file.detach(session, "warehouse")
            paths = [argument for argument, kept in zip(wanted, is_stored, strict=True) if not kept]
            read = iter(self._read_in_memory(session, paths, set(names), fingerprint))
            if besides:
                runs.copy_related(session, source, besides)
                self._file.detach(session, "warehouse")
            yield session, [[str(each)] if kept else next(read) for each, kept in zip(wanted, is_stored, strict=True)]

    @staticmethod
    def _may_be_path(argument: PathLike) -> bool:
        # A run's name may be any text, on which Path.exists can raise.
        return not isinstance(argument, str) or argument == STANDARD_INPUT or os.path.exists(argument)  # noqa: PTH110

    def _with_latest(self, wanted: Sequence[PathLike], stored: list[str]) -> list[PathLike]:
        """`latest` names the newest run, unless a stored run or a path has that name."""
        if not stored or "latest" in stored or self._may_be_path("latest"):
            return list(wanted)
        return [stored[-1] if argument == "latest" else argument for argument in wanted]

    def _is_stored(self, argument: PathLike, stored: list[str]) -> bool:
        if not isinstance(argument, str):
            return False
        is_path = self._may_be_path(argument)
        if argument in stored:
            if is_path:
                self._notify(f"'{argument}' means the stored run; write ./{argument} for the path")
            return True
        if not is_path:
            error = unknown("run or file", argument, stored)
            raise error if self._file.exists() else UsageError(f"{error} There is no warehouse at {self.path}.")
        return False

    def _read_in_memory(
        self, session: Session, paths: list[PathLike], taken: set[str], fingerprint: bool
    ) -> list[list[str]]:
        from warphouse.ingest.loader import load

        with arguments(paths, self.path) as found:
            for index, argument in enumerate(found):
                name, copy = argument.run, 1
                while name in taken:
                    name = f"{argument.run} ({(copy := copy + 1)})"
                taken.add(name)
                found[index] = replace(argument, run=name)
            fingerprint = fingerprint or any(len(argument.files) > 1 for argument in found)
            request = replace(self._request, reading=replace(self._request.reading, fingerprint=fingerprint))
            with session.transaction():
                loaded = load(session, found, request)
        self._protected += [Path(outcome.path) for outcome in loaded.outcomes if outcome.reader]
        for notice in loaded.told("`ingest` keeps all in the view notices"):
            self._notify(notice)
        return loaded.runs

    def _announced_settings(self) -> Settings:
        settings = self._settings
        if settings.path:
            self._notify(f"following {settings.path}")
        for notice in settings.notices:
            self._notify(notice)
        return settings


def many(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def flattened(paths: Sequence[PathLike | Sequence[PathLike]]) -> list[PathLike]:
    return [path for each in paths for path in ([each] if isinstance(each, str | os.PathLike) else each)]


def _log(notice: str) -> None:
    import logging

    logging.getLogger("warphouse").warning("%s", notice)
