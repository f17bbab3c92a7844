"""Merging other warehouses into one, so that neither order nor repetition changes the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from warphouse.errors import UsageError, listed, unknown
from warphouse.families import OF_LABELS
from warphouse.store import commits, derived, registries, repeats, runs
from warphouse.store.file import WarehouseFile
from warphouse.store.identity import are_read_alike, held_files
from warphouse.store.session import Session


class Other(NamedTuple):
    file: WarehouseFile
    # For messages.
    shown: str
    # Goes before the name of each of its runs.
    prefix: str = ""
    # An export's file holds only the runs that were fetched. These are its registries' edits, and its other wanted runs.
    edits: registries.Edits | None = None
    unchanged: Sequence[str] = ()


@dataclass(frozen=True)
class Wanted:
    """The runs with these labels, and of those the last so many."""

    labels: Mapping[str, str]
    last: int | None

    def __post_init__(self) -> None:
        if self.last is not None and self.last < 1:
            raise UsageError("--last takes 1 or more.")

    def fits(self, labels: Mapping[str, str]) -> bool:
        return self.labels.items() <= labels.items()

    def none_in(self, source: str) -> UsageError:
        return UsageError(f"no run in {source} has {listed(f'{name}={value}' for name, value in self.labels.items())}.")


class Merged(NamedTuple):
    path: str
    run: str
    status: str


@dataclass
class Merge:
    others: Sequence[Other]
    renames: Mapping[str, str]
    wanted: Wanted
    notices: list[str] = field(default_factory=list)

    def prepare(self, session: Session) -> None:
        """Attach the others, and only then look into them: what seems a table may be a view that reads files."""
        for index, (file, *_) in enumerate(self.others):
            with file.failures():
                file.attach_current(session, f"other{index}")
        registries.attach_originals(session)
        session.forbid_files()

    def work(self, session: Session) -> list[Merged]:
        self.notices.clear()
        merged, seen = [], set[str]()
        for index, other in enumerate(self.others):
            with other.file.failures():
                held = self._wanted_runs(session, alias := f"other{index}", other)
                seen.update(held)
                merged += [Merged(other.shown, run, "unchanged") for run in other.unchanged]
                merged += self._merge_runs(session, alias, other, held)
                edits = registries.edits(session, alias) if other.edits is None else other.edits
                self.notices += registries.take_over(session, edits, other.shown)
        commits.date_by_checkout(session)
        for name in self.renames.keys() - seen:
            raise unknown("run", name, seen)
        return merged

    def _wanted_runs(self, session: Session, alias: str, other: Other) -> dict[str, runs.Content]:
        contents = runs.contents(session, alias)
        in_order = session.column(f"SELECT run FROM {alias}._run_order ORDER BY sequence")
        names = [run for run in in_order if self.wanted.fits(contents[run].labels)]
        if self.wanted.labels and not (names or other.unchanged):
            raise self.wanted.none_in(other.shown)
        return {run: contents[run] for run in names[-(self.wanted.last or 0) :]}

    def _merge_runs(self, session: Session, alias: str, other: Other, held: dict[str, runs.Content]) -> list[Merged]:
        ours = runs.contents(session, "main")
        names = {run: other.prefix + self.renames.get(run, run) for run in held}
        if len(set(names.values())) < len(names):
            raise UsageError(f"--rename gives two runs of {other.shown} one name.")
        known = {run: name for run, name in names.items() if name in ours}
        different = [run for run, name in known.items() if not held[run].is_same(ours[name])]
        if different := different or _read_differently(session, alias, known):
            raise UsageError(
                f"{other.shown} holds a different run under a name that is taken: "
                f"{listed(names[run] for run in different)}. "
                f"Pass --rename '{different[0]}=NEW', or --prefix to put each file's name before its runs."
            )
        added = {run: name for run, name in names.items() if name not in ours}
        runs.copy(session, alias, added)
        session.run(
            f"""UPDATE _runs SET measured_at = least(_runs.measured_at, o.measured_at),
                       labels = map_concat(_runs.labels, o.labels),
                       committed_at = coalesce(_runs.committed_at, o.committed_at),
                       repository = coalesce(_runs.repository, o.repository),
                       ingested_at = least(_runs.ingested_at, o.ingested_at),
                       position = CASE WHEN o.ingested_at < _runs.ingested_at THEN o.position ELSE _runs.position END
                FROM {alias}._runs o JOIN (SELECT unnest($old::VARCHAR[]) AS run, unnest($new::VARCHAR[]) AS name) USING (run)
                WHERE _runs.run = name AND (o.measured_at < _runs.measured_at OR o.ingested_at < _runs.ingested_at
                                            OR (_runs.committed_at IS NULL AND o.committed_at IS NOT NULL)
                                            OR NOT list_has_all(map_keys(_runs.labels), map_keys(o.labels)))""",
            old=list(known),
            new=list(known.values()),
        )
        further = repeats.copy(session, alias, names)
        derived.refresh(session, [*added.values(), *(repeat.stored_as for repeat in further)])
        derived.refresh(session, list(known.values()), OF_LABELS)
        changed = {*added.values(), *(repeat.run for repeat in further)}
        return [Merged(other.shown, name, "merged" if name in changed else "unchanged") for name in names.values()]


def _read_differently(session: Session, alias: str, known: dict[str, str]) -> list[str]:
    """Of the other's runs, which have the same bytes as those that they map to, the ones with other values."""
    ours = {(file.run, file.sha256): file for file in held_files(session, list(known.values()))}
    pairs = [(file, ours[known[file.run], file.sha256]) for file in held_files(session, list(known), alias)]
    if are_read_alike(session, pairs):
        return []
    return [run for run in known if not are_read_alike(session, [pair for pair in pairs if pair[0].run == run])]
