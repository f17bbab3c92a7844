-- Who waits for whom. A collective ends at nearly the same time on all its GPUs, and each starts it as it arrives.
-- So the GPU whose kernel is shortest came last, and the others waited for as much as theirs are longer.

-- Which of the standard collectives a name stands for, as nccl-tests calls it. NULL for any other.
CREATE OR REPLACE MACRO _standard_collective(name_) AS MAP {
    'allreduce': 'all_reduce', 'allgather': 'all_gather', 'reducescatter': 'reduce_scatter', 'alltoall': 'alltoall',
    'broadcast': 'broadcast', 'send': 'sendrecv', 'recv': 'sendrecv', 'gather': 'gather', 'scatter': 'scatter',
    'reduce': 'reduce'
}[regexp_extract(replace(lower(name_), '_', ''),
                 'allreduce|allgather|reducescatter|alltoall|broadcast|send|recv|gather|scatter|reduce')];

-- One row is a communication kernel. Where it does not name its collective, the range that launched it may.
CREATE OR REPLACE MACRO _communication_kernels(runs_) AS TABLE
WITH kernels AS (
    FROM _trace_activities(runs_)
    LEFT JOIN (SELECT file_id, process, correlation, thread, launch_ns, step FROM _calls(runs_, NULL))
        USING (file_id, process, correlation)
    LEFT JOIN _activity_details USING (file_id, device, stream, start_ns)
    WHERE kind = 'communication'
), launchers AS (
    FROM _trace_ranges(runs_) WHERE starts_with(name, 'nccl:') OR (kind = 'operator' AND contains(name, 'all_reduce'))
)
SELECT k.* EXCLUDE (collective, process),
       coalesce(k.collective, CASE WHEN launch_ns < l.end_ns AND starts_with(l.name, 'nccl:') THEN l.name[6:] END,
                _kernel_stem(k.name)) AS collective,
       CASE WHEN launch_ns < l.end_ns THEN l.shapes END AS shapes, l.types
FROM kernels k ASOF LEFT JOIN launchers l
  ON k.file_id = l.file_id AND k.process = l.process AND k.thread = l.thread AND launch_ns >= l.start_ns;

-- Adds each kernel's series: all those of one collective and group, or between one sender and its receiver. Within it,
-- turn counts a GPU's kernels of one phase, which is a sequence number, or a step with a number of its own, or all.
-- The series' fullest GPU is the reference that the others are matched to.
CREATE OR REPLACE MACRO _in_series(kernels_, runs_) AS TABLE
WITH keyed AS (
    SELECT *, _standard_collective(collective) = 'sendrecv'
              OR (collective = 'coalesced' AND contains(name, 'SendRecv')) AS is_pairwise,
           -- Each end of a send has sequence numbers of its own.
           is_pairwise IS NOT true AND sequence IS NOT NULL AS has_sequence,
           coalesce(CASE WHEN has_sequence THEN sequence WHEN step_pattern IS NULL THEN step END, -1) AS phase,
           hash(run, rank_group, group_ranks, has_sequence, CASE WHEN tool <> 'pytorch' THEN cycle END,
                CASE WHEN peer IS NULL THEN CASE WHEN is_pairwise THEN 'pair' ELSE collective END
                     WHEN collective = 'send' THEN concat(rank, ' ', peer) ELSE concat(peer, ' ', rank) END) AS series
    FROM query_table(kernels_) JOIN _trace_gpus(runs_) USING (file_id, device)
    JOIN (SELECT file_id, step_pattern FROM _timeline_files) USING (file_id)
), numbered AS (
    SELECT *, row_number() OVER (own ORDER BY end_ns, start_ns) AS turn, count(*) OVER own AS turns,
           count(*) OVER (PARTITION BY series, gpu) AS fullness,
           count(DISTINCT gpu) OVER (PARTITION BY series) AS members
    FROM keyed WINDOW own AS (PARTITION BY series, gpu, phase)
)
SELECT *, gpu = first(gpu) OVER (PARTITION BY series ORDER BY fullness DESC, gpu) AS is_reference FROM numbered;

