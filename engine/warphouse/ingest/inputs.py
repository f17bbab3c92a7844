"""Which files the arguments mean, what each is called in the warehouse, and which run it belongs to."""

import hashlib
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from warphouse.errors import InputError
from warphouse.settings import EXPORT_HEADING

PathLike = str | os.PathLike[str]
STANDARD_INPUT = "-"


@dataclass(frozen=True)
class InputFile:
    path: Path
    # As the user would type it, for messages; as stored; and as what tells it from a namesake elsewhere.
    shown: str
    stored: str
    origin: str
    # Whether it was named, and so must be read, or was found in a directory.
    named: bool
    skipped_because: str | None = None


@dataclass(frozen=True)
class Argument:
    run: str
    origin: str
    shown: str
    files: list[InputFile]


@contextmanager
def arguments(paths: Sequence[PathLike], warehouse: Path) -> Iterator[list[Argument]]:
    """Standard input and pipes are copied to temporary files, which last as long as the block."""
    typed = [os.fspath(path) for path in paths]
    places, names = list(map(_place, typed)), run_names(typed)
    stored = _distinct(places, lambda place, depth: _relative(place) or _tail(place, depth))
    with ExitStack() as cleanup:
        found = []
        for shown, place, name, stored_as in zip(typed, places, names, stored, strict=True):
            path = _readable(shown, cleanup)
            shown = "standard input" if shown == STANDARD_INPUT else shown
            if path.is_dir():
                # A view's directory lies one level down, and a run's two.
                if export := next(filter(_is_export, [path, *path.resolve().parents[:2]]), None):
                    raise InputError(shown, _not_from_export(export))
                files = list(_walk(path, place, stored_as, warehouse, set()))
            elif _is_warehouse(path, warehouse):
                raise InputError(shown, "this is the warehouse itself, not an input")
            else:
                files = [InputFile(path, _text(shown), _text(stored_as), _origin(place), named=True)]
            found.append(Argument(_text(name), _origin(place), _text(shown), files))
        yield found


def run_names(paths: Sequence[PathLike]) -> list[str]:
    places = list(map(_place, paths))
    stems = {place: _without_suffix(place) for place in places}
    uses = Counter(stems.values())
    # Only the suffix tells a.csv from a.json. Their stem still counts as taken.
    named = [place if uses[stems[place]] > 1 else stems[place] for place in places]
    return _distinct([*named, *stems.values()], _tail)[: len(named)]


def _place(path: PathLike) -> Path:
    return Path(os.path.normpath(Path("stdin" if path == STANDARD_INPUT else path).absolute()))


def _readable(shown: str, cleanup: ExitStack) -> Path:
    path = Path(shown)
    if shown != STANDARD_INPUT:
        if not shown or not os.path.exists(shown):  # noqa: PTH110 - Path.exists raises on a name that is too long.
            hint = ". `warphouse merge` reads an export in a bucket" * shown.startswith("s3:/")
            raise InputError(shown, f"there is no such file or directory{hint}")
        if not path.is_fifo():
            if path.is_file() or path.is_dir():
                return path
            raise InputError(shown, "this is neither a file nor a directory")
    spooled = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="warphouse-"))) / "input"
    try:
        with spooled.open("wb") as copy:
            stream = sys.stdin.buffer if shown == STANDARD_INPUT else cleanup.enter_context(path.open("rb"))
            shutil.copyfileobj(stream, copy)
    except OSError as error:
        raise InputError(shown, f"cannot be copied to a temporary file: {error.strerror}") from error
    return spooled


def _walk(directory: Path, place: Path, stored: str, warehouse: Path, seen: set[Path]) -> Iterator[InputFile]:
    seen.add(directory.resolve())
    try:
        entries = sorted(directory.iterdir())
    except OSError as error:
        raise InputError(str(directory), f"cannot be listed: {error.strerror}") from error
    for entry in entries:
        stored_as = entry.name if stored == "." else f"{stored}/{entry.name}"
        # Merely opening and closing the warehouse would drop this process's lock on it.
        if _is_warehouse(entry, warehouse) or _is_companion(entry):
            continue
        reason: str | None
        if entry.name.startswith("."):
            reason = "it is hidden"
        elif entry.is_dir() and _is_export(entry):
            reason = _not_from_export(entry)
        elif entry.is_dir():
            if entry.resolve() not in seen:
                yield from _walk(entry, place / entry.name, stored_as, warehouse, seen)
            continue
        else:
            reason = None if entry.is_file() else "it is not a regular file"
        yield InputFile(entry, _text(str(entry)), _text(stored_as), _origin(place / entry.name), False, reason)


def _is_export(directory: Path) -> bool:
    try:
        with (directory / "README.md").open(encoding="utf-8", errors="replace") as readme:
            return readme.read(len(EXPORT_HEADING)) == EXPORT_HEADING
    except OSError:
        return False


def _not_from_export(export: Path) -> str:
    command = shlex.join(["warphouse", "merge", os.path.relpath(export)])
    return f"these are an export's files, which would lose their dates and labels here. Read them back with: {command}"


def _is_companion(path: Path) -> bool:
    """Whether it only goes with other files: asv's descriptions, or NVBench's out.json-bin/0.bin beside out.json."""
    if path.name == "machine.json":
        return (path.parent.resolve().parent / "benchmarks.json").is_file()
    if path.name == "benchmarks.json":
        return any(path.parent.glob("*/machine.json"))
    owner = re.fullmatch(r"(.+?)(-freqs)?-bin", path.parent.name)
    if not (owner and re.fullmatch(r"\d+\.bin", path.name)):
        return False
    return any((path.parent.parent / name).is_file() for name in (owner[1], f"{owner[1]}.gz"))


def _is_warehouse(path: Path, warehouse: Path) -> bool:
    own = (warehouse, Path(f"{warehouse}.wal"))
    return path.exists() and any(each.exists() and path.samefile(each) for each in own)


def _distinct(places: list[Path], name: Callable[[Path, int], str]) -> list[str]:
    """A name for each place, with as many of its parents as it takes to differ from the others."""
    depths = dict.fromkeys(places, 1)
    while True:
        names = {place: name(place, depth) for place, depth in depths.items()}
        uses = Counter(names.values())
        growing = [place for place in depths if uses[names[place]] > 1 and depths[place] < len(place.parts)]
        if not growing:
            return [names[place] for place in places]
        for place in growing:
            depths[place] += 1


def _without_suffix(place: Path) -> Path:
    return place if place.is_dir() else place.with_name(Path(place.name.removesuffix(".gz") or place.name).stem)


def _tail(place: Path, depth: int) -> str:
    return "/".join(place.parts[1:][-depth:]) or "root"


def _relative(place: Path) -> str | None:
    """The path from the working directory, unless that leaves it or leads through a home directory."""
    here, home = Path.cwd(), Path.home()
    if not place.is_relative_to(here) or (place.is_relative_to(home) and not here.is_relative_to(home)):
        return None
    return None if here == Path(here.anchor) else place.relative_to(here).as_posix()


def _origin(place: Path) -> str:
    return hashlib.sha256(os.fsencode(_relative(place) or place)).hexdigest()[:16]


def _text(name: str) -> str:
    """File names need not be valid Unicode, but stored text must be."""
    return os.fsencode(name).decode(errors="replace")
