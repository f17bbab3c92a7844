CREATE OR REPLACE MACRO _case_noise(runs_, margin_, alpha_, renames_, rules_, families_, text_, metrics_) AS TABLE
WITH parts AS MATERIALIZED (
    SELECT * REPLACE (hash(id, machine) AS id, hash(pool, machine) AS pool)
    FROM _compared_parts(runs_, []::VARCHAR[], renames_, families_, text_, metrics_) JOIN run_machines USING (run)
    WHERE mix IS NULL
), points AS MATERIALIZED (
    FROM _case_points('parts')
), cases AS (
    SELECT id, machine, family, subject, metric, unit, min(label) AS label, max(better) AS better,
           count(DISTINCT run) AS runs, median(coalesce(summary.mean, summary.median)) AS value,
           count(log_centre) = count(*) AS in_logs, avg(whole) AS whole,
           median(summary.stddev / sqrt(summary.n) / nullif(abs(summary.mean), 0)) FILTER (summary.n > 1) AS sampling
    FROM parts GROUP BY id, machine, family, subject, metric, unit
), ruled AS (
    SELECT *, _case_rule(rules_, family, subject, label, metric) AS rule FROM cases
), drifting AS MATERIALIZED (
    SELECT *, CASE WHEN in_logs THEN 1 ELSE coalesce(whole, nullif(abs(value), 0)) END AS scale,
           CASE WHEN coalesce(rule.better, better) = 'higher' THEN falls ELSE rises END AS heights,
           ln(1 + coalesce(rule.margin, margin_)) AS allowed, count(*) OVER (PARTITION BY machine) AS tests
    FROM ruled LEFT JOIN _drift('points') USING (id) WHERE rule.ignored IS NOT true
), thresholds AS (
    SELECT df, tests, t_quantile(1 - alpha_ / tests, df) AS lone_t FROM (SELECT DISTINCT df, tests FROM drifting)
), sized AS (
    SELECT *, drift / scale AS own, coalesce(shared_drift, 0) / scale AS common,
           greatest(allowed, heights[2] / scale) + lone_t * own * sqrt(1 + 1 / least(runs, 5)) AS smallest
    FROM drifting LEFT JOIN thresholds USING (df, tests)
)
SELECT family, subject, metric, runs, sqrt(own * own + common * common) AS drift,
       CASE WHEN in_logs THEN exp(least(smallest, 700)) - 1 + 0 * smallest ELSE smallest END AS detectable,
       unit, label, machine, value, shared_drift / scale AS shared_drift, sampling,
       coalesce(len(heights), 0) AS spikes,
       CASE WHEN own IS NULL THEN 'store more runs of it'
            WHEN smallest <= 2.5 * allowed THEN NULL
            WHEN runs < 8 THEN 'store more runs of it'
            WHEN sampling > 0.7 * own THEN 'take more samples in each run'
            WHEN spikes >= 2 THEN 'it spikes: warm up first, and keep other work off the machine'
            WHEN common > own THEN 'the whole machine drifts: lock its clocks, or use one of your own'
            WHEN unit = 's' AND value < 0.00001 THEN 'it is very short: time more work at once'
            ELSE 'measure each commit in several runs, or on a quieter machine' END AS advice
FROM sized;

--- One row is a case on one machine, over a list of runs, or over all with NULL. The other arguments are those of
--- compare_runs.
--- family: As in case_stats.
--- subject: What was measured.
--- metric: What was measured of it.
--- runs: How many of the runs have it.
--- drift: How much its value moves between runs: a deviation, as a fraction. NULL where too few runs show it.
--- detectable: The smallest change that one more run would show in this case alone, as a fraction.
--- unit: The base unit.
--- label: The subject in short, for display.
--- machine: The machine, as in run_machines.
--- value: The median of its runs, in unit.
--- shared_drift: The part of its drift that all similar cases share.
--- sampling: The standard error of a run's mean, as a fraction. NULL for single values.
--- spikes: How many runs stood far out in the worse direction, and came back.
--- advice: What would make smaller changes visible. NULL where it is near the margin already.
CREATE OR REPLACE MACRO case_noise(
    runs, margin := {{margin}}, alpha := {{alpha}}, rename := [],
    families := NULL, containing := NULL, metrics := NULL, rules := NULL
) AS TABLE
FROM _case_noise(_as_list(runs), margin::DOUBLE, alpha::DOUBLE, _as_list(rename), rules, _as_list(families),
                 containing, _as_list(metrics));
