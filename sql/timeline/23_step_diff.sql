-- The change in a step's time, as parts that add up to it.

-- PyTorch launches every collective from one operator, whose name says nothing.
CREATE OR REPLACE MACRO _named_operator(operator_, collective_) AS
CASE WHEN operator_ = 'record_param_comms' THEN collective_ ELSE operator_ END;

-- One row is a part of a trace's steps of one phase, summed over these windows.
CREATE OR REPLACE MACRO _step_parts(windows_, runs_, by_, step_) AS TABLE
WITH unplaced AS (
    SELECT *, NULL::VARCHAR AS module FROM _attributed_activities(runs_, step_)
), placed AS (
    SELECT * REPLACE (coalesce(module, 'outside modules') AS module) FROM _placed_activities(runs_, step_)
), work AS MATERIALIZED (
    SELECT file_id, device, stream, kind, name, start_ns, end_ns, position, module,
           CASE WHEN by_ <> 'kernel' THEN _named_operator(operator, collective) END AS operator
    FROM query_table(CASE WHEN by_ = 'module' THEN 'placed' ELSE 'unplaced' END)
), phases AS MATERIALIZED (
    SELECT file_id, device, place, phase FROM query_table(windows_)
), covered AS (
    FROM _with_cover('work')
), pieces AS MATERIALIZED (
    FROM _step_pieces('covered', windows_)
), short_names AS MATERIALIZED (
    SELECT name, _kernel_stem(name) AS kernel FROM (SELECT DISTINCT name FROM work)
), replayed AS (
    -- Where one run has no operator for a kernel, as in a graph's replay, only the kernel can be matched.
    SELECT DISTINCT kernel, true AS is_replayed
    FROM pieces JOIN short_names USING (name) JOIN _trace_files(runs_) USING (file_id) GROUP BY run, kernel
    HAVING 2 * count(operator) < count(*)
), matched AS (
    SELECT * REPLACE (CASE WHEN is_replayed IS NULL THEN operator END AS operator)
    FROM _busy_shares('pieces') JOIN short_names USING (name) LEFT JOIN replayed USING (kernel)
), gaps AS MATERIALIZED (
    FROM _gaps(runs_, step_) SEMI JOIN query_table(windows_) USING (file_id, device, place)
), worked AS (
    FROM gaps WHERE host_cause = 'host work'
)
SELECT file_id, phase, kind, coalesce(module, operator, kernel) AS part, sum(share_ns) AS total_ns,
       -- With no operator, each launch is a call.
       count(DISTINCT (device, position)) FILTER (operator IS NOT NULL)
       + count(DISTINCT (device, stream, start_ns)) FILTER (operator IS NULL) AS calls,
       list(DISTINCT kernel) AS kernels
FROM matched JOIN phases USING (file_id, device, place) GROUP BY file_id, phase, kind, part
UNION ALL BY NAME
SELECT file_id, phase, 'idle' AS kind, coalesce(host_range, cause) AS part, sum(part_ns)::DOUBLE AS total_ns
FROM _gap_parts('gaps', 'worked', runs_, step_) JOIN phases USING (file_id, device, place)
GROUP BY file_id, phase, part;

