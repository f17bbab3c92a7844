-- Who waits for whom. A collective ends at nearly the same time on all its GPUs, and each starts it as it arrives.
-- So the GPU whose kernel is shortest came last, and the others waited for as much as theirs are longer.

-- One row is a communication kernel. A member is a GPU, which may be in several files, and a series is the kernels of
-- one name and group of ranks. The series' fullest member is the reference that the others are matched to.
CREATE OR REPLACE MACRO _communication_kernels(runs_) AS TABLE
WITH kernels AS (
    SELECT run, file_id, device, hash(run, rank_group, name) AS series, name, collective, start_ns, end_ns,
           concat_ws(' ', coalesce(rank::VARCHAR, path), device) AS member
    FROM _trace_activities(runs_) JOIN _trace_gpus(runs_) USING (file_id, device) WHERE kind = 'communication'
), numbered AS (
    SELECT *, row_number() OVER (own ORDER BY end_ns, start_ns) AS turn, count(*) OVER own AS turns
    FROM kernels WINDOW own AS (PARTITION BY series, member)
)
SELECT *, member = first(member) OVER (PARTITION BY series ORDER BY turns DESC, member) AS is_reference FROM numbered;

CREATE OR REPLACE MACRO _timeline_collectives(runs_) AS TABLE
WITH kernels AS MATERIALIZED (
    FROM _communication_kernels(runs_)
), reference AS (
    -- Each has the time that is nearer to its end than to its neighbours' ends.
    SELECT series, turn, turns, file_id, start_ns, end_ns,
           coalesce(end_ns - (end_ns - lag(end_ns) OVER (PARTITION BY series ORDER BY turn)) // 2, -(1::BIGINT << 62))
               AS near_from
    FROM kernels WHERE is_reference
), clocks AS (
    -- Hosts' clocks differ. Where two files hold equally many kernels, their order shows by how much.
    SELECT series, member, median(k.end_ns - r.end_ns)::BIGINT AS ahead_ns
    FROM kernels k JOIN reference r USING (series, turn, turns) WHERE k.file_id <> r.file_id GROUP BY series, member
), aligned AS (
    SELECT * REPLACE (start_ns - coalesce(ahead_ns, 0) AS start_ns, end_ns - coalesce(ahead_ns, 0) AS end_ns)
    FROM kernels LEFT JOIN clocks USING (series, member)
), matched AS (
    -- Kernels of one collective run at the same time, give or take 0.1 ms of error in the clocks.
    SELECT k.*, CASE WHEN k.is_reference THEN k.turn
                     WHEN greatest(k.start_ns, r.start_ns) <= least(k.end_ns, r.end_ns) + 100000
                      AND row_number() OVER nearest = 1 THEN r.turn END AS meeting
    FROM aligned k ASOF JOIN reference r ON k.series = r.series AND k.end_ns >= r.near_from
    WINDOW nearest AS (PARTITION BY k.series, k.member, r.turn ORDER BY abs(k.end_ns - r.end_ns), k.turn)
), met AS (
    SELECT *, end_ns - start_ns AS own_ns, count(*) OVER together AS gpus, min(own_ns) OVER together AS least_ns,
           max(own_ns) OVER together AS most_ns, row_number() OVER (together ORDER BY own_ns, member) AS arrival,
           min(end_ns) OVER together AS met_ns
    FROM matched
    WINDOW together AS (PARTITION BY series, coalesce(meeting, -turn), CASE WHEN meeting IS NULL THEN member END)
)
SELECT met.run, path, rank, device, gpu,
       dense_rank() OVER (PARTITION BY met.run ORDER BY met_ns, series, meeting, CASE WHEN gpus = 1 THEN member END)
           AS number,
       coalesce(collective, _kernel_stem(name)) AS collective, gpus, own_ns / 1e9 AS duration_s,
       CASE WHEN gpus > 1 THEN (own_ns - least_ns) / 1e9 END AS waited_s,
       CASE WHEN gpus > 1 THEN arrival = 1 AND most_ns > least_ns END AS is_last,
       CASE WHEN is_last THEN (most_ns - least_ns) / 1e9 WHEN gpus > 1 THEN 0 END AS late_s
FROM met JOIN _trace_gpus(runs_) USING (file_id, device);

--- One row is a GPU's part in a collective. Kernels of one name and group of ranks that end together are one.
--- number: The collective's place in its run, from 1.
--- collective: What the trace calls it, or else its kernel.
--- gpus: How many GPUs it was found on. With 1, the next three columns are NULL.
--- duration_s: How long this GPU's kernel ran, s.
--- waited_s: How much longer that is than on the GPU that came last, s.
--- is_last: Whether this GPU came last.
--- late_s: If so, how long the first had waited for it, s.
--- key: run, path, device, number
CREATE OR REPLACE VIEW timeline_collectives AS FROM _timeline_collectives(NULL::VARCHAR[]);
