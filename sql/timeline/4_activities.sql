-- Who asked for each activity.

-- One row is an instant of a thread, with the innermost annotation around it. Instants have file_id, process, thread
-- and at_ns. Where the thread has none, another that launches work lends its own, as to the backward pass.
CREATE OR REPLACE MACRO _annotations_at(instants_, runs_) AS TABLE
WITH launching AS (
    SELECT DISTINCT file_id, process, thread FROM query_table(instants_)
), annotations AS MATERIALIZED (
    SELECT file_id, process, thread AS own_thread, position, name, start_ns, end_ns
    FROM _trace_ranges(runs_) ANTI JOIN _step_ranges(runs_) USING (file_id, position)
    SEMI JOIN launching USING (file_id, process, thread)
    WHERE kind = 'annotation' AND NOT _is_profiler_step(name)
)
SELECT file_id, process, thread, at_ns,
       arg_max({'name': name, 'start_ns': start_ns, 'end_ns': end_ns},
               (own_thread = thread, start_ns, -end_ns, position)) AS annotation
FROM _ranges_holding(instants_, 'annotations')
JOIN (SELECT DISTINCT file_id, process, thread, at_ns FROM query_table(instants_)) USING (file_id, process, at_ns)
GROUP BY file_id, process, thread, at_ns;

-- One row is an instant of a thread, with the position of the innermost range of these kinds around it.
CREATE OR REPLACE MACRO _innermost_at(instants_, kinds_, runs_) AS TABLE
WITH candidates AS NOT MATERIALIZED (
    SELECT file_id, process, thread, position, start_ns, end_ns FROM _trace_ranges(runs_)
    WHERE list_contains(kinds_, kind)
)
SELECT file_id, process, thread, at_ns, arg_max(position, (start_ns, -end_ns, position)) AS position
FROM _ranges_holding(instants_, 'candidates') GROUP BY file_id, process, thread, at_ns;

-- One row is an activity with its launch, its step, and the operator that launched it. position is that operator's.
CREATE OR REPLACE MACRO _attributed_activities(runs_) AS TABLE
WITH activities AS MATERIALIZED (
    -- A nanosecond into the call, so that an operator that ends as the call starts does not count.
    SELECT *, launch_ns + 1 AS at_ns FROM _stepped_activities(runs_)
), operators AS (
    SELECT file_id, position, name AS operator, shapes, types, arguments FROM _trace_ranges(runs_)
    WHERE kind = 'operator'
)
FROM activities
LEFT JOIN _innermost_at('activities', ['operator'], runs_) USING (file_id, process, thread, at_ns)
LEFT JOIN operators USING (file_id, position);

-- Adds the annotation under which each of those was launched.
CREATE OR REPLACE MACRO _annotated_activities(runs_) AS TABLE
WITH attributed AS MATERIALIZED (FROM _attributed_activities(runs_))
SELECT * REPLACE (annotation.name AS annotation)
FROM attributed LEFT JOIN _annotations_at('attributed', runs_) USING (file_id, process, thread, at_ns);

CREATE OR REPLACE MACRO _gpu_activity_rows(runs_) AS TABLE
SELECT run, path, rank, device, stream, kind, name, (start_ns - origin_ns) / 1e9 AS start_s,
       (end_ns - start_ns) / 1e9 AS duration_s, bytes, operator, annotation, step,
       (launch_ns - origin_ns) / 1e9 AS launch_s, collective
FROM _annotated_activities(runs_) JOIN _trace_gpus(runs_) USING (file_id, device)
JOIN _trace_origins(runs_) USING (file_id);

CREATE OR REPLACE MACRO _host_range_rows(runs_) AS TABLE
WITH ranks AS (
    SELECT file_id, process, min(rank) AS rank FROM _trace_gpus(runs_) GROUP BY file_id, process
)
SELECT run, path, rank, thread, kind, name, (start_ns - origin_ns) / 1e9 AS start_s,
       (end_ns - start_ns) / 1e9 AS duration_s, process, shapes
FROM _host_ranges JOIN _traces(runs_) USING (file_id) JOIN _trace_origins(runs_) USING (file_id)
LEFT JOIN ranks USING (file_id, process);

--- One row is a kernel, copy or memset on a GPU.
--- stream: The stream or queue that it ran in.
--- kind: compute, communication (a kernel of NCCL, RCCL or MSCCL), copy or memset.
--- name: The kernel's name, or what the trace calls the copy.
--- start_s: When it started, s from the start of its trace.
--- duration_s: How long it ran, s.
--- bytes: How much it copied or set, byte.
--- operator: The innermost operator around the call that launched it. NULL where there is none, as in a graph's replay.
--- annotation: The innermost named range around that call, other than the step.
--- step: The step in which it was launched. NULL for work launched outside the steps, or before the trace began.
--- launch_s: When the call that launched it began, s from the start of its trace.
--- collective: The collective that it is part of, where the trace names it.
CREATE OR REPLACE VIEW gpu_activities AS FROM _gpu_activity_rows(NULL::VARCHAR[]);

--- One row is a range of time on a host's thread.
--- thread: The thread's number.
--- kind: operator, annotation (a range that the program named) or call (of the GPU's runtime or driver).
--- name: Its name.
--- start_s: When it started, s from the start of its trace.
--- duration_s: How long it took, s.
--- process: The process's number.
--- shapes: The sizes of an operator's inputs as a JSON list, where they were recorded.
CREATE OR REPLACE VIEW host_ranges AS FROM _host_range_rows(NULL::VARCHAR[]);
