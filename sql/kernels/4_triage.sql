-- Each known metric of each launch, with the launch's weight: its time, which is NULL where it has none.
CREATE OR REPLACE VIEW _kernel_role_values AS
WITH readings AS (
    SELECT file_id, shape, launch, series, 1 AS n, value FROM _kernel_values
    UNION ALL
    SELECT file_id, shape, launch, series, n, mean FROM _kernel_summaries
    UNION ALL
    SELECT file_id, shape, -1 - shape, series, 1, value FROM _kernel_resources
), chosen AS (
    SELECT run, file_id, shape, launch, role, max(n) AS n, arg_min(value * factor, preference) AS value
    FROM readings JOIN _kernel_known_series USING (file_id, series)
    WHERE role IS NOT NULL AND value IS NOT NULL GROUP BY ALL
)
SELECT run, file_id, shape, launch, max(n) AS n, map(list(role), list(value)) AS role,
       max(n * value) FILTER (role = 'duration') AS time_s
FROM chosen GROUP BY run, file_id, shape, launch HAVING bool_or(role <> 'duration');

CREATE OR REPLACE MACRO _time_weighted(value_, time_, n_) AS
CASE WHEN count(value_ * time_) = count(value_) AND sum(time_) FILTER (value_ IS NOT NULL) > 0
     THEN sum(value_ * time_) / sum(time_) FILTER (value_ IS NOT NULL)
     ELSE sum(value_ * n_) / sum(n_) FILTER (value_ IS NOT NULL) END;

--- One row is a kernel's time with what limits it. Percentages are weighted by each launch's time.
--- compute_percent: Compute throughput, % of peak.
--- memory_percent: Memory throughput, or else DRAM throughput, % of peak.
--- occupancy_percent: Achieved occupancy, %.
--- registers: Registers per thread; the most, where they vary.
--- l1_hit_percent: L1 hit rate, %.
--- l2_hit_percent: L2 hit rate, %.
--- bound: compute or memory, whichever is higher, where one reaches 60% of peak; else latency.
--- key: run, tool, kernel
CREATE OR REPLACE VIEW kernel_triage AS
WITH signs AS (
    SELECT run, tool, kernel, _time_weighted(role['compute'], time_s, n) AS compute_percent,
           _time_weighted(coalesce(role['memory'], role['dram']), time_s, n) AS memory_percent,
           _time_weighted(role['occupancy'], time_s, n) AS occupancy_percent, max(role['registers']) AS registers,
           _time_weighted(role['l1_hit'], time_s, n) AS l1_hit_percent,
           _time_weighted(role['l2_hit'], time_s, n) AS l2_hit_percent
    FROM _kernel_role_values JOIN _kernel_sources USING (run, file_id, shape) GROUP BY run, tool, kernel
)
SELECT *, CASE WHEN compute_percent + memory_percent IS NULL THEN NULL
               WHEN greatest(compute_percent, memory_percent) < 60 THEN 'latency'
               WHEN compute_percent > memory_percent THEN 'compute' ELSE 'memory' END AS bound
FROM kernel_times LEFT JOIN signs USING (run, tool, kernel);

--- One row is a finding of one of the profiler's own rules, on one kernel. Estimates overlap: never add them.
--- rule: The rule's name.
--- severity: The rule's type, such as OPT, WRN or INF.
--- scope: global where the estimate is of the kernel's time, local where it is of one unit's efficiency, else NULL.
--- launches: On how many launches it was found.
--- speedup_percent: The profiler's estimate, weighted by the time of those launches, %.
--- saving_s: A global estimate times the time of those launches, s.
--- saving_share: That saving as a fraction of the time of this tool's kernels.
--- description: The profiler's words, from the longest of those launches.
CREATE OR REPLACE VIEW kernel_advice AS
WITH findings AS (
    -- One rule can find several things in a launch. Across launches their words agree, and only the numbers differ.
    SELECT *, hash(left(regexp_replace(description, '[0-9.,]+', '', 'g'), 200)) AS wording,
           row_number() OVER (
               PARTITION BY run, file_id, launch, rule, wording ORDER BY percent DESC, description
           ) AS turn
    FROM _kernel_rules JOIN _kernel_sources USING (file_id, shape)
    LEFT JOIN _kernel_durations USING (run, file_id, shape, launch)
), advice AS (
    SELECT run, tool, kernel, rule, severity, scope, count(*) AS launches,
           _time_weighted(percent, duration_s, 1) AS speedup_percent,
           sum(percent / 100 * duration_s) FILTER (scope = 'global') AS saving_s,
           first(description ORDER BY duration_s DESC, description) AS description
    FROM findings GROUP BY run, tool, kernel, rule, severity, scope, wording, turn
)
SELECT run, tool, kernel, short_name, rule, severity, scope, a.launches, speedup_percent, share, saving_s,
       saving_s / nullif(total_s, 0) * share AS saving_share, description
FROM advice a JOIN kernel_times USING (run, tool, kernel);
