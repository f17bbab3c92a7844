-- Why a GPU did nothing. docs/timeline-rules.md explains the causes.

-- One row is a stretch in which a GPU did nothing, with its window's place and the launch of the activity that ended
-- it. The windows' edges count as activities of no length, which the host launches at that instant.
CREATE OR REPLACE MACRO _bare_gaps(windows_, runs_, step_) AS TABLE
WITH edges AS (
    SELECT file_id, device, process, thread AS step_thread, place, from_ns AS start_ns FROM query_table(windows_)
    UNION ALL
    -- What follows a window and is not the next one gets a place that no window has.
    SELECT file_id, device, process, thread, place + 0.5::DOUBLE, to_ns FROM query_table(windows_)
    QUALIFY to_ns IS DISTINCT FROM lead(from_ns) OVER (PARTITION BY file_id, device ORDER BY place)
), events AS (
    SELECT file_id, device, process, correlation, start_ns, end_ns FROM _sound_activities(runs_)
    UNION ALL BY NAME
    SELECT *, start_ns AS end_ns FROM edges
), covered AS (
    SELECT file_id, device, process, correlation, step_thread, start_ns AS next_ns,
           max(end_ns) OVER earlier AS busy_until, max(place) OVER earlier AS place
    FROM events WINDOW earlier AS (
        PARTITION BY file_id, device ORDER BY start_ns, place NULLS FIRST, correlation
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
SELECT file_id, device, place, process, busy_until AS start_ns, next_ns AS end_ns,
       coalesce(thread, step_thread) AS thread,
       CASE WHEN step_thread IS NULL THEN launch_ns ELSE next_ns END AS launch_ns,
       CASE WHEN step_thread IS NULL THEN least(launched_ns, next_ns) ELSE next_ns END AS launched_ns,
       CASE WHEN step_thread IS NULL THEN previous_ns ELSE busy_until END AS previous_ns, follows_lost,
       -- A launch can itself take long, as when it loads a module.
       CASE WHEN step_thread IS NOT NULL THEN true
            ELSE launch_ns > busy_until OR (launch_ns IS NOT NULL AND least(launched_ns, next_ns) - busy_until >= 1e6)
       END AS is_late
FROM covered LEFT JOIN _calls(runs_, step_) USING (file_id, process, correlation) WHERE next_ns > busy_until;

-- The next three each give some of the gaps in gaps_, by their GPU and start.

-- Those that began while the host waited for the GPU, with that call and its end.
CREATE OR REPLACE MACRO _gaps_after_waits(gaps_, runs_) AS TABLE
WITH waits AS MATERIALIZED (
    SELECT file_id, process, name, start_ns, end_ns FROM _trace_ranges(runs_)
    WHERE kind = 'call' AND _may_wait_for_gpu(name)
)
SELECT g.file_id, device, g.start_ns, name AS last_wait, w.end_ns AS waited_until
FROM (FROM query_table(gaps_) SEMI JOIN waits USING (file_id) WHERE is_late) g
ASOF JOIN waits w ON g.file_id = w.file_id AND g.process = w.process AND g.start_ns >= w.start_ns
WHERE w.end_ns >= g.start_ns;

-- Those that are mostly the same stretch of time as an annotation, and so hold its middle.
CREATE OR REPLACE MACRO _annotated_gaps(gaps_, runs_, step_) AS TABLE
WITH middles AS MATERIALIZED (
    SELECT DISTINCT file_id, process, thread, (start_ns + end_ns) // 2 AS at_ns, start_ns AS from_ns, end_ns AS to_ns
    FROM _annotations(runs_, step_) WHERE thread = -1 AND name IS NOT NULL
), late AS NOT MATERIALIZED (
    SELECT file_id, process, -1 AS thread, device, start_ns, end_ns FROM query_table(gaps_) WHERE is_late
)
SELECT DISTINCT file_id, device, start_ns, true AS is_annotated FROM _ranges_holding('middles', 'late')
WHERE 2 * (least(to_ns, end_ns) - greatest(from_ns, start_ns)) >= greatest(to_ns - from_ns, end_ns - start_ns);

-- Those in which the profiler did work of its own, with how long.
CREATE OR REPLACE MACRO _gaps_with_overhead(gaps_, runs_) AS TABLE
WITH overheads AS MATERIALIZED (
    FROM _background_ranges SEMI JOIN _trace_gpus(runs_) USING (file_id) WHERE kind = 'overhead'
)
SELECT g.file_id, device, g.start_ns, least(o.end_ns, g.end_ns) - greatest(o.start_ns, g.start_ns) AS overhead_ns
FROM (FROM query_table(gaps_) SEMI JOIN overheads USING (file_id)) g
ASOF JOIN overheads o ON g.file_id = o.file_id AND g.end_ns > o.start_ns WHERE o.end_ns > g.start_ns;

-- One row is a gap, in the window at place. It has host_cause until ready_ns, and later_cause from then on.
-- doubt_ns is how much of it may be due to damage.
CREATE OR REPLACE MACRO _derive_gpu_gaps(runs_, step_ := NULL) AS TABLE
WITH windows AS MATERIALIZED (
    FROM _windows(runs_, step_)
), gaps AS MATERIALIZED (
    FROM _bare_gaps('windows', runs_, step_)
), first_launches AS (
    SELECT file_id, device, min(end_ns) AS first_launched_ns
    FROM gaps WHERE launch_ns IS NOT NULL GROUP BY file_id, device
), caused AS (
    -- whole_cause is NULL where the host was late.
    SELECT gaps.* EXCLUDE (place), CASE WHEN from_ns IS NOT NULL THEN place::BIGINT END AS place,
           last_wait, overhead_ns,
           CASE WHEN follows_lost THEN 'missing work'
                WHEN 2 * overhead_ns >= end_ns - start_ns THEN 'profiler'
                WHEN flaw = 'starts early' AND start_ns = from_ns THEN 'unknown'
                WHEN is_late AND launched_ns > start_ns THEN NULL
                -- Work that comes before any that has a call was launched before the trace began.
                WHEN launch_ns IS NOT NULL OR end_ns < first_launched_ns THEN 'dependency'
                ELSE 'unknown' END AS whole_cause,
           CASE WHEN whole_cause IS NOT NULL THEN NULL
                WHEN launched_ns - coalesce(waited_until, start_ns) >= 1e6 OR is_annotated THEN 'host work'
                WHEN last_wait IS NOT NULL THEN 'synchronisation'
                ELSE 'launching' END AS host_cause
    FROM gaps LEFT JOIN (SELECT file_id, device, place, from_ns, flaw FROM windows) USING (file_id, device, place)
    LEFT JOIN first_launches USING (file_id, device)
    LEFT JOIN _gaps_after_waits('gaps', runs_) USING (file_id, device, start_ns)
    LEFT JOIN _annotated_gaps('gaps', runs_, step_) USING (file_id, device, start_ns)
    LEFT JOIN _gaps_with_overhead('gaps', runs_) USING (file_id, device, start_ns)
)
SELECT run, file_id, device, place, process, thread, previous_ns, launch_ns, start_ns, end_ns,
       CASE WHEN whole_cause IS NULL THEN launched_ns ELSE start_ns END AS ready_ns, host_cause,
       -- A launch takes up to 20 µs to reach the GPU.
       coalesce(whole_cause, CASE WHEN end_ns - launched_ns <= 2e4 THEN 'launching' ELSE 'dependency' END)
           AS later_cause,
       CASE WHEN host_cause = 'synchronisation' THEN last_wait END AS waiting_call,
       CASE WHEN whole_cause IN ('missing work', 'profiler') THEN end_ns - start_ns ELSE overhead_ns END AS doubt_ns
FROM caused JOIN _trace_files(runs_) USING (file_id);

CREATE TABLE IF NOT EXISTS _gpu_gaps AS FROM _derive_gpu_gaps(NULL) LIMIT 0;

CREATE OR REPLACE MACRO _gaps(runs_, step_) AS TABLE
WITH found_gaps AS (FROM _derive_gpu_gaps(runs_, step_ := step_))
SELECT * EXCLUDE (run) FROM query_table(CASE WHEN step_ IS NULL THEN '_gpu_gaps' ELSE 'found_gaps' END)
WHERE _among(run, runs_);
