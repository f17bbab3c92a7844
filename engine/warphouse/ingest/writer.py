"""Writing the rows and the records of an ingest's files. A statement costs more than a small file, so they share one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import polars as pl

from warphouse.ingest.private import masked_rows
from warphouse.parsing.source import Records
from warphouse.store import runs
from warphouse.store.identity import HeldFile, held_files
from warphouse.store.session import Session

_MOST_WAITING_ROWS = 100_000


class Writer:
    """Call `flush` before any query that needs the new files."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.next_id = runs.next_file_id(session)
        self._waiting: dict[str, tuple[list[int], Records]] = {}

    def add(self, table: str, file_id: int, records: Records) -> None:
        ids, waiting = self._waiting.setdefault(table, ([], Records(records.columns, [])))
        ids += [file_id] * len(records.rows)
        waiting.rows.extend(records.rows)
        if len(ids) > _MOST_WAITING_ROWS:
            self._write(table)

    def flush(self) -> None:
        for table in list(self._waiting):
            self._write(table)

    def note_file(self, file: HeldFile) -> None:
        self._held[file.run].append(file)
        self.next_id = max(self.next_id, file.file_id + 1)

    def held(self, names: Iterable[str]) -> list[HeldFile]:
        """As `held_files`, with those that still wait."""
        return [file for run in sorted(names) for file in self._held[run]]

    def remove(self, file_ids: Sequence[int]) -> None:
        if file_ids:
            self.flush()
            runs.remove_files(self.session, file_ids)
            gone = set(file_ids)
            for files in self._held.values():
                files[:] = [file for file in files if file.file_id not in gone]

    @cached_property
    def _held(self) -> defaultdict[str, list[HeldFile]]:
        by_run = defaultdict(list)
        for file in held_files(self.session, None):
            by_run[file.run].append(file)
        return by_run

    def _write(self, table: str) -> None:
        ids, records = self._waiting.pop(table)
        if ids:
            columns = zip(records.columns.items(), zip(*records.rows, strict=True), strict=True)
            frame = pl.DataFrame([_series(name, kind, values) for (name, kind), values in columns])
            self.session.append(table, masked_rows(table, frame.with_columns(file_id=pl.Series(ids, dtype=pl.Int32))))


def _series(name: str, kind: pl.DataType, values: tuple[object, ...]) -> pl.Series:
    """Polars is slow to build lists, and these repeat, so each is built once. They come as tuples."""
    if not isinstance(kind, pl.List):
        return pl.Series(name, values, kind)
    places: dict[object, int] = {}
    at = [places.setdefault(value, len(places)) for value in values]
    return pl.Series(name, list(places), kind).gather(at)
