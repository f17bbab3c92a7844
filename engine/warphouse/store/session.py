"""One DuckDB connection, and the ways that rows enter and leave it."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from warphouse.results import Query, Rows, identifier, literal
from warphouse.store.renaming import Renaming

if TYPE_CHECKING:
    import polars as pl

# DuckDB 1.4 and later open this storage version.
STORAGE_VERSION = "v1.4.0"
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
        # These take a sixth of a small comparison, and speed no benchmark up. A later DuckDB may not know their names.
        with suppress(duckdb.Error):
            self.connection.execute("SET disabled_optimizers = 'projection_pullup,projection_placement,common_subplan'")
            # Where DuckDB expects few rows and is wrong, its loop takes time in the square of a trace's length.
            self.connection.execute("SET asof_loop_join_threshold = 0")
        # Our SQL follows this to the objects that gave way to a user's.
        self.renamed = Renaming()
        self.before_closing: list[Callable[[], object]] = []
        self._after_closing = ExitStack()
        # What each temporary table was last made from.
        self.kept: dict[str, Query] = {}
        # The runs that were read from paths, and so are in no warehouse.
        self.read_runs: set[str] = set()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        for step in self.before_closing:
            step()
        with self._after_closing:
            self.connection.close()

    def temporary_folder(self) -> Path:
        """A new one, which is removed after closing."""
        return Path(self._after_closing.enter_context(tempfile.TemporaryDirectory(prefix="warphouse-")))

    def database(self) -> str:
        """The one in use."""
        return str(self.value("SELECT current_database()"))

    def create_database(self, path: Path, alias: str) -> None:
        self.run(f"ATTACH {literal(path)} AS {alias} (TYPE duckdb, STORAGE_VERSION '{STORAGE_VERSION}')")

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
        self.connection.execute(self.renamed.apply(sql), Query(sql, params).used_params())

    def all(self, sql: str, **params: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(self.renamed.apply(sql), Query(sql, params).used_params()).fetchall()

    def column(self, sql: str, **params: Any) -> list[Any]:
        return [row[0] for row in self.all(sql, **params)]

    def value(self, sql: str, **params: Any) -> Any:
        """The first cell of the result, or None where there are no rows."""
        return next(iter(self.column(sql, **params)), None)

    def rows(self, query: Query) -> Rows:
        if not query.is_users:  # Executing directly binds the query once, where a relation binds it twice.
            cursor = self.connection.execute(self.renamed.apply(query.sql), query.used_params())
            names, types = ([str(column[at]) for column in cursor.description] for at in (0, 1))
            return Rows(names, cursor.fetchall(), query.shown, types)
        relation = self._relation(query, _CASTS_FOR_ROWS)
        return Rows([], []) if relation is None else Rows(relation.columns, relation.fetchall(), query.shown)

    def records(self, sql: str, **params: Any) -> list[dict[str, Any]]:
        return self.rows(Query(sql, params)).records()

    def frame(self, query: Query) -> "pl.DataFrame":
        import polars as pl

        relation = self._relation(query, _EXACT_CASTS if query.exact_types else _CASTS_FOR_FRAMES)
        return pl.DataFrame() if relation is None else pl.DataFrame(relation)

    def keep(self, table: str, query: Query) -> None:
        """Keep a result that several queries build on, until the next one is kept under its name."""
        self.run(f"CREATE OR REPLACE TEMP TABLE {table} AS {query.sql}", **query.params)
        self.kept[table] = query

    def append(self, table: str, frame: "pl.DataFrame") -> None:
        """Insert by column name; columns that the frame lacks are NULL."""
        self.connection.register("_incoming", _ArrowStream(frame))
        self.run(f"INSERT INTO {table} BY NAME FROM _incoming")
        self.connection.unregister("_incoming")

    def _relation(self, query: Query, casts: dict[str, str]) -> duckdb.DuckDBPyRelation | None:
        sql = query.sql if query.is_users else self.renamed.apply(query.sql)
        relation: duckdb.DuckDBPyRelation | None = self.connection.sql(sql, params=query.used_params() or None)
        if relation is None or not any(kind.id in casts for kind in relation.types):
            return relation
        columns = (
            f"#{position}{'::' + casts[kind.id] if kind.id in casts else ''} AS {identifier(name)}"
            for position, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1)
        )
        return relation.project(", ".join(columns))
