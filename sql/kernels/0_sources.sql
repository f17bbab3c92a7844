-- One row is a shape: what launches have in common. counts_time says whether its time counts, as a trace wins over
-- counters and summaries of its launches, and any export over printed text, whose names end after 99 letters.
-- gpu_model is given only where a tool saw several in the run.
CREATE OR REPLACE MACRO _derive_kernel_sources(runs_) AS TABLE
WITH own AS MATERIALIZED (
    SELECT file_id, run, tool, reader = 'nsys-text' AS is_printed
    FROM _files JOIN _kernel_files USING (file_id) WHERE _among(run, runs_)
), counted AS (
    SELECT file_id, shape, count(*) AS n FROM _kernel_launches SEMI JOIN own USING (file_id) GROUP BY file_id, shape
    UNION ALL
    SELECT file_id, shape, max(n) FROM _kernel_summaries SEMI JOIN own USING (file_id) GROUP BY file_id, shape, launch
), shapes AS (
    SELECT *, nullif(regexp_replace(device, '^(Agent )?\d+$| \(\d+\)$', ''), '') AS named,
           'sm_' || regexp_replace(capability, '[.,]', '') AS generation
    FROM own JOIN _kernel_shapes USING (file_id)
    LEFT JOIN (SELECT file_id, shape, sum(n)::BIGINT AS launches FROM counted GROUP BY ALL) USING (file_id, shape)
)
SELECT run, tool, file_id, shape, kernel, grid, block, device, nvtx, launches,
       precedence = min(precedence) OVER (PARTITION BY run, tool, kernel, is_printed)
           AND is_printed = min(is_printed) OVER (PARTITION BY run, tool, left(kernel, 99)) AS counts_time,
       CASE WHEN min(named) OVER profile < max(named) OVER profile THEN named
            WHEN min(generation) OVER profile < max(generation) OVER profile THEN generation END AS gpu_model
FROM shapes WINDOW profile AS (PARTITION BY run, tool);

CREATE TABLE IF NOT EXISTS _kernel_sources AS FROM _derive_kernel_sources(NULL) LIMIT 0;
