-- rows_ names a table with the columns of compare_runs. Each benchmark counts once.
CREATE OR REPLACE MACRO _comparison_summary(rows_) AS TABLE
WITH counted AS (
    SELECT *, CASE WHEN ratio > 0 AND metric <> 'total time' AND (family <> 'timeline' OR metric = 'time')
                   THEN ln(ratio) END
               * CASE better WHEN 'lower' THEN 1 WHEN 'higher' THEN -1 END AS worsening,
           CASE WHEN family <> 'shaders' AND better IS NOT NULL THEN detectable END AS sight,
           -- The first round figure that is well above what most cases can show.
           list_filter([0.1, 0.2, 0.5, 1, 2, 5, 10], lambda round_: round_ >= 2.5 * typical_sight)[1] AS poor_sight
    FROM query_table(rows_), (
        SELECT median(detectable) AS typical_sight FROM query_table(rows_)
        WHERE is_primary AND family <> 'shaders' AND better IS NOT NULL
    )
    WHERE is_primary
)
SELECT count(*) FILTER (verdict NOT IN ('added', 'removed')) AS matched,
       count(*) FILTER (verdict = 'worse') AS worse,
       count(*) FILTER (verdict = 'better') AS better,
       count(*) FILTER (verdict = 'changed') AS changed,
       count(*) FILTER (verdict = 'undecided') AS undecided,
       count(*) FILTER (verdict = 'removed') AS removed,
       count(*) FILTER (verdict = 'added') AS added,
       count(*) FILTER (verdict = 'same') AS same,
       count(*) FILTER (verdict = 'worse' AND excused IS NOT NULL) AS excused,
       count(*) FILTER (verdict <> 'added' AND excused IS DISTINCT FROM 'this metric does not gate') AS gating,
       count(*) FILTER (suspect AND excused IS NULL) AS suspects,
       count(worsening) AS averaged,
       exp(avg(worsening)) AS geometric_mean,
       min(typical_sight) AS detectable,
       min(poor_sight) AS poor_detectable,
       count(*) FILTER (sight > poor_sight) AS poorly_seen
FROM counted;
