"""What the warehouse holds: its runs, and what an ingest added to them."""

from collections.abc import Sequence
from dataclasses import replace

from warphouse.errors import UsageError
from warphouse.ingest.request import Outcome
from warphouse.results import Column, Query, listing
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


def runs_named(names: Sequence[str], *, newest_first: bool = False) -> Query:
    sql = f"""SELECT run, measured_at, labels, families, files FROM runs
              WHERE list_contains($names::VARCHAR[], run) ORDER BY sequence{" DESC" * newest_first}"""
    return replace(RUNS, sql=sql, params={"names": names})


def outcomes(found: Sequence[Outcome]) -> Query:
    """What an ingest did, as rows."""
    types = {"run": "TEXT", "path": "TEXT", "reader": "TEXT", "status": "TEXT", "rows": "BIGINT", "detail": "TEXT"}
    shown = [Column(name, optional=True) for name in ("path", "status", "reader", "rows", "run")]
    return listing(types, [[getattr(outcome, name) for name in types] for outcome in found], shown)


def families_by_run(session: Session) -> dict[str, list[str]]:
    """Oldest run first."""
    return dict(session.all("SELECT run, families FROM runs ORDER BY sequence"))


def families_of(session: Session, run: str) -> list[str]:
    return session.column("SELECT DISTINCT family FROM _file_families WHERE run = $run ORDER BY 1", run=run)


def require_family(session: Session, run: str, family: str) -> None:
    if family not in (held := families_of(session, run)):
        raise UsageError(f"the run '{run}' holds no {family} results, only {' and '.join(held) or 'labels'}.")


def files(runs: list[str]) -> Query:
    return Query(
        """SELECT path, CASE WHEN count(*) > 1 THEN count(*) || ' runs' ELSE min(run) END AS run,
                  reader, sum(rows) AS rows, bytes, sha256
           FROM files WHERE list_contains($runs, run) GROUP BY path, reader, bytes, sha256 ORDER BY run, path""",
        {"runs": runs},
        [*map(Column, ("path", "run", "reader", "rows")), Column("bytes", "size", "byte"), Column("sha256", "SHA-256")],
    )


def notices(runs: list[str]) -> Query:
    shown = [Column("run"), Column("path", optional=True), Column("line", optional=True), Column("message")]
    return Query("SELECT * FROM notices WHERE list_contains($runs, run) ORDER BY ALL", {"runs": runs}, shown)


def telling_notices(session: Session, runs: list[str]) -> list[tuple[str, str]]:
    """Each message that is not routine, with the latest of its runs. Those on a whole run or on a line come first."""
    return session.all(
        """SELECT message, arg_max(run, sequence) FROM notices JOIN runs USING (run)
           WHERE list_contains($runs, run) AND message NOT IN (SELECT message FROM _file_notices WHERE is_routine)
           GROUP BY message ORDER BY count(path) > 0, count(line) = 0, message""",
        runs=runs,
    )


def are_parts_of_one(session: Session, family: str, runs: list[str]) -> bool | None:
    """Whether no two of these runs measure the same thing: a rank, a fossil or a subject.

    None where they have no such things, or are of different tools and so need not belong together.
    """
    measured = {
        "timeline": "SELECT run, coalesce(rank, -1) AS thing FROM _trace_gpus($runs)",
        "shaders": "SELECT run, database AS thing FROM _shader_groups WHERE list_contains($runs, run)",
    }.get(family, "SELECT run, subject AS thing FROM _case_parts($runs, [$family], NULL)")
    most = f"SELECT max(runs) FROM (SELECT count(DISTINCT run) AS runs FROM ({measured}) GROUP BY thing)"
    if (sharing := session.value(most, runs=runs, family=family)) != 1:
        return None if sharing is None else False
    tools = """SELECT count(DISTINCT split_part(reader, '-', 1)) FROM _files
               WHERE list_contains($runs, run) AND family = $family"""
    return session.value(tools, runs=runs, family=family) == 1 or None


def count(session: Session, query: Query) -> int:
    return int(session.value(f"SELECT count(*) FROM ({query.sql})", **query.params))
