-- One row is a metric that both sides of a pair have.
CREATE OR REPLACE MACRO _pair_metrics(values_) AS TABLE
SELECT pair, n.printed.metric AS metric, unit, b.value AS base, n.value AS new, n.value / nullif(b.value, 0) AS ratio,
       n.printed.section AS section, n.printed.label AS label, n.raw_name, n.usual_label, n.role
FROM (FROM query_table(values_) WHERE NOT is_new) b
JOIN (FROM query_table(values_) WHERE is_new) n USING (pair, key, unit);

CREATE OR REPLACE MACRO _members(base_, new_, renames_, base_only_, new_only_) AS TABLE
WITH shapes AS MATERIALIZED (
    FROM _named_shapes(_as_list(base_), _as_list(new_), _as_list(renames_), _as_list(base_only_), _as_list(new_only_))
)
FROM _pair_members('shapes');

--- One row is a metric of a kernel on two sides, each a run or a list of runs. Kernels match by their full names, or
--- else by their bare names, or by being each side's only one. rename takes REGEX=REPLACEMENT. base_kernels and
--- new_kernels choose kernels by their full names, so that two of one run can be compared. A grid and block size
--- that both sides ran is compared on its own, and a kernel's other sizes together.
--- kernel: The kernel's full name in the base.
--- new_kernel: Its name in the new side.
--- metric: The metric's name, as the new side prints it.
--- unit: The base unit.
--- base: The mean per launch in the base, in unit.
--- new: The mean per launch in the new side.
--- ratio: new over base. NULL where base is 0.
--- section: The profiler's section, or empty.
--- label: What tells namesakes in a section apart, or empty.
--- raw_name: The metric's raw name in Nsight Compute, where that is known.
--- grid: The base's grid size. NULL where it has several.
--- block: Likewise its block size.
--- new_grid: The new side's grid size.
--- new_block: Its block size.
CREATE OR REPLACE MACRO kernel_diff(
    base_runs, new_runs, rename := [], base_kernels := NULL, new_kernels := NULL
) AS TABLE
WITH members AS MATERIALIZED (FROM _members(base_runs, new_runs, rename, base_kernels, new_kernels)),
     pair_values AS MATERIALIZED (FROM _pair_values('members'))
SELECT kernel, new_kernel, metric, unit, base, new, ratio, section, label, raw_name, grid, block, new_grid, new_block
FROM _pair_names('members') JOIN _pair_metrics('pair_values') USING (pair);

--- One row is a reason why a kernel's time changed by more than margin. Where it did not, only a marked fault that
--- came or went has a row. The other arguments are those of kernel_diff.
--- kernel: The kernel's full name in the base.
--- new_kernel: Its name in the new side.
--- position: 1 for the likeliest cause.
--- cause: What is wrong with the slower side: register spills, tensor cores unused, higher precision, uncoalesced
---   access, bank conflicts, divergence, less reuse, narrower loads, more work, lower clocks, lower occupancy, more
---   traffic or waiting at barriers. Where the sides ran on different GPUs, the first is always another GPU.
--- evidence: The signs of it, each from the base to the new side.
--- effect: appeared where the new side has the fault, and cured where the base had it. changed for another GPU.
--- explains: About how much of the change it can explain, 0 to 1. NULL where the time did not change, or the GPU
---   did.
--- file: The source file that the cause points to, on the side that has the fault. NULL where it points to none.
--- line: The line in that file.
--- grid: As in kernel_diff, and likewise block, new_grid and new_block.
CREATE OR REPLACE MACRO kernel_diagnoses(
    base_runs, new_runs, rename := [], base_kernels := NULL, new_kernels := NULL, margin := {{margin}}
) AS TABLE
WITH members AS MATERIALIZED (FROM _members(base_runs, new_runs, rename, base_kernels, new_kernels)),
     names AS MATERIALIZED (FROM _pair_names('members')),
     pair_values AS MATERIALIZED (FROM _pair_values('members')),
     pair_rules AS MATERIALIZED (FROM _pair_rules('members')),
     signs AS MATERIALIZED (FROM _pair_signs('pair_values', 'pair_rules')),
     gpus AS MATERIALIZED (FROM _pair_gpus('members', 'pair_values')),
     cause_lines AS MATERIALIZED (FROM _pair_lines('members'))
SELECT kernel, new_kernel, position, cause, evidence, effect, explains, grid, block, new_grid, new_block, file, line
FROM names JOIN _pair_causes('names', 'signs', 'gpus', 'cause_lines', margin::DOUBLE) USING (pair)
ORDER BY kernel, grid, block, position;
