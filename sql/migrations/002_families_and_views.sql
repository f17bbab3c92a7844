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
