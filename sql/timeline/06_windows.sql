-- The stretch of a GPU's time that each step gets. docs/timeline-rules.md explains the rules.

-- One row is a step on a GPU: from the end of the step before to the end of its own last activity. place counts a GPU's
-- windows from 1, and flaw is as in timeline_steps. A trace with no steps is step 1. A GPU that has no work in its
-- trace's steps has one window with no step.
CREATE OR REPLACE MACRO _derive_step_windows(runs_, step_ := NULL) AS TABLE
WITH activities AS MATERIALIZED (
    SELECT file_id, device, process, thread, start_ns, end_ns, launched_ns, step_start_ns, step_end_ns,
           CASE WHEN file_id IN (SELECT file_id FROM _steps(runs_, step_)) THEN step ELSE 1 END AS step
    FROM _sound_activities(runs_) LEFT JOIN _calls(runs_, step_) USING (file_id, process, correlation)
), steps AS MATERIALIZED (
    SELECT file_id, device, step, count(*) AS activities, min(start_ns) AS first_ns, max(end_ns) AS last_ns,
           min(step_start_ns) AS opened_ns, max(step_end_ns) AS closed_ns, min(launched_ns) AS launched_ns,
           coalesce(arg_min(process, launched_ns), min(process)) AS process, arg_min(thread, launched_ns) AS thread
    FROM activities GROUP BY file_id, device, step
    HAVING step IS NOT NULL
        OR (file_id, device) NOT IN (SELECT (file_id, device) FROM activities WHERE step IS NOT NULL)
), earlier_work AS (
    SELECT file_id, device, max(end_ns) AS earlier_ns
    FROM activities
    JOIN (SELECT file_id, device, min(first_ns) AS first_ns FROM steps GROUP BY ALL) USING (file_id, device)
    WHERE step IS NULL AND start_ns < first_ns GROUP BY file_id, device
), served AS (
    SELECT file_id, start_ns AS opened_ns, min(phase) AS phase, min(tokens) AS tokens
    FROM _steps(runs_, step_) WHERE is_served GROUP BY file_id, start_ns
), ended AS (
    SELECT *, row_number() OVER in_order AS place, count(*) OVER own AS places,
           -- A lone step has no next one to take the host's work at its end.
           CASE WHEN places = 1 AND closed_ns - last_ns > (closed_ns - opened_ns) / 4 THEN closed_ns
                ELSE max(last_ns) OVER in_order END AS to_ns,
           -- Where the first activity was long in the queue, the GPU ran earlier work that the trace may not hold.
           CASE WHEN first_ns - launched_ns > greatest(1e6, launched_ns - opened_ns) THEN first_ns
                -- A server's profile begins with its step, and the profiler's own start must not spoil the only one.
                WHEN places = 1 AND phase IS NOT NULL THEN first_ns
                ELSE least(first_ns, greatest(opened_ns, earlier_ns)) END AS earliest_ns
    FROM steps LEFT JOIN earlier_work USING (file_id, device) LEFT JOIN served USING (file_id, opened_ns)
    WINDOW own AS (PARTITION BY file_id, device), in_order AS (PARTITION BY file_id, device ORDER BY step)
), windows AS MATERIALIZED (
    SELECT *, lag(to_ns) OVER (PARTITION BY file_id, device ORDER BY place) AS previous_ns,
           -- A server that has no requests waits for one, which is no part of the step that then comes.
           CASE WHEN phase IS NOT NULL AND opened_ns - previous_ns > CASE phase WHEN 'prefill' THEN 1e7 ELSE 1e9 END
                THEN earliest_ns ELSE coalesce(previous_ns, earliest_ns) END AS from_ns,
           coalesce(phase, '') AS alike
    FROM ended
), later_steps AS (
    -- A step opens with a wait, and lags its range on the host.
    SELECT file_id, device, alike, median(greatest(first_ns - from_ns, 0)) AS usual_wait_ns,
           median(from_ns - opened_ns) AS usual_lag_ns, 0.05 * median(to_ns - from_ns) AS tolerance_ns,
           min(activities) FILTER (place < places) AS fewest_activities
    FROM windows WHERE place > 1 GROUP BY file_id, device, alike
)
SELECT run, file_id, device, step, place, from_ns, to_ns, process, thread, phase, tokens,
       CASE WHEN place IN (1, places) AND activities < 0.75 * fewest_activities THEN 'cut short'
            WHEN place > 1 OR abs(usual_lag_ns) <= tolerance_ns THEN NULL
            WHEN first_ns - from_ns < usual_wait_ns - tolerance_ns THEN 'cut short'
            WHEN first_ns - from_ns > usual_wait_ns + tolerance_ns AND usual_lag_ns > 0 THEN 'starts early' END AS flaw
FROM windows LEFT JOIN later_steps USING (file_id, device, alike) JOIN _trace_files(runs_) USING (file_id);

CREATE TABLE IF NOT EXISTS _step_windows AS FROM _derive_step_windows(NULL) LIMIT 0;

CREATE OR REPLACE MACRO _windows(runs_, step_) AS TABLE
WITH found_windows AS (FROM _derive_step_windows(runs_, step_ := step_))
SELECT * EXCLUDE (run) FROM query_table(CASE WHEN step_ IS NULL THEN '_step_windows' ELSE 'found_windows' END)
WHERE _among(run, runs_);

-- One row is a GPU in a trace, from the start of its first step to the end of its last.
CREATE OR REPLACE MACRO _step_stretches(runs_, step_) AS TABLE
SELECT file_id, device, min(from_ns) AS from_ns, max(to_ns) AS to_ns
FROM _windows(runs_, step_) GROUP BY file_id, device;
