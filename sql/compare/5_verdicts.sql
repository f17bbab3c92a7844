-- From samples and drift to a verdict. docs/method.md explains the rule.

-- Adds how far drift alone moves each step: drift_se for the case's own, and shared_se for its pool's.
CREATE OR REPLACE MACRO _with_drift(cases_, learns_) AS TABLE
SELECT * EXCLUDE (drift, df, shared_df), sqrt(1 / base_runs + 1 / new_runs) AS widening,
       CASE WHEN drift IS NULL AND in_logs AND coalesce(welch.se, 1) > 0 AND scatter > 0 THEN 'scatter'
            WHEN jumps = 0 THEN 'similar cases' WHEN jumps > 0 THEN 'history' END AS drift_source,
       CASE WHEN drift_source = 'scatter' THEN scatter ELSE drift * widening END AS drift_se,
       CASE WHEN drift_source = 'scatter' THEN shared_scatter ELSE shared_drift * widening END AS shared_se,
       coalesce(df, scatter_df) AS drift_df, coalesce(shared_df, 4) AS shared_df
FROM query_table(cases_) LEFT JOIN (FROM _scatter(cases_) WHERE learns_) USING (pool);

-- One row is a pool that moves as a whole. excused is the part of its shift that its drift accounts for.
CREATE OR REPLACE MACRO _shifts(cases_, margin_) AS TABLE
WITH pools AS (
    SELECT pool, median(e.step) AS shift, quantile_cont(e.step, [0.25, 0.75]) AS quartiles,
           greatest(median(shared_se), 1e-12) AS se, median(shared_df) AS df
    FROM query_table(cases_) WHERE shared_se IS NOT NULL GROUP BY pool HAVING count(e.step) >= 8
)
SELECT pool, shift, sign(shift) * least(abs(shift), 2 * se) AS excused_shift,
       CASE WHEN least(quartiles[1] * shift, quartiles[2] * shift) > shift * shift / 3
            THEN t_cdf((ln(1 + margin_) - abs(shift)) / se, df) END AS shift_p
FROM pools;

-- Adds the p-values that count: a change must be beyond both the samples' spread and the drift.
CREATE OR REPLACE MACRO _drift_tests(cases_, margin_, alpha_) AS TABLE
WITH sized AS (
    SELECT *, abs(e.step) - greatest(sign(e.step) * excused_shift, 0) AS size,
           CASE WHEN e.step > 0 THEN rises ELSE falls END AS spikes, _spike_near(spikes, size) AS spike,
           -- Single values pooled over runs only repeat what the drift says.
           welch.se IS NOT NULL AND (has_repeats OR drift_source IS NULL) AS samples_count,
           coalesce(shift_p <= alpha_ / 5 AND e.step / shift > 0.5 AND abs(e.step) > allowed, false) AS shared
    FROM query_table(cases_) LEFT JOIN _shifts(cases_, margin_) USING (pool)
), tested AS (
    SELECT *, t_cdf((allowed + 1e-11 - size) / greatest(drift_se, 1e-14), drift_df) AS plain_p,
           CASE WHEN drift_source IS NULL THEN NULL
                WHEN spike <= allowed THEN plain_p
                ELSE t_cdf((spike - size) / greatest(drift_se, 1e-14), drift_df) END AS drift_p,
           CASE WHEN NOT samples_count THEN NULL WHEN e.step > 0 THEN samples_rise ELSE samples_fall END AS samples_p
    FROM sized
), combined AS (
    SELECT *, CASE WHEN spike > allowed AND size <= 1.25 * spike THEN 1 ELSE greatest(drift_p, samples_p) END AS p
    FROM tested
)
SELECT *, CASE WHEN e.step > 0 THEN p WHEN samples_count AND drift_p IS NULL THEN samples_rise
               WHEN p IS NOT NULL THEN 1 END AS rise_p,
       CASE WHEN e.step <= 0 THEN p WHEN samples_count AND drift_p IS NULL THEN samples_fall
            WHEN p IS NOT NULL THEN 1 END AS fall_p
