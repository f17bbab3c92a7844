"""Merging other warehouses into one, so that neither order nor repetition changes the result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from warphouse.errors import UsageError, listed, unknown
from warphouse.families import OF_LABELS, REGISTRIES
from warphouse.results import literal
from warphouse.store import derived, prebuilt, repeats, runs, schema
from warphouse.store.file import WarehouseFile
from warphouse.store.identity import are_read_alike, held_files
from warphouse.store.session import Session


class Other(NamedTuple):
    file: WarehouseFile
    # Goes before the name of each of its runs.
    prefix: str = ""


class Merged(NamedTuple):
    path: str
    run: str
    status: str


@dataclass
class Merge:
    others: Sequence[Other]
    renames: Mapping[str, str]
    notices: list[str] = field(default_factory=list)

    def prepare(self, session: Session) -> None:
        """Attach the others, and only then look into them: what seems a table may be a view that reads files."""
        for index, (file, _) in enumerate(self.others):
            with file.failures():
                file.attach_current(session, f"other{index}")
        # For the registries as they are before any edit.
        session.run(f"ATTACH {literal(prebuilt.path())} AS original (TYPE duckdb, READ_ONLY)")
        session.forbid_files()

    def work(self, session: Session) -> list[Merged]:
        self.notices.clear()
        merged, seen = [], set[str]()
        for index, other in enumerate(self.others):
            with other.file.failures():
                contents = runs.contents(session, f"other{index}")
                held = {run: contents[run] for run in runs.names(session, f"other{index}")}
                seen.update(held)
                merged += self._merge_runs(session, f"other{index}", other, held)
                for table in REGISTRIES:
                    self.notices += _merge_registry(session, f"other{index}", table, other.file.path)
        for name in self.renames.keys() - seen:
            raise unknown("run", name, seen)
        return merged

    def _merge_runs(self, session: Session, alias: str, other: Other, held: dict[str, runs.Content]) -> list[Merged]:
        ours = runs.contents(session, "main")
        names = {run: other.prefix + self.renames.get(run, run) for run in held}
        if len(set(names.values())) < len(names):
            raise UsageError(f"--rename gives two runs of {other.file.path} one name.")
        known = {run: name for run, name in names.items() if name in ours}
        different = [run for run, name in known.items() if not held[run].is_same(ours[name])]
        if different := different or _read_differently(session, alias, known):
            raise UsageError(
                f"{other.file.path} holds a different run under a name that is taken: "
                f"{listed(names[run] for run in different)}. "
                f"Pass --rename '{different[0]}=NEW', or --prefix to put each file's name before its runs."
            )
        added = {run: name for run, name in names.items() if name not in ours}
        runs.copy(session, alias, added)
        session.run(
            f"""UPDATE _runs SET measured_at = least(_runs.measured_at, o.measured_at),
                       labels = map_concat(_runs.labels, o.labels),
                       ingested_at = least(_runs.ingested_at, o.ingested_at),
                       position = CASE WHEN o.ingested_at < _runs.ingested_at THEN o.position ELSE _runs.position END
                FROM {alias}._runs o JOIN (SELECT unnest($old::VARCHAR[]) AS run, unnest($new::VARCHAR[]) AS name) USING (run)
                WHERE _runs.run = name AND (o.measured_at < _runs.measured_at OR o.ingested_at < _runs.ingested_at
                                            OR NOT list_has_all(map_keys(_runs.labels), map_keys(o.labels)))""",
            old=list(known),
            new=list(known.values()),
        )
        further = repeats.copy(session, alias, names)
        derived.refresh(session, [*added.values(), *(repeat.stored_as for repeat in further)])
        derived.refresh(session, list(known.values()), OF_LABELS)
        changed = {*added.values(), *(repeat.run for repeat in further)}
        return [
            Merged(str(other.file.path), name, "merged" if name in changed else "unchanged") for name in names.values()
        ]


def _read_differently(session: Session, alias: str, known: dict[str, str]) -> list[str]:
    """Of the other's runs, which have the same bytes as those that they map to, the ones with other values."""
    ours = {(file.run, file.sha256): file for file in held_files(session, list(known.values()))}
    pairs = [(file, ours[known[file.run], file.sha256]) for file in held_files(session, list(known), alias)]
    if are_read_alike(session, pairs):
        return []
    return [run for run in known if not are_read_alike(session, [pair for pair in pairs if pair[0].run == run])]


def _merge_registry(session: Session, alias: str, table: str, path: Path) -> Iterator[str]:
    """Take over the other's edits, except of entries that were edited here too."""
    key, *rest = session.column(f"SELECT column_name FROM (DESCRIBE original.{table})")
    columns = ", ".join([key, *rest])
    our_table, their_table = (f"{each}.{schema.registry_table(session, each, table)}" for each in ("main", alias))
    original, ours, theirs = (
        {row[0]: row for row in session.all(f"SELECT {columns} FROM {stored}")}
        for stored in (f"original.{table}", our_table, their_table)
    )
    for name, row in theirs.items():
        if row in (original.get(name), ours.get(name)):
            continue
        if ours.get(name) != original.get(name):
            yield f"{path} has another entry for '{name}' in {table}; this warehouse keeps its own"
            continue
        updates = ", ".join(f"{column} = excluded.{column}" for column in rest)
        session.run(
            f"""INSERT INTO {our_table} ({columns}) SELECT {columns} FROM {their_table} WHERE {key} = $name
                ON CONFLICT DO UPDATE SET {updates}""",
            name=name,
        )
        yield f"the entry for '{name}' in {table} was taken from {path}"
