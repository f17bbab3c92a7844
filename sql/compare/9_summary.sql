-- One row is a batch of rows_, which names a table of _judged. Each benchmark counts once.
CREATE OR REPLACE MACRO _comparison_counts(rows_) AS TABLE
WITH sighted AS (
    SELECT *, CASE WHEN is_primary AND family <> 'shaders' AND better IS NOT NULL THEN detectable END AS sight,
           median(sight) OVER (PARTITION BY batch) AS typical_sight
    FROM query_table(rows_)
), counted AS (
    SELECT *, CASE WHEN is_primary THEN verdict END AS counts_as,
           CASE WHEN is_averaged AND ratio > 0 THEN ln(ratio) END
               * CASE better WHEN 'lower' THEN 1 WHEN 'higher' THEN -1 END AS worsening,
           -- The first round figure that is well above what most cases can show.
           list_filter([0.1, 0.2, 0.5, 1, 2, 5, 10], lambda round_: round_ >= {{poor_sight}} * typical_sight)[1]
               AS poor_sight
    -- A comparison of no cases has its counts too.
    FROM sighted FULL JOIN (SELECT 0 AS batch) USING (batch)
)
SELECT batch,
       count(*) FILTER (counts_as NOT IN ('added', 'removed')) AS matched,
       count(*) FILTER (counts_as = 'worse') AS worse,
       count(*) FILTER (counts_as = 'better') AS better,
       count(*) FILTER (counts_as = 'changed') AS changed,
       count(*) FILTER (counts_as = 'undecided') AS undecided,
       count(*) FILTER (counts_as = 'removed') AS removed,
       count(*) FILTER (counts_as = 'added') AS added,
       count(*) FILTER (counts_as = 'same') AS same,
       count(*) FILTER (counts_as = 'worse' AND excused IS NOT NULL) AS excused,
       count(*) FILTER (counts_as <> 'added' AND excused IS DISTINCT FROM 'this metric does not gate') AS gating,
       count(*) FILTER (is_primary AND suspect AND excused IS NULL) AS suspects,
       count(worsening) AS averaged,
       exp(avg(worsening)) AS geometric_mean,
       min(typical_sight) AS detectable,
       min(poor_sight) AS poor_detectable,
       count(*) FILTER (sight > poor_sight) AS poorly_seen,
       count(*) FILTER (unseen AND excused IS NULL AND counts_as = 'undecided') AS single,
       -- Only a withheld verdict is undecided with one side alone.
       bool_or(unseen AND excused IS NULL AND counts_as = 'undecided' AND base + new IS NULL) AS is_withheld,
       count(*) FILTER (unseen AND excused IS NULL AND counts_as = 'removed') AS gone,
       bool_and(coalesce(drift_source, 'scatter') <> 'scatter') FILTER (counts_as = 'undecided') AS knows_drift
FROM counted GROUP BY batch;

CREATE OR REPLACE MACRO _counted(count_, noun_) AS
format('{:,} {}{}', count_, noun_, CASE WHEN count_ = 1 THEN '' ELSE 's' END);

-- Adds the gate's outcome. It passes only where it looked at what the base had, and found nothing worse.
CREATE OR REPLACE MACRO _gate_outcomes(rows_, mixes_machines_, strict_) AS TABLE
WITH decided AS (
    SELECT *, CASE
        WHEN matched = 0 THEN (2, 'the sides have no case in common')
        WHEN worse > excused THEN (1, _counted(worse - excused, 'case') || ' got worse')
        WHEN gating = 0 THEN (3, 'the settings let no compared metric gate')
        WHEN mixes_machines_ THEN (3, 'the base mixes in machines that the new side did not run on')
        WHEN suspects > 0 THEN (3, _counted(suspects, 'undecided case') || ' may be much worse')
        WHEN is_withheld THEN (3, 'a trace is too damaged to be judged')
        WHEN single > 0 THEN (3, 'single values with no history cannot be judged, in ' || _counted(single, 'case'))
        WHEN undecided = matched AND NOT knows_drift THEN (3, 'no case could be decided')
        WHEN gone > 0 THEN (3, 'the new side lacks ' || _counted(gone, 'case') || ' of the base')
        WHEN strict_ AND undecided + removed > 0
            THEN (3, format('{:,} undecided and {:,} removed, under --strict', undecided, removed))
        WHEN excused > 0 THEN (0, 'no case got worse, but for those that the settings excuse')
        ELSE (0, 'no case got worse') END AS outcome
    FROM _comparison_counts(rows_)
)
SELECT * EXCLUDE (outcome), outcome[1] AS gate, outcome[2] AS gate_reason FROM decided;

CREATE OR REPLACE MACRO _comparison_summary(rows_, base_, new_, strict_) AS TABLE
WITH machines AS (
    SELECT coalesce(list(DISTINCT machine) FILTER (list_contains(base_, run)), []) AS of_base,
           coalesce(list(machine) FILTER (list_contains(new_, run)), []) AS of_new
    FROM run_machines WHERE machine <> ''
)
SELECT * EXCLUDE (batch, single, is_withheld, gone, knows_drift)
FROM _gate_outcomes(rows_, (SELECT len(of_base) > 1 AND NOT list_has_all(of_new, of_base) FROM machines), strict_);

--- One row sums up compare_runs, whose arguments it takes. Each benchmark counts once. strict is as --strict.
--- matched: How many cases are on both sides.
--- worse: How many got worse.
--- better: How many got better.
--- changed: How many changed in no known direction.
--- undecided: How many could not be judged.
--- removed: How many are in the base alone.
--- added: How many are in the new side alone.
--- same: How many stayed the same.
--- excused: How many of the worse ones the settings excuse.
--- gating: How many have a metric that gates.
--- suspects: How many are undecided, but look much worse.
--- averaged: How many have a ratio and a direction.
--- geometric_mean: How many times worse those got; below 1 is better.
--- detectable: The smallest change that the median case can show, as a fraction.
--- poor_detectable: A round fraction well above that.
--- poorly_seen: How many cases can only show changes over poor_detectable.
--- gate: The exit code of compare --gate: 0 passed, 1 failed, 3 undecided, or 2 where no case is on both sides.
--- gate_reason: Why.
CREATE OR REPLACE MACRO compare_summary(
    base_runs, new_runs, margin := {{margin}}, alpha := {{alpha}}, rename := [],
    families := NULL, containing := NULL, metrics := NULL, drift := true, rules := NULL, step := NULL, strict := false
) AS TABLE
WITH compared AS MATERIALIZED (
    FROM _compare_stored(base_runs, new_runs, drift, margin, alpha, rename, rules, families, containing, metrics, step)
)
FROM _comparison_summary('compared', _as_list(base_runs), _as_list(new_runs), strict);
