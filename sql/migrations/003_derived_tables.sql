-- The derived tables belong to the views, and are created with them. This lists what each was filled from.
-- definition is a digest of the macros that fill it, and registry_rows a digest of the registries that they read.
-- registry_rows is NULL until the table is filled.
CREATE TABLE _derived_tables (
    name VARCHAR NOT NULL, definition VARCHAR NOT NULL, registries VARCHAR[] NOT NULL, registry_rows VARCHAR
);

-- A further measurement of a run is stored as a run, which names that run, and its own number from 2.
ALTER TABLE _runs ADD COLUMN repeat_of VARCHAR;
ALTER TABLE _runs ADD COLUMN measurement INTEGER;

-- What a file says of how a benchmark was run, whether or not that is in its subject. The most telling comes first.
CREATE TABLE _benchmark_settings (
    file_id INTEGER NOT NULL, subject VARCHAR NOT NULL, names VARCHAR[] NOT NULL, settings VARCHAR[] NOT NULL
);
