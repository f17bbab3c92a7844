"""Merging other warehouses into one, so that neither order nor repetition changes the result."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from warphouse.errors import UsageError, listed, unknown
from warphouse.families import REGISTRIES
from warphouse.store import runs, schema
from warphouse.store.file import WarehouseFile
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
    cleanup: ExitStack
    notices: list[str] = field(default_factory=list)

    def prepare(self, session: Session) -> None:
        """Attach the others, and only then look into them: what seems a table may be a view that reads files."""
        for index, (file, _) in enumerate(self.others):
            if file.attach(session, f"other{index}", read_only=True) < schema.current_version():
                session.run(f"DETACH other{index}")
                self._copy_of(file).attach_for_reading(session, f"other{index}")
        session.forbid_files()
        # For the registries as they are before any edit.
        schema.create_scratch(session)

    def work(self, session: Session) -> list[Merged]:
        self.notices.clear()
        merged, seen = [], set[str]()
        for index, other in enumerate(self.others):
            with other.file.failures():
                held = runs.contents(session, f"other{index}")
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
        if different := [run for run, name in names.items() if name in ours and not held[run].is_same(ours[name])]:
            raise UsageError(
                f"{other.file.path} holds a different run under a name that is taken: "
                f"{listed(names[run] for run in different)}. "
                f"Pass --rename '{different[0]}=NEW', or --prefix to put each file's name before its runs."
            )
        runs.copy(session, alias, {run: name for run, name in names.items() if name not in ours})
        known = {run: name for run, name in names.items() if name in ours}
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
        return [
            Merged(str(other.file.path), name, "unchanged" if run in known else "merged") for run, name in names.items()
        ]

    def _copy_of(self, file: WarehouseFile) -> WarehouseFile:
        """An older file is upgraded as a copy, as it may be another's, or read-only."""
        folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="warphouse-")))
        for path in (file.path.resolve(), Path(f"{file.path.resolve()}.wal")):
            if path.exists():
                shutil.copyfile(path, folder / path.name)
        return replace(file, path=folder / file.path.resolve().name)


def _merge_registry(session: Session, alias: str, table: str, path: Path) -> Iterator[str]:
    """Take over the other's edits, except of entries that were edited here too."""
    key, *rest = session.column(f"SELECT column_name FROM (DESCRIBE memory.{table})")
    columns = ", ".join([key, *rest])
    original, ours, theirs = (
        {row[0]: row for row in session.all(f"SELECT {columns} FROM {database}.{table}")}
        for database in ("memory", "main", alias)
    )
    for name, row in theirs.items():
        if row in (original.get(name), ours.get(name)):
            continue
        if ours.get(name) != original.get(name):
            yield f"{path} has another entry for '{name}' in {table}; this warehouse keeps its own"
            continue
        updates = ", ".join(f"{column} = excluded.{column}" for column in rest)
        session.run(
            f"""INSERT INTO {table} ({columns}) SELECT {columns} FROM {alias}.{table} WHERE {key} = $name
                ON CONFLICT DO UPDATE SET {updates}""",
            name=name,
        )
        yield f"the entry for '{name}' in {table} was taken from {path}"
