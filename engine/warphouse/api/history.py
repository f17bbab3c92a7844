"""The method that says when things changed."""

from collections.abc import Mapping, Sequence

from warphouse import settings
from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.history import History
from warphouse.api.base import Base, R, many
from warphouse.ingest.inputs import PathLike


class Following(Base[R]):
    def history(
        self,
        *runs: PathLike,
        labels: Mapping[str, str] | None = None,
        by: str | None = None,
        margin: str | float | None = None,
        family: str | Sequence[str] = (),
        subject: str | None = None,
        metric: str | Sequence[str] = (),
    ) -> R:
        """The step changes in these runs, or in all stored ones. Runs that differ in the label `by` are kept apart."""
        with self._opened(runs) as (session, found):
            chosen, names = CaseFilter(many(family), subject, many(metric)), [name for each in found for name in each]
            history = History.of(session, names, labels or {}, by, settings.margin_fraction(margin), chosen)
            if not len(steps := self._deliver(session, history.steps())):
                self._notify(history.why_no_steps(session))
            return steps
