-- What the samples alone say of each case. docs/method.md explains the tests.

-- A side's mean with its squared standard error, as Welch's test takes them, and as Yuen's does from five samples.
CREATE OR REPLACE MACRO _plain_side(values_) AS
{'mean': list_avg(values_), 'error': list_var_samp(values_) / len(values_), 'df': len(values_) - 1};

CREATE OR REPLACE MACRO _trimmed_side(sorted_, cut_) AS CASE WHEN len(sorted_) >= 5 THEN {
    'mean': list_avg(sorted_[cut_ + 1:-cut_ - 1]),
    'error': list_var_samp(repeat([sorted_[cut_ + 1]], cut_) || sorted_[cut_ + 1:-cut_ - 1]
        || repeat([sorted_[-cut_ - 1]], cut_))
        * (len(sorted_) - 1) / (len(sorted_) - 2 * cut_) / (len(sorted_) - 2 * cut_ - 1),
    'df': len(sorted_) - 2 * cut_ - 1
} END;

-- A summary enters on the logarithmic scale by the delta method.
CREATE OR REPLACE MACRO _summary_side(side_, in_logs_) AS {
    'mean': CASE WHEN in_logs_ THEN ln(side_.centre) ELSE side_.centre END,
    'error': CASE WHEN side_.n > 1 THEN pow(side_.stddev / CASE WHEN in_logs_ THEN side_.centre ELSE 1 END,
        2) / side_.n END,
    'df': side_.n - 1
};

CREATE OR REPLACE MACRO _difference(base_, new_) AS {
    'base': base_.mean, 'new': new_.mean, 'step': new_.mean - base_.mean, 'se': sqrt(base_.error + new_.error),
    'df': coalesce(1 / (pow(base_.error / nullif(base_.error + new_.error, 0), 2) / nullif(base_.df, 0)
                        + pow(new_.error / nullif(base_.error + new_.error, 0), 2) / nullif(new_.df, 0)), 1)
};

-- The t of "the step is above the margin" for sign_ 1, and of "below minus the margin" for -1.
CREATE OR REPLACE MACRO _beyond(difference_, sign_, margin_) AS
CASE WHEN difference_.se > 0 THEN (sign_ * difference_.step - margin_) / difference_.se
     WHEN difference_.se = 0 THEN CASE WHEN sign_ * difference_.step > margin_ + 1e-12 THEN 1e150 ELSE -1e150 END END;

CREATE OR REPLACE MACRO _either(welch_, yuen_) AS CASE WHEN yuen_ IS NULL THEN welch_
    ELSE least(1, 2 * welch_, 2 * yuen_) END;

-- How many of the new side's samples stand apart, well above the base's and above the rest of their own.
CREATE OR REPLACE MACRO _samples_apart(base_, new_) AS list_transform(
    [len(list_filter(new_, lambda value_: value_ > base_[len(base_) - len(base_) // 10] + 0.1))],
    lambda apart_: CASE WHEN len(base_) >= 5 AND apart_ BETWEEN 3 AND 0.8 * len(new_)
                         AND new_[-apart_] - new_[-apart_ - 1] > 0.1
                         AND abs(list_median(new_[:-apart_ - 1]) - list_median(base_)) < 0.05
                        THEN {'samples': apart_, 'ratio': exp(list_median(new_[-apart_:]) - list_median(base_))} END
)[1];

-- One row is a case, with the difference of its sides' means as welch, and of their trimmed means as yuen.
CREATE OR REPLACE MACRO _differences(pairs_) AS TABLE
WITH scaled AS (
    SELECT *, list_transform([b.samples, n.samples], lambda own_: list_sort(
               CASE WHEN in_logs THEN list_transform(own_, lambda value_: ln(value_)) ELSE own_ END)) AS sorted
    FROM query_table(pairs_)
), estimated AS (
    SELECT *, CASE WHEN b.samples IS NOT NULL AND n.samples IS NOT NULL
                   THEN list_transform(sorted, lambda own_: _plain_side(own_))
                   ELSE [_summary_side(b, in_logs), _summary_side(n, in_logs)] END AS plain,
           list_transform(sorted, lambda own_: _trimmed_side(own_, greatest(1, len(own_) // 10))) AS trimmed
    FROM scaled
)
SELECT * EXCLUDE (b, n, sorted, plain, trimmed), b IS NULL AS is_added, n IS NULL AS is_removed,
       b.n AS base_n, n.n AS new_n, b.runs AS base_runs, n.runs AS new_runs, b.last_seen AS last_seen,
       n.centre - b.centre AS plain_change, coalesce(b.n > b.runs AND n.n > n.runs, false) AS has_repeats,
       coalesce(plain[1].error, plain[2].error) IS NULL AS is_single,
       _difference(plain[1], plain[2]) AS welch, _difference(trimmed[1], trimmed[2]) AS yuen,
       CASE WHEN in_logs AND sorted[2][-3] > list_median(sorted[1]) + 0.1
            THEN _samples_apart(sorted[1], sorted[2]) END AS apart
FROM estimated;

-- Shader totals are exact, and come from the last run of each side.
CREATE OR REPLACE MACRO _shader_differences(base_, new_, families_, text_, metrics_) AS TABLE
SELECT 'shaders' AS family, 'all shaders' AS subject, stat AS metric, '' AS unit, subject AS label, better,
       least(t.base, t.new) > 0 AS in_logs, shaders AS base_n, shaders AS new_n,
       false AS is_added, false AS is_removed, false AS is_total, false AS is_single, true AS has_repeats,
       _difference({'mean': CASE WHEN in_logs THEN ln(t.base) ELSE t.base END, 'error': 0::DOUBLE, 'df': 1},
                   {'mean': CASE WHEN in_logs THEN ln(t.new) ELSE t.new END, 'error': 0::DOUBLE, 'df': 1}) AS welch
FROM shader_diff_totals t
WHERE _among('shaders', families_) AND base_run = base_[-1] AND new_run = new_[-1]
  AND _passes('all shaders', '', stat, text_, metrics_);

-- Adds the p-values of a rise and of a fall beyond the margin, and the estimate e.
CREATE OR REPLACE MACRO _sample_tests(differences_) AS TABLE
WITH tested AS (
    SELECT *, CASE WHEN welch.se > 0 THEN list_transform(
               [(welch, 1), (yuen, 1), (welch, -1), (yuen, -1)],
               lambda test_: t_cdf(-_beyond(test_[1], test_[2], allowed), test_[1].df)
           ) END AS p
    FROM query_table(differences_)
), chosen AS (
    -- The estimate is the trimmed one only where outliers hide or contradict what the other samples show.
    SELECT *, coalesce(least(p[1], p[3]) > 0.025 AND (
               welch.se > 3 * yuen.se OR (least(p[2], p[4]) < 0.025 AND sign(yuen.step) * welch.step <= allowed)
           ), false) AS trimmed
    FROM tested
)
SELECT * EXCLUDE (p), CASE WHEN trimmed THEN yuen ELSE welch END AS e,
       _either(p[1], p[2]) AS samples_rise, _either(p[3], p[4]) AS samples_fall
FROM chosen;
