CREATE OR REPLACE MACRO _is_tensor_counter(metric_) AS
starts_with(metric_, 'sm__ops_path_tensor_')
OR metric_ IN ('Tensor Operations Per Cycle', 'Theoretical Tensor Operations');

-- What each tensor-core counter covers. An empty instruction, output or sparsity means all of them.
CREATE OR REPLACE VIEW _tensor_series AS
WITH spelled AS (
    -- The details page has (Op:hmma Src:fp16) in a label where the raw page has op_hmma_src_fp16 in the name.
    SELECT file_id, series, CASE metric
        WHEN 'Tensor Operations Per Cycle' THEN 'sum.per_cycle_elapsed'
        WHEN 'Theoretical Tensor Operations' THEN 'sum.peak_sustained'
        ELSE regexp_extract(metric, '\.(.*)', 1) END AS form,
        coalesce(nullif(regexp_extract(metric, '^sm__ops_path_tensor_(\w+)', 1), ''),
                 translate(lower(regexp_extract(label, '\(((?:Op|Src):[^)]*)\)', 1)), ':, ', '___')) AS path
    FROM _kernel_series WHERE _is_tensor_counter(metric)
)
SELECT file_id, series, form,
       unnest(regexp_extract(path, '^(?:op_(\w+?)_)?src_(\w+?)(?:_dst_(\w+?))?(?:_sparsity_(on|off))?$',
                             ['instruction', 'input', 'output', 'sparsity']))
FROM spelled WHERE contains(path, 'src_') AND form LIKE 'sum%';

-- A part that is empty is the total of the others, and a file may give either or both.
CREATE OR REPLACE MACRO _total_or_parts(value_, part_) AS
greatest(sum(value_) FILTER (part_ = ''), sum(value_) FILTER (part_ <> ''));

-- One row is a launch's tensor-core work on one type of input.
CREATE OR REPLACE VIEW _tensor_work AS
WITH readings AS (
    SELECT file_id, shape, launch, series, value FROM _kernel_values
    UNION ALL
    SELECT file_id, shape, launch, series, mean FROM _kernel_summaries
), counters AS (
    SELECT run, file_id, shape, launch, input, instruction, output, sparsity,
           max(value) FILTER (form = 'sum') AS operations, max(value) FILTER (form = 'sum.per_second') AS per_second,
           max(value) FILTER (form = 'sum.per_cycle_elapsed') AS per_cycle,
           max(value) FILTER (form = 'sum.peak_sustained') AS peak_per_cycle,
           max(value) FILTER (form = 'sum.peak_sustained_elapsed.per_second') AS peak_per_second
    FROM readings JOIN _tensor_series USING (file_id, series) JOIN _files USING (file_id) GROUP BY ALL
), rates AS (
    SELECT c.*, coalesce(v.n, 1) AS n, coalesce(v.time_s, duration_s) AS launch_s, role,
           coalesce(operations * coalesce(v.n, 1) / nullif(launch_s, 0), per_second,
                    per_cycle * role['sm_clock']) AS rate,
           coalesce(peak_per_cycle * role['sm_clock'], peak_per_second) AS peak
    FROM counters c LEFT JOIN _kernel_role_values v USING (run, file_id, shape, launch)
    LEFT JOIN _kernel_durations USING (run, file_id, shape, launch)
), by_output AS (
    SELECT run, file_id, shape, launch, input, instruction, output, _total_or_parts(rate, sparsity) AS rate,
           -- A total's peak is the sparse one, so the roof comes from the busiest counter that says which it is.
           max((sparsity <> '', rate, instruction <> '', peak)) FILTER (rate > 0 AND peak > 0) AS roof,
           any_value({'n': n, 'time_s': launch_s, 'role': role}) AS facts
    FROM rates GROUP BY ALL
), by_instruction AS (
    SELECT run, file_id, shape, launch, input, instruction, _total_or_parts(rate, output) AS rate, max(roof) AS roof,
           any_value(facts) AS facts
    FROM by_output GROUP BY ALL
), by_input AS (
    SELECT run, file_id, shape, launch, input, _total_or_parts(rate, instruction) AS rate, max(roof) AS roof,
           any_value(facts) AS facts
    FROM by_instruction GROUP BY ALL
), unshared AS (
    -- Two counters cover several inputs, which may have counters of their own as well.
    SELECT *, rate - coalesce(CASE input
        WHEN 'fp16_bf16_tf32' THEN sum(rate) FILTER (input IN ('fp16', 'bf16', 'tf32')) OVER one_launch
        WHEN 'fp4_fp6_fp8' THEN sum(rate) FILTER (input IN ('fp4_fp6', 'fp8')) OVER one_launch END, 0) AS own_rate
    FROM by_input WINDOW one_launch AS (PARTITION BY run, file_id, launch)
)
SELECT run, file_id, shape, launch, 'tensor ' || replace(input, '_', '/') AS precision, facts.*,
       CASE WHEN own_rate > rate / 1000 THEN own_rate ELSE 0 END AS flops, roof[4] AS peak_flops
FROM unshared WHERE rate IS NOT NULL;

-- Thread instructions a second, from a count per cycle or per launch.
CREATE OR REPLACE MACRO _instruction_rate(role_, instruction_) AS
coalesce(role_[instruction_ || '_count'] / nullif(role_['duration'], 0), role_[instruction_] * role_['sm_clock']);

