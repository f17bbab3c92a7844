-- Rules rename the base's subjects; and the new side's too, where only that gives them a match.
CREATE OR REPLACE MACRO _compared_sides(base_, new_, rules_, families_, text_, metrics_) AS TABLE
WITH parts AS (
    SELECT *, list_contains(new_, run) AS is_new, _renamed(subject, rules_) AS renamed,
           _case_summary(samples, n, mean, NULL::DOUBLE, stddev) AS summary
    FROM _case_parts(base_ || new_, families_) WHERE _among(metric, metrics_)
), names AS (
    SELECT renamed FROM parts WHERE NOT is_new AND len(rules_) > 0
), sides AS (
    SELECT family, CASE WHEN is_new AND (subject IN (FROM names) OR renamed NOT IN (FROM names)) THEN subject
        ELSE renamed END AS name,
           metric, unit, is_new, max(better) AS better, min(coalesce(label, subject)) AS label,
           count(DISTINCT run) AS runs,
           _case_pooled(samples, {'n': summary.n, 'mean': summary.mean, 'median': median,
               'stddev': summary.stddev}) AS own
    FROM parts GROUP BY family, name, metric, unit, is_new
)
SELECT family, name AS subject, metric, unit, is_new, better, label,
       {'samples': own.samples, 'n': own.n, 'centre': coalesce(own.mean, own.median), 'stddev': own.stddev,
           'runs': runs,
        'least': coalesce(list_min(own.samples), own.mean, own.median)} AS side
FROM sides WHERE _passes(name, label, metric, text_, NULL::VARCHAR[]);

