-- The code path is part of a case's name only where a run has the same backend and device under several.
CREATE OR REPLACE MACRO _derive_scaling_cases(runs_) AS TABLE
WITH points AS (
    SELECT run, code_path, backend, device, grid_size, list(fps) AS samples
    FROM _scaling_measurements WHERE _among(run, runs_) GROUP BY ALL
), named AS (
    SELECT *, CASE WHEN min(code_path) OVER own <> max(code_path) OVER own THEN code_path END AS path
    FROM points WINDOW own AS (PARTITION BY run, backend, device)
), rates AS (
    SELECT run, 'scaling' AS family, concat_ws(' ', path, backend, device, 'grid_size=' || grid_size) AS subject,
           'fps' AS metric, 'frame/s' AS unit, 'higher' AS better, samples,
           CASE WHEN path IS NULL THEN [] ELSE ['code_path'] END
               || ['backend', 'device', 'grid_size'] AS parameter_names,
           CASE WHEN path IS NULL THEN [] ELSE [path] END || [backend, device, grid_size::VARCHAR] AS parameter_values
    FROM named
)
FROM _summarised_parts('rates');

CREATE TABLE IF NOT EXISTS _scaling_cases AS FROM _derive_scaling_cases(NULL) LIMIT 0;
