-- Stage 1: from stored cases to a point for each case and measurement.
-- The stages can make many comparisons at once. Each is a batch, and has ids and pools of its own.

-- One row is a part of a case in one measurement of a run. id stands for the case, and pool for the cases that are like
-- it. Renames apply to all but the new side; and to that too, where only they give its subject a match.
-- matched_ has the rows of _matched_parts.
CREATE OR REPLACE MACRO _compared_parts(matched_, base_, new_, renames_, text_, metrics_) AS TABLE
WITH places AS MATERIALIZED (
    SELECT stored_as, run AS owner, sequence, measurement, list_contains(new_, run) AS is_new,
           list_contains(base_, run) AS in_base
    FROM run_measurements JOIN _run_order USING (run)
), parts AS NOT MATERIALIZED (
    -- A kernel's total goes with its durations.
    SELECT *, _renamed(subject, renames_) AS renamed FROM query_table(matched_) JOIN places ON run = stored_as
    WHERE _among(CASE WHEN mix IS NULL THEN metric ELSE 'duration' END, metrics_)
), old_names AS (
    SELECT renamed FROM parts WHERE NOT is_new
), renamed_parts AS (
    SELECT * REPLACE (CASE WHEN is_new AND (subject IN (FROM old_names) OR renamed NOT IN (FROM old_names))
                           THEN subject ELSE renamed END AS subject)
    FROM parts
)
SELECT 0 AS batch, hash(family, subject, metric, unit) AS id, hash(family, metric, unit) AS pool, owner AS run,
       sequence, measurement, is_new, in_base, family, subject, metric, unit, better, label,
       parameter_names, parameter_values, samples, n, mean, median, stddev, log_centre, whole, mix
FROM query_table(CASE WHEN len(renames_) > 0 THEN 'renamed_parts' ELSE 'parts' END)
WHERE _passes(subject, label, metric, text_, NULL::VARCHAR[]);

-- One row is a case in one measurement. y is a logarithm, unless the case is part of a whole, or some value is zero or
-- below. Every trace has a step, whichever program it ran, so trace_step_s gives that step's time.
CREATE OR REPLACE MACRO _case_points(parts_) AS TABLE
WITH points AS (
    SELECT batch, id, pool, sequence, measurement, is_new, in_base, avg(log_centre) AS log_centre,
           avg(coalesce(mean, median)) AS centre, count(log_centre) = count(*) AS is_positive,
           avg(coalesce(whole, mean)) FILTER (family = 'timeline') AS trace_step_s
    FROM query_table(parts_) GROUP BY batch, id, pool, sequence, measurement, is_new, in_base
)
SELECT batch, id, sequence, measurement, is_new, in_base, trace_step_s,
       bool_and(is_positive) OVER (PARTITION BY id) AS in_logs, CASE WHEN in_logs THEN pool ELSE id END AS pool,
       CASE WHEN in_logs THEN log_centre ELSE centre END AS y
FROM points;

-- Those points without the earlier traces of other programs, which are no repeats of the base.
-- own_y is set only by _level_points.
CREATE OR REPLACE MACRO _repeat_points(points_) AS TABLE
SELECT id, pool, sequence, measurement, is_new, in_base, in_logs, y, NULL::DOUBLE AS own_y FROM query_table(points_)
QUALIFY is_new OR in_base OR coalesce(
    abs(trace_step_s / arg_max(trace_step_s, sequence) FILTER (in_base) OVER (PARTITION BY id) - 1)
        <= {{same_program}}, true);
