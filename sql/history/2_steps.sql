-- Step changes, by a CUSUM statistic on clipped values. docs/method.md explains the constants.

-- The size of each difference between neighbours.
CREATE OR REPLACE MACRO _jumps(values_) AS
list_transform(list_zip(values_[:-2], values_[2:]), lambda pair_: abs(pair_[2] - pair_[1]));

-- The deviation of the noise, from those differences. Ones far above their median are steps or outliers.
CREATE OR REPLACE MACRO _noise(jumps_, typical_) AS
1.03 * sqrt(list_avg([jump_ * jump_ FOR jump_ IN jumps_ IF jump_ <= 4.5 * typical_]) / 2);

-- The median of the five among n_ values that are nearest to position at_.
CREATE OR REPLACE MACRO _local_median(values_, n_, at_) AS
list_median(values_[greatest(1, least(at_ - 2, n_ - 4)):least(n_, greatest(at_ + 2, 5))]);

-- The standardised difference between the left_ values up to position at_ and the right_ after it, from running sums.
CREATE OR REPLACE MACRO _cusum(sums_, at_, left_, right_) AS
abs((sums_[at_ + right_ + 1] - sums_[at_ + 1]) / right_ - (sums_[at_ + 1] - sums_[at_ - left_ + 1]) / left_)
/ sqrt(1 / left_ + 1 / right_);

-- The place between low_ and high_ where that difference is largest, with its size.
-- Short reaches find a level that lasts only a while, which the whole part's mean would hide.
CREATE OR REPLACE MACRO _best_cut(sums_, low_, high_) AS
list_max(list_transform(range(low_ + 3, high_ - 2), lambda cut_: {
    'size': list_max(list_transform(
        [5, 20, high_], lambda reach_: _cusum(sums_, cut_, least(cut_ - low_, reach_), least(high_ - cut_, reach_))
    )),
    'place': cut_
}));

