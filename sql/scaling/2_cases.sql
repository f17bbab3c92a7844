CREATE OR REPLACE MACRO _scaling_cases(runs_) AS TABLE
SELECT run, 'scaling' AS family, concat_ws(' ', backend, device, 'grid_size=' || grid_size) AS subject,
       'fps' AS metric, 'frame/s' AS unit, 'higher' AS better,
       ['backend', 'device', 'grid_size'] AS parameter_names,
       [backend, device, grid_size::VARCHAR] AS parameter_values, list(fps) AS samples
FROM _scaling_measurements WHERE _among(run, runs_) GROUP BY run, backend, device, grid_size;
