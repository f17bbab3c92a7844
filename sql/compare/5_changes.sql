-- Stage 4: how far each case changed, and how far its samples and its drift alone would move it.

-- A side's mean with its squared standard error, as Welch's test takes them, and as Yuen's does.
CREATE OR REPLACE MACRO _plain_side(values_) AS
{'mean': list_avg(values_), 'error': list_var_samp(values_) / len(values_), 'df': len(values_) - 1};

CREATE OR REPLACE MACRO _trimmed_side(sorted_, cut_) AS CASE WHEN len(sorted_) >= {{fewest_to_trim}} THEN {
    'mean': list_avg(sorted_[cut_ + 1:-cut_ - 1]),
    'error': list_var_samp(repeat([sorted_[cut_ + 1]], cut_) || sorted_[cut_ + 1:-cut_ - 1]
        || repeat([sorted_[-cut_ - 1]], cut_))
        * (len(sorted_) - 1) / (len(sorted_) - 2 * cut_) / (len(sorted_) - 2 * cut_ - 1),
    'df': len(sorted_) - 2 * cut_ - 1
} END;

-- A summary enters on the logarithmic scale by the delta method.
CREATE OR REPLACE MACRO _summary_side(side_, in_logs_) AS {
    'mean': CASE WHEN in_logs_ THEN ln(side_.centre) ELSE side_.centre END,
    'error': CASE WHEN side_.n > 1 OR side_.is_exact
                  THEN pow(side_.stddev / CASE WHEN in_logs_ THEN side_.centre ELSE 1 END, 2) / side_.n END,
    'df': side_.n - 1
};

-- The difference of two such means, with its standard error and Welch's degrees of freedom.
CREATE OR REPLACE MACRO _difference(base_, new_) AS {
    'base': base_.mean, 'new': new_.mean, 'step': new_.mean - base_.mean, 'se': sqrt(base_.error + new_.error),
    'df': coalesce(1 / (pow(base_.error / nullif(base_.error + new_.error, 0), 2) / nullif(base_.df, 0)
                        + pow(new_.error / nullif(base_.error + new_.error, 0), 2) / nullif(new_.df, 0)), 1)
};

