-- Each power file with its GPU's entry in the registry. A label beats a display name.
CREATE OR REPLACE VIEW _power_sources AS
WITH matched AS (
    SELECT f.run, p.file_id, p.is_raw, coalesce(h.name, p.label) AS hardware, h.rowid AS position, h.note,
           coalesce(h.utilization_usable, true) AS utilization_usable,
           coalesce(h.meter_validated, false) AS meter_validated
    FROM _files f
    JOIN _power_files p USING (file_id)
    LEFT JOIN hardware h ON lower(p.label) IN (lower(h.label), lower(h.name))
    QUALIFY row_number() OVER (PARTITION BY f.run, p.file_id ORDER BY lower(h.label) <> lower(p.label), h.rowid) = 1
)
SELECT *, bool_or(is_raw) OVER (PARTITION BY run, hardware) AS has_raw FROM matched;

--- One row is a GPU in a run, with the exclusions that apply to it.
--- hardware: The GPU's display name.
--- position: Its place in tables and figures.
--- has_samples: Whether the run holds its raw samples, which then win over an aggregate file.
--- utilization_usable: Whether its utilisation enters aggregates, fits and figures.
--- meter_validated: Whether its meter readings enter the meter fits.
--- note: The registry's note.
--- key: run, hardware
CREATE OR REPLACE VIEW power_gpus AS
SELECT run, hardware, min(position) AS position, bool_or(has_raw) AS has_samples,
       bool_and(utilization_usable) AS utilization_usable, bool_and(meter_validated) AS meter_validated,
       min(note) AS note
FROM _power_sources GROUP BY run, hardware;

CREATE OR REPLACE MACRO _is_baseline(model_) AS lower(model_) = 'baseline';

CREATE OR REPLACE VIEW _power_all_samples AS
SELECT run, hardware, s.* EXCLUDE (file_id) FROM _power_sources JOIN _power_samples s USING (file_id);

--- One row is a raw sample, baseline excluded. Columns keep the file's names and units.
--- timestamp: When the sample was taken, as the file writes it.
--- model_name: The language model being trained.
--- batch_size: Sequences per training step.
--- tokens_per_second: Throughput, token/s.
--- mfu_percentage: Model FLOPs utilisation by formula, %.
--- mfu_percentage_calflops: Model FLOPs utilisation as counted by calflops, %. This is the predictor mfu.
--- sequence_length: Tokens per sequence.
--- gpu_utilization: Utilisation as the driver reports it, %, whether usable or not.
--- memory_utilization: Memory utilisation, %.
--- memory_used_mb: Memory in use, MB.
--- temperature_celsius: GPU temperature, °C.
--- power_draw_watts: Power as the GPU reports it, W.
--- num_layers: The model's layers.
--- num_heads: The model's attention heads.
--- head_dim: The width of an attention head.
--- formula_flops_per_token: Work per token by formula, FLOP.
--- calflops_total: Work per step as counted by calflops, FLOP.
--- dtype: The data type of the arithmetic.
--- learning_rate: The optimiser's learning rate.
--- warmup_iterations: Steps run before measuring.
--- cooldown_seconds: The pause between configurations, s.
--- context_window: The context window, tokens.
--- loss: The training loss.
--- power_meter_available: Whether an external meter answered.
--- power_meter_active_power_w: The meter's active power, W.
--- power_meter_reactive_power_var: The meter's reactive power, var.
--- power_meter_apparent_power_va: The meter's apparent power, VA.
--- power_meter_timestamp: When the meter was read, as the file writes it.
--- io_latency_enabled: Whether input latency was simulated.
--- io_latency_type: The simulated latency, as profile/pattern.
--- io_latency_actual_ms: The latency that occurred, ms.
--- io_latency_mean_config_ms: The mean latency asked for, ms.
--- io_latency_profile: The simulated latency's profile.
--- io_latency_pattern: The simulated latency's pattern.
CREATE OR REPLACE VIEW power_samples AS
FROM _power_all_samples WHERE NOT _is_baseline(model_name);

CREATE OR REPLACE VIEW _power_aggregated_samples AS
SELECT run, hardware, model_name, batch_size, dtype, sequence_length, context_window, learning_rate,
       warmup_iterations, cooldown_seconds, io_latency_enabled, io_latency_profile, io_latency_pattern,
       power_meter_available,
       avg(COLUMNS([
           'tokens_per_second', 'mfu_percentage', 'mfu_percentage_calflops', 'sequence_length', 'gpu_utilization',
           'memory_utilization', 'memory_used_mb', 'temperature_celsius', 'power_draw_watts', 'num_layers',
           'num_heads', 'head_dim', 'formula_flops_per_token', 'calflops_total', 'io_latency_actual_ms',
           'io_latency_mean_config_ms', 'power_meter_active_power_w', 'power_meter_reactive_power_var',
           'power_meter_apparent_power_va'
       ])) AS "\0_mean",
       count(tokens_per_second) AS samples_per_config, count(tokens_per_second) >= 300 AS cap_reached
FROM _power_all_samples GROUP BY ALL;

CREATE OR REPLACE VIEW _power_published AS
SELECT run, hardware, has_raw, a.* FROM _power_sources JOIN _power_aggregates a USING (file_id);

