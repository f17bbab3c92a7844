-- One row is a stretch of a series to draw a level over: its runs after position low, up to high. A step gives the
-- levels next to it, and runs that lie further from any step get their own median. Pending runs have no level.
-- series_ names a table of _history_series, and steps_ one of _history_steps.
CREATE OR REPLACE MACRO _drawn_levels(series_, steps_) AS TABLE
WITH edges AS (
    SELECT id, 0 AS low FROM query_table(series_)
    UNION SELECT id, place FROM query_table(steps_)
    UNION SELECT id, unnest([place - runs_before, place + runs_after]) FROM query_table(steps_) WHERE NOT pending
), stretches AS (
    SELECT id, low, lead(low, 1, n) OVER (PARTITION BY id ORDER BY low) AS high
    FROM edges JOIN query_table(series_) USING (id) WHERE low < n
), beside_steps AS (
    SELECT id, low, high, bool_or(pending AND low >= place) AS is_pending,
           arg_max(after, place) FILTER (NOT pending AND low >= place AND low < place + runs_after) AS after_step,
           arg_min(before, place) FILTER (NOT pending AND low < place AND low >= place - runs_before) AS before_step
    FROM stretches LEFT JOIN query_table(steps_) USING (id) GROUP BY id, low, high
)
SELECT id, low, high, sequences[low + 1] AS sequence,
       CASE WHEN is_pending IS NOT true THEN coalesce(after_step, before_step, list_median(raw[low + 1:high])) END
           AS level
FROM beside_steps JOIN query_table(series_) USING (id);
