"""Which runs stand on each side of a comparison."""

from collections.abc import Collection, Mapping, Sequence

from warphouse.errors import UsageError, listed, unknown
from warphouse.results import Query
from warphouse.store.runs import labelled, names
from warphouse.store.session import Session

# The base runs and the new runs of a comparison.
Sides = tuple[list[str], list[str]]

# A commit is made some time before it is measured, so its time is held only against another commit's.
_LATER_RUNS = """
    WITH placed AS MATERIALIZED (FROM _run_order)
    SELECT own.run, other.run FROM placed own, placed other
    WHERE list_contains($new::VARCHAR[], own.run) AND CASE
        WHEN own.is_dated AND other.is_dated THEN other.moment > own.moment
        ELSE other.moment.measured > own.moment.measured END"""


def values_of(session: Session, key: str | None) -> dict[str, str]:
    """Each run's value of the label `key`, oldest run first. A machine may also be told by its GPU."""
    if key == "machine":
        return dict(session.all("SELECT run, machine FROM _run_order JOIN run_machines USING (run) ORDER BY sequence"))
    labels = dict(session.all("SELECT run, labels FROM runs ORDER BY sequence"))
    if key and not any(key in own for own in labels.values()):
        raise unknown("label", key, sorted({name for own in labels.values() for name in own}))
    return {run: own.get(key, "") for run, own in labels.items()}


def labelled_base(
    session: Session, labels: Mapping[str, str], new: list[str], last: int | None, by: str | None
) -> list[str]:
    """The other runs with these labels; with `last`, the latest so many before the new side, per value of `by`."""
    wanted, values = set(labelled(session, labels)) - set(new), values_of(session, by)
    if last:
        wanted -= {later for own, later in session.all(_LATER_RUNS, new=new) if values[own] == values[later]}
    if not wanted:
        described = listed(f"{name}={value}" for name, value in labels.items())
        raise UsageError(f"no {'earlier' if last else 'other'} run has {described}, so there is no base.")
    return latest_among(values, wanted, last)


def latest_among(values: Mapping[str, str], wanted: Collection[str], last: int | None) -> list[str]:
    """The last so many of the wanted runs for each value. `values` are those of `values_of`."""
    chosen: dict[str, list[str]] = {}
    for run in (run for run in values if run in wanted):
        chosen.setdefault(values[run], []).append(run)
    return [run for runs in chosen.values() for run in runs[-(last or 0) :]]


def lead_ups(session: Session, base: Sequence[str], new: Sequence[str]) -> list[str]:
    """Keep `_leading_up`, and give its runs. A path is no part of a history, and so has no level."""
    leading = """WITH places AS MATERIALIZED (FROM _run_places WHERE NOT list_contains($read::VARCHAR[], run))
                 FROM _lead_ups('places', $base, $new)"""
    session.keep("_leading_up", Query(leading, {"base": base, "new": new, "read": list(session.read_runs)}))
    return session.column("SELECT run FROM _leading_up ORDER BY run")


def earlier_runs(
    session: Session,
    base: Sequence[str],
    new: Sequence[str],
    families: Sequence[str] | None = None,
    bystanders: Sequence[str] = (),
    *,
    also_stored: bool = False,
) -> list[str]:
    """The other runs that a comparison learns its drift from, oldest first.

    With `also_stored`, the sides are in memory, and the runs of the attached warehouse stand beside them.
    """
    stored = "UNION ALL FROM warehouse._run_places ANTI JOIN _runs USING (run)" * also_stored
    return session.column(
        f"""WITH places AS MATERIALIZED (
                FROM _run_places WHERE NOT list_contains($bystanders::VARCHAR[], run) {stored}
            )
            SELECT run FROM _earlier_runs('places', $base, $new, $families::VARCHAR[]) ORDER BY moment""",
        base=base,
        new=new,
        families=families,
        bystanders=[run for run in bystanders if run not in (*base, *new)],
    )


def stored_teachers(session: Session, comparisons: Sequence[Sides], by: str | None) -> list[str]:
    """The runs of the attached warehouse that these comparisons in memory learn from, and that are not there yet."""
    values = values_of(session, by) if by else dict.fromkeys(names(session), "")
    found = [
        run
        for base, new in comparisons
        for value in {values[run] for run in base}
        for run in earlier_runs(
            session,
            [run for run in base if values[run] == value],
            [run for run in new if values[run] == value],
            bystanders=list(values),
            also_stored=True,
        )
    ]
    return list(dict.fromkeys(found))


def usual_runs(session: Session, among: list[str]) -> list[str]:
    """The runs that the gate would learn from, for each machine on its usual branch."""
    return session.column(
        """WITH places AS MATERIALIZED (FROM _run_places WHERE list_contains($among::VARCHAR[], run))
           SELECT run FROM _usual_runs('places') ORDER BY moment""",
        among=among,
    )


def latest_of_each(session: Session, by: str, base_labels: Mapping[str, str] | None) -> list[str]:
    """The newest run, and for each other value of `by` its newest, where that measured the same commit or branch."""
    labels = dict(session.all("SELECT run, labels FROM runs ORDER BY sequence"))
    newest, values = names(session)[-1], values_of(session, by)
    key = "commit" if "commit" in labels[newest] else "branch"
    # With no commit to go by, a run of the base's branch may be of any age.
    excluded = set(labelled(session, base_labels)) if base_labels and key == "branch" else set()
    alike = [run for run in labels if key in labels[run] and labels[run][key] == labels[newest].get(key)]
    chosen = {values[run]: run for run in alike if run not in excluded} | {values[newest]: newest}
    return list(chosen.values())
