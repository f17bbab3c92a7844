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
    grid VARCHAR, block VARCHAR, device VARCHAR, capability VARCHAR, nvtx VARCHAR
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

-- Shaders. source and layout are numbered within a file.

--- One row is a name under which drivers report a shader statistic. Any other is a statistic where lower is better.
--- name: The column's name in files, matched in any letter case.
--- stat: The statistic's current name, which its renamed columns share.
--- better: lower or higher.
--- short_name: Its name in the fossil style, where that is not stat.
--- position: Its place in the fossil style. The others follow in the file's order.
--- summable: Whether it is a quantity at all. If not, the views leave it out.
CREATE TABLE shader_statistics (
    name VARCHAR PRIMARY KEY, stat VARCHAR, better VARCHAR NOT NULL DEFAULT 'lower' CHECK (better IN ('lower', 'higher')),
    short_name VARCHAR, position INTEGER, summable BOOLEAN NOT NULL DEFAULT true
);
INSERT INTO shader_statistics
SELECT unnest(list_prepend(stat, aliases)), stat, better, short_name, position, true FROM (VALUES
    ('Subgroups per SIMD', [], 'higher', 'MaxWaves', 1),
    ('Max Waves Per Core', [], 'higher', 'MaxWaves', 1),
    ('Max Waves', ['waves'], 'higher', 'MaxWaves', 1),
    ('Instructions', ['Instruction Count', 'inst', 'instrs'], 'lower', 'Instrs', 2),
    ('Code size', [], 'lower', 'CodeSize', 3),
    ('SGPRs', [], 'lower', NULL, 4),
    ('VGPRs', [], 'lower', NULL, 5),
    ('Spilled SGPRs', [], 'lower', 'SpillSGPRs', 6),
    ('Spilled VGPRs', [], 'lower', 'SpillVGPRs', 7),
    ('PrivMem VGPRs', [], 'lower', 'PrivVGPRs', 8),
    ('LDS size', [], 'lower', 'LDS', 9),
    ('LDS', [], 'lower', NULL, 9),
    ('Scratch size', [], 'lower', 'Scratch', 10),
    ('Scratch', [], 'lower', NULL, 10),
    ('Latency', [], 'lower', NULL, 11),
    ('Inverse Throughput', [], 'lower', 'InvThroughput', 12),
    ('VMEM Clause', [], 'lower', 'VClause', 13),
    ('SMEM Clause', [], 'lower', 'SClause', 14),
    ('Copies', [], 'lower', NULL, 15),
    ('Branches', [], 'lower', NULL, 16),
    ('Pre-Sched SGPRs', [], 'lower', 'PreSGPRs', 17),
    ('Pre-Sched VGPRs', [], 'lower', 'PreVGPRs', 18),
    ('SENDs', ['SEND Count'], 'lower', NULL, NULL),
    ('Loops', ['Loop Count'], 'lower', NULL, NULL),
    ('Cycles', ['Cycle Count'], 'lower', NULL, NULL),
    ('Spills', ['Spill Count'], 'lower', NULL, NULL),
    ('Fills', ['Fill Count'], 'lower', NULL, NULL),
    ('GPRs', ['Number of GPRs'], 'lower', NULL, NULL),
    ('VMEM Score', [], 'higher', 'VMEM', NULL),
    ('SMEM Score', [], 'higher', 'SMEM', NULL)
) AS renamed (stat, aliases, better, short_name, position);
INSERT INTO shader_statistics (name, stat, short_name) SELECT name, name, short_name FROM (VALUES
    ('Busy Cycles', 'Cycles'), ('NOPs Count', 'NOPs'), ('MOV Count', 'MOVs'), ('Registers used', 'Full'),
    ('Half-registers used', 'Half'), ('Instructions with SS sync bit', '(ss)'), ('Instructions with SY sync bit', '(sy)'),
    ('Estimated cycles stalled on SS', '(ss)-stall'), ('Estimated cycles stalled on SY', '(sy)-stall'),
    ('STP Count', 'STPs'), ('LDP Count', 'LDPs')
    UNION ALL SELECT 'cat' || range || ' instructions', 'Cat' || range FROM range(8)
) AS shortened (name, short_name);
INSERT INTO shader_statistics (name, stat, better) SELECT name, name, 'higher' FROM unnest([
    'Max dispatch width', 'VRT threads', 'VOPD', 'Early preamble', 'Max warps/SM', 'Threads', 'Thread Count'
]) AS higher (name);
INSERT INTO shader_statistics (name, stat) SELECT name, name FROM unnest([
    'Scratch Memory Size', 'Workgroup Memory Size', 'Max live registers', 'Non SSA regs after NIR', 'GRF registers',
    'Push constant ranges', 'Push constant registers', 'VRT size', 'Combined inputs', 'Combined outputs', 'VALU', 'SALU',
    'VMEM', 'SMEM', 'COV Count', 'Last interpolation instruction', 'Last helper instruction', 'Preamble Instruction Count',
    'Const file size', 'Static cycle count', 'Spills to memory', 'Fills from memory', 'Spills to reg', 'Fills from reg',
    'SLM size', 'ALU', 'FSCIB', 'IC', 'Uniforms', 'Preamble instructions', 'Tuples', 'Clauses', 'Arithmetic', 'Texture',
    'Load/store', 'Varying', 'Preloads', 'Spill cost', 'Uniforms used', 'FMA', 'CVT', 'SFU', 'Constant data size',
    'Spill Size', 'TMU Spills', 'TMU Fills', 'QPU Read Stalls', 'Temp count', 'Vtxin count', 'Inst group count',
    'Main inst group count', 'Bitwise inst group count', 'Control inst group count'
]) AS lower (name);
INSERT INTO shader_statistics (name, stat, summable) VALUES ('Compile Strategy', 'Compile Strategy', false);

