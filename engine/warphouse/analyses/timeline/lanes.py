"""One step on one GPU, as bars in lanes."""

from collections.abc import Mapping
from typing import Any

from warphouse.results import Query


def host_start(run: str, pattern: str | None, step: Mapping[str, Any]) -> Query:
    """When the range of this row of `split.steps` began on the host."""
    return Query(
        """SELECT min(start_ns - origin_ns) / 1e9 AS start_s
           FROM _steps([$run], $pattern::VARCHAR) JOIN _trace_gpus([$run]) USING (file_id, process)
           WHERE path = $path AND device = $device AND step = $step""",
        {**step, "run": run, "pattern": pattern},
    )


def bars(run: str, pattern: str | None, step: Mapping[str, Any], lead_s: float, cells: int) -> Query:
    """From `lead_s` before the step to its end. Events that are shorter than one in `cells` of that are merged."""
    span = {"start": step["start_s"] - lead_s, "finish": step["start_s"] + step["duration_s"]}
    return Query(
        f"""SELECT lane, level, lane_name, kind, name, operator, events, left_s, shown_s, duration_s
            FROM _timeline_bars($run, $path, $device, $start::DOUBLE, $finish::DOUBLE, {cells}, $pattern::VARCHAR)
            ORDER BY lane, level, left_s, kind""",
        {**step, **span, "run": run, "pattern": pattern},
    )
