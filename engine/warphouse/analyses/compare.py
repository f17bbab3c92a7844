"""Comparing two sides: asking the views, and applying the gate."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import duckdb

from warphouse import settings
from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.comparison import FAILED, PASSED, UNDECIDED, VERDICTS, Comparison
from warphouse.errors import UsageError, counted, listed
from warphouse.families import COMPARABLE
from warphouse.results import Column, Query, Rows
from warphouse.store.session import Session
from warphouse.units import quantity


@dataclass(frozen=True)
class Rule:
    margin: float = settings.MARGIN
    alpha: float = settings.ALPHA
    renames: Sequence[str] = ()
    chosen: CaseFilter = field(default_factory=CaseFilter)
    strict: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.alpha <= 0.5:
            raise UsageError(f"--alpha must be above 0 and at most 0.5, not {self.alpha:g}.")


_ORDER = f"""ORDER BY list_position({list(VERDICTS)}, verdict), suspect DESC,
         time_lost_s * (CASE verdict WHEN 'better' THEN -1 ELSE 1 END) DESC NULLS LAST,
         abs(ln(greatest(ratio, 1e-300))) DESC, family, subject, metric, unit"""
_SHOWN = (
    Column("verdict"),
    Column("label", "case"),
    Column("metric"),
    *(Column(side, unit_column="unit", optional=True) for side in ("base", "new")),
    Column("ratio", "change", "change", optional=True),
    Column("q", unit="p"),
)


def compare(session: Session, base: list[str], new: list[str], rule: Rule) -> Comparison:
    if both := [run for run in base if run in new]:
        raise UsageError(f"both sides hold the run '{both[0]}'. Name different runs.")
    _check_renames(session, rule.renames)
    base, new = _in_order(session, base), _in_order(session, new)
    chosen = rule.chosen.resolved(session, [*base, *new], COMPARABLE)
    query = _query(base, new, replace(rule, chosen=chosen))
    # The summary is of the same rows, which take too long to work out twice.
    session.run(f"CREATE OR REPLACE TEMP TABLE _compared AS {query.sql}", **query.params)
    cases = session.rows(Query("FROM _compared", shown=_SHOWN))
    (summary,) = session.records("FROM _comparison_summary('_compared')")
    counts = {verdict: summary[verdict] for verdict in VERDICTS}
    if not summary["matched"]:
        raise UsageError(_nothing_in_common(base, new, cases, rule))
    code, reason = _gate(summary, rule)
    return Comparison(
        base=base,
        new=new,
        code=code,
        reason=reason,
        cases=cases,
        counts=counts,
        geometric_mean=summary["geometric_mean"],
        averaged=summary["averaged"],
        causes=_causes(session, query.params),
        warnings=list(_warnings(session, query.params, summary, rule)),
        margin=rule.margin,
        alpha=rule.alpha,
        query=query,
        types=session.column("SELECT column_type FROM (DESCRIBE _compared)"),
    )


def _query(base: list[str], new: list[str], rule: Rule) -> Query:
    arguments: dict[str, Any] = {
        "margin": rule.margin,
        "alpha": rule.alpha,
        "rename": list(rule.renames),
        "families": list(rule.chosen.families),
        "containing": rule.chosen.subject,
        "metrics": list(rule.chosen.metrics),
    }
    given = "".join(f", {name} := ${name}" for name, value in arguments.items() if value not in (None, []))
    return Query(f"FROM compare_runs($base, $new{given})\n{_ORDER}", {"base": base, "new": new, **arguments})


def _gate(summary: Mapping[str, Any], rule: Rule) -> tuple[int, str]:
    if summary["worse"]:
        return FAILED, f"{counted(summary['worse'], 'case')} got worse"
    if summary["undecided"] == summary["matched"]:
        return UNDECIDED, "no case could be decided"
    if summary["suspects"]:
        return UNDECIDED, _suspicion(summary, rule)
    if rule.strict and (summary["undecided"] or summary["removed"]):
        return UNDECIDED, f"{summary['undecided']:,} undecided and {summary['removed']:,} removed, under --strict"
    return PASSED, "no case got worse"


def _suspicion(summary: Mapping[str, Any], rule: Rule) -> str:
    return f"{counted(summary['suspects'], 'undecided case')} may be over {rule.margin * 500:.6g}% worse"


def _warnings(session: Session, params: Mapping[str, Any], summary: Mapping[str, Any], rule: Rule) -> Iterator[str]:
    if summary["suspects"] and not summary["worse"]:
        yield f"{_suspicion(summary, rule)}."
    macro = "compare_warnings" if "kernels" in params["families"] else "_machine_warnings"
    yield from session.column(f"SELECT message FROM {macro}($base, $new) ORDER BY kind, message", **params)
    if rule.renames and summary["added"] and summary["removed"]:
        yield "After --rename, some subjects are still on one side only."
    if "shaders" in params["families"]:
        yield from _shader_warnings(session, params["base"], params["new"])


def _shader_warnings(session: Session, base: list[str], new: list[str]) -> Iterator[str]:
    matched, lost, gained = session.all(
        """SELECT coalesce(sum(matched), 0), sum(lost), sum(gained) FROM shader_diff_coverage
           WHERE base_run = $base AND new_run = $new""",
        base=base[-1],
        new=new[-1],
    )[0]
    if not matched:
        yield "No shader is on both sides, so shaders were not compared."
    elif lost or gained:
        yield f"Shader totals leave out {lost:,} lost and {gained:,} gained shaders."
    if matched and len(base) + len(new) > 2:
        yield f"Shaders are compared between {base[-1]} and {new[-1]} alone."


def _causes(session: Session, params: Mapping[str, Any]) -> dict[str, str]:
    """What else moved in each slower kernel, in words."""
    slower = "FROM _compared WHERE family = 'kernels' AND verdict <> 'same' AND ratio > 1 + $margin"
    if not session.value(f"SELECT count(*) {slower}", **params):
        return {}
    words: dict[str, list[str]] = {}
    for subject, what, unit, base, new in session.all(
        f"""SELECT subject, what, unit, base, new FROM compare_causes($base, $new, rename := $rename::VARCHAR[])
            WHERE subject IN (SELECT subject {slower}) ORDER BY subject, position""",
        **params,
    ):
        words.setdefault(subject, []).append(f"{what} {quantity(base, unit)} → {quantity(new, unit)}")
    return {subject: ", ".join(each) for subject, each in words.items()}


def _nothing_in_common(base: list[str], new: list[str], cases: Rows, rule: Rule) -> str:
    cause = f"{listed(base, 2)} and {listed(new, 2)} have no case in common"
    cause += " that passes the filters." if rule.chosen else "."
    examples = {row["verdict"]: f"{row['subject']} · {row['metric']}"[:200] for row in reversed(cases.records())}
    if len(examples) == 2:
        cause += f" The base has '{examples['removed']}', and the other '{examples['added']}'."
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
