-- Stage 3: the two sides of each case, and the settings' rules for it.

-- How far from a level at y_ a value may lie, and still stand at it. Any does, where the drift is not known.
CREATE OR REPLACE MACRO _level_reach(drift_, y_, in_logs_, margin_) AS
1e-12 + greatest(coalesce({{level_drifts}} * drift_, 'infinity'),
                 CASE WHEN in_logs_ THEN margin_ ELSE margin_ * abs(y_) END);

-- One row is a case in a run of either side. Its y is the mean of the measurements that are near the middle ones.
CREATE OR REPLACE MACRO _run_values(points_, drifts_, margin_) AS TABLE
WITH measured AS (
    SELECT id, sequence, is_new, in_logs, list_sort(list({'y': y, 'measurement': measurement})) AS points,
           any_value(own_y) AS own_y
    FROM query_table(points_) WHERE is_new OR in_base GROUP BY id, sequence, is_new, in_logs
), middles AS (
    SELECT id, sequence, is_new, in_logs, own_y, points, points[(len(points) + 1) // 2].y AS low_middle,
           points[len(points) // 2 + 1].y AS high_middle,
           sqrt(drift * drift + pow(coalesce(shared_drift, 0), 2)) AS drift
    FROM measured LEFT JOIN query_table(drifts_) USING (id)
), chosen AS (
    SELECT *, list_filter(points, lambda point_: greatest(low_middle - point_.y, point_.y - high_middle)
                                                     <= _level_reach(drift, low_middle, in_logs, margin_)) AS near
    FROM middles
)
SELECT id, is_new, in_logs, own_y, drift, {
    'sequence': sequence, 'y': list_avg([point_.y FOR point_ IN near]), 'points': points,
    'counted': [hash(sequence, point_.measurement) FOR point_ IN near]
} AS run
FROM chosen;

-- One row is a case with the measurements that are counted into its two sides, and with the record of all of them.
-- The base's level is that of its latest runs near their median. It has moved on where the last two runs agree on
-- another, or the last run and the new side do. Where it moved on one measurement, moved_by says how far.
CREATE OR REPLACE MACRO _levels(points_, drifts_, margin_) AS TABLE
WITH recent AS (
    SELECT id, in_logs, drift, avg(run.y) FILTER (is_new) AS new_y, any_value(own_y) AS own_y,
           coalesce(list(run) FILTER (is_new), []) AS new_runs,
           coalesce(max(run, {{level_runs}}) FILTER (NOT is_new), []) AS latest,
           [min(run.points[1].y) FILTER (NOT is_new), max(run.points[-1].y) FILTER (NOT is_new)] AS base_extremes
    FROM _run_values(points_, drifts_, margin_) GROUP BY id, in_logs, drift
), middles AS (
    SELECT *, list_sort([run_.y FOR run_ IN latest])[(len(latest) + 1) // 2] AS middle FROM recent
), offsets AS (
    SELECT *, latest[1].y - middle AS last_off, latest[2].y - middle AS second_off,
           _level_reach(drift, middle, in_logs, margin_) AS reach
    FROM middles
), levels AS (
    SELECT *, CASE
        WHEN abs(last_off) <= reach THEN 0
        WHEN abs(new_y - middle - last_off) < abs(new_y - middle) THEN last_off
        WHEN last_off * second_off > 0 AND abs(second_off) > reach
            THEN sign(last_off) * least(abs(last_off), abs(second_off))
        ELSE 0 END AS moved
    FROM offsets
), standing AS (
    SELECT *, list_filter(latest, lambda run_: abs(run_.y - middle - moved) <= reach) AS level_runs FROM levels
)
SELECT id, in_logs, flatten([run_.counted FOR run_ IN level_runs || new_runs]) AS counted,
       [run_.sequence FOR run_ IN new_runs] AS new_sequences, latest[1].sequence AS last_seen, {
           'base_y': list_avg([run_.y FOR run_ IN level_runs]), 'base_extremes': base_extremes,
           'moved_by': CASE WHEN len(level_runs) = 1 AND len(level_runs[1].counted) = 1 THEN moved ELSE 0 END,
           'latest': flatten([run_.points FOR run_ IN latest]), 'latest_runs': len(latest),
           'new': flatten([run_.points FOR run_ IN new_runs]), 'own_y': own_y,
           'looks': list_max([len(run_.points) FOR run_ IN new_runs])
       } AS record
FROM standing;

-- A side of a comparison, from _pooled_parts over so many measurements. An exact one has no error, whatever its n.
CREATE OR REPLACE MACRO _side(pooled_, runs_, is_exact_) AS {
    'samples': CASE WHEN NOT is_exact_ THEN pooled_.samples END, 'n': pooled_.n,
    'centre': coalesce(pooled_.mean, pooled_.median), 'stddev': CASE WHEN is_exact_ THEN 0 ELSE pooled_.stddev END,
    'runs': runs_, 'is_exact': is_exact_
};

-- One row is a case, with the pooled parts of its base's level and of its new side. A side that lacks it is NULL.
-- mix_differs is NULL but for a kernel's total.
CREATE OR REPLACE MACRO _paired_cases(parts_, levels_) AS TABLE
WITH counted_parts AS (
    SELECT * REPLACE (list_contains(new_sequences, sequence) AS is_new)
    FROM query_table(parts_) JOIN query_table(levels_) USING (id)
    WHERE list_contains(counted, hash(sequence, measurement))
), sides AS (
    SELECT batch, id, is_new, any_value(pool) AS pool, any_value(in_logs) AS in_logs,
           any_value({'family': family, 'subject': subject, 'metric': metric, 'unit': unit}) AS key,
           max(better) AS better, min(label) AS label,
           any_value({'names': parameter_names, 'values': parameter_values}) AS parameters, avg(whole) AS whole,
           min(mix) AS low_mix, max(mix) AS high_mix, any_value(last_seen) AS last_seen,
           count(DISTINCT hash(sequence, measurement)) AS runs,
           -- A trace's peak of memory is counted rather than timed.
           runs = 1 AND bool_and(family = 'timeline' AND unit = 'byte') AS is_exact,
           _pooled_parts(samples, n, mean, CASE WHEN samples IS NULL THEN median END, stddev) AS pooled
    FROM counted_parts GROUP BY batch, id, is_new
), pairs AS (
    SELECT batch, id, pool, key, in_logs, CASE WHEN min(better) = max(better) THEN min(better) END AS better,
           arg_max(label, is_new) AS label, arg_max(parameters, is_new) AS parameters,
           any_value(whole) FILTER (NOT is_new) AS whole, any_value(last_seen) AS last_seen,
           min(low_mix) <> max(high_mix) AS mix_differs,
           any_value(_side(pooled, runs, is_exact)) FILTER (NOT is_new) AS base,
           any_value(_side(pooled, runs, is_exact)) FILTER (is_new) AS new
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
WHERE base_run = base_[-1] AND new_run = new_[-1] AND _passes('all shaders', '', stat, text_, metrics_)
UNION ALL BY NAME
-- A new side with no shaders lacks the base's totals.
SELECT 0 AS batch, hash('shaders') AS id, 'shaders' AS family, 'all shaders' AS subject, 'totals' AS metric, '' AS unit,
       subject AS label, false AS in_logs, _exact_side(NULL::BIGINT, NULL::DOUBLE) AS base
WHERE base_[-1] IN (SELECT run FROM compared_groups) AND new_[-1] NOT IN (SELECT run FROM compared_groups)
  AND _passes('all shaders', '', 'totals', text_, metrics_);

-- Those cases under the settings' rules. A kernel's total is kept only where its shapes or launch counts differ, and it
-- counts only where its own launches or enough of the kernels' show that both profiles cover the same work.
CREATE OR REPLACE MACRO _ruled_cases(pairs_, margin_, rules_, machine_) AS TABLE
WITH matched AS (
    SELECT *, _case_rule(rules_, family, subject, label, metric, machine) AS rule, mix_differs IS NOT NULL AS is_total,
           base.n / base.runs = new.n / new.runs AS same_count,
           avg(same_count::INT) FILTER (is_total) OVER (PARTITION BY batch) AS share_of_same_counts
    FROM query_table(pairs_), (SELECT machine_ AS machine)
)
SELECT batch, id, pool, family, subject, metric, unit, coalesce(rule.better, better) AS better, label, parameters,
       in_logs, whole, last_seen, base, new, rule, coalesce(rule.margin, margin_) AS margin, is_total,
       is_total AND NOT same_count AND share_of_same_counts < {{same_work_share}} AS unlike_profiles
FROM matched
WHERE rule.ignored IS NOT true AND (NOT is_total OR (mix_differs AND base IS NOT NULL AND new IS NOT NULL));
