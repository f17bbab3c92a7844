"""Anything comparable in one run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from warphouse.analyses.filters import matching
from warphouse.errors import UsageError, choose, listed
from warphouse.families import FAMILIES, WITH_CASES
from warphouse.results import Column, Query, where
from warphouse.store import scripts, views
from warphouse.store.session import Session


@dataclass(frozen=True)
class CaseFilter:
    """Which cases count. A subject is any that holds one of the texts; a metric is picked as `matching` picks."""

    families: Sequence[str] = ()
    subject: str | Sequence[str] | None = None
    metrics: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.families or self.texts or self.metrics)

    @property
    def texts(self) -> list[str]:
        given = [self.subject] if isinstance(self.subject, str) else list(self.subject or ())
        return given if any(given) else []

    def resolved(self, session: Session, runs: list[str], known: Sequence[str] = WITH_CASES) -> "CaseFilter":
        """With the names as stored, and only the families that these runs hold."""
        held = session.column(
            "SELECT DISTINCT family FROM _file_families WHERE run IN (SELECT unnest($runs::VARCHAR[]))", runs=runs
        )
        wanted = [choose("family", family, known) for family in self.families] or known
        if not (families := [family for family in wanted if family in held]):
            raise UsageError(f"there are no results of {listed(wanted, 9)} in {listed(runs) or 'the warehouse'}.")
        views.narrow_cases(session)
        if not self.metrics:
            return CaseFilter(families, self.subject)
        names = session.all(
            f"""SELECT DISTINCT metric, metric FROM _case_parts($runs, $families)
                {"UNION SELECT stat, stat FROM shader_totals WHERE list_contains($runs, run)" * ("shaders" in families)}""",
            runs=runs,
            families=families,
        )
        return CaseFilter(
            families, self.subject, [name for text in self.metrics for name in matching("metric", text, names)]
        )

    def condition(self) -> str:
        return where(
            "list_contains($families, family)",
            bool(self.texts) and "_passes(subject, label, metric, $subject, NULL::VARCHAR[])",
            bool(self.metrics) and "list_contains($metrics, metric)",
        )

    @property
    def params(self) -> dict[str, Any]:
        return {"families": list(self.families), "subject": self.texts or None, "metrics": list(self.metrics) or None}


@contextmanager
def pinned(session: Session, runs: list[str], family: str) -> Iterator[None]:
    """Work out these runs' cases of one family once, and let there be no others meanwhile. That spares much planning."""
    macros = {each.name: each.cases for each in FAMILIES if each.cases}
    session.run(f"CREATE OR REPLACE TEMP TABLE _pinned_cases AS FROM {macros[family]}($runs)", runs=runs)
    for name, macro in macros.items():
        rows = "_pinned_cases WHERE _among(run, runs_)" if name == family else "_no_cases"
        session.run(f"CREATE OR REPLACE TEMP MACRO {macro}(runs_) AS TABLE FROM {rows}")
    try:
        yield
    finally:
        for macro in macros.values():
            session.run(scripts.statements()[macro].replace("REPLACE", "REPLACE TEMP", 1))


def stats(run: str, chosen: CaseFilter) -> Query:
    return Query(
        f"""SELECT * FROM case_stats WHERE run = $run AND {chosen.condition()}
            ORDER BY family, {NATURAL_ORDER}, metric, unit""",
        {"run": run, **chosen.params},
        [
            Column("family", only_if_varied=True, groups=True),
            Column("label", "subject", full_column="subject", groups=True),
            Column("metric"),
            Column("n", optional=True),
            *(Column(name, unit_column="unit", optional=True) for name in ("mean", "median", "stddev")),
        ],
    )


def naturally(column: str) -> str:
    """SQL for an order that puts size=2 before size=10."""
    return rf"regexp_replace(regexp_replace({column}, '\d+', '000000000000\0', 'g'), '0*(\d{{12}})', '\1', 'g')"


NATURAL_ORDER = f"{naturally('label')}, subject"
