"""Methods for shader statistics. A statistic goes by its current, short or former name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from warphouse.analyses.shaders import diff as diffs
from warphouse.analyses.shaders import runs as shaders
from warphouse.api.base import Base, R, many
from warphouse.ingest.inputs import PathLike
from warphouse.options import TextLayout

Names = str | Sequence[str]
_NEEDS = ("_shader_groups",)


class Shaders(Base[R]):
    def shaders_diff(
        self,
        base: PathLike,
        new: PathLike,
        *,
        by: str = "stat",
        apps: Names = (),
        stats: Names = (),
        stage: str | None = None,
        limit: int | None = None,
    ) -> R:
        """The totals by `stat`, `app` or `stage`; each change by `shader`; or `unmatched`, `coverage` or `compile-time`."""
        with self._diff(base, new, apps, stats, stage) as diff:
            self._notify(diff.coverage_text())
            return self._deliver(diff.session, diff.table(by) if limit is None else diff.first_rows(by, limit))

    def shaders_diff_text(
        self,
        base: PathLike,
        new: PathLike,
        *,
        style: str | None = None,
        apps: Names = (),
        stats: Names = (),
        rel_changes: Names = (),
        abs_changes: Names = (),
        rel_small_changes: Names = (),
        affected: bool = False,
        affected_apps: bool = False,
        hide_table: bool = False,
        ignore_loops: bool = False,
        limit: int | None = None,
        layout: TextLayout | None = None,
        stage: str | None = None,
        summary_only: bool = True,
        changes_only: bool = True,
    ) -> str:
        """The diff as a summary, or in the style `anv`, `fossil` or `shader-db`.

        That last style also lists each shader without `summary_only`, and each statistic without `changes_only`.
        Both are on here, and off in the command, as in shader-db's report.py.
        """
        from warphouse.render.documents import as_text, preformatted
        from warphouse.render.shaders import StyleOptions, styled
        from warphouse.render.shaders.summary import summary

        rankings = {"relative": rel_changes, "absolute": abs_changes, "small relative": rel_small_changes}
        with self._diff(base, new, apps, stats, stage) as diff:
            named = [
                (ranking, shaders.statistic(diff.session, [diff.base, diff.new], name))
                for ranking, names in rankings.items()
                for name in many(names)
            ]
            options = StyleOptions(
                named, affected, affected_apps, hide_table, ignore_loops, limit, summary_only, changes_only
            )
            if style is None:
                return as_text(summary(diff, options), layout)
            text = styled(style, diff, options, self._notify)
            self._notify(diff.coverage_text())
        return preformatted(text, layout)

    def shaders_top(
        self, run: PathLike, *, stat: str | None = None, best: bool = False, apps: Names = (), limit: int | None = None
    ) -> R:
        """A run's shaders from the worst, or from the best, by one statistic: by default, Instructions."""
        with self._workspace.family("shaders", run, needs=_NEEDS) as (session, (name,)):
            return self._deliver(session, shaders.top(session, name, stat, best=best, apps=many(apps)).limited(limit))

    @contextmanager
    def _diff(
        self, base: PathLike, new: PathLike, apps: Names, stats: Names, stage: str | None
    ) -> Iterator[diffs.Diff]:
        with self._workspace.family("shaders", base, new, needs=_NEEDS) as (session, (first, second)):
            diff = diffs.diff(session, first, second, many(apps), many(stats), stage)
            for notice in diff.notices():
                self._notify(notice)
            yield diff
