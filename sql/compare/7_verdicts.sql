-- Stage 6: from findings to the rows that people see.

-- Undoes the rounding of exp(ln(x)).
CREATE OR REPLACE MACRO _unlogged(value_, in_logs_) AS
CASE WHEN in_logs_ THEN printf('%.13g', exp(value_))::DOUBLE ELSE value_ END;

CREATE OR REPLACE MACRO _ratio_at(step_, base_, in_logs_) AS
CASE WHEN in_logs_ THEN exp(least(step_, 700)) WHEN base_ > 0 THEN 1 + step_ / base_ END + 0 * step_;

CREATE OR REPLACE MACRO _verdict(finding_, better_) AS
CASE WHEN finding_ IN ('worse', 'better') AND better_ IS NULL THEN 'changed' ELSE finding_ END;

-- One row is a subject that failed or was skipped on the new side. is_new_failure says that it did not fail before.
CREATE OR REPLACE MACRO _new_failures(matches_, base_, new_) AS TABLE
SELECT family, coalesce(matched, subject) AS subject, bool_or(failed) FILTER (list_contains(new_, run)) AS fails,
       bool_or(failed) FILTER (list_contains(base_, run)) IS NOT true AS is_new_failure,
       min(message) FILTER (list_contains(new_, run)) AS failure
FROM _failures LEFT JOIN query_table(matches_) USING (file_id, subject) WHERE _among(run, base_ || new_) GROUP BY 1, 2;

-- One row is a case with the columns of compare_runs, but for is_primary and unseen, and with what those go by.
-- long_gone says that the base's latest run of its family did not have it either.
CREATE OR REPLACE MACRO _verdicts(cases_, changes_, findings_, failures_, alpha_) AS TABLE
WITH judged AS (
    SELECT batch, family, subject, metric, unit, better, label, parameters, in_logs, margin, rule, is_total,
           unlike_profiles, base.n AS base_n, new.n AS new_n, widening, is_single, apart, fails, failure, f.* EXCLUDE (id, finding),
           coalesce(whole, abs(estimate.base)) AS scale,
           (new.centre - base.centre) * CASE WHEN family = 'kernels' AND NOT is_total THEN new.n / new.runs ELSE 1 END
               AS growth,
           new IS NULL AS is_removed,
           new IS NULL AND last_seen < max(last_seen) OVER (PARTITION BY batch, family) AS long_gone,
           CASE WHEN base IS NULL THEN 'added' WHEN fails AND (new IS NULL OR is_new_failure) THEN 'worse'
                WHEN new IS NULL THEN 'removed' WHEN unlike_profiles THEN 'undecided'
                ELSE _verdict(finding, better) END AS verdict,
           -- The normal quantile that the verdict in sight must reach, about; a change must also pass the correction.
           CASE WHEN abs(estimate.step) > allowed THEN sqrt(2 * ln(greatest(tests, 1) / alpha_))
                ELSE {{interval_z}} END AS z
    FROM query_table(cases_) JOIN (SELECT id, widening, is_single, apart FROM query_table(changes_)) USING (id)
    JOIN query_table(findings_) f USING (id) LEFT JOIN query_table(failures_) USING (family, subject)
), sized AS (
    SELECT *, _ratio_at(estimate.step, estimate.base, in_logs) AS ratio,
           ceil(pow(z * estimate.se / nullif(abs(estimate.step) - allowed, 0), 2) * least(base_n, new_n) + z * z / 2)
               AS enough
    FROM judged
)
SELECT family, subject, metric, unit, base_n, new_n,
       _unlogged(estimate.base, in_logs) AS base, _unlogged(estimate.new, in_logs) AS new, ratio,
       _ratio_at(estimate.step - half_width, estimate.base, in_logs) AS ratio_low,
       _ratio_at(estimate.step + half_width, estimate.base, in_logs) AS ratio_high,
       q, verdict, better, label, trimmed, CASE WHEN unit = 's' THEN growth END AS time_lost_s,
       verdict = 'undecided' AND better IS NOT NULL AND worse_sign * estimate.step > 0 AND (may_be_machine OR (
           size > _allowed({{suspect_margins}} * margin, scale, in_logs) AND (unlike_profiles OR is_beyond_drift)
       )) AS suspect,
       CASE WHEN fails AND verdict = 'worse' THEN concat_ws(': ', 'failed', nullif(failure, ''))
            WHEN is_removed AND NOT fails THEN concat_ws(': ', 'skipped', nullif(failure, ''))
            WHEN long_gone THEN 'not in the latest base run either'
            WHEN verdict <> 'undecided' THEN NULL
            WHEN unlike_profiles THEN 'the profiles may cover different amounts of work'
            WHEN doubt IS NOT NULL THEN doubt
            WHEN least(base_n, new_n) = 1 THEN 'one sample'
            WHEN estimate.se IS NULL THEN 'no deviation given'
            WHEN enough IS NULL OR enough > {{most_samples}} + base_n THEN 'too near the margin'
            ELSE 'too noisy' END AS reason,
       CASE reason WHEN 'one sample' THEN {{fewest_to_trim}}
                   WHEN 'too noisy' THEN greatest(enough, least(base_n, new_n) + 1)::BIGINT END AS samples_needed,
       drift_se / widening / CASE WHEN in_logs THEN 1 ELSE nullif(scale, 0) END AS drift,
       _ratio_at(smallest_found, scale, in_logs) - 1 AS detectable, drift_source, margin,
       shared AND verdict IN ('worse', 'better', 'changed') AS shared,
       CASE WHEN rule.gates = false THEN 'this metric does not gate'
            WHEN rule.accepted IS NOT NULL AND NOT coalesce(abs(ratio - 1) > rule.accepted_up_to, false)
                THEN 'accepted: ' || rule.accepted END AS excused,
       apart.samples AS samples_apart, apart.ratio AS ratio_apart, parameters, batch, is_total, long_gone, is_single