CREATE OR REPLACE VIEW _power_all_configs AS
SELECT * EXCLUDE (has_raw, file_id) FROM _power_published WHERE NOT has_raw
UNION ALL BY NAME
FROM _power_aggregated_samples;

--- One row is a configuration of one GPU, baseline excluded: aggregated from raw samples where the run has them,
--- else as published. Columns keep the published aggregate's names and units.
--- tokens_per_second_mean: Mean throughput, token/s.
--- mfu_percentage_mean: Mean model FLOPs utilisation by formula, %.
--- mfu_percentage_calflops_mean: Mean model FLOPs utilisation by calflops, %. This is the predictor mfu.
--- sequence_length_mean: Mean tokens per sequence.
--- gpu_utilization_mean: Mean utilisation, %. NULL where the hardware registry calls it unusable.
--- memory_utilization_mean: Mean memory utilisation, %.
--- memory_used_mb_mean: Mean memory in use, MB.
--- temperature_celsius_mean: Mean temperature, °C.
--- power_draw_watts_mean: Mean power as the GPU reports it, W.
--- num_layers_mean: The model's layers.
--- num_heads_mean: The model's attention heads.
--- head_dim_mean: The width of an attention head.
--- formula_flops_per_token_mean: Mean work per token by formula, FLOP.
--- calflops_total_mean: Mean work per step by calflops, FLOP.
--- io_latency_actual_ms_mean: Mean latency that occurred, ms.
--- io_latency_mean_config_ms_mean: Mean latency asked for, ms.
--- power_meter_active_power_w_mean: The meter's mean active power, W.
--- power_meter_reactive_power_var_mean: The meter's mean reactive power, var.
--- power_meter_apparent_power_va_mean: The meter's mean apparent power, VA.
--- samples_per_config: How many samples have a throughput.
--- cap_reached: Whether there are 300 samples or more.
--- key: run, hardware, model_name, dtype, batch_size, sequence_length, context_window, learning_rate,
---   warmup_iterations, cooldown_seconds, io_latency_enabled, io_latency_profile, io_latency_pattern,
---   power_meter_available
CREATE OR REPLACE VIEW power_configs AS
SELECT c.* REPLACE (CASE WHEN g.utilization_usable THEN c.gpu_utilization_mean END AS gpu_utilization_mean)
FROM _power_all_configs c JOIN power_gpus g USING (run, hardware)
WHERE NOT _is_baseline(c.model_name);

--- One row is a GPU's baseline: its power with no work running.
--- watts: Mean power over the baseline's samples, W.
--- key: run, hardware
CREATE OR REPLACE VIEW power_idle AS
SELECT run, hardware, weighted_avg(power_draw_watts_mean, greatest(samples_per_config, 1)) AS watts
FROM _power_all_configs WHERE _is_baseline(model_name) GROUP BY run, hardware;

-- The twelve columns that identify a configuration, as text in which NULL is a value like any other.
CREATE OR REPLACE MACRO _power_settings(row_) AS concat_ws(' ',
    row_.model_name, row_.dtype, 'batch=' || row_.batch_size, 'seq=' || row_.sequence_length,
    'context=' || row_.context_window, 'lr=' || row_.learning_rate, 'warmup=' || row_.warmup_iterations,
    'cooldown=' || row_.cooldown_seconds, CASE WHEN row_.io_latency_enabled THEN 'io' END,
    'profile=' || row_.io_latency_profile, 'pattern=' || row_.io_latency_pattern,
    CASE WHEN row_.power_meter_available THEN 'metered' END
);

CREATE OR REPLACE VIEW _power_clashes AS
SELECT run, max(file_id) AS file_id, min(file_id) AS earlier_id,
       'the ' || hardware || ' configuration ' || _power_settings(p) AS what
FROM _power_published p GROUP BY ALL HAVING min(file_id) < max(file_id);

CREATE OR REPLACE MACRO _power_means(row_) AS [
    row_.power_draw_watts_mean, row_.tokens_per_second_mean, row_.mfu_percentage_mean,
    row_.mfu_percentage_calflops_mean, row_.gpu_utilization_mean, row_.memory_utilization_mean,
    row_.memory_used_mb_mean, row_.temperature_celsius_mean, row_.power_meter_active_power_w_mean
];

CREATE OR REPLACE VIEW _power_remarks AS
WITH published AS (
    SELECT run, hardware, _power_settings(p) AS settings, samples_per_config AS samples, _power_means(p) AS means
    FROM _power_published p WHERE has_raw
), computed AS (
    SELECT run, hardware, _power_settings(c) AS settings, samples_per_config AS samples, _power_means(c) AS means
    FROM _power_aggregated_samples c
), compared AS (
    SELECT run, hardware, p.settings IS NOT NULL AS is_published,
           p.settings IS NULL OR c.settings IS NULL OR p.samples <> c.samples OR list_bool_or(list_transform(
               list_zip(p.means, c.means), lambda pair_: abs(pair_[1] - pair_[2]) > 1e-6 * abs(pair_[2])
           )) AS differs
    FROM published p FULL JOIN computed c USING (run, hardware, settings)
)
SELECT run,
       format('the aggregate file of {} disagrees with its raw samples in {} of {} configurations; the raw samples win',
              hardware, count(*) FILTER (differs), count(*)) AS message
FROM compared GROUP BY run, hardware HAVING bool_or(is_published) AND bool_or(differs);
