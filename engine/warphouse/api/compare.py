"""Methods that say what changed, and when."""

from collections.abc import Mapping, Sequence

from warphouse.analyses import noise
from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.compare import Rule, compare_by
from warphouse.analyses.comparison import Comparison
from warphouse.api.base import R, many
from warphouse.api.sides import Side, Sided
from warphouse.ingest.inputs import PathLike
from warphouse.store.runs import labelled


class Comparing(Sided[R]):
    def compare(
        self,
        base: Side = None,
        new: Side = None,
        *,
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
    ) -> R:
        """Each case with its `verdict`, regressions first. A side is a run, a list of runs, or those with some labels."""
        comparison = self.gate(
            base,
            new,
            base_labels=base_labels,
            new_labels=new_labels,
            margin=margin,
            alpha=alpha,
            rename=rename,
            family=family,
            subject=subject,
            metric=metric,
            last=last,
            by=by,
            drift=drift,
        )
        if comparison.settings.path:
            self._notify(f"following {comparison.settings.path}")
        for warning in comparison.warnings:
            self._notify(warning)
        return self._cases_of(comparison)

    def gate(
        self,
        base: Side = None,
        new: Side = None,
        *,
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
    ) -> Comparison:
        """The whole answer of `compare --gate`: its exit `code` and `reason`, its cases and its warnings.

        `last` takes the latest so many runs with `base_labels` from before the new side. `by` names a label, such as
        machine, and judges each of its values apart. Without `drift`, the samples alone decide.
        """
        chosen = CaseFilter(many(family), subject, many(metric))
        rule = Rule(self._settings.overridden(margin, alpha, many(rename)), chosen, drift, strict)
        arguments = self._sides(base, new, base_labels, new_labels, last, by, drift)
        with self._opened_sides([arguments]) as (session, [(base_runs, new_runs)]):
            return compare_by(session, base_runs, new_runs, by, rule)

    def noise(
        self,
        *runs: PathLike,
        labels: Mapping[str, str] | None = None,
        margin: str | float | None = None,
        family: str | Sequence[str] = (),
        subject: str | Sequence[str] | None = None,
        metric: str | Sequence[str] = (),
    ) -> R:
        """Each case's drift and the smallest change that it can show, over these runs or each machine's latest."""
        rule = Rule(self._settings.overridden(margin), CaseFilter(many(family), subject, many(metric)))
        if rule.settings.path:
            self._notify(f"following {rule.settings.path}")
        with self._opened(runs) as (session, found):
            chosen = labelled(session, labels or {}, {run for each in found for run in each} or None)
            query = noise.noise(session, chosen if runs else noise.latest_of_each_machine(session, chosen), rule)
            return self._some(session, query, "no case passes the filters.")

    def _cases_of(self, comparison: Comparison) -> R:
        raise NotImplementedError
