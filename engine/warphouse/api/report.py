"""The method that writes the report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.compare import Rule
from warphouse.api.base import R, flattened, many
from warphouse.api.sides import Side, SideArguments, Sided
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike
from warphouse.outputs import check_target, whole_file
from warphouse.store.runs import labelled

_MANY_COMPARISONS = 50


class Reporting(Sided[R]):
    def report(
        self,
        *runs: PathLike,
        base: Side = None,
        output: PathLike | None = None,
        labels: Mapping[str, str] | None = None,
        base_labels: Mapping[str, str] | None = None,
        new_labels: Mapping[str, str] | None = None,
        margin: str | float | None = None,
        alpha: float | None = None,
        rename: str | Sequence[str] = (),
        family: str | Sequence[str] = (),
        subject: str | Sequence[str] | None = None,
        metric: str | Sequence[str] = (),
        last: int | None = None,
        by: str | None = None,
        drift: bool = True,
        strict: bool = False,
    ) -> str:
        """One self-contained HTML page on these runs, or on all stored ones; also written to `output` if given.

        `labels` keeps the runs that have them. With a base, each run is judged as `gate` judges it with these options.
        """
        from warphouse.figures.bundle import start_bundling

        start_bundling()
        from warphouse.report import report_html

        if output:
            check_target(Path(output), self._protected)
        settings = self._announced_settings().overridden(margin, alpha, many(rename))
        rule = Rule(settings, CaseFilter(many(family), subject, many(metric)), drift, strict)
        if base or base_labels or new_labels or last is not None:
            judged: Sequence[Side] = runs or ([None] if new_labels else [*self._besides(base, base_labels, labels)])
            arguments = [self._sides(base, new, base_labels, new_labels, last, by, drift) for new in judged]
        else:
            arguments = [SideArguments([], list(runs), [])]
        if len(arguments) > _MANY_COMPARISONS:
            self._notify(f"comparing {len(arguments):,} runs one by one. Naming some, or a --label, takes less time")
        with self._opened_sides(arguments, fingerprint=True) as (session, sides):
            named = {run for _, new in sides for run in new}
            kept = labelled(session, labels or {}, named or None)
            sides = [(first, [run for run in new or kept if run in kept and run not in first]) for first, new in sides]
            if not (sides := [(first, new) for first, new in sides if new]):
                raise UsageError("there is no run to report on" + (" besides the base." if named else "."))
            if any(self._may_be_path(each) for one in arguments for each in (*one.base, *one.new)):
                rule = replace(rule, bystanders=list(named - {run for one in arguments for run in one.teachers}))
            page = report_html(session, sides, rule, by)
        if output:
            with whole_file(Path(output), self._protected) as staged:
                staged.write_text(page, encoding="utf-8")
        return page

    def _besides(
        self, base: Side, base_labels: Mapping[str, str] | None, labels: Mapping[str, str] | None
    ) -> list[str]:
        """The stored runs with these labels that are no part of the base."""
        with self._file.reading() as session:
            of_base = labelled(session, base_labels) if base_labels else flattened([base or ()])
            if not (others := [run for run in labelled(session, labels or {}) if run not in of_base]):
                raise UsageError("there is no run to report on besides the base. Name one, such as latest.")
        return others
