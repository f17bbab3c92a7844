-- Where in the code a thread is at an instant. docs/timeline-rules.md explains the rules.

CREATE OR REPLACE MACRO _is_whole_node(operator_) AS starts_with(operator_, 'autograd::engine::evaluate_function');

CREATE OR REPLACE MACRO _is_node(operator_) AS
_is_whole_node(operator_) OR operator_ LIKE '%Backward' OR operator_ LIKE '%Backward_'
OR operator_ = 'torch::autograd::AccumulateGrad';

-- One row is an operator that works out gradients, with the thread and start of the forward operator that it is for.
-- Unless of_all_, traces that have no frames are spared the search.
CREATE OR REPLACE MACRO _backward_nodes(runs_, of_all_) AS TABLE
WITH framed AS MATERIALIZED (
    SELECT DISTINCT file_id FROM _trace_frames(runs_)
), searched AS (
    FROM framed UNION SELECT file_id FROM _trace_files(runs_) WHERE of_all_
), operators AS NOT MATERIALIZED (
    FROM _trace_ranges(runs_) WHERE kind = 'operator' AND file_id IN (FROM searched)
), nodes AS (
    -- Before PyTorch 1.10, no range held a node together with the summing of its results.
    SELECT file_id, process, thread, position, start_ns, end_ns FROM operators WHERE _is_node(name)
    QUALIFY _is_whole_node(name) = bool_or(_is_whole_node(name)) OVER (PARTITION BY file_id)
), numbers AS MATERIALIZED (
    FROM _operator_details WHERE node IS NOT NULL AND file_id IN (FROM framed)
), origins AS (
    -- Operators share a number until one of them makes a node.
    SELECT file_id, node, thread AS origin_thread, max(start_ns) AS origin_ns
    FROM operators JOIN numbers USING (file_id, position)
    WHERE coalesce(forward_thread, 0) = 0 AND NOT _is_node(name) GROUP BY file_id, node, thread
), candidates AS (
    -- Each thread counts by itself. The right one is that which has most of the numbers.
    SELECT *, count(origin_ns) OVER (PARTITION BY file_id, forward_thread, origin_thread) AS matches
    FROM nodes LEFT JOIN numbers USING (file_id, position) LEFT JOIN origins USING (file_id, node)
)
SELECT file_id, process, thread, start_ns, end_ns, origin_thread, origin_ns FROM candidates
QUALIFY row_number() OVER (PARTITION BY file_id, position ORDER BY matches DESC, origin_thread) = 1;

-- One row is an instant, with its module and line, and whether it is in the backward pass. Instants have file_id,
-- process, thread and at_ns.
CREATE OR REPLACE MACRO _places(instants_, runs_, of_all_ := false) AS TABLE
WITH moments AS MATERIALIZED (
    SELECT i.*, CASE WHEN at_ns < end_ns THEN start_ns END AS node_ns, origin_thread, origin_ns
    FROM (SELECT DISTINCT file_id, process, thread, at_ns FROM query_table(instants_)) i
    ASOF LEFT JOIN _backward_nodes(runs_, of_all_) n
      ON i.file_id = n.file_id AND i.process = n.process AND i.thread = n.thread AND at_ns >= start_ns
), asked AS (
    SELECT file_id, process, thread AS own_thread, at_ns AS own_ns, node_ns, thread, at_ns, false AS is_origin
    FROM moments
    UNION ALL
    SELECT file_id, process, thread, at_ns, node_ns, origin_thread, origin_ns, true
    FROM moments WHERE node_ns IS NOT NULL
), frames AS NOT MATERIALIZED (
    FROM _trace_frames(runs_)
), held AS (
    -- A node counts as if it called its forward operator. Within it, a checkpoint runs modules again.
    SELECT *, CASE WHEN is_origin THEN 1 WHEN start_ns >= node_ns THEN 2 ELSE 0 END AS depth
    FROM _ranges_holding('asked', 'frames')
), innermost AS (
    SELECT file_id, process, own_thread AS thread, own_ns AS at_ns,
           arg_max(name, (depth, start_ns, -end_ns)) FILTER (kind = 'module') AS module,
           arg_max(name, (kind = 'own', depth, start_ns, -end_ns)) FILTER (kind <> 'module') AS source_line,
           bool_or(kind = 'module' AND depth = 2) AS is_run_again
    FROM held GROUP BY file_id, process, own_thread, own_ns
)
SELECT file_id, process, thread, at_ns, module, source_line,
       node_ns IS NOT NULL AND is_run_again IS NOT true AS is_backward
FROM moments LEFT JOIN innermost USING (file_id, process, thread, at_ns);

-- As _attributed_activities, with the place of each one's launch.
CREATE OR REPLACE MACRO _placed_activities(runs_, step_) AS TABLE
WITH launched AS MATERIALIZED (
    SELECT file_id, process, correlation, thread, launch_ns AS at_ns FROM _calls(runs_, step_)
), places AS (
    SELECT file_id, process, correlation, module, source_line, is_backward
    FROM launched JOIN _places('launched', runs_, of_all_ := true) USING (file_id, process, thread, at_ns)
)
SELECT * EXCLUDE (is_backward),
       CASE WHEN is_backward THEN 'backward' WHEN starts_with(annotation, 'Optimizer.') THEN NULL
            WHEN coalesce(module, operator) IS NOT NULL THEN 'forward' END AS pass
FROM _attributed_activities(runs_, step_) LEFT JOIN places USING (file_id, process, correlation);

-- Adds the place of the host while it was late: as it waited for the GPU, or else halfway to the launch.
CREATE OR REPLACE MACRO _placed_gaps(gaps_, runs_) AS TABLE
WITH timed AS MATERIALIZED (
    SELECT *, CASE WHEN waiting_call IS NOT NULL THEN start_ns
                   WHEN host_cause IS NOT NULL THEN (start_ns + ready_ns) // 2 END AS at_ns
    FROM query_table(gaps_)
), late AS (
    FROM timed WHERE at_ns IS NOT NULL
)
SELECT * EXCLUDE (at_ns, is_backward)
FROM timed LEFT JOIN _places('late', runs_) USING (file_id, process, thread, at_ns);
