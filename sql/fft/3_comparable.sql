CREATE OR REPLACE MACRO _derive_fft_cases(runs_) AS TABLE
WITH timed AS (
    SELECT run, suite, token, samples, median_s, transform.*, array_to_string(transform.lengths, '×') AS size
    FROM _fft_timings WHERE _among(run, runs_)
), transforms AS (
    SELECT run, 'fft' AS family, token AS subject, 'time' AS metric, 's' AS unit, 'lower' AS better,
           concat_ws(' ', size, domain, direction, precision, placement, 'batch=' || batch) AS label,
           ['suite', 'domain', 'direction', 'precision', 'placement',
            'devices', 'batch', 'elements', 'lengths'] AS parameter_names,
           [suite, domain, direction, precision, placement,
            devices::VARCHAR, batch::VARCHAR, elements::VARCHAR, size] AS parameter_values,
           samples, median_s AS median
    FROM timed
)
FROM _summarised_parts('transforms');

CREATE TABLE IF NOT EXISTS _fft_cases AS FROM _derive_fft_cases(NULL) LIMIT 0;
