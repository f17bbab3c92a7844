-- The two sides of each case.

-- One row is a case with the base's runs that stand at its current level: those of the last five near their median.
-- The level has moved on where the last two runs agree on another, or the last run and the new side do.
CREATE OR REPLACE MACRO _base_levels(points_, drifts_, base_, margin_) AS TABLE
WITH recent AS (
    SELECT id, any_value(in_logs) AS in_logs, avg(y) FILTER (is_new) AS new_y,
           max({'sequence': sequence, 'y': y}, 5) FILTER (NOT is_new) AS latest
    FROM query_table(points_) WHERE is_new OR list_contains(base_, run) GROUP BY id
), middles AS (
    SELECT *, list_sort(list_transform(latest, lambda run_: run_.y))[(len(latest) + 1) // 2] AS middle,
           latest[1].y - middle AS last_off, latest[2].y - middle AS second_off,
           greatest(3 * sqrt(drift * drift + pow(coalesce(shared_drift, 0), 2)),
                    CASE WHEN in_logs THEN margin_ ELSE margin_ * abs(middle) END) AS reach
    FROM recent LEFT JOIN query_table(drifts_) USING (id)
), levels AS (
    SELECT *, middle + CASE
        WHEN abs(last_off) <= reach THEN 0
        WHEN abs(new_y - middle - last_off) < abs(new_y - middle) THEN last_off
        WHEN last_off * second_off > 0 AND abs(second_off) > reach
            THEN sign(last_off) * least(abs(last_off), abs(second_off))
        ELSE 0 END AS level
    FROM middles
)
SELECT * EXCLUDE (new_y, latest, middle, last_off, second_off, reach, level),
       list_transform(list_filter(latest, lambda run_: drift IS NULL OR abs(run_.y - level) <= reach + 1e-12),
                      lambda run_: run_.sequence) AS level_runs
FROM levels;

-- One row is a case, with the pooled parts of its base's level as b, and of its new side as n.
CREATE OR REPLACE MACRO _paired_sides(parts_, levels_) AS TABLE
WITH chosen AS (
    SELECT p.* FROM query_table(parts_) p JOIN query_table(levels_) USING (id)
    WHERE is_new OR list_contains(level_runs, sequence)
), pooled AS (
    SELECT id, is_new, any_value((pool, family, subject, metric, unit)) AS identity, max(better) AS better,
           min(label) AS label, any_value({'names': parameter_names, 'values': parameter_values}) AS parameters,
           count(DISTINCT sequence) AS runs, max(sequence) AS last_seen, min(mix) AS low_mix, max(mix) AS high_mix,
           avg(whole) AS whole, _case_pooled(samples, summary) AS own
    FROM chosen GROUP BY id, is_new
), sides AS (
    SELECT *, {'samples': own.samples, 'n': own.n, 'centre': coalesce(own.mean, own.median), 'stddev': own.stddev,
               'runs': runs, 'last_seen': last_seen, 'better': better} AS side
    FROM pooled
), pairs AS (
    SELECT id, coalesce(n.identity, b.identity) AS identity, coalesce(n.label, b.label) AS label,
           coalesce(n.parameters, b.parameters) AS parameters, b.side AS b, n.side AS n, b.whole AS whole,
           least(b.low_mix, n.low_mix) <> greatest(b.high_mix, n.high_mix) AS mix_differs
    FROM (FROM sides WHERE NOT is_new) b FULL JOIN (FROM sides WHERE is_new) n USING (id)
)
SELECT id, identity[1] AS pool, identity[2] AS family, identity[3] AS subject, identity[4] AS metric,
       identity[5] AS unit, label, b, n, whole,
       CASE WHEN n.better <> b.better THEN NULL ELSE coalesce(n.better, b.better) END AS better,
       map(coalesce(parameters.names, []), coalesce(parameters.values, [])) AS parameters,
       mix_differs IS NOT NULL AS is_total, mix_differs, levels.* EXCLUDE (id, level_runs)
FROM pairs JOIN query_table(levels_) levels USING (id);