-- What many shaders share. path is the database as written, or the directory of a log's shader files.
CREATE TABLE _shader_sources (
    file_id INTEGER NOT NULL, source INTEGER NOT NULL, path VARCHAR NOT NULL, database VARCHAR NOT NULL,
    executable VARCHAR NOT NULL, layout INTEGER NOT NULL
);

-- The name of each of a shader's numbers, from position 1.
CREATE TABLE _shader_layouts (file_id INTEGER NOT NULL, layout INTEGER NOT NULL, position INTEGER NOT NULL, name VARCHAR NOT NULL);

-- Shaders with the same digest did not change. Those with different ones are compared, so any hash will do.
CREATE TABLE _shaders (
    file_id INTEGER NOT NULL, source INTEGER NOT NULL, pipeline VARCHAR NOT NULL, occurrence INTEGER NOT NULL,
    digest UBIGINT NOT NULL, subgroup_size INTEGER, code_hash VARCHAR, wall_ns BIGINT, pso_ns BIGINT, numbers DOUBLE[] NOT NULL
);

-- The sums of a source's numbers, in one or more parts. Position 0 counts its shaders.
CREATE TABLE _shader_sums (
    file_id INTEGER NOT NULL, source INTEGER NOT NULL, position INTEGER NOT NULL, n BIGINT NOT NULL, total DOUBLE NOT NULL
);

CREATE TABLE _shader_threads (file_id INTEGER NOT NULL, seconds DOUBLE NOT NULL);

