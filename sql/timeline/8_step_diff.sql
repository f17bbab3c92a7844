-- The change in a step's time, as parts that add up to it. pieces_ has the rows of _step_pieces.

-- PyTorch launches every collective from one operator, whose name says nothing.
CREATE OR REPLACE MACRO _named_operator(operator_, collective_) AS
CASE WHEN operator_ = 'record_param_comms' THEN collective_ ELSE operator_ END;

-- Adds exposed_ns to each piece that communicates or copies: how long nothing that comes before it in the split ran.
CREATE OR REPLACE MACRO _with_exposure(pieces_) AS TABLE
WITH stretches AS (
    -- What a piece is the first to cover ends where it ends, and overlaps no other such stretch.
    SELECT file_id, device, unnest(['communication', 'copy']) AS hides, unnest([compute_ns, kernels_ns]) AS length_ns,
           least(end_ns, to_ns) - length_ns AS at_ns
    FROM query_table(pieces_)
), cover AS MATERIALIZED (
    SELECT *, sum(length_ns) OVER (PARTITION BY file_id, device, hides ORDER BY at_ns) - length_ns AS earlier_ns
    FROM stretches WHERE length_ns > 0
), clipped AS (
    SELECT *, greatest(start_ns, from_ns) AS low, least(end_ns, to_ns) AS high
    FROM query_table(pieces_) WHERE kind IN ('communication', 'copy')
)
SELECT p.*, high - low
            - coalesce(h.earlier_ns + least(high, h.at_ns + h.length_ns) - h.at_ns, 0)
            + coalesce(l.earlier_ns + least(low, l.at_ns + l.length_ns) - l.at_ns, 0) AS exposed_ns
FROM clipped p
ASOF LEFT JOIN cover l ON p.file_id = l.file_id AND p.device = l.device AND p.kind = l.hides AND low >= l.at_ns
ASOF LEFT JOIN cover h ON p.file_id = h.file_id AND p.device = h.device AND p.kind = h.hides AND high >= h.at_ns;

-- One row is a piece, with its share of its step's time. Those that are exposed together share that time.
CREATE OR REPLACE MACRO _busy_shares(pieces_) AS TABLE
WITH totals AS (
    SELECT file_id, device, step, sum(kernels_ns - compute_ns) AS communication_ns, sum(busy_ns - kernels_ns) AS copy_ns
    FROM query_table(pieces_) GROUP BY file_id, device, step
)
SELECT * REPLACE ('operator' AS kind), compute_ns::DOUBLE AS share_ns
FROM query_table(pieces_) WHERE kind IN ('compute', 'memset')
UNION ALL BY NAME
SELECT *, CASE kind WHEN 'copy' THEN copy_ns ELSE communication_ns END
          * (exposed_ns / greatest(sum(exposed_ns) OVER (PARTITION BY file_id, device, step, kind), 1)) AS share_ns
FROM _with_exposure(pieces_) JOIN totals USING (file_id, device, step);

-- One row is a part of a trace's steps, summed over them and its GPUs. The row with no kind counts those steps.
CREATE OR REPLACE MACRO _step_parts(runs_, step_) AS TABLE
WITH work AS MATERIALIZED (
    SELECT file_id, device, process, correlation, stream, kind, name, start_ns, end_ns, step, step_start_ns, position,
           _named_operator(operator, collective) AS operator
    FROM _attributed_activities(runs_, step_)
), work_windows AS MATERIALIZED (
    FROM _step_windows('work')
), pieces AS MATERIALIZED (
    FROM _step_pieces('work', 'work_windows')
), short_names AS (
    SELECT name, _kernel_stem(name) AS kernel FROM (SELECT DISTINCT name FROM work)
), step_gaps AS (
    -- Unlike timeline_gaps, these include the wait with which the first step opens.
    SELECT file_id, device, process, correlation, greatest(busy_until, from_ns) AS start_ns, p.start_ns AS end_ns
    FROM pieces p WHERE p.start_ns > greatest(busy_until, from_ns)
), caused_gaps AS MATERIALIZED (
    FROM _with_causes('step_gaps', runs_, step_)
)
SELECT file_id, kind, coalesce(operator, kernel) AS part, sum(share_ns) AS total_ns,
       -- With no operator, each launch is a call.
       count(DISTINCT (device, position)) FILTER (operator IS NOT NULL)
       + count(DISTINCT (device, stream, start_ns)) FILTER (operator IS NULL) AS calls,
       list(DISTINCT kernel) AS kernels
