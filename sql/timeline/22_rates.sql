-- A step's FLOP/s, and its share of its GPU's peak.

-- One row is a step on a GPU. ideal_s is how long its FLOP would take at the peaks of their precisions.
CREATE OR REPLACE MACRO _step_flop(runs_, step_) AS TABLE
WITH launched_work AS (
    SELECT file_id, device, step, kind, name, start_ns, end_ns, position, operator, shapes, types, arguments
    FROM _attributed_activities(runs_, step_)
), rated AS (
    SELECT *, CASE WHEN flop IS NOT NULL THEN _product_roof(input_type, name) END AS roof
    FROM _with_flop('launched_work')
)
SELECT run, path, device, step, sum(flop) AS flop, sum(uncounted_ns) / 1e9 AS uncounted_s,
       sum(counted_ns) / nullif(sum(counted_ns + uncounted_ns), 0) AS explained,
       CASE WHEN count(flop) = count(*) FILTER (peak > 0) THEN sum(flop / peak) END AS ideal_s
FROM rated LEFT JOIN _gpu_roofs(runs_) USING (file_id, device, roof) JOIN _trace_files(runs_) USING (file_id)
GROUP BY run, path, device, step;

-- One row is the roof of memory, or of a precision in which the runs have these operators.
CREATE OR REPLACE MACRO _used_roofs(runs_, operators_) AS TABLE
WITH kernels AS (
    SELECT DISTINCT types, name FROM _attributed_activities(runs_, NULL)
    WHERE kind = 'compute' AND list_contains(operators_, operator)
), used AS (
    SELECT _product_roof(_input_type(types), name) FROM kernels
)
SELECT roof, max(peak) AS peak FROM _gpu_roofs(runs_) WHERE roof = 'memory' OR roof IN (FROM used) GROUP BY roof;

-- counted_runs_ are those of runs_ in which to look for FLOP. A share above the peak shows that it is the wrong peak.
CREATE OR REPLACE MACRO _timeline_step_rates(runs_, counted_runs_, step_) AS TABLE
SELECT * EXCLUDE (flop, ideal_s, uncounted_s, explained, flaw, cycle, phase, tokens), flop,
       CASE WHEN _is_explained(explained) THEN flop / nullif(duration_s, 0) END AS flop_per_s,
       CASE WHEN _is_explained(explained) AND ideal_s <= 1.1 * duration_s THEN ideal_s / nullif(duration_s, 0) END
           AS peak_share,
       CASE WHEN flop IS NOT NULL THEN uncounted_s END AS uncounted_s, explained, flaw, cycle, phase, tokens
FROM _timeline_steps(runs_, step_) LEFT JOIN _step_flop(counted_runs_, step_) USING (run, path, device, step);

--- One row is a step on a GPU, as in timeline_steps, with the FLOP of the work that was launched in it.
--- duration_s: The step's time, s.
--- tokens: How many tokens the step took in or generated, where its name says it.
--- flop_per_s: flop over the step's whole time, FLOP/s. NULL where explained is under a half.
--- peak_share: The share of the step that those FLOP would take at the peaks in hardware, each at its own precision.
---   NULL where there is no flop_per_s, or a peak is not known.
--- explained: Of the time of its work that has FLOP, the share whose FLOP the shapes explain.
--- key: run, path, device, step
CREATE OR REPLACE VIEW timeline_step_rates AS
FROM _timeline_step_rates(NULL::VARCHAR[], NULL::VARCHAR[], _asked_step(NULL));
