-- GPU time and FLOP by operator.

-- Adds each activity's kind from operator_kinds as category, and its call's FLOP. activities_ has the rows of
-- _attributed_activities. Of a call's activities, only the longest kernel has is_call and the flop. The time of work
-- that has FLOP is counted_ns where shapes explain them, and else uncounted_ns.
CREATE OR REPLACE MACRO _with_flop(activities_) AS TABLE
WITH launches AS MATERIALIZED (
    FROM query_table(activities_)
), all_names AS MATERIALIZED (
    SELECT name FROM launches UNION SELECT operator FROM launches
), kinds AS MATERIALIZED (
    FROM _kinds_of('all_names') WHERE known_kind NOT IN ('communication', 'copy')
), sparse AS (
    -- A sparse product has the shapes of a dense one, and far less work.
    SELECT name, true AS is_sparse FROM all_names WHERE regexp_matches(name, '(?i)sparse|csrm[mv]|coom[mv]|spm[mv]')
), calls AS (
    SELECT *, position IS NULL OR row_number() OVER (own ORDER BY kind <> 'compute', start_ns - end_ns, start_ns) = 1
                  AS is_call,
           bool_or(kind = 'compute') OVER own AND bool_or(is_sparse) OVER own IS NULL AS follows_shapes
    FROM launches LEFT JOIN sparse USING (name) WINDOW own AS (PARTITION BY file_id, position)
)
SELECT a.*, input_type, CASE WHEN is_call AND follows_shapes THEN call_flop END AS flop,
       CASE WHEN a.kind IN ('communication', 'copy') THEN a.kind
            ELSE coalesce(by_operator.known_kind, by_kernel.known_kind, 'other') END AS category,
       CASE WHEN follows_shapes AND call_flop IS NOT NULL THEN end_ns - start_ns ELSE 0 END AS counted_ns,
       CASE WHEN counted_ns = 0 AND category IN ('matrix product', 'convolution', 'attention', 'mixture of experts')
            THEN end_ns - start_ns ELSE 0 END AS uncounted_ns
FROM calls a
LEFT JOIN kinds by_operator ON by_operator.name = a.operator LEFT JOIN kinds by_kernel ON by_kernel.name = a.name
LEFT JOIN _operator_flop('launches') f ON f.operator = a.operator AND f.shapes = a.shapes
      AND f.types IS NOT DISTINCT FROM a.types AND f.arguments IS NOT DISTINCT FROM a.arguments;

-- A rate is given only where shapes explain this share of the time of the work that has FLOP.
CREATE OR REPLACE MACRO _is_explained(share_) AS share_ >= 0.5;

-- by_ is operator, shapes, kernel, annotation or kind. The columns that it does not group by are NULL, other than kind.
-- With of_steps_, all work outside the steps is one row.
CREATE OR REPLACE MACRO _operator_groups(runs_, by_, of_steps_, step_) AS TABLE
WITH annotated AS (
    SELECT file_id, kind, name, start_ns, end_ns, position, operator, shapes, types, arguments, annotation,
           step IS NOT NULL OR (start_ns >= from_ns AND end_ns <= to_ns) AS in_steps
    FROM _attributed_activities(runs_, step_) JOIN _step_stretches(runs_, step_) USING (file_id, device)
), by_name AS (
    SELECT run, name, of_steps_ AND NOT in_steps AS is_outside,
           CASE WHEN is_outside THEN 'outside the steps' ELSE category END AS category,
           CASE WHEN by_ IN ('operator', 'shapes') AND NOT is_outside THEN operator END AS operator,
           CASE WHEN by_ = 'shapes' AND NOT is_outside THEN shapes END AS shapes,
           CASE WHEN by_ = 'annotation' AND NOT is_outside THEN annotation END AS annotation,
           count(*) FILTER (is_call OR by_ = 'kernel') AS calls, count(*) AS launches,
           sum(end_ns - start_ns) AS total_ns, sum(end_ns - start_ns) FILTER (in_steps) AS in_steps_ns,
           sum(flop) AS flop, sum(counted_ns) AS counted_ns, sum(uncounted_ns) AS uncounted_ns
    FROM _with_flop('annotated') JOIN _trace_files(runs_) USING (file_id) GROUP BY ALL
), keyed AS (
    SELECT *, CASE WHEN by_ IN ('operator', 'shapes', 'kernel') AND operator IS NULL AND NOT is_outside
                   THEN _kernel_stem(name) END AS kernel,
           CASE WHEN by_ = 'kind' OR is_outside THEN category END AS own_kind,
           sum(total_ns) OVER (PARTITION BY run, operator, kernel, shapes, annotation, category) AS category_ns
    FROM by_name
), totals AS (
    SELECT run, operator, kernel, shapes, annotation, arg_max(category, (category_ns, category)) AS kind,
           sum(calls)::BIGINT AS calls, sum(launches)::BIGINT AS launches, sum(total_ns) / 1e9 AS gpu_s,
           sum(flop) AS flop, sum(uncounted_ns) / 1e9 AS uncounted_s, sum(counted_ns) / 1e9 AS counted_s,
           sum(counted_ns) / nullif(sum(counted_ns + uncounted_ns), 0) AS explained,
           coalesce(sum(in_steps_ns), 0) / 1e9 AS in_steps_s
    FROM keyed GROUP BY run, operator, kernel, shapes, annotation, own_kind
)
SELECT run, operator, kernel, shapes, annotation, kind, calls, launches, gpu_s,
       gpu_s / nullif(sum(gpu_s) OVER (PARTITION BY run), 0) AS share, flop,
       CASE WHEN _is_explained(explained) THEN flop / nullif(gpu_s - uncounted_s, 0) END AS flop_per_s, uncounted_s,
       counted_s, explained, in_steps_s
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
--- key: run, operator, kernel, shapes
CREATE OR REPLACE VIEW operator_times AS
SELECT * EXCLUDE (annotation) FROM _operator_groups(NULL::VARCHAR[], 'shapes', false, _asked_step(NULL));

--- One row is the GPU work of a run's steps with one operator, shapes, kernel, annotation or kind, whichever grouped_by
--- says. All work before the first step and after the last is one more row, of the kind 'outside the steps'. The
--- columns are those of operator_times and annotation. of_runs is a run or a list of runs, and step is as --step.
CREATE OR REPLACE MACRO timeline_operators(of_runs, grouped_by := 'operator', step := NULL) AS TABLE
FROM _operator_groups(_as_list(of_runs), grouped_by, true, _asked_step(step))
WHERE CASE WHEN grouped_by IN ('operator', 'shapes', 'kernel', 'annotation', 'kind') THEN true
           ELSE error('grouped_by is operator, shapes, kernel, annotation or kind') END;
