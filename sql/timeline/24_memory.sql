-- The memory that PyTorch's allocator has handed out.

-- One row is an allocation or a free on a GPU. On AMD's GPUs, the allocator counts from another number than the
-- activities do, so the two are matched by their order where that can be.
CREATE OR REPLACE MACRO _gpu_memory_events(runs_) AS TABLE
WITH events AS NOT MATERIALIZED (
    FROM _memory_events SEMI JOIN _trace_gpus(runs_) USING (file_id)
), allocators AS (
    SELECT file_id, allocator, row_number() OVER (own ORDER BY allocator) AS place, count(*) OVER own AS places
    FROM (SELECT DISTINCT file_id, allocator FROM events) WINDOW own AS (PARTITION BY file_id)
), gpus AS (
    SELECT file_id, device, row_number() OVER (own ORDER BY device) AS place, count(*) OVER own AS places
    FROM _trace_gpus(runs_) WINDOW own AS (PARTITION BY file_id)
), matched AS (
    SELECT file_id, allocator, device FROM allocators a JOIN gpus g USING (file_id)
    WHERE CASE WHEN a.places = g.places THEN a.place = g.place ELSE allocator = device END
)
FROM events JOIN matched USING (file_id, allocator);

-- One row is a GPU in a trace, with the first event after which it had the most allocated.
CREATE OR REPLACE MACRO _peak_events(runs_) AS TABLE
SELECT file_id, device, max(allocated) AS allocated_bytes, max(reserved) AS reserved_bytes,
       arg_min({'at_ns': at_ns, 'position': position}, (-allocated, at_ns, position)) AS peak
FROM _gpu_memory_events(runs_) GROUP BY file_id, device;

CREATE OR REPLACE MACRO _memory_peaks(runs_) AS TABLE
SELECT run, path, rank, device, gpu, allocated_bytes, reserved_bytes, (peak.at_ns - origin_ns) / 1e9 AS at_s
FROM _peak_events(runs_) JOIN _trace_gpus(runs_) USING (file_id, device);

CREATE OR REPLACE MACRO _memory_at_peak(runs_) AS TABLE
WITH peaks AS MATERIALIZED (
    FROM _peak_events(runs_)
), held AS MATERIALIZED (
    SELECT file_id, device, process, thread, at_ns, position AS event, bytes
    FROM _gpu_memory_events(runs_) JOIN peaks USING (file_id, device)
    WHERE (at_ns, position) <= (peak.at_ns, peak.position)
    QUALIFY row_number() OVER (PARTITION BY file_id, device, address ORDER BY at_ns DESC, position DESC) = 1
        AND bytes > 0
), operators AS NOT MATERIALIZED (
    -- Those that only allocate do so for the one around them.
    SELECT file_id, process, thread, position, name, start_ns, end_ns,
           name LIKE 'aten::%empty%' OR name LIKE 'aten::resize%' AS only_allocates
    FROM _trace_ranges(runs_) WHERE kind = 'operator'
), askers AS (
    SELECT file_id, event, arg_max(name, (NOT only_allocates, start_ns, -end_ns, position)) AS operator
    FROM _ranges_holding('held', 'operators') GROUP BY file_id, event
), holders AS MATERIALIZED (
    SELECT file_id, device, operator, module, source_line, count(*) AS blocks, sum(bytes)::BIGINT AS bytes
    FROM held LEFT JOIN askers USING (file_id, event)
    LEFT JOIN _places('held', runs_) USING (file_id, process, thread, at_ns) GROUP BY ALL
), everything AS (
    SELECT file_id, device, operator, module, arg_max(source_line, (bytes, source_line)) AS source_line,
           sum(blocks)::BIGINT AS blocks, sum(bytes)::BIGINT AS bytes, false AS is_earlier
    FROM holders GROUP BY file_id, device, operator, module
    UNION ALL BY NAME
    SELECT file_id, device, (allocated_bytes - coalesce(sum(bytes), 0))::BIGINT AS bytes, true AS is_earlier
    FROM peaks LEFT JOIN holders USING (file_id, device) GROUP BY file_id, device, allocated_bytes
)
SELECT run, path, rank, device, gpu, operator, module, bytes, bytes / allocated_bytes AS share, blocks, source_line,
       is_earlier
FROM everything JOIN peaks USING (file_id, device) JOIN _trace_gpus(runs_) USING (file_id, device) WHERE bytes > 0;

-- One row is one of so many equal stretches of a GPU's trace, with the most that it had in it, and what it ended with.
CREATE OR REPLACE MACRO _memory_over_time(runs_, stretches_) AS TABLE
WITH events AS (
    SELECT *, (at_ns - origin_ns) / 1e9 AS at_s, max(at_ns - origin_ns) OVER (PARTITION BY file_id) + 1 AS length_ns
    FROM _gpu_memory_events(runs_) JOIN _trace_gpus(runs_) USING (file_id, device)
)
SELECT run, path, rank, device, gpu, arg_min(at_s, (-allocated, at_ns)) AS most_at_s, max(allocated) AS most_bytes,
       max(at_s) AS last_at_s, arg_max(allocated, (at_ns, position)) AS last_bytes, max(reserved) AS reserved_bytes
FROM events GROUP BY run, path, rank, device, gpu, (at_ns - origin_ns) * stretches_ // length_ns;

--- One row is a GPU in a trace that was recorded with profile_memory=True.
--- allocated_bytes: The most that tensors held on it at one time, byte.
--- reserved_bytes: The most that PyTorch had taken from the driver for them, byte.
--- at_s: When allocated_bytes was first reached, s from the start of its trace.
--- key: run, path, device
CREATE OR REPLACE VIEW memory_peaks AS FROM _memory_peaks(NULL::VARCHAR[]);

--- One row is an operator in a module, with what it had allocated and was still held at a GPU's peak. The rows add up
--- to allocated_bytes of memory_peaks.
--- operator: The innermost operator around the allocation, other than one that only allocates.
--- module: The module around the allocation, as in gpu_activities.
--- bytes: How much it held, byte.
--- share: Its share of the peak.
--- blocks: In how many allocations.
--- source_line: The line that allocated most of it.
--- is_earlier: True for the one row of all that was allocated before the trace began, of which nothing more is known.
--- key: run, path, device, operator, module, is_earlier
CREATE OR REPLACE VIEW memory_at_peak AS FROM _memory_at_peak(NULL::VARCHAR[]);
