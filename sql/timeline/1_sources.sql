-- What traces hold. runs_ is a list of runs, or NULL for all, and a parameter in query_table() names an earlier step.
-- step_ is a pattern for the ranges that are steps, or NULL for the one that each trace was read with.

-- The step_ of a public view or macro.
CREATE OR REPLACE MACRO _asked_step(given_) AS coalesce(given_::VARCHAR, getvariable('timeline_step')::VARCHAR);

-- A CSV export gives way to the same tool's database in its run, which holds the same work and more.
CREATE OR REPLACE MACRO _traces(runs_) AS TABLE
SELECT run, path, file_id, tool, step_pattern
FROM _files JOIN _timeline_files USING (file_id) WHERE _among(run, runs_)
QUALIFY (family = 'timeline') = bool_or(family = 'timeline') OVER (PARTITION BY run, tool);

-- One row is a GPU in a trace. gpu is what people call it: by its rank or number where that tells it from the others.
CREATE OR REPLACE MACRO _trace_gpus(runs_) AS TABLE
SELECT run, path, file_id, device, model, process, rank,
       CASE WHEN rank IS NOT NULL AND count(*) OVER (PARTITION BY run, rank) = 1 THEN 'rank ' || rank
            WHEN count(*) OVER (PARTITION BY run, device) = 1 THEN 'GPU ' || device
            ELSE parse_filename(path) || ' GPU ' || device END AS gpu
FROM _traces(runs_) JOIN _timeline_gpus USING (file_id);

CREATE OR REPLACE MACRO _trace_ranges(runs_) AS TABLE
FROM _host_ranges SEMI JOIN _traces(runs_) USING (file_id);

CREATE OR REPLACE MACRO _activity_kind(kind_, name_) AS CASE
    WHEN kind_ <> 'kernel' THEN kind_
    WHEN regexp_matches(name_, '^(void )?(?i:nccl|rccl|msccl)') THEN 'communication'
    ELSE 'compute' END;

CREATE OR REPLACE MACRO _trace_activities(runs_) AS TABLE
SELECT * REPLACE (_activity_kind(kind, name) AS kind) FROM _gpu_activities SEMI JOIN _traces(runs_) USING (file_id);

-- One row is a call that can launch work: its thread, and when it ran, from launch_ns to launched_ns. Where a runtime
-- call makes a driver call, both have the activity's correlation, and the outer one counts.
CREATE OR REPLACE MACRO _launch_calls(runs_) AS TABLE
SELECT file_id, process, correlation, any_value(thread) AS thread, min(start_ns) AS launch_ns,
       max(end_ns) AS launched_ns
FROM _trace_ranges(runs_) WHERE kind = 'call' AND correlation IS NOT NULL GROUP BY file_id, process, correlation;

-- When each trace begins. Public views count from there, as a double cannot hold a clock's nanoseconds.
CREATE OR REPLACE MACRO _trace_origins(runs_) AS TABLE
SELECT file_id, min(start_ns) AS origin_ns
FROM (SELECT file_id, start_ns FROM _trace_ranges(runs_)
      UNION ALL SELECT file_id, start_ns FROM _trace_activities(runs_))
GROUP BY file_id;

-- One row is an instant with a range of its process that holds it. Instants have file_id, process and at_ns.
-- Comparing all with all would take hours. So time is cut into cells of 2^12, 2^15, … ns, a range goes into the one or
-- two that it touches of the smallest size that it fits, and an instant looks into its cell of each size.
CREATE OR REPLACE MACRO _ranges_holding(instants_, ranges_) AS TABLE
WITH sized AS NOT MATERIALIZED (
    SELECT *, 3 * ceil(log2(greatest(end_ns - start_ns, 4096)) / 3)::INTEGER AS bits FROM query_table(ranges_)
), cells AS (
    SELECT *, start_ns >> bits AS cell FROM sized
    UNION ALL
    SELECT *, end_ns >> bits AS cell FROM sized WHERE end_ns >> bits > start_ns >> bits
), looks AS (
    SELECT *, at_ns >> bits AS cell
    FROM (SELECT DISTINCT file_id, process, at_ns FROM query_table(instants_) WHERE at_ns IS NOT NULL)
    JOIN (SELECT DISTINCT file_id, bits FROM sized) USING (file_id)
)
SELECT * EXCLUDE (bits, cell) FROM looks JOIN cells USING (file_id, process, bits, cell)
WHERE at_ns BETWEEN start_ns AND end_ns;
