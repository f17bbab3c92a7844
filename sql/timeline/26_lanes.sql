-- A run's events in lanes, for the figure of one step and for the report's timeline. stretches_ names a table of the
-- time to cover, with file_id, device, from_ns and to_ns. The stretches of one GPU do not overlap.

CREATE OR REPLACE MACRO _within(events_, stretches_) AS TABLE
SELECT e.* FROM query_table(events_) e
ASOF JOIN query_table(stretches_) s ON e.file_id = s.file_id AND e.device = s.device AND e.end_ns > s.from_ns
WHERE e.start_ns < s.to_ns;

-- One row is a range of a GPU's process, for that GPU.
CREATE OR REPLACE MACRO _ranges_of_gpus(run_) AS TABLE
SELECT file_id, device, thread, position, kind, name, start_ns, end_ns
FROM _trace_ranges([run_]) JOIN _trace_gpus([run_]) USING (file_id, process) WHERE end_ns > start_ns;

-- One row is an activity, a gap, or a range of the host. depth counts the ranges of its kind and thread around it.
CREATE OR REPLACE MACRO _timeline_events(run_, stretches_, step_) AS TABLE
WITH all_ranges AS (FROM _ranges_of_gpus(run_)),
     all_activities AS (FROM _attributed_activities([run_], step_)),
     all_gaps AS (FROM _gaps([run_], step_)),
     ranges AS MATERIALIZED (FROM _within('all_ranges', stretches_)),
     drawn_gaps AS MATERIALIZED (FROM _within('all_gaps', stretches_)),
     edges AS (
    SELECT file_id, device, position, sum(change) OVER (
               PARTITION BY file_id, device, thread, kind ORDER BY at_ns, change, end_ns DESC, position
               ROWS UNBOUNDED PRECEDING
           )::INTEGER - 1 AS depth
    FROM (SELECT *, unnest([start_ns, end_ns]) AS at_ns, unnest([1, -1]) AS change FROM ranges)
    QUALIFY change = 1
)
SELECT file_id, device, thread, kind, depth, name, start_ns, end_ns
FROM ranges JOIN edges USING (file_id, device, position)
UNION ALL BY NAME
SELECT file_id, device, stream, kind, name, operator, bytes, start_ns, end_ns FROM _within('all_activities', stretches_)
UNION ALL BY NAME
SELECT file_id, device, 'idle' AS kind, concat_ws(': ', cause, host_range) AS name,
       origin_ns + round(start_s * 1e9)::BIGINT AS start_ns, start_ns + round(duration_s * 1e9)::BIGINT AS end_ns
FROM _described_gaps('drawn_gaps', [run_], step_) JOIN _trace_gpus([run_]) USING (path, device);

-- Adds each event's lane, which counts a GPU's lanes from the top, that lane's name, and its level within the lane.
-- Beyond the eight busiest streams, the others share a lane. Threads are in the order of their start, and busy_rank
-- is 1 for the one with most ranges.
CREATE OR REPLACE MACRO _in_lanes(events_) AS TABLE
WITH streams AS (
    SELECT file_id, device, stream,
           row_number() OVER (PARTITION BY file_id, device ORDER BY sum(end_ns - start_ns) DESC, stream) AS busy_rank
    FROM query_table(events_) WHERE depth IS NULL AND kind <> 'idle' GROUP BY file_id, device, stream
), threads AS (
    SELECT file_id, device, thread, min(start_ns) AS first_ns, count(*) OVER own AS thread_count,
           row_number() OVER (own ORDER BY bool_or(kind <> 'call') DESC, count(*) DESC, thread) AS busy_rank
    FROM query_table(events_) WHERE depth IS NOT NULL GROUP BY file_id, device, thread
    WINDOW own AS (PARTITION BY file_id, device)
), placed AS (
    SELECT e.*, busy_rank, depth AS level,
           [1, first_ns, thread, list_position(['annotation', 'operator', 'call'], kind)] AS place,
           CASE thread_count WHEN 1 THEN 'host' ELSE 'thread ' || thread END || ' ' || kind || 's' AS lane_name
    FROM query_table(events_) e JOIN threads USING (file_id, device, thread) WHERE depth IS NOT NULL
    UNION ALL BY NAME
    SELECT e.*, greatest(busy_rank - 9, 0) AS level, CASE WHEN busy_rank < 9 THEN [2, e.stream] ELSE [3] END AS place,
           CASE WHEN busy_rank < 9 THEN concat('stream ', e.stream) ELSE 'other streams' END AS lane_name
    FROM query_table(events_) e
    JOIN streams s ON e.file_id = s.file_id AND e.device = s.device AND e.stream IS NOT DISTINCT FROM s.stream
    WHERE depth IS NULL AND kind <> 'idle'
    UNION ALL BY NAME
    SELECT *, 0 AS level, [4] AS place, 'GPU idle' AS lane_name FROM query_table(events_) WHERE kind = 'idle'
), lanes AS (
    SELECT *, row_number() OVER (PARTITION BY file_id, device ORDER BY place) AS lane
    FROM (SELECT DISTINCT file_id, device, place FROM placed)
)
SELECT * EXCLUDE (place) FROM placed JOIN lanes USING (file_id, device, place);

-- What a bar says of its event.
CREATE OR REPLACE MACRO _bar_name(kind_, name_) AS
CASE WHEN kind_ IN ('compute', 'communication') THEN _kernel_stem(name_) ELSE name_ END;

