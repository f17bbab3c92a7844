-- The statistics of compare_runs. docs/method.md explains them.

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
