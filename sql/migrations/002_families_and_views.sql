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
