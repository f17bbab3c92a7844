-- Stage 5: the tests. The t distribution is long to plan, so its quantiles are taken in one place, and its
-- probabilities in another. changes_ has batch, id, pool, worse_sign, allowed, has_repeats, welch, yuen and drift.

-- One row is a case with its estimate, which is the trimmed one only where outliers hide or contradict what the other
-- samples show. half_width is that of its interval. smallest_found is the change at which it alone would be called
-- changed, among so many tests: all of its batch.
CREATE OR REPLACE MACRO _estimates(changes_, alpha_) AS TABLE
WITH planned AS MATERIALIZED (
    SELECT batch, id, pool, worse_sign, allowed, welch, yuen, drift,
           -- Single values pooled over runs only repeat what the drift says.
           welch.se IS NOT NULL AND (has_repeats OR drift IS NULL) AS samples_count,
           count(*) FILTER ((samples_count AND welch.se > 0) OR (drift IS NOT NULL AND welch.step IS NOT NULL))
               OVER (PARTITION BY batch) AS tests,
           welch.se > {{outlier_swelling}} * yuen.se AS is_swollen,
           welch.se > 0 AND (is_swollen OR (abs(yuen.step) > allowed AND sign(yuen.step) * welch.step <= allowed))
               AS may_trim
    FROM query_table(changes_)
), questions AS (
    SELECT id, 1 - alpha_ / greatest(tests, 1) AS lone, unnest([
        {'name': 'welch clear', 'p': {{clear_quantile}}, 'df': CASE WHEN may_trim THEN welch.df END},
        {'name': 'yuen clear', 'p': {{clear_quantile}}, 'df': CASE WHEN may_trim THEN yuen.df END},
        {'name': 'welch interval', 'p': {{interval_quantile}}, 'df': CASE WHEN samples_count THEN welch.df END},
        {'name': 'yuen interval', 'p': {{interval_quantile}}, 'df': CASE WHEN may_trim THEN yuen.df END},
        {'name': 'drift interval', 'p': {{interval_quantile}}, 'df': drift.df},
        {'name': 'welch lone', 'p': lone, 'df': CASE WHEN samples_count THEN round(welch.df, 1) END},
        {'name': 'yuen lone', 'p': lone, 'df': CASE WHEN may_trim THEN round(yuen.df, 1) END},
        {'name': 'drift lone', 'p': lone, 'df': drift.df}
    ], max_depth := 2)
    FROM planned
), answers AS MATERIALIZED (
    -- Many cases ask the same.
    SELECT t_quantile(p, df) AS t, list(id) AS ids, list(name) AS names FROM questions WHERE df IS NOT NULL
    GROUP BY p, df
), quantiles AS (
    SELECT id, map(list(name), list(t)) AS t FROM (SELECT unnest(ids) AS id, unnest(names) AS name, t FROM answers)
    GROUP BY id
), decided AS (
    SELECT batch, id, pool, worse_sign, allowed, welch, yuen, drift, samples_count, tests, t,
           coalesce(abs(welch.step) - allowed < t['welch clear'] * welch.se
                    AND (is_swollen OR abs(yuen.step) - allowed > t['yuen clear'] * yuen.se), false) AS trimmed
    FROM planned LEFT JOIN quantiles USING (id)
), chosen AS (
    SELECT batch, id, pool, worse_sign, allowed, welch, yuen, drift, samples_count, tests, t, trimmed,
           CASE WHEN trimmed THEN yuen ELSE welch END AS estimate,
           CASE WHEN NOT samples_count THEN NULL WHEN trimmed THEN t['yuen interval'] * yuen.se
                ELSE t['welch interval'] * welch.se END AS samples_half_width,
           CASE WHEN NOT samples_count THEN NULL WHEN trimmed THEN t['yuen lone'] * yuen.se
                ELSE t['welch lone'] * welch.se END AS samples_reach,
           sqrt(drift.se * drift.se + pow(coalesce(drift.shared_se, 0), 2)) AS whole_drift_se
    FROM decided
)
SELECT batch, id, pool, worse_sign, allowed, welch, yuen, drift, samples_count, tests, trimmed, estimate,
       whole_drift_se, samples_half_width,
       greatest(samples_half_width, t['drift interval'] * whole_drift_se) AS half_width,
       -- A spike that came twice must be cleared too.
       greatest(allowed + samples_reach,
                greatest(allowed, CASE WHEN worse_sign > 0 THEN drift.rises[2] ELSE drift.falls[2] END)
                    + t['drift lone'] * drift.se) AS smallest_found