-- Adds meeting, which the kernels of one collective share within their series, and moves all to the reference's clock.
-- It is NULL where the trace cannot tell whom a kernel met.
CREATE OR REPLACE MACRO _with_meetings(series_) AS TABLE
WITH reference AS MATERIALIZED (
    -- Each has the time that is nearer to its end than to its neighbours' ends.
    SELECT series, phase, turn, turns, file_id, start_ns, end_ns,
           end_ns - lag(end_ns) OVER (PARTITION BY series ORDER BY end_ns) AS since_ns,
           coalesce(end_ns - since_ns // 2, -(1::BIGINT << 62)) AS near_from
    FROM query_table(series_) WHERE is_reference
), agreeing AS (
    SELECT k.series, k.file_id FROM query_table(series_) k
    ASOF JOIN reference r ON k.series = r.series AND k.end_ns >= r.near_from GROUP BY k.series, k.file_id
    HAVING 2 * count(*) FILTER (abs(k.end_ns - r.end_ns) < least(1e5, since_ns / 20)) > count(*) AND max(k.phase) = -1
), clocks AS (
    -- Hosts' clocks differ, and kernels of one phase and turn show by how much. Mere order does not where they already
    -- end together, as one trace may have begun a step later.
    SELECT series, k.file_id, median(k.end_ns - r.end_ns)::BIGINT AS ahead_ns
    FROM query_table(series_) k ANTI JOIN agreeing USING (series, file_id)
    JOIN reference r USING (series, phase, turn, turns) WHERE k.file_id <> r.file_id GROUP BY series, k.file_id
), aligned AS (
    SELECT * REPLACE (start_ns - coalesce(ahead_ns, 0) AS start_ns, end_ns - coalesce(ahead_ns, 0) AS end_ns)
    FROM query_table(series_) LEFT JOIN clocks USING (series, file_id)
)
SELECT k.*, CASE
    WHEN is_pairwise AND peer IS NULL AND members > 2 THEN NULL
    WHEN has_sequence OR is_reference THEN (k.phase, k.turn)
    -- Kernels of one collective run at the same time, give or take 0.1 ms of error in the clocks.
    WHEN row_number() OVER nearest > 1 OR greatest(k.start_ns, r.start_ns) > least(k.end_ns, r.end_ns) + 1e5 THEN NULL
    -- With no group to go by, so may those of two groups. Only ending together tells.
    WHEN rank_group IS NOT NULL OR peer IS NOT NULL
      OR abs(k.end_ns - r.end_ns) <= greatest(1e5, least(k.end_ns - k.start_ns, r.end_ns - r.start_ns) / 4)
        THEN (r.phase, r.turn) END AS meeting
FROM aligned k ASOF JOIN reference r ON k.series = r.series AND k.end_ns >= r.near_from
WINDOW nearest AS (PARTITION BY k.series, k.gpu, r.phase, r.turn ORDER BY abs(k.end_ns - r.end_ns), k.turn);

-- One row is a communication kernel, with how it met the others.
CREATE OR REPLACE MACRO _met_kernels(runs_) AS TABLE
WITH kernels AS (
    FROM _communication_kernels(runs_)
), serial AS MATERIALIZED (
    SELECT *, start_ns AS own_start_ns FROM _in_series('kernels', runs_)
), met AS (
    SELECT *, end_ns - start_ns AS own_ns, count(*) OVER together AS gpus, min(own_ns) OVER together AS least_ns,
           max(own_ns) OVER together AS most_ns, row_number() OVER (together ORDER BY own_ns, gpu) AS arrival,
           min(end_ns) OVER together AS met_ns
    FROM _with_meetings('serial')
    WINDOW together AS (PARTITION BY series, meeting, CASE WHEN meeting IS NULL THEN (gpu, phase, turn) END)
)
SELECT *, own_ns / 1e9 AS duration_s, CASE WHEN gpus > 1 THEN (own_ns - least_ns) / 1e9 END AS waited_s,
       CASE WHEN gpus > 1 THEN arrival = 1 AND most_ns > least_ns END AS is_last,
       CASE WHEN is_last THEN (most_ns - least_ns) / 1e9 WHEN gpus > 1 THEN 0 END AS late_s,
       gpus > 1 AND gpus >= CASE WHEN peer IS NOT NULL OR is_pairwise THEN 2
                                 ELSE coalesce(group_size, world_size, members) END AS is_complete
FROM met;

CREATE OR REPLACE MACRO _timeline_collectives(runs_) AS TABLE
SELECT run, path, rank, device, gpu,
       dense_rank() OVER (PARTITION BY run ORDER BY met_ns, series, meeting, CASE WHEN gpus = 1 THEN (gpu, turn) END)
           AS number,
       collective, gpus, duration_s, waited_s, is_last, late_s, is_complete
FROM _met_kernels(runs_);

--- One row is a GPU's part in a collective. Kernels are matched by group, sequence number, peer and step where the
--- trace has those, and by when they end.
--- number: The collective's place in its run, from 1.
--- collective: What the trace calls it, or else its kernel.
--- gpus: How many GPUs it was found on. With 1, the next three columns are NULL.
--- duration_s: How long this GPU's kernel ran, s.
--- waited_s: How much longer that is than on the GPU that came last of those, s.
--- is_last: Whether this GPU came last of those.
--- late_s: If so, how long the first had waited for it, s.
--- is_complete: Whether it was found on all GPUs of its group. If not, one of the others may have come later still.
--- key: run, path, device, number
CREATE OR REPLACE VIEW timeline_collectives AS FROM _timeline_collectives(NULL::VARCHAR[]);
