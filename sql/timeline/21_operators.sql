-- GPU time, FLOP and bytes by operator.

-- A rate is given only where shapes explain this share of the time that it is for.
CREATE OR REPLACE MACRO _is_explained(share_) AS share_ >= 0.5;

-- One row is an activity, with what timeline_operators sums. For a call whose roofs are known, roof_ns is the least
-- that it could take, and is_computing says whether its arithmetic decides that.
CREATE OR REPLACE MACRO _rated_activities(runs_, by_, step_) AS TABLE
WITH unplaced AS (
    SELECT *, NULL::VARCHAR AS module, NULL::VARCHAR AS source_line, NULL::VARCHAR AS pass
    FROM _attributed_activities(runs_, step_)
), placed AS (
    FROM _placed_activities(runs_, step_)
), annotated AS (
    SELECT file_id, device, kind, name, start_ns, end_ns, bytes, position, operator, shapes, types, arguments,
           annotation, module, source_line, pass,
           step IS NOT NULL OR (start_ns >= from_ns AND end_ns <= to_ns) AS in_steps
    FROM query_table(CASE WHEN by_ IN ('module', 'line') THEN 'placed' ELSE 'unplaced' END)
    JOIN _step_stretches(runs_, step_) USING (file_id, device)
), counted AS (
    FROM _with_flop('annotated')
), roofs AS MATERIALIZED (
    FROM _gpu_roofs(runs_)
)
SELECT *, CASE WHEN moved_bytes IS NULL OR is_link THEN NULL WHEN flop IS NULL THEN false
               ELSE flop / peak > moved_bytes / bandwidth END AS is_computing,
       1e9 * CASE is_computing WHEN true THEN flop / peak WHEN false THEN moved_bytes / bandwidth END AS roof_ns
FROM _with_bytes('counted') LEFT JOIN roofs USING (file_id, device, roof)
LEFT JOIN (SELECT file_id, device, peak AS bandwidth FROM roofs WHERE roof = 'memory') USING (file_id, device);

-- by_ is operator, shapes, kernel, annotation, kind, module or line. The columns that it does not group by are NULL,
-- other than kind. With of_steps_, all work outside the steps is one row.
CREATE OR REPLACE MACRO _operator_groups(runs_, by_, of_steps_, step_) AS TABLE
WITH by_name AS (
    SELECT run, name, of_steps_ AND NOT in_steps AS is_outside,
           CASE WHEN is_outside THEN 'outside the steps' ELSE category END AS category,
           CASE WHEN by_ IN ('operator', 'shapes') AND NOT is_outside THEN operator END AS operator,
           CASE WHEN by_ = 'shapes' AND NOT is_outside THEN shapes END AS shapes,
           CASE WHEN by_ = 'annotation' AND NOT is_outside THEN annotation END AS annotation,
           CASE WHEN by_ = 'module' AND NOT is_outside THEN module END AS module,
           CASE WHEN by_ = 'line' AND NOT is_outside THEN source_line END AS source_line,
           count(*) FILTER (is_call OR by_ = 'kernel') AS calls, count(*) AS launches,
           sum(end_ns - start_ns) AS total_ns, sum(end_ns - start_ns) FILTER (in_steps) AS in_steps_ns,
           sum(end_ns - start_ns) FILTER (pass = 'backward') AS backward_ns,
           sum(flop) AS flop, sum(counted_ns) AS counted_ns, sum(uncounted_ns) AS uncounted_ns,
           sum(moved_bytes) AS bytes, sum(call_ns) FILTER (moved_bytes IS NOT NULL) AS sized_ns,
           sum(call_ns) FILTER (is_computing) AS computing_ns, sum(call_ns) FILTER (NOT is_computing) AS moving_ns,
           sum(roof_ns) AS roof_ns, sum(call_ns) FILTER (roof_ns IS NOT NULL) AS roofed_ns
    FROM _rated_activities(runs_, by_, step_) JOIN _trace_files(runs_) USING (file_id) GROUP BY ALL
), keyed AS (
    SELECT *, CASE WHEN by_ IN ('operator', 'shapes', 'kernel') AND operator IS NULL AND NOT is_outside
                   THEN _kernel_stem(name) END AS kernel,
           CASE WHEN by_ = 'kind' OR is_outside THEN category END AS own_kind,
           sum(total_ns) OVER (PARTITION BY run, operator, kernel, shapes, annotation, module, source_line, category)
               AS category_ns
    FROM by_name
), totals AS (
    SELECT run, operator, kernel, shapes, annotation, module, source_line,
           arg_max(category, (category_ns, category)) AS kind,
           sum(calls)::BIGINT AS calls, sum(launches)::BIGINT AS launches, sum(total_ns) / 1e9 AS gpu_s,
           sum(flop) AS flop, sum(uncounted_ns) / 1e9 AS uncounted_s, sum(counted_ns) / 1e9 AS counted_s,
           sum(counted_ns) / nullif(sum(counted_ns + uncounted_ns), 0) AS explained,
           coalesce(sum(in_steps_ns), 0) / 1e9 AS in_steps_s, sum(backward_ns) / 1e9 AS backward_s,
           TRY_CAST(sum(bytes) AS BIGINT) AS bytes,
           CASE WHEN _is_explained(sum(sized_ns) / sum(total_ns)) THEN 1e9 * sum(bytes) / nullif(sum(sized_ns), 0) END
               AS bytes_per_s,
           CASE WHEN _is_explained(sum(computing_ns) / sum(total_ns)) THEN 'compute'
                WHEN _is_explained(sum(moving_ns) / sum(total_ns)) THEN 'memory' END AS bound,
           fsum(roof_ns) / nullif(sum(roofed_ns), 0) AS roof_share
    FROM keyed GROUP BY run, operator, kernel, shapes, annotation, module, source_line, own_kind
)
SELECT run, operator, kernel, shapes, annotation, kind, calls, launches, gpu_s,
       gpu_s / nullif(sum(gpu_s) OVER (PARTITION BY run), 0) AS share, flop,
       CASE WHEN _is_explained(explained) THEN flop / nullif(gpu_s - uncounted_s, 0) END AS flop_per_s, uncounted_s,
       counted_s, explained, in_steps_s, bytes, bytes_per_s, bound,
       CASE WHEN bound IS NOT NULL AND roof_share <= 1 THEN roof_share END AS roof_share, module, source_line,
       backward_s
