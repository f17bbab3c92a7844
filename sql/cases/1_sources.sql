-- Each family's cases, as parts that have either samples or a summary. runs_ is a list of runs, or NULL for all.
-- DuckDB carries a list of runs across no join, so each relation here applies it.
CREATE OR REPLACE MACRO _among(run_, runs_) AS runs_ IS NULL OR list_contains(runs_, run_);

CREATE OR REPLACE MACRO _kernel_subject(source_) AS
concat_ws(' ', source_.kernel, 'grid=' || source_.grid, 'block=' || source_.block, 'tool=' || source_.tool);

CREATE OR REPLACE MACRO _kernel_cases(runs_) AS TABLE
WITH parts AS (
    SELECT file_id, shape, list(duration_s) AS samples FROM _kernel_durations WHERE _among(run, runs_) GROUP BY file_id, shape
    UNION ALL BY NAME
    SELECT file_id, shape, n, duration.* FROM _kernel_summary_durations WHERE _among(run, runs_) AND duration IS NOT NULL
)
SELECT run, 'kernels' AS family, _kernel_subject(s) AS subject, 'duration' AS metric, 's' AS unit, 'lower' AS better,
       concat_ws(' ', short_name, replace(grid, ' ', '') || coalesce('×' || replace(block, ' ', ''), '')) AS label,
       ['kernel', 'tool', 'block', 'grid', 'grid_size'] AS parameter_names,
       [short_name, tool, block, grid, list_product(regexp_extract_all(grid, '\d+')::DOUBLE[])::HUGEINT::VARCHAR] AS parameter_values,
       samples, n, mean, median, stddev
FROM parts
JOIN (FROM _kernel_sources WHERE counts_time AND _among(run, runs_)) s USING (file_id, shape)
JOIN (FROM _kernel_names WHERE _among(run, runs_)) USING (run, kernel);

CREATE OR REPLACE MACRO _fft_cases(runs_) AS TABLE
SELECT run, 'fft' AS family, token AS subject, 'time' AS metric, 's' AS unit, 'lower' AS better,
       concat_ws(' ', array_to_string(t.lengths, '×'), t.domain, t.direction, t.precision, t.placement, 'batch=' || t.batch) AS label,
       ['suite', 'domain', 'direction', 'precision', 'placement', 'devices', 'batch', 'elements', 'lengths'] AS parameter_names,
       [suite, t.domain, t.direction, t.precision, t.placement, t.devices::VARCHAR, t.batch::VARCHAR, t.elements::VARCHAR,
        array_to_string(t.lengths, '×')] AS parameter_values,
       samples, median_s AS median
FROM (SELECT *, transform AS t FROM _fft_timings WHERE _among(run, runs_));

CREATE OR REPLACE MACRO _scaling_cases(runs_) AS TABLE
SELECT run, 'scaling' AS family, concat_ws(' ', backend, device, 'grid_size=' || grid_size) AS subject,
       'fps' AS metric, 'frame/s' AS unit, 'higher' AS better,
       ['backend', 'device', 'grid_size'] AS parameter_names, [backend, device, grid_size::VARCHAR] AS parameter_values, list(fps) AS samples
FROM _scaling_measurements WHERE _among(run, runs_) GROUP BY run, backend, device, grid_size;

CREATE OR REPLACE MACRO _power_parameters(row_) AS
[row_.hardware, row_.model_name, row_.dtype, row_.context_window::VARCHAR, row_.sequence_length::VARCHAR, row_.batch_size::VARCHAR];

CREATE OR REPLACE MACRO _power_cases(runs_) AS TABLE
WITH configs AS (
    SELECT run, hardware || ' ' || _power_settings(p) AS subject, _power_parameters(p) AS parameter_values,
           [list(tokens_per_second), list(power_draw_watts), list(power_draw_watts / nullif(tokens_per_second, 0))] AS sampled
    FROM power_samples p WHERE _among(run, runs_) GROUP BY ALL
    UNION ALL BY NAME
    SELECT run, hardware || ' ' || _power_settings(p) AS subject, _power_parameters(p) AS parameter_values, samples_per_config AS n,
           [tokens_per_second_mean, power_draw_watts_mean, power_draw_watts_mean / nullif(tokens_per_second_mean, 0)] AS means
    FROM _power_published p WHERE _among(run, runs_) AND NOT has_raw AND NOT _is_baseline(model_name)
)
SELECT run, 'power' AS family, subject, metric, unit, better,
       concat_ws(' ', array_to_string(parameter_values[:3], ' '), 'batch=' || parameter_values[6], 'context=' || parameter_values[4]) AS label,
       ['hardware', 'model_name', 'dtype', 'context_window', 'sequence_length', 'batch_size'] AS parameter_names, parameter_values,
       list_filter(sampled[place], lambda value_: value_ IS NOT NULL) AS samples, n, means[place] AS mean
FROM configs, (VALUES (1, 'throughput', 'token/s', 'higher'), (2, 'power', 'W', 'lower'), (3, 'energy', 'J/token', 'lower'))
    AS measures (place, metric, unit, better)
WHERE len(samples) > 0 OR mean IS NOT NULL;

CREATE OR REPLACE MACRO _stored_cases(runs_) AS TABLE
WITH own AS NOT MATERIALIZED (SELECT file_id, run, family FROM _files WHERE _among(run, runs_)), parts AS (
    SELECT run, family, file_id, item, list(value) AS samples FROM own JOIN _case_values USING (file_id) GROUP BY ALL
    UNION ALL BY NAME
    FROM own JOIN _case_summaries USING (file_id)
)
SELECT * EXCLUDE (file_id, item) FROM parts JOIN (SELECT c.* FROM own JOIN _cases c USING (file_id)) USING (file_id, item);

-- A test of families_ that is constant lets DuckDB drop a whole branch.
CREATE OR REPLACE MACRO _case_parts(runs_, families_) AS TABLE
FROM _stored_cases(runs_) WHERE _among(family, families_)
UNION ALL BY NAME FROM _kernel_cases(runs_) WHERE _among('kernels', families_)
UNION ALL BY NAME FROM _fft_cases(runs_) WHERE _among('fft', families_)
UNION ALL BY NAME FROM _scaling_cases(runs_) WHERE _among('scaling', families_)
UNION ALL BY NAME FROM _power_cases(runs_) WHERE _among('power', families_);

CREATE OR REPLACE MACRO _pooled_cases(family_) AS TABLE
SELECT run, format('several files give the same cases ({}), so they were pooled', count(DISTINCT (subject, metric))) AS message
FROM (
    SELECT run, subject, metric FROM _files JOIN _cases USING (file_id) WHERE family = family_
    GROUP BY run, subject, metric, unit HAVING min(file_id) < max(file_id)
) GROUP BY run;

CREATE OR REPLACE VIEW _benchmarks_remarks AS FROM _pooled_cases('benchmarks');
CREATE OR REPLACE VIEW _tables_remarks AS FROM _pooled_cases('tables');
