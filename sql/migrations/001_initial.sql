CREATE TABLE _format (version INTEGER NOT NULL);
INSERT INTO _format VALUES (0);

-- Runs and their files.
--
-- A table whose first column is file_id holds what a reader gave for that file; dropping, replacing, merging and
-- copying find such tables by that column. They have no keys or indexes, which would slow loading many times over.
-- Ids grow with each ingest, so DuckDB's zone maps skip the rows of other runs.

-- origin is a digest of where the run came from, which tells namesakes apart without storing a path.
CREATE TABLE _runs (
    run VARCHAR NOT NULL, measured_at TIMESTAMP NOT NULL, labels MAP(VARCHAR, VARCHAR) NOT NULL,
    ingested_at TIMESTAMP NOT NULL, position INTEGER NOT NULL, origin VARCHAR
);
CREATE TABLE _files (
    file_id INTEGER NOT NULL, run VARCHAR NOT NULL, path VARCHAR NOT NULL, origin VARCHAR NOT NULL,
    reader VARCHAR NOT NULL, family VARCHAR, sha256 VARCHAR NOT NULL, bytes BIGINT NOT NULL, rows BIGINT NOT NULL
);
CREATE TABLE _file_notices (file_id INTEGER NOT NULL, line BIGINT, message VARCHAR NOT NULL);
-- path names a file that was not read, and is NULL in a remark on the whole run.
CREATE TABLE _run_notices (run VARCHAR NOT NULL, path VARCHAR, message VARCHAR NOT NULL);

-- Power.

--- One row is a known GPU, in the order of figures. Edits change the power views at once.
--- label: The GPU's label in the names of power files, matched in any letter case.
--- name: The name in views and figures.
--- utilization_usable: Whether its utilisation enters aggregates, fits and figures.
--- meter_validated: Whether its external meter readings measure this GPU.
--- note: Why a flag is as it is; figures quote it.
CREATE TABLE hardware (
    label VARCHAR PRIMARY KEY, name VARCHAR NOT NULL, utilization_usable BOOLEAN NOT NULL DEFAULT true,
    meter_validated BOOLEAN NOT NULL DEFAULT false, note VARCHAR
);
INSERT INTO hardware VALUES
    ('A100', 'NVIDIA A100', true, false, NULL),
    ('L40', 'NVIDIA L40', true, true, NULL),
    ('L4', 'NVIDIA L4', true, false, 'The meter values in its files do not follow this GPU.'),
    ('GPU06', 'NVIDIA Quadro RTX 5000', true, true, NULL),
    ('4070', 'NVIDIA RTX 4070 Ti', true, false, NULL),
    ('MI210', 'AMD MI210', false, false, 'Its utilisation only tells busy from idle.');

