-- What is wrong with a trace, and which of its steps still count.

-- One row is a window, with doubt_ns: how much of its time may be due to damage. Of that, overrun_ns counts as busy.
-- is_gutted says that its trace lost a fifth of all launches, after which nothing in it is to be believed.
CREATE OR REPLACE MACRO _judged_windows(runs_, step_) AS TABLE
WITH windows AS MATERIALIZED (
    FROM _windows(runs_, step_)
), doubts AS (
    SELECT file_id, device, place, doubt_ns, 0 AS overrun_ns FROM _gaps(runs_, step_) WHERE doubt_ns > 0
    UNION ALL
    SELECT file_id, device, place, sound_end_ns - start_ns, sound_end_ns - start_ns
    FROM _overruns JOIN windows USING (file_id, device) WHERE start_ns >= from_ns AND start_ns < to_ns
), doubted AS (
    SELECT file_id, device, place, sum(doubt_ns)::BIGINT AS doubt_ns, sum(overrun_ns)::BIGINT AS overrun_ns
    FROM doubts GROUP BY file_id, device, place
), launched AS MATERIALIZED (
    SELECT file_id, step, count(*) AS launches, count(*) FILTER (is_lost) AS lost FROM _calls(runs_, step_) GROUP BY ALL
), losses AS (
    SELECT file_id, sum(lost) / sum(launches) AS lost_share, count(step) > 0 AS has_steps FROM launched GROUP BY file_id
)
SELECT file_id, device, step, place, from_ns, to_ns, phase, tokens, coalesce(doubt_ns, 0) AS doubt_ns,
       coalesce(overrun_ns, 0) AS overrun_ns, windows.flaw IS NULL AS is_whole,
       coalesce(lost_share >= 0.2, false) AS is_gutted,
       CASE WHEN is_gutted OR doubt_ns > {{margin}} * (to_ns - from_ns)
              OR CASE WHEN has_steps THEN lost / launches ELSE lost_share END > {{margin}} THEN 'damaged'
            ELSE windows.flaw END AS flaw
FROM windows LEFT JOIN doubted USING (file_id, device, place) LEFT JOIN launched USING (file_id, step)
LEFT JOIN losses USING (file_id);

CREATE OR REPLACE MACRO _timeline_damage(runs_) AS TABLE
WITH untimed AS (
    SELECT file_id, count(*) AS events FROM _gpu_activities JOIN _trace_gpus(runs_) USING (file_id, device)
    WHERE start_ns < origin_ns GROUP BY file_id
), found AS (
    SELECT file_id, 'untimed' AS damage, events, NULL::BIGINT AS out_of, NULL::DOUBLE AS duration_s FROM untimed
    UNION ALL
    SELECT file_id, 'overrun', count(*), NULL, sum(end_ns - sound_end_ns) / 1e9
    FROM _overruns WHERE _among(run, runs_) GROUP BY file_id
    UNION ALL
    SELECT file_id, 'dropped', count(*) FILTER (is_dropped), count(*), NULL FROM _calls(runs_, NULL) GROUP BY file_id
    UNION ALL
    SELECT file_id, 'overhead', count(*), NULL, sum(end_ns - start_ns) / 1e9
    FROM _background_ranges SEMI JOIN _trace_gpus(runs_) USING (file_id) WHERE kind = 'overhead' GROUP BY file_id
)
SELECT run, path, damage, events, out_of, duration_s FROM found JOIN _trace_files(runs_) USING (file_id)
WHERE events > 0;

--- One row is a kind of damage in a trace.
--- path: The trace's file.
--- damage: untimed (activities that have no time, and are left out), overrun (kernels that run over the next of their
---   stream, and are cut short), dropped (launches that have no kernel) or overhead (the profiler's own work).
--- events: How many activities, launches or stretches of overhead that concerns.
--- out_of: For dropped, the number of all launches.
--- duration_s: The time that was cut off, or that the overhead took, s.
--- key: run, path, damage
CREATE OR REPLACE VIEW timeline_damage AS FROM _timeline_damage(NULL::VARCHAR[]);

-- One row is a kind of damage in a run, in words. They are here, as an ingest stores them among its notices.
CREATE OR REPLACE MACRO _damage_remarks(runs_) AS TABLE
WITH summed AS (
    SELECT run, damage, sum(events) AS events, sum(out_of) AS out_of, round(1e3 * sum(duration_s), 3) AS milliseconds,
           CASE WHEN count(*) > 1 THEN format('in {:,} traces', count(*)) ELSE 'in ' || min(path) END AS place
    FROM _timeline_damage(runs_) GROUP BY run, damage
)
SELECT run, place || ', ' || CASE damage
    WHEN 'untimed' THEN format('the profiler could not time {:,} of the kernels and copies. They are left out', events)
    WHEN 'overrun' THEN format('the duration of {:,} of the kernels runs over the next kernels of its stream. '
                               || 'It is cut off where they start, by {:,} ms in all', events, milliseconds)
    WHEN 'dropped' THEN format('{:,} of {:,} launches have no kernel, as the profiler dropped its record '
                               || 'or stopped before it ran', events, out_of)
    ELSE format('the profiler''s own overhead takes {:,} ms', milliseconds) END AS message
FROM summed;
