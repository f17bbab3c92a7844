-- Stage 3, for two sides that lie far apart in one history: each counts at its level, and not by its own run alone.

-- The points again, with each side made of those of its latest runs that stand at its level. own_y is the value of the
-- new side's own run, where that gave way to a level. lead_ups_ has the rows of _lead_ups.
CREATE OR REPLACE MACRO _level_points(points_, drifts_, lead_ups_, margin_) AS TABLE
WITH run_values AS MATERIALIZED (
    SELECT id, sequence, in_logs, coalesce(of_new, is_new) AS is_of_new, of_new IS NULL AS is_named,
           median(y) AS y, count(*) AS looks
    FROM query_table(points_)
    LEFT JOIN (SELECT sequence, of_new FROM query_table(lead_ups_) JOIN _run_order USING (run)) USING (sequence)
    WHERE (is_new OR in_base OR of_new IS NOT NULL) AND EXISTS (FROM query_table(lead_ups_)) GROUP BY ALL
), sides AS (
    SELECT id, is_of_new, in_logs, arg_max(y, sequence, {{level_runs}}) AS latest,
           max(looks) FILTER (is_named) > 1 AS was_confirmed
    FROM run_values GROUP BY id, is_of_new, in_logs HAVING bool_or(is_named)
), middles AS (
    SELECT id, is_of_new, was_confirmed, latest, list_sort(latest)[(len(latest) + 1) // 2] AS middle,
           _level_reach(coalesce(sqrt(drift * drift + pow(coalesce(shared_drift, 0), 2)), 0), middle, in_logs, margin_)
               AS reach,
           any_value(latest[1]) FILTER (is_of_new) OVER (PARTITION BY id) AS new_y
    FROM sides LEFT JOIN query_table(drifts_) USING (id) QUALIFY count(*) OVER (PARTITION BY id) = 2
), levels AS (
    -- A side's own run is passed over only where it alone has left a steady level. The new side can bear the base out.
    SELECT id, is_of_new, was_confirmed, reach, new_y, CASE
        WHEN abs(latest[1] - middle) <= reach THEN middle
        WHEN len(latest) < 3 OR abs(latest[2] - middle) > reach THEN latest[1]
        WHEN NOT is_of_new AND abs(latest[1] - new_y) <= reach THEN latest[1]
        ELSE middle END AS level_y
    FROM middles
), standing AS (
    SELECT id, sequence, is_of_new, CASE WHEN is_of_new AND NOT was_confirmed THEN new_y END AS own_y,
           CASE WHEN was_confirmed THEN is_named ELSE abs(y - level_y) <= reach END AS counts
    FROM run_values JOIN levels USING (id, is_of_new)
)
SELECT p.* REPLACE (coalesce(counts AND is_of_new, is_new) AS is_new,
                    coalesce(counts AND NOT is_of_new, in_base) AS in_base, s.own_y AS own_y)
FROM query_table(points_) p LEFT JOIN standing s USING (id, sequence);
