-- Steps on the host, and the windows that they get on each GPU. docs/timeline.md explains the rules.

CREATE OR REPLACE MACRO _is_profiler_step(name_) AS starts_with(name_, 'ProfilerStep#');

-- One row is a range that is a step. Of nested ones, the outermost counts.
CREATE OR REPLACE MACRO _step_ranges(runs_) AS TABLE
WITH ranges AS NOT MATERIALIZED (
    FROM _trace_ranges(runs_) WHERE kind <> 'call'
), patterns AS (
    SELECT file_id, step_pattern FROM _traces(runs_) WHERE step_pattern IS NOT NULL
), matching_names AS (
    -- A pattern that is no constant is compiled for each row, so it sees each name only once.
    FROM (SELECT DISTINCT file_id, kind, name, step_pattern FROM ranges JOIN patterns USING (file_id))
    WHERE regexp_matches(name, step_pattern)
    -- Operators count only where no annotation matches.
    QUALIFY kind = min(kind) OVER (PARTITION BY file_id)
), matching AS (
    FROM ranges SEMI JOIN matching_names USING (file_id, kind, name)
    UNION ALL
    FROM ranges ANTI JOIN patterns USING (file_id) WHERE kind = 'annotation' AND _is_profiler_step(name)
), outermost AS (
    SELECT file_id, process, thread, position, name, start_ns, end_ns,
           TRY_CAST(regexp_extract(name, '^ProfilerStep#(\d+)', 1) AS BIGINT) AS own_number
    FROM matching
    QUALIFY end_ns > coalesce(max(end_ns) OVER (
        PARTITION BY file_id, process, thread ORDER BY start_ns, end_ns DESC, position
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), end_ns - 1)
)
SELECT * EXCLUDE (own_number),
       CASE WHEN count(DISTINCT own_number) OVER own = count(*) OVER own THEN own_number
            ELSE row_number() OVER (own ORDER BY start_ns) END AS step
FROM outermost WINDOW own AS (PARTITION BY file_id, process, thread);

-- Adds the step in which each activity was launched. A thread with no steps of its own, such as that of the backward
-- pass, follows the one with the most. A trace with no steps is step 1.
CREATE OR REPLACE MACRO _with_steps(launched_, steps_) AS TABLE
WITH stepping AS (
    SELECT file_id, process, thread, count(*) AS steps FROM query_table(steps_) GROUP BY file_id, process, thread
), leading_threads AS (
    SELECT file_id, process, arg_max(thread, (steps, -thread)) AS leading_thread FROM stepping GROUP BY file_id, process
), followers AS (
    SELECT a.*, CASE WHEN steps IS NULL THEN leading_thread ELSE thread END AS followed,
           file_id IN (SELECT file_id FROM stepping) AS has_steps
    FROM query_table(launched_) a
    LEFT JOIN stepping USING (file_id, process, thread) LEFT JOIN leading_threads USING (file_id, process)
)
SELECT a.* EXCLUDE (followed, has_steps),
       CASE WHEN NOT has_steps THEN 1 WHEN a.launch_ns <= s.end_ns THEN s.step END AS step,
       CASE WHEN a.launch_ns <= s.end_ns THEN s.start_ns END AS step_start_ns
FROM followers a ASOF LEFT JOIN query_table(steps_) s
  ON a.file_id = s.file_id AND a.process = s.process AND a.followed = s.thread AND a.launch_ns >= s.start_ns;

-- One row is an activity, with its launch and its step.
CREATE OR REPLACE MACRO _stepped_activities(runs_) AS TABLE
WITH activities AS (FROM _trace_activities(runs_)),
     launched AS (FROM _with_launches('activities', runs_)),
     steps AS MATERIALIZED (FROM _step_ranges(runs_))
FROM _with_steps('launched', 'steps');

-- One row is a step on a GPU: from the end of the step before to the end of its own last activity.
CREATE OR REPLACE MACRO _step_windows(activities_) AS TABLE
WITH steps AS (
    SELECT file_id, device, step, least(min(step_start_ns), min(start_ns)) AS first_ns, max(end_ns) AS last_ns
    FROM query_table(activities_) WHERE step IS NOT NULL GROUP BY file_id, device, step
), ended AS (
    SELECT *, max(last_ns) OVER (PARTITION BY file_id, device ORDER BY step) AS to_ns FROM steps
)
SELECT file_id, device, step, row_number() OVER own AS place, coalesce(lag(to_ns) OVER own, first_ns) AS from_ns, to_ns
FROM ended WINDOW own AS (PARTITION BY file_id, device ORDER BY step);
