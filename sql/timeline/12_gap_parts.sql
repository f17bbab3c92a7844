-- What the host was in while it was late for a gap. gaps_ has rows of _gaps.

-- One row is the part of a gap's first stretch that the host spent in one range and call. The stretch is cut wherever a
-- range of the launching thread begins or ends, so that each piece lies in the same ranges throughout.
CREATE OR REPLACE MACRO _host_parts(gaps_, runs_, step_) AS TABLE
WITH late AS MATERIALIZED (
    FROM query_table(gaps_) WHERE host_cause IS NOT NULL
), stretches AS MATERIALIZED (
    SELECT file_id, process, unnest([thread, -1]) AS thread, device, start_ns, ready_ns AS end_ns FROM late
), ranges AS NOT MATERIALIZED (
    SELECT file_id, process, thread, position, name, start_ns, end_ns FROM _host_ranges
    SEMI JOIN late USING (file_id, process, thread) WHERE kind <> 'annotation'
    UNION ALL
    SELECT file_id, process, thread, position, name, start_ns, end_ns FROM _background_ranges
    SEMI JOIN late USING (file_id, process, thread) WHERE kind = 'frame'
), edges AS (
    SELECT file_id, process, thread, start_ns AS at_ns FROM ranges
    UNION ALL SELECT file_id, process, thread, end_ns FROM ranges
    UNION ALL SELECT file_id, process, thread, from_ns FROM _annotations(runs_, step_)
), cuts AS (
    SELECT file_id, device, start_ns, at_ns FROM _ranges_holding('edges', 'stretches')
    UNION
    SELECT file_id, device, start_ns, start_ns FROM late
), pieces AS MATERIALIZED (
    SELECT file_id, device, process, thread, start_ns AS gap_ns, at_ns, previous_ns, launch_ns, waiting_call,
           coalesce(lead(at_ns) OVER (PARTITION BY file_id, device, start_ns ORDER BY at_ns), ready_ns) - at_ns
               AS part_ns
    FROM cuts JOIN late USING (file_id, device, start_ns)
), around AS (
    -- The outermost range between two launches is a task of the host's own, such as a data loader.
    SELECT file_id, device, at_ns, arg_max(name, (start_ns, -end_ns, position)) AS innermost,
           arg_min(name, (start_ns, -end_ns, position))
               FILTER (end_ns <= launch_ns AND start_ns >= coalesce(previous_ns, gap_ns)) AS task
    FROM _ranges_holding('pieces', 'ranges') GROUP BY file_id, device, at_ns
)
SELECT file_id, device, gap_ns AS start_ns, coalesce(annotation, waiting_call, task, innermost) AS host_range,
       coalesce(waiting_call, innermost) AS host_call, sum(part_ns)::BIGINT AS part_ns
FROM _with_annotations('pieces', runs_, step_) LEFT JOIN around USING (file_id, device, at_ns) GROUP BY ALL;

-- One row is a part of a gap with one cause, range and call. Only the gaps in named_ have their ranges looked up.
CREATE OR REPLACE MACRO _gap_parts(gaps_, named_, runs_, step_) AS TABLE
SELECT file_id, device, place, start_ns, host_cause AS cause, host_range, host_call,
       coalesce(part_ns, ready_ns - start_ns) AS part_ns
FROM query_table(gaps_) LEFT JOIN _host_parts(named_, runs_, step_) USING (file_id, device, start_ns)
WHERE host_cause IS NOT NULL
UNION ALL
SELECT file_id, device, place, start_ns, later_cause, NULL, NULL, end_ns - ready_ns
FROM query_table(gaps_) WHERE end_ns > ready_ns;

