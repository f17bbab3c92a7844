"""A user's own SQL."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import duckdb

from warphouse.errors import QueryError, UsageError
from warphouse.outputs import check_target
from warphouse.results import Rows
from warphouse.store.session import Session

_UNDOES = re.compile(r"\b(rollback|abort)\b", re.IGNORECASE)


def split(session: Session, query: str) -> list[str]:
    """Its statements. Ours is the one transaction, so that a failure leaves the file as it was."""
    if not (statements := session.connection.extract_statements(query)):
        raise UsageError("the query is empty.")
    texts = [each.query for each in statements if each.type != duckdb.StatementType.TRANSACTION]
    if any(_UNDOES.search(each.query) for each in statements if each.query not in texts):
        raise UsageError("the statements run as one transaction, so they cannot hold a ROLLBACK or ABORT.")
    return texts or [""]


def is_result(rows: Rows) -> bool:
    """Rather than DuckDB's word that a statement was done, or how many rows it changed."""
    return rows.names not in ([], ["Success"], ["Count"])


@contextmanager
def as_users(session: Session, must_not_read: str | PathLike[str] | None) -> Iterator[None]:
    """What fails in the block is the query's fault. So is opening the file `must_not_read`.

    Only DuckDB knows which files the globs, views and macros of a query reach.
    """
    target = Path(must_not_read) if must_not_read and Path(must_not_read).is_file() else None
    try:
        if target:
            session.all("CALL enable_logging('FileSystem', storage = 'memory')")
        yield
        if target:
            opened = session.column("SELECT DISTINCT path FROM duckdb_logs_parsed('FileSystem') WHERE op = 'OPEN'")
            check_target(target, (Path(path.removeprefix("file://")).expanduser() for path in opened))
    except duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        hint = "\nPass --write to change the warehouse." if "read-only mode" in str(error) else ""
        raise QueryError(f"{str(error).strip()}{hint}") from error
