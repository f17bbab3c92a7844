-- Each family's cases, as parts that have either samples or a summary. runs_ is a list of runs, or NULL for all.

CREATE OR REPLACE MACRO _stored_cases(runs_, family_) AS TABLE
WITH own AS NOT MATERIALIZED (
    SELECT file_id, run, family FROM _files WHERE family = family_ AND _among(run, runs_)
), parts AS (
    SELECT run, family, file_id, item, list(value) AS samples FROM own JOIN _case_values USING (file_id) GROUP BY ALL
    UNION ALL BY NAME
    FROM own JOIN _case_summaries USING (file_id)
), described AS (
    SELECT file_id, item, coalesce(respelled, plain_subject, subject) AS subject, metric, base_unit AS unit, scale,
           coalesce(better, implied) AS better, parameter_names,
           coalesce(plain_values, parameter_values) AS parameter_values
    FROM own JOIN _cases USING (file_id) JOIN _stored_measures(runs_, family_) USING (metric, unit)
    LEFT JOIN (FROM _respelled_subjects(runs_) WHERE family_ = 'benchmarks') USING (file_id, subject)
    LEFT JOIN (FROM _plain_subjects(runs_) WHERE family_ = 'tables') USING (file_id, subject)
)
SELECT run, family, subject, metric, unit, better, parameter_names, parameter_values,
       (file_id::BIGINT << 32) + item AS written_at,
       CASE WHEN scale = 1 THEN samples ELSE list_transform(samples, lambda value_: value_ * scale) END AS samples,
       n, mean * scale AS mean, median * scale AS median, stddev * scale AS stddev
FROM parts JOIN described USING (file_id, item);

CREATE OR REPLACE MACRO _benchmark_cases(runs_) AS TABLE FROM _stored_cases(runs_, 'benchmarks');
CREATE OR REPLACE MACRO _table_cases(runs_) AS TABLE FROM _stored_cases(runs_, 'tables');

-- The columns that a family's cases can have. whole is the value of which a case is a part, if it is one.
-- written_at orders cases as their files do.
CREATE OR REPLACE VIEW _no_cases AS
SELECT '' AS run, '' AS family, '' AS subject, '' AS metric, '' AS unit, '' AS better, '' AS label,
       [''] AS parameter_names, [''] AS parameter_values, [0::DOUBLE] AS samples, 0::BIGINT AS n, 0::DOUBLE AS mean,
       0::DOUBLE AS median, 0::DOUBLE AS stddev, 0::DOUBLE AS whole, 0::BIGINT AS written_at
WHERE false;

CREATE OR REPLACE MACRO _case_parts(runs_, families_) AS TABLE
SELECT * REPLACE (coalesce(label, subject) AS label, coalesce(parameter_names, []) AS parameter_names,
                  coalesce(parameter_values, []) AS parameter_values)
FROM (FROM _no_cases {{cases_of_each_family}});

CREATE OR REPLACE MACRO _pooled_cases(family_) AS TABLE
WITH repeated AS (
    SELECT run, subject, metric FROM _files JOIN _cases USING (file_id) WHERE family = family_
    GROUP BY run, subject, metric, unit HAVING min(file_id) < max(file_id)
)
SELECT run, format('several files give the same cases ({}), so they were pooled',
                   count(DISTINCT (subject, metric))) AS message
FROM repeated GROUP BY run;

CREATE OR REPLACE VIEW _benchmarks_remarks AS FROM _pooled_cases('benchmarks');
CREATE OR REPLACE VIEW _tables_remarks AS FROM _pooled_cases('tables');