-- One row is a bar of one GPU, cut to from_ and to_ in seconds. Of the host it has the outer ranges of the four busiest
-- threads. Time is cut into this many cells, and the events of a lane that are shorter than a cell and start in the
-- same one merge: into a bar as long as all of them, named after the longest.
CREATE OR REPLACE MACRO _timeline_bars(run_, path_, device_, from_, to_, cells_, step_) AS TABLE
WITH stretch AS MATERIALIZED (
    SELECT file_id, device, origin_ns, origin_ns + (from_ * 1e9)::BIGINT AS from_ns,
           origin_ns + (to_ * 1e9)::BIGINT AS to_ns
    FROM _trace_gpus([run_]) WHERE path = path_ AND device = device_
), found AS MATERIALIZED (
    FROM _timeline_events(run_, 'stretch', step_)
), events AS (
    SELECT lane, coalesce(depth, 0) AS level, lane_name, kind, name, operator, (end_ns - start_ns) / 1e9 AS duration_s,
           (greatest(start_ns, from_ns) - origin_ns) / 1e9 AS left_s,
           (least(end_ns, to_ns) - greatest(start_ns, from_ns)) / 1e9 AS shown_s, (to_ - from_) / cells_ AS cell_s
    FROM _in_lanes('found') JOIN stretch USING (file_id, device)
    WHERE depth IS NULL
       OR (busy_rank <= 4 AND depth < CASE kind WHEN 'annotation' THEN 4 WHEN 'operator' THEN 2 ELSE 1 END)
), bars AS (
    SELECT lane, level, lane_name, kind, min(left_s) AS left_s,
           least(sum(shown_s), max(left_s + shown_s) - min(left_s)) AS shown_s,
           count(*) AS events, sum(duration_s) AS duration_s,
           max({'shown_s': shown_s, 'name': name, 'operator': operator}) AS longest
    FROM events WHERE shown_s > 0
    GROUP BY lane, level, lane_name, kind, CASE WHEN shown_s >= cell_s THEN left_s END, floor((left_s - from_) / cell_s)
)
SELECT * EXCLUDE (longest), longest.operator, _bar_name(kind, longest.name) AS name FROM bars;

-- One row is the start of an event.
CREATE OR REPLACE MACRO _event_starts(run_, step_) AS TABLE
SELECT file_id, device, start_ns FROM _ranges_of_gpus(run_)
UNION ALL SELECT file_id, device, start_ns FROM _sound_activities([run_])
UNION ALL SELECT file_id, device, start_ns FROM _gaps([run_], step_);

-- One row is a stretch that a page keeps of a run with more than most_ events. The slowest step and the most typical
-- come first, then the second of each, and so on, each first on the GPU first_. Of a step that would take over half the
-- room, the start is kept. So are both ends of the gaps_ longest gaps.
CREATE OR REPLACE MACRO _kept_stretches(run_, step_, most_, first_, gaps_) AS TABLE
WITH windows AS MATERIALIZED (
    FROM _windows([run_], step_) JOIN _trace_gpus([run_]) USING (file_id, device) WHERE to_ns > from_ns
), counts AS (
    SELECT w.file_id, w.device, place, count(*) AS events FROM _event_starts(run_, step_) e
    ASOF JOIN windows w ON e.file_id = w.file_id AND e.device = w.device AND start_ns >= from_ns
    WHERE start_ns < to_ns GROUP BY w.file_id, w.device, place
), steps AS (
    SELECT cycle, step, min(phase) AS phase, max(to_ns - from_ns) AS length_ns FROM windows GROUP BY cycle, step
), turns AS (
    SELECT cycle, step, least(row_number() OVER (PARTITION BY phase ORDER BY length_ns DESC, cycle, step),
                              row_number() OVER (PARTITION BY phase ORDER BY oddness, cycle, step)) AS turn
    FROM (SELECT *, abs(length_ns - median(length_ns) OVER (PARTITION BY phase)) AS oddness FROM steps)
), chosen AS (
    SELECT file_id, device, from_ns, from_ns + ((to_ns - from_ns) * least(most_ // 2 / events, 1))::BIGINT AS to_ns
    FROM windows w JOIN counts USING (file_id, device, place)
    JOIN turns t ON w.cycle = t.cycle AND w.step IS NOT DISTINCT FROM t.step
    QUALIFY sum(least(events, most_ // 2)) OVER (ORDER BY turn, gpu <> first_, rank, file_id, device, place) <= most_
), gap_ends AS (
    SELECT file_id, device, unnest([start_ns, end_ns]) AS at_ns
    FROM (FROM _gaps([run_], step_) ORDER BY end_ns - start_ns DESC, file_id, device, start_ns LIMIT gaps_)
), stretches AS (
    FROM chosen UNION SELECT file_id, device, at_ns - 50000, at_ns + 50000 FROM gap_ends
), parted AS (
    SELECT *, coalesce(from_ns > max(to_ns) OVER earlier, true) AS is_apart FROM stretches
    WINDOW earlier AS (PARTITION BY file_id, device ORDER BY from_ns, to_ns
                       ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT file_id, device, min(from_ns) AS from_ns, max(to_ns) AS to_ns
FROM (SELECT *, count_if(is_apart) OVER (PARTITION BY file_id, device ORDER BY from_ns, to_ns) AS piece FROM parted)
GROUP BY file_id, device, piece;
