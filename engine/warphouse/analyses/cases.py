"""Anything comparable in one run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from warphouse.analyses.filters import matching
from warphouse.errors import UsageError, choose, listed
from warphouse.families import WITH_CASES
from warphouse.results import Column, Query, where
from warphouse.store.session import Session

# The metric that stands for a benchmark, where it has several.
LEADING_METRICS = ("gpu_time", "real_time", "duration", "time", "throughput")


@dataclass(frozen=True)
class CaseFilter:
    """Which cases count. A subject is any that holds one of the texts; a metric is picked as `matching` picks."""

    families: Sequence[str] = ()
    subject: str | Sequence[str] | None = None
    metrics: Sequence[str] = ()
    # The ranges of a trace whose times are its cases, where they are not the steps that it was read with.
    step: str | None = None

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
        if not self.metrics:
            return replace(self, families=families)
        names = session.all(
            f"""SELECT DISTINCT metric, metric FROM _case_parts($runs, $families, NULL) WHERE mix IS NULL
                {"UNION SELECT stat, stat FROM shader_totals WHERE list_contains($runs, run)" * ("shaders" in families)}""",
            runs=runs,
            families=families,
        )
        metrics = [name for text in self.metrics for name in matching("metric", text, names)]
        return replace(self, families=families, metrics=metrics)

    def condition(self) -> str:
        return where(
            "list_contains($families, family)",
            bool(self.texts) and "_passes(subject, label, metric, $subject, NULL::VARCHAR[])",
            bool(self.metrics) and "list_contains($metrics, metric)",
        )

    @property
    def params(self) -> dict[str, Any]:
        return {
            "families": list(self.families),
            "subject": self.texts or None,
            "metrics": list(self.metrics) or None,
            "step": self.step,
        }


def statistics(runs: list[str], chosen: CaseFilter, columns: str, rest: str, **params: Any) -> Query:
    """A query on the rows of `case_stats` that pass, with their subjects matched among these runs."""
    if len(runs) == 1 and chosen.step is None:
        start = f"SELECT {columns} FROM case_stats WHERE run = $run AND"
    else:
        start = f"""WITH matched AS (FROM _matched_parts($runs, $families, $step::VARCHAR))
            SELECT {columns} FROM (SELECT * EXCLUDE (whole) FROM _case_statistics('matched')) WHERE"""
    return Query(f"{start} {chosen.condition()}\n{rest}", {"runs": runs, "run": runs[0], **chosen.params, **params})


def of_metric(runs: list[str], chosen: CaseFilter, family: str, metric: str, unit: str) -> Query:
    """Each case's value and parameters, to draw."""
    return statistics(
        runs,
        replace(chosen, families=[family], metrics=[metric]),
        "run, subject, label, n, coalesce(mean, median) AS value, stddev, to_json(parameters)::VARCHAR AS parameters",
        f"AND unit = $unit ORDER BY {NATURAL_ORDER}, run",
        unit=unit,
    )


def most_telling(session: Session, runs: list[str], chosen: CaseFilter) -> tuple[str, str, str] | None:
    """One family, metric and unit: a benchmark's time before all else."""
    found = session.all(
        f"""SELECT family, metric, unit FROM _case_parts($runs, $families, $step::VARCHAR)
            WHERE mix IS NULL AND {chosen.condition()} GROUP BY family, metric, unit
            ORDER BY family NOT IN ('benchmarks', 'tables'), list_position($leading, metric), unit <> 's',
                     count(DISTINCT (run, subject)) DESC, family, metric, unit LIMIT 1""",
        runs=runs,
        leading=list(LEADING_METRICS),
        **chosen.params,
    )
    return found[0] if found else None


def leading_metrics(session: Session, run: str, family: str) -> list[str]:
    """Each subject's leading metric, the commonest first. One run may hold the files of several tools."""
    return session.column(
        """SELECT metric FROM (
               SELECT first(metric ORDER BY list_position($leading, metric), unit <> 's', file_id, item) AS metric
               FROM _case_parts([$run], [$family], NULL) GROUP BY subject
           ) GROUP BY metric ORDER BY count(*) DESC, metric LIMIT 4""",
        run=run,
        family=family,
        leading=list(LEADING_METRICS),
    )


def overview(session: Session, run: str, family: str) -> dict[str, Any]:
    """How many `cases` and `subjects` there are, how many have a `single` sample, and the `noisiest` with its `noise`."""
    noise = "stddev / nullif(abs(mean), 0)"
    columns = f"""count(*) AS cases, count(DISTINCT subject) AS subjects, count(*) FILTER (n = 1) AS single,
                  first(label ORDER BY {noise} DESC NULLS LAST, label) AS noisiest, max({noise}) AS noise"""
    return session.rows(statistics([run], CaseFilter([family]), columns, "")).records()[0]


def stats(run: str, chosen: CaseFilter) -> Query:
    return replace(
        statistics([run], chosen, "*", f"ORDER BY family, {NATURAL_ORDER}, metric, unit"),
        shown=[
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
