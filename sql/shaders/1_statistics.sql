CREATE OR REPLACE MACRO _shader_key(name_) AS lower(trim(regexp_replace(name_, '[\s_-]+', ' ', 'g')));

-- One row is what many shaders share: a database, an executable and a layout.
-- An application goes by the shortest start of its fossil's name, up to a dot, that no other in the run has.
CREATE OR REPLACE MACRO _derive_shader_groups(runs_) AS TABLE
WITH sources AS MATERIALIZED (
    SELECT run, reader, s.* FROM _files JOIN _shader_sources s USING (file_id) WHERE _among(run, runs_)
), names AS (
    SELECT DISTINCT run, database,
           CASE WHEN reader = 'fossilize' THEN string_split(regexp_replace(database, '(.)\.foz$', '\1', 'i'), '.')
                ELSE [database] END AS words
    FROM sources
), starts AS (
    SELECT run, database, len(words) AS whole, unnest(range(1, whole + 1)) AS length, words FROM names
), counted AS (
    SELECT run, database, whole, length, array_to_string(words[:length], '.') AS start,
           count(*) OVER (PARTITION BY run, start) AS uses
    FROM starts
), apps AS (
    SELECT run, database, arg_min(start, length) AS app
    FROM counted WHERE (uses = 1 AND start <> '') OR length = whole GROUP BY ALL
)
SELECT run, file_id, source, path, database, app, executable, layout FROM sources JOIN apps USING (run, database);

CREATE TABLE IF NOT EXISTS _shader_groups AS FROM _derive_shader_groups(NULL) LIMIT 0;

-- What each number of a layout is. key matches a statistic between runs.
CREATE OR REPLACE VIEW _shader_columns AS
WITH registered AS (
    -- The registry's last entry for a name wins.
    SELECT DISTINCT ON (1) _shader_key(name) AS key, * FROM shader_statistics ORDER BY 1, rowid DESC
), known AS (
    SELECT run, file_id, layout, l.position, l.name, coalesce(r.stat, r.name, l.name) AS current,
           r.better, r.short_name, coalesce(r.position, 1000 + l.position) AS fossil_position, r.summable
    FROM _files JOIN _shader_layouts l USING (file_id) LEFT JOIN registered r ON r.key = _shader_key(l.name)
)
SELECT run, file_id, layout, position, fossil_position, coalesce(better, 'lower') AS better,
       -- A table that has a statistic under two of its names keeps both.
       CASE WHEN count(*) OVER (PARTITION BY run, file_id, layout, current) = 1 THEN current ELSE name END AS stat,
       _shader_key(stat) AS key, coalesce(short_name, stat) AS short_name
FROM known WHERE summable IS NOT false;

--- One row is a statistic of one shader.
--- database: The fossil's file name; for a log, the shader's directory below shaders/.
--- app: The application: database in short, for display.
--- pipeline: The pipeline's hash in hexadecimal; for a log, the shader's file name.
--- executable: The driver's name for the shader, such as SIMD16 fragment. RADV's old names are given as its new ones.
--- occurrence: Which of the pipeline's shaders of this name it is, from 1.
--- stat: The statistic's current name.
--- value: Its value, in the driver's unit. true is 1.
--- better: Whether lower or higher is better.
--- subgroup_size: The shader's subgroup size, in threads.
--- key: run, database, pipeline, executable, occurrence, stat
CREATE OR REPLACE VIEW shader_stats AS
SELECT run, database, app, pipeline, executable, occurrence, stat, numbers[position] AS value, better, subgroup_size
FROM _shaders JOIN _shader_groups USING (file_id, source) JOIN _shader_columns USING (run, file_id, layout)
WHERE value IS NOT NULL;

-- Whole numbers add exactly. Sums of fractions lose their noise here.
CREATE OR REPLACE MACRO _shader_total(sum_) AS CASE WHEN sum_ = floor(sum_) THEN sum_ ELSE round(sum_, 6) END;

--- One row is a statistic over all shaders of a run.
--- shaders: How many shaders it covers.
--- total: The sum of its values.
--- position: Its place in the file.
--- key: run, stat
CREATE OR REPLACE VIEW shader_totals AS
SELECT run, min(stat) AS stat, min(better) AS better, sum(n)::BIGINT AS shaders, _shader_total(sum(total)) AS total,
       min(position) AS position
FROM _shader_sums JOIN _shader_groups USING (file_id, source)
JOIN _shader_columns USING (run, file_id, layout, position)
GROUP BY run, key;

-- Here and in the diffs, groups_ names a table with the rows of _shader_groups that count: all, or a filter's.
CREATE OR REPLACE MACRO _shader_counts(groups_) AS TABLE
SELECT run, database, app, sum(n)::BIGINT AS shaders
FROM _shader_sums JOIN query_table(groups_) USING (file_id, source) WHERE position = 0 GROUP BY ALL;

CREATE OR REPLACE MACRO _shader_compile_times(groups_) AS TABLE
SELECT run, database, app, pipeline, max(wall_ns) / 1e9 AS wall_s, nullif(max(pso_ns), 0) / 1e9 AS driver_s
FROM _shaders JOIN query_table(groups_) USING (file_id, source) WHERE wall_ns IS NOT NULL GROUP BY ALL;

--- One row is a pipeline's compile time, counted once however many shaders it has.
--- wall_s: The wall time of its creation, s.
--- driver_s: The time that the driver reported, s. NULL where it gave no feedback.
--- key: run, database, pipeline
CREATE OR REPLACE VIEW shader_compile_times AS FROM _shader_compile_times('_shader_groups');

--- One row is the CPU time of a run's shader-db logs.
--- cpu_s: The sum over their threads, s.
--- key: run
CREATE OR REPLACE VIEW shader_cpu_times AS
SELECT run, fsum(seconds) AS cpu_s FROM _files JOIN _shader_threads USING (file_id) GROUP BY ALL;

CREATE OR REPLACE VIEW _shaders_clashes AS
WITH shared AS (
    SELECT run, s.* FROM _files JOIN _shader_sources s USING (file_id)
    WINDOW same AS (PARTITION BY run, database, executable)
    QUALIFY min(file_id) OVER same < max(file_id) OVER same
)
SELECT run, max(s.file_id) AS file_id, min(s.file_id) AS earlier_id,
       concat('the shader ', database, '/', pipeline, '/', executable) AS what
FROM shared s JOIN _shaders USING (file_id, source)
GROUP BY run, database, pipeline, executable HAVING min(s.file_id) < max(s.file_id);
