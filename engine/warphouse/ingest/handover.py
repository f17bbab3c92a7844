"""Rows that one process reads and another stores. They wait in a folder of Parquet files, one for each table."""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from warphouse.families import DERIVED, OF_EACH_TRACE
from warphouse.results import literal
from warphouse.store import derived, schema
from warphouse.store.session import Session

# The taker writes these itself, as only it knows the file's run.
_RECORDS = ("_files", "_file_notices")
_TRACES = "SELECT file_id, run FROM _traces($runs::VARCHAR[]) ORDER BY file_id"
_REGISTRIES = "SELECT name, registry_rows FROM _derived_tables"


@dataclass(frozen=True)
class Parcel:
    """The rows of one input file, whose ids count from 1."""

    folder: Path
    # Those that have rows.
    tables: Sequence[str]
    # For each derived table, the digest of the registries that it was worked out with.
    registries: Mapping[str, str]


def pack(session: Session, folder: Path) -> Parcel:
    """From a warehouse that holds this file alone. What follows from a trace by itself is worked out here too."""
    derived.refresh(session, session.column("SELECT DISTINCT run FROM _files"), ("_traced_gpus", *OF_EACH_TRACE))
    tables = [table for table in (*schema.data_tables(session), *OF_EACH_TRACE) if table not in _RECORDS]
    filled = [table for table in tables if session.value(f"SELECT EXISTS (FROM {table})")]
    for table in filled:
        session.run(f"COPY {table} TO {literal(str(folder / table))} (FORMAT parquet)")
    return Parcel(folder, filled, dict(session.all(_REGISTRIES)))


def unpack(session: Session, parcels: Mapping[int, Parcel]) -> None:
    """Store what the readers gave. Each parcel stands under the first of its new ids."""
    for table in {table for parcel in parcels.values() for table in parcel.tables} - set(OF_EACH_TRACE):
        _insert(session, table, parcels)


def derive(session: Session, runs: list[str], parcels: Mapping[int, Parcel]) -> None:
    """As `derived.refresh`. Where these runs' traces all came in parcels, those hold most of the rows."""
    run_of = dict(session.all(_TRACES, runs=runs) if parcels else [])
    if not run_of or not run_of.keys() <= parcels.keys():
        derived.refresh(session, runs)
        return
    traces, ours = {file_id: parcels[file_id] for file_id in run_of}, dict(session.all(_REGISTRIES))
    for table in DERIVED:
        if table in OF_EACH_TRACE and all(parcel.registries[table] == ours[table] for parcel in traces.values()):
            session.run(f"DELETE FROM {table} WHERE list_contains($runs, run)", runs=runs)
            _insert(session, table, traces, run_of)
        else:
            derived.refresh(session, runs, [table])


def _insert(session: Session, table: str, parcels: Mapping[int, Parcel], run_of: Mapping[int, str] = {}) -> None:
    if not (ids := [first_id for first_id, parcel in parcels.items() if table in parcel.tables]):
        return
    run = ", $runs[file_index::INTEGER + 1] AS run" if run_of else ""
    session.run(
        f"""INSERT INTO {table} SELECT * REPLACE (file_id - 1 + $ids[file_index::INTEGER + 1] AS file_id{run})
            FROM read_parquet($paths, hive_partitioning = false)""",
        ids=ids,
        runs=[run_of.get(first_id) for first_id in ids],
        # DuckDB takes a path for a pattern.
        paths=[glob.escape(str(parcels[first_id].folder / table)) for first_id in ids],
    )
