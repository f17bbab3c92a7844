-- GPU time and FLOP by operator, and a step's share of its GPU's peak.

-- One row is a name in names_ that operator_kinds knows, with its kind.
CREATE OR REPLACE MACRO _kinds_of(names_) AS TABLE
SELECT name, arg_min(kind, (priority, -length(pattern), pattern)) AS known_kind
FROM (SELECT name, lower(name) AS lowered FROM query_table(names_))
JOIN operator_kinds ON lowered GLOB lower(pattern) GROUP BY name;

-- Adds each activity's kind from operator_kinds as category, and its call's FLOP. activities_ has the rows of
-- _attributed_activities. Of a call's activities, only the longest kernel has is_call and the flop.
CREATE OR REPLACE MACRO _with_flop(activities_) AS TABLE
WITH launches AS MATERIALIZED (
    FROM query_table(activities_)
), all_names AS (
    SELECT name FROM launches UNION SELECT operator FROM launches
), kinds AS MATERIALIZED (
    FROM _kinds_of('all_names')
), calls AS (
    SELECT *, position IS NULL OR row_number() OVER (own ORDER BY kind <> 'compute', start_ns - end_ns, start_ns) = 1
                  AS is_call,
           bool_or(kind = 'compute') OVER own AS computes
    FROM launches WINDOW own AS (PARTITION BY file_id, position)
)
SELECT a.*, input_type, CASE WHEN is_call AND computes THEN call_flop END AS flop,
       CASE WHEN a.kind = 'communication' THEN a.kind
            ELSE coalesce(by_operator.known_kind, CASE WHEN a.kind = 'copy' THEN a.kind END,
                          by_kernel.known_kind, 'other') END AS category,
       CASE WHEN call_flop IS NULL AND category IN ('matrix product', 'convolution', 'attention')
            THEN end_ns - start_ns ELSE 0 END AS uncounted_ns
FROM calls a
LEFT JOIN kinds by_operator ON by_operator.name = a.operator LEFT JOIN kinds by_kernel ON by_kernel.name = a.name
LEFT JOIN _operator_flop('launches') f ON f.operator = a.operator AND f.shapes = a.shapes
      AND f.types IS NOT DISTINCT FROM a.types AND f.arguments IS NOT DISTINCT FROM a.arguments;

-- by_ is operator, shapes, annotation or kind. The columns that it does not group by are NULL, other than kind.
CREATE OR REPLACE MACRO _operator_groups(runs_, by_, step_) AS TABLE
WITH annotated AS (
    SELECT file_id, kind, name, start_ns, end_ns, position, operator, shapes, types, arguments, annotation
    FROM _attributed_activities(runs_, step_)
), by_name AS (
    SELECT run, name, category, CASE WHEN by_ IN ('operator', 'shapes') THEN operator END AS operator,
           CASE WHEN by_ = 'shapes' THEN shapes END AS shapes,
           CASE WHEN by_ = 'annotation' THEN annotation END AS annotation,
           count(*) FILTER (is_call) AS calls, count(*) AS launches, sum(end_ns - start_ns) AS total_ns,
           sum(flop) AS flop, sum(uncounted_ns) AS uncounted_ns
    FROM _with_flop('annotated') JOIN _traces(runs_) USING (file_id) GROUP BY ALL
), keyed AS (
    SELECT *, CASE WHEN by_ IN ('operator', 'shapes') AND operator IS NULL THEN _kernel_stem(name) END AS kernel,
           CASE WHEN by_ = 'kind' THEN category END AS own_kind,
           sum(total_ns) OVER (PARTITION BY run, operator, kernel, shapes, annotation, category) AS category_ns
    FROM by_name
), totals AS (
    SELECT run, operator, kernel, shapes, annotation, arg_max(category, (category_ns, category)) AS kind,
           sum(calls)::BIGINT AS calls, sum(launches)::BIGINT AS launches, sum(total_ns) / 1e9 AS gpu_s,
           sum(flop) AS flop, sum(uncounted_ns) / 1e9 AS uncounted_s
    FROM keyed GROUP BY run, operator, kernel, shapes, annotation, own_kind
)
SELECT * EXCLUDE (flop, uncounted_s), gpu_s / nullif(sum(gpu_s) OVER (PARTITION BY run), 0) AS share, flop,
       flop / nullif(gpu_s - uncounted_s, 0) AS flop_per_s, uncounted_s
FROM totals;

