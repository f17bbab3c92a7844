-- Who asked for each activity.

-- One row is an instant of a thread, with the innermost annotation around it. Instants have file_id, process, thread
-- and at_ns. Where the thread has none, another that launches work lends its own, as to the backward pass.
CREATE OR REPLACE MACRO _annotations_at(instants_, runs_, step_) AS TABLE
WITH launching AS (
    SELECT DISTINCT file_id, process, thread FROM query_table(instants_)
), annotations AS MATERIALIZED (
    SELECT file_id, process, thread AS own_thread, position, name, start_ns, end_ns
    FROM _trace_ranges(runs_) ANTI JOIN _steps(runs_, step_) USING (file_id, position)
    SEMI JOIN launching USING (file_id, process, thread)
    WHERE kind = 'annotation' AND NOT _is_profiler_step(name)
)
SELECT file_id, process, thread, at_ns,
       arg_max({'name': name, 'start_ns': start_ns, 'end_ns': end_ns},
               (own_thread = thread, start_ns, -end_ns, position)) AS annotation
FROM _ranges_holding(instants_, 'annotations')
JOIN (SELECT DISTINCT file_id, process, thread, at_ns FROM query_table(instants_)) USING (file_id, process, at_ns)
GROUP BY file_id, process, thread, at_ns;

-- One row is an instant of a thread, with the positions of the ranges of these kinds around it. They run from the
-- outermost to the innermost, so that each range's parent is the one before it.
CREATE OR REPLACE MACRO _ranges_around(instants_, kinds_, runs_) AS TABLE
WITH candidates AS NOT MATERIALIZED (
    SELECT file_id, process, thread, position, start_ns, end_ns FROM _trace_ranges(runs_)
    WHERE list_contains(kinds_, kind)
)
SELECT file_id, process, thread, at_ns,
       list_transform(list_sort(list((start_ns, -end_ns, position))), lambda range_: range_[3]) AS ranges
FROM _ranges_holding(instants_, 'candidates') GROUP BY file_id, process, thread, at_ns;

-- One row is a call that launched GPU work, with its step, its annotation and, as ranges, the operators around
-- it. The innermost is its operator, and position is that one's.
CREATE OR REPLACE MACRO _derive_launches(runs_, step_ := NULL) AS TABLE
WITH calls AS MATERIALIZED (
    -- A nanosecond into the call, so that an operator that ends as the call starts does not count.
    SELECT *, launch_ns + 1 AS at_ns
    FROM _launch_calls(runs_) SEMI JOIN _trace_activities(runs_) USING (file_id, process, correlation)
), steps AS MATERIALIZED (
    FROM _steps(runs_, step_)
), enclosed AS MATERIALIZED (
    SELECT *, ranges[-1] AS position FROM _ranges_around('calls', ['operator'], runs_)
), operators AS MATERIALIZED (
    SELECT file_id, position, name AS operator, shapes, types, arguments
    FROM _host_ranges SEMI JOIN enclosed USING (file_id, position)
)
SELECT run, file_id, process, correlation, launch_ns, step, step_start_ns, annotation.name AS annotation, ranges,
       position, operator, shapes, types, arguments
FROM _with_steps('calls', 'steps') JOIN (SELECT file_id, run FROM _files) USING (file_id)
LEFT JOIN _annotations_at('calls', runs_, step_) USING (file_id, process, thread, at_ns)
LEFT JOIN enclosed USING (file_id, process, thread, at_ns)
LEFT JOIN operators USING (file_id, position);

CREATE TABLE IF NOT EXISTS _launches AS FROM _derive_launches(NULL) LIMIT 0;

-- One row is an activity, with the columns of its launch. A trace with no steps is step 1.
CREATE OR REPLACE MACRO _attributed_activities(runs_, step_) AS TABLE
WITH found_launches AS (
    FROM _derive_launches(runs_, step_ := step_)
), launches AS (
    SELECT * EXCLUDE (run) FROM query_table(CASE WHEN step_ IS NULL THEN '_launches' ELSE 'found_launches' END)
    WHERE _among(run, runs_)
)
SELECT * REPLACE (CASE WHEN file_id IN (SELECT file_id FROM _steps(runs_, step_)) THEN step ELSE 1 END AS step)
FROM _trace_activities(runs_) LEFT JOIN launches USING (file_id, process, correlation);
