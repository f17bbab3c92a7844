"""The row-level views as Parquet, a directory per view and run, in a place that several machines may share."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from urllib.parse import quote

from warphouse.errors import UsageError, listed
from warphouse.families import FAMILIES
from warphouse.results import literal
from warphouse.store import descriptions
from warphouse.store.identity import held_files
from warphouse.store.session import Session

# `files` is put in place first, as it claims the run's name; `runs` last, as it says that the run is whole.
VIEWS = (
    "files",
    "notices",
    *(view for family in FAMILIES for view in family.exports),
    "case_samples",
    "case_stats",
    "run_measurements",
    "runs",
)
# The views that hold no values of their own.
_DESCRIPTIVE = ("files", "notices", "case_stats", "run_measurements", "runs")
_LONGEST_FOLDER_BYTES = 255


def folder_name(run: str) -> str:
    """`run=NAME`, escaped as Hive does it, as far as the name of a directory has room."""
    sparingly = "".join(quote(letter, safe="") if letter.isascii() else letter for letter in run)
    for folder in (f"run={quote(run, safe='')}", f"run={sparingly}"):
        if len(folder.encode()) <= _LONGEST_FOLDER_BYTES:
            return folder
    # With no `=`, no reader takes the shortened name for the run's own, which the files hold.
    return f"run-{sparingly[:50]}-{hashlib.sha256(run.encode()).hexdigest()[:16]}"


def write_parquet(session: Session, names: list[str], staging: Path) -> dict[str, int]:
    """Write each view with a directory for each run, and give its number of rows."""
    is_all = len(names) == session.value("SELECT count(*) FROM _runs")
    counts = {}
    for view in VIEWS:
        comments = json.dumps(descriptions.column_comments(session, view), ensure_ascii=False)
        # The rank of a run holds only within one warehouse.
        columns = "v.* EXCLUDE (sequence, placed_at)" if view == "runs" else "v.*"
        counts[view] = session.value(
            f"""COPY (
                    SELECT {columns}, _position FROM {view} v
                    JOIN (SELECT unnest({literal(names)}) AS run, unnest(range({len(names)})) AS _position) USING (run)
                    WHERE {is_all} OR list_contains({literal(names)}, v.run)
                ) TO {literal(staging / view)} (
                    FORMAT parquet, COMPRESSION zstd, PARTITION_BY _position,
                    KV_METADATA {{comments: {literal(comments)}}}
                )"""
        )
        for folder in list((staging / view).glob("_position=*")):
            folder.rename(folder.with_name(folder_name(names[int(folder.name.partition("=")[2])])))
    _note_options(session, names, staging)
    return counts


def _note_options(session: Session, names: list[str], staging: Path) -> None:
    """Say in the metadata of `files` how each was read. A further column would not fit beside earlier exports."""
    import polars as pl

    options: dict[str, dict[str, str]] = {}
    for file in held_files(session, names):
        if file.options is not None:
            options.setdefault(file.run, {})[file.sha256] = f"{file.reader} {file.options}"
    for run, own in options.items():
        for path in (staging / "files" / folder_name(run)).glob("*.parquet"):
            data = path.read_bytes()
            metadata = {"comments": pl.read_parquet_metadata(data)["comments"], "options": json.dumps(own)}
            pl.read_parquet(data).write_parquet(rewritten := BytesIO(), metadata=metadata)
            path.write_bytes(rewritten.getvalue())


def publish(staging: Path, directory: Path, names: list[str], *, replace: bool) -> list[str]:
    """Move each file into place whole, and give the different runs that were swapped. Others are not touched."""
    different = [run for run in names if _differs(staging, directory, folder_name(run), replace=replace)]
    if different and not replace:
        raise UsageError(
            f"{directory} holds a different run under the same name: {listed(different)}. "
            "Pass --replace to swap it, or rename yours."
        )
    for partition in map(folder_name, names):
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
    return different


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        path.unlink(missing_ok=True)


def _differs(staging: Path, directory: Path, partition: str, *, replace: bool) -> bool:
    """A run that only gained files is the same run. Where its files were read with other options, the rows decide."""
    import polars as pl

    try:
        old, new = (_readings(root / "files" / partition) for root in (directory, staging))
        if old.items() <= new.items():
            return False
        views = (view for view in VIEWS if view not in _DESCRIPTIVE)
        return not old.keys() <= new.keys() or any(
            _loses_rows(directory / view / partition, staging / view / partition) for view in views
        )
    except pl.exceptions.PolarsError as error:
        if replace:
            return True
        raise UsageError(f"{partition} in {directory} is damaged. Pass --replace to write it anew.") from error


def _readings(folder: Path) -> dict[str, str | None]:
    """The hash of each of a run's files, with how it was read where that is known."""
    import polars as pl

    found: dict[str, str | None] = {}
    for path in folder.glob("*.parquet"):
        data = path.read_bytes()
        options = json.loads(pl.read_parquet_metadata(data).get("options", "{}"))
        found |= {sha256: options.get(sha256) for sha256 in pl.read_parquet(data)["sha256"]}
    return found


def _loses_rows(old_folder: Path, new_folder: Path) -> bool:
    import polars as pl

    old, new = (
        [pl.read_parquet(path.read_bytes()) for path in each.glob("*.parquet")] for each in (old_folder, new_folder)
    )
    if not (old and new):
        return bool(old)
    shared = [name for name in old[0].columns if name in new[0].columns]
    # The last digits of a mean depend on the order in which it was summed.
    rounded = pl.col(pl.Float64).round_sig_figs(9)
    before, after = (pl.concat(parts).select(shared).with_columns(rounded).hash_rows() for parts in (old, new))
    return not before.is_in(after.implode()).all()
