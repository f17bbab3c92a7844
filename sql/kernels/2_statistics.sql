-- Every value of every launch. A resource is stored once, and repeated here for each launch of its shape.
CREATE OR REPLACE VIEW _kernel_readings AS
SELECT file_id, launch, shape, series, value, text, false AS is_resource FROM _kernel_values
UNION ALL
SELECT file_id, launch, shape, series, value, NULL, true
FROM _kernel_launches JOIN _kernel_resources USING (file_id, shape);

-- Counters add to a trace of the same launches, but do not repeat its times and resources.
CREATE OR REPLACE MACRO _kernel_counts(source_, role_, is_resource_) AS
source_.counts_time OR NOT (is_resource_ OR role_ IS NOT DISTINCT FROM 'duration');

-- What makes launch numbers distinct across the files of a run.
CREATE OR REPLACE VIEW _kernel_offsets AS
SELECT run, file_id,
       (sum(launches) OVER (PARTITION BY run, tool ORDER BY path, file_id) - launches)::BIGINT AS earlier
FROM _files JOIN _kernel_files USING (file_id);

--- One row is a metric of one launch. A source that gives only summaries has no rows here.
--- tool: The profiler: ncu, nsys or rocprof. Different tools' rows are never added together.
--- kernel: The kernel's full name as the profiler printed it, less rocprof's .kd suffix.
--- launch: The launch's number among the run's launches of this tool, from 0.
--- section: The profiler's section, or empty.
--- label: What tells namesakes in a section apart, or empty. A repeat within one launch ends in #2, #3 and so on.
--- metric: The metric's name as the profiler printed it.
--- unit: The base unit, such as s, byte, Hz or %; an unknown unit as written.
--- value: The value in that unit, or NULL where the cell held no number.
--- text: The cell, where it held no number.
--- grid: The grid's size, as (x, y, z): in blocks, but in work-items for rocprof.
--- block: The block's or workgroup's size, as (x, y, z).
--- nvtx: The NVTX ranges around the launch, outermost first, joined by /.
--- key: run, tool, launch, section, label, metric, unit
CREATE OR REPLACE VIEW kernel_metrics AS
SELECT s.run, tool, kernel, earlier + launch AS launch, section, label, metric, unit, value, text, grid, block, nvtx
FROM _kernel_readings v
JOIN _kernel_sources s USING (file_id, shape)
JOIN _kernel_known_series m USING (run, file_id, series)
JOIN _kernel_offsets USING (run, file_id)
WHERE _kernel_counts(s, role, is_resource);

--- One row is a metric of a group of launches, from a source that gives only summaries.
--- n: How many launches it stands for.
--- mean: Their mean, in unit.
--- min: Their least value, in unit.
--- max: Their greatest value, in unit.
--- stddev: Their sample deviation, in unit.
--- median: Their median, in unit.
CREATE OR REPLACE VIEW kernel_summaries AS
SELECT s.run, tool, kernel, section, label, metric, unit, n, mean, min, max, stddev, median, grid, block, nvtx
FROM _kernel_summaries JOIN _kernel_sources s USING (file_id, shape)
JOIN _kernel_known_series USING (run, file_id, series)
WHERE _kernel_counts(s, role, false);

-- Statistics per kernel and series, and also per 'grid' or 'nvtx'. Grouping by numbers spares hashing long names.
CREATE OR REPLACE MACRO _kernel_statistics(by_) AS TABLE
WITH groups AS NOT MATERIALIZED (
    SELECT run, file_id, shape, counts_time, tool, kernel,
           CASE WHEN by_ = 'grid' THEN grid END AS by_grid, CASE WHEN by_ = 'grid' THEN block END AS by_block,
           CASE WHEN by_ = 'nvtx' THEN nvtx END AS by_nvtx,
           hash(run, tool, kernel, by_grid, by_block, by_nvtx) AS group_key
    FROM _kernel_sources
), metrics AS NOT MATERIALIZED (
    SELECT *, hash(section, label, metric, unit) AS series_key FROM _kernel_known_series
), parts AS (
    SELECT run, group_key, series_key, min(scale) AS scale, count(value) AS n, avg(value) AS mean, min(value) AS min,
           max(value) AS max, coalesce(stddev_samp(value), 0) AS stddev, median(value) AS median
    FROM _kernel_readings JOIN groups s USING (file_id, shape) JOIN metrics USING (run, file_id, series)
    WHERE value IS NOT NULL AND _kernel_counts(s, role, is_resource) GROUP BY ALL
    UNION ALL
    SELECT run, group_key, series_key, scale, n, mean, min, max, stddev, median
    FROM _kernel_summaries JOIN groups s USING (file_id, shape) JOIN metrics USING (run, file_id, series)
    WHERE _kernel_counts(s, role, false)
), pooled AS (
    SELECT run, group_key, series_key, min(scale) AS file_scale, sum(p.n)::BIGINT AS n,
           _pooled_mean(p.n, p.mean) AS mean,
           CASE WHEN count(p.min) = count(*) THEN min(p.min) END AS min,
           CASE WHEN count(p.max) = count(*) THEN max(p.max) END AS max,
           _pooled_stddev(p.n, p.mean, p.stddev) AS stddev, _pooled_median(p.median) AS median
    FROM parts p GROUP BY ALL
), group_names AS (
    SELECT DISTINCT * EXCLUDE (file_id, shape, counts_time) FROM groups
), metric_names AS (
    SELECT run, series_key, section, label, metric, unit, scale AS file_scale, min(file_unit) AS file_unit
    FROM metrics GROUP BY ALL
)
SELECT run, tool, kernel, short_name, by_grid AS grid, by_block AS block, by_nvtx AS nvtx, section, label, metric, unit,
       n, mean, min, max, stddev, median, file_unit, file_scale
FROM pooled
JOIN group_names USING (run, group_key)
JOIN metric_names USING (run, series_key, file_scale)
JOIN _kernel_names USING (run, kernel);

--- One row is a metric of one kernel, over its launches. Summaries are combined by weight.
--- short_name: The kernel's name for display, distinct within the run.
--- n: How many launches gave a number.
--- mean: The mean, in unit.
--- min: The least value, in unit.
--- max: The greatest value, in unit.
--- stddev: The sample deviation, in unit: 0 for one launch, NULL where a summary gives none.
--- median: The median, in unit. NULL where summaries do not give it.
--- file_unit: The unit that the file wrote; the smallest, where it varies.
--- file_scale: How many of unit make one file_unit.
--- key: run, tool, kernel, section, label, metric, unit
CREATE OR REPLACE VIEW kernel_stats AS
SELECT * EXCLUDE (grid, block, nvtx) FROM _kernel_statistics('kernel');

--- One row is a metric of one kernel at one grid and block size.
--- key: run, tool, kernel, grid, block, section, label, metric, unit
CREATE OR REPLACE VIEW kernel_stats_by_grid AS
SELECT * EXCLUDE (nvtx) FROM _kernel_statistics('grid');

--- One row is a metric of one kernel within one NVTX range.
--- key: run, tool, kernel, nvtx, section, label, metric, unit
CREATE OR REPLACE VIEW kernel_stats_by_nvtx AS
SELECT * EXCLUDE (grid, block) FROM _kernel_statistics('nvtx');
