-- What a trace holds, row by row.

CREATE OR REPLACE MACRO _gpu_activity_rows(runs_, step_) AS TABLE
SELECT run, path, rank, device, stream, kind, name, (start_ns - origin_ns) / 1e9 AS start_s,
       (end_ns - start_ns) / 1e9 AS duration_s, bytes, operator, annotation, step,
       (launch_ns - origin_ns) / 1e9 AS launch_s, collective, module, pass, source_line
FROM _placed_activities(runs_, step_) JOIN _trace_gpus(runs_) USING (file_id, device);

CREATE OR REPLACE MACRO _host_range_rows(runs_) AS TABLE
WITH ranks AS (
    SELECT file_id, process, min(rank) AS rank FROM _trace_gpus(runs_) GROUP BY file_id, process
)
SELECT run, path, rank, thread, kind, name, (start_ns - origin_ns) / 1e9 AS start_s,
       (end_ns - start_ns) / 1e9 AS duration_s, process, shapes
FROM _host_ranges JOIN _trace_files(runs_) USING (file_id) LEFT JOIN ranks USING (file_id, process);

--- One row is a kernel, copy or memset on a GPU.
--- stream: The stream or queue that it ran in.
--- kind: compute, communication, copy or memset. A kernel is compute unless operator_kinds says one of the next two.
--- name: The kernel's name, or what the trace calls the copy.
--- start_s: When it started, s from the start of its trace.
--- duration_s: How long it ran, s.
--- bytes: How much it copied or set, byte.
--- operator: The innermost operator around the call that launched it. NULL where there is none, in a graph's replay,
---   and under a wrapper such as a compiled region.
--- annotation: The innermost named range around that call, other than the step.
--- step: The step in which it was launched. NULL for work launched outside the steps, or before the trace began.
--- launch_s: When the call that launched it began, s from the start of its trace.
--- collective: The collective that it is part of, where the trace names it.
--- module: The class of the innermost module around that call, or in the backward pass around the forward operator
---   that it is for. It needs a trace that was recorded with with_stack=True.
--- pass: forward or backward. NULL in an optimiser, and where there is no operator or module.
--- source_line: In the same way, the innermost function of the program's own code, as file(line): function. Where
---   there is none, that of a library other than PyTorch.
CREATE OR REPLACE VIEW gpu_activities AS FROM _gpu_activity_rows(NULL::VARCHAR[], _asked_step(NULL));

--- One row is a range of time on a host's thread.
--- thread: The thread's number.
--- kind: operator, annotation (a range that the program named) or call (of the GPU's runtime or driver).
--- name: Its name.
--- start_s: When it started, s from the start of its trace.
--- duration_s: How long it took, s.
--- process: The process's number.
--- shapes: The sizes of an operator's inputs as a JSON list, where they were recorded.
CREATE OR REPLACE VIEW host_ranges AS FROM _host_range_rows(NULL::VARCHAR[]);