CREATE OR REPLACE MACRO _packed_rate(role_, instruction_) AS coalesce(_instruction_rate(role_, instruction_), 0);

-- One row is a launch's work in one precision outside the tensor cores. An instruction works on so many lanes.
CREATE OR REPLACE VIEW _scalar_work AS
SELECT run, file_id, shape, launch, precision, n, time_s, role,
       lanes * (_instruction_rate(role, p || 'add') + _instruction_rate(role, p || 'mul')
                + 2 * _instruction_rate(role, p || 'fma'))
       + 2 * (_packed_rate(role, p || 'add2') + _packed_rate(role, p || 'mul2')
              + 2 * _packed_rate(role, p || 'fma2')) AS flops,
       2 * lanes * role[p || 'peak'] * role['sm_clock'] AS peak_flops
FROM _kernel_role_values,
     (VALUES ('single', 'f', 1), ('double', 'd', 1), ('half', 'h', 2)) AS kinds (precision, p, lanes)
WHERE flops IS NOT NULL;

-- How cuBLAS, CUTLASS and attention libraries name their tensor-core kernels.
CREATE OR REPLACE MACRO _named_for_tensor_cores(kernel_) AS
regexp_matches(kernel_, 'nvjet|tensorop|wmma|gmma|[shi](884|1688|16816|16832)'
                        || '|tensor(size)?\d+x|flash_(fwd|bwd)_kernel|fmha');

--- One row is a kernel's place under the roofline of one precision, weighted by each launch's time.
--- precision: single or double; where used, half or a tensor-core input such as tensor bf16.
---   Uncounted work is tensor or unknown.
--- flop_per_s: Additions, multiplications and twice the fused multiply-adds, FLOP/s. NULL where they were not counted.
--- dram_bytes_per_s: DRAM traffic, byte/s.
--- intensity: Arithmetic intensity, FLOP/byte.
--- peak_flop_per_s: The compute roof at the measured clock, FLOP/s.
--- peak_bytes_per_s: The memory roof at the measured clock, byte/s.
--- flop_per_launch: The mean work of a launch, FLOP.
--- not_counted: Why the file does not give this work, or NULL where it does.
--- key: run, tool, kernel, precision
CREATE OR REPLACE VIEW kernel_roofline AS
WITH work AS (
    FROM _scalar_work UNION ALL BY NAME FROM _tensor_work
    -- This keeps the kernels that have no counters, and what shows that their tensor cores were at work.
    UNION ALL BY NAME SELECT run, file_id, shape, role['tensor_busy'] AS tensor_busy FROM _kernel_role_values
    UNION ALL BY NAME SELECT run, file_id, shape FROM _files JOIN _kernel_shapes USING (file_id)
), launches AS (
    SELECT *, coalesce(role['dram_rate'],
                       coalesce(role['traffic'], role['read'] + role['written']) / nullif(role['duration'], 0)) AS bytes
    FROM work JOIN _kernel_sources USING (run, file_id, shape) WHERE tool = 'ncu'
), precisions AS (
    SELECT run, tool, kernel, precision, _time_weighted(flops, time_s, n) AS flop_per_s,
           _time_weighted(bytes, time_s, n) AS dram_bytes_per_s,
           _time_weighted(peak_flops, time_s, n) AS peak_flop_per_s,
           _time_weighted(role['dram_width'] * role['dram_clock'], time_s, n) AS peak_bytes_per_s,
           sum(flops * time_s) / sum(n) FILTER (time_s IS NOT NULL) AS flop_per_launch, max(tensor_busy) AS tensor_busy
    FROM launches GROUP BY run, tool, kernel, precision
), judged AS (
    SELECT *, max(flop_per_s) OVER one_kernel AS most,
           max(flop_per_s) FILTER (precision LIKE 'tensor%') OVER one_kernel AS most_tensor,
           max(flop_per_s) FILTER (precision = 'half') OVER one_kernel AS half,
           count(*) FILTER (precision IN ('single', 'double', 'half')) OVER one_kernel AS scalar_precisions,
           -- Half-precision instructions, which compilers also use to load constants, can pass through the tensor pipe.
           CASE WHEN most_tensor > 0 OR (most_tensor = 0 AND half > 0) THEN false
                ELSE coalesce(tensor_busy >= 5, _named_for_tensor_cores(kernel)) END AS lacks_tensor,
           CASE WHEN precision IS NOT NULL THEN NULL
                WHEN lacks_tensor THEN 'its tensor-core work was not counted'
                WHEN most IS NULL THEN 'its arithmetic was not counted'
                WHEN most = 0 AND (most_tensor IS NULL OR scalar_precisions < 3)
                THEN 'no work in the precisions that were counted' END AS not_counted
    FROM precisions WINDOW one_kernel AS (PARTITION BY run, tool, kernel)
)
SELECT run, tool, kernel, short_name,
       coalesce(precision, CASE WHEN lacks_tensor THEN 'tensor' ELSE 'unknown' END) AS precision, flop_per_s,
       dram_bytes_per_s, flop_per_s / nullif(dram_bytes_per_s, 0) AS intensity, peak_flop_per_s, peak_bytes_per_s,
       flop_per_launch, not_counted
FROM judged JOIN _kernel_names USING (run, kernel)
WHERE judged.precision IN ('single', 'double') OR flop_per_s > 0 OR not_counted IS NOT NULL;
