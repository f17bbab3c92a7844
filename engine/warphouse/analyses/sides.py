"""Which runs stand on each side of a comparison."""

from collections.abc import Mapping, Sequence

from warphouse import settings
from warphouse.errors import UsageError, listed, unknown
from warphouse.store.runs import labelled
from warphouse.store.session import Session


def values_of(session: Session, key: str | None) -> dict[str, str]:
    """Each run's value of the label `key`, oldest run first. A machine may also be told by its GPU."""
    if key == "machine":
        return dict(session.all("SELECT run, machine FROM runs JOIN run_machines USING (run) ORDER BY sequence"))
    labels = dict(session.all("SELECT run, labels FROM runs ORDER BY sequence"))
    if key and not any(key in own for own in labels.values()):
        raise unknown("label", key, sorted({name for own in labels.values() for name in own}))
    return {run: own.get(key, "") for run, own in labels.items()}


def labelled_base(
    session: Session, labels: Mapping[str, str], new: Sequence[object], last: int | None, by: str | None
) -> list[str]:
    """The other runs with these labels; with `last`, the latest so many before the new side, per value of `by`."""
    values, wanted = values_of(session, by), set(labelled(session, labels))
    chosen: dict[str, list[str]] = {}
    passed: set[str] = set()
    for run, value in values.items():
        if run in new:
            passed.add(value)
        elif run in wanted and not (last and value in passed):
            chosen.setdefault(value, []).append(run)
    if not chosen:
        described = listed(f"{name}={value}" for name, value in labels.items())
        raise UsageError(f"no {'earlier' if last else 'other'} run has {described}, so there is no base.")
    return [run for runs in chosen.values() for run in runs[-(last or 0) :]]


def possible_teachers(session: Session, base: Sequence[object]) -> list[str]:
    """The stored runs that may show the drift for a side that is a path, and whose machine is not known yet."""
    return session.column(
        """WITH placed AS (
               SELECT run, sequence, machine, coalesce(labels['branch'], '') AS branch
               FROM runs JOIN run_machines USING (run)
           ), base AS (
               FROM placed WHERE list_contains($base::VARCHAR[], run)
           )
           SELECT run FROM placed
           WHERE (machine, branch) IN (SELECT (machine, branch) FROM base) OR (branch = '' AND NOT EXISTS (FROM base))
           QUALIFY row_number() OVER (PARTITION BY machine, branch ORDER BY sequence DESC) <= $most""",
        base=[run for run in base if isinstance(run, str)],
        most=settings.DRIFT_RUNS,
    )


def latest_of_each(session: Session, by: str, base_labels: Mapping[str, str] | None) -> list[str]:
    """The newest run, and for each other value of `by` its newest, where that measured the same commit or branch."""
    labels = dict(session.all("SELECT run, labels FROM runs ORDER BY sequence"))
    newest, values = list(labels)[-1], values_of(session, by)
    key = "commit" if "commit" in labels[newest] else "branch"
    # With no commit to go by, a run of the base's branch may be of any age.
    excluded = set(labelled(session, base_labels)) if base_labels and key == "branch" else set()
    alike = [run for run in labels if key in labels[run] and labels[run][key] == labels[newest].get(key)]
    chosen = {values[run]: run for run in alike if run not in excluded} | {values[newest]: newest}
    return list(chosen.values())
