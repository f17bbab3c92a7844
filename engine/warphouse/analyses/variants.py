"""Which variant wins, at each setting of the other parameters."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from warphouse.analyses.cases import LEADING_METRICS, naturally
from warphouse.analyses.compare import Rule
from warphouse.errors import UsageError, choose, listed
from warphouse.results import Column, Query, Rows
from warphouse.store.session import Session

NAMES_OF_THE_NAME = ("name", "benchmark", "kernel")

_PARAMETERS = r"""
    WITH parts AS (FROM _variant_parts($runs, $families, $containing::VARCHAR[], $metrics::VARCHAR[], $step::VARCHAR)),
    texts AS (
        SELECT name, value, min(place) AS place, min(written_at) AS written_at
        FROM _subject_parameters('parts') JOIN parts USING (family, subject) GROUP BY name, value
    )
    SELECT name AS parameter, count(*) AS variants, list(value ORDER BY written_at, TRY_CAST(value AS DOUBLE), value) AS values
    FROM texts GROUP BY name ORDER BY min(place), name"""
_ORDER = f"""ORDER BY family, list_position({list(LEADING_METRICS)}, metric), unit <> 's', metric, unit,
         {naturally("series")}, x, setting, position"""
_MEANS = """
    SELECT family, metric, unit, variant, exp(avg(ln(ratio)) FILTER (ratio > 0)) AS mean,
           count(*) FILTER (ratio > 0) AS settings, count(*) FILTER (is_best) AS wins
    FROM _variants GROUP BY ALL ORDER BY min(position)"""
# For each file. Words are likelier to be variants than numbers are, and a benchmark's name is the last resort.
_LIKELIEST = f"""
    WITH parts AS (FROM _variant_parts($runs, $families, NULL::VARCHAR[], NULL::VARCHAR[], NULL)),
    parameters AS MATERIALIZED (FROM _subject_parameters('parts')),
    subjects AS (
        SELECT subject, list(pair ORDER BY pair) AS everything
        FROM (SELECT subject, {{'name': name, 'value': value}} AS pair FROM parameters) GROUP BY subject
    ), rivals AS (
        SELECT name, min(file_id) AS file_id, count(*) AS meeting FROM parameters JOIN subjects USING (subject)
        JOIN (SELECT subject, min(file_id) AS file_id FROM parts GROUP BY subject) USING (subject)
        GROUP BY name, [other FOR other IN everything IF other.name <> name] HAVING count(*) > 1
    ), likeliest AS (
        SELECT name, file_id FROM rivals JOIN _parameter_names('parameters') USING (name)
        WHERE NOT is_numeric AND distinct_values <= 8 GROUP BY name, file_id
        QUALIFY row_number() OVER (PARTITION BY file_id ORDER BY name <> 'provider', name IN {NAMES_OF_THE_NAME},
                                   sum(meeting) DESC, min(place) DESC) = 1
    )
    SELECT name FROM likeliest GROUP BY name ORDER BY min(file_id)"""
_SHOWN = (
    Column("metric", only_if_varied=True),
    Column("setting", optional=True),
    Column("variant"),
    Column("value", unit_column="unit"),
    Column("ratio", unit="×"),
    Column("verdict"),
    Column("is_best", "best"),
)


@dataclass(frozen=True)
class Variants:
    parameter: str
    baseline: str
    margin: float
    # The query that gives `rows`, which are those of `compare_variants`.
    query: Query
    rows: Rows
    # For each metric and variant: the geometric `mean` of its ratios over so many `settings`, and its `wins`.
    means: Sequence[Mapping[str, Any]]


def parameters(session: Session, runs: list[str], rule: Rule) -> Query:
    """What can be the variant, each with its values."""
    rule = replace(rule, chosen=rule.chosen.resolved(session, runs))
    listing = f"FROM ({_PARAMETERS}) WHERE variants > 1"
    if len(runs) > 1:
        listing = f"SELECT 'run' AS parameter, len($runs) AS variants, $runs AS values UNION ALL {listing}"
    return Query(
        f"SELECT *, array_to_string(values[:8], ', ') || CASE WHEN variants > 8 THEN ', …' ELSE '' END AS some FROM ({listing})",
        {"runs": runs, **rule.arguments()},
        [Column("parameter", "--by"), Column("variants"), Column("some", "values")],
    )


def likeliest(session: Session, run: str, family: str) -> list[str]:
    """The parameters that a run's variants probably differ in, where some of a file's cases differ in nothing else."""
    return session.column(_LIKELIEST, runs=[run], families=[family])


def _query(session: Session, runs: list[str], by: str, baseline: str | None, rule: Rule) -> Query:
    """The rows of `compare_variants`, once the parameter and the baseline are known to exist."""
    rule = replace(rule, chosen=rule.chosen.resolved(session, runs))
    held = {name: values for name, _, values in session.all(_PARAMETERS, runs=runs, **rule.arguments())}
    if not held:
        raise UsageError("no case passes the filters.")
    held["run"] = runs
    parameter = _parameter(by, held)
    if len(values := held[parameter]) < 2:
        raise UsageError(f"{parameter} is always {values[0]}, so there is nothing to compare. {_choices(held)}")
    baseline = values[0] if baseline is None else choose("variant", _as_written(baseline, values), values)
    named = {"baseline": baseline, **rule.arguments()}
    given = [f"{name} := ${name}" for name, value in named.items() if value not in (None, []) and name != "rename"]
    sql = f"FROM compare_variants($runs, $parameter, {', '.join(given)})\n{_ORDER}"
    return Query(sql, {"runs": runs, "parameter": parameter, **named}, _SHOWN)


def _compared(session: Session, call: Query) -> Query:
    """Work the rows out, and give a query for them. Variants that never meet are an error."""
    session.keep("_variants", call)
    if not session.value("SELECT count(*) > count(DISTINCT (family, metric, unit, setting)) FROM _variants"):
        found = session.all(
            "SELECT variant, list(DISTINCT setting ORDER BY setting) FROM _variants GROUP BY 1 ORDER BY min(position)"
        )
        where = "; ".join(f"{variant} has {listed(settings, 3)}" for variant, settings in found[:5])
        raise UsageError(f"the variants have no setting and metric in common: {where}.")
    return Query("FROM _variants", shown=_SHOWN)


def variants(session: Session, runs: list[str], by: str, baseline: str | None, rule: Rule) -> Variants:
    call = _query(session, runs, by, baseline, rule)
    rows = session.rows(_compared(session, call))
    parameter, baseline = call.params["parameter"], call.params["baseline"]
    return Variants(parameter, baseline, rule.settings.margin, call, rows, session.records(_MEANS))


def drawn(family: str, metric: str, unit: str) -> Query:
    """One metric of the variants that were compared last."""
    return Query(
        """SELECT series AS panel, setting, variant AS series, x_name, x, value, ratio, ratio_low, ratio_high, verdict, n,
                  position
           FROM _variants WHERE family = $family AND metric = $metric AND unit = $unit""",
        {"family": family, "metric": metric, "unit": unit},
    )


def grid(answer: Variants, key: tuple[str, str, str], names: Sequence[str], *, by_setting: bool) -> Query:
    """The values of one family, metric and unit: with a row for each setting and a column for each name, or a list."""
    call = answer.query.sql.removesuffix(_ORDER).strip()
    cells = f"{call}\n    WHERE family = $family AND metric = $metric AND unit = $unit"
    variants = {f"variant_{place}": name for place, name in enumerate(names)}
    pivot = f"""PIVOT ({cells})\nON variant IN (${", $".join(variants)}) USING first(value) AS value GROUP BY setting"""
    params = {**answer.query.params, **dict(zip(("family", "metric", "unit"), key, strict=True)), **variants}
    return Query(pivot if by_setting else f"{cells} ORDER BY position", params)


def _parameter(by: str, held: Mapping[str, list[str]]) -> str:
    """Each tool has a word of its own for the first part of a name, and any of them will do."""
    wanted = [by.casefold(), *(NAMES_OF_THE_NAME if by.casefold() in (*NAMES_OF_THE_NAME, "subject") else ())]
    by_folded = {name.casefold(): name for name in held}
    for name in wanted:
        if name in by_folded:
            return by_folded[name]
    raise UsageError(f"no case has the parameter '{by}'. {_choices(held)}")


def _choices(held: Mapping[str, list[str]]) -> str:
    varying = [f"{name} ({listed(values, 3)})" for name, values in held.items() if len(values) > 1]
    return f"These vary: {'; '.join(varying)}." if varying else "No parameter varies. Name several runs, with --by run."


def _as_written(text: str, values: list[str]) -> str:
    """Numbers match by value, unless one is written the same, as versions 1.1 and 1.10 may both be."""
    if text not in values:
        for value in values:
            with suppress(ValueError):
                if float(value) == float(text):
                    return value
    return text
