-- The one shape in which every family stores its cases. A case has several parts where several files or shapes give it.

-- The columns that a family can give. A part has either samples or a summary. whole is the value of which its case is
-- a share, if it is one. file_id and item order parts as their files do. Only a kernel's total has a mix.
CREATE OR REPLACE VIEW _no_case_parts AS
SELECT '' AS run, '' AS family, '' AS subject, '' AS metric, '' AS unit, '' AS better, '' AS label,
       [''] AS parameter_names, [''] AS parameter_values, [0::DOUBLE] AS samples, 0::BIGINT AS n, 0::DOUBLE AS mean,
       0::DOUBLE AS median, 0::DOUBLE AS stddev, 0::DOUBLE AS whole, 0 AS file_id, 0 AS item, '' AS mix
WHERE false;

-- How many of so many sorted samples a trimmed mean leaves out at each end.
CREATE OR REPLACE MACRO _trimmed_count(count_) AS greatest(1, count_ // {{trim_one_in}});

-- The logarithm that stands for a part in its run. NULL where some value is zero or below.
CREATE OR REPLACE MACRO _log_centre(samples_, centre_) AS CASE
    WHEN coalesce(list_min(samples_), centre_) <= 0 THEN NULL
    WHEN samples_ IS NULL THEN ln(centre_)
    ELSE list_avg(list_transform(
        CASE WHEN len(samples_) < {{fewest_to_trim}} THEN samples_
             ELSE list_sort(samples_)[_trimmed_count(len(samples_)) + 1:-_trimmed_count(len(samples_)) - 1] END,
        lambda value_: ln(value_)
    )) END;

-- Parts as they are stored, each with its summary. parts_ names a table with some of the columns above.
CREATE OR REPLACE MACRO _summarised_parts(parts_) AS TABLE
SELECT run, family, subject, metric, unit, better, coalesce(label, subject) AS label,
       coalesce(parameter_names, []) AS parameter_names, coalesce(parameter_values, []) AS parameter_values, samples,
       coalesce(len(samples), n) AS n, coalesce(list_avg(samples), mean) AS mean,
       coalesce(list_median(samples), median) AS median,
       CASE WHEN samples IS NULL THEN stddev ELSE coalesce(list_stddev_samp(samples), 0) END AS stddev,
       CASE WHEN whole IS NULL THEN _log_centre(samples, coalesce(mean, median)) END AS log_centre,
       whole, file_id, item, mix
FROM (FROM _no_case_parts UNION ALL BY NAME FROM query_table(parts_));

-- Aggregates the parts of one case. It keeps its samples only if every part has them.
CREATE OR REPLACE MACRO _pooled_parts(samples_, n_, mean_, median_, stddev_) AS {
    'samples': CASE WHEN count(samples_) = count(*) THEN flatten(list(samples_)) END,
    'n': CASE WHEN count(n_) = count(*) THEN sum(n_)::BIGINT END,
    'mean': CASE WHEN count(n_ * mean_) = count(*) THEN _pooled_mean(n_, mean_)
                 WHEN count(mean_) = count(*) THEN avg(mean_) END,
    'median': CASE WHEN count(*) = 1 OR count(mean_) < count(*)
                   THEN median(coalesce(median_, CASE WHEN n_ IS NULL THEN mean_ END)) END,
    'stddev': CASE WHEN count(*) = 1 OR count(n_) = count(*) THEN _pooled_stddev(n_, mean_, stddev_) END
};
