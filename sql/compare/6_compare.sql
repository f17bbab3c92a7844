-- compare_runs, put together from the steps before.

-- Undoes the rounding of exp(ln(x)).
CREATE OR REPLACE MACRO _unlogged(value_, in_logs_) AS
CASE WHEN in_logs_ THEN printf('%.13g', exp(value_))::DOUBLE ELSE value_ END;

CREATE OR REPLACE MACRO _ratio_at(step_, base_, in_logs_) AS
CASE WHEN in_logs_ THEN exp(least(step_, 700)) WHEN base_ > 0 THEN 1 + step_ / base_ END + 0 * step_;

-- Applies the settings' rules. A kernel's total is kept only where its shapes or launch counts differ, and it counts
-- only where its own launches or half of the kernels' show that both profiles cover the same work.
CREATE OR REPLACE MACRO _ruled(cases_, margin_, rules_) AS TABLE
WITH matched AS (
    SELECT *, _case_rule(rules_, family, subject, label, metric) AS rule,
           base_n / base_runs = new_n / new_runs AS same_count,
           avg(same_count::INT) FILTER (is_total) OVER () AS share_of_same_counts
    FROM query_table(cases_)
)
SELECT * REPLACE (coalesce(rule.better, better) AS better), coalesce(rule.margin, margin_) AS margin,
       CASE WHEN in_logs THEN ln(1 + margin) ELSE margin * coalesce(whole, abs(welch.base)) END AS allowed,
       CASE WHEN in_logs THEN ln(1 + 5 * margin) ELSE 5 * allowed END AS alarming,
       CASE WHEN coalesce(rule.better, better) = 'higher' THEN -1 ELSE 1 END AS worse_sign,
       is_total AND NOT same_count AND share_of_same_counts < 0.5 AS unlike_profiles
FROM matched
WHERE rule.ignored IS NOT true AND (NOT is_total OR (mix_differs AND NOT is_added AND NOT is_removed));

-- Adds what the new side's failures say of a case, and whether the base's latest run of its family still had it.
CREATE OR REPLACE MACRO _with_failures(cases_, base_, new_) AS TABLE
WITH failures AS (
    SELECT family, subject, bool_or(failed) FILTER (list_contains(new_, run)) AS fails,
           bool_or(failed) FILTER (list_contains(base_, run)) AS failed_before,
           min(message) FILTER (list_contains(new_, run)) AS failure
    FROM _case_failures(base_ || new_) GROUP BY family, subject
)
SELECT * REPLACE (CASE WHEN fails AND NOT is_added AND (is_removed OR failed_before IS NOT true) THEN 'worse'
                       ELSE verdict END AS verdict),
       is_removed AND last_seen < max(last_seen) OVER (PARTITION BY family) AS long_gone
FROM query_table(cases_) LEFT JOIN failures USING (family, subject);

