"""Methods for FFT timings, and for frames per second by device."""

from warphouse.analyses import fft, scaling
from warphouse.api.base import Base, R
from warphouse.errors import UsageError, choose
from warphouse.ingest.inputs import PathLike
from warphouse.results import Document, Heading
from warphouse.store.session import Session


class Timings(Base[R]):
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
        with self._family("fft", run) as (session, (name,)):
            query = fft.cases(session, name, fft.Filter(suite, precision, placement, dimension))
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
        chosen, by = fft.Filter(suite, precision, placement, dimension), choose("grouping", by, ("case", "suite"))
        if new is None:
            if by == "suite":
                raise UsageError("the mean by suite takes two runs.")
            with self._family("fft", base) as (session, (name,)):
                cause = f"'{name}' has no such reported speed-ups (.sdat). Name a second run to compute them."
                return self._some(session, fft.reported(session, name, chosen), cause)
        with self._family("fft", base, new) as (session, (first, second)):
            self._match(session, first, second)
            query = (fft.speedups if by == "case" else fft.suite_speedups)(session, first, second, chosen)
            return self._some(session, query, _NO_CASE)

    def scaling(self, run: PathLike, *, by: str = "point") -> R:
        """Frames per second and speed-up over sequential by `point`, fastest series first; or the ranking of `series`."""
        with self._family("scaling", run) as (session, (name,)):
            return self._some(session, scaling.table(name, by), f"'{name}' has no points: {scaling.NO_POINTS}.")

    def _fft_speedup_document(self, base: PathLike, new: PathLike, chosen: fft.Filter) -> Document:
        with self._family("fft", base, new) as (session, (first, second)):
            self._match(session, first, second)
            cases, suites = (
                session.rows(each(session, first, second, chosen)) for each in (fft.speedups, fft.suite_speedups)
            )
        if not cases.values:
            raise UsageError(_NO_CASE)
        return [cases, Heading(f"Speed-up of {second} over {first}, by suite"), suites]

    def _match(self, session: Session, base: str, new: str) -> None:
        if notice := fft.unmatched_notice(session, base, new):
            self._notify(notice)


_NO_CASE = "no shared case passes the filters."