-- Each case's difference. It is in logarithms unless a value is zero or below, and then the margin is of the base's
-- size.
CREATE OR REPLACE MACRO _compared_differences(base_, new_, margin_, rules_, families_, text_, metrics_) AS TABLE
WITH sides AS (
    FROM _compared_sides(base_, new_, rules_, families_, text_, metrics_)
), pairs AS (
    SELECT family, subject, metric, unit, coalesce(n.label, b.label) AS label,
           CASE WHEN n.better <> b.better THEN NULL ELSE coalesce(n.better, b.better) END AS better, b.side AS b,
           n.side AS n,
           least(b.side.least, n.side.least) > 0 AS in_logs, b.side.samples IS NOT NULL
               AND n.side.samples IS NOT NULL AS sampled
    FROM (FROM sides WHERE NOT is_new) b FULL JOIN (FROM sides WHERE is_new) n USING (family, subject, metric, unit)
), scaled AS (
    SELECT *, list_transform([b.samples, n.samples], lambda own_: list_sort(
               CASE WHEN in_logs THEN list_transform(own_, lambda value_: ln(value_)) ELSE own_ END)) AS sorted
    FROM pairs
), estimated AS (
    SELECT * EXCLUDE (sorted),
           CASE WHEN sampled THEN list_transform(sorted, lambda own_: _plain_side(own_))
                ELSE [_summary_side(b, in_logs), _summary_side(n, in_logs)] END AS plain,
           list_transform(sorted, lambda own_: _trimmed_side(own_, greatest(1, len(own_) // 10))) AS trimmed
    FROM scaled
), differences AS (
    SELECT family, subject, metric, unit, label, better, in_logs, b.n AS base_n, n.n AS new_n,
           CASE WHEN family = 'kernels' THEN n.n / n.runs ELSE 1 END AS calls, b IS NULL AS is_added,
           n IS NULL AS is_removed,
           _difference(plain[1], plain[2]) AS welch, _difference(trimmed[1], trimmed[2]) AS yuen
    FROM estimated
    UNION ALL BY NAME
    SELECT 'shaders' AS family, 'all shaders' AS subject, stat AS metric, '' AS unit, subject AS label, better,
           least(t.base, t.new) > 0 AS in_logs, shaders AS base_n, shaders AS new_n, false AS is_added,
           false AS is_removed,
           _difference({'mean': CASE WHEN in_logs THEN ln(t.base) ELSE t.base END, 'error': 0::DOUBLE, 'df': 1},
                       {'mean': CASE WHEN in_logs THEN ln(t.new) ELSE t.new END, 'error': 0::DOUBLE, 'df': 1}) AS welch
    FROM shader_diff_totals t
    WHERE _among('shaders', families_) AND base_run = base_[-1] AND new_run = new_[-1]
        AND _passes('all shaders', '', stat, text_, metrics_)
)
SELECT *, CASE WHEN in_logs THEN ln(1 + margin_) ELSE margin_ * abs(welch.base) END AS allowed,
       CASE WHEN in_logs THEN ln(1 + 5 * margin_) ELSE 5 * margin_ * abs(welch.base) END AS alarming,
       CASE WHEN better = 'higher' THEN -1 ELSE 1 END AS worse_sign
FROM differences;

-- p holds the one-sided tests: Welch's and Yuen's for worse, then both for better. q is after Benjamini and Hochberg.
CREATE OR REPLACE MACRO _compared_tests(base_, new_, margin_, rules_, families_, text_, metrics_) AS TABLE
WITH tested AS (
    SELECT *, CASE WHEN welch.se > 0 THEN list_transform(
               [(welch, worse_sign), (yuen, worse_sign), (welch, -worse_sign), (yuen, -worse_sign)],
               lambda test_: t_cdf(-_beyond(struct_extract(test_, 1), struct_extract(test_, 2), allowed),
                   struct_extract(test_, 1).df)
           ) END AS p
    FROM _compared_differences(base_, new_, margin_, rules_, families_, text_, metrics_)
), ranked AS (
    SELECT *, _either(p[1], p[2]) AS p_worse, _either(p[3], p[4]) AS p_better, count(p) OVER () AS tests,
           count(p) OVER (ORDER BY p_worse) AS worse_rank, count(p) OVER (ORDER BY p_better) AS better_rank
    FROM tested
)
SELECT *, min(p_worse * tests / worse_rank) OVER (ORDER BY p_worse DESC NULLS FIRST) AS q_worse,
       min(p_better * tests / better_rank) OVER (ORDER BY p_better DESC NULLS FIRST) AS q_better,
       -- The estimate is the trimmed one only where outliers hide or contradict what the other samples show.
       coalesce(least(p[1], p[3]) > 0.025 AND (
           welch.se > 3 * yuen.se OR (least(p[2], p[4]) < 0.025 AND sign(yuen.step) * welch.step <= allowed)
       ), false) AS trimmed
FROM ranked;

-- Undoes the rounding of exp(ln(x)).
CREATE OR REPLACE MACRO _unlogged(value_, in_logs_) AS
CASE WHEN in_logs_ THEN printf('%.13g', exp(value_))::DOUBLE ELSE value_ END;

CREATE OR REPLACE MACRO _ratio_at(step_, base_, in_logs_) AS
CASE WHEN in_logs_ THEN exp(step_) WHEN base_ > 0 THEN 1 + step_ / base_ END;

CREATE OR REPLACE MACRO _compare(base_, new_, margin_, alpha_, rules_, families_, text_, metrics_) AS TABLE
WITH estimated AS (
    SELECT *, CASE WHEN trimmed THEN yuen ELSE welch END AS e
    FROM _compared_tests(base_, new_, margin_, rules_, families_, text_, metrics_)
), bounded AS (
    SELECT *, CASE WHEN e.se > 0 THEN t_quantile(0.95, e.df) ELSE 0 END * e.se AS half,
           CASE WHEN welch.se = 0 THEN abs(e.step) > allowed + 1e-12
               ELSE least(q_worse, q_better) <= alpha_ END AS differs,
           CASE WHEN welch.se = 0 THEN worse_sign * e.step > 0 ELSE q_worse <= q_better END AS is_worse
    FROM estimated
), judged AS (
    SELECT *, CASE WHEN is_added THEN 'added' WHEN is_removed THEN 'removed' WHEN differs AND better IS NULL
        THEN 'changed'
                   WHEN differs AND is_worse THEN 'worse' WHEN differs THEN 'better'
                   WHEN abs(e.step) + half <= allowed + 1e-12 THEN 'same' ELSE 'undecided' END AS verdict,
           -- The normal quantile that the verdict in sight must reach, about; a change must also pass the correction.
           CASE WHEN abs(e.step) > allowed THEN sqrt(2 * ln(greatest(tests, 1) / alpha_)) ELSE 1.645 END AS z,
           ceil(pow(z * e.se / nullif(abs(e.step) - allowed, 0), 2) * least(base_n, new_n) + z * z / 2) AS enough
    FROM bounded
)
SELECT family, subject, metric, unit, base_n, new_n, _unlogged(e.base, in_logs) AS base,
    _unlogged(e.new, in_logs) AS new,
       _ratio_at(e.step, e.base, in_logs) AS ratio, _ratio_at(e.step - half, e.base, in_logs) AS ratio_low,
       _ratio_at(e.step + half, e.base, in_logs) AS ratio_high, least(q_worse, q_better) AS q, verdict, better, label,
           trimmed,
       CASE WHEN unit = 's' THEN (new - base) * calls END AS time_lost_s,
       verdict = 'undecided' AND better IS NOT NULL AND worse_sign * e.step > alarming AS suspect,
       CASE WHEN verdict <> 'undecided' THEN NULL WHEN least(base_n, new_n) = 1 THEN 'one sample'
            WHEN e.se IS NULL THEN 'no deviation given' WHEN enough IS NULL OR enough > 10000 + base_n
                THEN 'too near the margin'
            ELSE 'too noisy' END AS reason,
       CASE reason WHEN 'one sample' THEN 5 WHEN 'too noisy'
           THEN greatest(enough, least(base_n, new_n) + 1)::BIGINT END AS samples_needed
FROM judged;

--- One row is a case in two runs. Each side is a run, or a list of runs whose samples are pooled; shaders come from
--- the last of each.
--- margin is a fraction, rename takes rules as REGEX=REPLACEMENT, and families, containing (a part of the subject) and
--- metrics choose the cases.
--- family: As in case_stats, or shaders for a statistic's total over matched shaders.
--- subject: What was measured, after renaming.
--- metric: What was measured of it.
--- unit: The base unit.
--- base_n: The base's number of samples, or of matched shaders.
--- new_n: The new side's.
--- base: The base's geometric mean, in unit. The plain mean for summaries, and where a value is zero or below.
--- new: The new side's.
--- ratio: new over base. NULL unless base is positive.
--- ratio_low: The low end of the ratio's 90% interval.
--- ratio_high: Its high end.
--- q: The corrected p-value of a change beyond the margin. NULL where there was no spread to test.
--- verdict: worse, better, same, undecided, changed (no known direction), added or removed.
--- better: lower or higher; NULL where that is not known.
--- label: The subject in short, for display.
--- trimmed: Whether outliers made base, new and the interval come from trimmed means.
--- time_lost_s: new less base for a time, s; for a kernel, over all its launches in a new run.
--- suspect: Whether it is undecided, but looks worse by over five times the margin.
--- reason: Why it is undecided.
--- samples_needed: About how many samples a side would settle it.
CREATE OR REPLACE MACRO compare_runs(base_runs, new_runs, margin := {{margin}}, alpha := {{alpha}}, rename := [],
    families := NULL, containing := NULL, metrics := NULL) AS TABLE
FROM _compare(_as_list(base_runs), _as_list(new_runs), margin::DOUBLE, alpha::DOUBLE, _as_list(rename),
    _as_list(families), containing, _as_list(metrics));
