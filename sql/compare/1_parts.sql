-- What a comparison is made from. A macro's parameter that stands in query_table() names an earlier step.

-- The runs that show how the base's machine drifts: the latest of that machine and branch, besides the two sides.
CREATE OR REPLACE MACRO _earlier_runs(base_, new_, families_) AS TABLE
WITH placed AS (
    SELECT run, sequence, families, machine, coalesce(labels['branch'], '') AS branch
    FROM runs JOIN run_machines USING (run)
), sides AS (
    SELECT arg_max(machine, sequence) FILTER (list_contains(base_, run)) AS machine,
           arg_max(branch, sequence) FILTER (list_contains(base_, run)) AS branch,
           flatten(list(families)) AS compared, max(sequence) AS newest
    FROM placed WHERE list_contains(base_ || new_, run)
), candidates AS (
    SELECT run, sequence, unnest(list_intersect(families, compared)) AS family
    FROM placed JOIN sides USING (machine, branch)
    WHERE sequence <= newest AND NOT list_contains(new_, run)
), latest AS (
    FROM candidates WHERE family <> 'shaders' AND _among(family, families_)
    QUALIFY row_number() OVER (PARTITION BY family ORDER BY sequence DESC) <= {{drift_runs}}
)
SELECT DISTINCT run, sequence FROM latest WHERE NOT list_contains(base_, run);

CREATE OR REPLACE MACRO _kernel_of(subject_) AS regexp_replace(subject_, ' (grid|block)=\([\d, ]*\)', '', 'g');

-- Each kernel's time over all its launches, as a summary whose standard error is that of the total.
-- mix stands for its shapes and how often each ran.
CREATE OR REPLACE MACRO _kernel_totals(parts_) AS TABLE
WITH shapes AS (
    SELECT run, subject, any_value(parameter_values) AS parameter_values, sum(summary.n) AS launches,
           sum(summary.n * summary.mean) AS total, sum(summary.n * pow(summary.stddev, 2)) AS variance
    FROM query_table(parts_) WHERE family = 'kernels' GROUP BY run, subject
)
SELECT run, 'kernels' AS family, _kernel_of(shapes.subject) AS subject, 'total time' AS metric, 's' AS unit,
       'lower' AS better, min(parameter_values[1]) AS label,
       ['kernel', 'tool'] AS parameter_names, min(parameter_values[:2]) AS parameter_values,
       {'n': sum(launches)::BIGINT, 'mean': sum(total), 'median': NULL::DOUBLE,
        'stddev': CASE WHEN max(launches) > 1 THEN sqrt(sum(launches) * sum(variance)) END} AS summary,
       bit_xor(hash(shapes.subject, launches)) AS mix
FROM shapes GROUP BY run, _kernel_of(shapes.subject);

-- The logarithm that stands for a part in its run. From five samples it leaves out the tenth at each end.
CREATE OR REPLACE MACRO _log_centre(samples_, summary_) AS CASE
    WHEN list_min(samples_) <= 0 OR coalesce(summary_.mean, summary_.median) <= 0 THEN NULL
    WHEN len(samples_) >= 5 THEN list_avg(list_transform(
        list_sort(samples_)[greatest(1, len(samples_) // 10) + 1:-greatest(1, len(samples_) // 10) - 1],
        lambda value_: ln(value_)))
    ELSE coalesce(list_avg(list_transform(samples_, lambda value_: ln(value_))),
                  ln(coalesce(summary_.mean, summary_.median))) END;

-- One row is a part of a case in one run. id stands for the case, and pool for the cases that are like it.
-- Renames apply to all but the new side; and to that too, where only they give its subject a match.
CREATE OR REPLACE MACRO _compared_parts(runs_, new_, renames_, families_, text_, metrics_) AS TABLE
WITH measured AS MATERIALIZED (
    SELECT * EXCLUDE (n, mean, median, stddev),
           CASE WHEN samples IS NULL THEN {'n': n, 'mean': mean, 'median': median, 'stddev': stddev}
                ELSE {'n': len(samples), 'mean': list_avg(samples), 'median': NULL,
                      'stddev': coalesce(list_stddev_samp(samples), 0)} END AS summary
    FROM _case_parts(runs_, families_) WHERE _among(metric, metrics_)
), parts AS NOT MATERIALIZED (
    SELECT *, list_contains(new_, run) AS is_new, _renamed(subject, renames_) AS renamed
    FROM (FROM measured UNION ALL BY NAME FROM _kernel_totals('measured'))
), old_names AS (
    SELECT renamed FROM parts WHERE len(renames_) > 0 AND NOT is_new
), named AS (
    SELECT * EXCLUDE (subject, renamed, label), subject AS written, coalesce(label, subject) AS label,
           CASE WHEN is_new AND (subject IN (FROM old_names) OR renamed NOT IN (FROM old_names)) THEN subject
                ELSE renamed END AS subject
    FROM parts
)
SELECT named.*, sequence, hash(family, subject, metric, unit) AS id, hash(family, metric, unit) AS pool,
       CASE WHEN whole IS NULL THEN _log_centre(samples, summary) END AS log_centre
FROM named JOIN (SELECT run, sequence FROM runs) USING (run)
WHERE _passes(subject, label, metric, text_, NULL::VARCHAR[]);

-- One row is a case in one run. y is a logarithm, unless the case is part of a whole, or some value is zero or below.
CREATE OR REPLACE MACRO _case_points(parts_) AS TABLE
WITH points AS (
    SELECT id, pool, sequence, is_new, any_value(run) AS run, avg(log_centre) AS log_centre,
           avg(coalesce(summary.mean, summary.median)) AS centre, count(log_centre) = count(*) AS is_positive
    FROM query_table(parts_) GROUP BY id, pool, sequence, is_new
), scales AS (
    SELECT id, bool_and(is_positive) AS in_logs FROM points GROUP BY id
)
SELECT id, CASE WHEN in_logs THEN pool ELSE id END AS pool, run, sequence, is_new, in_logs,
       CASE WHEN in_logs THEN log_centre ELSE centre END AS y
FROM points JOIN scales USING (id);

-- Every trace has a step, whichever program it ran. So an earlier one counts as a repeat of the base, from which drift
-- is learned, only where its step is within a tenth of the base's. One row is a case in a run that is no repeat.
CREATE OR REPLACE MACRO _other_programs(parts_, base_) AS TABLE
WITH steps AS (
    SELECT id, sequence, run, is_new, coalesce(whole, summary.mean) AS step_s
    FROM query_table(parts_) WHERE family = 'timeline'
), base AS (
    SELECT arg_max(step_s, sequence) AS base_s FROM steps WHERE list_contains(base_, run)
)
SELECT id, sequence FROM steps, base
WHERE NOT is_new AND NOT list_contains(base_, run) AND abs(step_s - base_s) > 0.1 * base_s;
