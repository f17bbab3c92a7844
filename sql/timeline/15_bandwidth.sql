-- What each collective moves, and how fast.

-- The bytes of an element, by PyTorch's name for its type, or by that of C++.
CREATE OR REPLACE MACRO _element_bytes(type_) AS CASE
    WHEN regexp_matches(type_, '(?i)complex') THEN NULL
    WHEN regexp_matches(type_, '(?i)float[48]|char|byte|bool') THEN 1
    WHEN regexp_matches(type_, '(?i)half|16|short') THEN 2
    WHEN regexp_matches(type_, '(?i)double|long|64') THEN 8
    WHEN regexp_matches(type_, '(?i)float|int') THEN 4 END;

-- What nccl-tests multiplies size over time by, so that the result can be held against a link's speed.
CREATE OR REPLACE MACRO _bus_factor(standard_, ranks_) AS CASE
    WHEN standard_ IN ('broadcast', 'reduce', 'sendrecv') THEN 1
    WHEN standard_ = 'all_reduce' THEN 2 * (ranks_ - 1) / nullif(ranks_, 0)
    WHEN standard_ IS NOT NULL THEN (ranks_ - 1) / nullif(ranks_, 0) END;

CREATE OR REPLACE MACRO _collective_times(runs_) AS TABLE
WITH exposure AS (
    SELECT file_id, device, stream, start_ns, end_ns - start_ns AS own_ns, avg(share_ns) AS share_ns
    FROM _exposed_activities(runs_) WHERE kind = 'communication' GROUP BY ALL
), sized AS (
    -- An older trace has only the shape of the input, which is not the whole of what is gathered.
    SELECT k.*, share_ns,
           CASE WHEN NOT contains(lower(collective), 'gather')
                THEN list_product(TRY_CAST(TRY_CAST(shapes AS JSON) -> 0 AS BIGINT[])) END AS input_elements,
           TRY_CAST(coalesce(elements::DOUBLE, input_elements)
                    * _element_bytes(coalesce(element_type, TRY_CAST(types AS JSON) ->> 0)) AS BIGINT) AS call_bytes
    FROM _met_kernels(runs_) k
    JOIN exposure e ON e.file_id = k.file_id AND e.device = k.device AND e.stream IS NOT DISTINCT FROM k.stream
                   AND e.start_ns = own_start_ns AND e.own_ns = k.own_ns
), split AS (
    -- Without all ranks, the fastest call of the same size stands for the transfer. It may have waited too.
    SELECT *, CASE WHEN is_complete THEN least_ns
                   WHEN call_bytes IS NOT NULL AND count(*) OVER alike > 1 THEN min(own_ns) OVER alike
              END AS transfer_ns
    FROM sized WINDOW alike AS (PARTITION BY run, collective, rank_group, call_bytes)
)
SELECT run, rank, device, gpu, collective, group_size, call_bytes, count(*) AS calls, sum(call_bytes)::BIGINT AS bytes,
       sum(own_ns) / 1e9 AS duration_s, fsum(share_ns) / 1e9 AS exposed_s,
       sum(own_ns - transfer_ns) / 1e9 AS waiting_s, (sum(own_ns) - sum(own_ns - transfer_ns)) / 1e9 AS transfer_s,
       CASE WHEN count(transfer_ns) > 0 THEN NOT bool_and(is_complete) END AS is_estimate,
       _bus_factor(_standard_collective(collective), group_size) * 1e9 * sum(call_bytes) / nullif(sum(own_ns), 0)
           AS bus_bytes_per_s
FROM split GROUP BY run, rank, device, gpu, collective, group_size, call_bytes;

--- One row is a collective at one size on one GPU, over the whole of its traces.
--- group_size: How many ranks take part, where the trace says it.
--- call_bytes: The size of one call as nccl-tests counts it, which is the larger of its input and its output, byte.
--- calls: How many kernels it ran.
--- bytes: The size of all its calls, byte.
--- duration_s: The sum of their durations, s.
--- exposed_s: Their share of the time in which the GPU communicated and did not compute, s.
--- waiting_s: How much of duration_s passed until the last rank had come, s. NULL where nothing shows that.
--- transfer_s: The rest of duration_s, s.
--- is_estimate: Whether some rank is not known for a call, so that the fastest call of this size stands for its
---   transfer. waiting_s is then a lower bound.
--- bus_bytes_per_s: bytes over duration_s, times nccl-tests' factor for the collective and group_size, byte/s.
--- key: run, gpu, collective, group_size, call_bytes
CREATE OR REPLACE VIEW collective_times AS FROM _collective_times(NULL::VARCHAR[]);
