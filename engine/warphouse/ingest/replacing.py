"""Which stored files --replace takes away. It touches only the runs that the new input feeds."""

from collections.abc import Collection, Sequence

from warphouse.ingest.files import NewFile
from warphouse.store.identity import HeldFile, held_files
from warphouse.store.session import Session


def swapped_runs(new_files: Sequence[NewFile]) -> list[str]:
    """The runs that are replaced whole. A table that names its runs replaces only its own earlier copy in them."""
    return sorted({run for new in new_files if not new.names_runs for run in new.stored.ids})


def outgoing(session: Session, new_files: Sequence[NewFile], failed: Collection[str], first_id: int) -> list[HeldFile]:
    """The files from before `first_id` that go. One stays where its path is among those that `failed` to load."""
    whole = set(swapped_runs(new_files))
    fed = sorted({run for new in new_files for run in new.stored.ids})
    tables = [new for new in new_files if new.names_runs]
    return [
        old
        for old in held_files(session, fed)
        if old.file_id < first_id
        and (any(_is_copy(old, new) for new in tables) or (old.run in whole and old.path not in failed))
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
