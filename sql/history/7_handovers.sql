-- One row is a run in which series start, just after others of the same metric ended. That is how a rename looks, and
-- it may hide a step. The row names the two subjects that are most alike. points_ names a table of history_points.
CREATE OR REPLACE MACRO _history_handovers(points_) AS TABLE
WITH turns AS (
    SELECT *, dense_rank() OVER (PARTITION BY family, metric, unit, by_value ORDER BY sequence) AS turn,
           hash(family, metric, unit, by_value) AS kind
    FROM query_table(points_)
), spans AS (
    SELECT kind, subject, metric, unit, by_value, min(turn) AS first_turn, max(turn) AS last_turn, count(*) AS runs,
           arg_min(run, turn) AS first_run, min(sequence) AS sequence,
           list_median(arg_min(value, turn, 5)) AS opening, list_median(arg_max(value, turn, 5)) AS closing
    FROM turns GROUP BY ALL
), ended AS (
    -- A few of them are enough for an example, and spare matching every name with every other.
    SELECT *, count(*) OVER together AS subjects FROM spans WHERE runs >= 3
    WINDOW together AS (PARTITION BY kind, last_turn)
    QUALIFY row_number() OVER (together ORDER BY subject) <= 20
)
SELECT started.first_run AS run, started.sequence, ended.subjects, ended.subject AS old_subject,
       started.subject AS new_subject, ended.metric, ended.unit, ended.closing AS before, started.opening AS after
FROM ended JOIN spans started ON started.kind = ended.kind AND started.first_turn = ended.last_turn + 1
QUALIFY row_number() OVER (
    PARTITION BY started.first_run
    ORDER BY jaro_similarity(ended.subject, started.subject) DESC, ended.unit <> 's', ended.subject, started.subject,
             ended.metric
) = 1;
