"""The further measurements of runs. Each is stored as a run that names the one that it repeats."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from warphouse.store import runs
from warphouse.store.session import Session


class Repeat(NamedTuple):
    stored_as: str
    run: str
    measurement: int


def of(session: Session, names: Sequence[str], database: str = "main") -> list[Repeat]:
    found = f"""SELECT run, repeat_of, measurement FROM {database}._runs
                WHERE list_contains($names::VARCHAR[], repeat_of) ORDER BY repeat_of, measurement"""
    return [Repeat(*row) for row in session.all(found, names=names)]


def with_repeats(session: Session, names: Sequence[str]) -> list[str]:
    """These runs, and then what their further measurements are stored as."""
    return [*names, *(repeat.stored_as for repeat in of(session, names))]


def next_places(session: Session, names: Sequence[str]) -> Iterator[Repeat]:
    """For one more measurement of each of these runs, and for several of one that is named several times."""
    taken = set(session.column("SELECT run FROM _runs"))
    counts = Counter(repeat.run for repeat in of(session, names))
    for run in names:
        counts[run] += 1
        name = f"{run}#{counts[run] + 1}"
        while name in taken:
            name += "#"
        taken.add(name)
        yield Repeat(name, run, counts[run] + 1)


def mark(session: Session, repeats: Sequence[Repeat]) -> None:
    """Make these stored runs measurements of others."""
    if repeats:
        names, owners, numbers = map(list, zip(*repeats, strict=True))
        session.run(
            """UPDATE _runs SET repeat_of = owner, measurement = number
               FROM (SELECT unnest($names) AS name, unnest($owners) AS owner, unnest($numbers) AS number)
               WHERE run = name""",
            names=names,
            owners=owners,
            numbers=numbers,
        )


def copy(session: Session, source: str, renames: Mapping[str, str]) -> list[Repeat]:
    """Add those of the runs in `source` that the runs which they map to lack, and give their new places."""
    if not (theirs := of(session, list(renames), source)):
        return []
    our_contents, their_contents = runs.contents(session, "main"), runs.contents(session, source)
    held = Counter((each.run, *our_contents[each.stored_as].hashes) for each in of(session, list(renames.values())))
    lacking = []
    for repeat in theirs:
        held[content := (renames[repeat.run], *their_contents[repeat.stored_as].hashes)] -= 1
        if held[content] < 0:
            lacking.append(repeat)
    places = list(next_places(session, [renames[repeat.run] for repeat in lacking]))
    runs.copy(session, source, {old.stored_as: new.stored_as for old, new in zip(lacking, places, strict=True)})
    mark(session, places)
    return places
