-- What a comparison could show of each case, by its own stages: one more run, against the level of these.
CREATE OR REPLACE MACRO _case_noise(
    runs_, margin_, alpha_, renames_, rules_, families_, text_, metrics_, step_
) AS TABLE
WITH matched AS (
    FROM _matched_parts(runs_, families_, step_) WHERE mix IS NULL
), machine_parts AS MATERIALIZED (
    SELECT * REPLACE (hash(id, machine) AS id, hash(pool, machine) AS pool)
    FROM _compared_parts('matched', runs_, []::VARCHAR[], renames_, text_, metrics_) JOIN run_machines USING (run)
    WHERE measurement = 1
), machine_points AS (
    FROM _case_points('machine_parts')
), cases AS (
    SELECT id, pool, machine, family, subject, metric, unit, min(label) AS label, max(better) AS better,
           count(DISTINCT run) AS runs, median(coalesce(mean, median)) AS value, median(n) AS n,
           count(log_centre) = count(*) AS in_logs, avg(whole) AS whole,
           median(stddev / sqrt(n) / nullif(abs(mean), 0)) FILTER (n > 1) AS sampling
    FROM machine_parts GROUP BY id, pool, machine, family, subject, metric, unit
), ruled AS (
    SELECT *, _case_rule(rules_, family, subject, label, metric, machine) AS rule,
           least(runs, {{level_runs}}) AS base_runs,
           CASE WHEN in_logs THEN 1 ELSE coalesce(whole, nullif(abs(value), 0)) END AS scale,
           pow(sampling * CASE WHEN in_logs THEN 1 ELSE value END, 2) AS run_error
    FROM cases
), unchanged AS MATERIALIZED (
    SELECT ruled.*, machine AS batch,
           CASE WHEN coalesce(rule.better, better) = 'higher' THEN -1 ELSE 1 END AS worse_sign,
           _allowed(coalesce(rule.margin, margin_), scale, in_logs) AS allowed, n > 1 AS has_repeats,
           _difference({'mean': 0, 'error': run_error / base_runs, 'df': base_runs * n - 1},
                       {'mean': 0, 'error': run_error, 'df': n - 1}) AS welch,
           welch AS yuen, _learned_drift(d, sqrt(1 + 1 / base_runs), 1) AS drift,
           d.drift / scale AS own, d.shared_drift / scale AS common,
           coalesce(len(CASE WHEN worse_sign > 0 THEN rises ELSE falls END), 0) AS spikes
    FROM ruled LEFT JOIN _drift('machine_points') d USING (id) WHERE rule.ignored IS NOT true
)
SELECT family, subject, metric, runs, sqrt(own * own + pow(coalesce(common, 0), 2)) AS drift,
       CASE WHEN own IS NOT NULL THEN _ratio_at(smallest_found, scale, in_logs) - 1 END AS detectable,
       unit, label, machine, value, common AS shared_drift, sampling, spikes,
       CASE WHEN own IS NULL THEN 'store more runs of it'
            WHEN smallest_found <= {{poor_sight}} * allowed THEN NULL
            WHEN runs < {{enough_runs}} THEN 'store more runs of it'
            WHEN sampling > {{sampling_share}} * own THEN 'take more samples in each run'
            WHEN spikes >= 2 THEN 'it spikes: warm up first, and keep other work off the machine'
            WHEN common > own THEN 'the whole machine drifts: lock its clocks, or use one of your own'
            WHEN unit = 's' AND value < {{short_seconds}} THEN 'it is very short: time more work at once'
            ELSE 'measure each commit in several runs, or on a quieter machine' END AS advice
FROM unchanged JOIN (SELECT id, smallest_found FROM _estimates('unchanged', alpha_)) USING (id);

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
    families := NULL, containing := NULL, metrics := NULL, rules := NULL, step := NULL
) AS TABLE
FROM _case_noise(_as_list(runs), margin::DOUBLE, alpha::DOUBLE, _as_list(rename), rules, _as_list(families),
                 containing, _as_list(metrics), _asked_step(step));
