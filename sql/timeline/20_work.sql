-- What each call does, and the roofs of its GPU.

-- One row is a roof of a GPU in a trace: a precision with its peak in FLOP/s, or memory with its peak in byte/s.
-- An entry with the model's very name wins, and then the latest. A model such as MI250X/MI250 names two GPUs, which
-- only their compute units tell apart.
CREATE OR REPLACE MACRO _gpu_roofs(runs_) AS TABLE
WITH models AS (
    SELECT file_id, device, model, compute_units AS own_units, contains(model, '/') AS names_two,
           model LIKE '% MIG %' AS is_instance
    FROM _trace_gpus(runs_)
), entries AS (
    SELECT file_id, device, lower(model) = lower(h.name) AS is_named, h.rowid AS age,
           CASE WHEN is_named AND is_instance THEN 1
                WHEN is_instance OR own_units <= compute_units / 2 THEN own_units / compute_units ELSE 1 END AS part,
           unnest(['fp64', 'fp32', 'tf32', 'fp16', 'fp8', 'memory']) AS roof,
           unnest([fp64_tflops, fp32_tflops, tf32_tflops, fp16_tflops, fp8_tflops, memory_gb_per_s / 1e3]) AS tera
    FROM models JOIN hardware h ON lower(model) = lower(h.name) OR regexp_matches(model, nullif(model_pattern, ''), 'i')
    WHERE NOT names_two OR compute_units IS NULL OR own_units = compute_units
)
SELECT file_id, device, roof, nullif(tera * part * 1e12, 0) AS peak FROM entries WHERE tera IS NOT NULL
-- One entry gives all the peaks of arithmetic. That of memory may come from another.
QUALIFY rank() OVER (PARTITION BY file_id, device, roof = 'memory' ORDER BY is_named DESC, age DESC) = 1;

-- The roof that a product is held against. Only the kernel's name shows that 32-bit inputs were multiplied as TF32.
CREATE OR REPLACE MACRO _product_roof(input_type_, kernel_) AS CASE
    WHEN input_type_ = 'double' THEN 'fp64'
    WHEN input_type_ = 'float' AND regexp_matches(kernel_, '(?i:tf32|xf32|tensorop_s1688)|_S_MX_') THEN 'tf32'
    WHEN input_type_ = 'float' THEN 'fp32'
    WHEN input_type_ IN ('c10::Half', 'c10::BFloat16') THEN 'fp16'
    WHEN input_type_ LIKE 'c10::Float8%' THEN 'fp8' END;

-- Adds each activity's kind from operator_kinds as category, and its call's FLOP. activities_ has the rows of
-- _attributed_activities. Of a call's activities, which take call_ns, only the longest kernel has is_call and the flop.
-- The time of work that has FLOP is counted_ns where shapes explain them, and else uncounted_ns.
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
           CASE WHEN position IS NULL THEN end_ns - start_ns ELSE sum(end_ns - start_ns) OVER own END::BIGINT
               AS call_ns,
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

-- Adds moved_bytes to those rows of _with_flop that stand for their call, and the roof of their FLOP. A copy from or to
-- the host moves them over a link, which is no roof of the GPU.
CREATE OR REPLACE MACRO _with_bytes(counted_) AS TABLE
WITH detailed AS MATERIALIZED (
    SELECT *, CASE WHEN is_call AND kind IN ('compute', 'memset') AND shapes IS NOT NULL
                   THEN hash(operator, shapes, types, arguments, strides, reduced_axes, name) END AS signature
    FROM query_table(counted_)
    LEFT JOIN (SELECT file_id, position, strides, reduced_axes FROM _operator_details) USING (file_id, position)
), signatures AS (
    SELECT DISTINCT ON (signature) signature, operator, shapes, types, arguments, strides, reduced_axes, name, flop,
                                   input_type
    FROM detailed WHERE signature IS NOT NULL
), sized AS (
    SELECT signature, call_bytes, CASE WHEN flop IS NOT NULL THEN _product_roof(input_type, name) END AS roof
    FROM _operator_bytes('signatures')
)
SELECT * EXCLUDE (signature, call_bytes, strides, reduced_axes),
       kind = 'copy' AND NOT contains(name, 'DtoD') AS is_link,
       CASE WHEN kind <> 'copy' THEN call_bytes WHEN NOT is_call THEN NULL WHEN is_link THEN bytes ELSE 2 * bytes END
           AS moved_bytes
FROM detailed LEFT JOIN sized USING (signature);
