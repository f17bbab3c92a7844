"""Where questions are asked: a warehouse file, with the paths that stand in for runs."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from warphouse.analyses import catalog
from warphouse.errors import UsageError, listed, unknown
from warphouse.families import DERIVED, OF_CASES, OF_LABELS
from warphouse.ingest import steps
from warphouse.ingest.inputs import STANDARD_INPUT, PathLike, arguments
from warphouse.ingest.request import Request
from warphouse.settings import Settings
from warphouse.store import derived, prebuilt, repeats, runs
from warphouse.store.file import WarehouseFile
from warphouse.store.renaming import Renaming
from warphouse.store.session import Session

if TYPE_CHECKING:
    from warphouse.ingest.loader import Loaded

# For each argument, its runs.
Found = list[list[str]]


@dataclass(frozen=True)
class Workspace:
    """Where a method takes `needs`, those are the derived tables that are worth storing for a path or an older file."""

    file: WarehouseFile
    notify: Callable[[str], None]
    request: Request
    # No output may be written over these.
    protected: list[Path]
    settings_file: PathLike | bool | None

    @property
    def step(self) -> str | None:
        return self.request.reading.step

    def settings(self, *, announced: bool = False) -> Settings:
        """Read afresh each time, so that a notebook follows edits to the file."""
        from warphouse.settings_file import load

        settings = load(self.settings_file)
        for notice in [f"following {settings.path}", *settings.notices] if announced and settings.path else ():
            self.notify(notice)
        return settings

    @contextmanager
    def family(
        self, family: str, *wanted: PathLike, needs: Collection[str] = ()
    ) -> Iterator[tuple[Session, list[str]]]:
        """As `opened`, where each argument must be one run of its own that holds results of this family."""
        with self.opened(wanted, needs) as (session, found):
            names = [one_run(argument, own) for argument, own in zip(wanted, found, strict=True)]
            for name in names:
                catalog.require_family(session, name, family)
            if len(set(names)) < len(names):
                raise UsageError(f"both sides are the run '{names[0]}'. Name two different runs.")
            yield session, names

    @contextmanager
    def opened(self, wanted: Sequence[PathLike], needs: Collection[str] = OF_CASES) -> Iterator[tuple[Session, Found]]:
        """A session in which each argument is a list of runs."""
        with self.session(wanted, needs, of_stored=not wanted) as session:
            yield session, self.resolve(session, wanted, needs)

    @contextmanager
    def session(self, wanted: Sequence[PathLike], needs: Collection[str], *, of_stored: bool) -> Iterator[Session]:
        """A session on the stored runs, if there are any, in which `resolve` can then find these arguments."""
        if of_stored:
            self.file.require()
        if has_paths := any(map(may_be_path, wanted)) or not self.file.exists():
            from warphouse.parsing import encodings

            encodings.start_loading()
        with self.file.failures(), Session() as session:
            if has_paths:
                prebuilt.attach_scratch(session)
            if self.file.exists():
                session.renamed = self.file.attach_current(session, "warehouse", () if has_paths else needs)
                session.run("USE warehouse")
            session.forbid_files()
            yield session

    def resolve(
        self,
        session: Session,
        wanted: Sequence[PathLike],
        needs: Collection[str],
        *,
        fingerprint: bool = False,
        related: Callable[[Found], list[str]] | None = None,
    ) -> Found:
        """Where some arguments are paths, the session moves into memory, and takes the stored ones along.

        It also takes the stored runs that `related` then names.
        """
        stored = runs.names(session)
        named = with_latest(wanted, stored)
        for argument in (each for each in named if each in stored and may_be_path(each)):
            self.notify(f"'{argument}' means the stored run; write ./{argument} for the path")
        found = [self.runs_named(session, argument, stored) for argument in named]
        if not all(found):
            self._read_in_memory(session, wanted, found, needs, fingerprint, related if stored else None)
        steps.check(session, self.step, [name for names in found for name in names])
        return found

    @staticmethod
    def is_in_memory(session: Session) -> bool:
        """After `resolve`, such a session holds no lock on the file."""
        return session.database() == "scratch"

    def runs_named(self, session: Session, argument: PathLike, stored: list[str]) -> list[str]:
        """A path has none. A stored name wins over a path, and a path over a commit, tag or branch."""
        if argument in stored:
            return [str(argument)]
        if may_be_path(argument):
            return []
        from warphouse.analyses.revisions import runs_of
        from warphouse.checkout import shallow_hint

        if self.file.exists() and (found := runs_of(session, str(argument), self.notify)):
            return found
        hint = shallow_hint() if self.file.exists() else f" There is no warehouse at {self.file.path}."
        raise UsageError(f"{unknown('run or file', str(argument), stored)}{hint}")

    def _read_in_memory(
        self,
        session: Session,
        wanted: Sequence[PathLike],
        found: Found,
        needs: Collection[str],
        fingerprint: bool,
        related: Callable[[Found], list[str]] | None,
    ) -> None:
        """Fills in the arguments that have no runs yet."""
        from warphouse.ingest.loader import load

        taken = [name for names in found for name in names]
        unread = [place for place, names in enumerate(found) if not names]
        has_file, stored_as, session.renamed = not self.is_in_memory(session), session.renamed, Renaming()
        session.run("USE scratch")
        if has_file:
            runs.copy_registries(session, "warehouse", stored_as)
            runs.copy(session, "warehouse", {name: name for name in taken})
            repeats.copy(session, "warehouse", {name: name for name in taken})
            if not related:
                self.file.detach(session, "warehouse")

        def derive(loaded: "Loaded") -> None:
            for place, names in zip(unread, loaded.runs, strict=True):
                found[place] = names
                session.read_runs.update(names)
            if related:
                derived.fill(session, OF_LABELS, OF_LABELS)
                runs.copy(session, "warehouse", {name: name for name in related(found)})
            derived.fill(session, DERIVED, needs)

        with arguments([wanted[place] for place in unread], self.file.path) as given:
            for index, argument in enumerate(given):
                name, copy = argument.run, 1
                while name in taken:
                    name = f"{argument.run} ({(copy := copy + 1)})"
                taken.append(name)
                given[index] = replace(argument, run=name)
            fingerprint = fingerprint or any(len(argument.files) > 1 for argument in given)
            reading = replace(self.request.reading, fingerprint=fingerprint)
            request = replace(self.request, reading=reading, keeps_names=True)
            with session.transaction():
                loaded = load(session, given, request, derive)
        if related:
            self.file.detach(session, "warehouse")
        self.protected.extend(Path(outcome.path) for outcome in loaded.outcomes if outcome.reader)
        for notice in loaded.told("`ingest` keeps all in the view notices"):
            self.notify(notice)


def may_be_path(argument: PathLike) -> bool:
    # A run's name may be any text, on which Path.exists can raise.
    return not isinstance(argument, str) or argument == STANDARD_INPUT or os.path.exists(argument)  # noqa: PTH110


def with_latest(wanted: Sequence[PathLike], stored: list[str]) -> list[PathLike]:
    """`latest` names the run that was measured last, unless a stored run or a path has that name."""
    if not stored or "latest" in stored or may_be_path("latest"):
        return list(wanted)
    return [stored[-1] if argument == "latest" else argument for argument in wanted]


def one_run(argument: PathLike, names: list[str]) -> str:
    if len(names) != 1:
        cure = "Ingest it, and name one of them" if may_be_path(argument) else "Name one of them"
        raise UsageError(f"{argument} holds the runs {listed(names)}. {cure}.")
    return names[0]
