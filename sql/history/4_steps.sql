-- Which changes of level are steps. In these macros, series_ names a table of _history_series, and levels_ one of
-- _history_levels.

-- One row is a cut between two neighbouring levels, one and other.
CREATE OR REPLACE MACRO _history_cuts(series_, levels_) AS TABLE
WITH neighbours AS (
    SELECT id, smooth, low AS place, lag(level) OVER (PARTITION BY id ORDER BY low) AS one, level AS other
    FROM query_table(levels_) QUALIFY low > 0
), measured AS (
    SELECT *, abs(other.middle - one.middle) AS gap,
           _visits((CASE WHEN gap > 3 * noise THEN x ELSE smooth END)[greatest(1, place - 59):place + 60],
                   one.middle, other.middle) AS visits,
           -- The running median blurs the two runs on each side of a cut.
           2 + least(_stay(list_reverse(smooth[greatest(1, place - 29):place - 2]), one.middle, other.middle),
                     _stay(smooth[place + 3:place + 30], other.middle, one.middle)) AS held
    FROM neighbours JOIN query_table(series_) USING (id)
)
SELECT id, place, one, other, noise, margin,
       _beyond_margin(one.median, other.median, margin)
       AND gap / sqrt(1 / one.runs + 1 / other.runs) > 3.5 * greatest(noise, one.spread, other.spread)
       -- In a series that flips between these two levels, both must hold for longer than a flip would.
       AND (held >= 8 OR _flips(visits) < 5) AND (held >= 30 OR _flips(_lasting(visits)) < 5) AS is_step
FROM measured;

-- Changes that went through an unsettled spell, so that no single cut is a step. They show between the firm levels on
-- either side of the spell: those that border a step, or are long and calm. cuts_ names a table of _history_cuts.
CREATE OR REPLACE MACRO _unsettled_steps(cuts_) AS TABLE
WITH sides AS (
    SELECT id, noise, margin, is_step, unnest([one, other]) AS level FROM query_table(cuts_)
), firm AS (
    SELECT id, noise, margin, level FROM sides GROUP BY ALL
    HAVING bool_or(is_step) OR (level.runs >= 30 AND level.spread <= 3 * noise)
), spells AS (
    SELECT id, noise, margin, lag(level) OVER (PARTITION BY id ORDER BY level.low) AS earlier, level AS later FROM firm
), changes AS (
    SELECT id, earlier, later FROM spells
    WHERE earlier.high < later.low AND _beyond_margin(earlier.median, later.median, margin)
      AND abs(later.middle - earlier.middle) > 4 * greatest(noise, earlier.spread, later.spread)
)
-- The step is where the series first comes nearer to the later level.
SELECT id, min(place) AS place, earlier AS one, later AS other
FROM changes JOIN query_table(cuts_) USING (id)
WHERE place BETWEEN earlier.high AND later.low
  AND abs(other.middle - later.middle) < abs(other.middle - earlier.middle)
GROUP BY id, earlier, later;

-- Changes that show only over the whole stretch between two steps, as a side is noisy or flips by itself: 85% of the
-- runs before a cut lie beyond 85% of those after it. steps_ names a table of the steps so far.
CREATE OR REPLACE MACRO _stretched_steps(series_, cuts_, steps_) AS TABLE
WITH stretches AS (
    SELECT cuts.id, cuts.place, coalesce(max(steps.other.low) FILTER (steps.one.high <= cuts.place), 0) AS low,
           min(steps.one.high) FILTER (steps.one.high > cuts.place) AS next_step
    FROM query_table(cuts_) cuts LEFT JOIN query_table(steps_) steps USING (id) GROUP BY cuts.id, cuts.place
), sides AS MATERIALIZED (
    SELECT id, place, low, coalesce(next_step, n) AS high, margin,
           list_aggregate(raw[low + 1:place], 'quantile_cont', [0.15, 0.5, 0.85]) AS earlier,
           list_aggregate(raw[place + 1:high], 'quantile_cont', [0.15, 0.5, 0.85]) AS later,
           abs(list_avg(x[low + 1:place]) - list_avg(x[place + 1:high])) / sqrt(1 / (place - low) + 1 / (high - place))
               AS size
    FROM stretches JOIN query_table(series_) USING (id) WHERE place - low >= 5 AND high - place >= 10
)
SELECT id, place, earlier[2] AS before, later[2] AS after, place - low AS runs_before, high - place AS runs_after,
       place AS settled
FROM sides WHERE (later[1] > earlier[3] OR later[3] < earlier[1]) AND _beyond_margin(earlier[2], later[2], margin)
QUALIFY row_number() OVER (PARTITION BY id, low ORDER BY size DESC, place) = 1;

-- The last two runs of a series, or else its last, where they lie far from the up to 20 runs before them.
-- steps_ names a table of the confirmed steps, as a level starts no earlier than the latest of those.
CREATE OR REPLACE MACRO _pending_steps(series_, steps_) AS TABLE
WITH latest AS (
    SELECT id, max(settled) AS settled FROM query_table(steps_) GROUP BY id
), places AS (
    SELECT *, unnest([n - 2, n - 1]) AS place FROM query_table(series_) LEFT JOIN latest USING (id)
), sides AS (
    SELECT *, greatest(settled, place - 20, 0) AS start, x[start + 1:place] AS recent, list_median(recent) AS centre,
           sign(x[n] - centre) AS way, least(way * (x[place + 1] - centre), way * (x[n] - centre)) AS distance,
           list_median(raw[start + 1:place]) AS before, list_median(raw[place + 1:]) AS after
    FROM places WHERE place - start >= 3
)
SELECT id, place, before, after, place - start AS runs_before, n - place AS runs_after
FROM sides
WHERE _beyond_margin(before, raw[place + 1], margin) AND _beyond_margin(before, raw[n], margin)
  AND distance * sqrt(n - place) > (4.2 + 20 / n) * greatest(noise, _spread(list_sort(recent)))
  -- What the series did twice of late is its habit, and no news.
  AND len(list_filter(recent, lambda value_: way * (value_ - centre) > distance / 2)) < 2
QUALIFY place = min(place) OVER (PARTITION BY id);

-- One row is a step, confirmed or pending, after the run at its place in the series with this id.
CREATE OR REPLACE MACRO _history_steps(series_, levels_) AS TABLE
WITH cuts AS MATERIALIZED (
    FROM _history_cuts(series_, levels_)
), between_levels AS MATERIALIZED (
    SELECT id, place, one, other FROM cuts WHERE is_step
    UNION ALL
    FROM _unsettled_steps('cuts')
), confirmed AS MATERIALIZED (
    SELECT id, place, one.median AS before, other.median AS after, place - one.low AS runs_before,
           other.high - place AS runs_after, other.low AS settled
    FROM between_levels
    UNION ALL BY NAME
    FROM _stretched_steps(series_, 'cuts', 'between_levels')
), steps AS (
    SELECT *, false AS pending FROM confirmed
    UNION ALL BY NAME
    SELECT *, true AS pending FROM _pending_steps(series_, 'confirmed')
)
SELECT steps.*, family, subject, metric, unit, label, by_value, CASE WHEN before > 0 THEN after / before END AS ratio,
       CASE WHEN better IS NULL THEN 'changed'
            WHEN (after > before) = (better = 'lower') THEN 'worse'
            ELSE 'better' END AS direction,
       sequences[place + 1] AS sequence, sequences[place] AS previous_sequence,
       sequences[settled + 1] AS settled_sequence
FROM steps JOIN query_table(series_) USING (id)
-- The margin of a part is that of its whole.
WHERE whole IS NULL OR abs(after - before) > margin * whole;
