-- Where a pair ran, and where in its source a cause lies.

-- One row is a pair whose sides ran on different GPUs, by the surest sign that both have.
CREATE OR REPLACE MACRO _pair_gpus(members_, values_) AS TABLE
WITH naming AS (
    SELECT file_id, series FROM _kernel_known_series SEMI JOIN query_table(members_) USING (file_id)
    WHERE raw_name = 'device__attribute_display_name' OR metric = 'Device Name'
), signs AS (
    SELECT pair, is_new, 1 AS place, text AS gpu
    FROM _kernel_values JOIN naming USING (file_id, series) JOIN query_table(members_) USING (file_id, shape)
    UNION
    SELECT pair, is_new, 1, _gpu_model(device) FROM query_table(members_)
    UNION
    SELECT pair, is_new, 2, 'compute capability ' || replace(capability, ',', '.')
    FROM query_table(members_) JOIN _kernel_shapes USING (file_id, shape)
    UNION
    SELECT pair, is_new, 3, format('{:.0f} SMs', value) FROM query_table(values_)
    WHERE raw_name IN ('launch__sm_count', 'device__attribute_multiprocessor_count')
), sides AS (
    SELECT pair, place, string_agg(gpu, ', ' ORDER BY gpu) FILTER (NOT is_new) AS base,
           string_agg(gpu, ', ' ORDER BY gpu) FILTER (is_new) AS new
    FROM signs WHERE gpu <> '' GROUP BY pair, place
)
SELECT pair, arg_min(base || ' → ' || new, place) AS gpus FROM sides WHERE base <> new GROUP BY pair;

-- One row is the line that a cause points to on one side of a pair: that which has the most of the cause's sign beyond
-- what it has on the other side, if that is a quarter of all. An edit moves lines, so they match by their text.
CREATE OR REPLACE MACRO _pair_lines(members_) AS TABLE
WITH signs (measure, cause) AS (VALUES
    ('local sectors', 'register spills'), ('samples in double precision', 'higher precision'),
    ('wasted sectors', 'uncoalesced access'), ('wasted wavefronts', 'bank conflicts'), ('idle threads', 'divergence'),
    ('loaded sectors', 'less reuse'), ('loads', 'narrower loads'), ('stall barrier', 'waiting at barriers')
), counted AS MATERIALIZED (
    SELECT pair, is_new, v.* FROM _line_values v JOIN query_table(members_) USING (file_id, shape)
), launches AS (
    SELECT pair, is_new, count(DISTINCT (file_id, launch)) AS launches FROM counted GROUP BY pair, is_new
), lines AS MATERIALIZED (
    SELECT pair, is_new, cause, file, line, min(text) AS text, sum(value / launches) AS value,
           replace(min(measure), 'stall barrier', 'stalls at barriers') AS line_sign,
           coalesce(min(text), parse_filename(file) || line) AS identity
    FROM counted JOIN signs USING (measure) JOIN launches USING (pair, is_new) GROUP BY pair, is_new, cause, file, line
), others AS (
    SELECT pair, NOT is_new AS is_new, cause, identity, avg(value) AS on_other_side FROM lines GROUP BY ALL
), grown AS (
    SELECT *, greatest(value - coalesce(on_other_side, 0), 0) AS growth
    FROM lines LEFT JOIN others USING (pair, is_new, cause, identity)
)
SELECT pair, is_new AS is_slower, cause, file, line, text, line_sign, growth / sum(growth) OVER own AS line_share
FROM grown WHERE growth > 0 WINDOW own AS (PARTITION BY pair, is_new, cause)
QUALIFY row_number() OVER (own ORDER BY growth DESC, file, line) = 1 AND line_share >= 0.25 AND line IS NOT NULL;
