"""The kernel tables: statistics, time, ranking and advice."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from warphouse.analyses.filters import matching
from warphouse.errors import UsageError, choose, counted
from warphouse.results import Column, Query, Rows, where
from warphouse.store.session import Session
from warphouse.units import quantity

KERNEL = Column("short_name", "kernel", full_column="kernel", is_name=True)
_GROUPINGS = {"kernel": [], "grid": ["grid", "block"], "nvtx": ["nvtx"]}
_SERIES = [Column("section", only_if_varied=True), Column("label", optional=True), Column("metric")]
_VALUES = [Column(name, unit_column="unit", optional=True) for name in ("mean", "min", "max", "stddev", "median")]
_TOOL = Column("tool", only_if_varied=True)


def condition(
    session: Session, run: str, kernel: str | None, metric: str | None = None, section: str | None = None
) -> Query:
    """A condition on the kernel views. A filter that matches nothing is an error."""
    in_run = "JOIN _files USING (file_id) WHERE run = $run"
    conditions, params = ["run = $run"], dict[str, object](run=run)
    if kernel is not None:
        names = session.all("SELECT short_name, kernel FROM _kernel_names WHERE run = $run", run=run)
        params["kernels"] = matching("kernel", kernel, names)
        conditions.append("kernel IN (SELECT unnest($kernels))")
    if metric is not None:
        params["metrics"] = metrics_named(session, [run], metric)
        conditions.append("list_contains($metrics, metric)")
    if section is not None:
        known = session.column(f"SELECT DISTINCT section FROM _kernel_series {in_run}", run=run)
        params["sections"] = matching("section", section, [(name, name) for name in known])
        conditions.append("list_contains($sections, section)")
    return Query(where(*conditions), params)


def metrics_named(session: Session, runs: list[str], text: str) -> list[str]:
    """The metrics, as printed, whose label or raw name is `text`, or else holds it."""
    names = session.all(
        """SELECT DISTINCT unnest(list_distinct([metric, raw_name, usual_label])), metric
           FROM _kernel_known_series WHERE list_contains($runs, run)""",
        runs=runs,
    )
    return matching("metric", text, names)


def stats(session: Session, run: str, kernel: str | None, metric: str | None, section: str | None, by: str) -> Query:
    by = choose("grouping", {"block": "grid", "grid,block": "grid", "range": "nvtx"}.get(by.lower(), by), _GROUPINGS)
    keys, chosen = _GROUPINGS[by], condition(session, run, kernel, metric, section)
    if by == "nvtx" and not session.value("SELECT count(nvtx) FROM _kernel_sources WHERE run = $run", run=run):
        raise UsageError(f"the run '{run}' has no NVTX ranges. ncu records them with --nvtx.")
    sizes = ["regexp_extract_all(grid, '[0-9]+')::HUGEINT[]"] if by == "grid" else []
    order = ", ".join(["tool", "short_name", *sizes, *keys, "section", "label", "metric", "unit"])
    view = "kernel_stats" if by == "kernel" else f"kernel_stats_by_{by}"
    shown = [replace(column, groups=True) for column in (_TOOL, KERNEL, *map(Column, keys), *_SERIES[:2])]
    return Query(
        f"SELECT * FROM {view} WHERE {chosen.sql}\nORDER BY {order}",
        chosen.params,
        [*shown, _SERIES[2], Column("n"), *_VALUES],
    )


def rank(
    session: Session, run: str, kernel: str | None, metric: str | None, section: str | None, most: int | None
) -> Query:
    chosen = condition(session, run, kernel, metric, section)
    series = "tool, section, label, metric, unit"
    return Query(
        f"""SELECT run, {series}, row_number() OVER (PARTITION BY {series} ORDER BY mean DESC, short_name) AS rank,
                   kernel, short_name, n, mean
            FROM kernel_stats WHERE {chosen.sql} {"" if most is None else f"QUALIFY rank <= {int(most)}"}
            ORDER BY {series}, rank""",
        chosen.params,
        [
            *(replace(column, groups=True) for column in (_TOOL, *_SERIES, Column("unit"))),
            Column("rank"),
            KERNEL,
            Column("n"),
            Column("mean", unit_column="unit"),
        ],
    )


def top(session: Session, run: str, kernel: str | None = None) -> Query:
    chosen = condition(session, run, kernel)
    signs = {"compute": "SM", "memory": "mem", "occupancy": "occ", "l1_hit": "L1", "l2_hit": "L2"}
    return Query(
        f"SELECT * FROM kernel_triage WHERE {chosen.sql}\nORDER BY tool, total_s DESC, launches DESC, short_name",
        chosen.params,
        [
            replace(_TOOL, groups=True),
            KERNEL,
            Column("total_s", "time", "s", optional=True),
            Column("share", unit="fraction", optional=True),
            Column("launches", "n"),
            *(Column(f"{name}_percent", heading, "whole %", optional=True) for name, heading in signs.items()),
            Column("registers", "regs", optional=True),
            Column("bound", optional=True),
        ],
    )


def with_totals(rows: Rows, limit: int | None) -> Rows:
    """The first rows of `top` for people. Each tool's rows end with the sum of those left out, and its total."""

    def summed(name: str, kernels: list[dict[str, Any]]) -> dict[str, Any]:
        total = {"tool": kernels[0]["tool"], "short_name": name, "kernel": name}
        for column in ("total_s", "share", "launches"):
            known = [row[column] for row in kernels if row[column] is not None]
            total[column] = sum(known) if known else None
        return total

    lines: list[dict[str, Any]] = []
    room = len(rows) if limit is None else limit
    for _, of_tool in groupby(rows.records(), key=lambda row: row["tool"]):
        kernels = list(of_tool)
        shown, left_out = kernels[:room], kernels[room:]
        room -= len(shown)
        lines += shown
        if left_out:
            lines.append(summed(f"({len(left_out):,} more)", left_out))
        if len(kernels) > 1:
            lines.append(summed("total", kernels))
    return Rows(rows.names, [tuple(line.get(name) for name in rows.names) for line in lines], rows.shown)


