"""Each case over time, and its steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from warphouse.analyses import cases
from warphouse.analyses.renames import check_renames
from warphouse.errors import UsageError, counted, listed, unknown
from warphouse.families import COMPARABLE
from warphouse.results import Column, Query, Rows
from warphouse.settings import Settings, margin_text
from warphouse.store.runs import labelled
from warphouse.store.session import Session
from warphouse.units import quantity

# A level is three runs, so a step takes twice that.
FEWEST_RUNS = 6
_MOST_HANDOVERS = 5
_KEY = "hash(family, subject, metric, unit, by_value)::VARCHAR AS key"


@dataclass(frozen=True)
class HistoryAnswer:
    """The steps, and what is said beside them."""

    steps: Rows
    rule: str
    warnings: list[str]
    # All that is said, for outputs that have room for the rows alone.
    notices: list[str]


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
        return history.kept(session)

    def query(self, sql: str, shown: Sequence[Column] = (), **more: Any) -> Query:
        """`sql` may read from {points} and {steps}, which include the pending ones. They must have been kept."""
        named = {
            "among": self.runs,
            "by_label": self.by,
            "families": list(self.chosen.families),
            "containing": self.chosen.texts or None,
            "metrics": list(self.chosen.metrics) or None,
            "rename": list(self.settings.renames),
            "rules": self.settings.rules,
            "step": self.chosen.step,
        }
        given = ", ".join(f"{name} := ${name}" for name, value in named.items() if value)
        steps = f"history_steps(margin := $margin, pending := true, {given})"
        return Query(
            sql.format(points="_followed", steps="_followed_steps"),
            {**named, "margin": self.settings.margin, **more},
            shown,
            equivalent=sql.format(points=f"history_points({given})", steps=steps),
        )

    def kept(self, session: Session) -> "History":
        """Work out the points and the steps, which the other methods read until the next history is kept."""
        params = self.query("").params
        points = """FROM _matched_points($among::VARCHAR[], $by_label, $families, $containing::VARCHAR[],
                                         $metrics::VARCHAR[], $rename::VARCHAR[], $rules, $step)"""
        session.keep("_followed", Query(points, params))
        session.keep("_followed_steps", Query("FROM _history_steps('_followed', $margin::DOUBLE, $rules)", params))
        return self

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

    def keyed_steps(self) -> Query:
        """To draw, each with the `key` of its series."""
        columns = f"{_KEY}, run, before, after, ratio, verdict, runs_before, runs_after"
        return self.query(f"SELECT {columns} FROM {{steps}} ORDER BY ALL")

    def keyed_points(self, first_keys: list[str], most_series: int, most_runs: int) -> Query:
        """The latest runs of the series with these keys, and then of the longest. `cases` counts all that could be drawn."""
        return self.query(
            f"""WITH points AS (
                    SELECT {_KEY}, unit, run, measured_at, sequence, value, count(*) OVER own AS runs,
                           min(concat_ws(' · ', label, metric, by_value)) OVER own AS name
                    FROM {{points}} WINDOW own AS (PARTITION BY key)
                ), long_enough AS (
                    FROM points QUALIFY (runs >= least(max(runs) OVER (), {FEWEST_RUNS}) AND runs > 1)
                                     OR list_contains($first::VARCHAR[], key)
                ), placed AS (
                    SELECT *, dense_rank() OVER (ORDER BY list_position($first::VARCHAR[], key), runs DESC, name, key) AS place
                    FROM long_enough
                )
                SELECT * EXCLUDE (place, runs), max(place) OVER () AS cases FROM placed
                QUALIFY place <= {most_series} AND row_number() OVER (PARTITION BY key ORDER BY sequence DESC) <= {most_runs}
                ORDER BY place, sequence""",
            first=first_keys,
        )

    def answer(self, session: Session) -> "HistoryAnswer":
        steps, handovers = session.rows(self.steps()), list(self.handovers(session))
        warnings = [each for each in (self.mixed_machines(session), *handovers, *self.settings.notices) if each]
        notices = [self.rule(), *warnings] if self.settings.path else [*warnings]
        # Where a series ends as another starts, a step may lie between them.
        if not steps and not handovers:
            notices.append(self.why_no_steps(session))
        return HistoryAnswer(steps, self.rule(), warnings, notices)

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
        found = session.records("FROM _history_handovers('_followed') ORDER BY sequence DESC")
        yield from map(_handover_text, found[:_MOST_HANDOVERS])
        if earlier := found[_MOST_HANDOVERS:]:
            yield f"Series also end where others start at {listed(each['run'] for each in earlier)}."

    def extent(self, session: Session) -> tuple[int, int]:
        """How many series there are, and how many runs the longest has."""
        lengths = "SELECT count(*) AS runs FROM {points} GROUP BY family, subject, metric, unit, by_value"
        ((count, longest),) = session.rows(self.query(f"SELECT count(*), max(runs) FROM ({lengths})")).values
        return count, longest or 0

    def longest_on_one_machine(self, session: Session) -> int:
        longest = """SELECT count(*) FROM _followed JOIN run_machines USING (run)
                     GROUP BY family, subject, metric, unit, machine ORDER BY 1 DESC LIMIT 1"""
        return int(session.value(longest))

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
