"""What an export holds. A run's key says enough to order it and to choose it, so only the wanted runs are read."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar
from urllib.parse import quote, unquote

from warphouse.store.exports.places import Place
from warphouse.store.session import Session

T = TypeVar("T")
U = TypeVar("U")

# Spark passes over a directory whose name starts with an underscore.
BUNDLES = "_stored/runs"
_LONGEST_FOLDER_BYTES = 255
_LABEL_BITS = 192
_AT_ONCE = 8
_KEY = re.compile(rf"{BUNDLES}/((?:[0-9a-f]*_){{4}}(?:-?[0-9]*_){{5}}[0-9a-f]+)\.zip")
_RUNS = """
    SELECT run, repeat_of, labels, _commit_of(labels), epoch_us(committed_at), epoch_us(measured_at),
           epoch_us(ingested_at), position, measurement, files,
           count(*) OVER (PARTITION BY coalesce(repeat_of, run)) * (repeat_of IS NULL)::INTEGER AS measurements
    FROM _runs JOIN (SELECT run, list_sort(list((sha256, path, reader, options, rows))) AS files FROM _files GROUP BY run)
    USING (run)"""


class Entry(NamedTuple):
    """The parts of a bundle's key, all as text. The first four are digests, and the times are in microseconds."""

    folder: str
    # For a further measurement, the folder of its run. Else it is empty, as is any part that is not known.
    owner: str
    content: str
    commit: str
    # It rises whenever the run is exported anew, and the highest counts.
    generation: str
    committed: str
    measured: str
    ingested: str
    position: str
    label_bits: str

    @property
    def key(self) -> str:
        return f"{BUNDLES}/{'_'.join(self)}.zip"

    def may_have(self, labels: Mapping[str, str]) -> bool:
        return _label_bits(labels) & ~int(self.label_bits, 16) == 0


class Held(NamedTuple):
    """A run or a further measurement in a warehouse."""

    run: str
    labels: Mapping[str, str]
    entry: Entry


@dataclass(frozen=True)
class Listing:
    # By its digest, each folder under runs/. A run gets one last, when it is whole.
    whole: Mapping[str, str]
    # By the same digests, oldest first. There are several only while a run is exported anew.
    bundles: Mapping[str, list[Entry]]

    @classmethod
    def of(cls, place: Place) -> "Listing":
        # In this order, a run that another machine is just writing has its bundle if it has its folder.
        folders = {key.split("/")[1] for key in place.keys("runs") if key.endswith(".parquet")}
        entries = (Entry(*found[1].split("_")) for key in place.keys(BUNDLES) if (found := _KEY.fullmatch(key)))
        bundles: dict[str, list[Entry]] = {}
        for entry in sorted(entries, key=lambda entry: (int(entry.generation), entry)):
            bundles.setdefault(entry.folder, []).append(entry)
        return cls({digest(folder): folder for folder in folders}, bundles)

    def current(self) -> list[Entry]:
        """A run whose views are being swapped stays, as its bundle is whole by itself."""
        return [own[-1] for own in self.bundles.values() if self._is_whole(own[-1]) or own[-1].generation != "1"]

    def has(self, entry: Entry) -> bool:
        return self._is_whole(entry) and [own.content for own in self.bundles.get(entry.folder, ())] == [entry.content]

    def _is_whole(self, entry: Entry) -> bool:
        """A further measurement has no folder under runs/, and gets its bundle last."""
        return bool(entry.owner) or entry.folder in self.whole

    def without_bundles(self) -> list[str]:
        """The runs that an earlier version exported."""
        return sorted(
            unquote(folder.removeprefix("run=")) for key, folder in self.whole.items() if key not in self.bundles
        )


def held_runs(session: Session) -> dict[str, Held]:
    held = {}
    for run, owner, labels, commit, committed, measured, ingested, position, *contents in session.all(_RUNS):
        entry = Entry(
            digest(folder_name(run)),
            digest(folder_name(owner)) if owner else "",
            digest(repr((run, owner, measured, sorted(labels.items()), contents))),
            digest(commit) if commit else "",
            generation="1",
            committed="" if committed is None else str(committed),
            measured=str(measured),
            ingested=str(ingested),
            position=str(position),
            label_bits=f"{_label_bits(labels):x}",
        )
        held[run] = Held(run, labels, entry)
    return held


def folder_name(run: str) -> str:
    """`run=NAME`, escaped as Hive does it, as far as the name of a directory has room."""
    sparingly = "".join(quote(letter, safe="") if letter.isascii() else letter for letter in run)
    for folder in (f"run={quote(run, safe='')}", f"run={sparingly}"):
        if len(folder.encode()) <= _LONGEST_FOLDER_BYTES:
            return folder
    # With no `=`, no reader takes the shortened name for the run's own, which the files hold.
    return f"run-{sparingly[:50]}-{digest(run)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def side_by_side(work: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """A bucket is slow to answer each request. After a failure, no further work starts."""
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def _label_bits(labels: Mapping[str, str]) -> int:
    """A Bloom filter: each label sets four bits, so a run that lacks one of those lacks the label."""
    digests = (hashlib.sha256(f"{name}={value}".encode()).digest() for name, value in labels.items())
    return sum({1 << byte % _LABEL_BITS for each in digests for byte in each[:4]})
