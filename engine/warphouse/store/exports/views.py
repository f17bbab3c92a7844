"""An export's row-level views: Parquet files in a directory for each view and run, and the README that describes them."""

import json
import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Literal

from warphouse.errors import UsageError
from warphouse.families import FAMILIES
from warphouse.results import identifier, literal
from warphouse.settings import EXPORT_HEADING
from warphouse.store import descriptions
from warphouse.store.exports.listing import digest, folder_name
from warphouse.store.exports.places import Place
from warphouse.store.identity import held_files
from warphouse.store.session import Session

# In the order in which they are put in place.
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
# The place of a run among others holds only within one warehouse.
_NOT_EXPORTED = {"runs": ("sequence", "placed_at")}

README = f"""{EXPORT_HEADING}
Each directory is a view, as Parquet partitioned by `run`, which the files also hold as a column. A run is whole once it is
in `runs`, which leaves out `sequence` and `placed_at`. Times are in UTC. A further measurement of a run has directories of
its own, under the name that `run_measurements` gives. `warphouse merge` reads the runs back from `_stored`.

"""

# What the run of a name in an export is to ours. A run that has grown has only gained files.
Relation = Literal["absent", "same", "grown", "different"]


def read_readme(place: Place, folder: Path) -> str:
    """It is empty for a new export."""
    if not place.fetch("README.md", path := folder / "their-README.md"):
        return ""
    if not (text := path.read_text(encoding="utf-8", errors="replace")).startswith(EXPORT_HEADING):
        raise UsageError(f"{place.shown} has a README.md of its own, so it is no export. Name another directory.")
    return text


def columns_of(session: Session, readme: str) -> dict[str, list[str]]:
    """Those to write of each view. An export keeps the ones that it began with, so that its files read as one table."""
    sections = {part.partition("\n")[0]: part for part in readme.split("\n## ")}
    columns = {}
    for view in VIEWS:
        listed = re.findall(r"^\| (\w+) \| [A-Z]", sections.get(view, ""), re.M)
        own = [name for name in descriptions.column_comments(session, view) if name not in _NOT_EXPORTED.get(view, ())]
        columns[view] = [name for name in listed if name in own] or own
    return columns


def count(session: Session, view: str, names: list[str]) -> int:
    return (
        int(session.value(f"SELECT count(*) FROM {view} WHERE list_contains($names, run)", names=names)) if names else 0
    )


def stage(session: Session, names: list[str], columns: Mapping[str, Sequence[str]], staging: Path) -> dict[str, int]:
    """Write each view with a directory for each run, and give its number of rows."""
    is_all = len(names) == session.value("SELECT count(*) FROM _runs")
    counts = {}
    for view in VIEWS:
        comments = json.dumps(descriptions.column_comments(session, view), ensure_ascii=False)
        counts[view] = session.value(
            f"""COPY (
                    SELECT {", ".join(f"v.{identifier(name)}" for name in columns[view])}, _position FROM {view} v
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


def staged(staging: Path, view: str, folder: str) -> dict[str, Path]:
    """A run's files of one view, by their keys."""
    return {f"{view}/{folder}/{path.name}": path for path in sorted((staging / view / folder).glob("*.parquet"))}


def _note_options(session: Session, names: list[str], staging: Path) -> None:
    """Say in the metadata of `files` how each was read. A further column would not fit beside earlier exports."""
    import polars as pl

    options: dict[str, dict[str, str]] = {}
    for file in held_files(session, names):
        if file.options is not None:
            options.setdefault(file.run, {})[file.sha256] = f"{file.reader} {file.options}"
    for run, own in options.items():
        for path in staged(staging, "files", folder_name(run)).values():
            data = path.read_bytes()
            metadata = {"comments": pl.read_parquet_metadata(data)["comments"], "options": json.dumps(own)}
            pl.read_parquet(data).write_parquet(rewritten := BytesIO(), metadata=metadata)
            path.write_bytes(rewritten.getvalue())


def relation(place: Place, staging: Path, folder: str, *, replace: bool) -> Relation:
    """Where the run's files were read with other options, the rows decide."""
    if not (theirs := _exported(place, staging, "files", folder)):
        return "absent"
    import polars as pl

    def ours(view: str) -> list[bytes]:
        return [path.read_bytes() for path in staged(staging, view, folder).values()]

    try:
        old, new = _readings(theirs), _readings(ours("files"))
        with_values = (view for view in VIEWS if view not in _DESCRIPTIVE)
        is_kept = old.items() <= new.items() or (
            old.keys() <= new.keys()
            and not any(_loses_rows(_exported(place, staging, view, folder), ours(view)) for view in with_values)
        )
    except pl.exceptions.PolarsError as error:
        if replace:
            return "different"
        raise UsageError(f"{folder} in {place.shown} is damaged. Pass --replace to write it anew.") from error
    if not is_kept:
        return "different"
    return "same" if old.keys() == new.keys() else "grown"


def exported_labels(place: Place, staging: Path, folder: str) -> dict[str, str]:
    """There are none to lose in a file that is damaged."""
    import polars as pl

    try:
        rows = [pl.read_parquet(data)["labels"].item() for data in _exported(place, staging, "runs", folder)]
    except pl.exceptions.PolarsError:
        return {}
    return {name: value for labels in rows for name, value in labels.items()}


def _exported(place: Place, staging: Path, view: str, folder: str) -> list[bytes]:
    path = staging / f"their-{digest(folder)}.parquet"
    keys = (key for key in place.keys(f"{view}/{folder}") if key.endswith(".parquet"))
    return [path.read_bytes() for key in keys if place.fetch(key, path)]


def _readings(parts: list[bytes]) -> dict[str, str | None]:
    """The hash of each of a run's files, with how it was read where that is known."""
    import polars as pl

    found: dict[str, str | None] = {}
    for data in parts:
        options = json.loads(pl.read_parquet_metadata(data).get("options", "{}"))
        found |= {sha256: options.get(sha256) for sha256 in pl.read_parquet(data)["sha256"]}
    return found


def _loses_rows(old_parts: list[bytes], new_parts: list[bytes]) -> bool:
    import polars as pl

    old, new = ([pl.read_parquet(data) for data in parts] for parts in (old_parts, new_parts))
    if not (old and new):
        return bool(old)
    shared = [name for name in old[0].columns if name in new[0].columns]
    # The last digits of a mean depend on the order in which it was summed.
    rounded = pl.col(pl.Float64).round_sig_figs(9)
    before, after = (pl.concat(parts).select(shared).with_columns(rounded).hash_rows() for parts in (old, new))
    return not before.is_in(after.implode()).all()
