-- rows_ names a table with the columns of compare_runs.
CREATE OR REPLACE MACRO _comparison_summary(rows_) AS TABLE
SELECT count(*) FILTER (verdict NOT IN ('added', 'removed')) AS matched,
       count(*) FILTER (verdict = 'worse') AS worse,
       count(*) FILTER (verdict = 'better') AS better,
       count(*) FILTER (verdict = 'changed') AS changed,
       count(*) FILTER (verdict = 'undecided') AS undecided,
       count(*) FILTER (verdict = 'removed') AS removed,
       count(*) FILTER (verdict = 'added') AS added,
       count(*) FILTER (verdict = 'same') AS same,
       count(*) FILTER (suspect) AS suspects,
       count(worsening) AS averaged,
       exp(avg(worsening)) AS geometric_mean
FROM (
    SELECT verdict, suspect,
           CASE WHEN ratio > 0 THEN ln(ratio) END
               * CASE better WHEN 'lower' THEN 1 WHEN 'higher' THEN -1 END AS worsening
    FROM query_table(rows_)
);

--- One row sums up compare_runs, whose arguments it takes.
--- matched: How many cases are on both sides.
--- worse: How many got worse.
--- better: How many got better.
--- changed: How many changed in no known direction.
--- undecided: How many could not be judged.
--- removed: How many are in the base alone.
--- added: How many are in the new side alone.
--- same: How many stayed the same.
--- suspects: How many are undecided, but look much worse.
--- averaged: How many have a ratio and a direction.
--- geometric_mean: How many times worse those got; below 1 is better.
CREATE OR REPLACE MACRO compare_summary(
    base_runs, new_runs, margin := {{margin}}, alpha := {{alpha}}, rename := [],
    families := NULL, containing := NULL, metrics := NULL
) AS TABLE
WITH compared AS (
    FROM compare_runs(base_runs, new_runs, margin := margin, alpha := alpha, rename := rename,
                      families := families, containing := containing, metrics := metrics)
)
FROM _comparison_summary('compared');
