-- Who asked for each activity.

-- A call that returns only once the GPU has caught up. Whether a copy did so shows in when it returned.
CREATE OR REPLACE MACRO _may_wait_for_gpu(call_) AS
contains(call_, 'Synchronize') OR contains(call_, 'Memcpy')
OR call_ IN ('cudaFree', 'hipFree', 'urEventWait', 'urQueueFinish');

CREATE OR REPLACE MACRO _launches_a_kernel(call_) AS contains(call_, 'Launch') AND NOT contains(call_, 'HostFunc');

-- One row is a call that launched work, from launch_ns to launched_ns, with its step. Where a runtime call makes a
-- driver call, both have the activity's correlation, and the outer one counts. is_lost says that its work is not on the
-- timeline, and is_dropped that the trace has no record of it at all.
CREATE OR REPLACE MACRO _derive_launch_calls(runs_, step_ := NULL) AS TABLE
WITH all_calls AS NOT MATERIALIZED (
    FROM _trace_ranges(runs_) WHERE kind = 'call'
), outer_calls AS (
    -- A copy that blocks was launched as its call began.
    SELECT file_id, process, correlation, min(thread) AS thread, min(start_ns) AS launch_ns,
           max(CASE WHEN end_ns - start_ns >= 1e6 AND _may_wait_for_gpu(name) THEN start_ns ELSE end_ns END)
               AS launched_ns,
           bool_or(_launches_a_kernel(name)) AS is_launch, bool_or(contains(name, 'GraphLaunch')) AS is_replay
    FROM all_calls WHERE correlation IS NOT NULL GROUP BY file_id, process, correlation
), recorded AS (
    SELECT file_id, _gpu_activities.process, correlation, bool_or(start_ns >= origin_ns) AS is_timed
    FROM _gpu_activities JOIN _trace_gpus(runs_) USING (file_id, device) GROUP BY ALL
), calls AS MATERIALIZED (
    FROM outer_calls LEFT JOIN recorded USING (file_id, process, correlation) WHERE is_launch OR is_timed IS NOT NULL
), captures AS (
    SELECT file_id, process, start_ns, contains(name, 'Begin') AS is_capturing
    FROM all_calls WHERE contains(name, 'BeginCapture') OR contains(name, 'EndCapture')
), meant_to_run AS (
    -- What is launched while a graph is captured does not run. Where no call has work, the ids are of no use.
    FROM calls WHERE is_timed IS NOT NULL
    UNION ALL
    SELECT c.* FROM (FROM calls WHERE is_timed IS NULL) c
    ASOF LEFT JOIN captures g ON c.file_id = g.file_id AND c.process = g.process AND launch_ns >= g.start_ns
    WHERE is_capturing IS NOT true AND c.file_id IN (SELECT file_id FROM calls WHERE is_timed)
), steps AS MATERIALIZED (
    FROM _steps(runs_, step_)
)
SELECT run, file_id, process, correlation, thread, launch_ns, launched_ns, is_replay, step, step_start_ns, step_end_ns,
       is_timed IS NOT true AS is_lost, is_timed IS NULL AS is_dropped,
       lag(is_timed IS NOT true, 1, false) OVER in_order AS follows_lost, lag(launch_ns) OVER in_order AS previous_ns
FROM _with_steps('meant_to_run', 'steps') JOIN _trace_files(runs_) USING (file_id)
WINDOW in_order AS (PARTITION BY file_id, process ORDER BY launch_ns, correlation);

CREATE TABLE IF NOT EXISTS _launch_calls AS FROM _derive_launch_calls(NULL) LIMIT 0;

CREATE OR REPLACE MACRO _calls(runs_, step_) AS TABLE
WITH found_calls AS (FROM _derive_launch_calls(runs_, step_ := step_))
SELECT * EXCLUDE (run) FROM query_table(CASE WHEN step_ IS NULL THEN '_launch_calls' ELSE 'found_calls' END)
WHERE _among(run, runs_);

