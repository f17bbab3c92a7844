-- A GPU's name without the index that profilers add to it. An index alone names no model.
CREATE OR REPLACE MACRO _gpu_model(device_) AS
CASE WHEN NOT regexp_full_match(trim(device_), '((Agent )?\d+)?')
     THEN regexp_replace(trim(device_), ' \(\d+\)$', '') END;

-- Whether a label's name is about the machine. Short words count only where they stand alone.
CREATE OR REPLACE MACRO _describes_machine(name_) AS
regexp_matches(name_, '(?i)machine|host|runner|gpu|device|hardware|driver|cpu|clock|cuda|rocm|bios')
OR regexp_matches(name_, '(?i)(^|[^a-z])(os|node|arch|sm|platform)($|[^a-z])');

-- A host's name says nothing of its hardware, and CI runners have another in each job.
CREATE OR REPLACE MACRO _names_host(name_) AS regexp_full_match(name_, '(?i)(host|node|runner)[ ._-]?(name|id)?');

-- One row is something that a run's files or labels say of its machine. A label has no family. The fact machine is the
-- name that the labels give it, and a power file's GPU goes by its label, which the registry turns into a name.
CREATE OR REPLACE MACRO _derive_run_facts(runs_) AS TABLE
WITH own AS MATERIALIZED (
    SELECT file_id, run, family, reader FROM _files WHERE _among(run, runs_)
), labelled AS MATERIALIZED (
    SELECT run, labels FROM _runs WHERE _among(run, runs_)
), shapes AS MATERIALIZED (
    SELECT DISTINCT run, family, device, capability FROM own JOIN _kernel_shapes USING (file_id)
), readings AS MATERIALIZED (
    SELECT DISTINCT run, family, metric, text FROM own JOIN _telemetry USING (file_id)
    WHERE metric IN ('name', 'gpu_name', 'driver_version')
), devices AS (
    SELECT run, family, device FROM shapes
    UNION ALL
    SELECT run, family, text FROM readings WHERE metric <> 'driver_version'
    UNION ALL
    SELECT run, family, parameter_values[list_position(parameter_names, 'Device Name')]
    FROM own JOIN _cases USING (file_id) WHERE list_contains(parameter_names, 'Device Name')
    UNION ALL
    -- rocFFT's specs.txt is stored as labels of its run.
    SELECT run, family, unnest(string_split(labels['device'], '; '))
    FROM own JOIN labelled USING (run) WHERE reader = 'rocfft-specs'
), facts AS (
    SELECT run, family, 'GPU' AS fact, _gpu_model(device) AS value FROM devices
    UNION ALL
    SELECT run, family, 'GPU', label FROM own JOIN _power_files USING (file_id)
    UNION ALL
    SELECT run, family, 'compute capability', replace(capability, ',', '.') FROM shapes
    UNION ALL
    SELECT run, family, 'driver', text FROM readings WHERE metric = 'driver_version'
    UNION ALL
    SELECT run, NULL, 'the label ' || key, value
    FROM (SELECT run, unnest(map_entries(labels), recursive := true) FROM labelled)
    WHERE _describes_machine(key) AND NOT _names_host(key)
    UNION ALL
    SELECT run, NULL, 'machine', coalesce(nullif(labels['machine'], ''), nullif(array_to_string(list_sort(list_distinct(
               list_filter(regexp_split_to_array(labels['gpu'], '[;,] '), lambda gpu_: gpu_ <> '')
           )), ', '), '')) || coalesce(' (' || labels['asv_env'] || ')', '')
    FROM labelled
)
SELECT DISTINCT * FROM facts WHERE value IS NOT NULL;

CREATE TABLE IF NOT EXISTS _run_facts AS FROM _derive_run_facts(NULL) LIMIT 0;

CREATE OR REPLACE VIEW _machine_facts AS
SELECT run, family, fact, CASE WHEN family = 'power' THEN _gpu_model(coalesce(name, value)) ELSE value END AS value
FROM _run_facts LEFT JOIN hardware ON lower(label) = CASE WHEN family = 'power' THEN lower(value) END;

--- One row is a run, with the machine that measured it. Runs of one machine share their noise and their history.
--- machine: The run's machine label, else its gpu label, else the GPU models that its files name, and never the
---   host name. It is empty where the run has none of these. Each of asv's environments counts as a machine.
--- key: run
CREATE OR REPLACE VIEW run_machines AS
WITH named AS (
    SELECT run, max(value) FILTER (fact = 'machine') AS by_labels,
           string_agg(DISTINCT value, ', ' ORDER BY value) FILTER (fact = 'GPU') AS by_files
    FROM _machine_facts GROUP BY run
)
SELECT run, coalesce(by_labels, by_files, '') AS machine FROM _runs LEFT JOIN named USING (run)
WHERE repeat_of IS NULL;