-- A deviation from the middle four fifths of sorted values, and never from their extremes.
CREATE OR REPLACE MACRO _spread(sorted_) AS
(sorted_[-2 - len(sorted_) // 10] - sorted_[2 + len(sorted_) // 10]) / 2.56;

-- 1 for a value near one level, -1 for a value near the other, and else 0.
CREATE OR REPLACE MACRO _nearby_level(at_, one_, other_) AS
(abs(at_ - one_) < abs(one_ - other_) / 4)::INT - (abs(at_ - other_) < abs(one_ - other_) / 4)::INT;

-- How often a series goes from one of two levels to the other.
CREATE OR REPLACE MACRO _flips(values_, one_, other_) AS list_transform(
    [list_filter(list_transform(values_, lambda value_: _nearby_level(value_, one_, other_)), lambda way_: way_ <> 0)],
    lambda levels_: len(list_filter(list_zip(levels_, levels_[2:]), lambda pair_: pair_[1] <> pair_[2]))
)[1];

CREATE OR REPLACE MACRO _history_steps(margin_, runs_, by_, families_, text_, metrics_) AS TABLE
WITH RECURSIVE series AS (
    -- Each case that is long enough and varies, as lists in the order of time.
    SELECT row_number() OVER () AS id, family, subject, metric, unit, by_value, max(better) AS better,
           arg_max(label, sequence) AS label, list(run ORDER BY sequence) AS runs,
           list((measured_at, sequence) ORDER BY sequence) AS times, list(value ORDER BY sequence) AS raw,
           min(value) > 0 AS in_logs, count(*) AS n
    FROM _history_points(runs_, by_, families_, text_, metrics_)
    GROUP BY family, subject, metric, unit, by_value HAVING count(*) >= 6 AND min(value) < max(value)
), scaled AS (
    SELECT id, n, CASE WHEN in_logs THEN list_transform(raw, lambda value_: ln(value_)) ELSE raw END AS x,
           _jumps(x) AS jumps, list_median(jumps) AS typical
    FROM series
), measured AS (
    SELECT id, n, x, greatest(_noise(jumps, typical), 1e-9 * (list_max(x) - list_min(x))) AS noise FROM scaled
), places AS (
    SELECT *, unnest(range(1, n + 1)) AS place FROM measured
), points AS (
    SELECT id, noise, place, x[place] AS value, _local_median(x, n, place) AS near FROM places
), clipped AS (
    -- An outlier counts for no more than twice the noise.
    SELECT id, place, near,
           sum(least(greatest(value, near - 2 * noise), near + 2 * noise)) OVER so_far AS total
    FROM points WINDOW so_far AS (PARTITION BY id ORDER BY place)
), summed AS (
    SELECT id, [0::DOUBLE] || list(total ORDER BY place) AS sums, list(near ORDER BY place) AS smooth
    FROM clipped GROUP BY id
), parts (id, sums, needed, low, high) AS (
    -- The whole series, and then both halves of each part whose best cut is large enough.
    SELECT id, sums, noise * (4.2 + 20 / n), 0::BIGINT, n FROM measured JOIN summed USING (id)
    UNION ALL
    SELECT id, sums, needed, unnest([low, best.place]), unnest([best.place, high])
    FROM (SELECT *, _best_cut(sums, low, high) AS best FROM parts) WHERE best.size > needed
), starts AS (
    SELECT id, low, max(high) AS high FROM parts GROUP BY ALL
), cuts AS (
    -- Each cut, low, with the cuts on either side of it.
    SELECT id, low, lag(low, 1, 0) OVER own AS start,
           coalesce(lead(low) OVER own, max(high) OVER (PARTITION BY id)) AS stop
    FROM starts WINDOW own AS (PARTITION BY id ORDER BY low)
), levels AS (
    SELECT *, low - start AS runs_before, stop - low AS runs_after,
           list_median(raw[start + 1:low]) AS before, list_median(raw[low + 1:stop]) AS after,
           list_sort(x[start + 1:low]) AS earlier, list_sort(x[low + 1:stop]) AS later,
           -- Values that occur, which the median of a flipping series need not be.
           earlier[(len(earlier) + 1) // 2] AS one, later[(len(later) + 1) // 2] AS other
    FROM cuts JOIN series USING (id) JOIN measured USING (id, n) JOIN summed USING (id) WHERE low > 0
), clear_steps AS (
    -- The cuts that exceed the margin, and stand out from the scatter of both levels.
    SELECT *, (CASE WHEN abs(other - one) > 6 * noise THEN x ELSE smooth END)[greatest(1, low - 60):low + 60] AS around
    FROM levels
    WHERE abs(after - before) > margin_ * abs(before)
      AND abs(other - one) * sqrt(runs_before * runs_after / (runs_before + runs_after))
          > 3.5 * greatest(noise, _spread(earlier), _spread(later))
)
SELECT family, subject, metric, runs[low + 1] AS run, before, after,
       CASE WHEN before > 0 THEN after / before END AS ratio, unit,
       CASE WHEN better IS NULL THEN 'changed'
            WHEN (after > before) = (better = 'lower') THEN 'worse'
            ELSE 'better' END AS verdict,
       label, by_value, runs[low] AS previous_run, struct_extract(times[low + 1], 1) AS measured_at,
       struct_extract(times[low + 1], 2) AS sequence, runs_before, runs_after
FROM clear_steps
-- A series that keeps flipping between two levels has no step, unless both levels last.
WHERE least(runs_before, runs_after) >= 30 OR _flips(around, one, other) < 5;

--- One row is a step change in a case's history: a new level that held for three runs or more.
--- margin is the smallest step, as a fraction. The other arguments are those of history_points.
--- family: As in case_history.
--- subject: What was measured.
--- metric: What was measured of it.
--- run: The first run after the step.
--- before: The median of the level before it, in unit.
--- after: The median of the level after it.
--- ratio: after over before.
--- unit: The base unit.
--- verdict: worse, better or changed.
--- label: The subject in short, for display.
--- by_value: The runs' value of the label by_label.
--- previous_run: The last run before the step.
--- measured_at: When the first run after it was measured, UTC.
--- sequence: That run's place in time.
--- runs_before: How many runs the level before it held.
--- runs_after: How many the level after it held.
CREATE OR REPLACE MACRO history_steps(
    margin := {{margin}}, among := NULL, by_label := NULL, families := NULL, containing := NULL, metrics := NULL
) AS TABLE
FROM _history_steps(
    margin::DOUBLE, _as_list(among), by_label::VARCHAR, _as_list(families), containing, _as_list(metrics)
);
