"""A run's events one by one, as far as a page has room for them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from warphouse.analyses.timeline import split
from warphouse.results import Query
from warphouse.store.session import Session

if TYPE_CHECKING:
    import polars as pl

MOST_EVENTS, MOST_GAPS = 200_000, 50
# Ranges that lie deeper share the last level.
_MOST_LEVELS = 12

_EVERYTHING = (
    """SELECT file_id, device, origin_ns - 1 AS from_ns, 9223372036854775807 AS to_ns FROM _trace_gpus([$run])"""
)
_SOME = f"FROM _kept_stretches($run, $step::VARCHAR, $most::BIGINT, $first, {MOST_GAPS})"
_GPUS = f"""
    WITH steps AS (
        SELECT file_id, device, list({{'step': step, 'from': from_ns - origin_ns, 'to': to_ns - origin_ns,
                                       'phase': phase, 'flaw': flaw}} ORDER BY place) AS steps
        FROM _windows([$run], $step::VARCHAR) JOIN _trace_gpus([$run]) USING (file_id, device)
        WHERE step IS NOT NULL AND to_ns > from_ns GROUP BY file_id, device
    ), stretches AS (
        SELECT file_id, device, list([from_ns - origin_ns, to_ns - origin_ns] ORDER BY from_ns) AS kept
        FROM _page_stretches JOIN _trace_gpus([$run]) USING (file_id, device) GROUP BY file_id, device
    )
    SELECT file_id, device, path, gpu, coalesce(steps, []) AS steps, kept,
           gpu || CASE WHEN max(cycle) OVER (PARTITION BY gpu) > 1 THEN ', trace ' || cycle ELSE '' END AS name
    FROM _trace_gpus([$run]) JOIN stretches USING (file_id, device) LEFT JOIN steps USING (file_id, device)
    ORDER BY {split.GPU_ORDER}"""
_KINDS = """
    SELECT *, _bar_name(kind, name) AS label, row_number() OVER (ORDER BY kind, name, operator, bytes) - 1 AS number
    FROM (SELECT DISTINCT kind, name, operator, bytes FROM _page_events)"""
_PLACED = f"""
    SELECT file_id, device, lane, lane_name, least(level, {_MOST_LEVELS - 1}) AS level, depth IS NOT NULL AS is_host,
           start_ns - origin_ns AS start_ns, end_ns - start_ns AS duration_ns, number
    FROM _in_lanes('_page_events') e JOIN _trace_gpus([$run]) USING (file_id, device)
    JOIN _page_kinds k ON (e.kind, e.name, e.operator, e.bytes) IS NOT DISTINCT FROM (k.kind, k.name, k.operator, k.bytes)
    ORDER BY e.start_ns, number"""


@dataclass(frozen=True)
class Events:
    """Times are nanoseconds from the start of their trace."""

    # A record for each GPU of each trace, with its `name`, its `steps` and the stretches that are `kept`.
    gpus: list[dict[str, Any]]
    # What events can be: each kind, name, operator and size once, in the order of their `number`.
    kinds: "pl.DataFrame"
    # The events in their lanes, by their start.
    placed: "pl.DataFrame"
    # How many the run has.
    total: int

    @property
    def is_whole(self) -> bool:
        return self.total <= MOST_EVENTS


def events(session: Session, run: str, step: str | None, first_gpu: str) -> Events:
    """Past the limit, `first_gpu` is the first to get room."""
    params = {"run": run, "step": step, "first": first_gpu, "most": MOST_EVENTS}
    total = session.value("SELECT count(*) FROM _event_starts($run, $step::VARCHAR)", **params)
    session.keep("_page_stretches", Query(_SOME if total > MOST_EVENTS else _EVERYTHING, params))
    session.keep("_page_events", Query("FROM _timeline_events($run, '_page_stretches', $step::VARCHAR)", params))
    session.keep("_page_kinds", Query(_KINDS))
    kinds = session.frame(Query("SELECT * EXCLUDE (number) FROM _page_kinds ORDER BY number"))
    return Events(session.records(_GPUS, **params), kinds, session.frame(Query(_PLACED, params)), total)


def longest_gaps(run: str, step: str | None) -> Query:
    """The first rows of `split.gaps` by gap. It looks up what the host did for these alone."""
    sql = f"""WITH longest AS MATERIALIZED (
                  FROM _gaps([$run], $step::VARCHAR)
                  ORDER BY end_ns - start_ns DESC, file_id, device, start_ns LIMIT {MOST_GAPS}
              )
              FROM _described_gaps('longest', [$run], $step::VARCHAR)
              ORDER BY duration_s DESC, {split.GPU_ORDER}, start_s"""
    return replace(split.gaps(run, step, "gap"), sql=sql)
