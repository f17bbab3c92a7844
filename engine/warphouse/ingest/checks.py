"""What only shows once a run's files lie together: clashes, pooling, disagreement and new GPUs.

A family states its rules in the optional views `_FAMILY_clashes` and `_FAMILY_remarks`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from warphouse.store import schema
from warphouse.store.session import Session


class Clash(NamedTuple):
    file_id: int
    cause: str


def first_clash(session: Session, touched: list[str]) -> Clash | None:
    """A file that gives something that an earlier file of its run gave, where a run can hold it only once."""
    for view, shared in _views(session, touched, "clashes"):
        found = session.all(
            f"""SELECT c.file_id, c.run, f.path, c.what FROM {view} c JOIN _files f ON f.file_id = c.earlier_id
                WHERE list_contains($runs, c.run) ORDER BY c.file_id, c.what LIMIT 1""",
            runs=shared,
        )
        for file_id, run, other, what in found:
            return Clash(
                file_id,
                f"{what} is also in {other}, and the run '{run}' can hold it only once. "
                "Ingest the two as separate runs.",
            )
    return None


def refresh_remarks(session: Session, touched: list[str]) -> list[str]:
    session.run("DELETE FROM _run_notices WHERE path IS NULL AND list_contains($runs::VARCHAR[], run)", runs=touched)
    messages = []
    for view, shared in _views(session, touched, "remarks"):
        found = session.all(
            f"""INSERT INTO _run_notices BY NAME SELECT run, message FROM {view} WHERE list_contains($runs, run)
                RETURNING run, message""",
            runs=shared,
        )
        messages += [f"{run}: {message}" for run, message in sorted(found)]
    return messages


def note_damage(session: Session, changed: list[str]) -> list[str]:
    """What is wrong with these runs' traces, which only their derived tables show."""
    if not session.value("SELECT EXISTS (FROM _trace_gpus($runs::VARCHAR[]))", runs=changed):
        return []
    stored = "INSERT INTO _run_notices BY NAME FROM _damage_remarks($runs) RETURNING run, message"
    return [f"{run}: {message}" for run, message in sorted(session.all(stored, runs=changed))]


def register_gpus(session: Session) -> list[str]:
    """Add the labels of power files that the hardware registry does not know."""
    labels = session.column("""
        INSERT INTO hardware (label, name)
        SELECT min(label), min(label) FROM _power_files f
        WHERE NOT EXISTS (FROM hardware h WHERE lower(f.label) IN (lower(h.label), lower(h.name)))
        GROUP BY lower(label) ORDER BY 1 RETURNING label""")
    return [
        f"'{label}' is a new GPU: its utilisation counts and its meter does not. `warphouse hardware` changes that."
        for label in labels
    ]


def _views(session: Session, touched: list[str], rule: str) -> Iterator[tuple[str, list[str]]]:
    """Each view for this rule, with the touched runs that have several files of its family."""
    crowded = session.all(
        """WITH fed AS (
               SELECT unnest(list_prepend(family, more_families)) AS family, run
               FROM _files WHERE run IN (SELECT unnest($runs::VARCHAR[]))
           )
           SELECT family, list(run) FROM (SELECT family, run FROM fed GROUP BY ALL HAVING count(*) > 1)
           GROUP BY family ORDER BY family""",
        runs=touched,
    )
    for family, shared in crowded:
        if (view := f"_{family}_{rule}") in schema.own_objects():
            yield view, shared
