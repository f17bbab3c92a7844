"""Stored runs: recording, removing and copying them."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from warphouse.errors import UsageError, listed, unknown
from warphouse.families import REGISTRIES
from warphouse.store import schema
from warphouse.store.renaming import Renaming
from warphouse.store.session import Session

_OLDEST_FIRST = "measured_at, ingested_at, position, run"


class Run(NamedTuple):
    name: str
    origin: str | None
    measured_at: datetime | None
    # What a file says never overrides a stored label; what the user says does.
    file_labels: Mapping[str, str]
    user_labels: Mapping[str, str]


def names(session: Session) -> list[str]:
    """Every run, as they were measured. A further measurement of a run is none."""
    return session.column(f"SELECT run FROM _runs WHERE repeat_of IS NULL ORDER BY {_OLDEST_FIRST}")


def labelled(session: Session, labels: Mapping[str, str], among: Collection[str] | None = None) -> list[str]:
    """The runs that have all of these labels, oldest first. A label or value that none has is an error."""
    stored = session.all(f"SELECT run, labels FROM _runs WHERE repeat_of IS NULL ORDER BY {_OLDEST_FIRST}")
    stored = [(run, own) for run, own in stored if among is None or run in among]
    for name, value in labels.items():
        if not (values := {own[name] for _, own in stored if name in own}):
            raise unknown("label", name, sorted({name for _, own in stored for name in own}))
        if str(value) not in values:
            raise UsageError(f"no run has {name}={value}. There are: {listed(sorted(values), 10)}.")
        stored = [(run, own) for run, own in stored if own.get(name) == str(value)]
    return [run for run, _ in stored]


class Content(NamedTuple):
    hashes: list[str]
    labels: Mapping[str, str]

    def is_same(self, other: "Content") -> bool:
        """The same bytes, with no label that disagrees."""
        return self.hashes == other.hashes and {**self.labels, **other.labels} == {**other.labels, **self.labels}


def contents(session: Session, database: str) -> dict[str, Content]:
    """Of every run and every further measurement, oldest first."""
    found = session.all(f"""
        SELECT run, hashes, labels FROM {database}._runs
        JOIN (SELECT run, list(sha256 ORDER BY sha256) AS hashes FROM {database}._files GROUP BY run) USING (run)
        ORDER BY {_OLDEST_FIRST}""")
    return {run: Content(hashes, labels) for run, hashes, labels in found}


def next_file_id(session: Session) -> int:
    return int(session.value("SELECT coalesce(max(file_id), 0) + 1 FROM _files"))


def record(session: Session, runs: Sequence[Run], now: datetime) -> None:
    """Create or update these runs, and forget any run that is left with no file."""
    session.run(
        """CREATE OR REPLACE TEMP TABLE _recorded AS
           SELECT unnest($names::VARCHAR[]) AS run, unnest($origins::VARCHAR[]) AS origin,
                  unnest($times::TIMESTAMP[]) AS measured_at, unnest(range(len($names::VARCHAR[]))) AS position,
                  unnest($file_labels::VARCHAR[])::JSON::MAP(VARCHAR, VARCHAR) AS file_labels,
                  unnest($user_labels::VARCHAR[])::JSON::MAP(VARCHAR, VARCHAR) AS user_labels""",
        names=[run.name for run in runs],
        origins=[run.origin for run in runs],
        times=[run.measured_at for run in runs],
        file_labels=[json.dumps(dict(run.file_labels)) for run in runs],
        user_labels=[json.dumps(dict(run.user_labels)) for run in runs],
    )
    session.run("""
        UPDATE _runs SET measured_at = coalesce(new.measured_at, _runs.measured_at),
                         labels = map_concat(new.file_labels, _runs.labels, new.user_labels),
                         committed_at = CASE WHEN _runs.labels['commit'] <> new.user_labels['commit'] THEN NULL
                                             ELSE committed_at END
        FROM _recorded new
        WHERE new.run = _runs.run
          AND (new.measured_at IS NOT NULL OR cardinality(new.file_labels) + cardinality(new.user_labels) > 0)""")
    session.run(
        """INSERT INTO _runs BY NAME
           SELECT run, origin, position, coalesce(measured_at, $now) AS measured_at, $now AS ingested_at,
                  map_concat(file_labels, user_labels) AS labels
           FROM _recorded ANTI JOIN _runs USING (run) ORDER BY position""",
        now=now,
    )
    session.run("DELETE FROM _runs WHERE run NOT IN (SELECT run FROM _files)")


def note_skipped(session: Session, skipped: Sequence[tuple[str, str, str]]) -> None:
    """Store (run, path, message) for files that were not read, and forget those that now are."""
    if skipped:
        run, path, message = map(list, zip(*skipped, strict=True))
        session.run(
            "INSERT INTO _run_notices SELECT unnest($run), unnest($path), unnest($message) EXCEPT FROM _run_notices",
            run=run,
            path=path,
            message=message,
        )
    session.run("""
        DELETE FROM _run_notices n
        WHERE run NOT IN (SELECT run FROM _runs) OR EXISTS (FROM _files f WHERE f.run = n.run AND f.path = n.path)""")


def remove_files(session: Session, file_ids: Sequence[int]) -> None:
    if not file_ids:
        return
    for table in schema.data_tables(session):
        session.run(
            f"DELETE FROM {table} WHERE file_id BETWEEN $low AND $high AND file_id IN (SELECT unnest($ids))",
            low=min(file_ids),
            high=max(file_ids),
            ids=list(file_ids),
        )


@contextmanager
def set_aside(session: Session, file_ids: Sequence[int]) -> Iterator[None]:
    """Hide these files from every view while the block runs. If it fails, the transaction must be rolled back."""
    if not file_ids:
        yield
        return
    session.run("CREATE TEMP TABLE _set_aside AS FROM _files WHERE file_id IN (SELECT unnest($ids))", ids=file_ids)
    session.run("DELETE FROM _files WHERE file_id IN (SELECT file_id FROM _set_aside)")
    yield
    session.run("INSERT INTO _files FROM _set_aside")
    session.run("DROP TABLE _set_aside")


def copy(session: Session, source: str, renames: dict[str, str], families: list[str] | None = None) -> None:
    """Copy runs from the attached database `source` into the one in use, each under the name it maps to."""
    if not renames:
        return
    session.run(
        "CREATE OR REPLACE TEMP TABLE _copied_runs AS SELECT unnest($old::VARCHAR[]) AS run, unnest($new::VARCHAR[]) AS name",
        old=list(renames),
        new=list(renames.values()),
    )
    session.run(
        f"""CREATE OR REPLACE TEMP TABLE _copied_files AS
            SELECT file_id, name, $first - 1 + row_number() OVER (ORDER BY file_id) AS new_id
            FROM {source}._files JOIN _copied_runs USING (run)
            WHERE $families::VARCHAR[] IS NULL OR list_contains($families, family)""",
        families=families,
        first=next_file_id(session),
    )
    for table in ("_runs", "_run_notices"):
        session.run(f"""INSERT INTO {table} BY NAME SELECT t.* REPLACE (c.name AS run)
                        FROM {source}.{table} t JOIN _copied_runs c USING (run)""")
    # A run that leaves the first run of its commit behind keeps that one's place.
    session.run(f"""UPDATE _runs SET committed_at = placed_at FROM {source}._run_order o JOIN _copied_runs c USING (run)
                    WHERE _runs.run = c.name AND committed_at IS NULL
                      AND moment.measured.earliest.run NOT IN (SELECT run FROM _copied_runs)""")
    for table in schema.data_tables(session):
        renamed = ", c.name AS run" if table == "_files" else ""
        session.run(f"""INSERT INTO {table} BY NAME SELECT t.* REPLACE (c.new_id AS file_id{renamed})
                        FROM {source}.{table} t JOIN _copied_files c USING (file_id)""")


def copy_registries(session: Session, source: str, renamed: Renaming) -> None:
    for table in REGISTRIES:
        session.run(f"DELETE FROM {table}")
        columns = ", ".join(session.column(f"SELECT column_name FROM (DESCRIBE {table})"))
        session.run(f"INSERT INTO {table} SELECT {columns} FROM {source}.{renamed.stored_as(table)}")
