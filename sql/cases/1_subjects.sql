-- Subjects are stored as files spell them. What would make one differ from run to run is taken out here, so that runs
-- of every format version match. A subject depends on its own run alone. What only other runs can show is left to
-- _matched_subjects, for which a subject may have an alias, a claim or a GPU.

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
-- Format 1 pooled the benchmarks that share a name, and their mixture must not be held against the first of them.
CREATE OR REPLACE MACRO _gbench_subjects(runs_) AS TABLE
WITH names AS (
    SELECT DISTINCT file_id, written FROM _written_subjects(runs_, 'gbench')
), shortened AS (
    SELECT *, regexp_matches(written, '/(min_time|min_warmup_time|iterations|repeats):') AS has_setting,
           CASE WHEN has_setting THEN _without_effort(written, '(?:/iterations:\d+)?') ELSE written END AS bare,
           CASE WHEN has_setting THEN _without_effort(written, '') ELSE written END AS with_iterations
    FROM names
), chosen AS (
    SELECT run, file_id, written, options IS NULL AS is_format_1,
           CASE WHEN count(*) OVER (PARTITION BY file_id, bare) = 1 THEN bare
                WHEN count(*) OVER (PARTITION BY file_id, with_iterations) = 1 THEN with_iterations
                ELSE written END AS subject
    FROM shortened JOIN _files USING (file_id)
)
SELECT run, file_id, written, subject, CASE WHEN is_format_1 THEN subject || ' (pooled)' END AS alias,
       CASE WHEN is_format_1 THEN 'namesakes of ' || subject END AS alias_if,
       CASE WHEN NOT is_format_1 AND ends_with(subject, ' #2') THEN 'namesakes of ' || subject[:-4] END AS claim
FROM chosen;

-- A GPU's index changes with the job, so the GPUs that a benchmark ran on are numbered from 0.
-- In format 1, what CUPTI measured may be stored among the axes.
CREATE OR REPLACE MACRO _nvbench_subjects(runs_) AS TABLE
WITH states AS (
    SELECT DISTINCT run, file_id, written, parameter_values[1] AS benchmark,
           TRY_CAST(parameter_values[2] AS INTEGER) AS device,
           coalesce(parameter_values[list_position(parameter_names, 'Device Name')], '') AS named
    FROM _written_subjects(runs_, 'nvbench') WHERE parameter_names[2] = 'Device' AND device IS NOT NULL
), placed AS (
    SELECT *, dense_rank() OVER (PARTITION BY run, benchmark ORDER BY device) - 1 AS place,
           min(named) OVER (PARTITION BY run, benchmark, device) AS model,
           regexp_replace(written[length(benchmark || ' Device=' || device) + 1:],
                          ' (HBWPeak|LoadEff|StoreEff|L1HitRate|L2HitRate)=\S+', '', 'g') AS axes
    FROM states
)
SELECT run, file_id, written, benchmark || ' Device=' || place || axes AS subject, benchmark, place, model, axes,
       min(model) OVER together < max(model) OVER together AS mixes_models
FROM placed WINDOW together AS (PARTITION BY run, benchmark);

-- A plot of Triton's is named by its file. A run's only plot goes without that name, so that before.csv matches
-- after.csv.
CREATE OR REPLACE MACRO _triton_subjects(runs_) AS TABLE
WITH plots AS (
    SELECT *, min(plot) OVER own = max(plot) OVER own AS is_alone
    FROM (SELECT DISTINCT run, file_id, written, parameter_values[1] AS plot FROM _written_subjects(runs_, 'triton'))
    WINDOW own AS (PARTITION BY run)
)
SELECT run, file_id, written, CASE WHEN is_alone THEN written[length(plot) + 2:] ELSE written END AS subject,
       CASE WHEN is_alone THEN written END AS alias, CASE WHEN is_alone THEN 'the plot ' || plot END AS alias_if,
       CASE WHEN NOT is_alone THEN 'the plot ' || plot END AS claim
FROM plots;

-- One row is a setting of a subject in a file.
CREATE OR REPLACE MACRO _stated_settings(runs_) AS TABLE
SELECT run, file_id, subject AS written, unnest(names) AS name, unnest(settings) AS value,
       unnest(range(len(names))) AS position
