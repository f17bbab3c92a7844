CREATE OR REPLACE MACRO _kernel_subject(source_) AS
concat_ws(' ', source_.kernel, 'grid=' || source_.grid, 'block=' || source_.block, 'tool=' || source_.tool,
          'gpu=' || source_.gpu_model);

-- The product of a size such as (4, 2, 1).
CREATE OR REPLACE MACRO _grid_size(grid_) AS list_product(regexp_extract_all(grid_, '\d+')::DOUBLE[])::HUGEINT;

CREATE OR REPLACE MACRO _kernel_cases(runs_) AS TABLE
WITH parts AS (
    SELECT file_id, shape, list(duration_s) AS samples
    FROM _kernel_durations WHERE _among(run, runs_) GROUP BY file_id, shape
    UNION ALL BY NAME
    SELECT file_id, shape, n, duration.*
    FROM _kernel_summary_durations WHERE _among(run, runs_) AND duration IS NOT NULL
), timed AS (
    -- A program's launches share its process, clocks and caches, so they are no independent samples. Its steps are
    -- its cases.
    FROM _kernel_sources ANTI JOIN (FROM _files WHERE family = 'timeline') USING (file_id)
    WHERE counts_time AND _among(run, runs_)
), names AS (
    FROM _kernel_names WHERE _among(run, runs_)
)
SELECT run, 'kernels' AS family, _kernel_subject(s) AS subject, 'duration' AS metric, 's' AS unit, 'lower' AS better,
       concat_ws(' ', short_name, replace(grid, ' ', '') || coalesce('×' || replace(block, ' ', ''), ''),
                 gpu_model) AS label,
       ['kernel', 'tool', 'block', 'grid', 'grid_size']
           || CASE WHEN gpu_model IS NULL THEN [] ELSE ['gpu'] END AS parameter_names,
       [short_name, tool, block, grid, _grid_size(grid)::VARCHAR]
           || CASE WHEN gpu_model IS NULL THEN [] ELSE [gpu_model] END AS parameter_values,
       samples, n, mean, median, stddev
FROM parts JOIN timed s USING (file_id, shape) JOIN names USING (run, kernel);