-- One row is a gap, with the cause, and within that the range and the call, that have most of it.
CREATE OR REPLACE MACRO _described_gaps(gaps_, runs_, step_) AS TABLE
WITH weighed AS (
    SELECT *, sum(part_ns) OVER (PARTITION BY file_id, device, start_ns, cause) AS cause_ns,
           sum(part_ns) OVER (PARTITION BY file_id, device, start_ns, cause, host_range) AS range_ns
    FROM _gap_parts(gaps_, gaps_, runs_, step_)
), largest AS (
    FROM weighed
    QUALIFY row_number() OVER (PARTITION BY file_id, device, start_ns
                               ORDER BY cause_ns DESC, cause, range_ns DESC, host_range, part_ns DESC, host_call) = 1
), activities AS NOT MATERIALIZED (
    FROM _sound_activities(runs_)
), befores AS (
    SELECT file_id, device, end_ns AS start_ns, min(name) AS before FROM activities GROUP BY ALL
), afters AS (
    SELECT file_id, device, start_ns AS end_ns, min(name) AS after FROM activities GROUP BY ALL
)
SELECT run, path, rank, device, step, (start_ns - origin_ns) / 1e9 AS start_s, (end_ns - start_ns) / 1e9 AS duration_s,
       cause, host_range, host_call, gpu, before, after, (ready_ns - start_ns) / 1e9 AS host_s, module, source_line
FROM _placed_gaps(gaps_, runs_) g JOIN largest USING (file_id, device, start_ns)
JOIN _trace_gpus(runs_) USING (file_id, device)
LEFT JOIN befores USING (file_id, device, start_ns) LEFT JOIN afters USING (file_id, device, end_ns)
LEFT JOIN (SELECT file_id, device, place AS own_place, step FROM _windows(runs_, step_)) w
  ON w.file_id = g.file_id AND w.device = g.device AND own_place = g.place;

CREATE OR REPLACE MACRO _timeline_gaps(runs_, step_) AS TABLE
WITH gaps AS MATERIALIZED (FROM _gaps(runs_, step_))
FROM _described_gaps('gaps', runs_, step_);

CREATE OR REPLACE MACRO _timeline_gap_parts(runs_, step_) AS TABLE
WITH gaps AS MATERIALIZED (
    FROM _gaps(runs_, step_)
), parts AS (
    SELECT file_id, device, place, start_ns, cause, host_range, host_call, sum(part_ns) AS part_ns
    FROM _gap_parts('gaps', 'gaps', runs_, step_) GROUP BY ALL
)
SELECT run, path, rank, device, gpu, step, place IS NOT NULL AS in_steps, (start_ns - origin_ns) / 1e9 AS start_s,
       cause, host_range, host_call, part_ns / 1e9 AS idle_s,
       CASE WHEN cause = host_cause THEN source_line END AS source_line
FROM parts
JOIN (SELECT file_id, device, start_ns, host_cause, source_line FROM _placed_gaps('gaps', runs_))
    USING (file_id, device, start_ns)
JOIN _trace_gpus(runs_) USING (file_id, device)
LEFT JOIN _windows(runs_, step_) USING (file_id, device, place);

--- One row is a stretch in which a GPU did nothing. Those with a step add up to the idle time of timeline_steps, and
--- those between two activities to that of timeline_devices. cause, host_range and host_call are those of its largest
--- part, and timeline_gap_parts has them all.
--- step: The step whose window it lies in. NULL before the first and after the last.
--- start_s: When it started, s from the start of its trace.
--- duration_s: How long it lasted, s.
--- cause: dependency (the next activity had been launched), synchronisation (the host had waited for the GPU), host
---   work (it did something else), launching (it launched more slowly than the GPU ran), missing work (a launch has no
---   kernel, which may have run then), profiler (its own overhead) or unknown (the trace does not say).
--- host_range: Where the host was late: the annotation that it was in, or else the outermost operator or Python call
---   that launched nothing, or else host_call.
--- host_call: The call in which it waited, or else the innermost operator or call that it was in.
--- before: The name of the activity that it follows. NULL where the first step opens with it.
--- after: The name of the activity that ended it. NULL where the start or end of the steps did.
--- host_s: How much of it passed until the host had launched that activity, s.
--- module: The module that the host was in while it was late.
--- source_line: The line that it was in then, which for a synchronisation is the one that waited.
--- key: run, path, device, start_s
CREATE OR REPLACE VIEW timeline_gaps AS FROM _timeline_gaps(NULL::VARCHAR[], _asked_step(NULL));

--- One row is a part of a gap with one cause, range and call. start_s is that of the gap.
--- in_steps: False before the first step and after the last.
--- idle_s: How much of the gap it has, s.
--- source_line: The line that the host was in while it was late, or for a synchronisation the one that waited.
--- key: run, path, device, start_s, cause, host_range, host_call
CREATE OR REPLACE VIEW timeline_gap_parts AS FROM _timeline_gap_parts(NULL::VARCHAR[], _asked_step(NULL));
