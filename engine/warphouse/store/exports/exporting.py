"""An export from start to end: which runs move, their files, and putting those in place."""

from collections.abc import Callable, Collection, Sequence

from warphouse.errors import UsageError, choose, counted
from warphouse.store import registries, runs
from warphouse.store.exports import bundles, edits, views
from warphouse.store.exports.listing import Listing, held_runs
from warphouse.store.exports.places import Place
from warphouse.store.exports.publishing import Outgoing, Publishing
from warphouse.store.file import WarehouseFile
from warphouse.store.repeats import with_repeats
from warphouse.store.session import Session

# Gives the documentation of these views.
Describe = Callable[[Session, Collection[str]], str]


def export(
    file: WarehouseFile, place: Place, named: Sequence[str], describe: Describe, *, replace: bool
) -> tuple[dict[str, int], list[str]]:
    """Gives each view's number of rows in these runs, and the notices. The warehouse is closed while the files move."""
    with place.working(writes=True) as staging:
        listing, readme = Listing.of(place), views.read_readme(place, staging)
        with file.reading(allow_files=True) as session:
            registries.attach_originals(session)
            session.forbid_files(except_directory=staging)
            held, names = held_runs(session), _with_measurements(session, named)
            staying = [name for name in names if listing.has(held[name].entry) and not replace]
            moving = [held[name] for name in sorted(set(names) - set(staying))]
            counts = {view: views.count(session, view, staying) for view in views.VIEWS}
            outgoing = []
            if moving:
                written = views.stage(
                    session, [each.run for each in moving], views.columns_of(session, readme), staging
                )
                counts = {view: counts[view] + written[view] for view in counts}
                outgoing = list(map(Outgoing, moving, bundles.pack(session, moving, staging / "_bundles")))
            new_readme = "" if readme else views.README + describe(session, views.VIEWS)
            own_edits = registries.edits(session, "warehouse")
        if new_readme:
            (path := staging / "README.md").write_text(new_readme, encoding="utf-8", newline="")
            place.put("README.md", path)
        edits.publish(place, own_edits, staging)
        (publishing := Publishing(place, listing, staging, replace)).publish(outgoing)
    notices = [f"{place.shown} has {counted(len(staying), 'run')} of these already"] * bool(staying)
    notices += [
        f"a run's name is too long for a directory, so it is in {each.folder}. Its files hold it whole."
        for each in outgoing
        if not each.folder.startswith("run=")
    ]
    return counts, [*notices, *sorted(publishing.notices)]


def _with_measurements(session: Session, named: Sequence[str]) -> list[str]:
    stored = runs.names(session)
    if not (names := sorted({choose("run", run, stored) for run in named}) or stored):
        raise UsageError("the warehouse holds no runs to export.")
    return with_repeats(session, names)
