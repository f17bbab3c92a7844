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
SELECT file_id, device, (max(end_ns) - min(start_ns)) / 1e9 AS span_s,
       unnest(_split(max(end_ns) - min(start_ns), compute_ns, kernels_ns, busy_ns)),
       count(*) FILTER (kind IN ('compute', 'communication')) AS kernels
FROM _with_gains('unclipped') GROUP BY file_id, device;

-- One row is an activity in the window of a step, with its gains there. One that crosses a window's edge has a row in
-- each. step is the window's, and launch_step the one in which it was launched.
CREATE OR REPLACE MACRO _step_pieces(activities_, windows_) AS TABLE
WITH starts AS (
    SELECT file_id, device, from_ns, max(place) AS place FROM query_table(windows_) GROUP BY file_id, device, from_ns
), spread AS (
    SELECT a.* RENAME (step AS launch_step), unnest(range(coalesce(first.place, 1), last.place + 1)) AS place
    FROM _with_cover(activities_) a
    ASOF LEFT JOIN starts first ON a.file_id = first.file_id AND a.device = first.device AND a.start_ns >= first.from_ns
    ASOF JOIN starts last ON a.file_id = last.file_id AND a.device = last.device AND a.end_ns >= last.from_ns
), windowed AS (
    FROM spread JOIN query_table(windows_) USING (file_id, device, place)
    WHERE (start_ns < to_ns AND end_ns > from_ns) OR (start_ns = end_ns AND start_ns > from_ns AND end_ns <= to_ns)
)
FROM _with_gains('windowed');

-- One row is a step on a GPU. attributed_ has the rows of _attributed_activities.
CREATE OR REPLACE MACRO _step_splits(attributed_, runs_) AS TABLE
WITH activities AS MATERIALIZED (
    SELECT file_id, device, stream, kind, start_ns, end_ns, step, step_start_ns FROM query_table(attributed_)
), windows AS MATERIALIZED (
    FROM _step_windows('activities')
), splits AS (
    SELECT file_id, device, step, from_ns, (to_ns - from_ns) / 1e9 AS duration_s,
           unnest(_split(to_ns - from_ns, compute_ns, kernels_ns, busy_ns))
    FROM _step_pieces('activities', 'windows') GROUP BY file_id, device, step, from_ns, to_ns
)
SELECT run, path, rank, device, step, duration_s, compute_s, exposed_communication_s, exposed_copy_s, idle_s, gpu,
       file_id, from_ns
FROM splits JOIN _trace_gpus(runs_) USING (file_id, device);

CREATE OR REPLACE MACRO _timeline_devices(runs_) AS TABLE
WITH activities AS (FROM _trace_activities(runs_)), covered AS (FROM _with_cover('activities'))
SELECT run, path, rank, device, span_s, compute_s, exposed_communication_s, exposed_copy_s, idle_s, kernels, model, gpu
FROM _gpu_splits('covered') JOIN _trace_gpus(runs_) USING (file_id, device);

CREATE OR REPLACE MACRO _timeline_steps(runs_, step_) AS TABLE
WITH attributed AS (FROM _attributed_activities(runs_, step_))
SELECT * EXCLUDE (file_id, from_ns, origin_ns), (from_ns - origin_ns) / 1e9 AS start_s
FROM _step_splits('attributed', runs_) JOIN _trace_origins(runs_) USING (file_id);

--- One row is a GPU in a trace. Its four parts add up to its span.
--- path: The trace's file.
--- rank: The rank of the process that used the GPU, where the trace says it.
--- device: The GPU's number in the trace.
--- span_s: From its first activity to the end of its last, s.
--- compute_s: The time in which it ran a kernel or memset, other than for communication, s.
--- exposed_communication_s: The time in which it communicated and did not compute, s.
--- exposed_copy_s: The time in which it only copied, s.
--- idle_s: The time in which it did nothing, s.
--- kernels: How many kernels it ran.
--- model: The GPU's name, where the trace gives it.
--- gpu: What tells it from the run's other GPUs, for display.
--- key: run, path, device
CREATE OR REPLACE VIEW timeline_devices AS FROM _timeline_devices(NULL::VARCHAR[]);

--- One row is a step on a GPU. Steps are the ranges ProfilerStep#N, or those that --step named when the trace was read.
--- `SET VARIABLE timeline_step = 'REGEX'` names others. A trace with none is one step.
--- step: The N of ProfilerStep#N, or else the step's place from 1.
--- duration_s: From the end of the step before to the end of its own last activity, s. The first step starts with its
---   range on the host.
--- start_s: When it started, s from the start of its trace.
--- key: run, path, device, step
CREATE OR REPLACE VIEW timeline_steps AS FROM _timeline_steps(NULL::VARCHAR[], _asked_step(NULL));
