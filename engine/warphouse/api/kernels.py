"""Methods for kernel profiles. A filter picks the name that it equals, or else every name that holds it."""

from pathlib import Path

from warphouse.analyses import kernels
from warphouse.api.base import Base, R
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike
from warphouse.outputs import whole_file


class Kernels(Base[R]):
    def kernels_stats(
        self,
        run: PathLike,
        *,
        kernel: str | None = None,
        metric: str | None = None,
        section: str | None = None,
        by: str = "kernel",
        summary_csv: PathLike | None = None,
        raw: bool = False,
    ) -> R:
        """Statistics per kernel and metric; with `by`, also per `grid` and block or per `nvtx` range.

        `summary_csv` also writes them as analyze_ncu.py does, with `raw` unguarded against spreadsheet formulas.
        """
        with self._family("kernels", run) as (session, (name,)):
            query = kernels.stats(session, name, kernel, metric, section, by)
            if summary_csv:
                from warphouse.render import summary_csv as layout

                with whole_file(Path(summary_csv), self._protected) as staged:
                    staged.write_text(layout.summary_csv(session.rows(query), raw=raw), encoding="utf-8", newline="")
            return self._deliver(session, query)

    def kernels_top(self, run: PathLike, *, kernel: str | None = None, limit: int | None = None) -> R:
        """Kernels by total time, each with what limits it."""
        with self._family("kernels", run) as (session, (name,)):
            if not kernels.duration_metric(session, name):
                self._notify("the profile has no durations, so kernels are ordered by their launches")
            return self._deliver(session, kernels.top(session, name, kernel).limited(limit))

    def kernels_rank(
        self,
        run: PathLike,
        *,
        kernel: str | None = None,
        metric: str | None = None,
        section: str | None = None,
        limit: int | None = None,
    ) -> R:
        """For each metric, the kernels by falling mean; at most `limit` of them."""
        with self._family("kernels", run) as (session, (name,)):
            return self._deliver(session, kernels.rank(session, name, kernel, metric, section, limit))

    def kernels_advice(self, run: PathLike, *, kernel: str | None = None, limit: int | None = None) -> R:
        """The profiler's rules: global estimates by the time they could save, then local ones, then the rest."""
        with self._family("kernels", run) as (session, (name,)):
            if not kernels.has_advice(session, name):
                raise UsageError(
                    f"the run '{name}' holds no rules. ncu writes them with --set full --csv --page details."
                )
            return self._deliver(session, kernels.advice(session, name, kernel).limited(limit))
