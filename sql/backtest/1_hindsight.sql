-- What became of each case, seen from later runs.

-- The rows of _compared_parts for the runs of one history, whose sequence then counts them from 1.
CREATE OR REPLACE MACRO _backtest_parts(runs_, renames_, families_, text_, metrics_, step_) AS TABLE
WITH matched AS (
    FROM _matched_parts(runs_, families_, step_)
)
SELECT * REPLACE (list_position(runs_, run) AS sequence)
FROM _compared_parts('matched', runs_, []::VARCHAR[], renames_, text_, metrics_);

-- One row is a case that gates, in one run. It made a lasting step where this value and the next ones all lie well
-- beyond those before, and step_ratio is then the ratio of their medians. stays_worse says whether an alarm would be
-- true. next_runs are its next so many stand_ins_, which play its further measurements and so cannot judge that.
CREATE OR REPLACE MACRO _hindsight(parts_, rules_, machine_, stand_ins_) AS TABLE
WITH cases AS (
    SELECT id, family, subject, metric, unit, min(label) AS label, max(better) AS better
    FROM query_table(parts_) WHERE mix IS NULL GROUP BY id, family, subject, metric, unit
), ruled AS (
    SELECT *, _case_rule(rules_, family, subject, label, metric, machine_) AS rule FROM cases
), gating AS (
    SELECT *, CASE coalesce(rule.better, better) WHEN 'lower' THEN 1 ELSE -1 END AS worse_sign FROM ruled
    WHERE coalesce(rule.better, better) IS NOT NULL AND rule.ignored IS NOT true AND rule.gates IS NOT false
), wholes AS (
    SELECT id, sequence, avg(whole) AS whole FROM query_table(parts_) GROUP BY id, sequence
), surrounded AS (
    SELECT id, family, subject, metric, unit, label, sequence, in_logs, worse_sign, whole,
           list(worse_sign * y) OVER (own ROWS BETWEEN {{hindsight_runs}} PRECEDING AND 1 PRECEDING) AS before,
           list(worse_sign * y) OVER (own ROWS BETWEEN CURRENT ROW AND {{hindsight_runs}} FOLLOWING) AS since,
           list(worse_sign * y) OVER (own ROWS BETWEEN stand_ins_ + 1 FOLLOWING
                                               AND stand_ins_ + {{hindsight_runs}} FOLLOWING) AS later,
           list(sequence) OVER (own ROWS BETWEEN 1 FOLLOWING AND stand_ins_ FOLLOWING) AS next_runs
    FROM _case_points(parts_) JOIN gating USING (id) JOIN wholes USING (id, sequence)
    WINDOW own AS (PARTITION BY id ORDER BY sequence)
), sized AS (
    SELECT *, coalesce(whole, abs(list_median(before))) AS scale, list_median(since) - list_median(before) AS height,
           CASE WHEN len(before) = {{hindsight_runs}} AND len(since) > {{hindsight_runs}}
                THEN list_min(since) - list_max(before) END AS clearance
    FROM surrounded
)
SELECT id, family, subject, metric, unit, label, sequence, next_runs,
       coalesce(clearance > _allowed({{lasting_step}}, scale, in_logs), false) AS is_step,
       is_step AND height > _allowed({{large_step}}, scale, in_logs) AS is_large_step,
       _ratio_at(worse_sign * height, abs(list_median(before)), in_logs) AS step_ratio,
       coalesce(len(later), 0) < {{hindsight_runs}}
           OR list_median(later) - list_median(before) > _allowed({{true_alarm}}, scale, in_logs) AS stays_worse
FROM sized;
