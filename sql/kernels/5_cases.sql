CREATE OR REPLACE MACRO _kernel_subject(source_) AS
concat_ws(' ', source_.kernel, 'grid=' || source_.grid, 'block=' || source_.block, 'tool=' || source_.tool,
          'gpu=' || source_.gpu_model);

-- The product of a size such as (4, 2, 1).
CREATE OR REPLACE MACRO _grid_size(grid_) AS list_product(regexp_extract_all(grid_, '\d+')::DOUBLE[])::HUGEINT;

CREATE OR REPLACE MACRO _kernel_of(subject_) AS regexp_replace(subject_, ' (grid|block)=\([\d, ]*\)', '', 'g');

-- One row is the time of a kernel's launches of one shape.
CREATE OR REPLACE MACRO _kernel_shape_parts(runs_) AS TABLE
WITH timed AS MATERIALIZED (
    -- A program's launches share its process, clocks and caches, so they are no independent samples. Its steps are
    -- its cases.
    FROM _kernel_sources ANTI JOIN (FROM _files WHERE family = 'timeline') USING (file_id)
    WHERE counts_time AND _among(run, runs_)
), parts AS (
    SELECT file_id, shape, list_sort(list(duration_s)) AS samples
    FROM _kernel_durations WHERE _among(run, runs_) GROUP BY file_id, shape
    UNION ALL BY NAME
    SELECT file_id, shape, n, duration.*
    FROM _kernel_summary_durations WHERE _among(run, runs_) AND duration IS NOT NULL
)
SELECT run, 'kernels' AS family, _kernel_subject(s) AS subject, 'duration' AS metric, 's' AS unit, 'lower' AS better,
       concat_ws(' ', short_name, replace(grid, ' ', '') || coalesce('×' || replace(block, ' ', ''), ''),
                 gpu_model) AS label,
       ['kernel', 'tool', 'block', 'grid', 'grid_size']
           || CASE WHEN gpu_model IS NULL THEN [] ELSE ['gpu'] END AS parameter_names,
       [short_name, tool, block, grid, _grid_size(grid)::VARCHAR]
           || CASE WHEN gpu_model IS NULL THEN [] ELSE [gpu_model] END AS parameter_values,
       samples, n, mean, median, stddev
FROM parts JOIN timed s USING (file_id, shape) JOIN _kernel_names USING (run, kernel);

-- Those, and for comparisons each kernel's time over all its launches: a summary whose standard error is that of the
-- total. Its mix stands for the kernel's shapes and how often each ran.
CREATE OR REPLACE MACRO _derive_kernel_cases(runs_) AS TABLE
WITH timed_shapes AS (
    FROM _kernel_shape_parts(runs_)
), parts AS MATERIALIZED (
    FROM _summarised_parts('timed_shapes')
), shapes AS (
    SELECT run, subject, min(parameter_values) AS parameter_values, sum(n) AS launches, sum(n * mean) AS total,
           sum(n * stddev * stddev) AS variance
    FROM parts GROUP BY run, subject
), totals AS (
    SELECT run, 'kernels' AS family, _kernel_of(shapes.subject) AS subject, 'total time' AS metric, 's' AS unit,
           'lower' AS better, min(parameter_values[1]) AS label, ['kernel', 'tool'] AS parameter_names,
           min(parameter_values[:2]) AS parameter_values, sum(launches)::BIGINT AS n, sum(total) AS mean,
           CASE WHEN max(launches) > 1 THEN sqrt(sum(launches) * sum(variance)) END AS stddev,
           CASE WHEN sum(total) > 0 THEN ln(sum(total)) END AS log_centre,
           bit_xor(md5_number(shapes.subject || ' ' || launches))::VARCHAR AS mix
    FROM shapes GROUP BY run, _kernel_of(shapes.subject)
)
FROM parts UNION ALL BY NAME FROM totals;

CREATE TABLE IF NOT EXISTS _kernel_cases AS FROM _derive_kernel_cases(NULL) LIMIT 0;
