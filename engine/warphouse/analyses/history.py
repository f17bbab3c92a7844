"""Each case over time, and its steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from warphouse.analyses import cases
from warphouse.errors import UsageError, unknown
from warphouse.families import COMPARABLE
from warphouse.results import Column, Query
from warphouse.store.runs import labelled
from warphouse.store.session import Session

# A level is three runs, so a step takes twice that.
FEWEST_RUNS = 6


@dataclass(frozen=True)
class History:
    """Of `runs`, or with None of all."""

    runs: list[str] | None
    by: str | None
    margin: float
    chosen: cases.CaseFilter

    @classmethod
    def of(
        cls,
        session: Session,
        runs: Sequence[str],
        labels: Mapping[str, str],
        by: str | None,
        margin: float,
        chosen: cases.CaseFilter,
    ) -> "History":
        names = labelled(session, labels, set(runs) or None)
        keys = session.column("SELECT DISTINCT unnest(map_keys(labels)) FROM _runs ORDER BY 1") if by else []
        if by and by not in keys:
            raise unknown("label", by, keys)
        is_all = len(names) == session.value("SELECT count(*) FROM _runs")
        return cls(None if is_all else names, by, margin, chosen.resolved(session, names, COMPARABLE))

    def query(self, sql: str, shown: Sequence[Column] = ()) -> Query:
        """`sql` may read from {points} and {steps}."""
        params = {"runs": self.runs, "by": self.by, "margin": self.margin, **self.chosen.params}
        names = {
            "among": "runs",
            "by_label": "by",
            "families": "families",
            "containing": "subject",
            "metrics": "metrics",
        }
        given = ", ".join(f"{name} := ${key}" for name, key in names.items() if params[key])
        sources = {"points": f"history_points({given})", "steps": f"history_steps(margin := $margin, {given})"}
        return Query(sql.format(**sources), params, shown)

    def steps(self, *, latest_first: bool = False) -> Query:
        return self.query(
            f"""SELECT *, concat_ws(' · ', label, metric, by_value) AS name FROM {{steps}}
               ORDER BY {"sequence DESC, " * latest_first}family, subject, metric, unit, by_value, sequence""",
            [
                Column("name", "case", groups=True),
                Column("run", "first run after"),
                Column("measured_at", "measured (UTC)"),
                *(Column(side, unit_column="unit") for side in ("before", "after")),
                Column("ratio", "change", "change"),
                Column("verdict"),
            ],
        )

    def extent(self, session: Session) -> tuple[int, int]:
        """How many series there are, and how many runs the longest has."""
        lengths = "SELECT count(*) AS runs FROM {points} GROUP BY family, subject, metric, unit, by_value"
        ((count, longest),) = session.rows(self.query(f"SELECT count(*), max(runs) FROM ({lengths})")).values
        return count, longest or 0

    def why_no_steps(self, session: Session) -> str:
        count, longest = self.extent(session)
        if not count:
            raise UsageError(
                "no case passes the filters." if self.chosen.subject else "the runs have no case or shader in common."
            )
        if longest < FEWEST_RUNS:
            return f"a step shows in {FEWEST_RUNS} runs of a case or more, and no case has more than {longest}"
        return f"no step of more than {self.margin * 100:.6g}% in {count:,} series of up to {longest:,} runs"
