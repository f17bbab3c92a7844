-- How much cases move between runs of the same code. docs/method.md explains the steps and the constants.

-- The deviation of a series, from the jumps between its neighbours. A cap keeps steps and spikes from swelling it.
-- Drift goes both ways, so a series that only rose or only fell shows none that can be trusted.
CREATE OR REPLACE MACRO _drift_deviation(jumps_) AS list_transform(
    [least(2 * list_sort(list_transform(jumps_, lambda jump_: abs(jump_)))[(len(jumps_) - 1) * 3 // 4 + 1],
           3 * list_max(jumps_), -3 * list_min(jumps_))],
    lambda cap_: CASE WHEN len(jumps_) >= 2 AND cap_ >= 0 THEN
        sqrt(list_avg(list_transform(jumps_, lambda jump_: least(jump_ * jump_, cap_ * cap_))) / 2) END
)[1];

-- A deviation from count_ jumps, drawn toward another as if that came from weight_ more.
CREATE OR REPLACE MACRO _blended(own_, count_, other_, weight_) AS
coalesce(sqrt((count_ * own_ * own_ + weight_ * other_ * other_) / (count_ + weight_)), own_, other_);

-- How heavy tails are, as 1/df of the t distribution whose 98th percentile of sizes is so many times their median.
-- That is 3.45 for normal noise. Few values cannot show light tails, so they leave it near 1/4.
CREATE OR REPLACE MACRO _tail_weight(ratio_, count_) AS
(count_ * (1 - 1.27 / (1.27 + 0.6 * ln(greatest(coalesce(ratio_, 5) / 3.45, 1)))) / 0.6 + 25) / (count_ + 100);

CREATE OR REPLACE MACRO _degrees(tail_weight_, count_) AS
round(least(greatest(1 / (tail_weight_ + 1 / count_), 4), count_), 1);

-- One row is a jump from a case's run to its next on the same side, split into what its pool shares and its own.
CREATE OR REPLACE MACRO _drift_jumps(points_) AS TABLE
WITH jumps AS (
    SELECT id, pool, sequence, is_new, y - lag(y) OVER (PARTITION BY id, is_new ORDER BY sequence) AS jump
    FROM query_table(points_)
), shifts AS (
    SELECT pool, sequence, median(jump) AS shift FROM jumps GROUP BY ALL HAVING count(jump) >= 8
)
SELECT id, pool, sequence, is_new, shift, jump - coalesce(shift, 0) AS own
FROM jumps LEFT JOIN shifts USING (pool, sequence);

-- One row is a case's spikes, highest first: how far it rose above the four runs before, and fell in the four after.
CREATE OR REPLACE MACRO _drift_spikes(jumps_, drifts_) AS TABLE
WITH levels AS (
    SELECT id, sequence, drift, coalesce(sum(own) OVER (PARTITION BY id ORDER BY sequence), 0) AS y
    FROM query_table(jumps_) JOIN query_table(drifts_) USING (id)
    WHERE NOT is_new AND widest > 4 * drift
), neighbours AS (
    SELECT id, drift, y,
           min(y) OVER before AS low_before, min(y) OVER after AS low_after,
           max(y) OVER before AS high_before, max(y) OVER after AS high_after
    FROM levels
    WINDOW before AS (PARTITION BY id ORDER BY sequence ROWS BETWEEN 4 PRECEDING AND 1 PRECEDING),
           after AS (PARTITION BY id ORDER BY sequence ROWS BETWEEN 1 FOLLOWING AND 4 FOLLOWING)
), heights AS (
    SELECT id, drift, y - greatest(low_before, low_after) AS rise, least(high_before, high_after) - y AS fall
    FROM neighbours WHERE low_before IS NOT NULL AND low_after IS NOT NULL
)
SELECT id, list_reverse_sort(list(rise) FILTER (rise > 4 * drift)) AS rises,
       list_reverse_sort(list(fall) FILTER (fall > 4 * drift)) AS falls
FROM heights GROUP BY id;

-- One row is a case whose drift the runs show. drift is its own, and shared_drift what its whole pool moves by.
CREATE OR REPLACE MACRO _drift(points_) AS TABLE
WITH jumps AS MATERIALIZED (
    FROM _drift_jumps(points_)
), listed AS (
    SELECT id, pool, list(own) FILTER (own IS NOT NULL) AS sizes, max(abs(own)) AS widest FROM jumps GROUP BY id, pool
), measured AS MATERIALIZED (
    SELECT id, pool, widest, _drift_deviation(sizes) AS deviation,
           CASE WHEN deviation IS NULL THEN 0 ELSE len(sizes) END AS jumps
    FROM listed
), pools AS (
    SELECT pool, median(deviation) AS typical FROM measured GROUP BY pool HAVING count(deviation) >= 4
), drifts AS MATERIALIZED (
    SELECT id, pool, widest, jumps, typical, _blended(deviation, jumps, typical, 2) AS drift
    FROM measured LEFT JOIN pools USING (pool) WHERE coalesce(deviation, typical) IS NOT NULL
), tails AS (
    SELECT pool, quantile_cont(abs(own) / nullif(drift, 0), [0.5, 0.98]) AS sizes, count(own) AS seen
    FROM (SELECT id, own FROM jumps) JOIN drifts USING (id) GROUP BY pool
), shifts AS (
    SELECT pool, _drift_deviation(list(shift)) AS shift_deviation, count(*) AS shifts
    FROM (SELECT DISTINCT pool, sequence, shift FROM jumps WHERE shift IS NOT NULL) GROUP BY pool
)
SELECT id, drift, jumps, rises, falls,
       -- What disturbs a machine strikes its restless cases, so those get the heavier tails.
       _degrees(_tail_weight(sizes[2] / nullif(sizes[1], 0), seen)
                    * coalesce(2 * drift * drift / nullif(drift * drift + typical * typical, 0), 1),
                jumps + CASE WHEN typical IS NULL THEN 0 WHEN jumps = 0 THEN 4 ELSE 2 END) AS df,
       CASE WHEN shifts IS NOT NULL THEN _blended(shift_deviation, shifts, typical, 1) END AS shared_drift,
       CASE WHEN shift_deviation IS NULL THEN 3 ELSE least(shifts + 1, 5) END AS shared_df
FROM drifts JOIN tails USING (pool) LEFT JOIN shifts USING (pool) LEFT JOIN _drift_spikes('jumps', 'drifts') USING (id);

-- One row is a pool of many cases with no history, whose steps between two sides show its drift instead.
CREATE OR REPLACE MACRO _scatter(steps_) AS TABLE
WITH steps AS (
    SELECT pool, coalesce(yuen.step, welch.step) AS step, coalesce(yuen.se, welch.se) AS se
    FROM query_table(steps_) WHERE drift IS NULL AND in_logs AND welch.step IS NOT NULL AND coalesce(welch.se, 1) > 0
), pools AS (
    SELECT pool, count(*) AS cases, coalesce(median(se), 0) AS sampling,
           quantile_cont(step, [0.01, 0.25, 0.5, 0.75, 0.99]) AS cuts,
           -- Where a good share of the cases stood still, the others' changes are no drift.
           least(1.4826 * mad(step), 4.7 * quantile_cont(abs(step), 0.25)) AS scatter
    FROM steps GROUP BY pool HAVING count(*) >= 16
), weighed AS (
    -- Real changes swell one tail, and drift swells both.
    SELECT *, greatest(1 - pow(sampling / nullif(scatter, 0), 2), 0) AS drift_share,
           least(cuts[3] - cuts[1], cuts[5] - cuts[3]) / nullif((cuts[4] - cuts[2]) / 2, 0) AS tail_ratio
    FROM pools
)
SELECT pool, scatter, drift_share, _degrees(_tail_weight(tail_ratio, cases) * drift_share, cases / 2) AS scatter_df,
       scatter * sqrt(greatest(drift_share, 1 / cases)) AS shared_scatter
FROM weighed;

-- A lone spike that is far above a change says nothing of it. One that is near it, or that came again, does.
CREATE OR REPLACE MACRO _spike_near(spikes_, size_) AS
greatest(list_filter(spikes_, lambda spike_: spike_ <= 2 * size_)[1], spikes_[2], 0);
