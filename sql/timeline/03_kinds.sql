-- The kinds of operator_kinds. Only the cases are derived from them, so in all else an edit counts at once.

-- One row is a name in names_ that operator_kinds knows, with its kind.
CREATE OR REPLACE MACRO _kinds_of(names_) AS TABLE
SELECT name, arg_min(kind, (priority, -length(pattern), pattern)) AS known_kind
FROM (SELECT name, lower(name) AS lowered FROM query_table(names_))
JOIN operator_kinds ON lowered GLOB lower(pattern) GROUP BY name;

-- One row is an activity, whose kind is compute, communication, copy or memset.
CREATE OR REPLACE MACRO _trace_activities(runs_) AS TABLE
WITH kernel_names AS MATERIALIZED (
    SELECT DISTINCT name FROM _gpu_activities SEMI JOIN _trace_gpus(runs_) USING (file_id) WHERE kind = 'kernel'
), not_computing AS (
    FROM _kinds_of('kernel_names') WHERE known_kind IN ('communication', 'copy')
)
SELECT * EXCLUDE (known_kind)
         REPLACE (CASE WHEN kind = 'kernel' THEN coalesce(known_kind, 'compute') ELSE kind END AS kind)
FROM _sound_activities(runs_) LEFT JOIN not_computing USING (name);
