"""A comparison of two sides: its rows, its answer in words, and the gate."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import duckdb

from warphouse.analyses import cases
from warphouse.errors import UsageError, counted, listed
from warphouse.results import Column, Query
from warphouse.store.session import Session
from warphouse.units import quantity

FAMILIES = (*cases.FAMILIES, "shaders")
VERDICTS = ("worse", "better", "changed", "undecided", "removed", "added", "same")


class NothingInCommonError(UsageError):
    """No case is on both sides."""


def margin_fraction(margin: str | float) -> float:
    """Text needs its % sign, as 0.5 could mean either; a number is a fraction."""
    if isinstance(margin, str):
        if not (match := re.fullmatch(r"(\d*[.,]?\d+) *%|0", margin.strip())):
            raise UsageError(f"write the margin as a percentage, such as 2%, not '{margin}'.")
        return float((match[1] or "0").replace(",", ".")) / 100
    if not 0 <= margin < 1:
        raise UsageError(f"a margin given as a number is a fraction from 0 to 1, not {margin}. Write 0.02 or '2%'.")
    return margin


@dataclass(frozen=True)
class Rule:
    margin: float = 0.02
    alpha: float = 0.05
    renames: Sequence[str] = ()
    chosen: cases.Filter = field(default_factory=cases.Filter)

    def __post_init__(self) -> None:
        if not 0 < self.alpha <= 0.5:
            raise UsageError(f"--alpha must be above 0 and at most 0.5, not {self.alpha:g}.")


class Gate(NamedTuple):
    code: int
    reason: str


_ORDER = f"""list_position({list(VERDICTS)}, verdict), suspect DESC,
             time_lost_s * (CASE verdict WHEN 'better' THEN -1 ELSE 1 END) DESC NULLS LAST,
             abs(ln(greatest(ratio, 1e-300))) DESC, family, subject, metric, unit"""
_CHANGE = (
    Column("name", "case", full_column="full_name"),
    *(Column(side, unit_column="unit", optional=True) for side in ("base", "new")),
    Column("ratio", "change", "change", optional=True),
    Column("within", "± (90%)", "fraction", optional=True),
)
NAME = "label || CASE WHEN family IN ('kernels', 'fft') THEN '' ELSE ' · ' || metric END"
_NAMED = f"""*, {NAME} AS name,
            CASE WHEN label = subject THEN name ELSE subject || ' · ' || metric END AS full_name,
            nullif((ratio_high - ratio_low) / 2, 0) AS within"""


class Comparison:
    """Runs `compare_runs` once, into the temporary table `compared`, which the next comparison replaces."""

    def __init__(self, session: Session, base: list[str], new: list[str], rule: Rule) -> None:
        if both := [run for run in base if run in new]:
            raise UsageError(f"both sides hold the run '{both[0]}'. Name different runs.")
        self.session, self.rule = session, rule
        self.base, self.new = _in_order(session, base), _in_order(session, new)
        self.title = f"{listed(new, 2)} against {listed(base, 2)}"
        _check_renames(session, rule.renames)
        chosen = rule.chosen.resolved(session, [*base, *new], FAMILIES)
        self._families = chosen.families
        self._params: dict[str, Any] = {"base": self.base, "new": self.new, "margin": rule.margin, "alpha": rule.alpha}
        self._params |= {"rename": list(rule.renames), **chosen.params}
        arguments = {"margin": "margin", "alpha": "alpha", "rename": "rename", "families": "families"}
        arguments |= {"containing": "subject", "metrics": "metrics"}
        given = "".join(f", {name} := ${key}" for name, key in arguments.items() if self._params[key] not in (None, []))
        self._source = f"FROM compare_runs($base, $new{given})"
        session.run(f"CREATE OR REPLACE TEMP TABLE compared AS {self._source}", **self._params)
        found = dict(session.all("SELECT verdict, count(*) FROM compared GROUP BY ALL"))
        self.counts: dict[str, int] = {verdict: found.get(verdict, 0) for verdict in VERDICTS}
        self.suspects: int = session.value("SELECT count(*) FROM compared WHERE suspect")
        self.matched = sum(self.counts.values()) - self.counts["added"] - self.counts["removed"]
        if not self.matched:
            raise NothingInCommonError(self._nothing_in_common())

    def query(self, sql: str, shown: Sequence[Column] = (), **params: Any) -> Query:
        return Query(sql, self._params | params, shown, preamble=f"WITH compared AS ({self._source})")

    def rows(self) -> Query:
        shown = [Column("verdict"), Column("label", "case"), Column("metric"), *_CHANGE[1:4], Column("q", unit="p")]
        return self.query(f"SELECT * FROM compared ORDER BY {_ORDER}", shown)

    def with_verdict(self, *verdicts: str) -> Query:
        """Rows for people, the weightiest first, each with why it is so."""
        causes = self._causes if {"worse", "undecided"} & set(verdicts) else {}
        why = "$causes[list_position($slower, subject)]" if causes else "NULL"
        shown = [*([Column("verdict")] * (len(verdicts) > 1)), *_CHANGE]
        shown += [Column("time_lost_s", "time lost", "s", optional=True)] * (verdicts == ("worse",))
        return self.query(
            f"""SELECT {_NAMED},
                   concat_ws('; ', reason || coalesce('; about ' || samples_needed || ' a side would settle it', ''),
                             {why}) AS why
            FROM compared WHERE list_contains($verdicts, verdict) ORDER BY {_ORDER}""",
            [*shown, Column("why", optional=True, below=True)],
            verdicts=list(verdicts),
            slower=list(causes),
            causes=list(causes.values()),
        )

    def gate(self, *, strict: bool = False) -> Gate:
        counts = self.counts
        if counts["worse"]:
            return Gate(1, f"{counted(counts['worse'], 'case')} got worse")
        if counts["undecided"] == self.matched:
            return Gate(3, "no case could be decided")
        if self.suspects:
            return Gate(3, f"{counted(self.suspects, 'undecided case')} may be over {self._percent(5)} worse")
        if strict and (counts["undecided"] or counts["removed"]):
            return Gate(3, f"{counts['undecided']:,} undecided and {counts['removed']:,} removed, under --strict")
        return Gate(0, "no case got worse")

    def headline(self) -> str:
        lead = {0: "No regression", 1: "Regression", 3: "Undecided"}[self.gate().code]
        return f"{lead}: {', '.join(f'{count:,} {verdict}' for verdict, count in self.counts.items() if count)}."

    def mean_text(self) -> str:
        count, mean = self.session.all("""
            SELECT count(*), exp(avg(ln(ratio) * CASE better WHEN 'lower' THEN 1 ELSE -1 END))
            FROM compared WHERE ratio > 0 AND better IS NOT NULL""")[0]
        rule = f"{self.title}, with a margin of {self._percent(1)}."
        if not count:
            return rule
        size = max(mean, 1 / mean) - 1
        change = "unchanged" if size < 0.00005 else f"{size:,.2%} {'worse' if mean > 1 else 'better'}"
        return f"Geometric mean of {counted(count, 'case')}: {change}. {rule}"

    def warnings(self) -> Iterator[str]:
        if self.gate().code == 3 and self.suspects:
            yield f"{counted(self.suspects, 'undecided case')} may be over {self._percent(5)} worse."
        macro = "compare_warnings" if "kernels" in self._families else "_machine_warnings"
        yield from self.session.column(
            f"SELECT message FROM {macro}($base, $new) ORDER BY kind, message", **self._params
        )
        if self.rule.renames and self.counts["added"] and self.counts["removed"]:
            yield "After --rename, some subjects are still on one side only."
        if "shaders" in self._families:
            yield from self._shader_warnings()

    def _shader_warnings(self) -> Iterator[str]:
        sides = {"base": self.base[-1], "new": self.new[-1]}
        matched, lost, gained = self.session.all(
            """SELECT coalesce(sum(matched), 0), sum(lost), sum(gained) FROM shader_diff_coverage
               WHERE base_run = $base AND new_run = $new""",
            **sides,
        )[0]
        if not matched:
            yield "No shader is on both sides, so shaders were not compared."
        elif lost or gained:
            yield f"Shader totals leave out {lost:,} lost and {gained:,} gained shaders."
        if matched and len(self.base) + len(self.new) > 2:
            yield "Shaders are compared between {base} and {new} alone.".format(**sides)

    @cached_property
    def _causes(self) -> dict[str, str]:
        """What else moved in each slower kernel, in words."""
        slower = "FROM compared WHERE family = 'kernels' AND verdict <> 'same' AND ratio > 1 + $margin"
        if not self.session.value(f"SELECT count(*) {slower}", **self._params):
            return {}
        words: dict[str, list[str]] = {}
        for subject, what, unit, base, new in self.session.all(
            f"""SELECT subject, what, unit, base, new FROM compare_causes($base, $new, rename := $rename::VARCHAR[])
                WHERE subject IN (SELECT subject {slower}) ORDER BY subject, position""",
            **self._params,
        ):
            words.setdefault(subject, []).append(f"{what} {quantity(base, unit)} → {quantity(new, unit)}")
        return {subject: ", ".join(each) for subject, each in words.items()}

    def _percent(self, times: int) -> str:
        return f"{self.rule.margin * times * 100:.6g}%"

    def _nothing_in_common(self) -> str:
        cause = f"{listed(self.base, 2)} and {listed(self.new, 2)} have no case in common"
        cause += " that passes the filters." if self.rule.chosen else "."
        examples = dict(self.session.all("SELECT verdict, min(subject || ' · ' || metric) FROM compared GROUP BY ALL"))
        if len(examples) == 2:
            cause += f" The base has '{examples['removed'][:200]}', and the other '{examples['added'][:200]}'."
            cause += " --rename matches renamed subjects."
        return cause


def _in_order(session: Session, runs: list[str]) -> list[str]:
    """Oldest first, except that the last is the latest with shaders, which is where `compare_runs` takes them."""
    if len(runs) == 1:
        return runs
    ordered = (
        "SELECT run FROM runs WHERE list_contains($runs, run) ORDER BY list_contains(families, 'shaders'), sequence"
    )
    return session.column(ordered, runs=runs)


def _check_renames(session: Session, renames: Sequence[str]) -> None:
    for rule in renames:
        if not (match := re.match(r"((?:\\.|[^\\=])+)=(.*)", rule)):
            raise UsageError(f"--rename takes REGEX=REPLACEMENT, not '{rule}'. Write an = in the REGEX as \\=.")
        try:
            session.run("SELECT regexp_replace('', $pattern, $to)", pattern=match[1], to=match[2].replace("\\=", "="))
        except (duckdb.InvalidInputException, duckdb.BinderException) as error:
            raise UsageError(f"--rename '{rule}' cannot be used: {str(error).partition(': ')[2]}") from error
