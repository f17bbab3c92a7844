-- One row is a step on a GPU that has no flaw, with its split. CSV traces have no host, and so no steps.
CREATE OR REPLACE MACRO _derive_sampled_steps(runs_, step_ := NULL) AS TABLE
WITH covered AS (FROM _covered_activities(runs_)),
     windows AS MATERIALIZED (FROM _judged_windows(runs_, step_) WHERE step IS NOT NULL AND flaw IS NULL)
SELECT run, file_id, device, step, phase, tokens, duration_s, compute_s, exposed_communication_s, exposed_copy_s, idle_s
FROM _window_splits('covered', 'windows') JOIN _files USING (file_id) WHERE family = 'timeline';

CREATE TABLE IF NOT EXISTS _sampled_steps AS FROM _derive_sampled_steps(NULL) LIMIT 0;

-- A step's time and its four parts, with a sample for each of those steps: the mean over the run's GPUs.
-- whole is the step's time, of which the margin of a part is taken. Each phase of inference is a subject of its own.
-- The peak of memory is one value: that of the GPU that needs most, in whichever step.
CREATE OR REPLACE MACRO _derive_timeline_cases(runs_, step_ := NULL) AS TABLE
WITH found_samples AS (
    FROM _derive_sampled_steps(runs_, step_ := step_)
), gpu_steps AS (
    -- A GPU's traces may each number their steps anew.
    SELECT *, row_number() OVER (PARTITION BY run, gpu, step ORDER BY cycle) AS occurrence
    FROM query_table(CASE WHEN step_ IS NULL THEN '_sampled_steps' ELSE 'found_samples' END)
    JOIN _trace_gpus(runs_) USING (run, file_id, device)
), steps AS (
    SELECT run, occurrence, step, phase, avg(duration_s) AS duration_s, avg(compute_s) AS compute_s,
           avg(idle_s) AS idle_s, avg(exposed_communication_s) AS communication_s, avg(exposed_copy_s) AS copy_s,
           avg(duration_s / nullif(tokens, 0)) AS token_s
    FROM gpu_steps GROUP BY run, occurrence, step, phase
), shares AS (
    SELECT run, occurrence, step, concat_ws(' ', phase, 'step') AS subject, duration_s,
           unnest(['time', 'time per token', 'compute', 'exposed communication', 'exposed copy', 'idle']) AS metric,
           unnest([duration_s, token_s, compute_s, communication_s, copy_s, idle_s]) AS value
    FROM steps
), sampled AS (
    SELECT run, 'timeline' AS family, subject, metric, 's' AS unit, 'lower' AS better,
           list(value ORDER BY occurrence, step) AS samples,
           CASE WHEN metric NOT IN ('time', 'time per token') THEN avg(duration_s) END AS whole
    FROM shares WHERE value IS NOT NULL GROUP BY run, subject, metric
    UNION ALL
    SELECT run, 'timeline', 'memory', 'peak allocated', 'byte', 'lower', [max(allocated_bytes)::DOUBLE], NULL
    FROM _memory_peaks(runs_) GROUP BY run
)
FROM _summarised_parts('sampled');

CREATE TABLE IF NOT EXISTS _timeline_cases AS FROM _derive_timeline_cases(NULL) LIMIT 0;

CREATE OR REPLACE MACRO _step_cases(runs_, step_) AS TABLE
WITH found_cases AS (FROM _derive_timeline_cases(runs_, step_ := step_))
FROM query_table(CASE WHEN step_ IS NULL THEN '_timeline_cases' ELSE 'found_cases' END);
