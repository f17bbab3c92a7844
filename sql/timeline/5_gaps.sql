-- Why a GPU did nothing. docs/timeline.md explains the causes.

-- A call that returns only once the GPU has caught up. Whether a copy did so shows in when it returned.
CREATE OR REPLACE MACRO _may_wait_for_gpu(call_) AS
contains(call_, 'Synchronize') OR contains(call_, 'Memcpy') OR call_ IN ('cudaFree', 'hipFree');

-- One row is a gap, with the launch of the activity that ended it. covered_ has the rows of _with_cover.
CREATE OR REPLACE MACRO _gaps_before(covered_) AS TABLE
SELECT file_id, device, process, correlation, busy_until AS start_ns, start_ns AS end_ns
FROM query_table(covered_) a WHERE a.start_ns > busy_until;

-- Adds each gap's cause, and the annotation that the host was in at at_ns: halfway through its being late.
CREATE OR REPLACE MACRO _with_causes(gaps_, runs_, step_) AS TABLE
WITH launched AS MATERIALIZED (
    -- A launch can itself take long, as when it loads a module.
    SELECT *, least(launched_ns, end_ns) AS ready_ns,
           coalesce(launch_ns > start_ns OR (launch_ns IS NOT NULL AND ready_ns - start_ns >= 1e6), false) AS is_late
    FROM query_table(gaps_) LEFT JOIN _launch_calls(runs_) USING (file_id, process, correlation)
), late AS MATERIALIZED (
    SELECT *, (start_ns + ready_ns) // 2 AS at_ns FROM launched WHERE is_late
), waits AS (
    SELECT file_id, process, name AS waiting_call, start_ns AS wait_from, end_ns AS wait_to
    FROM _trace_ranges(runs_) WHERE kind = 'call' AND _may_wait_for_gpu(name)
), waited AS (
    -- The GPU ran dry while the host was in such a call.
    SELECT g.*, CASE WHEN wait_to >= g.start_ns THEN waiting_call END AS waiting_call,
           ready_ns - greatest(g.start_ns, wait_to) AS working_ns
    FROM late g ASOF LEFT JOIN waits w ON g.file_id = w.file_id AND g.process = w.process AND g.start_ns >= wait_from
), explained AS (
    SELECT * EXCLUDE (annotation, working_ns, waiting_call), annotation.name AS annotation,
           CASE WHEN working_ns >= 1e6 THEN 'host work'
                -- A named range and the gap are mostly the same stretch of time.
                WHEN annotation IS NOT NULL
                 AND 2 * (least(annotation.end_ns, end_ns) - greatest(annotation.start_ns, start_ns))
                     >= greatest(annotation.end_ns - annotation.start_ns, end_ns - start_ns) THEN 'host work'
                WHEN waiting_call IS NOT NULL THEN 'synchronisation'
                ELSE 'launching' END AS cause,
           CASE WHEN cause = 'synchronisation' THEN waiting_call END AS waiting_call
    FROM waited LEFT JOIN _annotations_at('late', runs_, step_) USING (file_id, process, thread, at_ns)
), firsts AS (
    SELECT file_id, device, min(end_ns) FILTER (launch_ns IS NOT NULL) AS first_launched_ns FROM launched GROUP BY ALL
)
FROM explained
UNION ALL BY NAME
-- Work that comes before any that has a call was launched before the trace began.
SELECT launched.*,
       CASE WHEN launch_ns IS NOT NULL OR end_ns < first_launched_ns THEN 'dependency' ELSE 'unknown' END AS cause
FROM launched JOIN firsts USING (file_id, device) WHERE NOT is_late;

-- Adds what the host was doing: host_call, and host_range, which is the best name that there is for it.
CREATE OR REPLACE MACRO _with_host_ranges(caused_, runs_) AS TABLE
WITH names AS (
    SELECT file_id, position, name FROM _trace_ranges(runs_)
)
SELECT g.* EXCLUDE (annotation, waiting_call), coalesce(waiting_call, name) AS host_call,
       coalesce(annotation, host_call) AS host_range
FROM query_table(caused_) g
LEFT JOIN (SELECT * EXCLUDE (ranges), ranges[-1] AS position FROM _ranges_around(caused_, ['operator', 'call'], runs_))
    USING (file_id, process, thread, at_ns)
LEFT JOIN names USING (file_id, position);

CREATE OR REPLACE MACRO _timeline_gaps(runs_, step_) AS TABLE
WITH activities AS MATERIALIZED (
    SELECT file_id, device, process, correlation, stream, kind, start_ns, end_ns, step, step_start_ns
    FROM _attributed_activities(runs_, step_)
), covered AS (FROM _with_cover('activities')),
   gaps AS (FROM _gaps_before('covered')),
   caused AS MATERIALIZED (FROM _with_causes('gaps', runs_, step_)),
   placed AS (
    SELECT g.*, CASE WHEN g.end_ns <= to_ns THEN step END AS step
    FROM _with_host_ranges('caused', runs_) g
    ASOF LEFT JOIN (FROM _step_windows('activities') WHERE to_ns > from_ns) w
      ON g.file_id = w.file_id AND g.device = w.device AND g.end_ns > from_ns
)
SELECT run, path, rank, device, step, (start_ns - origin_ns) / 1e9 AS start_s, (end_ns - start_ns) / 1e9 AS duration_s,
       cause, host_range, host_call, gpu
FROM placed JOIN _trace_gpus(runs_) USING (file_id, device) JOIN _trace_origins(runs_) USING (file_id);

--- One row is a stretch between two activities in which a GPU did nothing. They add up to its idle time.
--- step: The step whose window it ends in. NULL before the first and after the last.
--- start_s: When it started, s from the start of its trace.
--- duration_s: How long it lasted, s.
--- cause: dependency (the next activity had been launched), synchronisation (the host had waited for the GPU), host
---   work (it did something else), launching (it launched more slowly than the GPU ran) or unknown (no call is known).
--- host_range: Where the host was late, the annotation that it was in meanwhile, or else host_call.
--- host_call: The call in which it waited, or else the innermost operator or call that it was in.
--- key: run, path, device, start_s
CREATE OR REPLACE VIEW timeline_gaps AS FROM _timeline_gaps(NULL::VARCHAR[], _asked_step(NULL));
