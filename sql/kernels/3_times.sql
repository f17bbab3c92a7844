-- The one duration of each launch, though a profile may give it under several names.
CREATE OR REPLACE VIEW _kernel_durations AS
SELECT run, file_id, shape, launch, arg_min(value, preference) AS duration_s
FROM _kernel_values JOIN _kernel_known_series USING (file_id, series)
WHERE role = 'duration' AND value IS NOT NULL GROUP BY ALL;

-- Likewise for each group of launches in a summary. It has n but no time where the summary has none.
CREATE OR REPLACE VIEW _kernel_summary_durations AS
SELECT run, file_id, shape, launch, max(n) AS n,
       arg_min({'mean': mean, 'stddev': stddev, 'median': median}, preference) FILTER (role = 'duration') AS duration
FROM _kernel_summaries JOIN _kernel_known_series USING (file_id, series) GROUP BY ALL;

--- One row is a launch. One that is in both a trace and a file of counters is here once.
--- launch_id: The profiler's own number for the launch.
--- device: The device as the profiler names it.
--- start_ns: When the launch began on the profiler's clock, ns.
--- duration_s: How long it ran, s.
--- key: run, tool, launch
CREATE OR REPLACE VIEW kernel_launches AS
SELECT s.run, tool, kernel, earlier + launch AS launch, launch_id, grid, block, device, nvtx, start_ns, duration_s
FROM _kernel_launches
JOIN _kernel_sources s USING (file_id, shape)
JOIN _kernel_offsets USING (run, file_id)
LEFT JOIN _kernel_durations USING (run, file_id, shape, launch)
WHERE counts_time;

--- One row is a kernel's time.
--- launches: How often it was launched.
--- total_s: The time of all its launches, s. NULL where the profile has no durations.
--- share: Its fraction of the time of this tool's kernels, 0 to 1.
--- mean_s: The mean time of a launch, s.
--- key: run, tool, kernel
CREATE OR REPLACE VIEW kernel_times AS
WITH parts AS (
    SELECT run, file_id, shape, count(*) AS timed, fsum(duration_s) AS total_s FROM _kernel_durations GROUP BY ALL
    UNION ALL
    SELECT run, file_id, shape, sum(n), fsum(n * duration.mean) FROM _kernel_summary_durations
    WHERE duration IS NOT NULL GROUP BY ALL
), totals AS (
    SELECT run, tool, kernel, sum(launches)::BIGINT AS launches, sum(timed) AS timed, fsum(total_s) AS total_s
    FROM _kernel_sources LEFT JOIN parts USING (run, file_id, shape)
    WHERE counts_time AND launches IS NOT NULL GROUP BY ALL
)
SELECT run, tool, kernel, short_name, launches, total_s,
       total_s / nullif(sum(total_s) OVER (PARTITION BY run, tool), 0) AS share, total_s / timed AS mean_s
FROM totals JOIN _kernel_names USING (run, kernel);

CREATE OR REPLACE VIEW _kernels_remarks AS
WITH sources AS (
    -- A job's ranks are meant to be pooled.
    SELECT run, tool, kernel, count(DISTINCT file_id) FILTER (counts_time AND family <> 'timeline') > 1 AS pooled,
           bool_or(NOT counts_time) AS outranked
    FROM _kernel_sources JOIN (SELECT file_id, family FROM _files) USING (file_id) GROUP BY ALL
), counts AS (
    SELECT run, tool, count(*) FILTER (pooled) AS pooled, count(*) FILTER (outranked) AS outranked
    FROM sources GROUP BY run, tool
), remarks AS (
    SELECT run, unnest([pooled, outranked]) AS kernels, unnest([
        format('several {} files give the same kernels ({}), so their launches were pooled', tool, pooled),
        format('{} gives the same kernels ({}) in several forms; their time counts once, from the most detailed',
               tool, outranked)
    ]) AS message
    FROM counts
)
SELECT run, message FROM remarks WHERE kernels > 0;
