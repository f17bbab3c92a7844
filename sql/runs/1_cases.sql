-- The cases of all families. runs_ is a list of runs, or NULL for all, and step_ a pattern for the steps of traces.

-- One row is a part of a case under its own run's name for it, or a kernel's total.
CREATE OR REPLACE MACRO _case_parts(runs_, families_, step_) AS TABLE
FROM ({{cases_of_each_family}}) WHERE _among(run, runs_) AND _among(family, families_);

-- One row is a case. parts_ names a table with the columns of _case_parts.
CREATE OR REPLACE MACRO _case_statistics(parts_) AS TABLE
WITH cases AS (
    SELECT run, family, subject, metric, unit, max(better) AS better, min(label) AS label,
           min({'names': parameter_names, 'values': parameter_values}) AS parameters,
           avg(whole) AS whole, _pooled_parts(samples, n, mean, median, stddev) AS own
    FROM query_table(parts_) WHERE mix IS NULL GROUP BY run, family, subject, metric, unit
)
SELECT run, family, subject, metric, unit, better, own.n AS n, own.mean AS mean,
       coalesce(list_median(own.samples), own.median) AS median,
       CASE WHEN own.n = 1 THEN NULL ELSE coalesce(list_stddev_samp(own.samples), own.stddev) END AS stddev,
       own.samples IS NOT NULL AS has_samples, label,
       map(parameters.names, parameters.values) AS parameters, whole
FROM cases;

--- One row is a sample of anything comparable. A source that gives only a summary has no rows here.
--- family: kernels, timeline, fft, scaling, power, benchmarks or tables. Shaders are compared through their own diff.
--- subject: What was measured: a kernel with its grid, block and tool, an FFT token, a device at a grid size, a power
---   configuration or a benchmark. It depends on no other run.
--- metric: What was measured of it.
--- unit: The base unit; empty where it is not known.
--- value: The sample, in unit.
CREATE OR REPLACE VIEW case_samples AS
SELECT run, family, subject, metric, unit, unnest(samples) AS value
FROM _case_parts(NULL::VARCHAR[], NULL::VARCHAR[], _asked_step(NULL));

--- One row is a case, from its samples or its source's summary. What a summary does not give is NULL.
--- better: lower or higher; NULL where that is not known.
--- n: How many samples it has or stands for.
--- mean: The mean, in unit.
--- median: The median, in unit.
--- stddev: The sample deviation, in unit. NULL for one sample.
--- has_samples: Whether case_samples holds all of its samples.
--- label: The subject in short, for display.
--- parameters: What the subject consists of, such as a benchmark's axes, as text by name.
--- key: run, family, subject, metric, unit
CREATE OR REPLACE VIEW case_stats AS
WITH own_parts AS (FROM _case_parts(NULL::VARCHAR[], NULL::VARCHAR[], _asked_step(NULL)))
SELECT * EXCLUDE (whole) FROM _case_statistics('own_parts');

CREATE OR REPLACE VIEW _failures AS
SELECT f.run, family, c.file_id, _masked(coalesce(s.subject, c.subject)) AS subject, failed,
       _masked(message) AS message
FROM _files f JOIN _failed_cases c USING (file_id)
LEFT JOIN _benchmark_subjects s ON s.file_id = c.file_id AND s.written = c.subject;

--- One row is a benchmark that failed or was skipped, in one or more of its repetitions.
--- failed: True for an error, and false for a deliberate skip.
--- message: The reason that the tool gave, if any.
--- key: run, family, subject
CREATE OR REPLACE VIEW case_failures AS
SELECT run, family, subject, bool_or(failed) AS failed, first(message ORDER BY failed DESC, message) AS message
FROM _failures GROUP BY run, family, subject;
