-- Stage 7: from findings to the rows that people see.

-- Undoes the rounding of exp(ln(x)).
CREATE OR REPLACE MACRO _unlogged(value_, in_logs_) AS
CASE WHEN in_logs_ THEN printf('%.13g', exp(value_))::DOUBLE ELSE value_ END;

CREATE OR REPLACE MACRO _ratio_at(step_, base_, in_logs_) AS
CASE WHEN in_logs_ THEN exp(least(step_, 700)) WHEN base_ > 0 THEN 1 + step_ / base_ END + 0 * step_;

CREATE OR REPLACE MACRO _verdict(finding_, better_) AS
CASE WHEN finding_ IN ('worse', 'better') AND better_ IS NULL THEN 'changed' ELSE finding_ END;

-- One row is a subject that failed or was skipped in a measurement of the new side. is_new_failure says that it did not
-- fail before. One more row says that some trace has no step that counts, and so no cases. stored_ is as in _compare.
CREATE OR REPLACE MACRO _new_failures(matches_, stored_, new_, step_) AS TABLE
WITH failures AS (
    SELECT family, coalesce(matched, subject) AS subject, failed, message, list_contains(new_, m.run) AS is_new
    FROM (FROM _failures WHERE _among(run, stored_)) f JOIN run_measurements m ON f.run = stored_as
    LEFT JOIN query_table(matches_) USING (file_id, subject)
)
SELECT family, subject, bool_or(failed) FILTER (is_new) AS fails,
       bool_or(failed) FILTER (NOT is_new) IS NOT true AS is_new_failure, min(message) FILTER (is_new) AS failure,
       false AS lacks_sound_steps
FROM failures GROUP BY family, subject
UNION ALL
SELECT 'timeline', 'step', NULL, NULL, NULL, true
FROM _files ANTI JOIN (FROM _step_cases(stored_, step_) WHERE metric = 'time') USING (run)
WHERE family = 'timeline' AND _among(run, stored_) HAVING count(*) > 0;

-- One row is a case with the columns of compare_runs, but for is_primary and unseen, and with what those go by.
-- long_gone says that the base's latest run of its family did not have it either. measured has several new values.
CREATE OR REPLACE MACRO _verdicts(cases_, weighed_, failures_, alpha_) AS TABLE
WITH judged AS (
    SELECT batch, id, family, subject, metric, unit, better, label, parameters, in_logs, margin, rule, is_total,
           unlike_profiles, base.n AS base_n, new.n AS new_n, fails, failure, w.* EXCLUDE (id, finding),
           coalesce(whole, abs(estimate.base)) AS scale,
           (new.centre - base.centre) * CASE WHEN family = 'kernels' AND NOT is_total THEN new.n / new.runs ELSE 1 END
               AS growth,
           new IS NULL AS is_removed,
           new IS NULL AND last_seen < max(last_seen) OVER (PARTITION BY batch, family) AS long_gone,
           -- A server that turns requests away answers the others sooner.
           metric <> 'failed_requests'
               AND bool_or(metric = 'failed_requests' AND new.centre > coalesce(base.centre, 0)
                           AND (base IS NULL OR finding <> 'same')) OVER (PARTITION BY batch, family, subject)
               IS true AS is_of_survivors,
           lacks_sound_steps IS true AND (base IS NULL OR new IS NULL) AS is_withheld,
           CASE WHEN is_withheld THEN 'undecided'
                WHEN base IS NULL THEN 'added' WHEN fails AND (new IS NULL OR is_new_failure) THEN 'worse'
                WHEN new IS NULL THEN 'removed'
                WHEN unlike_profiles OR (is_of_survivors AND finding = 'better') THEN 'undecided'
                ELSE _verdict(finding, better) END AS verdict,
           -- The normal quantile that the verdict in sight must reach, about; a change must also pass the correction.
           CASE WHEN abs(estimate.step) > allowed THEN sqrt(2 * ln(greatest(tests, 1) / alpha_))
                ELSE {{interval_z}} END AS z
    FROM query_table(cases_) JOIN query_table(weighed_) w USING (id)
    LEFT JOIN query_table(failures_) USING (family, subject)
), sized AS (
    SELECT * REPLACE (
               verdict = 'undecided' AND better IS NOT NULL
                   AND (suspect OR (unlike_profiles AND worse_sign * estimate.step > 0 AND size > far)) AS suspect
           ), _ratio_at(estimate.step, estimate.base, in_logs) AS ratio,
           ceil(pow(z * estimate.se / nullif(abs(estimate.step) - allowed, 0), 2) * least(base_n, new_n) + z * z / 2)
               AS enough
    FROM judged
)
SELECT family, subject, metric, unit, base_n, new_n,
       _unlogged(estimate.base, in_logs) AS base, _unlogged(estimate.new, in_logs) AS new, ratio,
       _ratio_at(estimate.step - half_width, estimate.base, in_logs) AS ratio_low,
       _ratio_at(estimate.step + half_width, estimate.base, in_logs) AS ratio_high,
       q, verdict, better, label, trimmed, CASE WHEN unit = 's' THEN growth END AS time_lost_s, suspect,
       CASE WHEN fails AND verdict = 'worse' THEN concat_ws(': ', 'failed', nullif(failure, ''))
            WHEN is_withheld THEN 'no step is free of damage on one side'
            WHEN is_removed AND NOT fails THEN concat_ws(': ', 'skipped', nullif(failure, ''))
            WHEN long_gone THEN 'not in the latest base run either'
            WHEN verdict <> 'undecided' THEN NULL
            WHEN unlike_profiles THEN 'the profiles may cover different amounts of work'
            WHEN is_of_survivors THEN 'more requests failed, and this is of the others'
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
       _excuse(rule, ratio) AS excused, apart.samples AS samples_apart, apart.ratio AS ratio_apart,
       coalesce(len(measured), (NOT is_removed)::INT) AS measurements, parameters, batch, id,
       CASE WHEN len(measured) > 1 THEN [_unlogged(point_.y, in_logs) FOR point_ IN
           list_sort([{'measurement': each_.measurement, 'y': each_.y} FOR each_ IN measured])] END AS measured,
       -- Measuring again mends no failure, and changes no exact value.
       wants_more AND verdict NOT IN ('added', 'removed') AND fails IS NOT true AND NOT unlike_profiles
           AND family <> 'shaders' AS wants_more,
       worse_sign * estimate.step / nullif(far, 0) AS far_harms, is_far, is_of_survivors, is_total, long_gone,
       is_single, is_withheld
