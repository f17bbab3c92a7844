"""The method that draws figures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from warphouse.api.base import Base, R, many
from warphouse.api.comparing import CompareRequest, resolve_sides
from warphouse.api.workspace import one_run
from warphouse.families import OF_CASES, figure_named
from warphouse.ingest import steps
from warphouse.ingest.inputs import PathLike
from warphouse.outputs import whole_file
from warphouse.settings import Settings
from warphouse.store import runs as stored_runs

if TYPE_CHECKING:
    from warphouse.figures.charts import Chart


class Plotting(Base[R]):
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
        width: str | float | None = None,
        height: str | float | None = None,
        theme: str = "light",
        panel: str | Sequence[str] = (),
    ) -> "Chart":
        """A figure as an Altair chart, also written to `output` (.png, .svg, .pdf, .html or .json) if that is given.

        Not every figure takes every option: `warphouse plot` lists them. For traces, `step` is a regular expression
        for the ranges that are steps, and `step_number` and `gpu` (a rank or a GPU's number) choose what to draw.

        `width` and `height` are the whole figure's, in pixels or as "3.3in", "8.5cm" or "240pt". `theme` is light, dark
        or paper. `panel` keeps the panels whose titles hold its words. An empty `title` leaves the heading out.
        """
        from warphouse.figures.charts import as_chart
        from warphouse.figures.data import draw
        from warphouse.figures.images import image_writer
        from warphouse.figures.options import FigureOptions
        from warphouse.figures.sizing import sized
        from warphouse.figures.style import Style
        from warphouse.figures.theme import THEMES

        wanted = figure_named(figure)
        settings = self._workspace.settings(announced=True) if wanted.follows_settings else Settings()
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
            step or self._workspace.step,
            settings,
            baseline=None if baseline is None else str(baseline),
            step_number=step_number,
            gpu=None if gpu is None else str(gpu),
        )
        options.check(wanted, len(runs))
        style = Style.of(width, height, theme, many(panel))
        write = image_writer(Path(output)) if output else None
        with self._workspace.session(runs, OF_CASES, of_stored=not runs) as session:
            if wanted.name == "compare":
                found = list(resolve_sides(self._workspace, session, [CompareRequest(runs[0], runs[1])], OF_CASES)[0])
            else:
                found = self._workspace.resolve(session, runs, OF_CASES)
                if wanted.runs[1]:  # Only a comparison pools a side's runs.
                    found = [[one_run(argument, each)] for argument, each in zip(runs, found, strict=True)]
            names = [name for each in found for name in each] if runs else stored_runs.names(session)
            steps.check(session, step, names)
            design = draw(session, wanted, names, replace(options, sides=found)).design
        layout, padding = sized(design.only(style.panels) if style.panels else design, style, self._notify)
        chart = as_chart(layout, THEMES[style.theme] | {"padding": padding})
        if output and write:
            content = write(chart, layout, style)
            with whole_file(Path(output), self._workspace.protected) as staged:
                staged.write_bytes(content.encode() if isinstance(content, str) else content)
        return chart
