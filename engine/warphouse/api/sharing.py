"""Methods that move results between machines, and keep the file small."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace as with_changes
from pathlib import Path

from warphouse.api.base import Base, R, flattened
from warphouse.errors import UsageError, choose
from warphouse.ingest.inputs import PathLike, run_names
from warphouse.outputs import staging_path
from warphouse.results import listing
from warphouse.store import export
from warphouse.store import runs as stored_runs
from warphouse.store.compact import compact
from warphouse.store.merge import Merge, Merged, Other
from warphouse.store.repeats import with_repeats
from warphouse.store.session import Session

_README_START = "# Results exported by warphouse\n"
_README = f"""{_README_START}
Each directory is a view, as Parquet partitioned by `run`, which the files also hold as a column. A run is whole once it is
in `runs`, which leaves out `sequence`. Times are in UTC. A further measurement of a run has directories of its own,
under the name that `run_measurements` gives.

"""


class Sharing(Base[R]):
    def merge(
        self, *others: PathLike | Sequence[PathLike], rename: Mapping[str, str] | None = None, prefix: bool = False
    ) -> R:
        """Add the runs of other warehouses in one transaction, and give a row per run with its `status`.

        `rename` maps their names to new ones; `prefix` puts each file's name before those of its runs.
        """
        paths = list({Path(path).resolve(): Path(path) for path in flattened(others)}.values())
        if not paths:
            raise UsageError("name at least one warehouse to merge.")
        files = [with_changes(self._file, path=path) for path in paths]
        for file in files:
            file.require()
            if self._file.exists() and file.path.samefile(self.path):
                raise UsageError(f"{file.path} is the warehouse being merged into. Leave it out.")
        self._workspace.protected.extend(paths)

        sources = [Other(file, f"{name}/" * prefix) for file, name in zip(files, run_names(paths), strict=True)]
        merge = Merge(sources, rename or {})

        def work(session: Session) -> R:
            return self._deliver(session, listing(dict.fromkeys(Merged._fields, "TEXT"), merge.work(session)))

        result = self._file.write(work, merge.prepare)
        for notice in merge.notices:
            self._notify(notice)
        return result

    def export(self, directory: PathLike, *runs: str, replace: bool = False) -> R:
        """Write the row-level views of these stored runs, or of all, as Parquet; and give each view's number of rows."""
        from warphouse.render.reference import sql_reference

        target = Path(directory).resolve()
        staging, readme = staging_path(target / "export"), target / "README.md"
        self._file.require()
        try:
            if readme.exists() and not readme.read_bytes().startswith(_README_START.encode()):
                raise UsageError(f"{directory} has a README.md of its own, so it is no export. Name another directory.")
            staging.mkdir(parents=True)
            with self._file.reading(allow_files=True) as session:
                session.forbid_files(except_directory=staging)
                stored = stored_runs.names(session)
                if not (names := sorted({choose("run", run, stored) for run in runs}) or stored):
                    raise UsageError("the warehouse holds no runs to export.")
                names = with_repeats(session, names)
                counts = export.write_parquet(session, names, staging)
                documentation = _README + sql_reference(session, export.VIEWS)
                result = self._deliver(session, listing({"view": "TEXT", "rows": "BIGINT"}, list(counts.items())))
            (staging / "README.md").write_text(documentation, encoding="utf-8", newline="")
            swapped = export.publish(staging, target, names, replace=replace)
        except OSError as error:
            raise UsageError(f"cannot write to {directory}: {error.strerror}") from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        if swapped:
            self._notify(f"--replace swapped a different run in {directory}: {', '.join(swapped)}")
        for name in names:
            if not (folder := export.folder_name(name)).startswith("run="):
                self._notify(
                    f"a run's name is too long for a directory, so it is in {folder}. Its files hold it whole."
                )
        return result

    def compact(self) -> None:
        """Give back the space of dropped runs, by replacing the file with a copy in one step."""
        compact(self._file)
