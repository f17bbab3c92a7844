CREATE OR REPLACE MACRO _power_parameters(row_) AS [
    row_.hardware, row_.model_name, row_.dtype,
    row_.context_window::VARCHAR, row_.sequence_length::VARCHAR, row_.batch_size::VARCHAR
];

CREATE OR REPLACE MACRO _power_cases(runs_) AS TABLE
WITH measures (place, metric, unit, better) AS (VALUES
    (1, 'throughput', 'token/s', 'higher'), (2, 'power', 'W', 'lower'), (3, 'energy', 'J/token', 'lower')
), from_samples AS (
    SELECT run, hardware || ' ' || _power_settings(p) AS subject, _power_parameters(p) AS parameter_values,
           [list(tokens_per_second), list(power_draw_watts),
            list(power_draw_watts / nullif(tokens_per_second, 0))] AS sampled
    FROM power_samples p WHERE _among(run, runs_) GROUP BY ALL
), from_aggregates AS (
    SELECT run, hardware || ' ' || _power_settings(p) AS subject, _power_parameters(p) AS parameter_values,
           samples_per_config AS n,
           [tokens_per_second_mean, power_draw_watts_mean,
            power_draw_watts_mean / nullif(tokens_per_second_mean, 0)] AS means
    FROM _power_published p WHERE _among(run, runs_) AND NOT has_raw AND NOT _is_baseline(model_name)
), configs AS (
    FROM from_samples UNION ALL BY NAME FROM from_aggregates
)
SELECT run, 'power' AS family, subject, metric, unit, better,
       concat_ws(' ', array_to_string(parameter_values[:3], ' '),
                 'batch=' || parameter_values[6], 'context=' || parameter_values[4]) AS label,
       ['hardware', 'model_name', 'dtype', 'context_window', 'sequence_length', 'batch_size'] AS parameter_names,
       parameter_values, list_filter(sampled[place], lambda value_: value_ IS NOT NULL) AS samples,
       n, means[place] AS mean
FROM configs, measures WHERE len(samples) > 0 OR mean IS NOT NULL;
