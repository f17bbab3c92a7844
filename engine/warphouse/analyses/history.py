"""Each case over time, and its steps."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from warphouse.analyses import cases
from warphouse.analyses.commits import Span, spans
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
NAME = "concat_ws(' · ', label, metric, by_value) AS name"
CASE = "family, subject, metric, unit, by_value"
# A step from or to zero is larger than any other.
_LARGEST = "CASE WHEN ratio > 0 THEN abs(ln(ratio)) END DESC NULLS FIRST"
_AFTER_NAME = """direction, commit, settled_run, previous_commit, placed_at, changed_labels, shared,
                      triage, triage_reason, triage_link"""
_IS_RECENT = "least(placed_at, measured_at) >= $since"
# What `history_steps` and `open_regressions` do, as tables that several queries share.
_UP_TO_STEPS = {
    "_followed": """FROM _matched_points($among::VARCHAR[], $by_label, $families, $containing::VARCHAR[],
                                         $metrics::VARCHAR[], $rename::VARCHAR[], $rules, $step)""",
    "_followed_series": "FROM _history_series('_followed', $margin::DOUBLE, $rules)",
    "_followed_levels": "FROM _history_levels('_followed_series')",
    "_found": "FROM _history_steps('_followed_series', '_followed_levels')",
    "_explained": "FROM _explained_steps('_found', '_followed')",
}
_TRIAGED = {
    "_followed_steps": "FROM _triaged_steps('_explained', $rules)",
    "_followed_open": "FROM _open_regressions('_followed_steps', '_followed_series', '_followed_levels', '_followed')",
}


@dataclass(frozen=True)
class History:
    runs: list[str]
    # Whether those are all stored runs, which spares picking them out.
    is_of_all: bool
    by: str | None
    settings: Settings
    chosen: cases.CaseFilter
    # Steps before this time are left out.
    since: datetime | None = None
    # Whether it may leave out some of a commit's cases or machines.
    is_partial: bool = False
    # The commits of each step, by the runs before and after it.
    spans: Mapping[tuple[str, str], Span] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        session: Session,
        runs: Sequence[str],
        labels: Mapping[str, str],
        by: str | None,
        settings: Settings,
        chosen: cases.CaseFilter,
        since: datetime | None = None,
    ) -> "History":
        names = labelled(session, labels, set(runs) or None)
        if by and by != "machine":
            keys = session.column("SELECT DISTINCT unnest(map_keys(labels)) FROM _runs ORDER BY 1")
            if by not in keys:
                raise unknown("label", by, dict.fromkeys([*keys, "machine"]))
        is_all = len(names) == session.value("SELECT count(*) FROM _runs")
        is_partial, resolved = bool(chosen or labels.keys() - {"branch"}), chosen.resolved(session, names, COMPARABLE)
        history = cls(names, is_all, by, settings, resolved, since, is_partial)
        check_renames(session, settings.renames, None if is_all else names, history.chosen.families)
        return history.kept(session)

    def query(self, sql: str, shown: Sequence[Column] = (), **more: Any) -> Query:
        """`sql` may read from {points}, {steps} with the pending ones, {open}, {ended} and {flips}, once they are kept."""
        named = {
            "by_label": self.by,
            "families": list(self.chosen.families),
            "containing": self.chosen.texts or None,
            "metrics": list(self.chosen.metrics) or None,
            "rename": list(self.settings.renames),
            "rules": self.settings.rules,
            "step": self.chosen.step,
        }
        # What is shown names its runs, so that it gives the same rows once more are stored.
        given = ", ".join(["among := $runs", *(f"{name} := ${name}" for name, value in named.items() if value)])
        recent = f" WHERE {_IS_RECENT}" * bool(self.since)
        public = {
            "points": f"history_points({given})",
            "steps": f"history_steps(margin := $margin, pending := true, {given}){recent}",
            "open": f"open_regressions(margin := $margin, {given}){recent}",
            "flips": f"history_flips(margin := $margin, {given})",
        }
        kept = {
            "points": "_followed",
            "steps": f"_listed_steps('_followed_steps'){recent}",
            "open": f"(SELECT * EXCLUDE (has_ended) FROM _followed_open WHERE NOT has_ended){recent}",
            "ended": f"(FROM _followed_open WHERE has_ended){recent}",
            "flips": "_flipping_series('_followed_series', '_followed_steps')",
        }
        among = None if self.is_of_all else self.runs
        params = {
            **named,
            "runs": self.runs,
            "among": among,
            "margin": self.settings.margin,
            "since": self.since,
            **more,
        }
        return Query(sql.format_map(kept), params, shown, equivalent=sql.format_map(kept | public))

    def kept(self, session: Session) -> "History":
        """Work out the points and the steps, which the other methods read until the next history is kept."""
        params = self.query("").params
        for table, sql in _UP_TO_STEPS.items():
            session.keep(table, Query(sql, params))
        found = spans(session, session.all("SELECT DISTINCT previous_run, run FROM _explained"), self.settings)
        rules = _with_unmeasured_commits(self.settings.rules, found.values())
        for table, sql in _TRIAGED.items():
            session.keep(table, Query(sql, {"rules": rules}))
        return replace(self, spans=found)

    def steps(self, *, latest_first: bool = False) -> Query:
        return self.query(
            f"""SELECT * EXCLUDE ({_AFTER_NAME}), {NAME},
                      {_AFTER_NAME}
               FROM {{steps}}
               ORDER BY {f"sequence DESC, {_LARGEST}, " * latest_first}{CASE}, sequence""",
            [
                Column("name", "case", groups=True),
                Column("run", "first run after"),
                Column("commit", optional=True),
                Column("measured_at", "measured (UTC)"),
                *(Column(side, unit_column="unit") for side in ("before", "after")),
                Column("ratio", "change", "change"),
                Column("verdict"),
                Column("changed_labels", optional=True),
                Column("triage", optional=True),
            ],
        )

    def open_regressions(self) -> Query:
        shown = [
            Column("name", "case"),
            Column("ratio", "change", "change"),
            *(Column(side, unit_column="unit") for side in ("before", "now")),
            Column("step_ratio", "the step itself", "change"),
            Column("run", "first run after"),
            *(Column(name, optional=True) for name in ("commit", "changed_labels", "triage")),
        ]
        return self.query(f"SELECT *, {NAME}\nFROM {{open}}\nORDER BY {_LARGEST}, {CASE}, sequence", shown)

    def flips(self) -> Query:
        shown = [
            Column("name", "case"),
            *(Column(side, unit_column="unit") for side in ("low", "high")),
            Column("flips"),
            Column("runs", "in runs"),
        ]
        return self.query(f"SELECT *, {NAME}\nFROM {{flips}}\nORDER BY {_LARGEST}, {CASE}", shown)

    def rule(self) -> str:
        source = f", following {self.settings.path}" if self.settings.path else ""
        return f"The margin is {margin_text(self.settings.margin)}{source}."

    def machines(self, session: Session) -> list[str]:
        """The machines that ran some case on which another ran too, in the same series."""
        if self.by == "machine" or session.value("SELECT count(DISTINCT machine) FROM run_machines") < 2:
            return []
        return session.column(
            f"""SELECT DISTINCT unnest(list(DISTINCT machine)) FROM _followed
                GROUP BY {CASE} HAVING count(DISTINCT machine) > 1 ORDER BY 1"""
        )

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

    def ended(self, session: Session) -> str | None:
        query = self.query("SELECT DISTINCT label FROM {ended} ORDER BY 1")
        names = session.column(query.sql, **query.params)
        return f"Still worse when last measured, and so not open: {listed(names, 3)}." if names else None

    def extent(self, session: Session) -> tuple[int, int]:
        """How many series there are, and how many runs the longest has."""
        lengths = "SELECT count(*) AS runs FROM {points} GROUP BY family, subject, metric, unit, by_value"
        ((count, longest),) = session.rows(self.query(f"SELECT count(*), max(runs) FROM ({lengths})")).values
        return count, longest or 0

    def longest_on_one_machine(self, session: Session) -> int:
        longest = (
            "SELECT count(*) FROM _followed GROUP BY family, subject, metric, unit, machine ORDER BY 1 DESC LIMIT 1"
        )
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
        size += f" since {self.since:%Y-%m-%d}" if self.since else ""
        return f"no step of more than {size} in {count:,} series of up to {longest:,} runs"


def _with_unmeasured_commits(rules: str | None, found: Iterable[Span]) -> str | None:
    """A triage of a commit that has no run also holds for the step that it may have brought."""
    if not (rules and (ranges := [span for span in found if span.commits])):
        return rules
    from warphouse.checkout import is_same_commit

    widened = []
    for rule in json.loads(rules):
        named = rule["cases"].get("commit")
        holding = [span for span in ranges if named and any(is_same_commit(named, each) for each in span.commits or ())]
        widened += [rule, *({**rule, "cases": rule["cases"] | {"commit": span.newer}} for span in holding)]
    return json.dumps(widened)


def _handover_text(handover: Mapping[str, Any]) -> str:
    before, after, unit = handover["before"], handover["after"], handover["unit"]
    change = f" ({quantity(after / before, 'change')})" if before > 0 else ""
    others = f" {counted(handover['subjects'], 'series', 'series')} end there in all." * (handover["subjects"] > 1)
    return (
        f"'{handover['old_subject']}' ends where '{handover['new_subject']}' starts, at {handover['run']}: "
        f"{handover['metric']} goes from {quantity(before, unit)} to {quantity(after, unit)}{change}.{others} "
        "If that is one case under two names, --rename OLD=NEW joins them."
    )
