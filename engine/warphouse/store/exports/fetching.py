"""Taking runs out of an export, into a warehouse of their own that can then be merged."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from warphouse.errors import UsageError, counted, listed
from warphouse.store.exports import bundles, edits
from warphouse.store.exports.bundles import Bundle
from warphouse.store.exports.listing import Entry, Held, Listing, side_by_side
from warphouse.store.exports.places import Place
from warphouse.store.file import WarehouseFile
from warphouse.store.merge import Other, Wanted
from warphouse.store.session import Session

# By the rule that orders a warehouse's runs: each folder, with its place and the folder of its commit's first run.
_NEWEST_FIRST = """
    WITH listed AS (
        SELECT unnest($folder) AS run, nullif(unnest($commit), '') AS commit, unnest($position)::BIGINT AS position,
               make_timestamp(nullif(unnest($committed), '')::BIGINT) AS committed_at,
               make_timestamp(unnest($measured)::BIGINT) AS measured_at,
               make_timestamp(unnest($ingested)::BIGINT) AS ingested_at
    )
    SELECT run, placed_at, moment.measured.earliest.run FROM _run_moments('listed') ORDER BY moment DESC"""


@dataclass
class Fetching:
    place: Place
    # An empty folder.
    folder: Path
    wanted: Wanted
    # The runs that need not move, by the digest of their content.
    held: Mapping[str, Held]
    notify: Callable[[str], None]

    def fetch(self) -> Other:
        listing = Listing.of(self.place)
        entries, old = listing.current(), listing.without_bundles()
        outdated = f"{counted(len(old), 'run')} that an earlier version exported, without all that a merge needs"
        cure = f"{listed(old)}. Export them again from their warehouse."
        if not any(not entry.owner for entry in entries):
            held = f"only {outdated}: {cure}" if old else "no exported run. `warphouse export` writes them."
            raise UsageError(f"{self.place.shown} holds {held}")
        if old:
            self.notify(f"{self.place.shown} also holds {outdated}: {cure}")
        file = WarehouseFile(self.folder / "fetched.duckdb")
        unchanged = file.write(
            lambda session: self._load(session, entries), lambda each: each.forbid_files(self.folder)
        )
        return Other(file, self.place.shown, edits=edits.fetch(self.place, self.folder), unchanged=unchanged)

    def _load(self, session: Session, entries: list[Entry]) -> list[str]:
        """Gives the wanted runs that were held already."""
        # Each run, followed by its further measurements.
        groups = {entry.folder: [entry] for entry in entries if not entry.owner}
        runs = [own[0] for own in groups.values()]
        for entry in (entry for entry in entries if entry.owner in groups):
            groups[entry.owner].append(entry)
        order = session.all(_NEWEST_FIRST, **dict(zip(Entry._fields, map(list, zip(*runs, strict=True)), strict=True)))
        candidates = (groups[folder] for folder, *_ in order if groups[folder][0].may_have(self.wanted.labels))
        taken = self._take(candidates)
        if not taken:
            raise self.wanted.none_in(self.place.shown)
        fetched = [own for own in reversed(taken.values()) if isinstance(own, list)]
        bundles.unpack(session, [bundle for own in fetched for bundle in own])
        # As in `runs.copy`, a run that leaves the first run of its commit behind keeps that one's place.
        for folder, placed_at, earliest in order:
            if isinstance(own := taken.get(folder), list) and earliest not in taken:
                dated = "UPDATE _runs SET committed_at = coalesce(committed_at, $time) WHERE run = $run"
                session.run(dated, time=placed_at, run=own[0].run)
        return [own.run for own in reversed(taken.values()) if isinstance(own, Held)]

    def _take(self, candidates: Iterator[list[Entry]]) -> dict[str, Held | list[Bundle]]:
        """By folder, newest first. A key can only rule labels out, so a run that lacks them makes room for another."""
        taken: dict[str, Held | list[Bundle]] = {}
        while some := list(islice(candidates, self.wanted.last and self.wanted.last - len(taken))):
            for group, own in zip(some, side_by_side(self._obtain, some), strict=True):
                if self.wanted.fits((own if isinstance(own, Held) else own[0]).labels):
                    taken[group[0].folder] = own
        return taken

    def _obtain(self, group: list[Entry]) -> Held | list[Bundle]:
        if all(entry.content in self.held for entry in group):
            return self.held[group[0].content]
        return [self._bundle(entry) for entry in group]

    def _bundle(self, entry: Entry) -> Bundle:
        if not self.place.fetch(entry.key, path := self.folder / f"{entry.folder}.zip"):
            raise UsageError(f"a run in {self.place.shown} was exported anew while it was being read. Merge again.")
        return bundles.opened(path, f"{self.place.shown.rstrip('/')}/{entry.key}")
