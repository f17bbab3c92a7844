-- Per source and statistic: the base run's sum, less the shaders that may have changed, plus those that match.
CREATE OR REPLACE MACRO _shader_parts(groups_, matches_) AS TABLE
WITH stored AS (
    SELECT base_run, new_run, file_id, source, position, n, total AS base, total AS new
    FROM _shader_run_pairs(groups_) JOIN _files ON run = base_run JOIN _shader_sums USING (file_id)
), doubtful AS (
    SELECT base_run, new_run, file_id, source,
           unnest(base_numbers) AS value, unnest(range(1, len(base_numbers) + 1)) AS position
    FROM query_table(matches_)
), taken_out AS (
    SELECT base_run, new_run, file_id, source, position, -count(value) AS n, -sum(value) AS base, -sum(value) AS new
    FROM doubtful GROUP BY ALL
), compared AS (
    SELECT base_run, new_run, file_id, source, affected,
           unnest(base_positions) AS position, unnest(bases) AS base, unnest(news) AS new
    FROM query_table(matches_)
), put_back AS (
    SELECT base_run, new_run, file_id, source, position, count(*) AS n, sum(c.base) AS base, sum(c.new) AS new,
           sum((c.new < c.base)::INT) AS fell, sum((c.new > c.base)::INT) AS rose,
           sum(least(c.new - c.base, 0)) AS fell_by, sum(greatest(c.new - c.base, 0)) AS rose_by,
           sum(c.base * affected::INT) AS affected_base, sum(c.new * affected::INT) AS affected_new
    FROM compared c WHERE c.base IS NOT NULL AND c.new IS NOT NULL GROUP BY ALL
), parts AS (
    FROM stored UNION ALL BY NAME FROM taken_out UNION ALL BY NAME FROM put_back
), names AS (
    SELECT run AS base_run, * FROM query_table(groups_) JOIN _shader_columns USING (run, file_id, layout)
)
SELECT base_run, new_run, database, app, trim(regexp_replace(executable, 'SIMD\d+', '')) AS stage,
       key, stat, short_name, better, position, fossil_position, n, base, new, affected_base, affected_new,
       CASE better WHEN 'lower' THEN fell ELSE rose END AS helped,
       CASE better WHEN 'lower' THEN rose ELSE fell END AS hurt,
       CASE better WHEN 'lower' THEN fell_by ELSE rose_by END AS helped_by,
       CASE better WHEN 'lower' THEN rose_by ELSE fell_by END AS hurt_by
FROM parts JOIN names USING (base_run, file_id, source, position);

-- Those parts summed per statistic, and also per 'app' or 'stage'.
CREATE OR REPLACE MACRO _shader_diff_sums(groups_, matches_, by_) AS TABLE
WITH sums AS (
    SELECT base_run, new_run, key,
           CASE WHEN by_ = 'app' THEN database END AS database, CASE WHEN by_ = 'app' THEN app END AS app,
           CASE WHEN by_ = 'stage' THEN stage END AS stage,
           min(COLUMNS(['stat', 'short_name', 'better', 'position', 'fossil_position'])),
           sum(n)::BIGINT AS shaders, coalesce(sum(COLUMNS(['helped', 'hurt'])), 0)::BIGINT,
           coalesce(sum(COLUMNS(['base', 'new', 'helped_by', 'hurt_by', 'affected_base', 'affected_new'])), 0)
    FROM _shader_parts(groups_, matches_) GROUP BY ALL
)
SELECT base_run, new_run, database, app, stage, stat, _shader_total(base) AS base, _shader_total(new) AS new,
       helped, hurt, _shader_ratio(_shader_total(base), _shader_total(new)) AS ratio, better, shaders,
       _shader_total(helped_by) AS helped_by, _shader_total(hurt_by) AS hurt_by,
       _shader_total(affected_base) AS affected_base, _shader_total(affected_new) AS affected_new,
       short_name, position, fossil_position
FROM sums WHERE shaders > 0;

CREATE OR REPLACE MACRO _shader_diff_totals(groups_, matches_) AS TABLE
SELECT * EXCLUDE (database, app, stage) FROM _shader_diff_sums(groups_, matches_, 'run');

--- One row is a statistic, summed over the shaders that have it in both runs.
--- base: The total in the base run.
--- new: The total in the new run.
--- helped: In how many shaders it got better.
--- hurt: In how many it got worse.
--- helped_by: The sum of the changes for the better.
--- hurt_by: The sum of the changes for the worse.
--- affected_base: The base total of the affected shaders alone.
--- affected_new: The new total of the affected shaders alone.
--- short_name: The statistic's name in the fossil style.
--- fossil_position: Its place in the fossil style.
--- key: base_run, new_run, stat
CREATE OR REPLACE VIEW shader_diff_totals AS FROM _shader_diff_totals('_shader_groups', '_shader_matches');

