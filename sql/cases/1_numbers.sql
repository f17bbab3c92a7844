-- 256.000000 and 2.56e+02 are 256. What may be an identifier, such as 007 or the commit 1234e56, stays as it is.
CREATE OR REPLACE MACRO _plain_number(text_) AS CASE
    WHEN regexp_matches(text_, '^-?(0|[1-9]\d*)\.\d*$') THEN rtrim(rtrim(text_, '0'), '.')
    WHEN regexp_matches(text_, '^-?\d(\.\d{1,9})?[eE](-0?\d|\+?[01]?\d)$')
        THEN rtrim(rtrim(TRY_CAST(text_ AS DECIMAL(38, 18))::VARCHAR, '0'), '.')
    ELSE text_ END;

-- One row is a table's subject whose keys hold numbers that are not spelled plainly. Two fractions that only their
-- spelling tells apart in a file, as it does the versions 1.1 and 1.10, stay apart.
CREATE OR REPLACE MACRO _plain_subjects(runs_) AS TABLE
WITH subjects AS (
    SELECT DISTINCT file_id, subject, parameter_names AS names, parameter_values AS written
    FROM _files JOIN _cases USING (file_id)
    WHERE family = 'tables' AND _among(run, runs_) AND regexp_matches(subject, '=-?\d+[.eE]')
), keys AS (
    SELECT file_id, subject, unnest(names) AS name, unnest(written) AS text, unnest(range(len(names))) AS place
    FROM subjects
), spellings AS (
    SELECT file_id, name, text, _plain_number(text) AS plain FROM (SELECT DISTINCT file_id, name, text FROM keys)
), chosen AS (
    SELECT file_id, name, text,
           CASE WHEN contains(plain, '.') AND count(*) OVER (PARTITION BY file_id, name, plain) > 1 THEN text
                ELSE plain END AS value
    FROM spellings
)
SELECT file_id, subject, list(value ORDER BY place) AS plain_values,
       trim(string_agg(CASE WHEN place > 0 OR starts_with(subject, name || '=') THEN name || '=' ELSE '' END || value,
                       ' ' ORDER BY place)) AS plain_subject
FROM keys JOIN chosen USING (file_id, name, text) GROUP BY file_id, subject HAVING bool_or(value <> text);
