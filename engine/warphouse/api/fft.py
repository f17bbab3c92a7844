"""Methods for FFT timings."""

from warphouse.analyses import fft
from warphouse.api.base import Base, R
from warphouse.errors import UsageError, choose
from warphouse.ingest.inputs import PathLike
from warphouse.options import TextLayout
from warphouse.results import Heading
from warphouse.store.session import Session


class Fft(Base[R]):
    def fft_cases(
        self,
        run: PathLike,
        *,
        suite: str | None = None,
        precision: str | None = None,
        placement: str | None = None,
        dimension: int | None = None,
    ) -> R:
        """Each transform's median time, its 95% interval and its throughput."""
        with self._workspace.family("fft", run) as (session, (name,)):
            query = fft.cases(session, name, fft.TransformFilter(suite, precision, placement, dimension))
            return self._some(session, query, f"no timed case of '{name}' passes the filters.")

    def fft_speedup(
        self,
        base: PathLike,
        new: PathLike | None = None,
        *,
        by: str = "case",
        suite: str | None = None,
        precision: str | None = None,
        placement: str | None = None,
        dimension: int | None = None,
    ) -> R:
        """The speed-up by `case`, or its geometric mean by `suite`. Given one run, those that its .sdat files report."""
        chosen, by = (
            fft.TransformFilter(suite, precision, placement, dimension),
            choose("grouping", by, ("case", "suite")),
        )
        if new is None:
            if by == "suite":
                raise UsageError("the mean by suite takes two runs.")
            with self._workspace.family("fft", base) as (session, (name,)):
                cause = f"'{name}' has no such reported speed-ups (.sdat). Name a second run to compute them."
                return self._some(session, fft.reported(session, name, chosen), cause)
        with self._workspace.family("fft", base, new) as (session, (first, second)):
            self._match(session, first, second)
            query = (fft.speedups if by == "case" else fft.suite_speedups)(session, first, second, chosen)
            return self._some(session, query, _NO_CASE)

    def fft_speedup_text(
        self,
        base: PathLike,
        new: PathLike,
        *,
        suite: str | None = None,
        precision: str | None = None,
        placement: str | None = None,
        dimension: int | None = None,
        layout: TextLayout | None = None,
    ) -> str:
        """The speed-ups by case and by suite, as text for people."""
        from warphouse.render.documents import as_text

        chosen = fft.TransformFilter(suite, precision, placement, dimension)
        with self._workspace.family("fft", base, new) as (session, (first, second)):
            self._match(session, first, second)
            cases, suites = (
                session.rows(each(session, first, second, chosen)) for each in (fft.speedups, fft.suite_speedups)
            )
        if not cases.values:
            raise UsageError(_NO_CASE)
        return as_text([cases, Heading(f"Speed-up of {second} over {first}, by suite"), suites], layout)

    def _match(self, session: Session, base: str, new: str) -> None:
        if notice := fft.unmatched_notice(session, base, new):
            self._notify(notice)


_NO_CASE = "no shared case passes the filters."
