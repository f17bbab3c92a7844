-- Activities whose times are not to be believed.

-- One row is a kernel whose duration runs over the whole next kernel of its stream, and is far above its usual one.
-- It is taken to end as that one starts. The branches of a graph may share a stream, and in rocprof so may several
-- streams, which are then told only by their queue.
CREATE OR REPLACE MACRO _derive_overruns(runs_) AS TABLE
WITH kernels AS NOT MATERIALIZED (
    FROM _gpu_activities JOIN (SELECT run, file_id, device, tool, origin_ns FROM _trace_gpus(runs_))
        USING (file_id, device)
    WHERE kind = 'kernel' AND stream IS NOT NULL AND start_ns >= origin_ns
), covering AS MATERIALIZED (
    SELECT file_id, process, device, stream, start_ns, end_ns, lead(start_ns) OVER own AS sound_end_ns
    FROM kernels WINDOW own AS (PARTITION BY file_id, process, device, stream ORDER BY start_ns, end_ns)
    QUALIFY end_ns - lead(end_ns) OVER own > 1e5 AND coalesce(lead(correlation) OVER own <> correlation, true)
), named AS MATERIALIZED (
    SELECT DISTINCT run, tool, name, covering.*
    FROM covering JOIN kernels USING (file_id, process, device, stream, start_ns, end_ns)
), usual AS (
    SELECT file_id, name, median(end_ns - start_ns) AS usual_ns
    FROM kernels SEMI JOIN named USING (file_id, name)
    ANTI JOIN covering USING (file_id, process, device, stream, start_ns, end_ns) GROUP BY file_id, name
)
SELECT DISTINCT run, file_id, process, device, stream, start_ns, end_ns, sound_end_ns
FROM named LEFT JOIN usual USING (file_id, name)
WHERE CASE WHEN tool = 'rocprof' THEN end_ns - start_ns > 10 * usual_ns
           ELSE end_ns - start_ns > 2 * coalesce(usual_ns, sound_end_ns - start_ns) END;

CREATE TABLE IF NOT EXISTS _overruns AS FROM _derive_overruns(NULL) LIMIT 0;

-- The stored activities without the untimed ones, and with overruns cut short. kind is kernel, copy or memset.
CREATE OR REPLACE MACRO _sound_activities(runs_) AS TABLE
SELECT * EXCLUDE (run, origin_ns, sound_end_ns) REPLACE (coalesce(sound_end_ns, end_ns) AS end_ns)
FROM _gpu_activities JOIN (SELECT file_id, device, origin_ns FROM _trace_gpus(runs_)) USING (file_id, device)
LEFT JOIN _overruns USING (file_id, process, device, stream, start_ns, end_ns)
WHERE start_ns >= origin_ns;