-- One row is an instant from which a thread's innermost annotation is this one, or none. Thread -1 has those of all
-- threads that launch work. Looking an instant up in these costs the same however many ranges are open.
CREATE OR REPLACE MACRO _derive_annotation_changes(runs_, step_ := NULL) AS TABLE
WITH annotations AS MATERIALIZED (
    SELECT file_id, process, unnest([thread, -1]) AS thread, position, name, start_ns, end_ns
    FROM _trace_ranges(runs_) ANTI JOIN _steps(runs_, step_) USING (file_id, position)
    SEMI JOIN _calls(runs_, step_) USING (file_id, process, thread)
    WHERE kind = 'annotation' AND NOT _is_profiler_step(name)
), edges AS MATERIALIZED (
    SELECT DISTINCT file_id, process, thread, unnest([start_ns, end_ns]) AS at_ns FROM annotations
), innermost AS (
    SELECT file_id, process, thread, at_ns, arg_max(position, (start_ns, -end_ns, position)) AS position
    FROM _ranges_holding('edges', 'annotations') GROUP BY file_id, process, thread, at_ns
)
SELECT run, file_id, process, thread, at_ns AS from_ns, name, start_ns, end_ns
FROM edges JOIN _trace_files(runs_) USING (file_id) LEFT JOIN innermost USING (file_id, process, thread, at_ns)
LEFT JOIN annotations USING (file_id, process, thread, position);

CREATE TABLE IF NOT EXISTS _annotation_changes AS FROM _derive_annotation_changes(NULL) LIMIT 0;

CREATE OR REPLACE MACRO _annotations(runs_, step_) AS TABLE
WITH found_changes AS (FROM _derive_annotation_changes(runs_, step_ := step_))
FROM query_table(CASE WHEN step_ IS NULL THEN '_annotation_changes' ELSE 'found_changes' END) WHERE _among(run, runs_);

-- Adds the innermost annotation at each instant. Instants have file_id, process, thread and at_ns.
-- Where the thread has none, another that launches work lends its own, as to the backward pass.
CREATE OR REPLACE MACRO _with_annotations(instants_, runs_, step_) AS TABLE
WITH changes AS MATERIALIZED (FROM _annotations(runs_, step_))
SELECT i.*, coalesce(own.name, lent.name) AS annotation
FROM query_table(instants_) i
ASOF LEFT JOIN changes own
  ON i.file_id = own.file_id AND i.process = own.process AND i.thread = own.thread AND i.at_ns >= own.from_ns
ASOF LEFT JOIN (FROM changes WHERE thread = -1) lent
  ON i.file_id = lent.file_id AND i.process = lent.process AND i.at_ns >= lent.from_ns;

-- An operator that stands for a whole compiled or captured region, and so says nothing of the work in it.
CREATE OR REPLACE MACRO _is_wrapper(operator_) AS regexp_matches(operator_, concat(
    '^(autograd::engine::evaluate_function: )?',
    '(Torch-Compiled Region|Compiled(Function|FxGraph)|## Call CompiledFxGraph|Graphed|CUDAGraph|AOTDispatcher)'
));

-- One row is a call that launched work, with its annotation and the innermost operator around it. position is that
-- operator's. The work of a graph's replay has none.
CREATE OR REPLACE MACRO _derive_launches(runs_, step_ := NULL) AS TABLE
WITH calls AS MATERIALIZED (
    SELECT file_id, process, thread, correlation, step, is_replay, launch_ns AS at_ns
    FROM _calls(runs_, step_) WHERE NOT is_lost
), candidates AS NOT MATERIALIZED (
    SELECT file_id, process, thread, position, start_ns, end_ns FROM _trace_ranges(runs_) WHERE kind = 'operator'
), enclosed AS MATERIALIZED (
    SELECT file_id, process, correlation, arg_max(position, (start_ns, -end_ns, position)) AS position
    FROM _ranges_holding('calls', 'candidates') WHERE NOT is_replay GROUP BY file_id, process, correlation
), operators AS MATERIALIZED (
    SELECT file_id, enclosed.process, enclosed.correlation, position, name AS operator, shapes, types, arguments
    FROM _host_ranges JOIN enclosed USING (file_id, position)
), wrappers AS (
    SELECT operator FROM operators GROUP BY operator HAVING _is_wrapper(min(operator))
)
SELECT run, file_id, process, correlation, at_ns AS launch_ns, step, annotation, position, operator, shapes, types,
       arguments
FROM _with_annotations('calls', runs_, step_) JOIN _trace_files(runs_) USING (file_id)
LEFT JOIN (FROM operators ANTI JOIN wrappers USING (operator)) USING (file_id, process, correlation);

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
