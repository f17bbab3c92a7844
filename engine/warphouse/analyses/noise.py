"""How much each case moves between runs."""

from dataclasses import replace

from warphouse.analyses.compare import Rule
from warphouse.analyses.renames import check_renames
from warphouse.results import Column, Query
from warphouse.store.session import Session

_SHOWN = (
    Column("machine", only_if_varied=True, groups=True),
    Column("advice", "to see smaller changes in the cases below", optional=True, groups=True),
    Column("label", "case", full_column="subject"),
    Column("metric", only_if_varied=True),
    Column("runs"),
    Column("drift", unit="fraction"),
    Column("shared_drift", "shared", "fraction", optional=True),
    Column("spikes"),
    Column("detectable", "shows over", "fraction"),
)


def noise(session: Session, runs: list[str], rule: Rule) -> Query:
    rule = replace(rule, chosen=rule.chosen.resolved(session, runs))
    check_renames(session, rule.settings.renames, runs, rule.chosen.families)
    call = rule.call("case_noise", runs=runs)
    order = """machine, round(max(detectable) OVER (PARTITION BY machine, advice), 9) DESC, advice,
               round(detectable, 9) DESC"""
    return Query(f"{call.sql}\nORDER BY {order}, family, subject, metric, unit", call.params, _SHOWN)
