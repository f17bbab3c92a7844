"""Methods that say what changed, and when."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from warphouse.analyses.cases import Filter
from warphouse.analyses.compare import Comparison, Rule, margin_fraction
from warphouse.analyses.history import History, labelled
from warphouse.api.base import Base, R, flattened, many
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike

Side = PathLike | Sequence[PathLike] | None


class Changes(Base[R]):
    def compare(
        self,
        base: Side = None,
        new: Side = None,
        *,
        base_labels: Mapping[str, str] | None = None,
        new_labels: Mapping[str, str] | None = None,
        margin: str | float = "2%",
        alpha: float = 0.05,
        rename: str | Sequence[str] = (),
        family: str | Sequence[str] = (),
        subject: str | None = None,
        metric: str | Sequence[str] = (),
    ) -> R:
        """Each case with its `verdict`, regressions first. A side is a run, a list of runs, or those with some labels."""
        rule = Rule(margin_fraction(margin), alpha, many(rename), Filter(many(family), subject, many(metric)))
        with self._comparison(base, new, base_labels, new_labels, rule) as comparison:
            for warning in comparison.warnings():
                self._notify(warning)
            return self._deliver(comparison.session, comparison.rows())

    def history(
        self,
        *runs: PathLike,
        labels: Mapping[str, str] | None = None,
        by: str | None = None,
        margin: str | float = "2%",
        family: str | Sequence[str] = (),
        subject: str | None = None,
        metric: str | Sequence[str] = (),
    ) -> R:
        """The step changes in these runs, or in all stored ones. Runs that differ in the label `by` are kept apart."""
        with self._opened(runs, "compare") as (session, found):
            chosen, names = Filter(many(family), subject, many(metric)), [name for each in found for name in each]
            history = History.of(session, names, labels or {}, by, margin_fraction(margin), chosen)
            if not len(steps := self._deliver(session, history.steps())):
                self._notify(history.why_no_steps(session))
            return steps

    @contextmanager
    def _comparison(
        self,
        base: Side,
        new: Side,
        base_labels: Mapping[str, str] | None,
        new_labels: Mapping[str, str] | None,
        rule: Rule,
    ) -> Iterator[Comparison]:
        first, second = self._side(base, base_labels, "base"), self._side(new, new_labels, "new")
        with self._opened([*first, *second], "compare") as (session, found):
            sides = (found[: len(first)], found[len(first) :])
            base_runs, new_runs = (list(dict.fromkeys(run for each in side for run in each)) for side in sides)
            yield Comparison(session, base_runs, new_runs, rule)

    def _side(self, named: Side, labels: Mapping[str, str] | None, which: str) -> list[PathLike]:
        if bool(named) == bool(labels):
            raise UsageError(f"give the {which} side once: as a run or path, or with --{which}-label.")
        if named:
            return flattened([named])
        with self._file.reading() as session:
            return list(labelled(session, labels or {}))
