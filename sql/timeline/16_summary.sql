-- What limits each GPU. docs/timeline-rules.md explains the rule.

-- One row is a GPU and something other than compute that takes its time, with how long: in its span, and in its whole
-- steps. splits_ has the rows of _gpu_splits, steps_ those of _window_splits, and parts_ those of _gap_parts.
CREATE OR REPLACE MACRO _losses(splits_, steps_, parts_, runs_) AS TABLE
WITH losses AS (
    SELECT file_id, device, unnest(['communication', 'copy']) AS cause,
           unnest([exposed_communication_s, exposed_copy_s]) AS in_span_s
    FROM query_table(splits_)
    UNION ALL BY NAME
    SELECT file_id, device, unnest(['communication', 'copy']) AS cause,
           unnest([exposed_communication_s, exposed_copy_s]) AS in_steps_s
    FROM query_table(steps_) WHERE is_whole
    UNION ALL BY NAME
    SELECT file_id, device, cause, host_range,
           sum(part_ns) FILTER (start_ns >= first_ns AND start_ns < last_ns) / 1e9 AS in_span_s,
           sum(part_ns) FILTER (is_whole) / 1e9 AS in_steps_s
    FROM query_table(parts_) JOIN query_table(splits_) USING (file_id, device)
    LEFT JOIN query_table(steps_) USING (file_id, device, place)
    WHERE cause NOT IN ('missing work', 'profiler') GROUP BY file_id, device, cause, host_range
), ranges AS (
    SELECT run, gpu, cause, host_range, coalesce(fsum(in_span_s), 0) AS in_span_s,
           coalesce(fsum(in_steps_s), 0) AS in_steps_s
    FROM losses JOIN _trace_gpus(runs_) USING (file_id, device) GROUP BY run, gpu, cause, host_range
)
SELECT run, gpu, cause, fsum(in_span_s) AS in_span_s, fsum(in_steps_s) AS in_steps_s,
       max({'in_steps_s': in_steps_s, 'in_span_s': in_span_s, 'name': host_range}) AS longest
FROM ranges GROUP BY run, gpu, cause;

