-- Which changes of level are steps. In these macros, series_ names a table of _history_series with each one's margin.

CREATE OR REPLACE MACRO _beyond_margin(before_, after_, margin_) AS abs(after_ - before_) > margin_ * abs(before_);

-- One row is a cut between two neighbouring levels, one and other.
CREATE OR REPLACE MACRO _history_cuts(series_) AS TABLE
WITH neighbours AS (
    SELECT id, smooth, low AS place, lag(level) OVER (PARTITION BY id ORDER BY low) AS one, level AS other
    FROM _history_levels(series_) QUALIFY low > 0
), measured AS (
    SELECT *, abs(other.middle - one.middle) AS gap,
           (CASE WHEN gap > 6 * noise THEN x ELSE smooth END)[greatest(1, place - 60):place + 60] AS around
    FROM neighbours JOIN query_table(series_) USING (id)
)
SELECT id, place, one, other, noise, margin,
       _beyond_margin(one.median, other.median, margin)
       AND gap / sqrt(1 / one.runs + 1 / other.runs) > 3.5 * greatest(noise, one.spread, other.spread)
       -- A series that keeps flipping between two levels has no step, unless both levels last.
       AND (least(one.runs, other.runs) >= 30 OR _flips(around, one.middle, other.middle) < 5) AS is_step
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

-- The last two runs of a series, or else its last, where they lie far from the up to 20 runs before them.
-- steps_ names a table of the confirmed steps, as a level starts no earlier than the latest of those.
CREATE OR REPLACE MACRO _pending_steps(series_, steps_) AS TABLE
WITH latest AS (
    SELECT id, max(other.low) AS settled FROM query_table(steps_) GROUP BY id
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

-- points_ names a table of _history_points.
CREATE OR REPLACE MACRO _history_steps(points_, margin_, rules_) AS TABLE
WITH ruled_series AS MATERIALIZED (
    SELECT *, coalesce(_case_rule(rules_, family, subject, label, metric).margin, margin_) AS margin
    FROM _history_series(points_)
), cuts AS MATERIALIZED (
    FROM _history_cuts('ruled_series')
), confirmed AS MATERIALIZED (
    SELECT id, place, one, other FROM cuts WHERE is_step
    UNION ALL
    FROM _unsettled_steps('cuts')
), steps AS (
    SELECT id, place, one.median AS before, other.median AS after, place - one.low AS runs_before,
           other.high - place AS runs_after, other.low AS settled, false AS pending
    FROM confirmed
    UNION ALL BY NAME
    SELECT *, true AS pending FROM _pending_steps('ruled_series', 'confirmed')
), placed AS (
    SELECT * EXCLUDE (runs), runs[place + 1] AS run, runs[place] AS previous_run, runs[settled + 1] AS settled_run,
           CASE WHEN better IS NULL THEN 'changed'
                WHEN (after > before) = (better = 'lower') THEN 'worse'
                ELSE 'better' END AS direction
    FROM steps JOIN ruled_series USING (id)
    -- The margin of a part is that of its whole.
    WHERE whole IS NULL OR abs(after - before) > margin * whole
)
SELECT family, subject, metric, run, before, after, CASE WHEN before > 0 THEN after / before END AS ratio, unit,
       CASE WHEN pending THEN 'pending' ELSE direction END AS verdict,
       label, by_value, previous_run, measured_at, sequence, runs_before, runs_after,
       direction, labels['commit'] AS commit, settled_run
FROM placed JOIN runs USING (run);

--- One row is a step change in a case's history: a new level that held for three runs or more.
--- margin is the smallest step, as a fraction. With pending := true, a change in the last one or two runs
--- has a row too. The other arguments are those of history_points.
--- family: As in case_history.
--- subject: What was measured.
--- metric: What was measured of it.
--- run: The first run after the step.
--- before: The median of the level before it, in unit.
--- after: The median of the level after it.
--- ratio: after over before.
--- unit: The base unit.
--- verdict: worse, better or changed; pending for a change that is too fresh to confirm.
--- label: The subject in short, for display.
--- by_value: As in history_points.
--- previous_run: The last run before the step.
--- measured_at: When the first run after it was measured, UTC.
--- sequence: That run's place in time.
--- runs_before: How many runs the level before it held.
--- runs_after: How many the level after it held.
--- direction: worse, better or changed, also for a pending step.
--- commit: The commit label of the first run after the step.
--- settled_run: The run from which the new level held. It is later than run where the series wavered at first, and
---   NULL for a pending step.
CREATE OR REPLACE MACRO history_steps(
    margin := {{margin}}, among := NULL, by_label := NULL, families := NULL, containing := NULL, metrics := NULL,
    rename := [], rules := NULL, pending := false, step := NULL
) AS TABLE
WITH points AS (FROM _matched_points(among, by_label, families, containing, metrics, rename, rules, step))
FROM _history_steps('points', margin::DOUBLE, rules) WHERE pending OR verdict <> 'pending';
