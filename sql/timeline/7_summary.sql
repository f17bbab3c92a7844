-- One row is a GPU, with its idle time by cause, and the annotation in which most of the host's other work was done.
CREATE OR REPLACE MACRO _idle_causes(caused_) AS TABLE
WITH named AS (
    SELECT file_id, device, cause, annotation, sum(end_ns - start_ns) / 1e9 AS idle_s
    FROM query_table(caused_) GROUP BY file_id, device, cause, annotation
)
SELECT file_id, device,
       coalesce(sum(idle_s) FILTER (cause = 'launching'), 0) AS launching_s,
       coalesce(sum(idle_s) FILTER (cause = 'host work'), 0) AS host_work_s,
       coalesce(sum(idle_s) FILTER (cause = 'synchronisation'), 0) AS synchronisation_s,
       coalesce(sum(idle_s) FILTER (cause = 'dependency'), 0) AS dependency_s,
       coalesce(sum(idle_s) FILTER (cause = 'unknown'), 0) AS unknown_s,
       max({'idle_s': idle_s, 'name': annotation}) FILTER (cause = 'host work' AND annotation IS NOT NULL) AS longest
FROM named GROUP BY file_id, device;

CREATE OR REPLACE MACRO _timeline_summary(runs_, step_) AS TABLE
WITH activities AS (
    FROM _trace_activities(runs_)
), covered AS MATERIALIZED (
    SELECT file_id, device, process, correlation, kind, start_ns, end_ns, compute_until, kernels_until, busy_until
    FROM _with_cover('activities')
), gaps AS (
    FROM _gaps_before('covered')
), caused AS (
    FROM _with_causes('gaps', runs_, step_)
), meetings AS (
    SELECT run, path, device, count(*) AS collectives, count(waited_s) AS matched,
           count(*) FILTER (is_last) AS came_last, sum(late_s) AS late_s, sum(waited_s) AS waited_s
    FROM _timeline_collectives(runs_) GROUP BY run, path, device
), weighed AS (
    SELECT *, list_max([
               (coalesce(launching_s, 0), 'launching'), (coalesce(host_work_s, 0), 'host work'),
               (coalesce(synchronisation_s, 0), 'synchronisation'), (coalesce(dependency_s, 0), 'dependency'),
               (coalesce(unknown_s, 0), 'unknown'), (exposed_communication_s, 'communication'), (exposed_copy_s, 'copy')
           ]) AS largest_loss
    FROM _gpu_splits('covered') LEFT JOIN _idle_causes('caused') USING (file_id, device)
)
SELECT run, path, rank, device, gpu, model, span_s, compute_s, exposed_communication_s, exposed_copy_s, idle_s, kernels,
       CASE WHEN compute_s >= 0.8 * span_s THEN 'compute' ELSE largest_loss[2] END AS limited_by,
       CASE WHEN limited_by = 'compute' THEN compute_s ELSE largest_loss[1] END AS limit_s,
       longest.name AS host_range, longest.idle_s AS host_range_s,
       coalesce(collectives, 0) AS collectives, coalesce(matched, 0) AS matched,
       CASE WHEN matched > 0 THEN came_last END AS came_last, late_s, waited_s
FROM weighed JOIN _trace_gpus(runs_) USING (file_id, device) LEFT JOIN meetings USING (run, path, device);

--- One row is a GPU in a trace, as in timeline_devices, with what limits it and how it meets the others.
--- limited_by: compute, where that fills four fifths of the span. Otherwise the largest of the rest: communication,
---   copy, or a cause of timeline_gaps.
--- limit_s: The time that this takes, s.
--- host_range: The annotation in which most of the idle time with the cause host work was spent.
--- host_range_s: That idle time, s.
--- collectives: How many communication kernels it ran.
--- matched: How many of those were found on another GPU too.
--- came_last: To how many of those it came last.
--- late_s: How long it kept the first GPU waiting in them, s.
--- waited_s: How long it waited for later GPUs, s.
--- key: run, path, device
CREATE OR REPLACE VIEW timeline_summary AS FROM _timeline_summary(NULL::VARCHAR[], _asked_step(NULL));
