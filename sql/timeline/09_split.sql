-- Splitting a GPU's time. Each instant counts once, for the first that applies: compute, communication, copy, idle.

-- Adds how far earlier activities already cover the GPU's time: those that compute, those that compute or communicate,
-- and all. Each is NULL where there are none.
CREATE OR REPLACE MACRO _with_cover(activities_) AS TABLE
SELECT *, max(CASE WHEN kind IN ('compute', 'memset') THEN end_ns END) OVER earlier AS compute_until,
       max(CASE WHEN kind <> 'copy' THEN end_ns END) OVER earlier AS kernels_until,
       max(end_ns) OVER earlier AS busy_until
FROM query_table(activities_)
WINDOW earlier AS (
    PARTITION BY file_id, device ORDER BY start_ns, stream ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
);

-- Adds how much of the time between from_ns and to_ns each activity is the first to cover, in each of those three.
-- The differences of their sums are the exposed communication and the exposed copies.
CREATE OR REPLACE MACRO _with_gains(covered_) AS TABLE
WITH clipped AS (
    SELECT *, greatest(start_ns, from_ns) AS low, least(end_ns, to_ns) AS high FROM query_table(covered_)
)
SELECT * EXCLUDE (low, high),
       CASE WHEN kind IN ('compute', 'memset') THEN greatest(high - greatest(low, compute_until), 0) ELSE 0 END
           AS compute_ns,
       CASE WHEN kind <> 'copy' THEN greatest(high - greatest(low, kernels_until), 0) ELSE 0 END AS kernels_ns,
       greatest(high - greatest(low, busy_until), 0) AS busy_ns
FROM clipped;

-- Aggregates those gains over a stretch of this length.
CREATE OR REPLACE MACRO _split(length_, compute_, kernels_, busy_) AS {
    'compute_s': sum(compute_) / 1e9, 'exposed_communication_s': sum(kernels_ - compute_) / 1e9,
    'exposed_copy_s': sum(busy_ - kernels_) / 1e9, 'idle_s': (length_ - sum(busy_)) / 1e9
};

-- One row is a GPU, from rows of _with_cover.
CREATE OR REPLACE MACRO _gpu_splits(covered_) AS TABLE
WITH unclipped AS (
    SELECT *, start_ns AS from_ns, end_ns AS to_ns FROM query_table(covered_)
)
SELECT file_id, device, min(start_ns) AS first_ns, max(end_ns) AS last_ns, (last_ns - first_ns) / 1e9 AS span_s,
       unnest(_split(max(end_ns) - min(start_ns), compute_ns, kernels_ns, busy_ns)),
       count(*) FILTER (kind IN ('compute', 'communication')) AS kernels
FROM _with_gains('unclipped') GROUP BY file_id, device;

-- One row is an activity in a window, with its gains there. One that crosses a window's edge has a row in each.
-- covered_ has the rows of _with_cover.
CREATE OR REPLACE MACRO _step_pieces(covered_, windows_) AS TABLE
WITH stretches AS MATERIALIZED (
    SELECT file_id, device, place, from_ns, to_ns FROM query_table(windows_) WHERE to_ns > from_ns
), ending AS MATERIALIZED (
    SELECT a.*, place, from_ns, to_ns FROM query_table(covered_) a
    ASOF JOIN stretches w ON a.file_id = w.file_id AND a.device = w.device AND a.end_ns > w.from_ns
), earlier AS (
    SELECT a.* EXCLUDE (place, from_ns, to_ns), unnest(range(coalesce(w.place, 1), a.place)) AS place
    FROM (FROM ending WHERE start_ns < from_ns) a
    ASOF LEFT JOIN stretches w ON a.file_id = w.file_id AND a.device = w.device AND a.start_ns >= w.from_ns
), windowed AS (
    FROM ending WHERE start_ns < to_ns OR end_ns = to_ns
    UNION ALL BY NAME
    FROM earlier JOIN stretches USING (file_id, device, place)
)
FROM _with_gains('windowed');

