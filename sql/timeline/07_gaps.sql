-- Why a GPU did nothing. docs/timeline.md explains the causes.

-- One row is a stretch in which a GPU did nothing, with the launch of the activity that ended it. The start of the
-- first step and the end of the last count as activities of no length, which the host launches at that instant.
CREATE OR REPLACE MACRO _bare_gaps(windows_, runs_, step_) AS TABLE
WITH edges AS (
    SELECT file_id, device, min(process) AS process, arg_min(thread, place) AS step_thread,
           unnest([min(from_ns), max(to_ns)]) AS start_ns
    FROM query_table(windows_) WHERE thread IS NOT NULL GROUP BY file_id, device
), events AS (
    SELECT file_id, device, process, correlation, start_ns, end_ns FROM _sound_activities(runs_)
    UNION ALL BY NAME
    SELECT *, start_ns AS end_ns FROM edges
), covered AS (
    SELECT file_id, device, process, correlation, step_thread, start_ns AS next_ns, max(end_ns) OVER (
               PARTITION BY file_id, device ORDER BY start_ns, step_thread NULLS FIRST, correlation
               ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS busy_until
    FROM events
)
SELECT file_id, device, process, busy_until AS start_ns, next_ns AS end_ns, coalesce(thread, step_thread) AS thread,
       CASE WHEN step_thread IS NULL THEN launch_ns ELSE next_ns END AS launch_ns,
       CASE WHEN step_thread IS NULL THEN least(launched_ns, next_ns) ELSE next_ns END AS launched_ns,
       CASE WHEN step_thread IS NULL THEN previous_ns ELSE busy_until END AS previous_ns, follows_lost
FROM covered LEFT JOIN _calls(runs_, step_) USING (file_id, process, correlation) WHERE next_ns > busy_until;

-- Adds host_cause to gaps that the host was late for, and the call in which it waited where that is synchronisation.
CREATE OR REPLACE MACRO _with_host_causes(late_, runs_, step_) AS TABLE
WITH waits AS (
    SELECT file_id, process, name, start_ns AS wait_from, end_ns AS wait_to
    FROM _trace_ranges(runs_) WHERE kind = 'call' AND _may_wait_for_gpu(name)
), waited AS (
    -- The GPU ran dry while the host was in such a call.
    SELECT g.*, (g.start_ns + launched_ns) // 2 AS at_ns, CASE WHEN wait_to >= g.start_ns THEN name END AS last_wait,
           launched_ns - greatest(g.start_ns, wait_to) AS working_ns
    FROM query_table(late_) g
    ASOF LEFT JOIN waits w ON g.file_id = w.file_id AND g.process = w.process AND g.start_ns >= wait_from
)
SELECT *, CASE WHEN working_ns >= 1e6 THEN 'host work'
               -- A named range and the gap are mostly the same stretch of time.
               WHEN annotation IS NOT NULL
                AND 2 * (least(annotation_end_ns, end_ns) - greatest(annotation_start_ns, start_ns))
                    >= greatest(annotation_end_ns - annotation_start_ns, end_ns - start_ns) THEN 'host work'
               WHEN last_wait IS NOT NULL THEN 'synchronisation'
               ELSE 'launching' END AS host_cause,
       CASE WHEN host_cause = 'synchronisation' THEN last_wait END AS waiting_call
FROM _with_annotations('waited', runs_, step_);

-- One row is a gap, in the window at place. It has host_cause until ready_ns, and later_cause from then on.
-- doubt_ns is how much of it may be due to damage.
CREATE OR REPLACE MACRO _derive_gpu_gaps(runs_, step_ := NULL) AS TABLE
WITH windows AS MATERIALIZED (
    FROM _windows(runs_, step_)
), overheads AS (
    SELECT file_id, start_ns AS overhead_from, end_ns AS overhead_to
    FROM _background_ranges SEMI JOIN _trace_gpus(runs_) USING (file_id) WHERE kind = 'overhead'
), placed AS (
    SELECT g.*, CASE WHEN g.end_ns <= to_ns THEN place END AS place,
           flaw = 'starts early' AND g.start_ns = from_ns AS may_hide_work,
           CASE WHEN overhead_to > g.start_ns
                THEN least(overhead_to, g.end_ns) - greatest(overhead_from, g.start_ns) ELSE 0 END AS overhead_ns
    FROM _bare_gaps('windows', runs_, step_) g
    ASOF LEFT JOIN (FROM windows WHERE to_ns > from_ns) w
      ON g.file_id = w.file_id AND g.device = w.device AND g.end_ns > from_ns
    ASOF LEFT JOIN overheads o ON g.file_id = o.file_id AND g.end_ns > overhead_from
), sorted AS MATERIALIZED (
    -- whole_cause is NULL where the host was late. A launch can itself take long, as when it loads a module.
    SELECT *, CASE WHEN follows_lost THEN 'missing work'
                   WHEN 2 * overhead_ns >= end_ns - start_ns THEN 'profiler'
                   WHEN may_hide_work OR launch_ns IS NULL THEN 'unknown'
                   WHEN launched_ns <= start_ns OR (launch_ns <= start_ns AND launched_ns - start_ns < 1e6)
                       THEN 'dependency' END AS whole_cause
    FROM placed
), late AS (
    FROM sorted WHERE whole_cause IS NULL
), first_launches AS (
    SELECT file_id, device, min(end_ns) AS first_launched_ns FROM sorted WHERE launch_ns IS NOT NULL GROUP BY ALL
), caused AS (
    -- A launch takes up to 20 µs to reach the GPU.
    SELECT *, launched_ns AS ready_ns,
           CASE WHEN end_ns - launched_ns <= 2e4 THEN 'launching' ELSE 'dependency' END AS later_cause
    FROM _with_host_causes('late', runs_, step_)
    UNION ALL BY NAME
    -- Work that comes before any that has a call was launched before the trace began.
    SELECT sorted.*, start_ns AS ready_ns,
           CASE WHEN whole_cause = 'unknown' AND end_ns < first_launched_ns THEN 'dependency' ELSE whole_cause END
               AS later_cause
    FROM sorted LEFT JOIN first_launches USING (file_id, device) WHERE whole_cause IS NOT NULL
)
SELECT run, file_id, device, place, start_ns, ready_ns, end_ns, host_cause, later_cause, waiting_call, process, thread,
       previous_ns, launch_ns,
       CASE WHEN later_cause IN ('missing work', 'profiler') THEN end_ns - start_ns ELSE overhead_ns END AS doubt_ns
FROM caused JOIN _trace_files(runs_) USING (file_id);

CREATE TABLE IF NOT EXISTS _gpu_gaps AS FROM _derive_gpu_gaps(NULL) LIMIT 0;

CREATE OR REPLACE MACRO _gaps(runs_, step_) AS TABLE
WITH found_gaps AS (FROM _derive_gpu_gaps(runs_, step_ := step_))
SELECT * EXCLUDE (run) FROM query_table(CASE WHEN step_ IS NULL THEN '_gpu_gaps' ELSE 'found_gaps' END)
WHERE _among(run, runs_);
