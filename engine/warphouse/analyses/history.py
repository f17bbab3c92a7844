"""Each case over time, and its steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from warphouse.analyses import cases
from warphouse.analyses.renames import check_renames
from warphouse.errors import UsageError, counted, listed, unknown
from warphouse.families import COMPARABLE
from warphouse.results import Column, Query
from warphouse.settings import Settings, margin_text
from warphouse.store.runs import labelled
from warphouse.store.session import Session
from warphouse.units import quantity

# A level is three runs, so a step takes twice that.
FEWEST_RUNS = 6
_MOST_HANDOVERS = 5


@dataclass(frozen=True)
class History:
    """Of `runs`, or with None of all."""

    runs: list[str] | None
    by: str | None
    settings: Settings
    chosen: cases.CaseFilter

    @classmethod
    def of(
        cls,
        session: Session,
        runs: Sequence[str],
        labels: Mapping[str, str],
        by: str | None,
        settings: Settings,
        chosen: cases.CaseFilter,
    ) -> "History":
        names = labelled(session, labels, set(runs) or None)
        if by and by != "machine":
            keys = session.column("SELECT DISTINCT unnest(map_keys(labels)) FROM _runs ORDER BY 1")
            if by not in keys:
                raise unknown("label", by, dict.fromkeys([*keys, "machine"]))
        is_all = len(names) == session.value("SELECT count(*) FROM _runs")
        history = cls(None if is_all else names, by, settings, chosen.resolved(session, names, COMPARABLE))
        check_renames(session, settings.renames, history.runs, history.chosen.families)
        return history

    def query(self, sql: str, shown: Sequence[Column] = ()) -> Query:
        """`sql` may read from {points} and {steps}, which include the pending ones."""
        params = {
            "runs": self.runs,
            "by": self.by,
            "margin": self.settings.margin,
            "rename": list(self.settings.renames),
            "rules": self.settings.rules,
            **self.chosen.params,
        }
        names = {
            "among": "runs",
            "by_label": "by",
            "families": "families",
            "containing": "subject",
            "metrics": "metrics",
            "rename": "rename",
            "rules": "rules",
        }
        given = ", ".join(f"{name} := ${key}" for name, key in names.items() if params[key])
        steps = f"history_steps(margin := $margin, pending := true, {given})"
        return Query(sql.format(points=f"history_points({given})", steps=steps), params, shown)

    def steps(self, *, largest_first: bool = False) -> Query:
        # A step from or to zero is larger than any other.
        largest = "CASE WHEN ratio > 0 THEN abs(ln(ratio)) END DESC NULLS FIRST, " * largest_first
        return self.query(
            f"""SELECT * EXCLUDE (direction, commit, settled_run), concat_ws(' · ', label, metric, by_value) AS name,
                      direction, commit, settled_run
               FROM {{steps}}
               ORDER BY {largest}family, subject, metric, unit, by_value, sequence""",
            [
                Column("name", "case", groups=True),
                Column("run", "first run after"),
                Column("commit", optional=True),
                Column("measured_at", "measured (UTC)"),
                *(Column(side, unit_column="unit") for side in ("before", "after")),
                Column("ratio", "change", "change"),
                Column("verdict"),
            ],
        )

    def rule(self) -> str:
        source = f", following {self.settings.path}" if self.settings.path else ""
        return f"The margin is {margin_text(self.settings.margin)}{source}."

    def machines(self, session: Session) -> list[str]:
        """The machines that ran some case on which another ran too, in the same series."""
        if self.by == "machine" or session.value("SELECT count(DISTINCT machine) FROM run_machines") < 2:
            return []
        query = self.query(
            """SELECT DISTINCT unnest(list(DISTINCT machine)) FROM {points} JOIN run_machines USING (run)
               GROUP BY family, subject, metric, unit, by_value HAVING count(DISTINCT machine) > 1 ORDER BY 1"""
        )
        return session.column(query.sql, **query.params)

    def mixed_machines(self, session: Session) -> str | None:
        if not (machines := self.machines(session)):
            return None
        names = listed((machine or "an unnamed one" for machine in machines), 3)
        return f"The runs mix {len(machines)} machines ({names}). --by machine keeps them apart."

    def handovers(self, session: Session) -> Iterator[str]:
        """Where a series ends and another starts, in words, latest first."""
        query = self.query(
            "WITH followed AS (FROM {points}) FROM _history_handovers('followed') ORDER BY sequence DESC"
        )
        found = session.rows(query).records()
        yield from map(_handover_text, found[:_MOST_HANDOVERS])
        if earlier := found[_MOST_HANDOVERS:]:
            yield f"Series also end where others start at {listed(each['run'] for each in earlier)}."

    def extent(self, session: Session) -> tuple[int, int]:
        """How many series there are, and how many runs the longest has."""
        lengths = "SELECT count(*) AS runs FROM {points} GROUP BY family, subject, metric, unit, by_value"
        ((count, longest),) = session.rows(self.query(f"SELECT count(*), max(runs) FROM ({lengths})")).values
        return count, longest or 0

    def why_no_steps(self, session: Session) -> str:
        count, longest = self.extent(session)
        if not count and self.settings.rules:
            raise UsageError(f"no case passes the filters and is not ignored by {self.settings.path}.")
        if not count:
            raise UsageError(
                "no case passes the filters." if self.chosen.texts else "the runs have no case or shader in common."
            )
        if longest < FEWEST_RUNS:
            return f"a step shows in {FEWEST_RUNS} runs of a case or more, and no case has more than {longest}"
        size = "the margin" if self.settings.rules else margin_text(self.settings.margin)
        return f"no step of more than {size} in {count:,} series of up to {longest:,} runs"


def _handover_text(handover: Mapping[str, Any]) -> str:
    before, after, unit = handover["before"], handover["after"], handover["unit"]
    change = f" ({quantity(after / before, 'change')})" if before > 0 else ""
    others = f" {counted(handover['subjects'], 'series', 'series')} end there in all." * (handover["subjects"] > 1)
    return (
        f"'{handover['old_subject']}' ends where '{handover['new_subject']}' starts, at {handover['run']}: "
        f"{handover['metric']} goes from {quantity(before, unit)} to {quantity(after, unit)}{change}.{others} "
        "If that is one case under two names, --rename OLD=NEW joins them."
    )
