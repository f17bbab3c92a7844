-- Stage 3: the two sides of each case, and the settings' rules for it.

-- One row is a case with the base's runs that stand at its current level: those of the latest near their median.
-- The level has moved on where the last two runs agree on another, or the last run and the new side do.
CREATE OR REPLACE MACRO _base_levels(points_, drifts_, margin_) AS TABLE
WITH recent AS (
    SELECT id, any_value(in_logs) AS in_logs, avg(y) FILTER (is_new) AS new_y,
           max({'sequence': sequence, 'y': y}, {{level_runs}}) FILTER (NOT is_new) AS latest
    FROM query_table(points_) WHERE is_new OR in_base GROUP BY id
), middles AS (
    SELECT id, in_logs, new_y, latest, drift, shared_drift,
           list_sort(list_transform(latest, lambda run_: run_.y))[(len(latest) + 1) // 2] AS middle
    FROM recent LEFT JOIN query_table(drifts_) USING (id)
), offsets AS (
    SELECT id, in_logs, new_y, latest, drift, middle, latest[1].y - middle AS last_off,
           latest[2].y - middle AS second_off,
           greatest({{level_drifts}} * sqrt(drift * drift + pow(coalesce(shared_drift, 0), 2)),
                    CASE WHEN in_logs THEN margin_ ELSE margin_ * abs(middle) END) AS reach
    FROM middles
), levels AS (
    SELECT id, in_logs, latest, drift, reach, middle + CASE
        WHEN abs(last_off) <= reach THEN 0
        WHEN abs(new_y - middle - last_off) < abs(new_y - middle) THEN last_off
        WHEN last_off * second_off > 0 AND abs(second_off) > reach
            THEN sign(last_off) * least(abs(last_off), abs(second_off))
        ELSE 0 END AS level
    FROM offsets
)
SELECT id, in_logs,
       list_transform(list_filter(latest, lambda run_: drift IS NULL OR abs(run_.y - level) <= reach + 1e-12),
                      lambda run_: run_.sequence) AS level_runs
FROM levels;

-- A side of a comparison, from _pooled_parts over so many runs. An exact one has no error, whatever its n.
CREATE OR REPLACE MACRO _side(pooled_, runs_, is_exact_) AS {
    'samples': pooled_.samples, 'n': pooled_.n, 'centre': coalesce(pooled_.mean, pooled_.median),
    'stddev': pooled_.stddev, 'runs': runs_, 'is_exact': is_exact_
};

-- One row is a case, with the pooled parts of its base's level and of its new side. A side that lacks it is NULL.
-- mix_differs is NULL but for a kernel's total.
CREATE OR REPLACE MACRO _paired_cases(parts_, levels_) AS TABLE
WITH sides AS (
    SELECT batch, id, is_new, any_value(pool) AS pool, any_value(in_logs) AS in_logs,
           any_value({'family': family, 'subject': subject, 'metric': metric, 'unit': unit}) AS key,
           max(better) AS better, min(label) AS label,
           any_value({'names': parameter_names, 'values': parameter_values}) AS parameters, avg(whole) AS whole,
           min(mix) AS low_mix, max(mix) AS high_mix, max(sequence) AS last_seen, count(DISTINCT sequence) AS runs,
           _pooled_parts(samples, n, mean, CASE WHEN samples IS NULL THEN median END, stddev) AS pooled
    FROM query_table(parts_) JOIN query_table(levels_) USING (id)
    WHERE is_new OR list_contains(level_runs, sequence) GROUP BY batch, id, is_new
), pairs AS (
    SELECT batch, id, pool, key, in_logs, CASE WHEN min(better) = max(better) THEN min(better) END AS better,
           arg_max(label, is_new) AS label, arg_max(parameters, is_new) AS parameters,
           any_value(whole) FILTER (NOT is_new) AS whole, any_value(last_seen) FILTER (NOT is_new) AS last_seen,
           min(low_mix) <> max(high_mix) AS mix_differs,
           any_value(_side(pooled, runs, false)) FILTER (NOT is_new) AS base,
           any_value(_side(pooled, runs, false)) FILTER (is_new) AS new
    FROM sides GROUP BY batch, id, pool, key, in_logs
)
SELECT batch, id, pool, key.family, key.subject, key.metric, key.unit, better, label,
       map(parameters.names, parameters.values) AS parameters, in_logs, whole, last_seen, mix_differs, base, new
FROM pairs;

CREATE OR REPLACE MACRO _exact_side(n_, total_) AS
{'samples': NULL::DOUBLE[], 'n': n_, 'centre': total_, 'stddev': 0::DOUBLE, 'runs': 1::BIGINT, 'is_exact': true};

-- The same for the totals of shaders, which are exact, and come from the last run of each side.
CREATE OR REPLACE MACRO _shader_cases(base_, new_, text_, metrics_) AS TABLE
WITH compared_groups AS MATERIALIZED (
    FROM _shader_groups WHERE run IN (base_[-1], new_[-1])
), compared_shaders AS MATERIALIZED (
    FROM _match_shaders('compared_groups') WHERE base_run = base_[-1] AND new_run = new_[-1]
)
SELECT 0 AS batch, hash('shaders', stat) AS id, 'shaders' AS family, 'all shaders' AS subject, stat AS metric,
       '' AS unit, better, subject AS label, least(t.base, t.new) > 0 AS in_logs, _exact_side(shaders, t.base) AS base,
       _exact_side(shaders, t.new) AS new
FROM _shader_diff_totals('compared_groups', 'compared_shaders') t
WHERE base_run = base_[-1] AND new_run = new_[-1] AND _passes('all shaders', '', stat, text_, metrics_);

-- Those cases under the settings' rules. A kernel's total is kept only where its shapes or launch counts differ, and it
-- counts only where its own launches or enough of the kernels' show that both profiles cover the same work.
CREATE OR REPLACE MACRO _ruled_cases(pairs_, margin_, rules_) AS TABLE
WITH matched AS (
    SELECT *, _case_rule(rules_, family, subject, label, metric) AS rule, mix_differs IS NOT NULL AS is_total,
           base.n / base.runs = new.n / new.runs AS same_count,
           avg(same_count::INT) FILTER (is_total) OVER (PARTITION BY batch) AS share_of_same_counts
    FROM query_table(pairs_)
)
SELECT batch, id, pool, family, subject, metric, unit, coalesce(rule.better, better) AS better, label, parameters,
       in_logs, whole, last_seen, base, new, rule, coalesce(rule.margin, margin_) AS margin, is_total,
       is_total AND NOT same_count AND share_of_same_counts < {{same_work_share}} AS unlike_profiles
FROM matched
WHERE rule.ignored IS NOT true AND (NOT is_total OR (mix_differs AND base IS NOT NULL AND new IS NOT NULL));
