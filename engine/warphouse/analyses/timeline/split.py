"""How each GPU's time splits: per step, and by the causes of its gaps."""

from warphouse.errors import choose, counted
from warphouse.results import Column, Query
from warphouse.store.session import Session
from warphouse.units import quantity

PARTS = {
    "compute_s": "compute",
    "exposed_communication_s": "communication",
    "exposed_copy_s": "copies",
    "idle_s": "idle",
}
PART_COLUMNS = [Column(name, heading, "s") for name, heading in PARTS.items()]
GPU_ORDER = "rank NULLS LAST, path, device"
OUTSIDE = "outside the steps"
_OUTSIDE = """SELECT count(*), sum(end_ns - start_ns) / 1e9 FROM _sound_activities([$run])
              JOIN _step_stretches([$run], $step::VARCHAR) USING (file_id, device)
              WHERE start_ns < from_ns OR end_ns > to_ns"""
_GAP_GROUPS = {
    "cause": "cause",
    "range": "cause, host_range",
    "call": "cause, host_range, host_call",
    "line": "cause, source_line",
}


def step_name(phase: str | None) -> str:
    """Also the subject of its cases."""
    return f"{phase} step" if phase else "step"


def steps(run: str, step: str | None, *, with_flop: bool = False) -> Query:
    """Counting FLOP takes longer than the split itself. Without it, those columns are NULL."""
    return Query(
        f"FROM _timeline_step_rates([$run], $counted::VARCHAR[], $step::VARCHAR) ORDER BY cycle, step, {GPU_ORDER}",
        {"run": run, "step": step, "counted": [run] if with_flop else []},
        [
            Column("step", unit="id"),
            Column("gpu", "GPU", only_if_varied=True),
            Column("phase", optional=True),
            Column("tokens", optional=True),
            Column("duration_s", "time", "s"),
            *PART_COLUMNS,
            Column("flop_per_s", "rate", "FLOP/s", optional=True),
            Column("peak_share", "of peak", "fraction", optional=True),
            *([Column("explained", "FLOP explained", "fraction", optional=True)] if with_flop else []),
            Column("flaw", "left out of means", optional=True),
        ],
    )


def phases(run: str, step: str | None) -> Query:
    return Query(
        "FROM _timeline_phases([$run], $step::VARCHAR) ORDER BY list_position(['prefill', 'mixed', 'decode'], phase)",
        {"run": run, "step": step},
        [
            Column("phase"),
            Column("steps"),
            Column("tokens", "tokens a step"),
            Column("duration_s", "a step", "s"),
            Column("token_s", "a token", "s"),
            *PART_COLUMNS,
            Column("limited_by", "limit"),
        ],
    )


def gaps(run: str, step: str | None, by: str) -> Query:
    """Idle time by `cause`, also by host `range`, also by host `call`, by cause and `line`, or each `gap`.

    The longest come first. Except for single gaps, all that lies outside the steps is one last row.
    """
    by = choose("grouping", by, [*_GAP_GROUPS, "gap"])
    names = {"host_range": "host was in", "host_call": "call", "source_line": "line"}
    if by == "gap":
        return Query(
            f"FROM _timeline_gaps([$run], $step::VARCHAR) ORDER BY duration_s DESC, {GPU_ORDER}, start_s",
            {"run": run, "step": step},
            [
                Column("duration_s", "idle", "s"),
                Column("start_s", "at", "s"),
                Column("gpu", "GPU", only_if_varied=True),
                Column("step", unit="id", optional=True),
                Column("cause"),
                *(Column(name, heading, optional=True, is_name=True) for name, heading in names.items()),
            ],
        )
    keys = _GAP_GROUPS[by]
    return Query(
        f"""WITH parts AS (
                SELECT run, path, device, start_s, idle_s, CASE WHEN in_steps THEN cause ELSE '{OUTSIDE}' END AS cause,
                       CASE WHEN in_steps THEN host_range END AS host_range,
                       CASE WHEN in_steps THEN host_call END AS host_call,
                       CASE WHEN in_steps THEN source_line END AS source_line
                FROM _timeline_gap_parts([$run], $step::VARCHAR)
            ), gaps AS (
                SELECT run, {keys}, fsum(idle_s) AS gap_s FROM parts GROUP BY run, path, device, start_s, {keys}
            )
            SELECT run, {keys}, count(*) AS gaps, fsum(gap_s) AS idle_s, idle_s / sum(idle_s) OVER () AS share,
                   max(gap_s) AS longest_s
            FROM gaps GROUP BY run, {keys} ORDER BY cause = '{OUTSIDE}', round(idle_s, 9) DESC, {keys}""",
        {"run": run, "step": step},
        [
            Column("cause"),
            *(Column(name, heading, optional=True, is_name=True) for name, heading in names.items() if name in keys),
            Column("idle_s", "idle", "s"),
            Column("share", unit="fraction"),
            Column("gaps"),
            Column("longest_s", "longest", "s"),
        ],
    )


def outside_the_steps(session: Session, run: str, step: str | None) -> list[str]:
    """A notice on the work that no step holds, if there is any."""
    count, time = session.all(_OUTSIDE, run=run, step=step)[0]
    work = f"{counted(count, 'kernel or copy', 'kernels and copies')} of {quantity(time or 0, 's')} in all"
    return [f"{work} ran {OUTSIDE}. `timeline summary` splits that time."] if count else []


def unknown_starts(session: Session, run: str, step: str | None) -> list[str]:
    """A notice where the first step opens with a wait that may hide work."""
    starts_early = "SELECT EXISTS (FROM _windows([$run], $step::VARCHAR) WHERE flaw = 'starts early')"
    notice = "the wait that opens the first step is of unknown cause, as the GPU may still have run the step before."
    return [notice] if session.value(starts_early, run=run, step=step) else []