def advice(session: Session, run: str, kernel: str | None = None) -> Query:
    chosen = condition(session, run, kernel)
    return Query(
        f"""SELECT * FROM kernel_advice WHERE {chosen.sql}
            ORDER BY scope, saving_share DESC, speedup_percent * coalesce(share, 1) DESC, share DESC,
                     short_name, rule, description""",
        chosen.params,
        [
            Column("scope", "estimate", groups=True, optional=True),
            KERNEL,
            Column("rule"),
            Column("speedup_percent", "speed-up", "%", optional=True),
            Column("saving_s", "saves", "s", optional=True),
            Column("saving_share", "of all time", "fraction", optional=True),
            Column("description", below=True),
        ],
    )


def lines(session: Session, run: str, kernel: str | None = None, most: int | None = None) -> Query:
    """The `most` lines of each kernel that have the most samples, the longest kernel first."""
    chosen = condition(session, run, kernel)
    return Query(
        f"""WITH named AS (
                -- Two headers may have one name.
                SELECT *, min(file) OVER namesakes = max(file) OVER namesakes AS is_clear
                FROM kernel_lines WHERE {chosen.sql} WINDOW namesakes AS (PARTITION BY kernel, parse_filename(file))
            ), times AS (
                SELECT kernel, total_s FROM kernel_times WHERE run = $run AND tool = 'ncu'
            )
            SELECT named.* EXCLUDE (is_clear),
                   CASE WHEN is_clear THEN parse_filename(file) ELSE file END || ':' || line AS place
            FROM named LEFT JOIN times USING (kernel)
            QUALIFY coalesce(row_number() OVER (PARTITION BY kernel ORDER BY samples DESC, file, line) <= $most::BIGINT, true)
            ORDER BY total_s DESC, short_name, samples DESC, file, line""",
        {**chosen.params, "most": most},
        [
            replace(KERNEL, groups=True),
            Column("place", "line"),
            Column("samples"),
            Column("share", unit="fraction"),
            Column("stall", "main stall", optional=True),
            Column("text", "source", optional=True),
        ],
    )


