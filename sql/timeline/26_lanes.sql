-- The bars of the figure of one step. Each macro covers one GPU of a run, between from_ and to_ in seconds.

-- One row is a range of the GPU's process, with how many of its own kind and thread lie around it.
CREATE OR REPLACE MACRO _nested_ranges(run_, path_, device_, from_, to_) AS TABLE
WITH ranges AS MATERIALIZED (
    SELECT thread, position, kind, name, start_ns, end_ns, correlation, (start_ns - origin_ns) / 1e9 AS start_s,
           (end_ns - origin_ns) / 1e9 AS end_s
    FROM _trace_ranges([run_]) JOIN _trace_files([run_]) USING (file_id)
    SEMI JOIN (FROM _trace_gpus([run_]) WHERE path = path_ AND device = device_) USING (file_id, process)
    WHERE start_s < to_ AND end_s > from_ AND end_ns > start_ns
), edges AS (
    SELECT position, sum(change) OVER (
               PARTITION BY thread, kind ORDER BY at_ns, change, end_ns DESC, position ROWS UNBOUNDED PRECEDING
           )::INTEGER - 1 AS depth
    FROM (SELECT *, unnest([start_ns, end_ns]) AS at_ns, unnest([1, -1]) AS change FROM ranges)
    QUALIFY change = 1
)
FROM ranges JOIN edges USING (position);

-- One row is a range in a lane. The four busiest threads get lanes for their outer ranges, in the order of their start.
CREATE OR REPLACE MACRO _host_lanes(run_, path_, device_, from_, to_) AS TABLE
WITH ranges AS MATERIALIZED (
    FROM _nested_ranges(run_, path_, device_, from_, to_)
    WHERE depth < CASE kind WHEN 'annotation' THEN 4 WHEN 'operator' THEN 2 ELSE 1 END
), busiest AS (
    SELECT thread, min(start_ns) AS first_ns FROM ranges GROUP BY thread
    ORDER BY bool_or(kind <> 'call') DESC, count(*) DESC, thread LIMIT 4
)
SELECT dense_rank() OVER (ORDER BY first_ns, thread, list_position(['annotation', 'operator', 'call'], kind), depth)
           AS lane,
       CASE WHEN depth > 0 THEN '' WHEN (SELECT count(*) FROM busiest) = 1 THEN 'host ' || kind || 's'
            ELSE 'thread ' || thread || ' ' || kind || 's' END AS lane_name,
       kind, name, start_s, end_s
FROM ranges JOIN busiest USING (thread);

-- One row is an activity or a gap in a lane. Beyond the eight busiest streams, the others share one.
CREATE OR REPLACE MACRO _gpu_lanes(run_, path_, device_, from_, to_, step_) AS TABLE
WITH activities AS MATERIALIZED (
    SELECT stream, kind, name, operator, (start_ns - origin_ns) / 1e9 AS start_s, (end_ns - origin_ns) / 1e9 AS end_s
    FROM _attributed_activities([run_], step_) JOIN _trace_gpus([run_]) USING (file_id, device)
    WHERE path = path_ AND device = device_ AND start_s < to_ AND end_s > from_
), streams AS (
    SELECT stream, least(row_number() OVER (ORDER BY sum(end_s - start_s) DESC, stream), 9) AS place
    FROM activities GROUP BY stream
), drawn_gaps AS MATERIALIZED (
    SELECT g.* FROM _gaps([run_], step_) g JOIN _trace_gpus([run_]) USING (file_id, device)
    WHERE path = path_ AND device = device_
      AND (start_ns - origin_ns) / 1e9 < to_ AND (end_ns - origin_ns) / 1e9 > from_
)
-- These lanes come after any of the host's.
SELECT 100 + dense_rank() OVER (ORDER BY place = 9, CASE WHEN place < 9 THEN a.stream END) AS lane,
       CASE WHEN place = 9 THEN 'other streams' ELSE concat('stream ', a.stream) END AS lane_name,
       kind, name, operator, start_s, end_s
FROM activities a JOIN streams s ON a.stream IS NOT DISTINCT FROM s.stream
UNION ALL
SELECT 200, 'GPU idle', 'idle', concat_ws(': ', cause, host_range), NULL, start_s, start_s + duration_s
FROM _described_gaps('drawn_gaps', [run_], step_);

-- One row is a bar, cut to the figure's edges. Time is cut into this many cells, and the events of a lane that are
-- shorter than a cell and start in the same one merge: into a bar as long as all of them, named after the longest.
CREATE OR REPLACE MACRO _timeline_bars(run_, path_, device_, from_, to_, cells_, step_) AS TABLE
WITH events AS (
    SELECT *, greatest(start_s, from_) AS left_s, least(end_s, to_) - left_s AS shown_s,
           (to_ - from_) / cells_ AS cell_s
    FROM (FROM _host_lanes(run_, path_, device_, from_, to_)
          UNION ALL BY NAME FROM _gpu_lanes(run_, path_, device_, from_, to_, step_))
), bars AS (
    SELECT lane, lane_name, kind, min(left_s) AS left_s,
           least(sum(shown_s), max(left_s + shown_s) - min(left_s)) AS shown_s,
           count(*) AS events, sum(end_s - start_s) AS duration_s,
           max({'shown_s': shown_s, 'name': name, 'operator': operator}) AS longest
    FROM events WHERE shown_s >= 1e-10
    GROUP BY lane, lane_name, kind, CASE WHEN shown_s >= cell_s THEN left_s END, floor((left_s - from_) / cell_s)
)
SELECT * EXCLUDE (longest), longest.operator,
       CASE WHEN kind IN ('compute', 'communication') THEN _kernel_stem(longest.name) ELSE longest.name END AS name
FROM bars;
