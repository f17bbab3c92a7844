CREATE OR REPLACE MACRO _power_parameters(row_) AS
[row_.model_name, row_.dtype, row_.context_window::VARCHAR, row_.sequence_length::VARCHAR, row_.batch_size::VARCHAR];

-- Each file's cases, without their GPU. Its name comes from the registry, and so is added by the view below.
CREATE OR REPLACE MACRO _derive_power_cases(runs_) AS TABLE
WITH measures (place, metric, unit, better) AS (VALUES
    (1, 'throughput', 'token/s', 'higher'), (2, 'power', 'W', 'lower'), (3, 'energy', 'J/token', 'lower')
), own AS (
    -- The raw files of one label make one part.
    SELECT run, file_id, min(file_id) OVER (PARTITION BY run, lower(label), is_raw) AS first_id
    FROM _files JOIN _power_files USING (file_id) WHERE _among(run, runs_)
), from_samples AS (
    SELECT run, first_id AS file_id, _power_settings(p) AS subject, _power_parameters(p) AS parameter_values,
           [list(tokens_per_second), list(power_draw_watts),
            list(power_draw_watts / nullif(tokens_per_second, 0))] AS sampled
    FROM own JOIN _power_samples p USING (file_id) WHERE NOT _is_baseline(model_name)
    GROUP BY run, first_id, subject, parameter_values
), from_aggregates AS (
    SELECT run, file_id, _power_settings(p) AS subject, _power_parameters(p) AS parameter_values,
           samples_per_config AS n,
           [tokens_per_second_mean, power_draw_watts_mean,
            power_draw_watts_mean / nullif(tokens_per_second_mean, 0)] AS means
    FROM own JOIN _power_aggregates p USING (file_id) WHERE NOT _is_baseline(model_name)
), configurations AS (
    SELECT run, 'power' AS family, subject, metric, unit, better, file_id,
           concat_ws(' ', array_to_string(parameter_values[:2], ' '),
                     'batch=' || parameter_values[5], 'context=' || parameter_values[3]) AS label,
           ['model_name', 'dtype', 'context_window', 'sequence_length', 'batch_size'] AS parameter_names,
           parameter_values, list_filter(sampled[place], lambda value_: value_ IS NOT NULL) AS samples,
           n, means[place] AS mean
    FROM (FROM from_samples UNION ALL BY NAME FROM from_aggregates), measures WHERE len(samples) > 0 OR mean IS NOT NULL
)
FROM _summarised_parts('configurations');

CREATE TABLE IF NOT EXISTS _power_cases AS FROM _derive_power_cases(NULL) LIMIT 0;

CREATE OR REPLACE VIEW _power_cases_by_gpu AS
SELECT c.* REPLACE (hardware || ' ' || subject AS subject, hardware || ' ' || label AS label,
                    ['hardware'] || parameter_names AS parameter_names,
                    [hardware] || parameter_values AS parameter_values)
FROM _power_cases c JOIN _power_sources USING (run, file_id) WHERE is_raw OR NOT has_raw;