FROM combined;

-- Adds q for worse and for better, after Benjamini and Hochberg.
CREATE OR REPLACE MACRO _corrected(cases_) AS TABLE
WITH ranked AS (
    SELECT *, CASE WHEN worse_sign > 0 THEN rise_p ELSE fall_p END AS p_worse,
           CASE WHEN worse_sign > 0 THEN fall_p ELSE rise_p END AS p_better, count(p) OVER () AS tests,
           count(p) OVER (ORDER BY p_worse) AS worse_rank, count(p) OVER (ORDER BY p_better) AS better_rank
    FROM query_table(cases_)
)
SELECT *, min(p_worse * tests / worse_rank) OVER (ORDER BY p_worse DESC NULLS FIRST) AS q_worse,
       min(p_better * tests / better_rank) OVER (ORDER BY p_better DESC NULLS FIRST) AS q_better
FROM ranked;

-- One row is a number of degrees of freedom, with the t that one case alone must reach to be called changed.
CREATE OR REPLACE MACRO _thresholds(cases_, alpha_) AS TABLE
SELECT df, t_quantile(1 - alpha_ / greatest(tests, 1), df) AS lone_t, t_quantile(0.95, df) AS interval_t
FROM (SELECT DISTINCT unnest([drift_df, round(e.df, 1)]) AS df, tests FROM query_table(cases_));

CREATE OR REPLACE MACRO _verdicts(cases_, alpha_) AS TABLE
WITH thresholds AS MATERIALIZED (
    FROM _thresholds(cases_, alpha_)
), bounded AS (
    SELECT c.*, sqrt(drift_se * drift_se + pow(coalesce(shared_se, 0), 2)) AS whole_se,
           CASE WHEN NOT samples_count THEN NULL WHEN e.se > 0 THEN t_quantile(0.95, e.df) * e.se ELSE 0 END
               AS samples_half,
           greatest(samples_half, by_drift.interval_t * whole_se) AS half,
           greatest(allowed + CASE WHEN samples_count THEN by_samples.lone_t * e.se END,
                    greatest(allowed, CASE WHEN worse_sign > 0 THEN rises[2] ELSE falls[2] END)
                        + by_drift.lone_t * drift_se) AS smallest_seen,
           shared OR CASE WHEN p IS NULL THEN welch.se = 0 AND abs(e.step) > allowed + 1e-12
                          ELSE least(q_worse, q_better) <= alpha_ END AS differs,
           -- The scatter of one pair of runs can show that a single value changed, but never that it did not.
           drift_p > alpha_ / 5 AND plain_p > alpha_ / 5
               AND (drift_source <> 'scatter' OR (samples_count AND drift_share > 0.25))
               AND NOT (samples_count AND e.se > 2 * drift_se AND samples_half > allowed) AS within_drift
    FROM query_table(cases_) c
    LEFT JOIN thresholds by_drift ON by_drift.df = drift_df
    LEFT JOIN thresholds by_samples ON by_samples.df = round(e.df, 1)
), doubted AS (
    -- Two runs cannot tell a slower machine from slower code.
    SELECT *, coalesce(drift_source = 'scatter' AND shift_p IS NOT NULL AND e.step / shift > 0.5
                       AND abs(shift) > allowed AND abs(e.step) > allowed, false) AS in_doubtful_shift
    FROM bounded
)
SELECT *, CASE WHEN is_added THEN 'added' WHEN is_removed THEN 'removed'
               WHEN unlike_profiles OR differs IS NULL THEN 'undecided'
               WHEN differs AND better IS NULL THEN 'changed'
               WHEN differs AND worse_sign * e.step > 0 THEN 'worse' WHEN differs THEN 'better'
               WHEN in_doubtful_shift OR (drift_source = 'scatter' AND NOT samples_count) THEN 'undecided'
               WHEN abs(e.step) + half <= allowed + 1e-12 OR within_drift THEN 'same'
               ELSE 'undecided' END AS verdict
FROM doubted;