FROM _files JOIN _benchmark_settings USING (file_id) WHERE _among(run, runs_);

-- Where files of a run give one subject with different settings, each gets those that tell it from the others. A
-- setting is left out where those before it tell as much, as the readers do it within a file.
CREATE OR REPLACE MACRO _subjects_apart(runs_) AS TABLE
WITH stated AS (
    SELECT * REPLACE (min(position) OVER (PARTITION BY run, written, name) AS position) FROM _stated_settings(runs_)
    QUALIFY min(value) OVER (PARTITION BY run, written, name) < max(value) OVER (PARTITION BY run, written, name)
), described AS (
    SELECT *, list(value) OVER (PARTITION BY file_id, written ORDER BY position, name) AS so_far FROM stated
), telling AS (
    SELECT run, written, name FROM described GROUP BY run, written, name
    HAVING count(DISTINCT so_far) > count(DISTINCT so_far[:-2])
)
SELECT run, file_id, written, list({'key': name, 'value': value} ORDER BY position, name) AS more_parameters,
       string_agg(' ' || name || '=' || value, '' ORDER BY position, name) AS suffix
FROM stated SEMI JOIN telling USING (run, written, name) GROUP BY run, file_id, written;

-- An earlier release stored commands that differ only in a secret. They are numbered as namesakes are now.
CREATE OR REPLACE MACRO _hyperfine_subjects(runs_) AS TABLE
WITH commands AS (
    SELECT run, file_id, subject AS written, item, _masked(subject) AS shown
    FROM _files JOIN _cases USING (file_id) WHERE reader = 'hyperfine' AND _among(run, runs_)
)
SELECT DISTINCT run, file_id, written, shown || ' #' || dense_rank() OVER namesakes AS subject
FROM (SELECT *, min(item) OVER (PARTITION BY file_id, written) AS place FROM commands WHERE shown <> written)
WINDOW namesakes AS (PARTITION BY file_id, shown ORDER BY place) QUALIFY dense_rank() OVER namesakes > 1;

-- Some outputs of a server's benchmark do not name the model. Beside those, a load goes by what they do state, unless
-- that makes two loads of its run alike.
CREATE OR REPLACE MACRO _load_aliases(runs_) AS TABLE
WITH loads AS (
    SELECT DISTINCT run, file_id, subject AS written, starts_with(subject, '(unnamed model)') AS is_unnamed,
           '(unnamed model)' || array_to_string(regexp_extract_all(subject,
               ' (offline|request_rate|max_concurrency|(input_|output_|total_)tokens|num_prompts)=\S+'), '') AS bare
    FROM _files JOIN _cases USING (file_id)
    WHERE reader IN ('vllm', 'vllm-offline', 'sglang', 'serving-text') AND _among(run, runs_)
)
SELECT run, file_id, written, bare AS alias, bare AS alias_if, CASE WHEN is_unnamed THEN bare END AS claim
FROM loads WINDOW alike AS (PARTITION BY run, bare) QUALIFY min(written) OVER alike = max(written) OVER alike;

-- One row is a subject as a file wrote it, where it goes by another name or takes part in matching.
CREATE OR REPLACE MACRO _derive_benchmark_subjects(runs_) AS TABLE
WITH by_reader AS (
    FROM _gbench_subjects(runs_) UNION ALL BY NAME FROM _nvbench_subjects(runs_)
    UNION ALL BY NAME FROM _triton_subjects(runs_) UNION ALL BY NAME FROM _hyperfine_subjects(runs_)
    UNION ALL BY NAME FROM _load_aliases(runs_)
), named AS (
    SELECT * EXCLUDE (suffix)
             REPLACE (coalesce(subject, written) || coalesce(suffix, '') AS subject,
                      CASE WHEN suffix IS NULL THEN alias_if END AS alias_if)
    FROM by_reader FULL JOIN _subjects_apart(runs_) USING (run, file_id, written)
)
FROM named WHERE subject <> written OR coalesce(alias, claim, benchmark) IS NOT NULL;

CREATE TABLE IF NOT EXISTS _benchmark_subjects AS FROM _derive_benchmark_subjects(NULL) LIMIT 0;