FROM _busy_shares('pieces') JOIN short_names USING (name) GROUP BY file_id, kind, part
UNION ALL BY NAME
SELECT file_id, 'idle' AS kind, coalesce(CASE WHEN cause = 'host work' THEN host_range END, cause) AS part,
       sum(end_ns - start_ns)::DOUBLE AS total_ns
FROM _with_host_ranges('caused_gaps', runs_) GROUP BY file_id, part
UNION ALL BY NAME
SELECT file_id, count(DISTINCT (device, step)) AS steps FROM pieces GROUP BY file_id;

--- One row is a part of a step, costliest change first. Times are means per step and GPU, and add up to the mean of
--- timeline_steps. Each side is a run or a list of runs, and step is as --step. There are no rows unless both sides
--- have work in steps.
--- kind: operator (time spent computing), communication or copy (as far as they are exposed), or idle.
--- part: The operator, or the kernel where there is none. For idle time, the host's range where the cause is host
---   work, and else the cause.
--- base_s: Its time in the base, s.
--- new_s: Its time in the new run, s.
--- change_s: The difference, s.
--- base_calls: Its calls per step and GPU in the base. NULL for idle time.
--- new_calls: The same in the new run.
--- more_calls_s: The change that the number of calls would make at the base's time per call, s. For a new part, all.
--- slower_calls_s: The rest of the change, which the time per call makes, s.
--- kernels_gone: The short names of the kernels that it launched only in the base.
--- kernels_new: Those that it launched only in the new run.
CREATE OR REPLACE MACRO timeline_diff(base_runs, new_runs, step := NULL) AS TABLE
WITH sides AS (
    SELECT file_id, false AS is_new FROM _traces(_as_list(base_runs))
    UNION ALL
    SELECT file_id, true FROM _traces(_as_list(new_runs))
), parts AS MATERIALIZED (
    FROM _step_parts(list_concat(_as_list(base_runs), _as_list(new_runs)), _asked_step(step))
    JOIN sides USING (file_id)
), counts AS (
    SELECT sum(steps) FILTER (NOT is_new) AS base_steps, sum(steps) FILTER (is_new) AS new_steps FROM parts
), paired AS (
    SELECT kind, part,
           coalesce(fsum(total_ns) FILTER (NOT is_new), 0) / base_steps / 1e9 AS base_s,
           coalesce(fsum(total_ns) FILTER (is_new), 0) / new_steps / 1e9 AS new_s,
           CASE WHEN kind <> 'idle' THEN coalesce(sum(calls) FILTER (NOT is_new), 0) / base_steps END AS base_calls,
           CASE WHEN kind <> 'idle' THEN coalesce(sum(calls) FILTER (is_new), 0) / new_steps END AS new_calls,
           list_sort(list_distinct(coalesce(flatten(list(kernels) FILTER (NOT is_new)), []))) AS base_kernels,
           list_sort(list_distinct(coalesce(flatten(list(kernels) FILTER (is_new)), []))) AS new_kernels
    FROM parts, counts WHERE kind IS NOT NULL AND base_steps > 0 AND new_steps > 0
    GROUP BY kind, part, base_steps, new_steps
)
SELECT kind, part, base_s, new_s, new_s - base_s AS change_s, base_calls, new_calls,
       CASE WHEN base_calls = 0 THEN new_s ELSE base_s * (new_calls / base_calls - 1) END AS more_calls_s,
       change_s - more_calls_s AS slower_calls_s,
       list_filter(base_kernels, lambda kernel_: NOT list_contains(new_kernels, kernel_)) AS kernels_gone,
       list_filter(new_kernels, lambda kernel_: NOT list_contains(base_kernels, kernel_)) AS kernels_new
FROM paired ORDER BY round(change_s, 12) DESC, kind, part;
