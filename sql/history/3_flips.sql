-- Series that go back and forth between two levels.

-- 1 for each value that is near one level, and -1 for each that is near the other. Any other value is left out.
CREATE OR REPLACE MACRO _visits(values_, one_, other_) AS list_filter(list_transform(values_, lambda value_:
    (abs(value_ - one_) < abs(one_ - other_) / 4)::INT - (abs(value_ - other_) < abs(one_ - other_) / 4)::INT
), lambda visit_: visit_ <> 0);

-- Those visits without the ones that last a single run.
CREATE OR REPLACE MACRO _lasting(visits_) AS
[pair_[1] FOR pair_ IN list_zip(visits_, visits_[2:]) IF pair_[1] = pair_[2]];

CREATE OR REPLACE MACRO _flips(visits_) AS
len(list_filter(list_zip(visits_, visits_[2:]), lambda pair_: pair_[1] <> pair_[2]));

-- How many of the values come before the first that is nearer to other_ than to own_.
CREATE OR REPLACE MACRO _stay(values_, own_, other_) AS
list_position([abs(value_ - own_) < abs(value_ - other_) FOR value_ IN values_] || [false], false) - 1;

-- One row is a series that flips since its last step: in its latest 60 runs, or else over all of them.
-- series_ names a table of _history_series, and steps_ one of _history_steps.
CREATE OR REPLACE MACRO _flipping_series(series_, steps_) AS TABLE
WITH latest AS (
    SELECT id, max(settled) AS settled FROM query_table(steps_) GROUP BY id
), spans AS (
    SELECT id, raw[start + 1:] AS seen, list_avg(list_aggregate(seen, 'quantile_cont', [0.1, 0.9])) AS middle
    FROM (SELECT id, raw, unnest(list_distinct([greatest(settled, 0), greatest(settled, 0, n - 60)])) AS start
          FROM query_table(series_) LEFT JOIN latest USING (id))
), parted AS (
    SELECT id, seen, [value_ FOR value_ IN seen IF value_ < middle] AS lows,
           [value_ FOR value_ IN seen IF value_ >= middle] AS highs,
           list_median(lows) AS low, list_median(highs) AS high
    FROM spans
), visited AS (
    SELECT id, len(seen) AS runs, low, high, _visits(seen, low, high) AS visits FROM parted
    WHERE least(len(lows), len(highs)) >= 4 AND high - low > 10 * greatest(list_mad(lows), list_mad(highs))
)
SELECT family, subject, metric, low, high, CASE WHEN low > 0 THEN high / low END AS ratio, unit,
       _flips(visits) AS flips, runs, label, by_value
FROM visited JOIN query_table(series_) USING (id)
WHERE flips >= 5 AND len(visits) >= 0.8 * runs AND _beyond_margin(low, high, margin)
  AND (whole IS NULL OR high - low > margin * whole)
QUALIFY runs = min(runs) OVER (PARTITION BY id);