--- One row is a part of a step, costliest change first. Times are means per step and GPU, and add up to the mean of
--- those timeline_steps that have no flaw. Where damage leaves a run none, its damaged steps count. Each side is a run
--- or a list of runs, and step is as --step. grouped_by is operator, kernel or module. There are no rows unless both
--- sides have work in steps.
--- kind: operator (time spent computing), communication or copy (as far as they are exposed), or idle.
--- part: The module, the operator, or the kernel where a run mostly launches that without one. For idle time, the
---   host's range where the cause is host work, and else the cause.
--- base_s: Its time in the base, s.
--- new_s: Its time in the new run, s.
--- change_s: The difference, s.
--- base_calls: Its calls per step and GPU in the base. NULL for idle time.
--- new_calls: The same in the new run.
--- more_calls_s: The change that the number of calls would make at the base's time per call, s. For a new part, all.
--- slower_calls_s: The rest of the change, which the time per call makes, s.
--- kernels_gone: The short names of the kernels that it launched only in the base.
--- kernels_new: Those that it launched only in the new run.
--- is_withheld: Whether damage to the traces could make half of the whole change, so that it is not to be believed.
--- phase: Where the sides have a phase of inference in common, each such phase has rows of its own, which add up to its
---   mean step. The other phases are left out.
--- base_tokens: The tokens of such a step in the base.
--- new_tokens: Those in the new run.
CREATE OR REPLACE MACRO timeline_diff(base_runs, new_runs, step := NULL, grouped_by := 'operator') AS TABLE
WITH sides AS MATERIALIZED (
    SELECT file_id, false AS is_new FROM _trace_files(_as_list(base_runs))
    UNION ALL
    SELECT file_id, true FROM _trace_files(_as_list(new_runs))
), counted AS MATERIALIZED (
    FROM _counted_windows(list_concat(_as_list(base_runs), _as_list(new_runs)), _asked_step(step))
), common_phases AS (
    SELECT phase FROM counted JOIN sides USING (file_id) WHERE phase IS NOT NULL GROUP BY phase
    HAVING count(DISTINCT is_new) = 2
), diffed AS MATERIALIZED (
    SELECT * REPLACE (CASE WHEN EXISTS (FROM common_phases) THEN phase ELSE '' END AS phase) FROM counted
), counts AS MATERIALIZED (
    SELECT phase, count(*) FILTER (NOT is_new) AS base_steps, count(*) FILTER (is_new) AS new_steps,
           avg(tokens) FILTER (NOT is_new AND phase <> '') AS base_tokens,
           avg(tokens) FILTER (is_new AND phase <> '') AS new_tokens,
           bool_or(is_gutted) OR (bool_or(flaw = 'damaged') IS true
               AND 2 * (avg(doubt_ns) FILTER (NOT is_new) + avg(doubt_ns) FILTER (is_new))
                   > abs(avg(to_ns - from_ns) FILTER (is_new) - avg(to_ns - from_ns) FILTER (NOT is_new)))
               AS is_withheld
    FROM diffed JOIN sides USING (file_id) GROUP BY phase
), parts AS (
    FROM _step_parts('diffed', list_concat(_as_list(base_runs), _as_list(new_runs)),
                     CASE WHEN grouped_by IN ('operator', 'kernel', 'module') THEN grouped_by
                          ELSE error('grouped_by is operator, kernel or module') END, _asked_step(step))
    JOIN sides USING (file_id)
), paired AS (
    SELECT phase, kind, part,
           coalesce(fsum(total_ns) FILTER (NOT is_new), 0) / base_steps / 1e9 AS base_s,
           coalesce(fsum(total_ns) FILTER (is_new), 0) / new_steps / 1e9 AS new_s,
           CASE WHEN kind <> 'idle' THEN coalesce(sum(calls) FILTER (NOT is_new), 0) / base_steps END AS base_calls,
           CASE WHEN kind <> 'idle' THEN coalesce(sum(calls) FILTER (is_new), 0) / new_steps END AS new_calls,
           list_sort(list_distinct(coalesce(flatten(list(kernels) FILTER (NOT is_new)), []))) AS base_kernels,
           list_sort(list_distinct(coalesce(flatten(list(kernels) FILTER (is_new)), []))) AS new_kernels
    FROM parts JOIN counts USING (phase) WHERE base_steps > 0 AND new_steps > 0
    GROUP BY phase, kind, part, base_steps, new_steps
)
SELECT kind, part, base_s, new_s, new_s - base_s AS change_s, base_calls, new_calls,
       CASE WHEN base_calls = 0 THEN new_s ELSE base_s * (new_calls / base_calls - 1) END AS more_calls_s,
       change_s - more_calls_s AS slower_calls_s,
       list_filter(base_kernels, lambda kernel_: NOT list_contains(new_kernels, kernel_)) AS kernels_gone,
       list_filter(new_kernels, lambda kernel_: NOT list_contains(base_kernels, kernel_)) AS kernels_new, is_withheld,
       nullif(phase, '') AS phase, base_tokens, new_tokens
FROM paired JOIN counts USING (phase) ORDER BY phase, round(change_s, 12) DESC, kind, part;