FROM sized;

-- Adds is_primary and unseen. One row of each benchmark is primary, so that its times and its rates count once.
CREATE OR REPLACE MACRO _counted_once(verdicts_) AS TABLE
WITH keyed AS (
    SELECT *, CASE WHEN family = 'kernels' THEN _kernel_of(subject) END AS kernel,
           CASE WHEN family = 'timeline' OR NOT (unit = 's' OR unit LIKE '%/s' OR metric = 'bandwidth_utilization')
                THEN metric END AS aspect,
           verdict IN ('worse', 'better', 'changed') OR suspect AS stands_out
    FROM query_table(verdicts_)
), ranked AS (
    SELECT *, row_number() OVER (
               PARTITION BY batch, family, subject, aspect, CASE WHEN stands_out THEN verdict END
               ORDER BY excused IS NOT NULL, verdict IN ('added', 'removed'), verdict = 'undecided', unit <> 's',
                        list_position(['real_time', 'gpu_time'], metric) NULLS LAST, metric, unit
           ) AS place,
           bool_or(stands_out) OVER (PARTITION BY batch, family, subject, aspect) AS some_stands_out,
           bool_or(NOT is_total) OVER (PARTITION BY batch, kernel, verdict) AS shapes_say_so,
           bool_or(is_total AND verdict <> 'undecided') OVER (PARTITION BY batch, kernel) AS total_was_judged
    FROM keyed
)
SELECT * EXCLUDE (kernel, aspect, stands_out, place, some_stands_out, shapes_say_so, total_was_judged,
                  is_total, long_gone, is_single),
       place = 1 AND stands_out = some_stands_out AND long_gone IS NOT true
           AND NOT (is_total AND shapes_say_so AND NOT suspect) AS is_primary,
       better IS NOT NULL AND long_gone IS NOT true AND CASE verdict
           WHEN 'removed' THEN NOT total_was_judged
           WHEN 'undecided' THEN is_primary AND is_single AND coalesce(drift_source, 'scatter') = 'scatter'
           ELSE false END AS unseen
FROM ranked;
