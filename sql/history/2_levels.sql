-- Cutting each series into levels, by a CUSUM statistic on clipped values. docs/history.md explains the constants.

-- The size of each difference between neighbours.
CREATE OR REPLACE MACRO _jumps(values_) AS
list_transform(list_zip(values_[:-2], values_[2:]), lambda pair_: abs(pair_[2] - pair_[1]));

-- The deviation of the noise, from those differences. Ones far above their median are steps or outliers.
CREATE OR REPLACE MACRO _noise(jumps_, typical_) AS
1.03 * sqrt(list_avg([jump_ * jump_ FOR jump_ IN jumps_ IF jump_ <= 4.5 * typical_]) / 2);

CREATE OR REPLACE MACRO _median_of_three(a_, b_, c_) AS greatest(least(a_, b_), least(greatest(a_, b_), c_));

-- For each value, the median of the five that are nearest to it. Of any four, the least and the greatest cannot be
-- that, so comparing is enough, which is several times as fast as list_median.
CREATE OR REPLACE MACRO _running_medians(values_) AS list_transform([list_transform(
    list_zip(values_, values_[2:], values_[3:], values_[4:], values_[5:], true),
    lambda five_: _median_of_three(greatest(least(five_[1], five_[2]), least(five_[3], five_[4])),
                                   least(greatest(five_[1], five_[2]), greatest(five_[3], five_[4])), five_[5])
)], lambda inner_: [inner_[1], inner_[1]] || inner_ || [inner_[-1], inner_[-1]])[1];

-- The square of the standardised difference between the left_ values up to position at_ and the right_ after it, from
-- running sums.
CREATE OR REPLACE MACRO _cusum(sums_, at_, left_, right_) AS
pow(sums_[at_ + right_ + 1] * left_ + sums_[at_ - left_ + 1] * right_ - sums_[at_ + 1] * (left_ + right_), 2)
/ (left_ * right_ * (left_ + right_));

-- That for each place from three after low_ to three before high_.
-- Short reaches find a level that lasts only a while, which the whole part's mean would hide.
CREATE OR REPLACE MACRO _cut_sizes(sums_, low_, high_) AS
list_transform(range(low_ + 3, high_ - 2), lambda cut_: greatest(
    _cusum(sums_, cut_, least(cut_ - low_, 5), least(high_ - cut_, 5)),
    _cusum(sums_, cut_, least(cut_ - low_, 20), least(high_ - cut_, 20)),
    _cusum(sums_, cut_, cut_ - low_, high_ - cut_)
));

-- A list with the place of the largest of those sizes, if that is large enough. A filter would work them out twice.
CREATE OR REPLACE MACRO _best_cut(sizes_, first_, needed_) AS
[first_ - 1 + list_position(own_, list_max(own_)) FOR own_ IN [sizes_] IF list_max(own_) > needed_];

