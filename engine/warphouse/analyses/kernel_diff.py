"""Why kernels changed: the pairs of two sides, each with its diagnosis and what else moved."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from warphouse.analyses.filters import matching
from warphouse.analyses.kernels import metrics_named
from warphouse.errors import UsageError, listed
from warphouse.results import Column, Query, Rows
from warphouse.store.session import Session

Record = Mapping[str, Any]

_ARGUMENTS = "$base, $new, $rename::VARCHAR[], $base_kernels::VARCHAR[], $new_kernels::VARCHAR[]"
_NAMED = "$base, $new, rename := $rename::VARCHAR[], base_kernels := $base_kernels, new_kernels := $new_kernels"
_STEPS = {
    "_members": f"_members({_ARGUMENTS})",
    "_names": "_pair_names('_diffed_members')",
    "_values": "_pair_values('_diffed_members')",
    "_rules": "_pair_rules('_diffed_members')",
    "_signs": "_pair_signs('_diffed_values', '_diffed_rules')",
    "_gpus": "_pair_gpus('_diffed_members', '_diffed_values')",
    "_lines": "_pair_lines('_diffed_members')",
    "_causes": "_pair_causes('_diffed_names', '_diffed_signs', '_diffed_gpus', '_diffed_lines', $margin::DOUBLE)",
}
_OF_CAUSES = ("_gpus", "_lines", "_causes")
_PAIRS = """
    SELECT n.*, b.signs.time AS base_s, a.signs.time AS new_s,
           _unseen_causes(b.signs, a.signs) AS unseen
    FROM _diffed_names n
    LEFT JOIN (FROM _diffed_signs WHERE NOT is_new) b USING (pair) LEFT JOIN (FROM _diffed_signs WHERE is_new) a USING (pair)
    ORDER BY abs(new_s - base_s) * new_launches DESC, short_name, grid, block"""
# Of a raw page's 1,700 metrics, those with a label are the ones that people know. Counts of cycles repeat the time.
_MOVED = """
    SELECT pair, coalesce(usual_label, metric) AS metric, unit, base, new, ratio FROM _pair_metrics('_diffed_values')
    WHERE role IS DISTINCT FROM 'duration' AND abs(new - base) > 0.05 * greatest(abs(base), abs(new))
      AND (unit <> '%' OR abs(new - base) >= 1)
      AND NOT regexp_matches(metric, '(?i)(active|elapsed) cycles|cycles_(active|elapsed)|compress|buffer|issued')
      AND NOT regexp_matches(coalesce(usual_label, metric), '(?i)issued|per scheduler|ipc elapsed|ratio$')
    QUALIFY (usual_label IS NOT NULL) = bool_or(usual_label IS NOT NULL) OVER (PARTITION BY pair)
    ORDER BY least(abs(base), abs(new)) / greatest(abs(base), abs(new)), 2, unit"""
_ADVICE = """
    WITH fired AS (
        SELECT pair, rule, min(is_new) AS came, max(percent) AS percent FROM _diffed_rules WHERE severity IN ('OPT', 'WRN')
        GROUP BY pair, rule HAVING min(is_new) = max(is_new)
    )
    FROM fired SEMI JOIN (SELECT pair FROM _diffed_rules GROUP BY pair HAVING min(is_new) < max(is_new)) USING (pair)
    ORDER BY percent DESC, rule"""
# Cycles per instruction alone would hide more work.
_STALLS = """
    SELECT pair, is_new, reason, cycles, cycles / sum_of_all * signs.time AS time_s
    FROM _pair_stalls('_diffed_values', '_diffed_rules') JOIN _diffed_signs USING (pair, is_new)
    JOIN (SELECT pair, is_new, value AS sum_of_all FROM _diffed_values
          WHERE raw_name = 'smsp__average_warp_latency_per_inst_issued.ratio') USING (pair, is_new)
    WHERE time_s IS NOT NULL ORDER BY max(time_s) OVER (PARTITION BY pair, reason) DESC, reason, is_new"""
_WITH_MATCHES = f"""
    WITH members AS (FROM _members({_ARGUMENTS}))
    SELECT DISTINCT kernel FROM members SEMI JOIN (FROM members WHERE list_contains($chosen, kernel)) USING (pair)"""
_UNMATCHED = """
    SELECT DISTINCT is_new, short_name FROM _named_shapes($base, $new, $rename::VARCHAR[], $base_kernels::VARCHAR[],
                                                          $new_kernels::VARCHAR[])
    ANTI JOIN _diffed_members USING (is_new, kernel) ORDER BY short_name"""


@dataclass(frozen=True)
class Sides:
    """Two lists of runs, and the full names of the kernels to take from each. None takes all."""

    base: Sequence[str]
    new: Sequence[str]
    rename: Sequence[str] = ()
    base_kernels: Sequence[str] | None = None
    new_kernels: Sequence[str] | None = None

    @property
    def params(self) -> dict[str, Any]:
        return {name: None if value is None else list(value) for name, value in vars(self).items()}


@dataclass(frozen=True)
class Pair:
    """A kernel on both sides. `facts` holds its names, sizes, launches and times."""

    facts: Record
    causes: Sequence[Record]
    moved: Sequence[Record]
    advice: Sequence[Record]


@dataclass(frozen=True)
class KernelDiff:
    margin: float
    # The largest change in time first.
    pairs: Sequence[Pair]
    removed: Sequence[str]
    added: Sequence[str]
    # Those that were asked for.
    metrics: Rows | None


def sides(
    session: Session, base: str, new: str, kernel: str | None, new_kernel: str | None, rename: Sequence[str]
) -> Sides:
    """With `new_kernel`, each of the two texts must name one kernel."""
    if new_kernel is None and base == new:
        raise UsageError(
            f"both sides are the run '{base}'. Name two runs, or two kernels with --kernel and --new-kernel."
        )
    if new_kernel is None:
        if kernel is None:
            return Sides([base], [new], rename)
        chosen = matching("kernel", kernel, _kernels(session, base) + _kernels(session, new))
        chosen = session.column(_WITH_MATCHES, **Sides([base], [new], rename).params, chosen=chosen) or chosen
        return Sides([base], [new], rename, chosen, chosen)
    if kernel is None:
        raise UsageError("--new-kernel needs --kernel, which names the kernel to hold it against.")
    return Sides([base], [new], rename, _one_kernel(session, base, kernel), _one_kernel(session, new, new_kernel))


def _kernels(session: Session, run: str) -> list[tuple[str, str]]:
    return session.all("SELECT short_name, kernel FROM _kernel_names WHERE run = $run ORDER BY 1", run=run)


def _one_kernel(session: Session, run: str, text: str) -> list[str]:
    names = _kernels(session, run)
    if len(found := matching("kernel", text, names)) > 1:
        raise UsageError(f"'{text}' fits {listed(short for short, full in names if full in found)}. Name one kernel.")
    return found


def require_a_match(session: Session, chosen: Sides) -> None:
    if not session.value(f"SELECT count(*) FROM _members({_ARGUMENTS})", **chosen.params):
        base, new = (listed(short for short, _ in _kernels(session, side[-1])) for side in (chosen.base, chosen.new))
        raise UsageError(
            f"no kernel is on both sides under one profiler. The base has {base}, and the other {new}. "
            "Match them with --rename, or with --kernel and --new-kernel."
        )


def metrics(session: Session, chosen: Sides, metric: str | None) -> Query:
    wanted = None if metric is None else metrics_named(session, [*chosen.base, *chosen.new], metric)
    return Query(
        f"""SELECT d.*, short_name FROM kernel_diff({_NAMED}) d
            JOIN (SELECT kernel, min(short_name) AS short_name FROM _kernel_names WHERE _among(run, $base) GROUP BY kernel)
            USING (kernel)
            WHERE _among(metric, $metrics::VARCHAR[]) ORDER BY short_name, grid, block, section, label, metric, unit""",
        {**chosen.params, "metrics": wanted},
        [
            Column("short_name", "kernel", full_column="kernel", groups=True, is_name=True),
            *(Column(name, only_if_varied=True, groups=True) for name in ("grid", "section", "label")),
            Column("metric"),
            *(Column(side, unit_column="unit") for side in ("base", "new")),
            Column("ratio", "change", "change"),
        ],
    )


def diagnoses(chosen: Sides, margin: float) -> Query:
    return Query(f"FROM kernel_diagnoses({_NAMED}, margin := $margin)", {**chosen.params, "margin": margin})


def prepare(session: Session, chosen: Sides, margin: float) -> None:
    """Work out the steps of `kernel_diagnoses` as temporary tables, as several answers build on them."""
    params = {**chosen.params, "margin": margin}
    steps = {f"_diffed{name}": Query(f"FROM {call}", params) for name, call in _STEPS.items()}
    if any(session.kept.get(table) != query for table, query in steps.items()):
        for table, query in steps.items():
            session.keep(table, query)


def stalls(chosen: Sides) -> Query:
    """Of each prepared pair: a reason's share of the warps' cycles, times the kernel's time."""
    steps = ",\n".join(f"_diffed{name} AS (FROM {call})" for name, call in _STEPS.items() if name not in _OF_CAUSES)
    return Query(_STALLS, chosen.params, equivalent=f"WITH {steps}{_STALLS}")


def causes(session: Session) -> dict[int, list[Record]]:
    """Of each prepared pair, the likeliest first."""
    return _by_pair(
        session.records("SELECT *, parse_filename(file) || ':' || line AS place FROM _diffed_causes ORDER BY position")
    )


def pairs(session: Session) -> list[dict[str, Any]]:
    return session.records(_PAIRS)


def kernel_diff(session: Session, chosen: Sides, margin: float, metric: str | None) -> KernelDiff:
    prepare(session, chosen, margin)
    reasons, moved, advice = causes(session), *(_by_pair(session.records(each)) for each in (_MOVED, _ADVICE))
    unmatched = session.all(_UNMATCHED, **chosen.params)
    return KernelDiff(
        margin,
        [Pair(facts, *(found[facts["pair"]] for found in (reasons, moved, advice))) for facts in pairs(session)],
        removed=[name for is_new, name in unmatched if not is_new],
        added=[name for is_new, name in unmatched if is_new],
        metrics=None if metric is None else session.rows(metrics(session, chosen, metric or None)),
    )


def _by_pair(records: Sequence[Record]) -> dict[int, list[Record]]:
    found = defaultdict(list)
    for record in records:
        found[record["pair"]].append(record)
    return found
