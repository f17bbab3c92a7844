-- Subjects are stored as files spell them. What would make one differ from run to run is taken out here, so that runs
-- of every format version match.

-- Each subject in the files of one reader, whether it was measured or failed.
CREATE OR REPLACE MACRO _written_subjects(runs_, reader_) AS TABLE
WITH own AS NOT MATERIALIZED (
    SELECT file_id, run FROM _files
    WHERE _among(run, runs_) AND (reader = reader_
        -- That action's benchmarks are Google Benchmark's, and its other tools give tables.
        OR (reader_ = 'gbench' AND reader = 'github-action-benchmark' AND family = 'benchmarks'))
)
SELECT run, file_id, subject AS written, parameter_names, parameter_values FROM own JOIN _cases USING (file_id)
UNION ALL
SELECT run, file_id, subject, parameter_names, parameter_values FROM own JOIN _failed_cases USING (file_id);

-- Google Benchmark appends its settings to a name in a fixed order. Those that say how long to measure are dropped.
-- The clocks and threads that follow them change what is measured, and stay.
CREATE OR REPLACE MACRO _without_effort(name_, iterations_) AS
regexp_replace(name_, '(?:/min_time:[\d.]+)?(?:/min_warmup_time:[\d.]+)?' || iterations_ || '(?:/repeats:\d+)?'
                      || '((?:/process_time)?(?:/manual_time|/real_time)?(?:/threads:\d+)?(?: #\d+)?)$', '\1');

-- A setting stays where it tells two benchmarks of a file apart, as an argument named iterations does.
CREATE OR REPLACE MACRO _gbench_subjects(runs_) AS TABLE
WITH names AS (
    SELECT DISTINCT file_id, written FROM _written_subjects(runs_, 'gbench')
), shortened AS (
    SELECT *, regexp_matches(written, '/(min_time|min_warmup_time|iterations|repeats):') AS has_setting,
           CASE WHEN has_setting THEN _without_effort(written, '(?:/iterations:\d+)?') ELSE written END AS bare,
           CASE WHEN has_setting THEN _without_effort(written, '') ELSE written END AS with_iterations
    FROM names
), chosen AS (
    SELECT file_id, written, options IS NULL AS is_format_1,
           CASE WHEN count(*) OVER (PARTITION BY file_id, bare) = 1 THEN bare
                WHEN count(*) OVER (PARTITION BY file_id, with_iterations) = 1 THEN with_iterations
                ELSE written END AS subject
    FROM shortened JOIN _files USING (file_id)
), shared_names AS (
    SELECT subject[:-4] FROM chosen WHERE ends_with(subject, ' #2') GROUP BY subject HAVING NOT bool_or(is_format_1)
)
-- Format 1 pooled the benchmarks that share a name, and their mixture must not be held against the first of them.
SELECT file_id, written,
       CASE WHEN is_format_1 AND subject IN (FROM shared_names) THEN subject || ' (pooled)' ELSE subject END AS subject
FROM chosen;

CREATE OR REPLACE MACRO _nvbench_states(runs_) AS TABLE
SELECT DISTINCT run, file_id, written, parameter_values[1] AS benchmark,
       TRY_CAST(parameter_values[2] AS INTEGER) AS device,
       coalesce(parameter_values[list_position(parameter_names, 'Device Name')], '') AS model
FROM _written_subjects(runs_, 'nvbench') WHERE parameter_names[2] = 'Device';

-- A GPU's index changes with the job, so the GPUs that a benchmark ran on are numbered from 0. Where some of these runs
-- mix models, a model keeps the place that it has in the first of them, so that it is not held against another.
CREATE OR REPLACE MACRO _nvbench_devices(runs_) AS TABLE
WITH gpus AS (
    SELECT run, benchmark, device, min(model) AS model, min(file_id) AS file_id
    FROM _nvbench_states(runs_) WHERE device IS NOT NULL GROUP BY run, benchmark, device
), placed AS (
    SELECT *, row_number() OVER (together ORDER BY device) - 1 AS place,
           min(model) OVER together < max(model) OVER together AS is_mixed
    FROM gpus WINDOW together AS (PARTITION BY run, benchmark)
), models AS (
    SELECT benchmark, model, first(place ORDER BY file_id, place) AS usual_place
    FROM placed WHERE is_mixed GROUP BY benchmark, model
)
SELECT run, benchmark, device,
       CASE WHEN is_mixed THEN row_number() OVER (PARTITION BY run, benchmark ORDER BY usual_place, device) - 1
            ELSE coalesce(usual_place, 0) + place END AS number
FROM placed LEFT JOIN models USING (benchmark, model);

-- In format 1, what CUPTI measured may be stored among the axes.
CREATE OR REPLACE MACRO _nvbench_subjects(runs_) AS TABLE
WITH states AS (
    SELECT *, written[length(benchmark || ' Device=' || device) + 1:] AS axes
    FROM _nvbench_states(runs_) JOIN _nvbench_devices(runs_) USING (run, benchmark, device)
)
SELECT file_id, written, benchmark || ' Device=' || number
       || regexp_replace(axes, ' (HBWPeak|LoadEff|StoreEff|L1HitRate|L2HitRate)=\S+', '', 'g') AS subject
FROM states;

-- A plot of Triton's is named by its file. Where each run has one plot, before.csv must match after.csv.
CREATE OR REPLACE MACRO _triton_subjects(runs_) AS TABLE
WITH plots AS (
    SELECT DISTINCT run, file_id, written, parameter_values[1] AS plot FROM _written_subjects(runs_, 'triton')
)
SELECT file_id, written, written[length(plot) + 2:] AS subject FROM plots
WHERE NOT EXISTS (SELECT run FROM plots GROUP BY run HAVING min(plot) < max(plot));

-- One row is a stored subject that goes by another name.
CREATE OR REPLACE MACRO _respelled_subjects(runs_) AS TABLE
SELECT file_id, written AS subject, subject AS respelled
FROM (FROM _gbench_subjects(runs_) UNION ALL FROM _nvbench_subjects(runs_) UNION ALL FROM _triton_subjects(runs_))
WHERE subject <> written;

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
