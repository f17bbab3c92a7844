"""Methods that say what changed, and when."""

from collections.abc import Mapping, Sequence

from warphouse import settings
from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.compare import Rule, compare
from warphouse.analyses.comparison import Comparison
from warphouse.api.base import Base, R, flattened, many
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike
from warphouse.store.runs import labelled

Side = PathLike | Sequence[PathLike] | None


class Comparing(Base[R]):
    def compare(
        self,
        base: Side = None,
        new: Side = None,
        *,
        base_labels: Mapping[str, str] | None = None,
        new_labels: Mapping[str, str] | None = None,
        margin: str | float | None = None,
        alpha: float = settings.ALPHA,
        rename: str | Sequence[str] = (),
        family: str | Sequence[str] = (),
        subject: str | None = None,
        metric: str | Sequence[str] = (),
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
        )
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
        alpha: float = settings.ALPHA,
        rename: str | Sequence[str] = (),
        family: str | Sequence[str] = (),
        subject: str | None = None,
        metric: str | Sequence[str] = (),
        strict: bool = False,
    ) -> Comparison:
        """The whole answer of `compare --gate`: its exit `code` and `reason`, its cases and its warnings."""
        chosen = CaseFilter(many(family), subject, many(metric))
        rule = Rule(settings.margin_fraction(margin), alpha, many(rename), chosen, strict)
        first, second = self._side(base, base_labels, "base"), self._side(new, new_labels, "new")
        with self._opened([*first, *second]) as (session, found):
            sides = (found[: len(first)], found[len(first) :])
            base_runs, new_runs = (list(dict.fromkeys(run for each in side for run in each)) for side in sides)
            return compare(session, base_runs, new_runs, rule)

    def _cases_of(self, comparison: Comparison) -> R:
        raise NotImplementedError

    def _side(self, named: Side, labels: Mapping[str, str] | None, which: str) -> list[PathLike]:
        if bool(named) == bool(labels):
            raise UsageError(f"give the {which} side once: as a run or path, or with --{which}-label.")
        if named:
            return flattened([named])
        with self._file.reading() as session:
            return list(labelled(session, labels or {}))
