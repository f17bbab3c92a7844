"""Methods that move results between machines, and keep the file small."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace as with_changes
from pathlib import Path
from typing import TYPE_CHECKING

from warphouse.api.base import Base, R, as_labels, flattened
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike, run_names
from warphouse.results import Rows, listing
from warphouse.store.compact import compact
from warphouse.store.merge import Merge, Merged, Other, Wanted
from warphouse.store.session import Session

if TYPE_CHECKING:
    from warphouse.store.exports.places import Place

# A Path keeps only one of the two slashes.
_ADDRESS = re.compile(r"(?:(s3):/|([a-z][a-z0-9+]+)://)/?(.*)", re.IGNORECASE | re.DOTALL)


class Sharing(Base[R]):
    def merge(
        self,
        *others: PathLike | Sequence[PathLike],
        rename: Mapping[str, str] | None = None,
        prefix: bool = False,
        labels: Mapping[str, str] | None = None,
        last: int | None = None,
    ) -> R:
        """Add the runs of other warehouses and of exports in one transaction, and give a row per run with its `status`.

        An export is a directory or an s3:// address. `rename` maps the runs' names to new ones; `prefix` puts each
        source's name before those of its runs. Each source gives only its runs with these `labels`, and of those the
        `last` so many.
        """
        sources = list({Path(each).resolve(): os.fspath(each) for each in flattened(others)}.values())
        if not sources:
            raise UsageError("name at least one warehouse or export to merge.")
        wanted = Wanted(as_labels(labels), last)
        with ExitStack() as cleanup:
            opened = [self._opened(source, wanted, cleanup, keeps_names=not (rename or prefix)) for source in sources]
            named = [
                each._replace(prefix=f"{name}/" * prefix) for each, name in zip(opened, run_names(sources), strict=True)
            ]
            merge = Merge(named, rename or {}, wanted)

            def work(session: Session) -> R:
                return self._deliver(session, listing(dict.fromkeys(Merged._fields, "TEXT"), merge.work(session)))

            result = self._file.write(work, merge.prepare)
        for notice in merge.notices:
            self._notify(notice)
        return result

    def _opened(self, source: str, wanted: Wanted, cleanup: ExitStack, *, keeps_names: bool) -> Other:
        if not (_ADDRESS.fullmatch(source) or Path(source).is_dir()):
            (file := with_changes(self._file, path=Path(source))).require()
            if self._file.exists() and file.path.samefile(self.path):
                raise UsageError(f"{file.path} is the warehouse being merged into. Leave it out.")
            self._workspace.protected.append(file.path)
            return Other(file, str(file.path))
        from warphouse.store.exports.fetching import Fetching
        from warphouse.store.exports.listing import held_runs

        held = {}
        if keeps_names and self._file.exists():
            with self._file.reading() as session:
                held = {each.entry.content: each for each in held_runs(session).values()}
        place = _place(source)
        return Fetching(place, cleanup.enter_context(place.working(writes=False)), wanted, held, self._notify).fetch()

    def export(self, directory: PathLike, *runs: str, replace: bool = False) -> R:
        """Add these stored runs, or all, to the export in a directory or at an s3:// address.

        Only those that it lacks move, unless they are to `replace` its own. Gives each view's number of rows in the runs.
        """
        from warphouse.render.reference import sql_reference
        from warphouse.store.exports.exporting import export

        self._file.require()
        counts, notices = export(self._file, _place(os.fspath(directory)), runs, sql_reference, replace=replace)
        for notice in notices:
            self._notify(notice)
        return self._converted(Rows(["view", "rows"], list(counts.items()), types=["VARCHAR", "BIGINT"]))

    def compact(self) -> None:
        """Give back the space of dropped runs, by replacing the file with a copy in one step."""
        compact(self._file)


def _place(target: str) -> "Place":
    if not (address := _ADDRESS.fullmatch(target)):
        from warphouse.store.exports.places import Directory

        return Directory(target)
    if not address[1]:
        raise UsageError(f"an export lies in a directory or at an s3:// address, and not at {address[2]}://.")
    try:
        from warphouse.store.exports.bucket import Bucket
    except ImportError as error:
        raise UsageError(
            "an s3:// address needs boto3. Install warphouse with its extra: pip install '.[s3]'"
        ) from error
    return Bucket(address[3])