CREATE TABLE _power_files (file_id INTEGER NOT NULL, label VARCHAR NOT NULL, is_raw BOOLEAN NOT NULL);
CREATE TABLE _power_samples (
    file_id INTEGER NOT NULL, timestamp VARCHAR, model_name VARCHAR NOT NULL, batch_size BIGINT,
    tokens_per_second DOUBLE, mfu_percentage DOUBLE, mfu_percentage_calflops DOUBLE, sequence_length BIGINT,
    gpu_utilization DOUBLE, memory_utilization DOUBLE, memory_used_mb DOUBLE, temperature_celsius DOUBLE,
    power_draw_watts DOUBLE, num_layers DOUBLE, num_heads DOUBLE, head_dim DOUBLE, formula_flops_per_token DOUBLE,
    calflops_total DOUBLE, dtype VARCHAR, learning_rate DOUBLE, warmup_iterations BIGINT, cooldown_seconds DOUBLE,
    context_window BIGINT, loss DOUBLE, power_meter_available BOOLEAN, power_meter_active_power_w DOUBLE,
    power_meter_reactive_power_var DOUBLE, power_meter_apparent_power_va DOUBLE, power_meter_timestamp VARCHAR,
    io_latency_enabled BOOLEAN, io_latency_type VARCHAR, io_latency_actual_ms DOUBLE,
    io_latency_mean_config_ms DOUBLE, io_latency_profile VARCHAR, io_latency_pattern VARCHAR
);
CREATE TABLE _power_aggregates (
    file_id INTEGER NOT NULL, model_name VARCHAR NOT NULL, batch_size BIGINT, dtype VARCHAR, sequence_length BIGINT,
    context_window BIGINT, learning_rate DOUBLE, warmup_iterations BIGINT, cooldown_seconds DOUBLE,
    io_latency_enabled BOOLEAN, io_latency_profile VARCHAR, io_latency_pattern VARCHAR, power_meter_available BOOLEAN,
    tokens_per_second_mean DOUBLE, mfu_percentage_mean DOUBLE, mfu_percentage_calflops_mean DOUBLE,
    sequence_length_mean DOUBLE, gpu_utilization_mean DOUBLE, memory_utilization_mean DOUBLE,
    memory_used_mb_mean DOUBLE, temperature_celsius_mean DOUBLE, power_draw_watts_mean DOUBLE, num_layers_mean DOUBLE,
    num_heads_mean DOUBLE, head_dim_mean DOUBLE, formula_flops_per_token_mean DOUBLE, calflops_total_mean DOUBLE,
    io_latency_actual_ms_mean DOUBLE, io_latency_mean_config_ms_mean DOUBLE, power_meter_active_power_w_mean DOUBLE,
    power_meter_reactive_power_var_mean DOUBLE, power_meter_apparent_power_va_mean DOUBLE, samples_per_config BIGINT,
    cap_reached BOOLEAN
);

-- Kernels. launch, shape and series are numbered within a file.

CREATE TABLE _kernel_files (file_id INTEGER NOT NULL, tool VARCHAR NOT NULL, launches INTEGER NOT NULL);
-- What launches have in common. Of one tool's sources for a kernel's time, the lowest precedence counts.
CREATE TABLE _kernel_shapes (
    file_id INTEGER NOT NULL, shape INTEGER NOT NULL, precedence INTEGER NOT NULL, kernel VARCHAR NOT NULL,
    grid VARCHAR, block VARCHAR, device VARCHAR, nvtx VARCHAR
);
CREATE TABLE _kernel_launches (
    file_id INTEGER NOT NULL, launch INTEGER NOT NULL, shape INTEGER NOT NULL, launch_id BIGINT, start_ns BIGINT
);
-- A metric in one of the units that the file wrote it in. scale is that unit in base units.
CREATE TABLE _kernel_series (
    file_id INTEGER NOT NULL, series INTEGER NOT NULL, section VARCHAR NOT NULL, label VARCHAR NOT NULL,
    metric VARCHAR NOT NULL, unit VARCHAR NOT NULL, file_unit VARCHAR NOT NULL, scale DOUBLE NOT NULL
);
CREATE TABLE _kernel_values (
    file_id INTEGER NOT NULL, launch INTEGER NOT NULL, shape INTEGER NOT NULL, series INTEGER NOT NULL,
    value DOUBLE, text VARCHAR
);
-- Values that every launch of a shape shares, such as its registers.
CREATE TABLE _kernel_resources (file_id INTEGER NOT NULL, shape INTEGER NOT NULL, series INTEGER NOT NULL, value DOUBLE);
-- Here launch numbers a group of n launches.
CREATE TABLE _kernel_summaries (
    file_id INTEGER NOT NULL, launch INTEGER NOT NULL, shape INTEGER NOT NULL, series INTEGER NOT NULL,
    n BIGINT NOT NULL, mean DOUBLE NOT NULL, min DOUBLE, max DOUBLE, stddev DOUBLE, median DOUBLE
);
CREATE TABLE _kernel_rules (
    file_id INTEGER NOT NULL, launch INTEGER NOT NULL, shape INTEGER NOT NULL, rule VARCHAR NOT NULL,
    severity VARCHAR, description VARCHAR, scope VARCHAR, percent DOUBLE
);