CREATE OR REPLACE MACRO _shader_diff_apps(groups_, matches_) AS TABLE
SELECT * EXCLUDE (stage) FROM _shader_diff_sums(groups_, matches_, 'app');

--- One row is a statistic, summed over one application's shaders that have it in both runs.
--- key: base_run, new_run, database, stat
CREATE OR REPLACE VIEW shader_diff_apps AS FROM _shader_diff_apps('_shader_groups', '_shader_matches');

CREATE OR REPLACE MACRO _shader_diff_stages(groups_, matches_) AS TABLE
SELECT * EXCLUDE (database, app) FROM _shader_diff_sums(groups_, matches_, 'stage');

--- One row is a statistic, summed over one stage's shaders that have it in both runs.
--- stage: The executable's name without its SIMD width.
--- key: base_run, new_run, stage, stat
CREATE OR REPLACE VIEW shader_diff_stages AS FROM _shader_diff_stages('_shader_groups', '_shader_matches');

CREATE OR REPLACE MACRO _shader_diff_totals_same_loops(groups_, matches_) AS TABLE
WITH excluded AS (
    SELECT base_run, new_run, key, count(*) AS n, sum(base) AS base, sum(new) AS new
    FROM _shader_values(matches_) WHERE loops_changed AND stat <> 'Loops' GROUP BY ALL
)
SELECT t.base_run, t.new_run, stat,
       _shader_total(t.base - coalesce(e.base, 0)) AS base,
       _shader_total(t.new - coalesce(e.new, 0)) AS new,
       t.shaders - coalesce(e.n, 0) AS shaders, coalesce(e.n, 0) AS left_out
FROM (SELECT *, _shader_key(stat) AS key FROM _shader_diff_totals(groups_, matches_)) t
LEFT JOIN excluded e USING (base_run, new_run, key);

--- One row is a statistic's total as shader-db reports it: a shader whose count of loops changed is left out of every
--- statistic but Loops.
--- left_out: How many shaders that have the statistic were left out.
--- key: base_run, new_run, stat
CREATE OR REPLACE VIEW shader_diff_totals_same_loops AS
FROM _shader_diff_totals_same_loops('_shader_groups', '_shader_matches');

-- Two aggregates of changes: their sizes whatever the sign, and what an interval of their mean needs.
CREATE OR REPLACE MACRO _sizes(change_) AS
{'min': min(abs(change_)), 'max': max(abs(change_)), 'mean': avg(abs(change_)), 'median': median(abs(change_))};

CREATE OR REPLACE MACRO _moments(change_) AS {'n': count(change_), 'mean': avg(change_), 'sd': stddev_samp(change_)};

-- The 95% t-interval of a mean of more than three values.
CREATE OR REPLACE MACRO _mean_interval(n_, mean_, sd_) AS CASE WHEN n_ > 3 THEN
    list_transform([t_quantile(0.975, n_ - 1) * sd_ / sqrt(n_)], lambda half_: [mean_ - half_, mean_ + half_])[1]
END;

CREATE OR REPLACE MACRO _shader_diff_spreads(groups_, matches_) AS TABLE
WITH changes AS (
    -- Each change counts under its own verdict, and under all.
    SELECT base_run, new_run, ignore_loops, stat, unnest([verdict, 'all']) AS verdict, base, new, new - base AS step,
           (new - base) / nullif(abs(base), 0) AS share
    FROM _shader_values(matches_), (VALUES (true), (false)) AS conventions (ignore_loops)
    WHERE base <> new AND (ignore_loops OR stat = 'Loops' OR NOT loops_changed)
), spreads AS (
    SELECT base_run, new_run, ignore_loops, stat, verdict, count(*) AS shaders, sum(c.base) AS base, sum(c.new) AS new,
           _sizes(step) AS absolute, _sizes(share) AS relative, [_moments(step), _moments(share)] AS moments
    FROM changes c GROUP BY ALL
), bounded AS (
    SELECT *, list_transform(moments, lambda each_: _mean_interval(each_.n, each_.mean, each_.sd)) AS intervals
    FROM spreads
)
SELECT * EXCLUDE (moments, intervals), intervals[1] AS absolute_interval, intervals[2] AS relative_interval
FROM bounded;

--- One row is the spread of a statistic's changes as shader-db reports it: over the helped, the hurt or all
--- changed shaders.
--- ignore_loops: If false, a shader whose count of loops changed is left out of the other statistics.
--- verdict: helped, hurt or all.
--- shaders: How many shaders changed so.
--- base: Their total in the base run.
--- new: Their total in the new run.
--- absolute: The min, max, mean and median of the changes' sizes.
--- relative: Likewise, as fractions of the base values. Growth from zero is left out.
--- absolute_interval: The 95% t-interval of the mean change, as [low, high], given more than three changes.
--- relative_interval: Likewise, of the mean relative change.
--- key: base_run, new_run, ignore_loops, stat, verdict
CREATE OR REPLACE VIEW shader_diff_spreads AS FROM _shader_diff_spreads('_shader_groups', '_shader_matches');
