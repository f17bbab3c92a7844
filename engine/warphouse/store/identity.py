"""When two stored files are the same: they have the same bytes, and those were read to the same values."""

from typing import NamedTuple

from warphouse.store import schema
from warphouse.store.session import Session

# A CSV trace that was stored in format 1 has no rows in these, and is still the same file.
_SINCE_FORMAT_2 = ("_timeline_files", "_timeline_gpus", "_gpu_activities")

# These say nothing of the values, or are empty for a file that was stored before format 3.
_NOT_COMPARED = (
    "_files",
    "_file_notices",
    "_benchmark_settings",
    "_gpu_details",
    "_activity_details",
    "_background_ranges",
    "_code_frames",
    "_operator_details",
    "_memory_events",
    "_line_values",
)


class HeldFile(NamedTuple):
    database: str
    file_id: int
    run: str
    path: str
    origin: str
    sha256: str
    bytes: int
    reader: str
    # None for a file stored in format 1, which did not record them.
    options: str | None

    def was_read_with(self, reader: str, options: str | None) -> bool:
        return options is not None and (self.reader, self.options) == (reader, options)


def held_files(session: Session, runs: list[str] | None, database: str = "main") -> list[HeldFile]:
    """Of these runs, or with None of all."""
    found = session.all(
        f"""SELECT {", ".join(HeldFile._fields[1:])} FROM {database}._files
            WHERE $runs::VARCHAR[] IS NULL OR run IN (SELECT unnest($runs::VARCHAR[]))
            ORDER BY run, path, file_id""",
        runs=runs,
    )
    return [HeldFile(database, *row) for row in found]


def are_read_alike(session: Session, pairs: list[tuple[HeldFile, HeldFile]]) -> bool:
    """Whether each pair of files with the same bytes has the same values. Each side lies in one database.

    An option need not have changed anything, so where the options differ or are unknown, the stored rows decide.
    """
    doubtful = [(one, other) for one, other in pairs if not one.was_read_with(other.reader, other.options)]
    if not doubtful:
        return True
    recent = [(one, other) for one, other in doubtful if None not in (one.options, other.options)]
    return all(
        _agree(session, table, recent if table in _SINCE_FORMAT_2 else doubtful)
        for table in schema.data_tables(session)
        if table not in _NOT_COMPARED
    )


def _agree(session: Session, table: str, pairs: list[tuple[HeldFile, HeldFile]]) -> bool:
    if not pairs:
        return True
    ones, others = zip(*pairs, strict=True)
    return _digest(session, table, ones) == _digest(session, table, others)


def _digest(session: Session, table: str, files: tuple[HeldFile, ...]) -> list[tuple[int, int]]:
    """Of these files' rows, whatever their order and the files' ids."""
    ids = [file.file_id for file in files]
    return session.all(
        f"""WITH numbered AS (
                SELECT * REPLACE (list_position($ids, file_id) AS file_id) FROM {files[0].database}.{table}
                WHERE file_id BETWEEN $low AND $high AND list_contains($ids, file_id)
            )
            SELECT count(*), sum(hash(numbered)) FROM numbered""",
        ids=ids,
        low=min(ids),
        high=max(ids),
    )
