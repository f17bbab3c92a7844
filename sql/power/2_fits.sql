-- Ordinary least squares, as an aggregate over rows that have both values. NULL below 3 rows or 2 distinct x.
CREATE OR REPLACE MACRO _fit(y_, x_) AS
CASE WHEN count(*) >= 3 AND min(x_) < max(x_) THEN {
    'n': count(*), 'slope': regr_slope(y_, x_), 'intercept': regr_intercept(y_, x_),
    'r2': CASE WHEN min(y_) < max(y_) THEN regr_r2(y_, x_) END
} END;

CREATE OR REPLACE VIEW _power_predictors AS
FROM (VALUES ('mfu'), ('gpu_utilization')) AS predictors (predictor);

--- One row is a configuration's value of one predictor, where it has one.
--- predictor: mfu or gpu_utilization.
--- percent: The predictor's value, %.
--- watts: Mean reported power, W.
CREATE OR REPLACE VIEW power_points AS
SELECT run, hardware, model_name, dtype, batch_size, predictor,
       CASE predictor WHEN 'mfu' THEN mfu_percentage_calflops_mean ELSE gpu_utilization_mean END AS percent,
       power_draw_watts_mean AS watts
FROM power_configs, _power_predictors WHERE percent IS NOT NULL;

CREATE OR REPLACE VIEW _power_pairs AS
FROM power_points WHERE watts IS NOT NULL;

CREATE OR REPLACE VIEW _power_sample_pairs AS
SELECT run, hardware, model_name, dtype, batch_size, context_window, warmup_iterations, cooldown_seconds, predictor,
       CASE WHEN predictor = 'mfu' THEN mfu_percentage_calflops
            WHEN utilization_usable THEN gpu_utilization END AS percent,
       power_draw_watts AS watts
FROM power_samples JOIN power_gpus USING (run, hardware), _power_predictors
WHERE percent IS NOT NULL AND watts IS NOT NULL;

--- One row is a configuration's meter reading, on a GPU whose meter is validated.
--- meter_watts: The meter's mean active power, W.
CREATE OR REPLACE VIEW power_meter_points AS
SELECT run, hardware, model_name, power_draw_watts_mean AS watts, power_meter_active_power_w_mean AS meter_watts,
       dtype, batch_size
FROM power_configs JOIN power_gpus USING (run, hardware)
WHERE meter_validated AND watts IS NOT NULL AND meter_watts IS NOT NULL;

--- One row is the fit of metered against reported power, for a validated GPU and a language model.
--- n: How many rows it rests on.
--- slope: Metered W per reported W.
--- intercept: The fitted power at zero, W.
--- r2: The share of variance explained, 0 to 1.
--- key: run, hardware, model_name
CREATE OR REPLACE VIEW power_meter_fits AS
SELECT run, hardware, model_name, fit.*
FROM (SELECT run, hardware, model_name, _fit(meter_watts, watts) AS fit FROM power_meter_points GROUP BY ALL)
WHERE fit IS NOT NULL;

--- One row sums up a GPU's meter fits over its language models.
--- models: How many language models were fitted.
--- slope_mean: Their mean slope, W per W.
--- slope_stddev: The sample deviation of their slopes.
--- r2_mean: Mean R².
--- r2_min: Least R².
--- r2_max: Greatest R².
--- key: run, hardware
CREATE OR REPLACE VIEW power_meter_summary AS
SELECT run, hardware, count(*) AS models, avg(slope) AS slope_mean, stddev_samp(slope) AS slope_stddev,
       avg(r2) AS r2_mean, min(r2) AS r2_min, max(r2) AS r2_max
FROM power_meter_fits GROUP BY run, hardware;

--- One row is the fit of power against a predictor over the configurations of one GPU and data type.
--- slope: W per percentage point of the predictor.
--- key: run, hardware, dtype, predictor
CREATE OR REPLACE VIEW power_dtype_fits AS
SELECT run, hardware, dtype, predictor, fit.*
FROM (SELECT run, hardware, dtype, predictor, _fit(watts, percent) AS fit FROM _power_pairs GROUP BY ALL)
WHERE fit IS NOT NULL;

--- One row is a predictor over a GPU's configurations of one batch size.
--- mean: The predictor's mean, %.
--- sem: The standard error of that mean, percentage points.
--- key: run, hardware, predictor, batch_size
CREATE OR REPLACE VIEW power_by_batch AS
SELECT run, hardware, predictor, batch_size, count(*) AS n, avg(percent) AS mean,
       stddev_samp(percent) / sqrt(count(*)) AS sem
FROM power_points GROUP BY ALL;

--- One row is the fit of power against a predictor over all raw samples of a GPU.
--- key: run, hardware, predictor
CREATE OR REPLACE VIEW power_sample_fits AS
SELECT run, hardware, predictor, fit.*
FROM (SELECT run, hardware, predictor, _fit(watts, percent) AS fit FROM _power_sample_pairs GROUP BY ALL)
WHERE fit IS NOT NULL;

--- One row is the fit of power against a predictor within one configuration: 5 samples or more, both values varying.
--- key: run, hardware, model_name, dtype, batch_size, context_window, warmup_iterations, cooldown_seconds, predictor
CREATE OR REPLACE VIEW power_config_fits AS
SELECT * EXCLUDE (fit), fit.*
FROM (SELECT * EXCLUDE (percent, watts), _fit(watts, percent) AS fit FROM _power_sample_pairs GROUP BY ALL)
WHERE fit.n >= 5 AND fit.r2 IS NOT NULL;

--- One row sums up the R² within configurations that share one level of a factor.
--- factor: batch_size, context_window, dtype or hardware.
--- level: The factor's value, as text.
--- r2_stddev: The sample deviation of R².
--- key: run, factor, level, predictor
CREATE OR REPLACE VIEW power_r2_by_factor AS
SELECT run, factor,
       CASE factor WHEN 'batch_size' THEN batch_size::VARCHAR WHEN 'context_window' THEN context_window::VARCHAR
                   WHEN 'dtype' THEN dtype ELSE hardware END AS level,
       predictor, count(*) AS n, avg(r2) AS r2_mean, stddev_samp(r2) AS r2_stddev
FROM power_config_fits, (VALUES ('batch_size'), ('context_window'), ('dtype'), ('hardware')) AS factors (factor)
GROUP BY ALL;

--- One row is a configuration's energy per token.
--- joules_per_token: Mean reported power over mean throughput, J.
--- most_efficient: Whether no configuration of this GPU and language model takes less.
CREATE OR REPLACE VIEW power_efficiency AS
SELECT run, hardware, model_name, dtype, batch_size, sequence_length, context_window, warmup_iterations,
       cooldown_seconds, tokens_per_second_mean, power_draw_watts_mean,
       power_draw_watts_mean / tokens_per_second_mean AS joules_per_token,
       joules_per_token = min(joules_per_token) OVER (PARTITION BY run, hardware, model_name) AS most_efficient
FROM power_configs WHERE tokens_per_second_mean > 0 AND power_draw_watts_mean IS NOT NULL;
