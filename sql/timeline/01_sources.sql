-- What traces hold. runs_ is a list of runs, or NULL for all, and a parameter in query_table() names an earlier step.
-- step_ is a pattern for the ranges that are steps, or NULL for the one that each trace was read with. Where a derived
-- table depends on the steps, a macro beside it gives its stored rows, or derives them for such another pattern.

-- The step_ of a public view or macro.
CREATE OR REPLACE MACRO _asked_step(given_) AS coalesce(given_::VARCHAR, getvariable('timeline_step')::VARCHAR);

-- A CSV export gives way to the same tool's database in its run, which holds the same work and more.
CREATE OR REPLACE MACRO _traces(runs_) AS TABLE
SELECT run, path, file_id, tool, step_pattern
FROM _files JOIN _timeline_files USING (file_id) WHERE _among(run, runs_)
QUALIFY (family = 'timeline') = bool_or(family = 'timeline') OVER (PARTITION BY run, tool);

-- One row is a GPU in a trace. gpu is what people call it, and is the same in all traces of that GPU, which cycle
-- counts. A trace begins at origin_ns. Public views count from there, as a double cannot hold a clock's nanoseconds.
-- What the profiler could not time stands at its clock's zero, and so before the origin.
CREATE OR REPLACE MACRO _derive_traced_gpus(runs_) AS TABLE
WITH traces AS MATERIALIZED (
    FROM _traces(runs_)
), hosts AS MATERIALIZED (
    SELECT file_id, min(start_ns) AS first_range_ns, min(start_ns) FILTER (kind = 'call') AS first_call_ns,
           min(thread) AS main_thread
    FROM _host_ranges SEMI JOIN traces USING (file_id) WHERE end_ns > start_ns GROUP BY file_id
), extents AS (
    -- Work from before the trace may precede its first call, but not by a minute.
    SELECT file_id, device, arg_max(end_ns, start_ns) AS last_ns,
           min(start_ns) FILTER (end_ns > start_ns AND coalesce(first_call_ns - start_ns < 60e9, true)) AS first_ns
    FROM _gpu_activities SEMI JOIN traces USING (file_id) LEFT JOIN hosts USING (file_id) GROUP BY file_id, device
), keyed AS (
    -- Traces are of one GPU where they have its rank, or else the same thread or a name that differs only in its last
    -- number.
    SELECT *, coalesce(min(least(first_range_ns, first_ns)) OVER (PARTITION BY file_id), 0) AS origin_ns,
           hash(run, tool, device, model, rank, CASE WHEN rank IS NULL THEN main_thread END) AS program,
           hash(run, tool, device, model, rank, regexp_replace(path, '\d+(\D*)$', '\1')) AS worker
    FROM traces JOIN _timeline_gpus USING (file_id) JOIN extents USING (file_id, device)
    LEFT JOIN hosts USING (file_id) LEFT JOIN _gpu_details USING (file_id, device)
), ordered AS (
    -- That is unless they ran at the same time, which only PyTorch's clock can show against a rank.
    SELECT *, first_ns < lag(last_ns) OVER (PARTITION BY program ORDER BY first_ns, path)
                  AND (tool = 'pytorch' OR rank IS NULL) AS meets_program,
           first_ns < lag(last_ns) OVER (PARTITION BY worker ORDER BY first_ns, path) AS meets_worker
    FROM keyed
), owned AS (
    -- owner is the first trace of that GPU. meets_program is NULL for a program's first trace.
    SELECT *, CASE WHEN NOT bool_or(meets_program) OVER of_program THEN min(path) OVER of_program
                   WHEN bool_or(meets_worker) OVER of_worker IS NOT true THEN min(path) OVER of_worker
                   ELSE path END AS owner
    FROM ordered WINDOW of_program AS (PARTITION BY program), of_worker AS (PARTITION BY worker)
)
SELECT run, path, file_id, tool, device, model, compute_units, process, rank, origin_ns,
       max(world_size) OVER (PARTITION BY run) AS world_size,
       row_number() OVER (PARTITION BY run, owner, device ORDER BY first_ns, path) AS cycle,
       CASE WHEN rank IS NOT NULL AND count(DISTINCT (owner, device)) OVER (PARTITION BY run, rank) = 1
                THEN 'rank ' || rank
            WHEN count(DISTINCT owner) OVER (PARTITION BY run, device) = 1 THEN 'GPU ' || device
            WHEN count(DISTINCT owner) OVER (PARTITION BY run, device, parse_filename(owner)) = 1
                THEN parse_filename(owner) || ' GPU ' || device
            ELSE owner || ' GPU ' || device END AS gpu
FROM owned;

CREATE TABLE IF NOT EXISTS _traced_gpus AS FROM _derive_traced_gpus(NULL) LIMIT 0;

CREATE OR REPLACE MACRO _trace_gpus(runs_) AS TABLE FROM _traced_gpus WHERE _among(run, runs_);

-- One row is a trace. It is cheaper to plan than _traces.
CREATE OR REPLACE MACRO _trace_files(runs_) AS TABLE
SELECT DISTINCT run, path, file_id, origin_ns FROM _trace_gpus(runs_);

CREATE OR REPLACE MACRO _trace_ranges(runs_) AS TABLE
FROM _host_ranges SEMI JOIN _trace_gpus(runs_) USING (file_id);

CREATE OR REPLACE MACRO _trace_frames(runs_) AS TABLE
FROM _code_frames SEMI JOIN _trace_gpus(runs_) USING (file_id);

-- One row is an instant with a range of its thread that holds it. Both have file_id, process and thread, and an instant
-- has at_ns. Comparing all with all would take hours. So time is cut into cells of 2^12, 2^15, … ns, a range goes
-- into the one or two that it touches of the smallest size that it fits, and an instant looks into its cell of each
-- size.
CREATE OR REPLACE MACRO _ranges_holding(instants_, ranges_) AS TABLE
WITH sized AS NOT MATERIALIZED (
    SELECT *, 3 * ceil(log2(greatest(end_ns - start_ns, 4096)) / 3)::INTEGER AS bits FROM query_table(ranges_)
), cells AS (
    SELECT *, start_ns >> bits AS cell FROM sized
    UNION ALL
    SELECT *, end_ns >> bits AS cell FROM sized WHERE end_ns >> bits > start_ns >> bits
), looks AS (
    SELECT *, at_ns >> bits AS cell
    FROM query_table(instants_) JOIN (SELECT DISTINCT file_id, bits FROM sized) USING (file_id)
)
SELECT * EXCLUDE (bits, cell) FROM looks JOIN cells USING (file_id, process, thread, bits, cell)
WHERE at_ns >= start_ns AND at_ns < end_ns;
