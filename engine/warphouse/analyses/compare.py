"""Comparing two sides: asking the views, and applying the gate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from warphouse.analyses import kernel_diff
from warphouse.analyses.cases import CaseFilter
from warphouse.analyses.commits import spans
from warphouse.analyses.comparison import UNDECIDED, VERDICTS, Comparison, gathered
from warphouse.analyses.renames import check_renames
from warphouse.analyses.sides import earlier_runs, lead_ups, values_of
from warphouse.analyses.timeline import diff
from warphouse.errors import UsageError, listed
from warphouse.families import COMPARABLE
from warphouse.results import Column, Query, Rows, stacked
from warphouse.settings import FILE_NAME, Settings
from warphouse.store import scripts
from warphouse.store.repeats import with_repeats
from warphouse.store.session import Session


@dataclass(frozen=True)
class Rule:
    settings: Settings = field(default_factory=Settings)
    chosen: CaseFilter = field(default_factory=CaseFilter)
    learns_drift: bool = True
    strict: bool = False
    # Runs that are in the session only for another comparison, and so teach no drift.
    bystanders: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not 0 < self.settings.alpha <= 0.5:
            raise UsageError(f"--alpha must be above 0 and at most 0.5, not {self.settings.alpha:g}.")

    def arguments(self) -> dict[str, Any]:
        """The named arguments of `compare_runs`, and of the macros that follow it."""
        return {
            "margin": self.settings.margin,
            "alpha": self.settings.alpha,
            "rename": list(self.settings.renames),
            "families": list(self.chosen.families),
            "containing": self.chosen.params["subject"],
            "metrics": self.chosen.params["metrics"],
            "rules": self.settings.rules,
            "step": self.chosen.step,
        }

    def call(self, macro: str, **leading: Any) -> Query:
        named = self.arguments() | ({} if self.learns_drift else {"drift": False})
        given = [f"{name} := ${name}" for name, value in named.items() if value not in (None, [])]
        return Query(f"FROM {macro}({', '.join([*(f'${name}' for name in leading), *given])})", leading | named)


# What `compare_runs` does, with the runs as constants, which lets DuckDB skip the rows of all others.
_COMPARED = """FROM _compare(
    $base, $new, $stored, $earlier::VARCHAR[], $learns, $margin::DOUBLE, $alpha::DOUBLE, $rename::VARCHAR[],
    $rules, $families, $containing::VARCHAR[], $metrics::VARCHAR[], $step::VARCHAR, $with_shaders, $lead_ups::VARCHAR,
    $machine::VARCHAR)"""
_SLOWER_KERNELS = "SELECT subject FROM _compared WHERE family = 'kernels' AND verdict <> 'same' AND ratio > 1 + $margin"
_LACKS_CASES = "SELECT bool_or(unseen AND excused IS NULL AND verdict = 'removed') FROM _compared"
# A change weighs by its size, and up to four times as much by its share of the most time lost. A failure comes first.
_ORDER = f"""ORDER BY list_position({list(VERDICTS)}, verdict), excused NULLS FIRST, suspect DESC, shared,
         verdict = 'undecided' AND (ratio > 1) IS DISTINCT FROM (better = 'lower'), (family, metric) <> ('timeline', 'time'),
         verdict = 'worse' AND (reason IS NOT NULL OR metric = 'failed_requests') DESC,
         abs(ln(greatest(coalesce(ratio, 1), 1e-300))) * (1 + 3 * coalesce(
             abs(time_lost_s) / nullif(max(abs(time_lost_s)) OVER (PARTITION BY verdict), 0), 0)) DESC,
         family, subject, metric, unit"""
_NOTABLE = """SELECT (family, subject, metric, unit), measured, is_far AND verdict = 'undecided' FROM _compared
              WHERE measurements > 1 OR (is_far AND verdict = 'undecided')"""
_LATEST_TRACES = """
    SELECT arg_max(run, sequence) FILTER (list_contains($base, run)), arg_max(run, sequence) FILTER (list_contains($new, run))
    FROM runs WHERE list_contains(families, 'timeline')
    HAVING EXISTS (FROM _compared WHERE family = 'timeline' AND (verdict = 'worse' OR suspect))"""
_WARNINGS = {"kernels": "_kernel_warnings", "benchmarks": "_setting_warnings", "timeline": "_trace_warnings"}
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
    base, new = _in_order(session, base), _in_order(session, new)
    resolved = replace(rule, chosen=rule.chosen.resolved(session, [*base, *new], COMPARABLE))
    check_renames(session, rule.settings.renames, [*base, *new], resolved.chosen.families)
    call = resolved.call("compare_runs", base=base, new=new)
    params = call.params
    earlier = earlier_runs(session, base, new, resolved.chosen.families, rule.bystanders) if rule.learns_drift else []
    # The runs between two sides are among those that teach.
    leading_up = lead_ups(session, base, new) if len(earlier) >= scripts.constant("level_runs") else []
    earlier = [*(run for run in leading_up if run not in earlier), *earlier]
    constants = {
        "stored": with_repeats(session, [*base, *new]),
        "earlier": earlier,
        "learns": rule.learns_drift,
        "with_shaders": "shaders" in resolved.chosen.families,
        "lead_ups": "_leading_up" if leading_up else None,
        "machine": session.value("FROM _machine_of($new)", new=new) if rule.settings.rules else None,
    }
    session.keep("_compared", Query(_COMPARED, {**params, **constants}))
    cases = session.rows(
        Query(
            f"SELECT * EXCLUDE (batch, parameters, measured, is_far, is_averaged) FROM _compared {_ORDER}", shown=_SHOWN
        )
    )
    summed = "FROM _comparison_summary('_compared', $base, $new, $strict)"
    (summary,) = session.records(summed, **params, strict=rule.strict)
    if not summary["matched"]:
        damage = session.column("SELECT message FROM _trace_warnings($base, $new) ORDER BY message", **params)
        raise UsageError(" ".join([_nothing_in_common(base, new, cases, rule), *damage]))
    may_group = max(summary[verdict] for verdict in ("worse", "better", "changed")) >= 3
    notable = session.all(_NOTABLE)
    return Comparison(
        base,
        new,
        summary["gate"],
        summary["gate_reason"],
        rule.settings,
        cases=cases,
        types=cases.types,
        summary=summary,
        groups=session.records("FROM _comparison_groups('_compared')") if may_group else (),
        earlier=earlier if rule.learns_drift else None,
        causes=_causes(session, params),
        warnings=[*rule.settings.notices, *_warnings(session, params, summary)],
        query=replace(call, sql=f"{call.sql}\n{_ORDER}"),
        measured={key: values for key, values, _ in notable if len(values or ()) > 1},
        far={key for key, _, is_far in notable if is_far},
        step_parts=_step_parts(session, params),
        is_stored=session.read_runs.isdisjoint(new),
        at_levels=bool(leading_up),
        span=spans(session, [ends := (base[-1], new[-1])], rule.settings, counted=False).get(ends),
    )


def compare_by(session: Session, base: list[str], new: list[str], by: str | None, rule: Rule) -> Comparison:
    """As `compare`, with each value of the label `by` judged apart."""
    if by is None:
        return compare(session, base, new, rule)
    values, parts = values_of(session, by), {}
    for value in sorted({values[run] for run in new}):
        own_base, own_new = ([run for run in side if values[run] == value] for side in (base, new))
        if own_base:
            parts[value] = compare(session, own_base, own_new, rule)
        else:
            parts[value] = Comparison([], own_new, UNDECIDED, "the base has no run", rule.settings)
    answer = gathered(by, parts)
    if missing := sorted({values[run] for run in base} - parts.keys()):
        absent = f"The new side has no run on {by} {listed(missing)}. Only the others were looked at."
        answer = replace(answer, warnings=[*answer.warnings, absent])
    if "" in parts and not parts[""].base:
        hint = f"The new side has no {by}. Label it, or choose the base with --base-label {by}=… and leave out --by."
        answer = replace(answer, warnings=[*answer.warnings, hint])
    return answer


def cases_of_all(parts: Mapping[str, Comparison]) -> Query:
    """One query for the cases of all these comparisons."""
    if len(parts) == 1:
        return next(iter(parts.values())).query
    united = stacked("comparison", {name: _called(part, "compare_runs") for name, part in parts.items()})
    return replace(united, sql=f"FROM (\n{united.sql}\n)\n{_ORDER}")


def summaries_of_all(parts: Mapping[str, Comparison], strict: bool) -> Query:
    more = ", strict := true" * strict
    return stacked("comparison", {name: _called(part, "compare_summary", more) for name, part in parts.items()})


def _called(part: Comparison, macro: str, more: str = "") -> Query:
    """A call of this macro with the arguments that gave the comparison."""
    arguments = part.query.sql.partition("(")[2].partition(")")[0]
    return replace(part.query, sql=f"FROM {macro}({arguments}{more})")


def _warnings(session: Session, params: Mapping[str, Any], summary: Mapping[str, Any]) -> Iterator[str]:
    # What compare_warnings gives, without planning for families that are not there.
    macros = ["_machine_warnings", *(_WARNINGS[family] for family in _WARNINGS if family in params["families"])]
    warnings = " UNION ALL ".join(f"FROM {macro}($base, $new)" for macro in macros)
    yield from session.column(f"SELECT message FROM ({warnings}) ORDER BY kind, message", **params)
    if summary["removed"] and session.value(_LACKS_CASES):
        renamed = "--rename matches renamed subjects, and " if summary["added"] else ""
        yield f"Some of the base's cases have no match. {renamed}{FILE_NAME} can ignore those that were dropped."
    if "shaders" in params["families"]:
        yield from session.column("FROM _shader_warnings($base, $new)", **params)


def _causes(session: Session, params: Mapping[str, Any]) -> dict[str, str]:
    """Why each slower kernel is slower, as `kernels diff` says it."""
    slower = set(session.column(_SLOWER_KERNELS, **params))
    if not slower:
        return {}
    kernel_diff.prepare(session, kernel_diff.Sides(params["base"], params["new"], params["rename"]), params["margin"])
    causes, words = kernel_diff.causes(session), dict[str, str]()
    # A kernel's total takes the causes of the pair that changed most, which comes first.
    for pair in kernel_diff.pairs(session):
        if appeared := [cause for cause in causes[pair["pair"]][:2] if cause["effect"] != "cured"]:
            for subject in slower.intersection(pair["subjects"]):
                words.setdefault(subject, "; also ".join(map(_in_short, appeared)))
    return words


def _in_short(cause: Mapping[str, Any]) -> str:
    return f"{cause['cause']}: {cause['evidence']}" + (f", at {cause['place']}" if cause["place"] else "")


def _step_parts(session: Session, params: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What changed between the sides' latest traces, where they may have got slower."""
    for base, new in session.all(_LATEST_TRACES, **params) if "timeline" in params["families"] else ():
        return session.rows(diff.parts(base, new, params["step"])).records()
    return []


def _nothing_in_common(base: list[str], new: list[str], cases: Rows, rule: Rule) -> str:
    cause = f"the new side ({listed(new, 2)}) and the base ({listed(base, 2)}) have no case in common"
    cause += " that passes the filters." if rule.chosen else "."
    examples = {row["verdict"]: f"{row['subject']} · {row['metric']}"[:200] for row in reversed(cases.records())}
    if len(examples) == 2:
        cause += f" The base has '{examples['removed']}', and the other '{examples['added']}'."
        cause += " --rename matches renamed subjects."
    return cause


def _in_order(session: Session, side: list[str]) -> list[str]:
    """Oldest first, except that the last is the latest with shaders, which is where `compare_runs` takes them."""
    if len(side) == 1:
        return side
    ordered = (
        "SELECT run FROM runs WHERE list_contains($runs, run) ORDER BY list_contains(families, 'shaders'), sequence"
    )
    return session.column(ordered, runs=side)
