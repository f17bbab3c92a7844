-- A GPU's name without the index that profilers add to it. An index alone names no model.
CREATE OR REPLACE MACRO _gpu_model(device_) AS
CASE WHEN NOT regexp_full_match(trim(device_), '((Agent )?\d+)?')
     THEN regexp_replace(trim(device_), ' \(\d+\)$', '') END;

-- One row is a GPU model that a file names.
CREATE OR REPLACE VIEW _file_gpus AS
WITH devices AS (
    SELECT file_id, device FROM _kernel_shapes
    UNION
    SELECT file_id, text FROM _telemetry WHERE metric IN ('name', 'gpu_name')
    UNION
    SELECT file_id, parameter_values[list_position(parameter_names, 'Device Name')] FROM _cases
    WHERE list_contains(parameter_names, 'Device Name')
    UNION
    SELECT file_id, coalesce(hardware.name, own.label)
    FROM _power_files own LEFT JOIN hardware ON lower(hardware.label) = lower(own.label)
    UNION
    -- rocFFT's specs.txt is stored as labels of its run.
    SELECT file_id, unnest(string_split(labels['device'], '; '))
    FROM _files JOIN _runs USING (run) WHERE reader = 'rocfft-specs'
)
SELECT DISTINCT file_id, _gpu_model(device) AS gpu FROM devices WHERE gpu IS NOT NULL;

--- One row is a run, with the machine that measured it. Runs of one machine share their noise and their history.
--- machine: The run's machine label, else its gpu label, else the GPU models that its files name, and never the
---   host name. It is empty where the run has none of these.
--- key: run
CREATE OR REPLACE VIEW run_machines AS
WITH labelled AS (
    SELECT run, unnest(regexp_split_to_array(labels['gpu'], '[;,] ')) AS gpu FROM _runs
), from_labels AS (
    SELECT run, string_agg(DISTINCT gpu, ', ' ORDER BY gpu) AS gpus FROM labelled WHERE gpu <> '' GROUP BY run
), from_files AS (
    SELECT run, string_agg(DISTINCT gpu, ', ' ORDER BY gpu) AS gpus
    FROM _file_gpus JOIN _files USING (file_id) GROUP BY run
)
SELECT run, coalesce(nullif(labels['machine'], ''), from_labels.gpus, from_files.gpus, '') AS machine
FROM _runs LEFT JOIN from_labels USING (run) LEFT JOIN from_files USING (run);
