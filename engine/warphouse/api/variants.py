"""The method that says which variant wins."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from warphouse.analyses import variants
from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.compare import Rule
from warphouse.analyses.variants import Variants
from warphouse.api.base import Base, R, flattened, many
from warphouse.errors import UsageError
from warphouse.ingest.inputs import PathLike
from warphouse.store.session import Session


class Ranking(Base[R]):
    def variants(
        self,
        *runs: PathLike | Sequence[PathLike],
        by: str | None = None,
        baseline: str | float | None = None,
        margin: str | float | None = None,
        alpha: float | None = None,
        family: str | Sequence[str] = (),
        subject: str | Sequence[str] | None = None,
        metric: str | Sequence[str] = (),
    ) -> R:
        """A row for each value of the parameter `by` at each setting of the others, with its `ratio` to `baseline`.

        With `by="run"` each run is a variant. With no `by`, the rows are the parameters to choose from.
        """
        rule = Rule(self._settings.overridden(margin, alpha), CaseFilter(many(family), subject, many(metric)))
        with self._variant_runs(flattened(runs), by, rule) as (session, names):
            if by is None:
                none = "no parameter varies. To set runs side by side, name several, with --by run."
                return self._some(session, variants.parameters(session, names, rule), none)
            call = variants.query(session, names, by, None if baseline is None else str(baseline), rule)
            return self._deliver(session, variants.compared(session, call))

    def _variants(
        self,
        runs: Sequence[PathLike],
        by: str,
        baseline: str | None,
        margin: str | None,
        alpha: float | None,
        chosen: CaseFilter,
    ) -> Variants:
        rule = Rule(self._settings.overridden(margin, alpha), chosen)
        with self._variant_runs(runs, by, rule) as (session, names):
            return variants.variants(session, names, by, baseline, rule)

    @contextmanager
    def _variant_runs(
        self, runs: Sequence[PathLike], by: str | None, rule: Rule
    ) -> Iterator[tuple[Session, list[str]]]:
        if not runs:
            raise UsageError("name at least one run or file.")
        with self._opened(runs) as (session, found):
            names = list(dict.fromkeys(name for each in found for name in each))
            if rule.settings.path:
                self._notify(f"following {rule.settings.path}")
            if len(names) > 1 and by and by.casefold() != "run":
                self._notify(f"the {len(names)} runs are pooled. --by run sets them side by side")
            yield session, names
