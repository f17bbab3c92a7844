"""Methods that say what changed, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from warphouse.analyses import noise, sides
from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.compare import Rule, compare
from warphouse.analyses.comparison import UNDECIDED, Comparison, gathered
from warphouse.api.base import Base, R, flattened, many
from warphouse.errors import UsageError, listed
from warphouse.ingest.inputs import PathLike
from warphouse.store.runs import labelled, names
from warphouse.store.session import Session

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
        for which, named, labels in (("base", base, base_labels), ("new", new, new_labels)):
            if bool(named) == bool(labels):
                raise UsageError(f"give the {which} side once: as a run or path, or with --{which}-label.")
        if last is not None and (last < 1 or not base_labels):
            raise UsageError("--last takes 1 or more, and chooses among the runs that --base-label names.")
        first, second, teachers = flattened([base or ()]), flattened([new or ()]), []
        has_paths = any(map(self._may_be_path, [*first, *second]))
        if base_labels or new_labels or (has_paths and drift and self._file.exists()):
            with self._file.reading() as session:
                stored = names(session)
                if new_labels:
                    second = [*labelled(session, new_labels)]
                elif by and second == ["latest"] and self._with_latest(second, stored) != second:
                    second = [*sides.latest_of_each(session, by, base_labels)]
                else:
                    second = self._with_latest(second, stored)
                if base_labels:
                    first = [*sides.labelled_base(session, base_labels, second, last, by)]
                if has_paths and drift:
                    teachers = sides.possible_teachers(session, self._with_latest(first, stored))
        with self._opened([*first, *second], besides=teachers) as (session, found):
            halves = (found[: len(first)], found[len(first) :])
            base_runs, new_runs = (list(dict.fromkeys(run for each in half for run in each)) for half in halves)
            if by is None:
                return compare(session, base_runs, new_runs, rule)
            return _compared_apart(session, base_runs, new_runs, by, rule)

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


def _compared_apart(session: Session, base: list[str], new: list[str], by: str, rule: Rule) -> Comparison:
    values, parts = sides.values_of(session, by), {}
    for value in sorted({values[run] for run in new}):
        own_base, own_new = ([run for run in side if values[run] == value] for side in (base, new))
        if own_base:
            parts[value] = compare(session, own_base, own_new, rule)
        else:
            parts[value] = Comparison([], own_new, UNDECIDED, "the base has no run", rule.settings)
    answer = gathered(by, parts)
    if missing := sorted({values[run] for run in base} - parts.keys()):
        absent = f"The new side has no run on {by} {listed(missing)}. Only the others were looked at."
        answer = replace(answer, warnings=[*answer.warnings, absent])
    if "" in parts and not parts[""].base:
        hint = f"The new side has no {by}. Label it, or choose the base with --base-label {by}=… and leave out --by."
        answer = replace(answer, warnings=[*answer.warnings, hint])
    return answer
