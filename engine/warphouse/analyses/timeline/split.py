"""How each GPU's time splits: in all, per step, and by the causes of its gaps."""

from warphouse.errors import choose
from warphouse.results import Column, Query

PARTS = {
    "compute_s": "compute",
    "exposed_communication_s": "communication",
    "exposed_copy_s": "copies",
    "idle_s": "idle",
}
_PART_COLUMNS = [Column(name, heading, "s") for name, heading in PARTS.items()]
_GPU_ORDER = "rank NULLS LAST, path, device"
_GAP_GROUPS = {"cause": "cause", "range": "cause, host_range", "call": "cause, host_range, host_call"}


def summary(run: str, step: str | None) -> Query:
    return Query(
        f"FROM _timeline_summary([$run], $step::VARCHAR) ORDER BY {_GPU_ORDER}",
        {"run": run, "step": step},
        [
            Column("gpu", "GPU"),
            Column("span_s", "span", "s"),
            *_PART_COLUMNS,
            Column("came_last", optional=True),
            Column("waited_s", "waited", "s", optional=True),
        ],
    )


def steps(run: str, step: str | None, *, with_flop: bool = False) -> Query:
    """Counting FLOP takes longer than the split itself. Without it, those columns are NULL."""
    return Query(
        f"FROM _timeline_step_rates([$run], $counted::VARCHAR[], $step::VARCHAR) ORDER BY step, {_GPU_ORDER}",
        {"run": run, "step": step, "counted": [run] if with_flop else []},
        [
            Column("step", unit="id"),
            Column("gpu", "GPU", only_if_varied=True),
            Column("duration_s", "time", "s"),
            *_PART_COLUMNS,
            Column("flop_per_s", "rate", "FLOP/s", optional=True),
            Column("peak_share", "of peak", "fraction", optional=True),
        ],
    )


def gaps(run: str, step: str | None, by: str) -> Query:
    """Idle time by `cause`, also by host `range`, also by host `call`, or each `gap`. The longest come first."""
    by = choose("grouping", by, [*_GAP_GROUPS, "gap"])
    names = {"host_range": "host was in", "host_call": "call"}
    if by == "gap":
        return Query(
            f"FROM _timeline_gaps([$run], $step::VARCHAR) ORDER BY duration_s DESC, {_GPU_ORDER}, start_s",
            {"run": run, "step": step},
            [
                Column("duration_s", "idle", "s"),
                Column("start_s", "at", "s"),
                Column("gpu", "GPU", only_if_varied=True),
                Column("step", unit="id", optional=True),
                Column("cause"),
                *(Column(name, heading, optional=True) for name, heading in names.items()),
            ],
        )
    keys = _GAP_GROUPS[by]
    return Query(
        f"""SELECT run, {keys}, count(*) AS gaps, fsum(duration_s) AS idle_s,
                   idle_s / sum(idle_s) OVER () AS share, max(duration_s) AS longest_s
            FROM _timeline_gaps([$run], $step::VARCHAR) GROUP BY run, {keys} ORDER BY round(idle_s, 9) DESC, {keys}""",
        {"run": run, "step": step},
        [
            Column("cause"),
            *(Column(name, heading, optional=True) for name, heading in names.items() if name in keys),
            Column("idle_s", "idle", "s"),
            Column("share", unit="fraction"),
            Column("gaps"),
            Column("longest_s", "longest", "s"),
        ],
    )
