-- Which regressions still stand.

-- One row is a series that has ended: it has missed more than three of its family's runs, and more than twice as many
-- as ever before. points_ names a table of _history_points.
CREATE OR REPLACE MACRO _ended_series(series_, points_) AS TABLE
WITH families AS (
    SELECT family, by_value, list_sort(list(DISTINCT sequence)) AS every_run FROM query_table(points_) GROUP BY ALL
), absent AS (
    SELECT id, every_run, sequences, len(every_run) - list_position(every_run, sequences[-1]) AS missed
    FROM query_table(series_) s JOIN families f ON s.family = f.family AND s.by_value IS NOT DISTINCT FROM f.by_value
    WHERE missed > 3
)
SELECT id FROM absent WHERE missed > 2 * list_max(_jumps([list_position(every_run, own_) FOR own_ IN sequences]));

-- One row is a confirmed step for the worse that no later level has undone. steps_ names a table of _triaged_steps.
CREATE OR REPLACE MACRO _open_regressions(steps_, series_, levels_, points_) AS TABLE
WITH latest AS (
    SELECT id, max(settled) AS settled, any_value(direction) FILTER (pending) AS pending_direction
    FROM query_table(steps_) GROUP BY id
), present AS (
    -- A last level that no step has opened may be a few runs of noise, so ten or more count.
    SELECT id, list_median(raw[greatest(settled, least(low, n - 10)) + 1:]) AS now, pending_direction,
           CASE better WHEN 'lower' THEN 1 ELSE -1 END AS worse_sign, in_logs, noise, margin, whole, rule
    FROM (SELECT id, max(low) AS low FROM query_table(levels_) GROUP BY id)
    JOIN latest USING (id) JOIN query_table(series_) USING (id)
), rescaled AS (
    -- A change of machine neither mends nor worsens what came before it, so the earlier levels follow it.
    SELECT *, coalesce(product(ratio) FILTER (triage = 'machine') OVER later, 1) AS scale
    FROM query_table(steps_) JOIN present USING (id) WHERE NOT pending
    WINDOW later AS (PARTITION BY id ORDER BY place ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)
), remaining AS (
    SELECT *, least(worse_sign * now, min(worse_sign * after * scale) OVER since) - worse_sign * before * scale AS harm,
           scale * abs(before) AS size
    FROM rescaled WINDOW since AS (PARTITION BY id ORDER BY place ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
), standing AS (
    SELECT * REPLACE (before * scale AS before), ratio AS step_ratio FROM remaining
    WHERE direction = 'worse' AND harm > margin * coalesce(whole, size)
      -- What is left of a step that was mostly undone must also stand out of the noise.
      AND (harm > scale * abs(after - before) / 2 OR harm > CASE WHEN in_logs THEN noise * size ELSE noise END)
)
SELECT family, subject, metric, run, previous_run, before, now, CASE WHEN before > 0 THEN now / before END AS ratio,
       unit, step_ratio, label, by_value, machine, commit, previous_commit, measured_at, placed_at, sequence,
       changed_labels, shared, pending_direction, triage, triage_reason, triage_link,
       _excuse(rule, now / nullif(before, 0)) AS excused, id IN (FROM _ended_series(series_, points_)) AS has_ended
FROM standing;
