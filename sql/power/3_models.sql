-- The two power models. pooled is one fit per GPU; cell is one per GPU, data type and batch size.

CREATE OR REPLACE VIEW _power_models AS
FROM (VALUES ('pooled'), ('cell')) AS models (model);

CREATE OR REPLACE MACRO _fitted(fit_, x_) AS fit_.intercept + fit_.slope * x_;

-- Predictions for rows shaped like _power_pairs, from fits on those same rows.
CREATE OR REPLACE MACRO _power_in_sample(rows_) AS TABLE
WITH pooled AS (
    SELECT run, hardware, predictor, _fit(watts, percent) AS fit FROM query_table(rows_) GROUP BY ALL
), cells AS (
    SELECT run, hardware, predictor, dtype, batch_size, _fit(watts, percent) AS fit, avg(watts) AS mean_watts,
           count(*) AS cell_rows
    FROM query_table(rows_) GROUP BY ALL
)
SELECT p.*, model, c.cell_rows,
       CASE model WHEN 'pooled' THEN _fitted(pooled.fit, p.percent)
                  ELSE coalesce(_fitted(c.fit, p.percent), c.mean_watts) END AS predicted_watts
FROM query_table(rows_) p
JOIN pooled USING (run, hardware, predictor)
JOIN cells c ON c.run = p.run AND c.hardware = p.hardware AND c.predictor = p.predictor
            AND c.dtype IS NOT DISTINCT FROM p.dtype AND c.batch_size IS NOT DISTINCT FROM p.batch_size
CROSS JOIN _power_models;

-- For each language model, the rows of all the others.
CREATE OR REPLACE VIEW _power_training AS
SELECT held_out, p.*
FROM _power_pairs p
JOIN (SELECT DISTINCT run, hardware, model_name AS held_out FROM power_configs) USING (run, hardware)
WHERE p.model_name <> held_out;

--- One row is a configuration's power as one model predicts it from one predictor.
--- model: pooled (one fit per GPU) or cell (one per GPU, data type and batch size, else the cell's mean).
--- predicted_watts: The prediction from a fit that includes this row, W.
--- holdout_watts: The prediction from the other language models' rows alone, W.
CREATE OR REPLACE VIEW power_predictions AS
WITH pooled AS (
    SELECT run, hardware, predictor, held_out AS model_name, _fit(watts, percent) AS fit
    FROM _power_training GROUP BY run, hardware, predictor, held_out
), cells AS (
    SELECT run, hardware, predictor, held_out, dtype, batch_size, _fit(watts, percent) AS fit
    FROM _power_training GROUP BY ALL
)
SELECT p.* EXCLUDE (cell_rows),
       coalesce(CASE WHEN p.model = 'cell' THEN _fitted(c.fit, p.percent) END, _fitted(pooled.fit, p.percent))
           AS holdout_watts
FROM _power_in_sample('_power_pairs') p
LEFT JOIN pooled USING (run, hardware, predictor, model_name)
LEFT JOIN cells c ON c.run = p.run AND c.hardware = p.hardware AND c.predictor = p.predictor
                 AND c.held_out = p.model_name
                 AND c.dtype IS NOT DISTINCT FROM p.dtype AND c.batch_size IS NOT DISTINCT FROM p.batch_size
WHERE p.predicted_watts IS NOT NULL;

CREATE OR REPLACE MACRO _error_percent(predicted_, measured_) AS 100 * (predicted_ - measured_) / nullif(measured_, 0);

--- One row is a power model's error on one GPU.
--- mape_percent: Mean absolute error on the rows that it was fitted to, % of measured power.
--- holdout_mape_percent: The same with each language model predicted from the others, %. NULL where one cannot be.
--- key: run, hardware, predictor, model
CREATE OR REPLACE VIEW power_model_errors AS
SELECT run, hardware, predictor, model, count(*) AS n,
       avg(abs(_error_percent(predicted_watts, watts))) AS mape_percent,
       CASE WHEN count(holdout_watts) = count(*) THEN avg(abs(_error_percent(holdout_watts, watts))) END
           AS holdout_mape_percent
FROM power_predictions GROUP BY ALL;

--- One row is the in-sample error of a power model on a raw sample (cells of 5 or more), or on a configuration
--- where the run has no samples of that GPU.
--- source: samples or configurations.
--- error_percent: Predicted less measured power, % of measured.
CREATE OR REPLACE VIEW power_relative_errors AS
SELECT run, hardware, predictor, model, 'samples' AS source, _error_percent(predicted_watts, watts) AS error_percent
FROM _power_in_sample('_power_sample_pairs')
WHERE error_percent IS NOT NULL AND (model = 'pooled' OR cell_rows >= 5)
UNION ALL
SELECT run, hardware, predictor, model, 'configurations', _error_percent(predicted_watts, watts) AS error_percent
FROM _power_in_sample('_power_pairs') JOIN power_gpus USING (run, hardware)
WHERE error_percent IS NOT NULL AND NOT has_samples;
