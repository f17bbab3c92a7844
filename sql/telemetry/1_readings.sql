--- One row is an nvidia-smi reading. A cell that says N/A or -, or holds an impossible value, has no row.
--- gpu: The GPU's index, or else its UUID, bus id, serial number or name; with none of them, its turn in a poll.
--- sampled_at: When it was read, as the log writes it; UTC where the log gives a zone. NULL where it has no times.
--- metric: The column's name without its unit. A column of dmon has the name that --query-gpu gives it, if any.
--- unit: The base unit, such as W, byte, Hz or %.
--- value: The reading, in unit. NULL for text.
--- text: A reading that is no number, such as a name, a version or a state.
CREATE OR REPLACE VIEW telemetry AS
SELECT run, gpu, sampled_at, metric, unit, value, text FROM _files JOIN _telemetry USING (file_id);

--- One row is a numeric metric of one GPU, over its readings.
--- n: How many readings it has.
--- mean: Their mean, in unit.
--- min: The least, in unit.
--- max: The greatest, in unit.
--- key: run, gpu, metric, unit
CREATE OR REPLACE VIEW telemetry_stats AS
SELECT run, gpu, metric, unit, count(*) AS n, avg(value) AS mean, min(value) AS min, max(value) AS max
FROM telemetry WHERE value IS NOT NULL GROUP BY ALL;

-- Each moment's value, with the time since the one before. Over five times the usual interval is a gap in the log.
CREATE OR REPLACE VIEW _telemetry_intervals AS
WITH moments AS (
    SELECT run, gpu, metric, unit, sampled_at, avg(value) AS value FROM telemetry
    WHERE value IS NOT NULL AND sampled_at IS NOT NULL GROUP BY ALL
), steps AS (
    SELECT *, epoch(sampled_at - lag(sampled_at) OVER own) AS seconds,
           (value + lag(value) OVER own) / 2 AS between_value
    FROM moments WINDOW own AS (PARTITION BY run, gpu, metric, unit ORDER BY sampled_at)
)
SELECT *, seconds > 5 * quantile_disc(seconds, 0.5) OVER (PARTITION BY run, gpu, metric, unit) AS after_gap
FROM steps;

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
WITH spans AS (
    SELECT run, gpu, file_id, min(sampled_at) AS first, max(sampled_at) AS last
    FROM _files JOIN _telemetry USING (file_id) GROUP BY ALL
)
SELECT DISTINCT run,
       'several logs cover one GPU at the same time, so they were pooled. Give each machine its own run' AS message
FROM spans a JOIN spans b USING (run, gpu) WHERE a.file_id < b.file_id AND a.first < b.last AND b.first < a.last;
