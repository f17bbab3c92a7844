"""SQLite databases, read in batches and never changed."""

import re
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from warphouse.parsing.source import Source

_BATCH_ROWS = 50_000
_KINDS = {int: "a whole number", str: "text"}


def is_sqlite(source: Source) -> bool:
    return source.head.startswith(b"SQLite format 3\0")


class Database:
    def __init__(self, source: Source, connection: sqlite3.Connection) -> None:
        self.source, self._connection = source, connection

    @cached_property
    def tables(self) -> list[str]:
        """Views too."""
        return [name for (name,) in self.all("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")]

    def columns(self, table: str) -> set[str]:
        """Empty where there is no such table."""
        return {name for (name,) in self.all("SELECT name FROM pragma_table_info(?)", table)}

    def all(self, query: str, *parameters: object) -> list[Any]:
        return self._connection.execute(query, parameters).fetchall()

    def lookup(self, table: str, **columns: type) -> list[Any]:
        """These columns of a small table, in the rows that have them all. Empty where the table or one is absent."""
        if not self.columns(table).issuperset(columns):
            return []
        rows = self.all(f"SELECT {', '.join(columns)} FROM {table}")
        return [row for row in self.typed(table, columns, rows) if None not in row]

    def typed(self, table: str, columns: Mapping[str, type], rows: list[Any], first: int = 1) -> list[Any]:
        """The rows with each value in its column's type. SQLite lets any column hold anything."""
        checked = []
        for number, row in enumerate(rows, first):
            cells = [_as(kind, cell) for kind, cell in zip(columns.values(), row, strict=True)]
            for (name, kind), cell in zip(columns.items(), cells, strict=True):
                if cell is not None and not isinstance(cell, kind):
                    found = "binary data" if isinstance(cell, bytes) else repr(cell)[:60]
                    raise self.source.error(
                        f"in row {number:,} of the table {table}, {name} is {found}, and should be {_KINDS[kind]}"
                    )
            checked.append(tuple(cells))
        return checked

    def batches(
        self, table: str, required: tuple[str, ...], numbers: Mapping[str, str], texts: Mapping[str, str] = {}
    ) -> Iterator[pl.DataFrame]:
        """The rows of a table, if it exists. The mappings give each name's column; one that is absent is null."""
        if not (present := self.columns(table)):
            return
        if missing := [column for column in required if column not in present]:
            raise self.source.error(f"the table {table} lacks the column '{missing[0]}'")
        columns = {**numbers, **texts}
        types = {name: pl.String if name in texts else pl.Int64 for name in columns}
        schema = {name: types[name] for name in columns if columns[name] in present}
        absent = {name: pl.lit(None, types[name]) for name in columns if name not in schema}
        cursor = self._connection.execute(f"SELECT {', '.join(f'[{columns[name]}]' for name in schema)} FROM {table}")
        kinds, first = {name: str if name in texts else int for name in schema}, 1
        while rows := cursor.fetchmany(_BATCH_ROWS):
            try:
                frame = _frame(rows, schema)
            except (TypeError, OverflowError):
                written = {columns[name]: kind for name, kind in kinds.items()}
                frame = _frame(self.typed(table, written, rows, first), schema)
            first += len(rows)
            yield frame.with_columns(**absent)


def _frame(rows: list[Any], schema: Mapping[str, Any]) -> pl.DataFrame:
    """By column, as Polars would convert the values of rows without a word."""
    columns = zip(schema.items(), zip(*rows, strict=True), strict=True)
    return pl.DataFrame([pl.Series(name, values, kind, strict=True) for (name, kind), values in columns])


def _as(kind: type, cell: Any) -> Any:
    """The cell in this type, where that loses nothing."""
    if kind is str and isinstance(cell, int | float):
        return str(cell)
    if kind is int and isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return int(cell)
    return int(cell) if kind is int and isinstance(cell, str) and re.fullmatch(r"-?[0-9]{1,18}", cell) else cell


@contextmanager
def opened(source: Source) -> Iterator[Database]:
    with ExitStack() as stack:
        path = stack.enter_context(source.unzipped()).resolve()
        logs = [log for end in ("-wal", "-journal") if (log := Path(f"{path}{end}")).is_file() and log.stat().st_size]
        if logs:
            # SQLite has to write in order to apply a log, so it gets a copy.
            source.notice(f"the database was not closed, and is read together with {logs[0].name}")
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="warphouse-")))
            try:
                for file in (path, *logs):
                    shutil.copyfile(file, folder / file.name)
            except OSError as error:
                raise source.error(f"cannot be copied to a temporary file: {error.strerror}") from error
            path = folder / path.name
        try:
            # Even a read-only connection would leave files beside a database in WAL mode. An immutable one does not.
            address = path.as_uri() + ("" if logs else "?mode=ro&immutable=1")
            connection = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
            connection.text_factory = partial(str, encoding="utf-8", errors="replace")
            database = Database(source, connection)
            # SQLite notices missing pages, but would fill a partial last one with zeros.
            if path.stat().st_size % database.all("PRAGMA page_size")[0][0]:
                raise sqlite3.DatabaseError("it ends within a page")
            yield database
        except sqlite3.Error as error:
            raise source.error(f"the database is cut off or damaged ({error}). Copy or export it again.") from error