FROM chosen;

-- One row is a pool that can shift as a whole. excused is the part of its shift that its drift accounts for. Where its
-- cases agree on the shift, t says how far that is beyond the margin.
CREATE OR REPLACE MACRO _shifts(estimates_, margin_) AS TABLE
WITH pools AS (
    SELECT pool, median(estimate.step) AS step, quantile_cont(estimate.step, [0.25, 0.75]) AS quartiles,
           greatest(median(drift.shared_se), 1e-12) AS se, median(drift.shared_df) AS df
    FROM query_table(estimates_) WHERE drift.shared_se IS NOT NULL
    GROUP BY pool HAVING count(estimate.step) >= {{shift_cases}}
)
SELECT pool, {
    'step': step, 'excused': sign(step) * least(abs(step), {{excused_deviations}} * se), 'df': df,
    't': CASE WHEN least(quartiles[1] * step, quartiles[2] * step) > step * step / {{shift_agreement}}
              THEN (abs(step) - ln(1 + margin_)) / se END
} AS shift
FROM pools;

-- A lone spike that is far above a change says nothing of it. One that is near it, or that came again, does.
CREATE OR REPLACE MACRO _spike_near(spikes_, size_) AS
greatest(list_filter(spikes_, lambda spike_: spike_ <= {{spike_reach}} * size_)[1], spikes_[2], 0);

-- The t of "the step is above the margin" for sign_ 1, and of "below minus the margin" for -1.
CREATE OR REPLACE MACRO _beyond(difference_, sign_, margin_) AS {
    't': CASE WHEN difference_.se > 0 THEN (sign_ * difference_.step - margin_) / difference_.se
              WHEN difference_.se = 0
              THEN CASE WHEN sign_ * difference_.step > margin_ + 1e-12 THEN 1e150 ELSE -1e150 END END,
    'df': difference_.df
};

CREATE OR REPLACE MACRO _either(welch_, yuen_) AS
CASE WHEN yuen_ IS NULL THEN welch_ ELSE least(1, 2 * welch_, 2 * yuen_) END;

-- One row is a case with its p-values. size is its change less what a shift of its pool excuses. drift_p is of a change
-- beyond the margin and its spikes, and plain_p of one beyond the margin alone. shift_p is NULL unless the case
-- follows a shift. p counts: a change must be beyond both the samples' spread and the drift.
CREATE OR REPLACE MACRO _p_values(estimates_, margin_) AS TABLE
WITH sized AS (
    SELECT batch, id, worse_sign, allowed, welch, yuen, drift, shift, estimate.step AS step,
           samples_count AND welch.se > 0 AS tests_samples,
           abs(estimate.step) - greatest(sign(estimate.step) * shift.excused, 0) AS size,
           CASE WHEN estimate.step > 0 THEN drift.rises ELSE drift.falls END AS spikes
    FROM query_table(estimates_) LEFT JOIN _shifts(estimates_, margin_) USING (pool)
), spiked AS (
    SELECT batch, id, worse_sign, allowed, welch, yuen, drift, shift, step, tests_samples, size,
           _spike_near(spikes, size) AS spike, greatest(drift.se, 1e-14) AS drift_se
    FROM sized
), tested AS MATERIALIZED (
    SELECT batch, id, worse_sign, allowed, step, size, spike, shift.step AS shift, list_transform([
               CASE WHEN tests_samples THEN _beyond(welch, 1, allowed) END,
               CASE WHEN tests_samples THEN _beyond(yuen, 1, allowed) END,
               CASE WHEN tests_samples THEN _beyond(welch, -1, allowed) END,
               CASE WHEN tests_samples THEN _beyond(yuen, -1, allowed) END,
               {'t': (size - allowed - 1e-11) / drift_se, 'df': drift.df},
               CASE WHEN spike > allowed THEN {'t': (size - spike) / drift_se, 'df': drift.df} END,
               CASE WHEN step / shift.step > {{shift_share}} AND abs(step) > allowed
                    THEN {'t': shift.t, 'df': shift.df} END
           ], lambda test_: t_cdf(-test_.t, test_.df)) AS tails
    FROM spiked
), named AS (
    SELECT batch, id, worse_sign, allowed, step, size, spike, shift, _either(tails[1], tails[2]) AS samples_rise,
           _either(tails[3], tails[4]) AS samples_fall, tails[5] AS plain_p, coalesce(tails[6], tails[5]) AS drift_p,
           tails[7] AS shift_p
    FROM tested
), combined AS (
    SELECT batch, id, worse_sign, step, size, shift, plain_p, drift_p, shift_p, spike > allowed AS has_spiked,
           CASE WHEN step > 0 THEN samples_rise ELSE samples_fall END AS samples_p,
           greatest(drift_p, samples_p) AS p,
           CASE WHEN drift_p IS NOT NULL THEN 1 WHEN step > 0 THEN samples_fall ELSE samples_rise END AS opposite_p
    FROM named
)
SELECT batch, id, size, shift, has_spiked, samples_p, plain_p, drift_p, shift_p, p,
       CASE WHEN (step > 0) = (worse_sign > 0) THEN p ELSE opposite_p END AS worse_p,
       CASE WHEN (step > 0) = (worse_sign > 0) THEN opposite_p ELSE p END AS better_p
