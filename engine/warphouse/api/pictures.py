"""Methods that draw figures and write the report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warphouse.api.base import Base, R, many
from warphouse.errors import UsageError
from warphouse.families import figure_named
from warphouse.figures import FigureOptions
from warphouse.ingest import steps
from warphouse.ingest.inputs import PathLike
from warphouse.outputs import check_target, whole_file
from warphouse.settings import Settings
from warphouse.store import runs as stored_runs

if TYPE_CHECKING:
    from warphouse.figures.data import Chart


class Pictures(Base[R]):
    def plot(
        self,
        figure: str,
        *runs: PathLike,
        output: PathLike | None = None,
        title: str | None = None,
        legend: Sequence[str] = (),
        x: str | None = None,
        metric: str | None = None,
        subject: str | Sequence[str] | None = None,
        family: str | Sequence[str] = (),
        margin: str | float | None = None,
        labels: Mapping[str, str] | None = None,
        by: str | None = None,
        step: str | None = None,
        step_number: int | None = None,
        gpu: str | int | None = None,
        baseline: str | float | None = None,
    ) -> "Chart":
        """A figure as an Altair chart, also written to `output` (.png, .svg, .pdf, .html or .json) if that is given.

        Not every figure takes every option: `warphouse plot` lists them. For traces, `step` is a regular expression
        for the ranges that are steps, and `step_number` and `gpu` (a rank or a GPU's number) choose what to draw.
        """
        from warphouse.figures.data import draw
        from warphouse.figures.images import image_writer

        wanted = figure_named(figure)
        settings = self._announced_settings() if "margin" in wanted.options else Settings()
        options = FigureOptions(
            title,
            legend,
            x,
            metric,
            many(subject or ()),
            many(family),
            margin,
            labels or {},
            by,
            settings,
            baseline=None if baseline is None else str(baseline),
            step_number=step_number,
            gpu=None if gpu is None else str(gpu),
        )
        wanted.check(options, len(runs))
        write = image_writer(Path(output)) if output else None
        with self._opened(runs) as (session, found):
            names = [name for each in found for name in each] if runs else stored_runs.names(session)
            steps.use(session, step, names)
            chart = draw(session, wanted, names, options).chart
        if output and write:
            with whole_file(Path(output), self._protected) as staged:
                staged.write_bytes(write(chart))
        return chart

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

    def _announced_settings(self) -> Settings:
        settings = self._settings
        if settings.path:
            self._notify(f"following {settings.path}")
        for notice in settings.notices:
            self._notify(notice)
        return settings
