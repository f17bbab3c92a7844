"""Methods for kernel profiles. A filter picks the name that it equals, or else every name that holds it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from warphouse.analyses import kernel_diff, kernels
from warphouse.analyses.renames import check_renames
from warphouse.api.base import Base, R, many
from warphouse.api.workspace import Workspace
from warphouse.errors import UsageError
from warphouse.families import OF_KERNELS
from warphouse.ingest.inputs import PathLike
from warphouse.outputs import whole_file
from warphouse.store.session import Session


@dataclass(frozen=True)
class DiffRequest:
    base: PathLike
    new: PathLike
    kernel: str | None
    new_kernel: str | None
    renames: Sequence[str]
    margin: str | float | None = None
    # Picks the metrics to list. The empty text picks all.
    metric: str | None = None


def answer(workspace: Workspace, request: DiffRequest) -> kernel_diff.KernelDiff:
    with _opened(workspace, request) as (session, sides, margin):
        return kernel_diff.kernel_diff(session, sides, margin, request.metric)


@contextmanager
def _opened(workspace: Workspace, request: DiffRequest) -> Iterator[tuple[Session, kernel_diff.Sides, float]]:
    settings = workspace.settings().overridden(request.margin, renames=request.renames)
    with workspace.family("kernels", *dict.fromkeys([request.base, request.new]), needs=OF_KERNELS) as (session, names):
        check_renames(session, settings.renames, names, ["kernels"])
        sides = kernel_diff.sides(session, names[0], names[-1], request.kernel, request.new_kernel, settings.renames)
        kernel_diff.require_a_match(session, sides)
        yield session, sides, settings.margin


@contextmanager
def _profile(workspace: Workspace, run: PathLike) -> Iterator[tuple[Session, str]]:
    with workspace.family("kernels", run, needs=OF_KERNELS) as (session, (name,)):
        for notice in kernels.doubts(session, name):
            workspace.notify(notice)
        yield session, name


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
        with _profile(self._workspace, run) as (session, name):
            query = kernels.stats(session, name, kernel, metric, section, by)
            if summary_csv:
                from warphouse.render import summary_csv as layout

                with whole_file(Path(summary_csv), self._workspace.protected) as staged:
                    staged.write_text(layout.summary_csv(session.rows(query), raw=raw), encoding="utf-8", newline="")
            return self._deliver(session, query)

    def kernels_top(self, run: PathLike, *, kernel: str | None = None, limit: int | None = None) -> R:
        """Kernels by total time, each with what limits it."""
        with _profile(self._workspace, run) as (session, name):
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
        with _profile(self._workspace, run) as (session, name):
            return self._deliver(session, kernels.rank(session, name, kernel, metric, section, limit))

    def kernels_advice(self, run: PathLike, *, kernel: str | None = None, limit: int | None = None) -> R:
        """The profiler's rules: global estimates by the time they could save, then local ones, then the rest."""
        with _profile(self._workspace, run) as (session, name):
            if not kernels.has_advice(session, name):
                raise UsageError(
                    f"the run '{name}' holds no rules. ncu writes them with --set full --csv --page details."
                )
            return self._deliver(session, kernels.advice(session, name, kernel).limited(limit))

    def kernels_lines(self, run: PathLike, *, kernel: str | None = None, limit: int | None = None) -> R:
        """The source lines at which each kernel's samples fall, with their main stalls; at most `limit` of a kernel."""
        with _profile(self._workspace, run) as (session, name):
            if reason := kernels.why_no_lines(session, name, kernel):
                raise UsageError(reason)
            return self._deliver(session, kernels.lines(session, name, kernel, limit))

    def kernels_diff(
        self,
        base: PathLike,
        new: PathLike,
        *,
        kernel: str | None = None,
        new_kernel: str | None = None,
        metric: str | None = None,
        rename: str | Sequence[str] = (),
    ) -> R:
        """Every metric of each matched kernel, side by side. `new_kernel` names the one to hold against `kernel`."""
        with _opened(self._workspace, DiffRequest(base, new, kernel, new_kernel, many(rename))) as (session, sides, _):
            return self._deliver(session, kernel_diff.metrics(session, sides, metric))

    def kernels_diagnoses(
        self,
        base: PathLike,
        new: PathLike,
        *,
        kernel: str | None = None,
        new_kernel: str | None = None,
        rename: str | Sequence[str] = (),
        margin: str | float | None = None,
    ) -> R:
        """Why each matched kernel's time changed: a row per `cause`, from `position` 1 for the likeliest."""
        request = DiffRequest(base, new, kernel, new_kernel, many(rename), margin)
        with _opened(self._workspace, request) as (session, sides, fraction):
            return self._deliver(session, kernel_diff.diagnoses(sides, fraction))