CREATE OR REPLACE MACRO _explained(cases_, alpha_) AS TABLE
WITH sized AS (
    -- The normal quantile that the verdict in sight must reach, about; a change must also pass the correction.
    SELECT *, CASE WHEN abs(e.step) > allowed THEN sqrt(2 * ln(greatest(tests, 1) / alpha_)) ELSE 1.645 END AS z,
           ceil(pow(z * e.se / nullif(abs(e.step) - allowed, 0), 2) * least(base_n, new_n) + z * z / 2) AS enough,
           CASE WHEN family = 'kernels' AND NOT is_total THEN new_n / new_runs ELSE 1 END AS calls
    FROM query_table(cases_)
)
SELECT family, subject, metric, unit, base_n, new_n,
       _unlogged(e.base, in_logs) AS base, _unlogged(e.new, in_logs) AS new,
       _ratio_at(e.step, e.base, in_logs) AS ratio, _ratio_at(e.step - half, e.base, in_logs) AS ratio_low,
       _ratio_at(e.step + half, e.base, in_logs) AS ratio_high,
       least(q_worse, q_better, CASE WHEN shared THEN shift_p END) AS q, verdict, better, label, trimmed,
       CASE WHEN unit = 's' THEN plain_change * calls END AS time_lost_s,
       verdict = 'undecided' AND better IS NOT NULL AND worse_sign * e.step > 0 AND (in_doubtful_shift OR (
           size > alarming AND (drift_p IS NULL OR unlike_profiles OR plain_p < alpha_ / 25)
       )) AS suspect,
       CASE WHEN fails AND verdict = 'worse' THEN concat_ws(': ', 'failed', nullif(failure, ''))
            WHEN is_removed AND NOT fails THEN concat_ws(': ', 'skipped', nullif(failure, ''))
            WHEN long_gone THEN 'not in the latest base run either'
            WHEN verdict <> 'undecided' THEN NULL
            WHEN unlike_profiles THEN 'the profiles may cover different amounts of work'
            WHEN in_doubtful_shift THEN 'all cases moved, and the machine may have'
            WHEN spike > allowed AND plain_p < alpha_ THEN 'it has spiked like this before'
            WHEN NOT samples_count AND drift_source IN ('history', 'similar cases') THEN 'near the edge of its drift'
            WHEN least(base_n, new_n) = 1 THEN 'one sample'
            WHEN e.se IS NULL THEN 'no deviation given'
            WHEN drift_p > samples_p THEN 'near the edge of its drift'
            WHEN enough IS NULL OR enough > 10000 + base_n THEN 'too near the margin'
            ELSE 'too noisy' END AS reason,
       CASE reason WHEN 'one sample' THEN 5
                   WHEN 'too noisy' THEN greatest(enough, least(base_n, new_n) + 1)::BIGINT END AS samples_needed,
       CASE WHEN drift_source = 'scatter' THEN drift_se ELSE whole_se END / widening
           / CASE WHEN in_logs THEN 1 ELSE coalesce(whole, nullif(abs(e.base), 0)) END AS drift,
       _ratio_at(smallest_seen, coalesce(whole, abs(e.base)), in_logs) - 1 AS detectable,
       drift_source, margin,
       shared AND verdict IN ('worse', 'better', 'changed') AS shared,
       CASE WHEN rule.gates = false THEN 'this metric does not gate'
            WHEN rule.accepted IS NOT NULL AND NOT coalesce(abs(ratio - 1) > rule.accepted_up_to, false)
                THEN 'accepted: ' || rule.accepted END AS excused,
       apart.samples AS samples_apart, apart.ratio AS ratio_apart, parameters, is_total, long_gone, is_single
FROM sized;

