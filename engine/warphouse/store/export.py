"""The row-level views as Parquet, a directory per view and run, in a place that several machines may share."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from warphouse.errors import UsageError, listed
from warphouse.families import FAMILIES
from warphouse.results import literal
from warphouse.store import descriptions, runs
from warphouse.store.session import Session

# `files` is put in place first, as it claims the run's name; `runs` last, as it says that the run is whole.
VIEWS = (
    "files",
    "notices",
    *(view for family in FAMILIES for view in family.exports),
    "case_samples",
    "case_stats",
    "runs",
)


def write_parquet(session: Session, names: list[str], staging: Path) -> dict[str, int]:
    """Give each view's number of rows."""
    is_all = len(names) == len(runs.names(session))
    counts = {}
    for view in VIEWS:
        comments = json.dumps(descriptions.column_comments(session, view), ensure_ascii=False)
        # The rank of a run holds only within one warehouse.
        columns = "* EXCLUDE (sequence)" if view == "runs" else "*"
        counts[view] = session.value(
            f"""COPY (SELECT {columns} FROM {view} WHERE {is_all} OR list_contains({literal(names)}, run))
                TO {literal(staging / view)} (FORMAT parquet, COMPRESSION zstd, PARTITION_BY run, WRITE_PARTITION_COLUMNS,
                                              KV_METADATA {{comments: {literal(comments)}}})"""
        )
    return counts


def publish(staging: Path, directory: Path, *, replace: bool) -> None:
    """Move each file into place whole. Other runs' files are not touched."""
    partitions = sorted(path.name for path in (staging / "files").iterdir())
    if not replace and (different := [unquote(each[4:]) for each in partitions if _differs(staging, directory, each)]):
        raise UsageError(
            f"{directory} holds a different run under the same name: {listed(different)}. "
            "Pass --replace to swap it, or merge with --rename and export that."
        )
    for partition in partitions:
        _remove((directory / "runs" / partition).glob("*.parquet"))
        for view in VIEWS:
            old, new = directory / view / partition, sorted((staging / view / partition).glob("*.parquet"))
            _remove(path for path in old.glob("*.parquet") if path.name not in {each.name for each in new})
            for path in new:
                old.mkdir(parents=True, exist_ok=True)
                path.replace(old / path.name)
            if not new:
                shutil.rmtree(old, ignore_errors=True)
    (staging / "README.md").replace(directory / "README.md")


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        path.unlink(missing_ok=True)


def _differs(staging: Path, directory: Path, partition: str) -> bool:
    """A run that only gained files is the same run."""
    old = _hashes(directory / "files" / partition)
    return bool(old) and not old <= _hashes(staging / "files" / partition)


def _hashes(folder: Path) -> set[str]:
    import polars as pl

    try:
        return {each for path in folder.glob("*.parquet") for each in pl.read_parquet(path.read_bytes())["sha256"]}
    except pl.exceptions.PolarsError as error:
        raise UsageError(f"{folder} is damaged. Pass --replace to write it anew.") from error