-- A deviation from the middle four fifths of sorted values, and never from their extremes.
CREATE OR REPLACE MACRO _spread(sorted_) AS
(sorted_[-2 - len(sorted_) // 10] - sorted_[2 + len(sorted_) // 10]) / 2.56;

-- How many of these values go before a cut, so that it best parts those near before_ from those near after_. Of equals
-- it is the first. No value counts for more than one, so that an outlier does not pull it.
CREATE OR REPLACE MACRO _values_before(values_, before_, after_) AS
list_max(list_transform(range(len(values_) + 1), lambda count_: {
    'votes': coalesce(list_sum(list_transform(values_[count_ + 1:], lambda value_:
        least(greatest(2 * (value_ - before_) / (after_ - before_) - 1, -1), 1))), 0) - 0.05 * count_,
    'count': count_
})).count;

-- As in a comparison, a fall counts where the rise that undoes it would.
CREATE OR REPLACE MACRO _beyond_margin(before_, after_, margin_) AS
abs(after_ - before_) > margin_ * least(abs(before_), abs(after_));

-- Each case that is long enough and varies, as lists in the runs' order. points_ names a table of _history_points.
CREATE OR REPLACE MACRO _history_series(points_, margin_, rules_) AS TABLE
WITH series AS (
    SELECT row_number() OVER () AS id, family, subject, metric, unit, by_value, max(better) AS better,
           arg_max(label, sequence) AS label, arg_max(machine, sequence) AS machine,
           list_sort(list({'sequence': sequence, 'value': value})) AS points,
           min(value) > 0 AS in_logs, count(*) AS n, median(whole) AS whole
    FROM query_table(points_)
    GROUP BY family, subject, metric, unit, by_value HAVING count(*) >= 4 AND min(value) < max(value)
), scaled AS (
    SELECT * EXCLUDE (points), [point_.sequence FOR point_ IN points] AS sequences,
           [point_.value FOR point_ IN points] AS raw,
           CASE WHEN in_logs THEN list_transform(raw, lambda value_: ln(value_)) ELSE raw END AS x,
           _jumps(x) AS jumps, list_median(jumps) AS typical,
           _case_rule(rules_, family, subject, label, metric, machine) AS rule
    FROM series
)
SELECT * EXCLUDE (jumps, typical, machine),
       greatest(_noise(jumps, typical), 1e-9 * (list_max(x) - list_min(x))) AS noise,
       coalesce(rule.margin, margin_) AS margin
FROM scaled;

-- One row is a level: the runs of a series after position low, up to high. series_ names a table of _history_series.
CREATE OR REPLACE MACRO _history_levels(series_) AS TABLE
WITH RECURSIVE smoothed AS MATERIALIZED (
    SELECT id, noise, x, CASE WHEN n < 5 THEN x ELSE _running_medians(x) END AS smooth FROM query_table(series_)
), located AS (
    SELECT id, noise, unnest(range(len(x))) AS place, unnest(x) AS value, unnest(smooth) AS near FROM smoothed
), clipped AS (
    -- An outlier counts for no more than twice the noise.
    SELECT id, place, sum(least(greatest(value, near - 2 * noise), near + 2 * noise)) OVER so_far AS total
    FROM located WINDOW so_far AS (PARTITION BY id ORDER BY place ROWS UNBOUNDED PRECEDING)
), summed AS (
    SELECT id, [0::DOUBLE] || [each_.total FOR each_ IN list_sort(list({'place': place, 'total': total}))] AS sums
    FROM clipped GROUP BY id
), parts (id, sums, needed, low, high) AS (
    -- The whole series, and then both halves of each part whose best cut is large enough.
    SELECT id, sums, pow(noise * (4.2 + 20 / n), 2),
           0::BIGINT, n FROM query_table(series_) JOIN summed USING (id)
    UNION ALL
    SELECT id, sums, needed, unnest([low, best]), unnest([best, high])
    FROM (SELECT *, unnest(_best_cut(_cut_sizes(sums, low, high), low + 3, needed)) AS best FROM parts)
), cuts AS (
    SELECT id, lag(low) OVER (PARTITION BY id ORDER BY low) AS earlier, low AS place, min(high) AS later
    FROM parts GROUP BY id, low
), surroundings AS MATERIALIZED (
    -- Clipping blurs a step, so each cut may move by up to two runs.
    SELECT id, n, greatest(place - 2, earlier + 2, 3) AS first_place,
           x[first_place + 1:least(place + 2, later - 2, n - 3)] AS doubtful,
           list_median(x[greatest(earlier, place - 10) + 1:place]) AS before,
           list_median(x[place + 1:least(later, place + 10)]) AS after
    FROM cuts JOIN query_table(series_) USING (id) WHERE place > 0
), starts AS (
    SELECT id, n, first_place + _values_before(doubtful, before, after) AS low FROM surroundings
    UNION
    SELECT id, n, 0 FROM query_table(series_)
), lasting AS (
    -- Two cuts can move toward each other, and one run is no level.
    FROM starts QUALIFY low = 0 OR low - lag(low) OVER (PARTITION BY id ORDER BY low) > 1
), bounds AS (
    SELECT id, low, lead(low, 1, n) OVER (PARTITION BY id ORDER BY low) AS high FROM lasting
), sorted_levels AS (
    SELECT *, list_sort(x[low + 1:high]) AS sorted
    FROM bounds JOIN query_table(series_) USING (id) JOIN (SELECT id, smooth FROM smoothed) USING (id)
)
SELECT id, low, high, smooth, {
    'low': low, 'high': high, 'runs': high - low, 'median': list_median(raw[low + 1:high]), 'spread': _spread(sorted),
    -- A value that occurs, which the median of a flipping series need not be.
    'middle': sorted[(len(sorted) + 1) // 2]
} AS level
FROM sorted_levels;