FROM sized;

-- Names for the time of a whole benchmark, by one clock or another.
CREATE OR REPLACE MACRO _is_clock(metric_) AS
regexp_full_match(lower(metric_), '((real|cpu|gpu|batch.gpu|wall|manual|run).?)?time|duration|elapsed');

-- Adds is_primary, unseen and remeasure. A benchmark's time by several clocks, and its rates, measure one thing, so one
-- row stands for them, but for any that moved far more or less than that. is_averaged goes by names alone.
CREATE OR REPLACE MACRO _counted_once(verdicts_) AS TABLE
WITH all_columns AS MATERIALIZED (
    FROM query_table(verdicts_)
), timed AS (
    -- Windows are slow to carry columns, so these have only what they need.
    SELECT id, hash(batch, family, subject) AS benchmark, family, metric, unit, verdict, excused, far_harms, is_far,
           is_total, long_gone, CASE WHEN family = 'kernels' THEN hash(batch, _kernel_of(subject)) END AS kernel,
           verdict IN ('worse', 'better', 'changed', 'removed') OR suspect AS stands_out,
           family <> 'timeline' AND unit = 's' AND (_is_clock(metric) OR count_if(unit = 's') OVER own = 1) AS is_time,
           -- A lone rate or percentile can go unjudged, where a time of its benchmark was judged.
           (unit = 's' OR unit LIKE '%/s') AND family <> 'timeline'
               AND bool_or(unit = 's' AND verdict IN ('same', 'better', 'worse')) OVER own AS time_was_judged,
           row_number() OVER (own ORDER BY unit <> 's', list_position(['real_time', 'gpu_time'], metric) NULLS LAST,
                                           metric, unit) AS preference
    FROM all_columns WINDOW own AS (PARTITION BY batch, family, subject)
), keyed AS (
    SELECT id, verdict, far_harms, is_far, is_total, kernel, stands_out, time_was_judged, preference,
           hash(benchmark, CASE WHEN is_time OR (bool_or(is_time) OVER (PARTITION BY benchmark)
                                                 AND (unit LIKE '%/s' OR metric = 'bandwidth_utilization'))
                                THEN '' ELSE metric END) AS thing,
           row_number() OVER (PARTITION BY benchmark
                              ORDER BY long_gone IS true, excused IS NOT NULL, verdict = 'added', NOT stands_out,
                                       is_far IS NOT true, verdict = 'undecided', preference) AS priority
    FROM timed
), ranked AS (
    SELECT id, time_was_judged,
           priority = min(priority) OVER (PARTITION BY thing, CASE WHEN stands_out THEN verdict END)
               AND stands_out >= bool_or(stands_out AND verdict <> 'removed') OVER alike AS leads,
           (stands_out OR is_far) AND abs(far_harms - arg_min(far_harms, priority) OVER alike) > 1 AS differs,
           preference = min(preference) FILTER (verdict NOT IN ('added', 'removed')) OVER alike AS is_preferred,
           bool_or(NOT is_total) OVER (PARTITION BY kernel, verdict) AS shapes_say_so,
           bool_or(is_total AND verdict <> 'undecided') OVER (PARTITION BY kernel) AS total_was_judged
    FROM keyed WINDOW alike AS (PARTITION BY thing)
), marked AS (
    SELECT *, (leads OR differs IS true) AND long_gone IS NOT true
                  AND NOT (is_total AND shapes_say_so AND NOT suspect) AS is_primary,
           long_gone IS NOT true AND CASE verdict
               WHEN 'removed' THEN NOT total_was_judged
               WHEN 'undecided' THEN is_withheld OR (better IS NOT NULL AND is_primary AND is_single
                                     AND NOT time_was_judged AND coalesce(drift_source, 'scatter') = 'scatter')
               ELSE false END AS unseen
    FROM all_columns JOIN ranked USING (id)
)
SELECT family, subject, metric, unit, base_n, new_n, base, new, ratio, ratio_low, ratio_high, q, verdict, better, label,
       trimmed, time_lost_s, suspect, reason, samples_needed, drift, detectable, drift_source, margin, shared, excused,
       samples_apart, ratio_apart, is_primary, unseen,
       better IS NOT NULL AND excused IS NULL AND (wants_more OR (unseen AND verdict = 'undecided')) AS remeasure,
       measurements, batch, parameters, measured, is_far,
       is_preferred AND NOT is_total AND NOT is_of_survivors AND (family <> 'timeline' OR metric = 'time')
           AS is_averaged
FROM marked;
