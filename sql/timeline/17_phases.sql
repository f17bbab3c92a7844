-- The steps of an inference server, by phase.

-- The steps with no flaw; or in a run that has none, the whole ones.
CREATE OR REPLACE MACRO _counted_windows(runs_, step_) AS TABLE
SELECT w.* FROM _judged_windows(runs_, step_) w JOIN _trace_files(runs_) USING (file_id)
WHERE step IS NOT NULL AND to_ns > from_ns AND is_whole
QUALIFY (flaw IS NULL) = bool_or(flaw IS NULL) OVER (PARTITION BY run);

CREATE OR REPLACE MACRO _timeline_phases(runs_, step_) AS TABLE
WITH covered AS (
    FROM _covered_activities(runs_)
), windows AS MATERIALIZED (
    FROM _counted_windows(runs_, step_) WHERE phase IS NOT NULL
), steps AS MATERIALIZED (
    FROM _window_splits('covered', 'windows') JOIN _trace_gpus(runs_) USING (file_id, device)
), losses AS (
    SELECT run, phase, unnest(['communication', 'copy']) AS cause,
           unnest([exposed_communication_s, exposed_copy_s]) AS lost_s
    FROM steps
    UNION ALL
    SELECT run, phase, unnest([host_cause, later_cause]), unnest([ready_ns - g.start_ns, g.end_ns - ready_ns]) / 1e9
    FROM _gaps(runs_, step_) g JOIN steps USING (file_id, device, place)
), causes AS (
    SELECT run, phase, cause, fsum(lost_s) AS lost_s FROM losses GROUP BY run, phase, cause
), largest AS (
    SELECT run, phase, arg_max(cause, (lost_s, cause)) AS cause FROM causes GROUP BY run, phase
)
SELECT run, phase, count(DISTINCT (cycle, step)) AS steps, avg(tokens) AS tokens, avg(duration_s) AS duration_s,
       fsum(duration_s) FILTER (tokens > 0) / sum(tokens) FILTER (tokens > 0) AS token_s,
       avg(compute_s) AS compute_s, avg(exposed_communication_s) AS exposed_communication_s,
       avg(exposed_copy_s) AS exposed_copy_s, avg(idle_s) AS idle_s,
       CASE WHEN bool_or(flaw IS NOT NULL) THEN NULL
            WHEN fsum(compute_s) >= 0.8 * fsum(duration_s) THEN 'compute' ELSE min(cause) END AS limited_by
FROM steps JOIN largest USING (run, phase) GROUP BY run, phase;

--- One row is a phase of an inference server's steps. Its columns are means over the GPUs and over the steps that have
--- no flaw, and those up to idle_s are as in timeline_steps.
--- steps: How many such steps there are.
--- tokens: The tokens of one of them.
--- duration_s: The time of one of them, s.
--- idle_s: The time in which the GPU did nothing, s.
--- token_s: Their time over their tokens, s.
--- limited_by: compute, where that fills four fifths of their time. Otherwise the largest of the rest, as in
---   timeline_summary. NULL where all steps are damaged.
--- key: run, phase
CREATE OR REPLACE VIEW timeline_phases AS FROM _timeline_phases(NULL::VARCHAR[], _asked_step(NULL));