--- One row is an operator at one set of input shapes, with the GPU work that it launched itself, on all the run's GPUs.
--- operator: The innermost operator around the launches. NULL where there is none.
--- kernel: Where there is no operator, the kernel's short name.
--- shapes: The sizes of its inputs as a JSON list, where they were recorded.
--- kind: The kind in operator_kinds that most of its time has, or other.
--- calls: How many of its calls launched work. With no operator, each launch is a call.
--- launches: How many kernels, copies and memsets they launched.
--- gpu_s: The sum of their durations, s. Work that overlaps counts in full.
--- share: Its share of that sum over the run.
--- flop: The floating-point operations of its matrix products, convolutions and attention, from their shapes.
--- flop_per_s: flop over gpu_s less uncounted_s, FLOP/s.
--- uncounted_s: The time of work of those three kinds whose FLOP are not known, s.
--- key: run, operator, kernel, shapes
CREATE OR REPLACE VIEW operator_times AS
SELECT * EXCLUDE (annotation) FROM _operator_groups(NULL::VARCHAR[], 'shapes', _asked_step(NULL));

--- One row is a run's GPU work with one operator, shapes, annotation or kind, whichever grouped_by says. The columns
--- are those of operator_times and annotation. of_runs is a run or a list of runs, and step is as --step.
CREATE OR REPLACE MACRO timeline_operators(of_runs, grouped_by := 'operator', step := NULL) AS TABLE
FROM _operator_groups(_as_list(of_runs), grouped_by, _asked_step(step))
WHERE CASE WHEN grouped_by IN ('operator', 'shapes', 'annotation', 'kind') THEN true
           ELSE error('grouped_by is operator, shapes, annotation or kind') END;

-- One row is a GPU in a trace, with its peaks. An entry with the model's very name wins, and then the latest.
CREATE OR REPLACE MACRO _gpu_peaks(runs_) AS TABLE
SELECT file_id, device, fp64_tflops, fp32_tflops, tf32_tflops, fp16_tflops, fp8_tflops
FROM _trace_gpus(runs_)
JOIN hardware h ON lower(model) = lower(h.name) OR regexp_matches(model, nullif(model_pattern, ''), 'i')
-- A MIG instance has only a part of its GPU.
WHERE coalesce(fp64_tflops, fp32_tflops, tf32_tflops, fp16_tflops, fp8_tflops) IS NOT NULL
  AND (model NOT LIKE '% MIG %' OR lower(model) = lower(h.name))
QUALIFY row_number() OVER (PARTITION BY file_id, device ORDER BY lower(model) = lower(h.name) DESC, h.rowid DESC) = 1;

-- One row is a step on a GPU. ideal_s is how long its FLOP would take at the peaks of their precisions.
CREATE OR REPLACE MACRO _step_flop(runs_, step_) AS TABLE
WITH launched_work AS (
    SELECT file_id, device, step, kind, name, start_ns, end_ns, position, operator, shapes, types, arguments
    FROM _attributed_activities(runs_, step_)
), rated AS (
    SELECT *, CASE WHEN flop IS NULL THEN NULL
                   WHEN input_type = 'double' THEN fp64_tflops
                   -- Only the kernel's name shows that 32-bit inputs were multiplied as TF32.
                   WHEN input_type = 'float' AND regexp_matches(name, '(?i)tf32|xf32|tensorop_s1688') THEN tf32_tflops
                   WHEN input_type = 'float' THEN fp32_tflops
                   WHEN input_type IN ('c10::Half', 'c10::BFloat16') THEN fp16_tflops
                   WHEN input_type LIKE 'c10::Float8%' THEN fp8_tflops END * 1e12 AS peak
    FROM _with_flop('launched_work') LEFT JOIN _gpu_peaks(runs_) USING (file_id, device)
)
SELECT run, path, device, step, sum(flop) AS flop, sum(uncounted_ns) / 1e9 AS uncounted_s,
       CASE WHEN count(flop) = count(*) FILTER (peak > 0) THEN sum(flop / peak) END AS ideal_s
FROM rated JOIN _traces(runs_) USING (file_id) GROUP BY run, path, device, step;

-- counted_runs_ are those of runs_ in which to look for FLOP.
CREATE OR REPLACE MACRO _timeline_step_rates(runs_, counted_runs_, step_) AS TABLE
SELECT * EXCLUDE (flop, ideal_s, uncounted_s), flop, flop / nullif(duration_s, 0) AS flop_per_s,
       ideal_s / nullif(duration_s, 0) AS peak_share, CASE WHEN flop IS NOT NULL THEN uncounted_s END AS uncounted_s
FROM _timeline_steps(runs_, step_) LEFT JOIN _step_flop(counted_runs_, step_) USING (run, path, device, step);

--- One row is a step on a GPU, as in timeline_steps, with the FLOP of the work that was launched in it.
--- flop: The floating-point operations of its matrix products, convolutions and attention, from their shapes.
--- flop_per_s: flop over the step's whole time, FLOP/s.
--- peak_share: The share of the step that those FLOP would take at the peaks in hardware, each at its own precision.
---   NULL where a peak is not known.
--- uncounted_s: The time of work of those three kinds that flop leaves out, as its FLOP are not known, s.
--- key: run, path, device, step
CREATE OR REPLACE VIEW timeline_step_rates AS
FROM _timeline_step_rates(NULL::VARCHAR[], NULL::VARCHAR[], _asked_step(NULL));
