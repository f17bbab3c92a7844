-- A trace's collectives, beside what nccl-tests measured.

-- One row is a size at which these runs of nccl-tests measured a collective, with its best bus bandwidth.
CREATE OR REPLACE MACRO _tested_bandwidths(runs_) AS TABLE
WITH measured AS (
    SELECT parameter_values[list_position(parameter_names, 'benchmark')] AS standard,
           TRY_CAST(parameter_values[list_position(parameter_names, 'ranks')] AS INTEGER)
               // coalesce(TRY_CAST(parameter_values[list_position(parameter_names, 'groups')] AS INTEGER), 1) AS ranks,
           TRY_CAST(parameter_values[list_position(parameter_names, 'size')] AS BIGINT) AS size, median
    FROM _benchmark_cases WHERE _among(run, runs_) AND metric = 'busbw'
)
SELECT standard, ranks, size, max(median) AS bandwidth FROM measured WHERE size > 0 AND median > 0 GROUP BY ALL;

-- The rows of collective_times with tested_bytes_per_s, which is interpolated between the two nearest sizes, on
-- logarithmic scales. It is of tested_ranks: the same number of ranks, or else the nearest that was measured.
CREATE OR REPLACE MACRO _tested_collectives(runs_, tested_runs_) AS TABLE
WITH collectives AS MATERIALIZED (
    FROM _collective_times(runs_)
), spans AS (
    SELECT *, lead(size, 1, size) OVER own AS next_size, lead(bandwidth, 1, bandwidth) OVER own AS next_bandwidth
    FROM _tested_bandwidths(tested_runs_) WINDOW own AS (PARTITION BY standard, ranks ORDER BY size)
)
SELECT c.*, ranks AS tested_ranks,
       bandwidth * pow(next_bandwidth / bandwidth, coalesce(ln(call_bytes / size) / nullif(ln(next_size / size), 0), 0))
           AS tested_bytes_per_s,
       bus_bytes_per_s / tested_bytes_per_s AS tested_share
FROM collectives c
LEFT JOIN spans ON standard = _standard_collective(collective) AND call_bytes BETWEEN size AND next_size
QUALIFY row_number() OVER (PARTITION BY run, gpu, collective, group_size, call_bytes
                           ORDER BY abs(ranks - group_size) NULLS LAST, ranks DESC, size DESC) = 1;