-- FFT timings. kind is samples (.dat), median (.mdat) or reported (.sdat). value, low and high are a median in
-- seconds or a speed-up. transform holds the token's fields.
CREATE TABLE _fft_rows (
    file_id INTEGER NOT NULL, line INTEGER NOT NULL, kind VARCHAR NOT NULL, suite VARCHAR NOT NULL, token VARCHAR NOT NULL,
    caption VARCHAR, figtype VARCHAR, ivariable VARCHAR, scaling VARCHAR, base_name VARCHAR, new_name VARCHAR,
    samples DOUBLE[], value DOUBLE, low DOUBLE, high DOUBLE, p DOUBLE,
    transform STRUCT(
        domain VARCHAR, direction VARCHAR, lengths BIGINT[], elements BIGINT, dimension INTEGER, precision VARCHAR,
        placement VARCHAR, batch BIGINT, devices INTEGER, istride BIGINT[], itype VARCHAR, ostride BIGINT[], otype VARCHAR,
        ifield STRUCT(field INTEGER, lower BIGINT[], upper BIGINT[], stride BIGINT[], rank BIGINT, dev BIGINT)[],
        ofield STRUCT(field INTEGER, lower BIGINT[], upper BIGINT[], stride BIGINT[], rank BIGINT, dev BIGINT)[],
        idist BIGINT, odist BIGINT, ioffset BIGINT[], ooffset BIGINT[], callbacks BOOLEAN, scaled BOOLEAN, multigpu BIGINT,
        autoallocation BOOLEAN, extra VARCHAR
    ) NOT NULL
);

-- Frames per second by device.

--- One row is a name in scaling files, of a device, a backend or a code path, with its label. Edits apply at once.
--- name: The name as files write it, matched whole in any letter case.
--- label: What figures and tables call it. An empty label leaves it out.
--- vendor: For a device, its colour: nvidia, amd-gpu, amd-cpu, intel-cpu or intel-gpu. NULL goes by the name.
CREATE TABLE device_names (name VARCHAR PRIMARY KEY, label VARCHAR NOT NULL, vendor VARCHAR);
INSERT INTO device_names (name, label) VALUES
    ('parallel', 'SYCL'), ('sequential', 'sequential C++'),
    ('cpp', ''), ('cuda', 'CUDA'), ('hip', 'HIP'), ('level_zero', 'Level Zero'), ('opencl', 'OpenCL'),
    ('AMD EPYC 7402 24-Core Processor', 'AMD EPYC 7402'),
    ('NVIDIA A100-PCIE-40GB', 'NVIDIA A100'),
    ('Intel(R) Graphics [0x56a0]', 'Intel Arc A770'),
    ('Intel(R) UHD Graphics 750 [0x4c8a]', 'Intel UHD Graphics 750'),
    ('Intel(R) UHD Graphics 770', 'Intel UHD Graphics 770'),
    ('11th Gen Intel(R) Core(TM) i9-11900K @ 3.50GHz', 'Intel Core i9-11900K'),
    ('12th Gen Intel(R) Core(TM) i9-12900K', 'Intel Core i9-12900K');

CREATE TABLE _scaling_samples (
    file_id INTEGER NOT NULL, code_path VARCHAR NOT NULL, backend VARCHAR NOT NULL, device VARCHAR NOT NULL,
    grid_size BIGINT NOT NULL, fps DOUBLE NOT NULL
);

-- nvidia-smi readings. text holds what is no number, such as a name or a state.
CREATE TABLE _telemetry (
    file_id INTEGER NOT NULL, gpu VARCHAR NOT NULL, sampled_at TIMESTAMP, metric VARCHAR NOT NULL, unit VARCHAR NOT NULL,
    value DOUBLE, text VARCHAR
);

-- Benchmarks and users' tables. item numbers a case within a file; it has either values or a summary.
CREATE TABLE _cases (
    file_id INTEGER NOT NULL, item INTEGER NOT NULL, subject VARCHAR NOT NULL, metric VARCHAR NOT NULL, unit VARCHAR NOT NULL,
    better VARCHAR, parameter_names VARCHAR[], parameter_values VARCHAR[]
);
CREATE TABLE _case_values (file_id INTEGER NOT NULL, item INTEGER NOT NULL, value DOUBLE NOT NULL);
CREATE TABLE _case_summaries (
    file_id INTEGER NOT NULL, item INTEGER NOT NULL, n BIGINT, mean DOUBLE, median DOUBLE, stddev DOUBLE
);
