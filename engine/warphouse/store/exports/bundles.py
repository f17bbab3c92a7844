"""A run's stored rows as one zip file, from which `merge` gives the run back as it was.

It has a Parquet file for each table with rows, in which the run's files are numbered from 1, and a description.
"""

import glob
import json
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from warphouse.errors import UsageError
from warphouse.results import literal
from warphouse.store import schema
from warphouse.store.exports.listing import Held
from warphouse.store.session import Session

_DESCRIPTION = "run.json"
_OF_RUNS = ("_runs", "_run_notices")


class Bundle(NamedTuple):
    path: Path
    run: str
    labels: Mapping[str, str]
    files: int


def pack(session: Session, runs: Sequence[Held], folder: Path) -> list[Path]:
    """A zip file for each run, in this new folder."""
    folder.mkdir()
    names = [held.run for held in runs]
    session.run(
        """CREATE OR REPLACE TEMP TABLE _packed AS
           SELECT run, _bundle, file_id, row_number() OVER (PARTITION BY run ORDER BY file_id)::INTEGER AS number
           FROM (SELECT unnest($names) AS run, unnest(range(len($names))) AS _bundle) JOIN _files USING (run)""",
        names=names,
    )
    rows = dict.fromkeys(_OF_RUNS, "SELECT t.*, _bundle FROM {} t JOIN (FROM _packed WHERE number = 1) USING (run)")
    for table in schema.data_tables(session):
        rows[table] = "SELECT t.* REPLACE (number AS file_id), _bundle FROM {} t JOIN _packed USING (file_id)"
    for table, query in rows.items():
        options = "FORMAT parquet, COMPRESSION zstd, PARTITION_BY _bundle"
        session.run(f"COPY ({query.format(table)}) TO {literal(folder / table)} ({options})")
    files = dict(session.all("SELECT run, count(*) FROM _packed GROUP BY run"))
    paths = [folder / f"{number}.zip" for number in range(len(runs))]
    for path, held in zip(paths, runs, strict=True):
        described = {
            "format": schema.current_version(),
            "run": held.run,
            "labels": held.labels,
            "files": files[held.run],
        }
        with zipfile.ZipFile(path, "w") as bundle:
            bundle.writestr(_DESCRIPTION, json.dumps(described))
    for part in sorted(folder.glob("*/_bundle=*/*.parquet")):
        with zipfile.ZipFile(paths[int(part.parent.name.partition("=")[2])], "a") as bundle:
            bundle.write(part, f"{part.parents[1].name}/{part.name}")
        part.unlink()
    return paths


def opened(path: Path, shown: str) -> Bundle:
    """It is unzipped into a folder of the same name, without the suffix."""
    try:
        with zipfile.ZipFile(path) as bundle:
            bundle.extractall(folder := path.with_suffix(""))
        described = json.loads((folder / _DESCRIPTION).read_bytes())
        version, found = described["format"], Bundle(folder, described["run"], described["labels"], described["files"])
    except (zipfile.BadZipFile, FileNotFoundError, KeyError, ValueError) as error:
        raise UsageError(f"{shown} is damaged: {error}. Export its run again with --replace.") from error
    if version > schema.current_version():
        raise UsageError(f"{shown} has format version {version}, which is too new. Install a newer warphouse.")
    path.unlink()
    return found


def unpack(session: Session, bundles: Sequence[Bundle]) -> None:
    """Into an empty warehouse. A column that an earlier format lacked is NULL."""
    parts: dict[str, list[tuple[str, int]]] = {}
    files_before = 0
    for bundle in bundles:
        for path in sorted(bundle.path.glob("*/*.parquet")):
            # DuckDB takes a path for a pattern.
            parts.setdefault(path.parent.name, []).append((glob.escape(str(path)), files_before))
        files_before += bundle.files
    for table in (table for table in (*_OF_RUNS, *schema.data_tables(session)) if table in parts):
        paths, offsets = map(list, zip(*parts[table], strict=True))
        renumbered = "" if table in _OF_RUNS else "REPLACE (file_id + $offsets[file_index::INTEGER + 1] AS file_id)"
        session.run(
            f"""INSERT INTO {table} BY NAME
                SELECT * {renumbered} FROM read_parquet($paths, hive_partitioning = false, union_by_name = true)""",
            paths=paths,
            offsets=offsets,
        )