-- How many of the new side's sorted logarithms stand apart, well above the base's and above the rest of their own.
CREATE OR REPLACE MACRO _samples_apart(base_, new_) AS list_transform(
    [len(list_filter(new_, lambda value_:
        value_ > base_[len(base_) - len(base_) // {{trim_one_in}}] + {{apart_distance}}))],
    lambda apart_: CASE WHEN len(base_) >= {{fewest_to_trim}}
                         AND apart_ BETWEEN {{apart_fewest}} AND {{apart_share}} * len(new_)
                         AND new_[-apart_] - new_[-apart_ - 1] > {{apart_distance}}
                         AND abs(list_median(new_[:-apart_ - 1]) - list_median(base_)) < {{apart_rest_within}}
                        THEN {'samples': apart_, 'ratio': exp(list_median(new_[-apart_:]) - list_median(base_))} END
)[1];

-- A margin on the scale on which a case is tested. size_ is what it is a fraction of, where that is not logarithmic.
CREATE OR REPLACE MACRO _allowed(margin_, size_, in_logs_) AS
CASE WHEN in_logs_ THEN ln(1 + margin_) ELSE margin_ * size_ END;

-- One row is a case, with the difference of its sides' means as welch, and of their trimmed means as yuen. allowed is
-- its margin on their scale, and far is so many margins that a change must be shown. widening turns one measurement's
-- drift into that of a difference between the sides.
-- cases_ has batch, id, pool, better, in_logs, whole, margin, base and new.
CREATE OR REPLACE MACRO _changes(cases_) AS TABLE
WITH scaled AS (
    SELECT batch, id, pool, better, in_logs, whole, margin, base, new,
           list_transform([base.samples, new.samples], lambda own_: list_sort(
               CASE WHEN in_logs THEN list_transform(own_, lambda value_: ln(value_)) ELSE own_ END)) AS sorted
    FROM query_table(cases_)
), estimated AS (
    SELECT batch, id, pool, better, in_logs, whole, margin, sqrt(1 / base.runs + 1 / new.runs) AS widening,
           new.runs AS new_runs, coalesce(new.n > new.runs OR new.is_exact, false) AS new_has_samples,
           coalesce(base.n > base.runs AND new.n > new.runs, false) AS has_repeats,
           CASE WHEN base.samples IS NOT NULL AND new.samples IS NOT NULL
                THEN list_transform(sorted, lambda own_: _plain_side(own_))
                ELSE list_transform([base, new], lambda own_: _summary_side(own_, in_logs)) END AS plain,
           list_transform(sorted, lambda own_: _trimmed_side(own_, _trimmed_count(len(own_)))) AS trimmed,
           CASE WHEN in_logs AND sorted[2][-{{apart_fewest}}] > list_median(sorted[1]) + {{apart_distance}}
                THEN _samples_apart(sorted[1], sorted[2]) END AS apart
    FROM scaled
)
SELECT batch, id, pool, in_logs, CASE WHEN better = 'higher' THEN -1 ELSE 1 END AS worse_sign,
       _allowed(margin, coalesce(whole, abs(plain[1].mean)), in_logs) AS allowed,
       _allowed({{far_margins}} * margin, coalesce(whole, abs(plain[1].mean)), in_logs) AS far,
       widening, new_runs, has_repeats, apart,
       plain[1].error IS NULL AND (plain[2].error IS NULL OR NOT new_has_samples) AS is_single,
       _difference(plain[1], plain[2]) AS welch, _difference(trimmed[1], trimmed[2]) AS yuen
FROM estimated;

-- How far drift alone moves a change: se for the case's own, and shared_se for its pool's. share is how much of a
-- scatter is not the samples' doing. rises and falls are its spikes.
CREATE OR REPLACE MACRO _drift_of_change(source_, se_, df_, shared_se_, shared_df_, share_, rises_, falls_) AS {
    'source': source_::VARCHAR, 'se': se_::DOUBLE, 'df': df_::DOUBLE, 'shared_se': shared_se_::DOUBLE,
    'shared_df': shared_df_::DOUBLE, 'share': share_::DOUBLE, 'rises': rises_::DOUBLE[], 'falls': falls_::DOUBLE[]
};

-- The same from a row of _drift. The mean of several new measurements has lighter tails than one.
CREATE OR REPLACE MACRO _learned_drift(row_, widening_, new_runs_) AS
CASE WHEN row_.drift IS NOT NULL THEN _drift_of_change(
    CASE WHEN NOT row_.has_history THEN 'repeats' WHEN row_.jumps = 0 THEN 'similar cases' ELSE 'history' END,
    row_.drift * widening_, _degrees(row_.tail_weight / new_runs_, row_.most_df),
    row_.shared_drift * widening_, row_.shared_df, NULL, row_.rises, row_.falls
) END;

-- One row is a pool of many cases with no history, whose steps between two sides show its drift instead.
CREATE OR REPLACE MACRO _scatter(steps_) AS TABLE
WITH pools AS (
    SELECT pool, count(*) AS cases, coalesce(median(se), 0) AS sampling,
           quantile_cont(step, [{{scatter_tail}}, 0.25, 0.5, 0.75, 1 - {{scatter_tail}}]) AS cuts,
           least({{mad_deviations}} * mad(step),
                 {{still_deviations}} * quantile_cont(abs(step), {{still_quantile}})) AS deviation
    FROM query_table(steps_) GROUP BY pool HAVING count(*) >= {{scatter_cases}}
), weighed AS (
    -- Real changes swell one tail, and drift swells both.
    SELECT pool, cases, deviation, greatest(1 - pow(sampling / deviation, 2), 0) AS share,
           least(cuts[3] - cuts[1], cuts[5] - cuts[3]) / nullif((cuts[4] - cuts[2]) / 2, 0) AS tail_ratio
    FROM pools WHERE deviation > 0
)
SELECT pool, _drift_of_change(
           'scatter', deviation, _degrees(_tail_weight(tail_ratio, cases) * share, cases / {{scatter_cases_per_df}}),
           deviation * sqrt(greatest(share, 1 / cases)), {{scatter_shift_df}}, share, NULL, NULL
       ) AS scatter
FROM weighed;

-- Those changes with their drift, which is NULL where it is not known. Without learns_, there is no scatter.
CREATE OR REPLACE MACRO _drifting_changes(changes_, drifts_, learns_) AS TABLE
WITH joined AS MATERIALIZED (
    SELECT c.*, _learned_drift(d, widening, new_runs) AS learned,
           learns_ AND d.drift IS NULL AND in_logs AND coalesce(welch.se, 1) > 0 AS may_scatter
    FROM query_table(changes_) c LEFT JOIN query_table(drifts_) d USING (id)
), steps AS (
    SELECT pool, coalesce(yuen.step, welch.step) AS step, coalesce(yuen.se, welch.se) AS se
    FROM joined WHERE may_scatter AND welch.step IS NOT NULL
)
SELECT batch, id, pool, worse_sign, allowed, has_repeats, welch, yuen,
       CASE WHEN may_scatter THEN scatter ELSE learned END AS drift, far, widening, new_runs, is_single, apart
FROM joined LEFT JOIN _scatter('steps') USING (pool);
