"""Methods that fill, list and query the warehouse."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace as with_changes
from datetime import datetime
from pathlib import Path
from typing import Any

import duckdb

from warphouse.analyses import catalog
from warphouse.api.base import Base, R, flattened, import_readers_meanwhile, many
from warphouse.errors import QueryError, UsageError
from warphouse.ingest.inputs import PathLike, arguments
from warphouse.ingest.request import Outcome, utc
from warphouse.results import Query
from warphouse.store import descriptions, runs
from warphouse.store.session import Session


class Storage(Base[R]):
    def ingest(
        self,
        *paths: PathLike | Sequence[PathLike],
        run: str | None = None,
        labels: Mapping[str, str] | None = None,
        at: datetime | str | None = None,
        replace: bool = False,
        reader: str | None = None,
        encoding: str | None = None,
        hardware: str | None = None,
        decimal_comma: bool | None = None,
        key: str | Sequence[str] | None = None,
        metric: str | Sequence[str] | None = None,
        dry_run: bool = False,
        keep_going: bool = False,
    ) -> R:
        """Load files and directories in one transaction, and give a row per file with its `status`.

        With `keep_going`, a file that cannot be read has the status `failed` and raises nothing. `key` and
        `metric` (as "time:ms:lower") name the columns of a wide table.
        """
        given: dict[str, Any] = {
            "reader": reader,
            "encoding": encoding,
            "hardware": hardware,
            "decimal_comma": decimal_comma,
            "keys": key and many(key),
            "metrics": metric and many(metric),
        }
        request = with_changes(
            self._request,
            reading=with_changes(self._request.reading, **{name: v for name, v in given.items() if v is not None}),
            run=run,
            labels={str(name): str(value) for name, value in (labels or {}).items()},
            at=None if at is None else utc(at),
            replace=replace,
            keep_going=keep_going,
        )
        if not (flat := flattened(paths)):
            raise UsageError("name at least one file or directory to ingest.")
        notices: list[str] = []

        def work(session: Session) -> R:
            from warphouse.ingest.loader import load

            loaded = load(session, found, request)
            notices[:] = loaded.notices
            return self._report(session, loaded.outcomes)

        import_readers_meanwhile()
        with arguments(flat, self.path) as found:
            if dry_run:
                from warphouse.ingest.loader import identify

                with Session() as session:
                    return self._report(session, list(identify(found, request)))
            result = self._file.write(work, asks_for_views=True)
        for notice in notices:
            self._notify(notice)
        return result

    def _report(self, session: Session, outcomes: list[Outcome]) -> R:
        self._protected += [Path(outcome.path) for outcome in outcomes]
        return self._deliver(session, catalog.outcomes(outcomes))

    def runs(self) -> R:
        """Every stored run, oldest first."""
        with self._file.reading() as session:
            return self._deliver(session, catalog.RUNS)

    def drop(self, run: str) -> None:
        """Remove a run. `compact` then gives its space back."""
        self._file.require()
        self._file.write(lambda session: runs.drop(session, run))

    def sql(self, query: str, params: Mapping[str, Any] | None = None, *, write: bool = False) -> R:
        """Run SQL with `$name` parameters, and give the rows of its last statement.

        This is the one method in which a query may read and write other files. With `write`, the statements may
        change the warehouse, and take effect together or not at all.
        """

        def work(session: Session) -> R:
            session.use_stored_names()
            with _query_errors():
                statements = session.connection.extract_statements(query)
                if not statements:
                    raise UsageError("the query is empty.")
                # Ours is the one transaction, so that a failure leaves the file as it was.
                texts = [each.query for each in statements if each.type != duckdb.StatementType.TRANSACTION]
                if any("rollback" in each.query.lower() for each in statements if each.query not in texts):
                    raise UsageError("the statements run as one transaction, so they cannot hold a ROLLBACK.")
                for text in texts[:-1]:
                    session.run(text, **(params or {}))
                return self._deliver(session, Query(texts[-1] if texts else "", params or {}, is_users=True))

        if write:
            return self._file.write(work, prepare=lambda _: None)
        with self._file.reading(allow_files=True) as session:
            return work(session)

    def schema(self, view: str | None = None) -> R:
        """The public views, tables and macros with what a row is; or the columns of one."""
        with self._file.reading_or_empty() as session:
            return self._deliver(session, descriptions.describe(session, view))


@contextmanager
def _query_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        hint = "\nPass --write to change the warehouse." if "read-only mode" in str(error) else ""
        raise QueryError(f"{str(error).strip()}{hint}") from error