FROM totals;

--- One row is an operator at one set of input shapes, with the GPU work that it launched itself, on all the run's GPUs
--- and over the whole of its traces.
--- operator: The innermost operator around the launches. NULL where there is none.
--- kernel: Where there is no operator, the kernel's short name.
--- shapes: The sizes of its inputs as a JSON list, where they were recorded.
--- kind: The kind in operator_kinds that most of its time has, or other.
--- calls: How many of its calls launched work. With no operator, each launch is a call.
--- launches: How many kernels, copies and memsets they launched.
--- gpu_s: The sum of their durations, s. Work that overlaps counts in full.
--- share: Its share of that sum over the run.
--- flop: The floating-point operations of its matrix products, convolutions and attention, from their shapes.
--- flop_per_s: flop over gpu_s less uncounted_s, FLOP/s. NULL where explained is under a half.
--- uncounted_s: The time of work that has FLOP which shapes do not explain, s.
--- counted_s: The time of work whose FLOP they do explain, s.
--- explained: The share of counted_s in the sum of those two.
--- in_steps_s: The part of gpu_s that lies in the steps, s.
--- bytes: What all its calls move, if each reads its inputs once and writes its outputs once, byte.
--- bytes_per_s: bytes over the time of those calls, byte/s. NULL where they take under half of gpu_s.
--- bound: compute or memory, whichever takes longer at the peaks in hardware. An operator with no FLOP is bound by
---   memory. NULL for a copy from or to the host.
--- roof_share: The share of that peak that it reaches. NULL above 1, where a cache served it or the peak is wrong.
--- key: run, operator, kernel, shapes
CREATE OR REPLACE VIEW operator_times AS
SELECT * EXCLUDE (annotation, module, source_line, backward_s)
FROM _operator_groups(NULL::VARCHAR[], 'shapes', false, _asked_step(NULL));

--- One row is the GPU work of a run's steps with one operator, shapes, kernel, annotation, kind, module or line,
--- whichever grouped_by says. All work before the first step and after the last is one more row, of the kind 'outside
--- the steps'. The columns are those of operator_times, with annotation, module and source_line as in gpu_activities.
--- of_runs is a run or a list of runs, and step is as --step.
--- backward_s: By module or line, the part of gpu_s that is in the backward pass, s.
CREATE OR REPLACE MACRO timeline_operators(of_runs, grouped_by := 'operator', step := NULL) AS TABLE
FROM _operator_groups(_as_list(of_runs), grouped_by, true, _asked_step(step))
WHERE CASE WHEN grouped_by IN ('operator', 'shapes', 'kernel', 'annotation', 'kind', 'module', 'line') THEN true
           ELSE error('grouped_by is operator, shapes, kernel, annotation, kind, module or line') END;
