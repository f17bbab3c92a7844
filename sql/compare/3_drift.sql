-- Stage 2: how much cases move between runs of the same code.

-- The deviation of a series, from the jumps between its neighbours. A cap keeps steps and spikes from swelling it.
-- Drift goes both ways, so a series that only rose or only fell shows none that can be trusted, unless all of it is
-- known to be of the same code.
CREATE OR REPLACE MACRO _drift_deviation(jumps_, is_same_code_) AS list_transform(
    [least({{cap_quantiles}} * list_sort(list_transform(jumps_, lambda jump_: abs(jump_)))[
               floor((len(jumps_) - 1) * {{cap_quantile}})::BIGINT + 1],
           CASE WHEN NOT is_same_code_ THEN {{cap_opposite}} * least(list_max(jumps_), -list_min(jumps_)) END)],
    lambda cap_: CASE WHEN len(jumps_) >= {{fewest_jumps}} AND cap_ >= 0 THEN
        sqrt(list_avg(list_transform(jumps_, lambda jump_: least(jump_ * jump_, cap_ * cap_))) / 2) END
)[1];

-- A deviation from count_ jumps, drawn toward another as if that came from weight_ more.
CREATE OR REPLACE MACRO _blended(own_, count_, other_, weight_) AS
coalesce(sqrt((count_ * own_ * own_ + weight_ * other_ * other_) / (count_ + weight_)), own_, other_);

-- How heavy the tails of count_ values are, as 1/df, from the ratio of a high quantile of their sizes to the median.
CREATE OR REPLACE MACRO _tail_weight(ratio_, count_) AS (
    count_ * (1 - {{tail_fit_start}} / ({{tail_fit_start}} + {{tail_fit_slope}}
        * ln(greatest(coalesce(ratio_, {{unknown_tail_ratio}}) / {{normal_tail_ratio}}, 1)))) / {{tail_fit_slope}}
    + {{usual_tail_values}} * {{usual_tail_weight}}
) / (count_ + {{usual_tail_values}});

CREATE OR REPLACE MACRO _degrees(tail_weight_, count_) AS
round(least(greatest(1 / (tail_weight_ + 1 / count_), {{fewest_df}}), count_), 1);

-- One row is a jump from a case's measurement to its next on the same side, split into what its pool shares and its
-- own. Runs that are few and far apart are other programs, so such a jump is none.
CREATE OR REPLACE MACRO _drift_jumps(points_) AS TABLE
WITH neighbours AS (
    SELECT id, pool, sequence, measurement, is_new, in_logs,
           y - lag(y) OVER (PARTITION BY id, is_new ORDER BY sequence, measurement) AS distance,
           count(*) FILTER (measurement = 1) OVER (PARTITION BY id, is_new) AS runs
    FROM query_table(points_)
), jumps AS (
    SELECT id, pool, sequence, measurement, is_new,
           CASE WHEN measurement > 1 OR runs >= {{enough_runs}} OR NOT in_logs OR abs(distance) < ln(1 + {{far_apart}})
                THEN distance END AS jump
    FROM neighbours
), shifts AS (
    SELECT pool, sequence, measurement, median(jump) AS shift
    FROM jumps GROUP BY ALL HAVING count(jump) >= {{shift_cases}}
)
SELECT id, pool, sequence, measurement, is_new, shift, jump - coalesce(shift, 0) AS own
FROM jumps LEFT JOIN shifts USING (pool, sequence, measurement);

