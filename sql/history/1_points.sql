-- What keeps each run apart from others: its label by_, or for machine what run_machines says.
CREATE OR REPLACE MACRO _runs_apart(by_) AS TABLE
SELECT run, machine, CASE WHEN by_ = 'machine' THEN nullif(machine, '') ELSE labels[by_] END AS by_value
FROM _runs JOIN run_machines USING (run);

-- Each statistic's total over the shaders that all of a group's runs have.
CREATE OR REPLACE MACRO _shader_history(runs_, by_) AS TABLE
WITH sources AS (
    SELECT run, file_id, source, layout, hash(by_value, database, executable) AS place, by_value AS apart
    FROM (FROM _shader_groups WHERE _among(run, runs_)) JOIN _runs_apart(by_) USING (run)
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

-- One row is a subject that the rules rename. One that already bears another's new name keeps it.
-- cases_ names a table of each run's cases.
CREATE OR REPLACE MACRO _history_names(cases_, renames_) AS TABLE
WITH subjects AS (
    SELECT DISTINCT family, subject FROM query_table(cases_) WHERE len(renames_) > 0
), changed AS (
    SELECT *, _renamed(subject, renames_) AS name FROM subjects WHERE name <> subject
)
FROM changed ANTI JOIN (SELECT family, name AS subject FROM changed) USING (family, subject);

-- parts_ names a table with the parts of these runs' cases.
CREATE OR REPLACE MACRO _history_points(parts_, runs_, by_, families_, text_, metrics_, renames_, rules_) AS TABLE
WITH every_family AS (
    SELECT run, family, subject, metric, unit, better, label, n, coalesce(median, mean) AS value, whole
    FROM _case_statistics(parts_)
    UNION ALL BY NAME
    FROM _shader_history(runs_, by_) WHERE _among('shaders', families_)
), named AS (
    SELECT run, family, coalesce(name, subject) AS subject, metric, unit, better, n, value, subject AS stored_subject,
           whole, CASE WHEN name IS NULL THEN label ELSE _renamed(label, renames_) END AS label, machine, by_value
    FROM every_family LEFT JOIN _history_names('every_family', renames_) USING (family, subject)
    JOIN _runs_apart(by_) USING (run)
), case_rules AS (
    SELECT *, _case_rule(rules_, family, subject, label, metric, machine) AS rule
    FROM (SELECT family, subject, metric, machine, min(label) AS label FROM named GROUP BY ALL)
), collision AS (
    SELECT format(
        'renaming makes ''{}'' and ''{}'' one subject in the run ''{}''. Narrow the rule.',
        min(stored_subject), max(stored_subject), run
    ) AS message
    FROM named WHERE len(renames_) > 0
    GROUP BY run, family, subject HAVING min(stored_subject) < max(stored_subject)
)
SELECT family, subject, metric, unit, coalesce(rule.better, better) AS better, named.label, by_value,
       run, measured_at, sequence, labels, n, value, whole, machine
FROM named JOIN case_rules USING (family, subject, metric, machine) JOIN runs USING (run)
WHERE _passes(subject, named.label, metric, text_, metrics_) AND rule.ignored IS NOT true
  AND (SELECT CASE WHEN count(*) = 0 THEN true ELSE error(min(message)) END FROM collision);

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
WITH own_parts AS (FROM _case_parts(NULL::VARCHAR[], NULL::VARCHAR[], _asked_step(NULL)))
SELECT * EXCLUDE (by_value, whole, machine) FROM _history_points(
    'own_parts', NULL::VARCHAR[], NULL::VARCHAR, NULL::VARCHAR[], NULL, NULL::VARCHAR[], []::VARCHAR[], NULL
);

-- The same from the arguments of history_points, with the subjects matched among those runs.
CREATE OR REPLACE MACRO _matched_points(runs_, by_, families_, text_, metrics_, renames_, rules_, step_) AS TABLE
WITH matched AS (FROM _matched_parts(_as_list(runs_), _as_list(families_), _asked_step(step_)))
FROM _history_points(
    'matched', _as_list(runs_), by_::VARCHAR, _as_list(families_), text_, _as_list(metrics_), _as_list(renames_), rules_
);

--- One row is a case in one run, as in case_history, but among a list of runs. Subjects are matched among
--- those, and shader totals are over the shaders common to them. rename, rules and step are as in compare_runs.
--- by_value: The run's value of the label by_label. For machine, it is the run's machine in run_machines.
CREATE OR REPLACE MACRO history_points(
    among := NULL, by_label := NULL, families := NULL, containing := NULL, metrics := NULL, rename := [], rules := NULL,
    step := NULL
) AS TABLE
SELECT * EXCLUDE (whole, machine)
FROM _matched_points(among, by_label, families, containing, metrics, rename, rules, step);
