-- family is the reader's own, and more_families those that the file feeds as well.
-- options holds the options that shaped what was read. It is NULL for a file stored in format 1.
ALTER TABLE _files ADD COLUMN more_families VARCHAR[];
ALTER TABLE _files ADD COLUMN options VARCHAR;

-- The version of the stored views and macros, which is a digest of their definitions.
ALTER TABLE _format ADD COLUMN views_digest VARCHAR;
-- The tables, views and macros that are ours. stored_as differs from name where a user's object had that name first.
CREATE TABLE _own_objects (kind VARCHAR NOT NULL, name VARCHAR NOT NULL, stored_as VARCHAR NOT NULL);

-- Benchmarks that gave no measurement. failed is false for one that was skipped on purpose.
CREATE TABLE _failed_cases (
    file_id INTEGER NOT NULL, subject VARCHAR NOT NULL, failed BOOLEAN NOT NULL, message VARCHAR,
    parameter_names VARCHAR[], parameter_values VARCHAR[]
);

-- More names for how many waves or warps fit at once. A user's own entry, in any spelling, stays in force.
INSERT INTO shader_statistics (name, stat, better)
SELECT added, added, 'higher' FROM unnest([
    'maxwaves', 'maxwarps', 'Max warps', 'Max warps per SM', 'Max waves per SIMD', 'Waves per SIMD', 'Waves per EU',
    'Occupancy'
]) AS higher (added)
WHERE lower(added) NOT IN (SELECT lower(trim(regexp_replace(name, '[\s_-]+', ' ', 'g'))) FROM shader_statistics);

-- Timelines. Times are on the file's own clock. process, thread and device are numbered within a file.

-- step_pattern is the --step that the file was read with. A file whose tool records no host has no _host_ranges.
CREATE TABLE _timeline_files (file_id INTEGER NOT NULL, tool VARCHAR NOT NULL, step_pattern VARCHAR);
-- Each GPU that did work, with its model, the process that gave it the most, and that process's rank in its job.
CREATE TABLE _timeline_gpus (
    file_id INTEGER NOT NULL, device INTEGER NOT NULL, model VARCHAR, process BIGINT NOT NULL, rank INTEGER
);
-- kind is kernel, copy or memset. The call that launched it has the same process and correlation.
-- A communication kernel may name its collective, such as allreduce, and the group of ranks that take part.
CREATE TABLE _gpu_activities (
    file_id INTEGER NOT NULL, process BIGINT NOT NULL, device INTEGER NOT NULL, stream BIGINT, kind VARCHAR NOT NULL,
    name VARCHAR NOT NULL, start_ns BIGINT NOT NULL, end_ns BIGINT NOT NULL, bytes BIGINT, correlation BIGINT,
    collective VARCHAR, rank_group VARCHAR
);
-- kind is operator, annotation or call. position is unique in a file, and lower for the outer of two equal ranges.
-- shapes, types and arguments describe an operator's inputs, each as a JSON list.
CREATE TABLE _host_ranges (
    file_id INTEGER NOT NULL, position BIGINT NOT NULL, process BIGINT NOT NULL, thread BIGINT NOT NULL,
    kind VARCHAR NOT NULL, name VARCHAR NOT NULL, start_ns BIGINT NOT NULL, end_ns BIGINT NOT NULL, correlation BIGINT,
    shapes VARCHAR, types VARCHAR, arguments VARCHAR
);
