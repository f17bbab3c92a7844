-- A run of edited files is not of its commit's code.
CREATE OR REPLACE MACRO _commit_of(labels_) AS
CASE WHEN labels_['dirty'] IS DISTINCT FROM 'true' THEN nullif(labels_['commit'], '') END;

-- One row is a run, with the moment by which it is ordered. A commit's runs stand together: at its own time where it
-- is_dated, and else where it was first measured. runs_ has run, commit, committed_at and the times of _runs.
CREATE OR REPLACE MACRO _run_moments(runs_) AS TABLE
WITH measured AS (
    SELECT run, commit, CASE WHEN commit IS NOT NULL THEN committed_at END AS committed_at,
           {'measured': measured_at, 'ingested': ingested_at, 'position': position, 'run': run} AS own
    FROM query_table(runs_)
), gathered AS (
    SELECT run, commit, own, min(committed_at) OVER together AS committed_at, min(own) OVER together AS earliest
    FROM measured WINDOW together AS (PARTITION BY commit, CASE WHEN commit IS NULL THEN run END)
)
SELECT run, commit, committed_at IS NOT NULL AS is_dated, coalesce(committed_at, earliest.measured) AS placed_at,
       {'placed': placed_at, 'measured': {'earliest': earliest, 'own': own}} AS moment
FROM gathered;

-- One row is a run, with its place in the history. A further measurement of a run has none of its own.
CREATE OR REPLACE VIEW _run_order AS
WITH placed AS (SELECT *, _commit_of(labels) AS commit FROM _runs WHERE repeat_of IS NULL)
SELECT *, row_number() OVER (ORDER BY moment) AS sequence FROM _run_moments('placed');

--- One row is a run: a named set of files measured together.
--- run: The run's name.
--- base_run: The run compared against.
--- new_run: The run being judged.
--- measured_at: When the run was measured, UTC.
--- labels: The run's labels, such as commit and machine.
--- families: The kinds of result that the run holds.
--- files: How many files the run holds.
--- sequence: The run's place in the history, from 1, by placed_at. Runs of equal time keep the order of their ingest.
--- placed_at: The time of the run's commit, UTC, or else when that commit or the run itself was first measured.
--- key: run
CREATE OR REPLACE VIEW runs AS
WITH contents AS (
    SELECT run, flatten(list(list_prepend(family, more_families))) AS fed, count(*) AS files FROM _files GROUP BY run
)
SELECT run, measured_at, labels, list_sort(list_distinct(fed)) AS families, files, sequence, placed_at
FROM _runs JOIN contents USING (run) JOIN _run_order USING (run);

--- One row is a measurement of a run: its first, or one that ingest --repeats added.
--- measurement: Its number in the run, from 1.
--- stored_as: What other views, such as case_stats and files, have as its run. For the first, that is the run itself.
--- key: run, measurement
CREATE OR REPLACE VIEW run_measurements AS
SELECT coalesce(repeat_of, _runs.run) AS run, coalesce(_runs.measurement, 1) AS measurement, _runs.run AS stored_as,
       measured_at
FROM _runs;

--- One row is a file ingested into a run.
--- path: The file's path from the working directory of the ingest, or else from the argument's own name down.
--- reader: The reader that read the file.
--- sha256: The SHA-256 of the file's bytes, in hexadecimal.
--- bytes: The file's size, byte.
--- rows: How many rows of data the file gave the run.
--- key: run, path, sha256
CREATE OR REPLACE VIEW files AS
SELECT run, path, reader, sha256, bytes, rows FROM _files;

--- One row is something that an ingest skipped or assumed. It has no path where it concerns the whole run.
--- line: The line of the file, from 1, where there is one.
--- message: What was skipped or assumed, and why.
CREATE OR REPLACE VIEW notices AS
SELECT run, path, line, _masked(message) AS message FROM _file_notices JOIN _files USING (file_id)
UNION ALL
SELECT run, path, NULL, _masked(message) FROM _run_notices;

CREATE OR REPLACE MACRO _as_list(names_) AS
CASE WHEN typeof(names_) = 'VARCHAR' THEN [names_::VARCHAR] ELSE TRY_CAST(names_ AS VARCHAR[]) END;

-- runs_ is a list of runs, or NULL for all.
-- DuckDB carries a list of runs across no join, so each relation here applies it.
CREATE OR REPLACE MACRO _among(run_, runs_) AS runs_ IS NULL OR list_contains(runs_, run_);

-- One row is a family that a file feeds.
CREATE OR REPLACE VIEW _file_families AS
SELECT file_id, run, unnest(list_prepend(family, more_families)) AS family FROM _files WHERE family IS NOT NULL;