-- One row is a case's spikes, highest first: how far it rose above the runs before, and fell in those after.
CREATE OR REPLACE MACRO _drift_spikes(jumps_, drifts_) AS TABLE
WITH levels AS (
    SELECT id, sequence, {{spike_drifts}} * drift AS least_height,
           coalesce(sum(own) OVER (PARTITION BY id ORDER BY sequence, measurement), 0) AS y
    FROM query_table(jumps_) JOIN query_table(drifts_) USING (id)
    WHERE NOT is_new AND widest > {{spike_drifts}} * drift QUALIFY measurement = 1
), heights AS (
    SELECT id, least_height, y - greatest(min(y) OVER before, min(y) OVER after) AS rise,
           least(max(y) OVER before, max(y) OVER after) - y AS fall
    FROM levels
    WINDOW before AS (PARTITION BY id ORDER BY sequence ROWS BETWEEN {{spike_runs}} PRECEDING AND 1 PRECEDING),
           after AS (PARTITION BY id ORDER BY sequence ROWS BETWEEN 1 FOLLOWING AND {{spike_runs}} FOLLOWING)
    QUALIFY min(y) OVER before + min(y) OVER after IS NOT NULL
)
SELECT id, list_reverse_sort(list(rise) FILTER (rise > least_height)) AS rises,
       list_reverse_sort(list(fall) FILTER (fall > least_height)) AS falls
FROM heights GROUP BY id;

-- One row is a case whose drift the runs show. drift is its own, and shared_drift what its whole pool moves by.
-- Without has_history, only the measurements of single runs showed it.
CREATE OR REPLACE MACRO _drift(points_) AS TABLE
WITH jumps AS MATERIALIZED (
    FROM _drift_jumps(points_)
), listed AS (
    SELECT id, pool, list(own) FILTER (own IS NOT NULL) AS sizes, max(abs(own)) AS widest,
           count(own) FILTER (measurement = 1) = 0 AS is_same_code
    FROM jumps GROUP BY id, pool
), measured AS MATERIALIZED (
    SELECT id, pool, widest, len(sizes) AS seen, _drift_deviation(sizes, is_same_code) AS deviation FROM listed
), pools AS (
    SELECT pool, median(deviation) AS typical FROM measured GROUP BY pool HAVING count(deviation) >= {{lending_cases}}
), drifts AS MATERIALIZED (
    SELECT id, pool, widest, typical, CASE WHEN deviation IS NULL THEN 0 ELSE seen END AS jumps,
           _blended(deviation, seen, typical, {{borrowed_jumps}}) AS drift
    FROM measured LEFT JOIN pools USING (pool) WHERE coalesce(deviation, typical) IS NOT NULL
), tails AS (
    SELECT pool, quantile_cont(abs(own) / nullif(drift, 0), [0.5, {{tail_quantile}}]) AS sizes, count(own) AS seen,
           count(own) FILTER (measurement = 1) > 0 AS has_history
    FROM (SELECT id, own, measurement FROM jumps) JOIN drifts USING (id) GROUP BY pool
), pool_shifts AS (
    SELECT pool, list(shift) AS sizes, min(measurement) > 1 AS is_same_code
    FROM (SELECT DISTINCT pool, sequence, measurement, shift FROM jumps WHERE shift IS NOT NULL) GROUP BY pool
), shifts AS MATERIALIZED (
    SELECT pool, len(sizes) AS shifts, _drift_deviation(sizes, is_same_code) AS shift_deviation FROM pool_shifts
)
SELECT id, drift, jumps, has_history, rises, falls,
       -- What disturbs a machine moves its noisy cases furthest, so those get the heavier tails.
       _tail_weight(sizes[2] / nullif(sizes[1], 0), seen)
           * coalesce(2 * drift * drift / nullif(drift * drift + typical * typical, 0), 1) AS tail_weight,
       jumps + CASE WHEN typical IS NULL THEN 0 WHEN jumps = 0 THEN {{only_borrowed_df}} ELSE {{borrowed_jumps}} END
           AS most_df,
       CASE WHEN shifts IS NOT NULL THEN _blended(shift_deviation, shifts, typical, {{borrowed_shifts}}) END
           AS shared_drift,
       CASE WHEN shift_deviation IS NULL THEN {{borrowed_shift_df}}
            ELSE least(shifts + {{borrowed_shifts}}, {{most_shift_df}}) END AS shared_df
FROM drifts JOIN tails USING (pool) LEFT JOIN shifts USING (pool) LEFT JOIN _drift_spikes('jumps', 'drifts') USING (id);
