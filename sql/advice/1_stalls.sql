-- The steps that advice is worked out on, and where their GPU ran dry. docs/advice.md explains the estimates.

-- One row is a step of one GPU. That is the one with the least communication, as the others wait for it.
CREATE OR REPLACE MACRO _advised_steps(run_, step_) AS TABLE
WITH windows AS MATERIALIZED (
    FROM _counted_windows([run_], step_) JOIN _trace_gpus([run_]) USING (file_id, device) WHERE NOT is_gutted
), loads AS (
    SELECT gpu, sum(end_ns - start_ns) FILTER (kind = 'communication') AS communication_ns,
           sum(end_ns - start_ns) AS busy_ns
    FROM _trace_activities([run_]) JOIN _trace_gpus([run_]) USING (file_id, device) SEMI JOIN windows USING (gpu)
    GROUP BY gpu
)
SELECT file_id, device, gpu, step, place, from_ns, to_ns, doubt_ns, phase FROM windows
WHERE gpu = (SELECT gpu FROM loads ORDER BY communication_ns NULLS LAST, busy_ns DESC, gpu LIMIT 1);

-- One row is a piece of those steps that is looked at closely, and stands for weight of them. Of a long trace, that is
-- a scattered sample of about 20,000 activities. A piece is a whole step, or some 2,000 activities of a very large one.
CREATE OR REPLACE MACRO _examined_pieces(steps_) AS TABLE
WITH totals AS (
    SELECT count(*) AS activities, (SELECT count(*) FROM query_table(steps_)) AS steps
    FROM _gpu_activities SEMI JOIN query_table(steps_) USING (file_id, device)
), sizes AS (
    SELECT activities, CASE WHEN activities > 20000 * steps THEN activities // steps // 2000 ELSE 1 END AS cuts
    FROM totals
), cut AS (
    SELECT *, unnest(range(cuts)) AS piece FROM query_table(steps_), sizes
), counted AS (
    SELECT *, count(*) OVER () AS pieces, least(ceil(pieces * 20000 / activities), pieces) AS wanted,
           row_number() OVER (ORDER BY from_ns, file_id, piece) AS number
    FROM cut
)
SELECT file_id, device, from_ns + (to_ns - from_ns) * piece // cuts AS piece_from_ns,
       from_ns + (to_ns - from_ns) * (piece + 1) // cuts AS piece_to_ns, place, to_ns, pieces / wanted AS weight
-- Multiples of the golden ratio spread evenly, and fall in with no rhythm of the steps.
FROM counted QUALIFY row_number() OVER (ORDER BY number * 0.618033989 % 1) <= wanted;

-- Those rows that start in such a piece, with its columns. They have file_id, device and start_ns.
CREATE OR REPLACE MACRO _in_pieces(rows_, pieces_) AS TABLE
SELECT r.*, p.place, p.to_ns, weight FROM query_table(rows_) r
ASOF JOIN query_table(pieces_) p ON r.file_id = p.file_id AND r.device = p.device AND start_ns >= piece_from_ns
WHERE start_ns < piece_to_ns;

-- One row is a call in which a thread that launches work waited for the GPU. A copy that returns at once did not.
CREATE OR REPLACE MACRO _host_waits(run_) AS TABLE
SELECT file_id, process, thread, name, start_ns, end_ns
FROM _trace_ranges([run_]) SEMI JOIN _calls([run_], NULL) USING (file_id, process, thread)
WHERE kind = 'call' AND _may_wait_for_gpu(name) AND (contains(name, 'Synchronize') OR end_ns - start_ns >= 5e4);

-- One row is a gap for which the host was late, or any other of 1 ms or more. waited_ns is how long the host had waited
-- for the GPU since the stall before, and wait is the last call in which it did.
CREATE OR REPLACE MACRO _stalls(steps_, waits_, run_, step_) AS TABLE
WITH gaps AS MATERIALIZED (
    SELECT *, lag(end_ns) OVER (PARTITION BY file_id ORDER BY start_ns) AS busy_from_ns
    FROM _gaps([run_], step_) SEMI JOIN query_table(steps_) USING (file_id, device)
    WHERE host_cause IS NOT NULL OR end_ns - start_ns >= 1e6
), waited AS (
    SELECT g.file_id, g.start_ns,
           sum(greatest(least(w.end_ns, g.start_ns) - greatest(w.start_ns, busy_from_ns), 0))::BIGINT AS waited_ns,
           arg_max({'call': name, 'thread': w.thread, 'at_ns': w.start_ns}, w.start_ns) AS wait
    FROM query_table(waits_) w ASOF JOIN gaps g ON w.file_id = g.file_id AND w.end_ns <= g.end_ns
    WHERE host_cause IS NOT NULL GROUP BY g.file_id, g.start_ns
)
SELECT * REPLACE (coalesce(waited_ns, 0) AS waited_ns) FROM gaps LEFT JOIN waited USING (file_id, start_ns);

-- One row: what the advice on a run rests on. dependent_s is the idle time of a step that no change of the host or of
-- the kernels is known to shorten, and shapeless_share the share of its compute that has no shapes.
CREATE OR REPLACE MACRO _advice_basis(run_, step_) AS TABLE
WITH steps AS MATERIALIZED (FROM _advised_steps(run_, step_))
SELECT min(gpu) AS gpu, count(*) AS steps, avg(to_ns - from_ns) / 1e9 AS step_s, avg(doubt_ns) / 1e9 AS doubt_s,
       count(DISTINCT phase) AS phases, (SELECT 1 / min(weight) FROM _examined_pieces('steps')) AS examined_share,
       (SELECT count(DISTINCT gpu) FROM _trace_gpus([run_])) AS gpus, EXISTS (FROM _steps([run_], step_)) AS has_steps,
       EXISTS (FROM _trace_ranges([run_]) WHERE shapes IS NOT NULL) AS has_shapes,
       EXISTS (FROM _trace_frames([run_])) AS has_frames,
       (SELECT sum(end_ns - ready_ns) FROM _gaps([run_], step_) SEMI JOIN steps USING (file_id, device, place)
        WHERE later_cause <> 'launching') / count(*) / 1e9 AS dependent_s,
       (SELECT 1 - coalesce(sum(end_ns - start_ns) FILTER (shapes IS NOT NULL), 0) / nullif(sum(end_ns - start_ns), 0)
        FROM _attributed_activities([run_], step_) SEMI JOIN steps USING (file_id, device, step)
        WHERE kind = 'compute') AS shapeless_share
FROM steps;
