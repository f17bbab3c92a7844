-- A step's FLOP/s, and its share of its GPU's peak.

-- One row is a GPU in a trace, with its peaks, of which it has the share part. An entry with the model's very name
-- wins, and then the latest. A model such as MI250X/MI250 names two GPUs, which only their compute units tell apart.
CREATE OR REPLACE MACRO _gpu_peaks(runs_) AS TABLE
WITH models AS (
    SELECT file_id, device, model, compute_units AS own_units, contains(model, '/') AS names_two,
           model LIKE '% MIG %' AS is_instance
    FROM _trace_gpus(runs_)
)
SELECT file_id, device, fp64_tflops, fp32_tflops, tf32_tflops, fp16_tflops, fp8_tflops,
       CASE WHEN lower(model) = lower(h.name) AND is_instance THEN 1
            WHEN is_instance OR own_units <= compute_units / 2 THEN own_units / compute_units ELSE 1 END AS part
FROM models JOIN hardware h ON lower(model) = lower(h.name) OR regexp_matches(model, nullif(model_pattern, ''), 'i')
WHERE coalesce(fp64_tflops, fp32_tflops, tf32_tflops, fp16_tflops, fp8_tflops) IS NOT NULL
  AND (NOT names_two OR compute_units IS NULL OR own_units = compute_units)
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
                   WHEN input_type = 'float' AND regexp_matches(name, '(?i:tf32|xf32|tensorop_s1688)|_S_MX_')
                       THEN tf32_tflops
                   WHEN input_type = 'float' THEN fp32_tflops
                   WHEN input_type IN ('c10::Half', 'c10::BFloat16') THEN fp16_tflops
                   WHEN input_type LIKE 'c10::Float8%' THEN fp8_tflops END * part * 1e12 AS peak
    FROM _with_flop('launched_work') LEFT JOIN _gpu_peaks(runs_) USING (file_id, device)
)
SELECT run, path, device, step, sum(flop) AS flop, sum(uncounted_ns) / 1e9 AS uncounted_s,
       sum(counted_ns) / nullif(sum(counted_ns + uncounted_ns), 0) AS explained,
       CASE WHEN count(flop) = count(*) FILTER (peak > 0) THEN sum(flop / peak) END AS ideal_s
FROM rated JOIN _trace_files(runs_) USING (file_id) GROUP BY run, path, device, step;

-- counted_runs_ are those of runs_ in which to look for FLOP. A share above the peak shows that it is the wrong peak.
CREATE OR REPLACE MACRO _timeline_step_rates(runs_, counted_runs_, step_) AS TABLE
SELECT * EXCLUDE (flop, ideal_s, uncounted_s, explained, flaw, cycle), flop,
       CASE WHEN _is_explained(explained) THEN flop / nullif(duration_s, 0) END AS flop_per_s,
       CASE WHEN _is_explained(explained) AND ideal_s <= 1.1 * duration_s THEN ideal_s / nullif(duration_s, 0) END
           AS peak_share,
       CASE WHEN flop IS NOT NULL THEN uncounted_s END AS uncounted_s, explained, flaw, cycle
FROM _timeline_steps(runs_, step_) LEFT JOIN _step_flop(counted_runs_, step_) USING (run, path, device, step);

--- One row is a step on a GPU, as in timeline_steps, with the FLOP of the work that was launched in it.
--- flop_per_s: flop over the step's whole time, FLOP/s. NULL where explained is under a half.
--- peak_share: The share of the step that those FLOP would take at the peaks in hardware, each at its own precision.
---   NULL where there is no flop_per_s, or a peak is not known.
--- explained: Of the time of its work that has FLOP, the share whose FLOP the shapes explain.
--- key: run, path, device, step
CREATE OR REPLACE VIEW timeline_step_rates AS
FROM _timeline_step_rates(NULL::VARCHAR[], NULL::VARCHAR[], _asked_step(NULL));
