-- Whose time is exposed. pieces_ has the rows of _step_pieces.

-- Adds exposed_ns to each piece that communicates or copies: how long nothing that comes before it in the split ran.
CREATE OR REPLACE MACRO _with_exposure(pieces_) AS TABLE
WITH stretches AS (
    -- What a piece is the first to cover ends where it ends, and overlaps no other such stretch.
    SELECT file_id, device, unnest(['communication', 'copy']) AS hides, unnest([compute_ns, kernels_ns]) AS length_ns,
           least(end_ns, to_ns) - length_ns AS at_ns
    FROM query_table(pieces_)
), cover AS MATERIALIZED (
    SELECT *, sum(length_ns) OVER (PARTITION BY file_id, device, hides ORDER BY at_ns) - length_ns AS earlier_ns
    FROM stretches WHERE length_ns > 0
), clipped AS (
    SELECT *, greatest(start_ns, from_ns) AS low, least(end_ns, to_ns) AS high
    FROM query_table(pieces_) WHERE kind IN ('communication', 'copy')
)
SELECT p.*, high - low
            - coalesce(h.earlier_ns + least(high, h.at_ns + h.length_ns) - h.at_ns, 0)
            + coalesce(l.earlier_ns + least(low, l.at_ns + l.length_ns) - l.at_ns, 0) AS exposed_ns
FROM clipped p
ASOF LEFT JOIN cover l ON p.file_id = l.file_id AND p.device = l.device AND p.kind = l.hides AND low >= l.at_ns
ASOF LEFT JOIN cover h ON p.file_id = h.file_id AND p.device = h.device AND p.kind = h.hides AND high >= h.at_ns;

-- One row is a piece, with its share of its window's time. Those that are exposed together share that time.
CREATE OR REPLACE MACRO _busy_shares(pieces_) AS TABLE
WITH totals AS (
    SELECT file_id, device, place, sum(kernels_ns - compute_ns) AS communication_ns,
           sum(busy_ns - kernels_ns) AS copy_ns
    FROM query_table(pieces_) GROUP BY file_id, device, place
)
SELECT * REPLACE ('operator' AS kind), compute_ns::DOUBLE AS share_ns
FROM query_table(pieces_) WHERE kind IN ('compute', 'memset')
UNION ALL BY NAME
SELECT *, CASE kind WHEN 'copy' THEN copy_ns ELSE communication_ns END
          * (exposed_ns / greatest(sum(exposed_ns) OVER (PARTITION BY file_id, device, place, kind), 1)) AS share_ns
FROM _with_exposure(pieces_) JOIN totals USING (file_id, device, place);

-- One row is an activity that communicates or copies, with share_ns: its share of what its whole trace has exposed.
CREATE OR REPLACE MACRO _exposed_activities(runs_) AS TABLE
WITH activities AS (
    SELECT file_id, device, stream, kind, start_ns, end_ns, bytes, CASE WHEN kind = 'copy' THEN name END AS name,
           1 AS place, start_ns AS from_ns, end_ns AS to_ns
    FROM _trace_activities(runs_)
), covered AS (
    FROM _with_cover('activities')
), pieces AS MATERIALIZED (
    FROM _with_gains('covered')
)
FROM _busy_shares('pieces') WHERE kind <> 'operator';

CREATE OR REPLACE MACRO _timeline_copies(runs_) AS TABLE
WITH copies AS (
    SELECT file_id, device, start_ns, end_ns, bytes, share_ns,
           nullif(regexp_extract(name, '\b[HDAP]to[HDAP]\b'), '') AS direction,
           coalesce(host_memory, nullif(regexp_extract(lower(name), 'pinned|pageable'), '')) AS host_memory
    FROM _exposed_activities(runs_) LEFT JOIN _activity_details USING (file_id, device, stream, start_ns)
    WHERE kind = 'copy'
)
SELECT run, gpu, direction, host_memory, count(*) AS calls, sum(bytes)::BIGINT AS bytes,
       sum(end_ns - start_ns) / 1e9 AS duration_s, fsum(share_ns) / 1e9 AS exposed_s,
       1e9 * sum(bytes) / nullif(sum(end_ns - start_ns) FILTER (bytes IS NOT NULL), 0) AS bytes_per_s
FROM copies JOIN _trace_gpus(runs_) USING (file_id, device) GROUP BY run, gpu, direction, host_memory;

--- One row is a GPU's copies in one direction and with one kind of host memory, over the whole of its traces.
--- direction: HtoD, DtoH, DtoD, PtoP or the like, where H is the host, D the device and P a peer. NULL where the trace
---   does not say, as for a blit kernel.
--- host_memory: pinned or pageable, where the trace says it.
--- calls: How many copies there were.
--- bytes: How much they copied, byte.
--- duration_s: The sum of their durations, s.
--- exposed_s: Their share of the time in which the GPU only copied, s.
--- bytes_per_s: bytes over the durations of the copies that have a size, byte/s.
--- key: run, gpu, direction, host_memory
CREATE OR REPLACE VIEW timeline_copies AS FROM _timeline_copies(NULL::VARCHAR[]);
