CREATE OR REPLACE MACRO _fft_cases(runs_) AS TABLE
SELECT run, 'fft' AS family, token AS subject, 'time' AS metric, 's' AS unit, 'lower' AS better,
       concat_ws(' ', array_to_string(t.lengths, '×'), t.domain, t.direction, t.precision, t.placement, 'batch=' || t.batch) AS label,
       ['suite', 'domain', 'direction', 'precision', 'placement', 'devices', 'batch', 'elements', 'lengths'] AS parameter_names,
       [suite, t.domain, t.direction, t.precision, t.placement, t.devices::VARCHAR, t.batch::VARCHAR, t.elements::VARCHAR,
        array_to_string(t.lengths, '×')] AS parameter_values,
       samples, median_s AS median
FROM (SELECT *, transform AS t FROM _fft_timings WHERE _among(run, runs_));
