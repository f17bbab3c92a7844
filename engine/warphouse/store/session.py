"""One DuckDB connection, and the ways that rows enter and leave it."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from warphouse.results import Query, Rows, identifier, literal
from warphouse.store.renaming import Renaming

if TYPE_CHECKING:
    import polars as pl

# Python has no exact form for these types without further packages.
_CASTS_FOR_ROWS = {"timestamp with time zone": "VARCHAR", "interval": "VARCHAR"}
_CASTS_FOR_FRAMES = {"hugeint": "BIGINT", "decimal": "DOUBLE", "interval": "VARCHAR"}
_EXACT_CASTS = {"hugeint": "DECIMAL(38, 0)", "uhugeint": "DECIMAL(38, 0)", "interval": "VARCHAR"}


class _ArrowStream:
    """A frame seen only as a stream, so that DuckDB does not ask for pyarrow."""

    def __init__(self, frame: "pl.DataFrame") -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)


class Session:
    """Starts as an empty database in memory, to which files are attached."""

    def __init__(self) -> None:
        spill = Path(tempfile.gettempdir()) / f"warphouse-{os.urandom(8).hex()}"
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(spill),
            }
        )
        self.connection.execute("SET enable_progress_bar = false")
        # The statement for each view and macro that is created only once some SQL names it.
        self.undefined: dict[str, str] = {}
        self.coming_views: Future[None] | None = None
        # Our SQL follows this to the objects that gave way to a user's.
        self.renamed = Renaming()
        # Whether temporary objects stand in for an older file's, and which of the stored ones an upgrade would drop.
        self.is_overlaid = False
        self.obsolete: list[str] = []
        self.before_closing: list[Callable[[], object]] = []
        # For temporary tables that several answers share, the parameters that they were last made with.
        self.made_with: dict[str, object] = {}

    def sibling(self) -> "Session":
        """Another connection to the attached warehouse, for another thread."""
        other = copy(self)
        other.connection = self.connection.cursor()
        other.run("USE warehouse")
        return other

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        for step in self.before_closing:
            step()
        self.connection.close()

    def use_stored_names(self) -> None:
        """For a user's statements, in which a name means what the file holds under it."""
        self.define_the_rest()
        self.renamed = Renaming()

    def define_the_rest(self) -> None:
        self._prepared(" ".join(self.undefined))

    def forbid_files(self, except_directory: Path | None = None) -> None:
        """From here on no view or macro can touch the disk. This cannot be undone."""
        if except_directory:
            self.run(f"SET allowed_directories = {literal([except_directory])}")
        self.run("SET enable_external_access = false")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.run("BEGIN")
        try:
            yield
        except BaseException:
            with suppress(duckdb.Error):  # The first failure is the one to report.
                self.run("ROLLBACK")
            raise
        self.run("COMMIT")

    def run(self, sql: str, **params: Any) -> None:
        self.connection.execute(self._prepared(sql), Query(sql, params).used_params())

    def all(self, sql: str, **params: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(self._prepared(sql), Query(sql, params).used_params()).fetchall()

    def column(self, sql: str, **params: Any) -> list[Any]:
        return [row[0] for row in self.all(sql, **params)]

    def value(self, sql: str, **params: Any) -> Any:
        """The first cell of the result, or None where there are no rows."""
        return next(iter(self.column(sql, **params)), None)

    def rows(self, query: Query) -> Rows:
        if not query.is_users:  # Executing directly binds the query once, where a relation binds it twice.
            cursor = self.connection.execute(self._prepared(query.sql), query.used_params())
            return Rows([column[0] for column in cursor.description], cursor.fetchall(), query.shown)
        relation = self._relation(query, _CASTS_FOR_ROWS)
        return Rows([], []) if relation is None else Rows(relation.columns, relation.fetchall(), query.shown)

    def records(self, sql: str, **params: Any) -> list[dict[str, Any]]:
        return self.rows(Query(sql, params)).records()

    def frame(self, query: Query) -> "pl.DataFrame":
        import polars as pl

        relation = self._relation(query, _EXACT_CASTS if query.exact_types else _CASTS_FOR_FRAMES)
        return pl.DataFrame() if relation is None else pl.DataFrame(relation)

    def append(self, table: str, frame: "pl.DataFrame") -> None:
        """Insert by column name; columns that the frame lacks are NULL."""
        self.connection.register("_incoming", _ArrowStream(frame))
        self.run(f"INSERT INTO {table} BY NAME FROM _incoming")
        self.connection.unregister("_incoming")

    def _prepared(self, sql: str) -> str:
        """Our SQL as this database must get it, once all that it names exists."""
        for word in re.findall(r"\w+", sql) if self.undefined else ():
            if word in self.undefined:
                self.run(self.undefined.pop(word))
        return self.renamed.apply(sql)

    def _relation(self, query: Query, casts: dict[str, str]) -> duckdb.DuckDBPyRelation | None:
        sql = query.sql if query.is_users else self._prepared(query.sql)
        relation: duckdb.DuckDBPyRelation | None = self.connection.sql(sql, params=query.used_params() or None)
        if relation is None or not any(kind.id in casts for kind in relation.types):
            return relation
        columns = (
            f"#{position}{'::' + casts[kind.id] if kind.id in casts else ''} AS {identifier(name)}"
            for position, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1)
        )
        return relation.project(", ".join(columns))