CREATE OR REPLACE MACRO _timeline_summary(runs_, step_) AS TABLE
WITH covered AS MATERIALIZED (FROM _covered_activities(runs_)),
   splits AS MATERIALIZED (FROM _gpu_splits('covered')),
   windows AS MATERIALIZED (FROM _judged_windows(runs_, step_)),
   step_splits AS MATERIALIZED (FROM _window_splits('covered', 'windows')),
   gaps AS MATERIALIZED (FROM _gaps(runs_, step_)),
   worked AS (FROM gaps WHERE host_cause = 'host work'),
   parts AS (FROM _gap_parts('gaps', 'worked', runs_, step_)),
   losses AS (
    SELECT run, gpu, max({'in_steps_s': in_steps_s, 'cause': cause, 'in_span_s': in_span_s}) AS largest,
           list_sort(list(in_steps_s))[-2] AS second_s,
           max(longest) FILTER (cause = 'host work' AND longest.name IS NOT NULL AND in_steps_s > 0) AS longest
    FROM _losses('splits', 'step_splits', 'parts', runs_) GROUP BY run, gpu
), spans AS (
    SELECT run, gpu, min(path) AS path, min(rank) AS rank, min(device) AS device, min(model) AS model,
           min(world_size) AS world_size, count(*) AS traces, fsum(span_s) AS span_s, fsum(compute_s) AS compute_s,
           fsum(exposed_communication_s) AS exposed_communication_s, fsum(exposed_copy_s) AS exposed_copy_s,
           fsum(idle_s) AS idle_s, sum(kernels)::BIGINT AS kernels
    FROM splits JOIN _trace_gpus(runs_) USING (file_id, device) GROUP BY run, gpu
), steps AS (
    SELECT run, gpu, count(step) FILTER (file_id IN (SELECT file_id FROM _steps(runs_, step_))) AS steps,
           fsum(duration_s) AS steps_s, fsum(w.compute_s) AS steps_compute_s,
           fsum(w.exposed_communication_s) AS steps_communication_s, fsum(w.exposed_copy_s) AS steps_copy_s,
           fsum(w.idle_s) AS steps_idle_s,
           sum(greatest(least(to_ns, last_ns) - greatest(from_ns, first_ns), 0)) / 1e9 AS spanned_s,
           count(*) FILTER (NOT is_whole) AS partial_steps, fsum(duration_s) FILTER (is_whole) AS whole_s,
           fsum(w.compute_s) FILTER (is_whole) AS whole_compute_s, sum(doubt_ns) FILTER (is_whole) / 1e9 AS doubt_s,
           sum(overrun_ns) FILTER (is_whole) / 1e9 AS overrun_s, bool_or(is_gutted) AS is_gutted
    FROM step_splits w JOIN splits USING (file_id, device) JOIN _trace_gpus(runs_) USING (file_id, device)
    GROUP BY run, gpu
), meetings AS (
    SELECT run, gpu, count(*) AS collectives, count(waited_s) AS matched, count(*) FILTER (is_complete) AS complete,
           count(*) FILTER (is_last) AS came_last, fsum(late_s) AS late_s, fsum(waited_s) AS waited_s
    FROM _met_kernels(runs_) GROUP BY run, gpu
), limits AS (
    -- A limit must hold whatever the time that is in doubt really was.
    SELECT *, CASE WHEN is_gutted THEN NULL
                   WHEN coalesce(whole_compute_s - overrun_s >= 0.8 * whole_s - 1e-12, true) THEN 'compute'
                   WHEN whole_compute_s - overrun_s + doubt_s >= 0.8 * whole_s THEN NULL
                   WHEN largest.in_steps_s - doubt_s >= second_s THEN largest.cause END AS limited_by
    FROM spans LEFT JOIN steps USING (run, gpu) JOIN losses USING (run, gpu)
)
SELECT run, path, rank, device, gpu, model, span_s, compute_s, exposed_communication_s, exposed_copy_s, idle_s, kernels,
       limited_by,
       CASE WHEN limited_by = 'compute' THEN compute_s WHEN limited_by IS NOT NULL THEN largest.in_span_s END
           AS limit_s,
       longest.name AS host_range, longest.in_span_s AS host_range_s,
       coalesce(collectives, 0) AS collectives, coalesce(matched, 0) AS matched,
       CASE WHEN matched > 0 THEN came_last END AS came_last, late_s, waited_s, coalesce(complete, 0) AS complete,
       world_size, traces, coalesce(steps, 0) AS steps, steps_s, steps_compute_s, steps_communication_s, steps_copy_s,
       steps_idle_s, round(span_s - spanned_s, 9) AS outside_s, coalesce(partial_steps, 0) AS partial_steps, whole_s,
       whole_compute_s,
       CASE WHEN limited_by = 'compute' THEN whole_compute_s WHEN limited_by IS NOT NULL THEN largest.in_steps_s END
           AS whole_limit_s,
       longest.in_steps_s AS whole_host_range_s, doubt_s
FROM limits LEFT JOIN meetings USING (run, gpu);

--- One row is a GPU, with what limits it and how it meets the others. Its columns up to kernels are those of
--- timeline_devices, summed over its traces, of which path is the first. The limit is that of its whole steps, or of
--- its span where it has no steps.
--- limited_by: compute, where that fills four fifths of the time. Otherwise the largest of the rest: communication,
---   copy, or a cause of timeline_gaps. NULL where damage to the trace could change it.
--- limit_s: The time that this takes in the span, s.
--- host_range: The range in which most of the idle time with the cause host work was spent, if that has a name.
--- host_range_s: That idle time in the span, s.
--- collectives: How many communication kernels it ran.
--- matched: How many of those were found on another GPU too.
--- came_last: To how many of those it came last.
--- late_s: How long it kept the first GPU waiting in them, s.
--- waited_s: How long it waited for later GPUs, s.
--- complete: How many were found on all GPUs of their group.
--- traces: How many traces the GPU is in.
--- steps: How many steps it has work in. With 0, the columns on steps are of its span.
--- steps_s: The time of those steps, s. It can exceed the span by the wait with which the first opens.
--- steps_compute_s: Their compute, s.
--- steps_communication_s: Their exposed communication, s.
--- steps_copy_s: Their exposed copies, s.
--- steps_idle_s: Their idle time, s.
--- outside_s: The part of the span before the first step and after the last, s.
--- partial_steps: How many of the steps are cut short or start early. The others are whole.
--- whole_s: The time of the whole steps, s.
--- whole_compute_s: Their compute, s.
--- whole_limit_s: The time that the limit takes in them, s.
--- whole_host_range_s: Their idle time in host_range, s.
--- doubt_s: How much of their time may be due to damage, s.
--- key: run, path, device
CREATE OR REPLACE VIEW timeline_summary AS FROM _timeline_summary(NULL::VARCHAR[], _asked_step(NULL));