def why_no_lines(session: Session, run: str, kernel: str | None = None) -> str | None:
    """None where some of these kernels' samples have a line."""
    chosen = condition(session, run, kernel)
    ((sampled, placed),) = session.all(
        f"""SELECT count(*), count(line) FROM _line_values JOIN _kernel_sources USING (file_id, shape)
            WHERE {chosen.sql} AND measure = 'samples'""",
        **chosen.params,
    )
    if not sampled:
        return (
            f"the run '{run}' has no samples of source lines. Only a report holds them: compile with nvcc -lineinfo, and "
            "give the .ncu-rep of ncu --set full --import-source yes -o NAME; --section SourceCounters is enough. "
            "A report that an earlier release stored needs ingest --replace."
        )
    if not placed:
        return (
            f"the samples of the run '{run}' have no line information. Compile with nvcc -lineinfo, and profile again. "
            "With ncu --import-source yes, the report holds the lines' text too."
        )
    return None


def stats_by_time(run: str) -> Query:
    return Query(
        """SELECT s.* FROM kernel_stats s JOIN kernel_times t USING (run, tool, kernel) WHERE run = $run
           ORDER BY t.share DESC, tool, s.short_name, section, label, metric, unit""",
        {"run": run},
        [_TOOL, KERNEL, *_SERIES, Column("n"), *_VALUES],
    )


def times(chosen: Query) -> Query:
    """To draw, like the next two. `chosen` is a `condition`."""
    return Query(
        f"""SELECT tool, short_name, kernel, launches, total_s, share FROM kernel_times
            WHERE {chosen.sql} AND total_s IS NOT NULL ORDER BY tool, total_s DESC, short_name""",
        chosen.params,
    )


def ranges(chosen: Query) -> Query:
    return Query(
        f"""SELECT tool, section, label, metric, unit, short_name, kernel, n, mean, min, max
            FROM kernel_stats WHERE {chosen.sql} ORDER BY tool, metric, unit, section, label, mean DESC, short_name""",
        chosen.params,
    )


def roofline_points(chosen: Query) -> Query:
    return Query(
        f"""SELECT short_name, precision, intensity, flop_per_s, flop_per_launch, peak_flop_per_s, peak_bytes_per_s,
                   not_counted, flop_per_s / nullif(sum(flop_per_s) OVER (PARTITION BY kernel), 0) AS share_of_work
            FROM kernel_roofline JOIN (SELECT run, tool, kernel, total_s FROM kernel_times) USING (run, tool, kernel)
            WHERE {chosen.sql} ORDER BY total_s DESC, short_name, flop_per_s DESC""",
        chosen.params,
    )


def has_roofline(session: Session, run: str) -> bool:
    counters = "regexp_matches(role, '^[fdh]fma') OR _is_tensor_counter(metric)"
    return bool(session.value(f"SELECT count(*) FROM _kernel_known_series WHERE run = $run AND ({counters})", run=run))


def roofline(run: str) -> Query:
    """The work that was counted and the work that was not, without the precisions that a kernel does not use."""
    return Query(
        """SELECT r.* FROM kernel_roofline r JOIN kernel_times t USING (run, tool, kernel)
           WHERE run = $run AND flop_per_s IS DISTINCT FROM 0 ORDER BY total_s DESC, r.short_name, flop_per_s DESC""",
        {"run": run},
        [
            KERNEL,
            Column("precision"),
            Column("flop_per_launch", "per launch", "FLOP", optional=True),
            Column("flop_per_s", "rate", "FLOP/s", optional=True),
            Column("peak_flop_per_s", "compute roof", "FLOP/s", optional=True),
            Column("intensity", "FLOP/byte", optional=True),
            Column("not_counted", optional=True),
        ],
    )


def has_advice(session: Session, run: str) -> bool:
    return bool(
        session.value("SELECT count(*) FROM _kernel_rules JOIN _files USING (file_id) WHERE run = $run", run=run)
    )


def doubts(session: Session, run: str) -> list[str]:
    """A notice where a trace has durations that its timeline cuts short. The kernel tables have them as recorded."""
    overruns = "SELECT count(*), sum(end_ns - sound_end_ns) / 1e9 FROM _overruns WHERE run = $run"
    count, excess_s = session.all(overruns, run=run)[0]
    if not count:
        return []
    cause = f"{counted(count, 'launch', 'launches')} overran the next kernels of the stream"
    return [f"these times include {quantity(excess_s, 's')} by which {cause}, which cannot be true."]


def duration_metric(session: Session, run: str) -> str | None:
    """What this run's profiler calls a launch's time."""
    found = "SELECT metric FROM _kernel_known_series WHERE run = $run AND role = 'duration' ORDER BY preference"
    return next(iter(session.column(found, run=run)), None)
