-- Which launches are held against which, and what they measured. A parameter in query_table() names an earlier step.

-- One row is a shape of a kernel on one side. base_only_ and new_only_ list the kernels to take, or are NULL.
-- name is what it is matched by: its renamed full name, or else its bare name, or else being the only kernel.
CREATE OR REPLACE MACRO _named_shapes(base_, new_, renames_, base_only_, new_only_) AS TABLE
WITH sides AS (
    SELECT *, false AS is_new, _renamed(kernel, renames_) AS full_name, _kernel_subject(s) AS subject
    FROM _kernel_sources s WHERE _among(run, base_) AND _among(kernel, base_only_)
    UNION ALL
    SELECT *, true, kernel, _kernel_subject(s)
    FROM _kernel_sources s WHERE _among(run, new_) AND _among(kernel, new_only_)
), kernels AS (
    SELECT *, count(*) OVER (PARTITION BY tool, full_name) = 2 AS has_namesake, _kernel_stem(full_name) AS stem,
           count(*) OVER (PARTITION BY tool, is_new) = 1 AND count(*) OVER (PARTITION BY tool) = 2 AS is_lone
    FROM (SELECT DISTINCT is_new, tool, full_name FROM sides)
), names AS (
    SELECT is_new, tool, full_name,
           CASE WHEN is_lone THEN '' WHEN has_namesake THEN full_name
                WHEN count(*) OVER same_stem = 2 AND sum(is_new::INT) OVER same_stem = 1 THEN stem
                ELSE full_name END AS name
    FROM kernels WINDOW same_stem AS (PARTITION BY tool, stem, has_namesake)
)
FROM sides JOIN names USING (is_new, tool, full_name) JOIN _kernel_names USING (run, kernel);

-- Adds the pair that each shape belongs to. A grid and block size that both sides ran is a pair of its own, and the
-- kernel's other sizes are pooled. Counters from a file with no times may spell sizes otherwise, and join every pair.
CREATE OR REPLACE MACRO _pair_members(shapes_) AS TABLE
WITH timed AS (
    SELECT *, count(DISTINCT is_new) OVER (PARTITION BY tool, name, gpu_model, grid, block) = 2 AS is_on_both
    FROM query_table(shapes_) WHERE counts_time
), paired AS (
    SELECT *, CASE WHEN is_on_both THEN hash(tool, name, gpu_model, grid, block) ELSE hash(tool, name) END AS pair
    FROM timed QUALIFY count(DISTINCT is_new) OVER (PARTITION BY pair) = 2
)
FROM paired
UNION ALL BY NAME
SELECT s.*, pair FROM query_table(shapes_) s JOIN (SELECT DISTINCT tool, name, pair FROM paired) USING (tool, name)
WHERE NOT counts_time;

-- One row is a pair, with what it is called and its launches on each side.
CREATE OR REPLACE MACRO _pair_names(members_) AS TABLE
WITH sides AS (
    SELECT pair, is_new, min(tool) AS tool, min(kernel) AS kernel, min(short_name) AS short_name,
           list_distinct(list(subject) || list(_kernel_of(subject))) AS subjects,
           sum(launches)::BIGINT AS launches,
           CASE WHEN min(grid) = max(grid) THEN min(grid) END AS grid,
           CASE WHEN min(block) = max(block) THEN min(block) END AS block,
           weighted_avg(_grid_size(grid)::DOUBLE * CASE WHEN tool = 'rocprof' THEN 1 ELSE _grid_size(block) END,
                        launches) AS threads
    FROM query_table(members_) WHERE counts_time AND launches IS NOT NULL GROUP BY pair, is_new
)
SELECT pair, b.tool, b.kernel, n.kernel AS new_kernel, b.short_name, n.short_name AS new_short_name, b.grid, b.block,
       n.grid AS new_grid, n.block AS new_block, b.launches, n.launches AS new_launches, n.subjects,
       b.threads, n.threads AS new_threads
FROM (FROM sides WHERE NOT is_new) b JOIN (FROM sides WHERE is_new) n USING (pair);

-- One row is a metric on one side of a pair, with its mean per launch. key is the same on either page of a profile.
CREATE OR REPLACE MACRO _pair_values(members_) AS TABLE
WITH readings AS (
    SELECT file_id, shape, series, 1 AS n, value, false AS is_resource FROM _kernel_values
    UNION ALL
    SELECT file_id, shape, series, n, mean, false FROM _kernel_summaries
    UNION ALL
    SELECT file_id, shape, series, 1, value, true FROM _kernel_resources
), sums AS (
    SELECT pair, is_new, counts_time, file_id, series, is_resource, sum(n) AS n, sum(n * value) AS total
    FROM readings JOIN query_table(members_) USING (file_id, shape) WHERE value IS NOT NULL GROUP BY ALL
)
SELECT pair, is_new, unit, coalesce(raw_name, concat_ws(chr(10), section, label, metric)) AS key,
       arg_min({'section': section, 'label': label, 'metric': metric}, (label, series)) AS printed,
       min(raw_name) AS raw_name, min(usual_label) AS usual_label, min(role) AS role, min(factor) AS factor,
       min(preference) AS preference, sum(total) / sum(n) AS value
FROM sums s JOIN _kernel_known_series USING (file_id, series)
WHERE _kernel_counts(s, role, is_resource) GROUP BY pair, is_new, unit, key;

-- One row is a rule of ncu's that fired on one side of a pair.
CREATE OR REPLACE MACRO _pair_rules(members_) AS TABLE
SELECT pair, is_new, rule, severity, scope, percent, description, file_id, launch
FROM _kernel_rules JOIN query_table(members_) USING (file_id, shape);
