"""The tables of a shader diff."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from warphouse.analyses.shaders.runs import NAME, SHADER, databases, executables, split_names, statistic
from warphouse.errors import UsageError, choose, counted, listed
from warphouse.results import Column, Query, Rows, where
from warphouse.store.session import Session

PAIR = "base_run = $base AND new_run = $new"
_CHANGE = [Column("base"), Column("new"), Column("ratio", "change", "change")]
_TOTALS = [Column("stat", "statistic"), *_CHANGE, Column("helped"), Column("hurt")]
_VIEW = r"\{(shader_\w+)\}"
_LARGEST = f"abs(ratio - 1) DESC, abs(new - base) DESC, {SHADER}"
TABLES = ("stat", "app", "stage", "shader", "unmatched", "coverage", "compile-time")

# How much a change counts in each ranking.
_WEIGHTS = {
    "relative": "abs(ratio - 1)",
    "absolute": "abs(new - base)",
    "small relative": "abs(ratio - 1) / greatest(coalesce(size, 1), 1)",
}


class NothingInCommonError(UsageError):
    """Two runs cannot be compared at all, which must never read as no change."""


@dataclass(frozen=True)
class Diff:
    """Two runs, with the statistics that the user chose, if any."""

    session: Session
    base: str
    new: str
    stats: list[str] = field(default_factory=list)

    def query(self, sql: str, shown: Sequence[Column] = (), **params: Any) -> Query:
        """`sql` names a view of a diff as {shader_diffs}, and reads its rows from the shaders that were matched."""
        params = {"base": self.base, "new": self.new, "stats": self.stats, **params}
        matched = re.sub(_VIEW, r"_\1('_diffed_groups', '_diffed_shaders')", sql)
        return Query(matched, params, shown, equivalent=re.sub(_VIEW, r"\1", sql))

    def records(self, sql: str, **params: Any) -> list[dict[str, Any]]:
        return self.session.rows(self.query(sql, **params)).records()

    @property
    def chosen(self) -> str:
        return where(PAIR, bool(self.stats) and "list_contains($stats, stat)")

    @cached_property
    def coverage(self) -> dict[str, Any]:
        found = self.records(self.table("coverage").sql)
        if not (found and found[0]["matched"]):
            raise NothingInCommonError(
                f"'{self.base}' and '{self.new}' have no shader in common. Shaders match by the fossil's file name, "
                "the pipeline hash and the executable: check that both are of the same fossils and driver."
            )
        return found[0]

    @cached_property
    def totals(self) -> list[dict[str, Any]]:
        return self.records(self.table("stat").sql)

    @property
    def changed(self) -> list[dict[str, Any]]:
        return [row for row in self.totals if row["helped"] or row["hurt"]]

    def changed_rows(self) -> Rows:
        return Rows(list(self.changed[0]), [tuple(row.values()) for row in self.changed], _TOTALS)

    def leading_statistic(self) -> str | None:
        """The changed statistic that says most about single shaders."""
        changed = [row["stat"] for row in self.changed]
        return next((stat for stat in (*self.stats, "Instructions", "Code size", *changed) if stat in changed), None)

    def coverage_text(self) -> str:
        return "{matched:,} shaders matched, {affected:,} affected, {lost:,} lost, {gained:,} gained".format(
            **self.coverage
        )

    def table(self, by: str, *, only_changed: bool = False) -> Query:
        chosen = where(self.chosen, only_changed and "helped + hurt > 0")
        view, condition, order, shown = {
            "stat": ("diff_totals", chosen, "position, stat", _TOTALS),
            "app": ("diff_apps", chosen, "app, position, stat", [Column("app", groups=True), *_TOTALS]),
            "stage": ("diff_stages", chosen, "stage, position, stat", [Column("stage", groups=True), *_TOTALS]),
            "shader": ("diffs", self.chosen, f"stat, {SHADER}", [Column("stat", groups=True), *NAME, *_CHANGE]),
            "unmatched": ("unmatched", PAIR, f"status DESC, {SHADER}", [Column("status"), *NAME]),
            "coverage": ("diff_coverage", PAIR, "ALL", list(map(Column, ("matched", "affected", "lost", "gained")))),
            "compile-time": (
                "diff_compile_times",
                PAIR,
                "ALL",
                [Column("pipelines"), Column("base_s", "base", "s"), Column("new_s", "new", "s")],
            ),
        }[choose("table", by, TABLES)]
        return self.query(f"SELECT * FROM {{shader_{view}}} WHERE {condition}\nORDER BY {order}", shown)

    def first_rows(self, by: str, most: int) -> Query:
        """The start of a table. Of shaders, the largest changes in each statistic."""
        table = self.table(by)
        if choose("table", by, TABLES) != "shader":
            return table.limited(most)
        return self.query(
            f"""SELECT * FROM {{shader_diffs}} WHERE {self.chosen}
                QUALIFY row_number() OVER (PARTITION BY stat ORDER BY {_LARGEST}) <= $most ORDER BY stat, {_LARGEST}""",
            table.shown,
            most=most,
        )

    def movers(self, stat: str, verdict: str, ranking: str) -> Query:
        sized = "JOIN {shader_changes} USING (base_run, new_run, database, app, pipeline, executable, occurrence)"
        return self.query(
            f"""SELECT {SHADER}, stat, base, new, ratio, verdict FROM {{shader_diffs}} {sized * ranking.startswith("small")}
                WHERE {PAIR} AND stat = $stat AND verdict = $verdict
                ORDER BY {_WEIGHTS[ranking]} DESC, abs(new - base) DESC, {SHADER}""",
            [*NAME, *_CHANGE],
            stat=stat,
            verdict=verdict,
        )

    def movers_by_statistic(self, verdict: str, most: int) -> Query:
        """The largest changes in each statistic. The one with most such shaders comes first."""
        return self.query(
            f"""SELECT {SHADER}, stat, base, new, ratio FROM {{shader_diffs}} WHERE {PAIR} AND verdict = $verdict
                QUALIFY row_number() OVER (PARTITION BY stat ORDER BY {_LARGEST}) <= $most
                ORDER BY count(*) OVER (PARTITION BY stat) DESC, stat, {_LARGEST}""",
            [Column("stat", "statistic"), *NAME, *_CHANGE],
            verdict=verdict,
            most=most,
        )

    def affected(self) -> Query:
        return self.query(f"SELECT * FROM {{shader_changes}} WHERE {PAIR} AND affected ORDER BY size, {SHADER}", NAME)

    def affected_apps(self) -> Query:
        return self.query(
            f"SELECT * FROM {{shader_diff_app_coverage}} WHERE {PAIR} AND affected > 0 ORDER BY app",
            [Column("app"), Column("affected"), Column("matched")],
        )

    def call_outs(self) -> list[str]:
        """What a reviewer would want to be told, whatever the totals say."""
        name = "app || '/' || pipeline || '/' || executable"
        spills = [row["stat"] for row in self.changed if "spill" in row["stat"].lower() and row["hurt"]]
        findings = {
            "New spills in": (bool(spills), "shader_diffs", "list_contains($spills, stat) AND base = 0"),
            "A SIMD width was lost by": (
                self.coverage["lost"] > 0,
                "shader_unmatched",
                "status = 'lost' AND pipeline_kept AND contains(executable, 'SIMD')",
            ),
            "The count of loops changed in": (
                any(row["stat"] == "Loops" for row in self.changed),
                "shader_changes",
                "loops_changed",
            ),
            "The subgroup size changed in": (True, "shader_changes", "base_subgroup_size <> new_subgroup_size"),
        }
        found = []
        for words, (possible, view, condition) in findings.items():
            sql = f"""SELECT count(DISTINCT ({SHADER})) AS n, min({name}) AS example FROM {{{view}}}
                      WHERE {PAIR} AND {condition} HAVING n > 0"""
            for row in self.records(sql, spills=spills) if possible else []:
                found.append(
                    f"{words} {counted(row['n'], 'shader')}{', such as' if row['n'] > 1 else ':'} {row['example']}."
                )
        return found

    def times(self) -> Iterator[tuple[str, float, float]]:
        """What was timed in both runs, with its seconds in each."""
        for row in self.records(self.table("compile-time").sql):
            yield f"Compile time of {counted(row['pipelines'], 'shared pipeline')}", row["base_s"], row["new_s"]
        if cpu := self.cpu_times():
            yield "CPU time", *cpu

    def cpu_times(self) -> tuple[float, float] | None:
        seconds = dict(self.session.all("SELECT run, cpu_s FROM shader_cpu_times"))
        return (seconds[self.base], seconds[self.new]) if {self.base, self.new} <= seconds.keys() else None

    def notices(self) -> Iterator[str]:
        is_uneven = self.coverage["lost"] or self.coverage["gained"]
        keys = self.records(
            "SELECT DISTINCT run, key, stat FROM _shader_columns WHERE run IN ($base, $new) ORDER BY stat"
        )
        for run in (self.base, self.new):
            others = {row["key"] for row in keys if row["run"] != run}
            if own := [row["stat"] for row in keys if row["key"] not in others]:
                if len(own) == sum(row["run"] == run for row in keys):
                    raise NothingInCommonError(
                        f"'{self.base}' and '{self.new}' have no statistic in common. Are they of one driver?"
                    )
                yield f"only '{run}' has {listed(own, 12)}, so that is not compared"
        has_repeats = (
            "SELECT 1 FROM _shaders JOIN _files USING (file_id) WHERE run IN ($base, $new) AND occurrence > 1 LIMIT 1"
        )
        if is_uneven and self.records(has_repeats):
            uneven = self.records(f"""
                SELECT DISTINCT app FROM (
                    SELECT app FROM {{shader_unmatched}} WHERE {PAIR}
                    GROUP BY app, pipeline, executable HAVING min(occurrence) > 1
                ) ORDER BY app""")
            if uneven:
                yield (
                    f"in {listed(row['app'] for row in uneven)}, a shader's count of occurrences differs between the runs. "
                    "Repeats match by their order, so some may be paired wrongly."
                )


def diff(
    session: Session, base: str, new: str, apps: Sequence[str] = (), stats: Sequence[str] = (), stage: str | None = None
) -> Diff:
    """Matches the shaders once. The answer holds until the session's next diff."""
    runs = [base, new]
    chosen = {
        "base": base,
        "new": new,
        "executables": executables(session, runs, stage) if stage else None,
        "databases": databases(session, runs, apps) or None,
    }
    groups = """FROM _shader_groups WHERE run IN ($base, $new)
                AND _among(executable, $executables::VARCHAR[]) AND _among(database, $databases::VARCHAR[])"""
    session.keep("_diffed_groups", Query(groups, chosen))
    session.keep("_diffed_shaders", Query(f"FROM _match_shaders('_diffed_groups') WHERE {PAIR}", chosen))
    return Diff(session, base, new, [statistic(session, runs, name) for name in split_names(stats, ())])