-- One row is a window of _judged_windows that has work, with its split.
CREATE OR REPLACE MACRO _window_splits(covered_, windows_) AS TABLE
WITH splits AS (
    SELECT file_id, device, place, (to_ns - from_ns) / 1e9 AS duration_s,
           unnest(_split(to_ns - from_ns, compute_ns, kernels_ns, busy_ns))
    FROM _step_pieces(covered_, windows_) GROUP BY file_id, device, place, from_ns, to_ns
)
FROM query_table(windows_) JOIN splits USING (file_id, device, place);

-- What the split needs of each activity, with its cover.
CREATE OR REPLACE MACRO _covered_activities(runs_) AS TABLE
WITH activities AS (SELECT file_id, device, stream, kind, start_ns, end_ns FROM _trace_activities(runs_))
FROM _with_cover('activities');

CREATE OR REPLACE MACRO _timeline_devices(runs_) AS TABLE
WITH covered AS (FROM _covered_activities(runs_))
SELECT run, path, rank, device, span_s, compute_s, exposed_communication_s, exposed_copy_s, idle_s, kernels, model, gpu,
       world_size
FROM _gpu_splits('covered') JOIN _trace_gpus(runs_) USING (file_id, device);

CREATE OR REPLACE MACRO _timeline_steps(runs_, step_) AS TABLE
WITH covered AS (FROM _covered_activities(runs_)),
     windows AS MATERIALIZED (FROM _judged_windows(runs_, step_) WHERE step IS NOT NULL)
SELECT run, path, rank, device, step, duration_s, compute_s, exposed_communication_s, exposed_copy_s, idle_s, gpu,
       (from_ns - origin_ns) / 1e9 AS start_s, flaw, cycle, phase, tokens
FROM _window_splits('covered', 'windows') JOIN _trace_gpus(runs_) USING (file_id, device);

--- One row is a GPU in a trace. Its four parts add up to its span.
--- rank: The rank of the process that used the GPU, where the trace says it.
--- device: The GPU's number in the trace.
--- span_s: From its first activity to the end of its last, s.
--- compute_s: The time in which it ran a kernel or memset, other than for communication, s.
--- exposed_communication_s: The time in which it communicated and did not compute, s.
--- exposed_copy_s: The time in which it only copied, s.
--- idle_s: The time in which it did nothing, s.
--- kernels: How many kernels it ran.
--- model: The GPU's name, where the trace gives it.
--- gpu: What tells it from the run's other GPUs. It is the same in all traces of one GPU.
--- world_size: How many ranks the job has, where a trace of the run says it.
--- key: run, path, device
CREATE OR REPLACE VIEW timeline_devices AS FROM _timeline_devices(NULL::VARCHAR[]);

--- One row is a step on a GPU. Steps are those of vLLM or SGLang, or the ranges ProfilerStep#N, or those that --step
--- named when the trace was read. `SET VARIABLE timeline_step = 'REGEX'` names others. A trace with none is one step.
--- step: The N of ProfilerStep#N, or else the step's place from 1.
--- duration_s: From the end of the step before to the end of its own last activity, s. The first step starts with its
---   range on the host, or once earlier work has ended.
--- start_s: When it started, s from the start of its trace.
--- flaw: Why means, diffs and verdicts leave it out: cut short (the trace lacks a part of it), starts early (the GPU
---   still ran the step before, which the trace lacks) or damaged. NULL for a step that counts.
--- cycle: Which of this GPU's traces it is in, from 1.
--- phase: For a step of vLLM or SGLang: prefill, decode or mixed.
--- tokens: How many tokens that step took in or generated, where its name says it.
--- key: run, path, device, step
CREATE OR REPLACE VIEW timeline_steps AS FROM _timeline_steps(NULL::VARCHAR[], _asked_step(NULL));