FROM combined;

-- Those, with the lesser q of worse and of better after Benjamini and Hochberg.
CREATE OR REPLACE MACRO _corrected(p_values_) AS TABLE
WITH ranked AS (
    SELECT *, count(p) OVER (PARTITION BY batch) AS tests,
           count(p) OVER (PARTITION BY batch ORDER BY worse_p) AS worse_rank,
           count(p) OVER (PARTITION BY batch ORDER BY better_p) AS better_rank
    FROM query_table(p_values_)
)
SELECT id, size, shift, has_spiked, samples_p, plain_p, drift_p, shift_p,
       least(min(worse_p * tests / worse_rank) OVER (PARTITION BY batch ORDER BY worse_p DESC NULLS FIRST),
             min(better_p * tests / better_rank) OVER (PARTITION BY batch ORDER BY better_p DESC NULLS FIRST)) AS q
FROM ranked;

-- One row is a case with its finding: worse, better, same or undecided. Where it is undecided, doubt may say why.
CREATE OR REPLACE MACRO _findings(changes_, margin_, alpha_) AS TABLE
WITH estimates AS MATERIALIZED (
    FROM _estimates(changes_, alpha_)
), p_values AS (
    FROM _p_values('estimates', margin_)
), signs AS (
    SELECT id, worse_sign, allowed, tests, trimmed, estimate, half_width, smallest_found, whole_drift_se, drift,
           samples_count, size, shift, has_spiked, samples_p, plain_p, drift_p, shift_p, q,
           coalesce(shift_p <= alpha_ / {{drift_strictness}}, false) AS shared,
           shared OR coalesce(q <= alpha_, welch.se = 0 AND abs(estimate.step) > allowed + 1e-12) AS differs,
           -- Two runs cannot tell a slower machine from slower code.
           coalesce(drift.source = 'scatter' AND shift_p IS NOT NULL AND abs(shift) > allowed, false) AS may_be_machine,
           -- The scatter of one pair of runs can show that a single value changed, but never that it did not.
           least(drift_p, plain_p) > alpha_ / {{drift_strictness}}
               AND (drift.source <> 'scatter' OR (samples_count AND drift.share > {{least_drift_share}}))
               AND NOT (samples_count AND estimate.se > {{noisy_drifts}} * drift.se AND samples_half_width > allowed)
               AS within_drift
    FROM estimates JOIN _corrected('p_values') USING (id)
)
SELECT id, worse_sign, allowed, tests, trimmed, estimate, half_width, smallest_found, size, shared, shift,
       may_be_machine, plain_p, drift.source AS drift_source,
       CASE WHEN drift.source = 'scatter' THEN drift.se ELSE whole_drift_se END AS drift_se,
       least(q, CASE WHEN shared THEN shift_p END) AS q,
       CASE WHEN differs IS NULL THEN 'undecided'
            WHEN differs AND worse_sign * estimate.step > 0 THEN 'worse' WHEN differs THEN 'better'
            WHEN may_be_machine OR (drift.source = 'scatter' AND NOT samples_count) THEN 'undecided'
            WHEN abs(estimate.step) + half_width <= allowed + 1e-12 OR within_drift THEN 'same'
            ELSE 'undecided' END AS finding,
       CASE WHEN may_be_machine THEN 'all cases moved, and the machine may have'
            WHEN has_spiked AND plain_p < alpha_ THEN 'it has spiked like this before'
            WHEN (NOT samples_count AND drift.source <> 'scatter') OR drift_p > samples_p
            THEN 'near the edge of its drift' END AS doubt
FROM signs;
