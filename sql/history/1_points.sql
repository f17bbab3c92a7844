-- Each statistic's total over the shaders that all of a group's runs have.
CREATE OR REPLACE MACRO _shader_history(runs_, by_) AS TABLE
WITH sources AS (
    SELECT run, file_id, source, layout, hash(labels[by_], database, executable) AS place, labels[by_] AS apart
    FROM (FROM _shader_groups WHERE _among(run, runs_)) JOIN _runs USING (run)
), shaders AS NOT MATERIALIZED (
    SELECT *, hash(place, pipeline, occurrence) AS shader FROM _shaders JOIN sources USING (file_id, source)
), shader_runs AS (
    SELECT shader, any_value(apart) AS apart, count(*) AS runs FROM shaders GROUP BY shader
), group_runs AS (
    SELECT apart, count(DISTINCT run) AS runs FROM sources GROUP BY apart
), common AS (
    SELECT shader FROM shader_runs s SEMI JOIN group_runs g ON s.apart IS NOT DISTINCT FROM g.apart AND s.runs = g.runs
), common_values AS (
    SELECT run, file_id, layout, unnest(numbers) AS value, unnest(range(1, len(numbers) + 1)) AS position
    FROM shaders SEMI JOIN common USING (shader)
), sums AS (
    SELECT run, file_id, layout, position, count(value) AS n, sum(value) AS total FROM common_values GROUP BY ALL
)
SELECT run, 'shaders' AS family, 'all shaders' AS subject, min(stat) AS metric, '' AS unit, min(better) AS better,
       subject AS label, sum(n)::BIGINT AS n, _shader_total(sum(total)) AS value
FROM sums JOIN _shader_columns USING (run, file_id, layout, position) WHERE total IS NOT NULL GROUP BY run, key;

CREATE OR REPLACE MACRO _history_points(runs_, by_, families_, text_, metrics_) AS TABLE
WITH every_family AS (
    SELECT run, family, subject, metric, unit, better, label, n, coalesce(median, mean) AS value
    FROM _case_statistics(runs_, families_)
    UNION ALL
    FROM _shader_history(runs_, by_) WHERE _among('shaders', families_)
)
SELECT family, subject, metric, unit, better, label, labels[by_] AS by_value,
       run, measured_at, sequence, labels, n, value
FROM every_family JOIN runs USING (run) WHERE _passes(subject, label, metric, text_, metrics_);

--- One row is a case in one run, for following it over time: order by sequence.
--- family: As in case_stats, or shaders for a statistic's total over the shaders that all runs with shaders have.
--- subject: What was measured.
--- metric: What was measured of it.
--- unit: The base unit.
--- better: lower or higher; NULL where that is not known.
--- label: The subject in short, for display.
--- n: How many samples or shaders it stands for.
--- value: The run's median, or else its mean, in unit.
--- key: run, family, subject, metric, unit
CREATE OR REPLACE VIEW case_history AS
SELECT * EXCLUDE (by_value)
FROM _history_points(NULL::VARCHAR[], NULL::VARCHAR, NULL::VARCHAR[], NULL, NULL::VARCHAR[]);

--- One row is a case in one run, as in case_history, but among a list of runs. Shader totals are over the
--- shaders common to those.
--- by_value: The run's value of the label by_label.
CREATE OR REPLACE MACRO history_points(
    among := NULL, by_label := NULL, families := NULL, containing := NULL, metrics := NULL
) AS TABLE
FROM _history_points(_as_list(among), by_label::VARCHAR, _as_list(families), containing, _as_list(metrics));
