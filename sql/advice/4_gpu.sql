-- What shorter activities would save a step.

-- One row is an activity of the steps' GPU. Those that are alike are one kernel with the same inputs.
CREATE OR REPLACE MACRO _advised_activities(steps_, run_, step_) AS TABLE
SELECT file_id, device, process, correlation, stream, kind, name, start_ns, end_ns, bytes, collective, position,
       operator, shapes, types, arguments, hash(name, collective, operator, shapes, types, arguments) AS alike
FROM _attributed_activities([run_], step_) SEMI JOIN query_table(steps_) USING (file_id, device);

-- One row is such an activity in a step, without its texts, which are slow to sort. id counts them in the order of
-- their start. alone_ns is how long nothing else ran beside it, and turn_ns when the longest such stretch began.
-- queued_ns is how long after its launch it started.
CREATE OR REPLACE MACRO _advised_work(steps_, activities_, run_, step_) AS TABLE
WITH numbered AS MATERIALIZED (
    SELECT row_number() OVER (ORDER BY a.file_id, start_ns, stream) AS id, a.file_id, process, correlation, stream,
           kind, start_ns, end_ns, position, alike, place, to_ns
    FROM query_table(activities_) a ASOF JOIN query_table(steps_) s ON a.file_id = s.file_id AND start_ns >= from_ns
    WHERE start_ns < to_ns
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
    SELECT id, file_id, place, process, thread, stream, launch_ns, alike, call_ns, exposed_ns
    FROM grouped LEFT JOIN query_table(work_) USING (id)
), examples AS MATERIALIZED (
    SELECT DISTINCT ON (alike) * FROM query_table(activities_)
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
       cut * exposed_ns AS saved_ns
FROM _call_cuts('calls', 'examples', run_) LEFT JOIN calls USING (id) WHERE exposed_ns > 0
UNION ALL
SELECT id, transfers.kind, part, NULL, file_id, place, process, thread, launch_ns, alone_ns, cut * alone_ns
FROM query_table(work_) JOIN transfers USING (alike) WHERE alone_ns > 0;

-- One row is an activity, with slack_ns: by how much the GPU could get ahead up to its end. It cannot start what has
-- not been launched, and at a stall it gains only the time that the host had spent waiting for it.
CREATE OR REPLACE MACRO _slack(work_, stalls_, waits_) AS TABLE
WITH main_stream AS (
    SELECT stream FROM query_table(work_) WHERE kind = 'compute' GROUP BY stream
    ORDER BY sum(end_ns - start_ns) DESC, stream LIMIT 1
), stretched AS (
    -- Hidden work on another stream holds nothing up, however late it is launched.
    SELECT id, turn_ns, w.file_id, w.place, queued_ns,
           stream IN (FROM main_stream) OR 2 * alone_ns >= w.end_ns - w.start_ns AS is_exposed,
           CASE WHEN s.start_ns <= to_ns THEN s.start_ns END AS stall_ns, s.end_ns - s.start_ns AS stalled_ns, waited_ns
    FROM query_table(work_) w
    ASOF LEFT JOIN query_table(stalls_) s ON w.file_id = s.file_id AND w.start_ns < s.start_ns
), ahead AS (
    SELECT *, first_value(queued_ns) OVER own AS last_queued_ns,
           min(queued_ns) FILTER (is_exposed) OVER (own ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS later_ns
    FROM stretched WINDOW own AS (PARTITION BY file_id, place, stall_ns ORDER BY turn_ns DESC, id DESC)
)
SELECT id, turn_ns, stall_ns, least(later_ns, CASE
    WHEN stall_ns IS NULL THEN NULL
    -- Where a trace records no waits, a host that wakes just as a long queue has drained has waited for that.
    WHEN 10 * stalled_ns < last_queued_ns AND NOT EXISTS (FROM query_table(waits_)) THEN last_queued_ns
    ELSE waited_ns END) AS slack_ns
FROM ahead;

-- One row: by how much the steps outlast what the host needs to launch them. A launch into a full queue waits too.
CREATE OR REPLACE MACRO _host_headroom(steps_, work_, waits_, run_, step_) AS TABLE
WITH launching AS MATERIALIZED (
    SELECT file_id, place, min(step_start_ns) AS opened_ns, max(launch_ns) AS last_ns
    FROM query_table(steps_) JOIN _calls([run_], step_) USING (file_id, step) GROUP BY file_id, place
), waiting AS (
    SELECT greatest(least(end_ns, last_ns) - start_ns, 0) AS waited_ns
    FROM query_table(waits_) w ASOF JOIN launching l ON w.file_id = l.file_id AND start_ns >= opened_ns
    UNION ALL
    SELECT greatest(launched_ns - launch_ns - 20000, 0) FROM query_table(work_)
    WHERE queued_ns >= 1e6 AND kind <> 'copy' AND NOT is_replay
)
SELECT greatest((SELECT sum(to_ns - from_ns) FROM query_table(steps_)) - coalesce(sum(last_ns - opened_ns), 0)
                + (SELECT coalesce(sum(waited_ns), 0) FROM waiting), 0) AS headroom_ns
FROM launching;

-- One row is a kind and part of savings_, with what the steps would gain. Between two stalls, that is the least over
-- its activities of the slack there and all that is saved later. Where the changes together would gain less than each
-- by itself, the larger ones come first.
CREATE OR REPLACE MACRO _gpu_gains(savings_, slack_, headroom_) AS TABLE
WITH summed AS MATERIALIZED (
    -- These sums run on past a stretch's end, and that part is taken off below.
    SELECT kind, part, file_id, place, stall_ns, saved_ns, slack_ns,
           sum(saved_ns) OVER (PARTITION BY kind, part ORDER BY file_id, turn_ns DESC, id DESC) - saved_ns
               AS own_later_ns,
           sum(saved_ns) OVER (ORDER BY file_id, turn_ns DESC, id DESC) - saved_ns AS all_later_ns
    FROM query_table(savings_) LEFT JOIN query_table(slack_) USING (id)
), own_gains AS (
    SELECT kind, part, least(fsum(saved_ns), min(slack_ns + own_later_ns) - min(own_later_ns)) AS gain_ns
    FROM summed GROUP BY kind, part, file_id, place, stall_ns
), joint_gains AS (
    SELECT least(fsum(saved_ns), min(slack_ns + all_later_ns) - min(all_later_ns)) AS gain_ns
    FROM summed GROUP BY file_id, place, stall_ns
), items AS (
    SELECT kind, part, fsum(gain_ns) AS own_ns FROM own_gains GROUP BY kind, part
)
SELECT kind, part, least(own_ns, least((SELECT fsum(gain_ns) FROM joint_gains), headroom_ns) + own_ns
                                 - sum(own_ns) OVER (ORDER BY own_ns DESC, kind, part)) AS gain_ns
FROM items, query_table(headroom_);
