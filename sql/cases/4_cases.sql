-- A part's statistics, from its samples where it has them.
CREATE OR REPLACE MACRO _case_summary(samples_, n_, mean_, median_, stddev_) AS CASE
    WHEN samples_ IS NULL THEN {'n': n_, 'mean': mean_, 'median': median_, 'stddev': stddev_}
    ELSE {'n': len(samples_), 'mean': list_avg(samples_), 'median': list_median(samples_),
          'stddev': coalesce(list_stddev_samp(samples_), 0)} END;

-- Aggregates the parts of one case. It keeps its samples only if every part has them.
CREATE OR REPLACE MACRO _case_pooled(samples_, part_) AS {
    'samples': CASE WHEN count(samples_) = count(*) THEN flatten(list(samples_)) END,
    'n': CASE WHEN count(part_.n) = count(*) THEN sum(part_.n)::BIGINT END,
    'mean': CASE WHEN count(part_.n * part_.mean) = count(*) THEN _pooled_mean(part_.n, part_.mean)
                 WHEN count(part_.mean) = count(*) THEN avg(part_.mean) END,
    'median': CASE WHEN count(*) = 1 OR count(part_.mean) < count(*)
                   THEN median(coalesce(part_.median, CASE WHEN part_.n IS NULL THEN part_.mean END)) END,
    'stddev': CASE WHEN count(*) = 1 OR count(part_.n) = count(*)
                   THEN _pooled_stddev(part_.n, part_.mean, part_.stddev) END
};

CREATE OR REPLACE MACRO _case_statistics(runs_, families_) AS TABLE
WITH summarised AS (
    SELECT *, _case_summary(samples, n, mean, median, stddev) AS part FROM _case_parts(runs_, families_)
), cases AS (
    SELECT run, family, subject, metric, unit, max(better) AS better, min(label) AS label,
           min({'names': parameter_names, 'values': parameter_values}) AS parameters,
           avg(whole) AS whole, _case_pooled(samples, part) AS own
    FROM summarised GROUP BY run, family, subject, metric, unit
)
SELECT run, family, subject, metric, unit, better, own.n AS n, own.mean AS mean,
       coalesce(list_median(own.samples), own.median) AS median,
       CASE WHEN own.n = 1 THEN NULL ELSE coalesce(list_stddev_samp(own.samples), own.stddev) END AS stddev,
       own.samples IS NOT NULL AS has_samples, label,
       map(parameters.names, parameters.values) AS parameters, whole
FROM cases;

--- One row is a sample of anything comparable. A source that gives only a summary has no rows here.
--- family: kernels, timeline, fft, scaling, power, benchmarks or tables. Shaders are compared through their own diff.
--- subject: What was measured, spelled the same in every run: a kernel with its grid, block and tool, an FFT
---   token, a device at a grid size, a power configuration or a benchmark.
--- metric: What was measured of it.
--- unit: The base unit; empty where it is not known.
--- value: The sample, in unit.
CREATE OR REPLACE VIEW case_samples AS
SELECT run, family, subject, metric, unit, unnest(samples) AS value
FROM _case_parts(NULL::VARCHAR[], NULL::VARCHAR[]);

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
CREATE OR REPLACE VIEW case_stats AS SELECT * EXCLUDE (whole) FROM _case_statistics(NULL::VARCHAR[], NULL::VARCHAR[]);
