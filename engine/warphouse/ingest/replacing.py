"""Which stored files --replace takes away. It touches only the runs that the new input feeds."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from operator import eq

from warphouse.ingest.files import NewFile
from warphouse.ingest.inputs import InputFile
from warphouse.store.identity import HeldFile, held_files
from warphouse.store.session import Session


def swapped_runs(new_files: Sequence[NewFile]) -> list[str]:
    """The runs that are replaced whole. A table that names its runs replaces only its own earlier copy in them."""
    return sorted({run for new in new_files if not new.names_runs for run in new.stored.ids})


def old_copies(held: Sequence[HeldFile], file: InputFile, inputs: Sequence[InputFile]) -> list[HeldFile]:
    """The stored files that `file` stands for: it has their name, and no other input's path is more like theirs."""
    namesakes = (old for old in held if _name(old.path) == _name(file.stored))
    return [old for old in namesakes if _likeness(old, file) >= max(_likeness(old, other) for other in inputs)]


def _name(path: str) -> str:
    """Without its numbers, as profilers put the time and the process into a name."""
    return re.sub(r"\d+", "0", path.rpartition("/")[2])


def _likeness(old: HeldFile, new: InputFile) -> tuple[int, int]:
    """How many parts the two paths share at their end, and how many letters the names share at their start."""
    ours, theirs = old.path.split("/")[::-1], new.stored.split("/")[::-1]
    return sum(takewhile(bool, map(eq, ours, theirs))), sum(takewhile(bool, map(eq, ours[0], theirs[0])))


def outgoing(session: Session, new_files: Sequence[NewFile], kept: Collection[int], first_id: int) -> list[HeldFile]:
    """The files from before `first_id` that go. Those with the ids `kept` stay, as their new copies failed."""
    whole = set(swapped_runs(new_files))
    fed = sorted({run for new in new_files for run in new.stored.ids})
    tables = [new for new in new_files if new.names_runs]
    return [
        old
        for old in held_files(session, fed)
        if old.file_id < first_id
        and (any(_is_copy(old, new) for new in tables) or (old.run in whole and old.file_id not in kept))
    ]


def notices(gone: Sequence[HeldFile], new_files: Sequence[NewFile]) -> list[str]:
    """Name every file that went. Runs that lost the same files share a line."""
    renewed = {(run, new.file.stored) for new in new_files for run in new.stored.ids}
    paths: dict[tuple[str, str], list[str]] = {}
    for old in gone:
        fate = "swapped" if (old.run, old.path) in renewed else "removed"
        paths.setdefault((old.run, fate), []).append(old.path)
    runs: dict[str, list[str]] = {}
    for (run, fate), own in paths.items():
        runs.setdefault(f"--replace {fate} {', '.join(own)}", []).append(run)
    return [f"{', '.join(names)}: {message}" for message, names in runs.items()]


def _is_copy(old: HeldFile, new: NewFile) -> bool:
    return old.run in new.stored.ids and (new.is_at(old) or old.sha256 == new.source.sha256)
