-- A step's time and its four parts, with a sample for each step that has no flaw: the mean over the run's GPUs.
-- whole is the step's time, of which the margin of a part is taken. CSV traces have no host, and so no steps.
CREATE OR REPLACE MACRO _derive_timeline_cases(runs_, step_ := NULL) AS TABLE
WITH gpu_steps AS (
    -- A GPU's traces may each number their steps anew.
    SELECT *, row_number() OVER (PARTITION BY run, gpu, step ORDER BY cycle) AS occurrence
    FROM _timeline_steps(runs_, step_) SEMI JOIN (FROM _files WHERE family = 'timeline') USING (run, path)
), steps AS (
    SELECT run, occurrence, step, avg(duration_s) AS duration_s, avg(compute_s) AS compute_s, avg(idle_s) AS idle_s,
           avg(exposed_communication_s) AS communication_s, avg(exposed_copy_s) AS copy_s
    FROM gpu_steps WHERE duration_s > 0 AND flaw IS NULL GROUP BY run, occurrence, step
), shares AS (
    SELECT run, occurrence, step, duration_s,
           unnest(['time', 'compute', 'exposed communication', 'exposed copy', 'idle']) AS metric,
           unnest([duration_s, compute_s, communication_s, copy_s, idle_s]) AS value
    FROM steps
), sampled AS (
    SELECT run, 'timeline' AS family, 'step' AS subject, metric, 's' AS unit, 'lower' AS better,
           list(value ORDER BY occurrence, step) AS samples, CASE WHEN metric <> 'time' THEN avg(duration_s) END AS whole
    FROM shares GROUP BY run, metric
)
FROM _summarised_parts('sampled');

CREATE TABLE IF NOT EXISTS _timeline_cases AS FROM _derive_timeline_cases(NULL) LIMIT 0;

CREATE OR REPLACE MACRO _step_cases(runs_, step_) AS TABLE
WITH found_cases AS (FROM _derive_timeline_cases(runs_, step_ := step_))
FROM query_table(CASE WHEN step_ IS NULL THEN '_timeline_cases' ELSE 'found_cases' END);
