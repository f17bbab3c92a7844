-- How much of the GPU's time each change would save, whatever the host does.

-- One row is an activity in the pieces. Those that are alike are one kernel with the same inputs.
CREATE OR REPLACE MACRO _advised_activities(pieces_, run_, step_) AS TABLE
WITH starts AS (
    SELECT DISTINCT file_id, device, start_ns
    FROM _gpu_activities SEMI JOIN query_table(pieces_) USING (file_id, device)
)
SELECT file_id, device, process, correlation, stream, kind, name, start_ns, end_ns, bytes, collective, position,
       operator, shapes, types, arguments, hash(name, collective, operator, shapes, types, arguments) AS alike, place,
       to_ns, weight
FROM _attributed_activities([run_], step_) JOIN _in_pieces('starts', pieces_) USING (file_id, device, start_ns);

-- One row is such an activity without its texts, which are slow to sort. id counts them in the order of
-- their start. alone_ns is how long nothing else ran beside it, and turn_ns when the longest such stretch began.
-- queued_ns is how long after its launch it started.
CREATE OR REPLACE MACRO _advised_work(activities_, run_, step_) AS TABLE
WITH numbered AS MATERIALIZED (
    SELECT row_number() OVER (ORDER BY file_id, start_ns, stream) AS id, file_id, process, correlation, stream, kind,
           start_ns, end_ns, position, alike, place, to_ns, weight
    FROM query_table(activities_)
), edges AS (
    SELECT file_id, id, kind = 'communication' AS communicates, unnest([start_ns, end_ns]) AS at_ns,
           unnest([1, -1]) AS change
    FROM numbered
), stretches AS (
    -- Where one activity runs, the sum of the running ones' ids is its own. Collectives do not hide each other.
    SELECT at_ns, lead(at_ns) OVER so_far - at_ns AS length_ns, sum(change) OVER so_far AS running,
           CASE WHEN running = 1 THEN sum(change * id) OVER so_far
                WHEN running > 1 AND running = sum(change) FILTER (communicates) OVER so_far
                    THEN max(id) FILTER (communicates) OVER so_far END::BIGINT AS id
    FROM edges WINDOW so_far AS (ORDER BY file_id, at_ns, change ROWS UNBOUNDED PRECEDING)
), alone AS (
    SELECT id, sum(length_ns)::BIGINT AS alone_ns, arg_max(at_ns, (length_ns, at_ns)) AS alone_from_ns
    FROM stretches GROUP BY id
)
SELECT numbered.*, alone_ns, coalesce(alone_from_ns, start_ns) AS turn_ns, thread, launch_ns, launched_ns, is_replay,
       CASE WHEN launched_ns IS NOT NULL THEN greatest(start_ns - launched_ns, 0) END AS queued_ns
FROM numbered LEFT JOIN alone USING (id) LEFT JOIN _calls([run_], step_) USING (file_id, process, correlation);

-- One row is a call or a transfer that a change of this kind and part would take saved_ns off the GPU's time. A call
-- goes by its longest kernel. Transfers can hide behind no more compute than there is, and pinned memory halves a
-- copy's time.
CREATE OR REPLACE MACRO _gpu_savings(work_, activities_, run_) AS TABLE
WITH grouped AS (
    SELECT arg_max(id, end_ns - start_ns) AS id, sum(end_ns - start_ns)::BIGINT AS call_ns,
           sum(alone_ns)::BIGINT AS exposed_ns
    FROM query_table(work_) WHERE kind = 'compute' GROUP BY file_id, coalesce(position, -id)
), calls AS MATERIALIZED (
    SELECT id, file_id, place, process, thread, stream, launch_ns, alike, call_ns, exposed_ns, weight
    FROM grouped LEFT JOIN query_table(work_) USING (id)
), examples AS MATERIALIZED (
    SELECT DISTINCT ON (alike) * FROM query_table(activities_) ORDER BY file_id, start_ns
), totals AS (
    SELECT coalesce(sum(end_ns - start_ns) FILTER (kind = 'compute'), 0)
           / sum(alone_ns) FILTER (kind IN ('copy', 'communication')) AS hideable
    FROM query_table(work_)
), transfers AS (
    SELECT alike, CASE kind WHEN 'copy' THEN 'copies' ELSE kind END AS kind,
           CASE kind WHEN 'copy' THEN name ELSE coalesce(collective, _kernel_stem(name)) END AS part,
           least(1, hideable + CASE WHEN name ILIKE '%pageable%' THEN 0.5 ELSE 0 END) AS cut
    FROM examples, totals WHERE kind IN ('copy', 'communication')
)
SELECT id, kind, part, detail, file_id, place, process, thread, launch_ns AS at_ns, exposed_ns AS cost_ns,
       cut * exposed_ns AS saved_ns, weight
FROM _call_cuts('calls', 'examples', run_) LEFT JOIN calls USING (id) WHERE exposed_ns > 0
UNION ALL
SELECT id, transfers.kind, part, NULL, file_id, place, process, thread, launch_ns, alone_ns, cut * alone_ns, weight
FROM query_table(work_) JOIN transfers USING (alike) WHERE alone_ns > 0;
