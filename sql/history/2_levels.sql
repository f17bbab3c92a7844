-- Cutting each series into levels, by a CUSUM statistic on clipped values. docs/history.md explains the constants.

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

-- Each case that is long enough and varies, as lists in the order of time. points_ names a table of _history_points.
CREATE OR REPLACE MACRO _history_series(points_) AS TABLE
WITH series AS (
    SELECT row_number() OVER () AS id, family, subject, metric, unit, by_value, max(better) AS better,
           arg_max(label, sequence) AS label, list(run ORDER BY sequence) AS runs,
           list(value ORDER BY sequence) AS raw, min(value) > 0 AS in_logs, count(*) AS n, median(whole) AS whole
    FROM query_table(points_)
    GROUP BY family, subject, metric, unit, by_value HAVING count(*) >= 4 AND min(value) < max(value)
), scaled AS (
    SELECT *, CASE WHEN in_logs THEN list_transform(raw, lambda value_: ln(value_)) ELSE raw END AS x,
           _jumps(x) AS jumps, list_median(jumps) AS typical
    FROM series
)
SELECT * EXCLUDE (jumps, typical), greatest(_noise(jumps, typical), 1e-9 * (list_max(x) - list_min(x))) AS noise
FROM scaled;

-- One row is a level: the runs of a series after position low, up to high. series_ names a table of _history_series.
CREATE OR REPLACE MACRO _history_levels(series_) AS TABLE
WITH RECURSIVE places AS (
    SELECT id, n, x, noise, unnest(range(1, n + 1)) AS place FROM query_table(series_)
), located AS (
    SELECT id, noise, place, x[place] AS value, _local_median(x, n, place) AS near FROM places
), clipped AS (
    -- An outlier counts for no more than twice the noise.
    SELECT id, place, near,
           sum(least(greatest(value, near - 2 * noise), near + 2 * noise)) OVER so_far AS total
    FROM located WINDOW so_far AS (PARTITION BY id ORDER BY place)
), summed AS (
    SELECT id, [0::DOUBLE] || list(total ORDER BY place) AS sums, list(near ORDER BY place) AS smooth
    FROM clipped GROUP BY id
), parts (id, sums, needed, low, high) AS (
    -- The whole series, and then both halves of each part whose best cut is large enough.
    SELECT id, sums, noise * (4.2 + 20 / n), 0::BIGINT, n FROM query_table(series_) JOIN summed USING (id)
    UNION ALL
    SELECT id, sums, needed, unnest([low, best.place]), unnest([best.place, high])
    FROM (SELECT *, _best_cut(sums, low, high) AS best FROM parts) WHERE best.size > needed
), bounds AS (
    SELECT id, low, min(high) AS high FROM parts GROUP BY ALL
), sorted_levels AS (
    SELECT *, list_sort(x[low + 1:high]) AS sorted
    FROM bounds JOIN query_table(series_) USING (id) JOIN summed USING (id)
)
SELECT id, low, high, smooth, {
    'low': low, 'high': high, 'runs': high - low, 'median': list_median(raw[low + 1:high]), 'spread': _spread(sorted),
    -- A value that occurs, which the median of a flipping series need not be.
    'middle': sorted[(len(sorted) + 1) // 2]
} AS level
FROM sorted_levels;
