-- The cases of benchmarks and of users' tables, which readers store as cases already.

-- These tools print what they also write as JSON. Where a run has a case in both forms, only the JSON counts.
CREATE OR REPLACE MACRO _is_printed(reader_) AS reader_ IN ('serving-text', 'nccl-tests');

-- respelled_ names a table of file_id and written, with the subject to take instead, and perhaps with the plain_values
-- of its parameters or with more_parameters.
CREATE OR REPLACE MACRO _stored_cases(runs_, family_, respelled_) AS TABLE
WITH own AS MATERIALIZED (
    SELECT file_id, run, family, _is_printed(reader) AS is_printed
    FROM _files WHERE family = family_ AND _among(run, runs_)
), parts AS (
    SELECT run, family, is_printed, file_id, item, list(value) AS samples
    FROM own JOIN _case_values USING (file_id) GROUP BY ALL
    UNION ALL BY NAME
    FROM own JOIN _case_summaries USING (file_id)
), described AS (
    SELECT c.file_id, item, c.subject AS written, _masked(coalesce(r.subject, c.subject)) AS subject, metric,
           base_unit AS unit, scale, coalesce(better, implied) AS better,
           list_filter(more_parameters, lambda each_: NOT list_contains(c.parameter_names, each_.key)) AS gained,
           c.parameter_names || coalesce([each_.key FOR each_ IN gained], []) AS parameter_names,
           coalesce(plain_values, c.parameter_values) || coalesce([each_.value FOR each_ IN gained], [])
               AS parameter_values
    FROM _cases c SEMI JOIN own USING (file_id) JOIN _stored_measures(runs_, family_) USING (metric, unit)
    LEFT JOIN query_table(respelled_) r ON r.file_id = c.file_id AND r.written = c.subject
), masked AS (
    -- A bare secret shows only by being gone from the masked subject.
    SELECT * REPLACE (CASE WHEN NOT regexp_matches(subject, '[~…]') THEN parameter_values ELSE [
        CASE WHEN contains(written, pair_[1]) AND NOT contains(subject, pair_[2]) THEN '…' ELSE pair_[2] END
        FOR pair_ IN [[value_, _masked(value_)] FOR value_ IN parameter_values]] END AS parameter_values)
    FROM described
), in_base_units AS (
    SELECT run, family, subject, metric, unit, better, parameter_names, parameter_values, file_id, item,
           CASE WHEN scale = 1 THEN samples ELSE list_transform(samples, lambda value_: value_ * scale) END AS samples,
           n, mean * scale AS mean, median * scale AS median, stddev * scale AS stddev
    FROM parts JOIN masked USING (file_id, item)
    QUALIFY family_ = 'tables' OR is_printed = min(is_printed) OVER (PARTITION BY run, subject)
)
FROM _summarised_parts('in_base_units');

CREATE OR REPLACE MACRO _derive_benchmark_cases(runs_) AS TABLE
WITH respelled AS (
    SELECT file_id, written, subject, NULL::VARCHAR[] AS plain_values, more_parameters
    FROM _benchmark_subjects WHERE _among(run, runs_)
)
FROM _stored_cases(runs_, 'benchmarks', 'respelled');

CREATE TABLE IF NOT EXISTS _benchmark_cases AS FROM _derive_benchmark_cases(NULL) LIMIT 0;

CREATE OR REPLACE MACRO _derive_table_cases(runs_) AS TABLE
WITH respelled AS (
    SELECT file_id, subject AS written, plain_subject AS subject, plain_values,
           NULL::STRUCT(key VARCHAR, value VARCHAR)[] AS more_parameters
    FROM _plain_subjects(runs_)
)
FROM _stored_cases(runs_, 'tables', 'respelled');

CREATE TABLE IF NOT EXISTS _table_cases AS FROM _derive_table_cases(NULL) LIMIT 0;

CREATE OR REPLACE MACRO _pooled_cases(family_) AS TABLE
WITH repeated AS (
    SELECT f.run, coalesce(s.subject, c.subject) AS subject, metric, count(DISTINCT _is_printed(reader)) > 1 AS is_twice
    FROM _files f JOIN _cases c USING (file_id)
    LEFT JOIN _benchmark_subjects s ON s.file_id = c.file_id AND s.written = c.subject WHERE family = family_
    GROUP BY 1, 2, metric, unit HAVING min(c.file_id) < max(c.file_id)
)
SELECT run, format(CASE WHEN is_twice THEN 'a log and JSON give the same cases ({}), so only the JSON counts'
                        ELSE 'several files give the same cases ({}), so they were pooled' END,
                   count(DISTINCT (subject, metric))) AS message
FROM repeated GROUP BY run, is_twice;

CREATE OR REPLACE VIEW _benchmarks_remarks AS FROM _pooled_cases('benchmarks');
CREATE OR REPLACE VIEW _tables_remarks AS FROM _pooled_cases('tables');
