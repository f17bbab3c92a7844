-- What a faster host would save: the time in which the GPU waits for it.

-- One row is a stall in the pieces, or any long work of the host, which may be rare. It stands for weight of them, and
-- has idle_ns. Had the host not waited earlier in the step, its lead would have hidden all but left_ns of that.
CREATE OR REPLACE MACRO _stalls_without_waits(steps_, pieces_, stalls_) AS TABLE
WITH starts AS (
    SELECT file_id, device, start_ns FROM query_table(stalls_)
), chosen AS (
    SELECT *, host_cause = 'host work' AND ready_ns - start_ns >= 1e6 AS is_long
    FROM query_table(stalls_)
    LEFT JOIN (SELECT file_id, start_ns, weight FROM _in_pieces('starts', pieces_)) USING (file_id, start_ns)
    WHERE host_cause IS NOT NULL AND (is_long OR weight IS NOT NULL)
), measured AS (
    -- Even queued kernels lie a microsecond apart.
    SELECT * REPLACE (CASE WHEN is_long THEN 1 ELSE weight END AS weight),
           greatest(CASE WHEN later_cause = 'launching' THEN end_ns - 1000 ELSE ready_ns END - start_ns, 0) AS idle_ns,
           -- Long work of the host is the cause of its own gap.
           CASE WHEN is_long THEN 0 ELSE idle_ns END AS hideable_ns,
           -- Waiting for the whole device between steps is deliberate, so it is held only to its own gap.
           CASE WHEN start_ns = from_ns AND contains(wait.call, 'DeviceSynchronize') THEN least(waited_ns, hideable_ns)
                ELSE waited_ns END AS lead_ns
    FROM chosen JOIN query_table(steps_) USING (file_id, device, place)
), summed AS (
    SELECT *, sum(hideable_ns - lead_ns) OVER so_far AS behind_ns,
           arg_max(wait, start_ns) FILTER (lead_ns > 0) OVER so_far AS last_wait
    FROM measured WINDOW so_far AS (PARTITION BY file_id, place ORDER BY start_ns)
), exposed AS (
    SELECT *, greatest(max(behind_ns) OVER (PARTITION BY file_id, place ORDER BY start_ns), 0) AS exposed_ns FROM summed
)
SELECT *, (idle_ns - hideable_ns + exposed_ns
           - lag(exposed_ns, 1, 0) OVER (PARTITION BY file_id, place ORDER BY start_ns))::BIGINT AS left_ns
FROM exposed;

-- One row is idle time that a change of this kind and part would save, with the instant on the host that caused it.
CREATE OR REPLACE MACRO _host_savings(steps_, pieces_, stalls_, run_, step_) AS TABLE
WITH late AS MATERIALIZED (
    FROM _stalls_without_waits(steps_, pieces_, stalls_)
), worked AS (
    FROM late WHERE host_cause = 'host work' AND left_ns > 0
), waits AS MATERIALIZED (
    SELECT file_id, process, place, last_wait.thread AS thread, last_wait.at_ns AS at_ns, last_wait.call AS call,
           sum(idle_ns - left_ns) AS saved_ns, weight
    FROM late WHERE idle_ns > left_ns GROUP BY ALL
), operators AS NOT MATERIALIZED (
    SELECT file_id, process, thread, name, start_ns, end_ns FROM _trace_ranges([run_])
    WHERE kind = 'operator' AND starts_with(name, 'aten::')
), askers AS (
    SELECT file_id, thread, at_ns, arg_min(name, (start_ns, -end_ns)) AS operator
    FROM _ranges_holding('waits', 'operators') GROUP BY file_id, thread, at_ns
)
SELECT 'host work' AS kind, coalesce(host_range, 'code with no name') AS part, host_call AS detail, file_id, place,
       process, thread, (start_ns + ready_ns) // 2 AS at_ns, part_ns * (left_ns / idle_ns) AS saved_ns, weight
FROM _host_parts('worked', [run_], step_) JOIN worked USING (file_id, device, start_ns)
UNION ALL
SELECT 'synchronisation', concat_ws(' in ', call, operator), NULL, file_id, place, process, thread, at_ns, saved_ns,
       weight
FROM waits LEFT JOIN askers USING (file_id, thread, at_ns)
UNION ALL
-- A graph's own launch is as cheap as launching gets.
SELECT 'launching', 'kernel launches', NULL, file_id, place, process, thread, coalesce(launch_ns, start_ns), left_ns,
       weight
FROM late ANTI JOIN (FROM _calls([run_], step_) WHERE is_replay) USING (file_id, process, launch_ns)
WHERE host_cause <> 'host work' AND left_ns > 0;
