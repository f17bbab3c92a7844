"""Putting runs into an export, with no lock, while other machines do the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from warphouse.errors import UsageError, listed
from warphouse.store.exports import views
from warphouse.store.exports.listing import Held, Listing, digest, folder_name, side_by_side
from warphouse.store.exports.places import Place


class Outgoing(NamedTuple):
    held: Held
    bundle: Path

    @property
    def folder(self) -> str:
        return folder_name(self.held.run)


@dataclass
class Publishing:
    place: Place
    listing: Listing
    # It holds the runs' views, laid out as in the export.
    staging: Path
    replace: bool
    notices: list[str] = field(default_factory=list)

    def publish(self, runs: list[Outgoing]) -> None:
        """Nothing is written where a different run has one of their names, unless that appears meanwhile."""
        relations = dict(zip((run.held.run for run in runs), side_by_side(self._relation, runs), strict=True))
        different = self._swapped(relations)
        swapped = {run.held.entry.folder for run in runs if run.held.run in different}
        self._remove_measurements(swapped, {run.held.entry.folder for run in runs})
        # A run shows with its further measurements, so those go first.
        for are_measurements in (True, False):
            some = [run for run in runs if bool(run.held.entry.owner) == are_measurements]
            side_by_side(lambda run: self._publish(run, relations[run.held.run]), some)
        if different:
            self.notices.append(f"--replace swapped a different run in {self.place.shown}: {', '.join(different)}")

    def _swapped(self, relations: Mapping[str, views.Relation]) -> list[str]:
        different = [run for run, relation in relations.items() if relation == "different"]
        if different and not self.replace:
            raise UsageError(
                f"{self.place.shown} holds a different run under the same name: {listed(different)}. "
                "Pass --replace to swap it, or rename yours."
            )
        return different

    def _relation(self, run: Outgoing) -> views.Relation:
        return views.relation(self.place, self.staging, run.folder, replace=self.replace)

    def _publish(self, run: Outgoing, relation: views.Relation) -> None:
        """The first file of `files` claims the run's name. `runs` comes last, as it says that the run is whole."""
        files = {view: views.staged(self.staging, view, run.folder) for view in views.VIEWS}
        if relation == "absent":
            claim = min(files["files"])
            if self.place.put_first(claim, files["files"][claim]):
                del files["files"][claim]
            else:
                self._swapped({run.held.run: (relation := self._relation(run))})
        if relation != "absent":
            self._note_lost_labels(run)
        earlier = self.listing.bundles.get(run.held.entry.folder, [])
        entry = run.held.entry._replace(generation=str(int(earlier[-1].generation) + 1) if earlier else "1")
        if not entry.owner:
            self.place.put(entry.key, run.bundle)
        if relation in ("grown", "different"):
            self._remove("runs", run.folder)
        for view, own in files.items():
            for key, path in own.items():
                self.place.put(key, path)
            if relation != "absent":
                self._remove(view, run.folder, but=own)
        if entry.owner:
            self.place.put(entry.key, run.bundle)
        for old in earlier:
            self.place.remove(old.key)

    def _remove(self, view: str, folder: str, but: Mapping[str, Path] | None = None) -> None:
        for key in self.place.keys(f"{view}/{folder}"):
            if key not in (but or {}):
                self.place.remove(key)

    def _note_lost_labels(self, run: Outgoing) -> None:
        theirs = views.exported_labels(self.place, self.staging, run.folder)
        if lost := [f"{name}={value}" for name, value in theirs.items() if run.held.labels.get(name) != value]:
            self.notices.append(f"{run.held.run}: in {self.place.shown}, it no longer has {listed(lost, 20)}")

    def _remove_measurements(self, owners: set[str], kept: set[str]) -> None:
        """They were evidence for what is about to go."""
        gone = {key: own for key, own in self.listing.bundles.items() if own[-1].owner in owners and key not in kept}
        for folder in {key.split("/")[1] for key in self.place.keys("files")} if gone else ():
            if entries := gone.get(digest(folder)):
                for entry in entries:
                    self.place.remove(entry.key)
                for view in reversed(views.VIEWS):
                    self._remove(view, folder)
                self.notices.append(f"--replace removed a further measurement from {self.place.shown}: {folder}")
