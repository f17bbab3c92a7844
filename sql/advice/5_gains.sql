-- How much of those savings the host lets a step gain.

-- One row is an activity, with slack_ns: by how much the GPU could get ahead up to its end. It cannot start what has
-- not been launched, and at a stall it gains only the time that the host had spent waiting for it.
CREATE OR REPLACE MACRO _slack(work_, stalls_, waits_) AS TABLE
WITH main_stream AS (
    SELECT stream FROM query_table(work_) WHERE kind = 'compute' GROUP BY stream
    ORDER BY sum(end_ns - start_ns) DESC, stream LIMIT 1
), stops AS (
    SELECT file_id, start_ns, end_ns, waited_ns FROM query_table(stalls_)
    UNION ALL
    -- The host waits for a copy that blocks, even where it then launches in time.
    SELECT file_id, end_ns, end_ns, end_ns - launch_ns FROM query_table(work_) w
    WHERE kind = 'copy' AND launched_ns = launch_ns
      AND (file_id, w.end_ns) NOT IN (SELECT (file_id, start_ns) FROM query_table(stalls_))
), stretched AS (
    -- Hidden work on another stream holds nothing up, however late it is launched.
    SELECT id, turn_ns, w.file_id, w.place, queued_ns,
           stream IN (FROM main_stream) OR 2 * alone_ns >= w.end_ns - w.start_ns AS is_exposed,
           CASE WHEN s.start_ns <= to_ns THEN s.start_ns END AS stall_ns, s.end_ns - s.start_ns AS stalled_ns, waited_ns
    FROM query_table(work_) w
    ASOF LEFT JOIN stops s ON w.file_id = s.file_id AND w.start_ns < s.start_ns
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
    SELECT weight * greatest(launched_ns - launch_ns - 20000, 0) FROM query_table(work_)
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
    SELECT kind, part, file_id, place, stall_ns, saved_ns, slack_ns, weight,
           sum(saved_ns) OVER (PARTITION BY kind, part ORDER BY file_id, turn_ns DESC, id DESC) - saved_ns
               AS own_later_ns,
           sum(saved_ns) OVER (ORDER BY file_id, turn_ns DESC, id DESC) - saved_ns AS all_later_ns
    FROM query_table(savings_) LEFT JOIN query_table(slack_) USING (id)
), own_gains AS (
    SELECT kind, part, min(weight) * least(fsum(saved_ns), min(slack_ns + own_later_ns) - min(own_later_ns)) AS gain_ns
    FROM summed GROUP BY kind, part, file_id, place, stall_ns
), joint_gains AS (
    SELECT min(weight) * least(fsum(saved_ns), min(slack_ns + all_later_ns) - min(all_later_ns)) AS gain_ns
    FROM summed GROUP BY file_id, place, stall_ns
), items AS (
    SELECT kind, part, fsum(gain_ns) AS own_ns FROM own_gains GROUP BY kind, part
)
SELECT kind, part, least(own_ns, least((SELECT fsum(gain_ns) FROM joint_gains), headroom_ns) + own_ns
                                 - sum(own_ns) OVER (ORDER BY own_ns DESC, kind, part)) AS gain_ns
FROM items, query_table(headroom_);