-- Marks one row of each benchmark as primary, so that its times and its rates count once.
CREATE OR REPLACE MACRO _counted_once(cases_) AS TABLE
WITH keyed AS (
    SELECT *, CASE WHEN family = 'kernels' THEN _kernel_of(subject) END AS kernel,
           CASE WHEN family = 'timeline' OR NOT (unit = 's' OR unit LIKE '%/s' OR metric = 'bandwidth_utilization')
                THEN metric END AS aspect,
           verdict IN ('worse', 'better', 'changed') OR suspect AS stands_out
    FROM query_table(cases_)
), ranked AS (
    SELECT *, row_number() OVER (
               PARTITION BY family, subject, aspect, CASE WHEN stands_out THEN verdict END
               ORDER BY excused IS NOT NULL, verdict IN ('added', 'removed'), verdict = 'undecided', unit <> 's',
                        list_position(['real_time', 'gpu_time'], metric) NULLS LAST, metric, unit
           ) AS place,
           bool_or(stands_out) OVER (PARTITION BY family, subject, aspect) AS some_stands_out,
           bool_or(NOT is_total) OVER (PARTITION BY kernel, verdict) AS shapes_say_so,
           bool_or(is_total AND verdict <> 'undecided') OVER (PARTITION BY kernel) AS total_was_judged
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

-- From the rows of _differences to their verdicts.
CREATE OR REPLACE MACRO _judged(differences_, learns_, margin_, alpha_, rules_) AS TABLE
WITH ruled AS (FROM _ruled(differences_, margin_, rules_)),
     sampled AS MATERIALIZED (FROM _sample_tests('ruled')),
     drifting AS MATERIALIZED (FROM _with_drift('sampled', learns_)),
     tested AS (FROM _drift_tests('drifting', margin_, alpha_)),
     corrected AS MATERIALIZED (FROM _corrected('tested'))
FROM _verdicts('corrected', alpha_);

-- earlier_ lists the other runs to learn from. Without learns_, the samples alone decide.
CREATE OR REPLACE MACRO _compare(
    base_, new_, earlier_, learns_, margin_, alpha_, renames_, rules_, families_, text_, metrics_
) AS TABLE
WITH parts AS MATERIALIZED (
         FROM _compared_parts(base_ || new_ || earlier_, new_, renames_, families_, text_, metrics_)
     ),
     points AS MATERIALIZED (FROM _case_points('parts') ANTI JOIN _other_programs('parts', base_) USING (id, sequence)),
     drifts AS (FROM _drift('points') WHERE learns_),
     levels AS MATERIALIZED (FROM _base_levels('points', 'drifts', base_, margin_)),
     pairs AS (FROM _paired_sides('parts', 'levels')),
     differences AS (
         FROM _differences('pairs') UNION ALL BY NAME FROM _shader_differences(base_, new_, families_, text_, metrics_)
     ),
     judged AS (FROM _judged('differences', learns_, margin_, alpha_, rules_)),
     checked AS (FROM _with_failures('judged', base_, new_)),
     explained AS (FROM _explained('checked', alpha_))
FROM _counted_once('explained');

CREATE OR REPLACE MACRO _compare_stored(
    base_, new_, learns_, margin_, alpha_, renames_, rules_, families_, text_, metrics_
) AS TABLE
WITH earlier AS MATERIALIZED (
    SELECT coalesce(list(run), []) AS names FROM _earlier_runs(base_, new_, families_) WHERE learns_
)
FROM _compare(base_, new_, (FROM earlier), learns_, margin_, alpha_, renames_, rules_, families_, text_, metrics_);

--- One row is a case on two sides, each a run or a list of runs. The base counts at its current level, and shaders
--- come from the last run of each side. Drift is learned from the sides and from the base's machine's earlier runs,
--- unless drift is false. margin is a fraction, rename takes REGEX=REPLACEMENT, and rules holds the settings' rules
--- as JSON. families, containing (a part of the subject) and metrics choose the cases.
--- family: As in case_stats, or shaders for a statistic's total over matched shaders.
--- subject: What was measured, after renaming.
--- metric: What was measured of it.
--- unit: The base unit.
--- base_n: The base's number of samples, or of matched shaders.
--- new_n: The new side's.
--- base: The geometric mean of the base's current level, in unit. The plain mean for summaries, and where a value is
---   zero or below.
--- new: The new side's.
--- ratio: new over base. NULL unless base is positive.
--- ratio_low: The low end of the ratio's 90% interval.
--- ratio_high: Its high end.
--- q: The corrected p-value of a change beyond the margin. NULL where there was no spread or drift to test.
--- verdict: worse, better, same, undecided, changed (no known direction), added or removed.
--- better: lower or higher; NULL where that is not known.
--- label: The subject in short, for display.
--- trimmed: Whether outliers made base, new and the interval come from trimmed means.
--- time_lost_s: The change in a time's plain mean, s; for a kernel, over all its launches in a new run.
--- suspect: Whether it is undecided, but looks worse by over five times the margin and beyond its drift.
--- reason: Why it is undecided or missing, or how it failed.
--- samples_needed: About how many samples a side would settle it.
--- drift: How much its value moves between runs of the same code: a deviation, as a fraction. NULL where not known.
--- detectable: The smallest change that would be found in this case alone, as a fraction.
--- drift_source: history (its own runs), similar cases (their runs) or scatter (all cases' changes between the sides).
--- margin: The margin that applied, as a fraction. For a part of a step, it, drift and detectable are of the step.
--- shared: Whether its change is part of a shift that nearly all similar cases share.
--- excused: Why the settings keep it from failing the gate.
--- samples_apart: Where only some of the new samples rose, how many did.
--- ratio_apart: The median of those over the base's.
--- is_primary: Whether this row stands for its benchmark, whose other times and rates say the same.
--- unseen: Whether the gate could not look at it: it is gone, or has single values and no history.
CREATE OR REPLACE MACRO compare_runs(
    base_runs, new_runs, margin := {{margin}}, alpha := {{alpha}}, rename := [],
    families := NULL, containing := NULL, metrics := NULL, drift := true, rules := NULL
) AS TABLE
SELECT * EXCLUDE (parameters) FROM _compare_stored(
    _as_list(base_runs), _as_list(new_runs), drift, margin::DOUBLE, alpha::DOUBLE, _as_list(rename), rules,
    _as_list(families), containing, _as_list(metrics)
);
