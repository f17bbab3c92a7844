-- One row is a GPU of a log that goes by another name. Every machine has a GPU 0, so logs that read one metric of it at
-- the same time are of different GPUs, unless they give it the same UUID or serial number.
CREATE OR REPLACE MACRO _derive_telemetry_gpus(runs_) AS TABLE
WITH logs AS MATERIALIZED (
    SELECT run, file_id, parse_filename(path, 'forward_slash') AS file_name,
           CASE WHEN count(*) OVER (PARTITION BY run, file_name) = 1 THEN file_name ELSE path END AS log
    FROM _files WHERE family = 'telemetry' AND _among(run, runs_) QUALIFY count(*) OVER (PARTITION BY run) > 1
), spans AS MATERIALIZED (
    SELECT run, file_id, log, gpu, min(sampled_at) AS first, max(sampled_at) AS last,
           list(DISTINCT metric) FILTER (value IS NOT NULL) AS metrics,
           CASE WHEN starts_with(gpu, 'GPU-') THEN gpu
                ELSE min(text) FILTER (metric IN ('uuid', 'gpu_uuid', 'serial', 'gpu_serial')) END AS identity
    FROM logs JOIN _telemetry USING (file_id) GROUP BY run, file_id, log, gpu
)
SELECT DISTINCT run, own.file_id, gpu, format('{} ({})', gpu, own.log) AS name
FROM spans own JOIN spans other USING (run, gpu)
WHERE own.file_id <> other.file_id AND own.first < other.last AND other.first < own.last
  AND coalesce(own.identity <> other.identity, list_has_any(own.metrics, other.metrics));

CREATE TABLE IF NOT EXISTS _telemetry_gpus AS FROM _derive_telemetry_gpus(NULL) LIMIT 0;

CREATE OR REPLACE VIEW _readings AS
SELECT run, file_id, coalesce(name, gpu) AS gpu, sampled_at, metric, unit, value, text
FROM _files JOIN _telemetry USING (file_id) LEFT JOIN _telemetry_gpus USING (run, file_id, gpu);

--- One row is an nvidia-smi reading. A cell that says N/A or -, or holds an impossible value, has no row.
--- gpu: The GPU's index, or else its UUID, bus id, serial number or name; with none of them, its turn in a poll.
---   Where logs of one run overlap in time, the log's name follows in brackets.
--- sampled_at: When it was read, as the log writes it; UTC where the log gives a zone. NULL where it has no times.
--- metric: The column's name without its unit. A column of dmon has the name that --query-gpu gives it, if any.
--- unit: The base unit, such as W, byte, Hz or %.
--- value: The reading, in unit. NULL for text.
--- text: A reading that is no number, such as a name, a version or a state.
CREATE OR REPLACE VIEW telemetry AS
SELECT * EXCLUDE (file_id) FROM _readings;

--- One row is a numeric metric of one GPU, over its readings.
--- n: How many readings it has.
--- mean: Their mean, in unit.
--- min: The least, in unit.
--- max: The greatest, in unit.
--- key: run, gpu, metric, unit
CREATE OR REPLACE VIEW telemetry_stats AS
SELECT run, gpu, metric, unit, count(*) AS n, avg(value) AS mean, min(value) AS min, max(value) AS max
FROM telemetry WHERE value IS NOT NULL GROUP BY ALL;

-- Each moment's value, with the time since the one before. Over five times a log's usual interval is a gap in it.
CREATE OR REPLACE VIEW _telemetry_intervals AS
WITH moments AS (
    SELECT run, gpu, metric, unit, sampled_at, avg(value) AS value, min(file_id) AS file_id FROM _readings
    WHERE value IS NOT NULL AND sampled_at IS NOT NULL GROUP BY ALL
), steps AS (
    SELECT *, epoch(sampled_at - lag(sampled_at) OVER own) AS seconds,
           epoch(sampled_at - lag(sampled_at) OVER own_log) AS log_seconds,
           (value + lag(value) OVER own) / 2 AS between_value
    FROM moments WINDOW own AS (PARTITION BY run, gpu, metric, unit ORDER BY sampled_at),
                        own_log AS (PARTITION BY run, gpu, metric, unit, file_id ORDER BY sampled_at)
)
SELECT *, seconds > 5 * coalesce(quantile_disc(log_seconds, 0.5) OVER own, quantile_disc(seconds, 0.5) OVER own)
              AS after_gap
FROM steps WINDOW own AS (PARTITION BY run, gpu, metric, unit);

--- One row is a GPU's power over a log. Energy is its integral by trapezoids, and leaves out gaps.
--- name: The GPU's model, where the log has it.
--- metric: The column that gave the power: power.draw, or else power.draw.instant, or else power.draw.average.
--- seconds: The time that the readings cover, s.
--- gaps: How many intervals were over five times the usual one, and so are left out.
--- energy_j: The energy, J. NULL without two readings in time.
--- mean_w: The energy over that time, or else the mean of the readings, W.
--- peak_w: The greatest reading, W.
--- key: run, gpu
CREATE OR REPLACE VIEW telemetry_energy AS
WITH chosen AS (
    FROM telemetry_stats WHERE metric IN ('power.draw', 'power.draw.instant', 'power.draw.average')
    QUALIFY row_number() OVER (PARTITION BY run, gpu ORDER BY length(metric), metric DESC) = 1
), integrals AS (
    SELECT run, gpu, metric, sum(seconds) FILTER (NOT after_gap) AS seconds, count(*) FILTER (after_gap) AS gaps,
           sum(seconds * between_value) FILTER (NOT after_gap) AS energy_j
    FROM _telemetry_intervals WHERE starts_with(metric, 'power.draw') GROUP BY ALL
), names AS (
    SELECT run, gpu, min(text) AS name FROM telemetry WHERE metric IN ('name', 'gpu_name') GROUP BY ALL
)
SELECT run, gpu, name, metric, n, seconds, coalesce(gaps, 0) AS gaps, energy_j,
       coalesce(energy_j / seconds, mean) AS mean_w, max AS peak_w
FROM chosen LEFT JOIN integrals USING (run, gpu, metric) LEFT JOIN names USING (run, gpu);

CREATE OR REPLACE VIEW _telemetry_remarks AS
SELECT run, format('{} logs overlap in time, so their GPUs are kept apart, and named after the logs',
                   count(DISTINCT file_id)) AS message
FROM _telemetry_gpus GROUP BY run;
