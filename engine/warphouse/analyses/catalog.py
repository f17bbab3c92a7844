"""What the warehouse holds: its runs, and what an ingest added to them."""

from collections.abc import Sequence
from dataclasses import replace

from warphouse.errors import UsageError
from warphouse.ingest.request import Outcome
from warphouse.results import Column, Query
from warphouse.store.session import Session

RUNS = Query(
    "SELECT run, measured_at, labels, families, files FROM runs ORDER BY sequence",
    shown=[
        Column("run"),
        Column("measured_at", "measured (UTC)"),
        Column("families"),
        Column("files"),
        Column("labels", optional=True),
    ],
)


def runs_named(names: Sequence[str]) -> Query:
    sql = """SELECT run, measured_at, labels, families, files FROM runs
             WHERE run IN (SELECT unnest($names::VARCHAR[])) ORDER BY sequence"""
    return replace(RUNS, sql=sql, params={"names": names})


def outcomes(found: Sequence[Outcome]) -> Query:
    """What an ingest did, as rows."""
    names = ("run", "path", "reader", "status", "rows", "detail")
    types = {name: "BIGINT" if name == "rows" else "VARCHAR" for name in names}
    return Query(
        "SELECT " + ", ".join(f"unnest(${name}::{kind}[]) AS {name}" for name, kind in types.items()),
        {name: [getattr(outcome, name) for outcome in found] for name in types},
        [Column(name, optional=True) for name in ("path", "status", "reader", "rows", "run")],
    )


def families_of(session: Session, run: str) -> list[str]:
    return session.column("SELECT DISTINCT family FROM _file_families WHERE run = $run ORDER BY 1", run=run)


def require_family(session: Session, run: str, family: str) -> None:
    if family not in (held := families_of(session, run)):
        raise UsageError(f"the run '{run}' holds no {family} results, only {' and '.join(held) or 'labels'}.")
