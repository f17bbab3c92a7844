"""The method that writes the report."""

from pathlib import Path

from warphouse.api.base import Base, R
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike
from warphouse.outputs import check_target, whole_file
from warphouse.store import runs as stored_runs


class Reporting(Base[R]):
    def report(self, *runs: PathLike, base: PathLike | None = None, output: PathLike | None = None) -> str:
        """One self-contained HTML page on these runs, or on all stored ones; also written to `output` if given."""
        from warphouse.figures.pages import start_bundling

        start_bundling()
        from warphouse.report import report_html

        if output:
            check_target(Path(output), self._protected)
        wanted = [*runs, *([] if base is None else [base])]
        if not runs and base is not None:
            with self._file.reading() as session:
                wanted[:0] = [name for name in stored_runs.names(session) if name != base]
        with self._opened(wanted, fingerprint=True) as (session, found):
            base_runs = [] if base is None else found.pop()
            names = [name for each in found for name in each] if wanted else stored_runs.names(session)
            if not (names := [name for name in dict.fromkeys(names) if name not in base_runs]):
                raise UsageError("there is no run to report on" + (" besides the base." if base_runs else "."))
            page = report_html(session, names, base_runs, self._announced_settings())
        if output:
            with whole_file(Path(output), self._protected) as staged:
                staged.write_text(page, encoding="utf-8")
        return page
