"""Renaming, labelling and dropping stored runs."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from warphouse.errors import UsageError, unknown
from warphouse.families import DERIVED, OF_LABELS
from warphouse.store import commits, derived, repeats, runs
from warphouse.store.session import Session


def rename(session: Session, old: str, new: str) -> None:
    require(session, [old])
    if not new.strip():
        raise UsageError("the run's new name is empty.")
    if new == old:
        return
    if new in session.column("SELECT run FROM _runs"):
        raise UsageError(f"there is a run named '{new}' already. Choose another name, or drop that run first.")
    _store_as(session, old, new)
    further = repeats.of(session, [old])
    places = list(repeats.next_places(session, [new] * len(further)))
    for repeat, place in zip(further, places, strict=True):
        _store_as(session, repeat.stored_as, place.stored_as)
    repeats.mark(session, places)


def _store_as(session: Session, old: str, new: str) -> None:
    for table in ("_runs", "_files", "_run_notices", *DERIVED):
        session.run(f"UPDATE {table} SET run = $new WHERE run = $old", old=old, new=new)


def label(
    session: Session, run: str, labels: Mapping[str, str], remove: Sequence[str], at: datetime | None
) -> list[str]:
    """Set and remove labels, and set the time. Gives a notice for each value that goes."""
    require(session, [run])
    ((before, time),) = session.all("SELECT labels, measured_at FROM _runs WHERE run = $run", run=run)
    if not all(name.strip() for name in labels):
        raise UsageError("a label's name is empty.")
    for name in remove:
        if name in labels:
            raise UsageError(f"the label '{name}' is both set and removed.")
        if name not in before:
            raise unknown("label", name, before)
    after = {name: value for name, value in {**before, **labels}.items() if name not in remove}
    session.run(
        "UPDATE _runs SET labels = map($names::VARCHAR[], $values::VARCHAR[]), measured_at = $at WHERE run = $run",
        names=list(after),
        values=list(after.values()),
        at=at or time,
        run=run,
    )
    if after.get("commit") != before.get("commit"):
        session.run("UPDATE _runs SET committed_at = NULL WHERE run = $run", run=run)
    commits.date_by_checkout(session)
    derived.refresh(session, [run], OF_LABELS)
    notices = [f"{run}: its label was {name}={value}" for name, value in before.items() if after.get(name) != value]
    if at and at != time:
        notices.append(f"{run}: its time was {time:%Y-%m-%d %H:%M:%S}")
    return notices


def chosen(
    session: Session, named: Sequence[str] | None, labels: Mapping[str, str], before: datetime | None
) -> list[str]:
    """The runs that meet every condition that is given, oldest first."""
    require(session, named or [])
    found = runs.labelled(session, labels, named)
    if before is None:
        return found
    older = set(session.column("SELECT run FROM _runs WHERE measured_at < $before", before=before))
    return [run for run in found if run in older]


def drop(session: Session, names: Sequence[str]) -> None:
    """With their further measurements."""
    names = repeats.with_repeats(session, names)
    is_dropped = "run IN (SELECT unnest($names::VARCHAR[]))"
    runs.remove_files(session, session.column(f"SELECT file_id FROM _files WHERE {is_dropped}", names=names))
    for table in ("_run_notices", "_runs", *DERIVED):
        session.run(f"DELETE FROM {table} WHERE {is_dropped}", names=names)


def require(session: Session, names: Sequence[str]) -> None:
    stored = runs.names(session)
    for name in names:
        if name not in stored:
            raise unknown("run", name, stored)
