-- What a metric means, under each name that profilers have given it. Earlier names are preferred.
-- A unit must match where one is given. factor turns operations into instructions, and rocprof's KiB into bytes.
CREATE OR REPLACE VIEW _kernel_roles AS
WITH plain (role, unit, factor, names) AS (VALUES
    ('duration', 's', 1.0::DOUBLE, ['Duration', 'gpu__time_duration.sum', 'gpu__time_duration',
                                    'gpu__time_duration.avg']),
    ('compute', '%', 1, ['Compute (SM) Throughput', 'SM [%]', 'Compute (SM) [%]', 'SOL SM', 'Compute Throughput',
                         'sm__throughput.avg.pct_of_peak_sustained_elapsed', 'sm__sol_pct']),
    ('memory', '%', 1, ['Memory Throughput', 'Memory [%]', 'SOL Memory',
                        'gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed',
                        'gpu__compute_memory_sol_pct']),
    ('dram', '%', 1, ['DRAM Throughput', 'SOL DRAM', 'SOL FB',
                      'gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed',
                      'dram__throughput.avg.pct_of_peak_sustained_elapsed']),
    ('occupancy', '%', 1, ['Achieved Occupancy', 'sm__warps_active.avg.pct_of_peak_sustained_active',
                           'sm__active_warps_avg_per_active_cycle_pct']),
    ('registers', NULL, 1, ['Registers Per Thread', 'launch__registers_per_thread', '# Registers', 'VGPRs']),
    ('spills', NULL, 1, ['Local Memory Spilling Requests', 'derived__local_spilling_requests',
                         'sass__inst_executed_register_spilling', 'smsp__inst_executed_op_local_st.sum',
                         'sass__inst_executed_local_stores']),
    ('scratch', NULL, 1, ['Scratch Per Work-Item']),
    ('shared', NULL, 1, ['launch__shared_mem_per_block', 'Static Shared Memory Per Block', 'LDS Per Workgroup',
                         'Shared Memory Per Block']),
    ('instructions', NULL, 1, ['Executed Instructions', 'smsp__inst_executed.sum', 'sm__inst_executed.sum',
                               'inst_executed', 'SQ_INSTS']),
    ('traffic', 'byte', 1, ['dram__bytes.sum']),
    ('read', 'byte', 1, ['dram__bytes_read.sum']),
    ('written', 'byte', 1, ['dram__bytes_write.sum']),
    ('read', '', 1024, ['FETCH_SIZE', 'FetchSize']),
    ('written', '', 1024, ['WRITE_SIZE', 'WriteSize']),
    ('l1_hit', '%', 1, ['L1/TEX Hit Rate', 'L1 Hit Rate', 'l1tex__t_sector_hit_rate.pct', 'tex__hitrate_pct']),
    ('l2_hit', '%', 1, ['L2 Hit Rate', 'lts__t_sector_hit_rate.pct', 'lts__request_total_sectors_hitrate_pct']),
    ('sm_clock', 'Hz', 1, ['SM Frequency', 'smsp__cycles_elapsed.avg.per_second',
                           'sm__cycles_elapsed.avg.per_second', 'gpc__cycles_elapsed.avg.per_second']),
    ('dram_clock', 'Hz', 1, ['DRAM Frequency', 'Memory Frequency', 'dram__cycles_elapsed.avg.per_second']),
    ('dram_rate', 'byte/s', 1, ['DRAM Bandwidth', 'dram__bytes.sum.per_second', 'Memory Throughput']),
    ('tensor_busy', '%', 1, ['sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed',
                             'sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active',
                             'sm__pipe_tensor_op_hmma_cycles_active.avg.pct_of_peak_sustained_elapsed',
                             'sm__pipe_tensor_op_hmma_cycles_active.avg.pct_of_peak_sustained_active',
                             'SM: Pipe Tensor Cycles Active', 'Tensor (All)']),
    -- ncu gives one label to the count of these instructions and to that of their operations.
    ('hadd', 'inst/cycle', 1, ['Predicated-On HADD Thread Instructions Executed Per Cycle']),
    ('hmul', 'inst/cycle', 1, ['Predicated-On HMUL Thread Instructions Executed Per Cycle']),
    ('hadd', 'inst', 0.5, ['Predicated-On HADD Thread Instructions Executed Per Cycle']),
    ('hmul', 'inst', 0.5, ['Predicated-On HMUL Thread Instructions Executed Per Cycle']),
    ('dram_width', NULL, 1, ['Theoretical DRAM Bytes Accessible', 'dram__bytes.sum.peak_sustained'])
), instructions (instruction, operations) AS (VALUES
    ('fadd', 1), ('fmul', 1), ('ffma', 2), ('dadd', 1), ('dmul', 1), ('dfma', 2),
    -- These work on two numbers at once.
    ('hadd', 2), ('hmul', 2), ('hfma', 4), ('fadd2', 2), ('fmul2', 2), ('ffma2', 4)
), arithmetic (suffix, counts_operations, names) AS (VALUES
    -- ? stands for the instruction, and # for its operations.
    ('', false, ['Predicated-On ? Thread Instructions Executed Per Cycle',
                 'smsp__sass_thread_inst_executed_op_?_pred_on.sum.per_cycle_elapsed',
                 'sm__sass_thread_inst_executed_op_?_pred_on.sum.per_cycle_elapsed']),
    ('', true, ['Predicated-On ? Operations Per Cycle', 'derived__smsp__sass_thread_inst_executed_op_?_pred_on_x#']),
    ('_count', false, ['smsp__sass_thread_inst_executed_op_?_pred_on.sum',
                       'sm__sass_thread_inst_executed_op_?_pred_on.sum']),
    ('_peak', false, ['Theoretical Predicated-On ? Thread Instructions Executed',
                      'sm__sass_thread_inst_executed_op_?_pred_on.sum.peak_sustained']),
    ('_peak', true, ['Theoretical Predicated-On ? Operations',
                     'derived__sm__sass_thread_inst_executed_op_?_pred_on_x#'])
), roles AS (
    FROM plain
    UNION ALL
    SELECT CASE WHEN suffix = '_peak' THEN instruction[1] || 'peak' ELSE instruction || suffix END, NULL,
           CASE WHEN counts_operations THEN 1 / operations ELSE 1 END,
           -- The first name of hadd and hmul is above.
           list_transform(names[1 + (instruction IN ('hadd', 'hmul') AND suffix = '' AND NOT counts_operations)::INT:],
                          lambda name_: replace(replace(name_, '?', instruction), '#', operations::VARCHAR))
    FROM instructions, arithmetic WHERE suffix <> '_peak' OR instruction LIKE '_fma'
)
SELECT role, unit, factor, lower(unnest(names)) AS name,
       unnest(range(len(names))) + (factor <> 1)::INT * 50 AS preference
FROM roles;

-- One row is a stored series, with its role, its raw name and its usual label where those are known.
CREATE OR REPLACE MACRO _derive_kernel_known_series(runs_) AS TABLE
WITH split AS (
    -- With --print-metric-name label-name, ncu prints `Duration (gpu__time_duration.sum)`.
    SELECT run, s.*,
           nullif(regexp_extract(metric, '^.+ \(([\w.]*[a-z0-9]_+[a-z][\w.]*)\)$', 1), '') AS printed_raw_name,
           coalesce(metric[:-length(printed_raw_name) - 4], metric) AS printed_label
    FROM _files JOIN _kernel_series s USING (file_id) WHERE _among(run, runs_)
), labelled AS (
    -- A label that several metrics share keeps the raw name that tells them apart.
    SELECT * REPLACE (
        CASE WHEN min(metric) OVER namesakes = max(metric) OVER namesakes THEN printed_label ELSE metric END AS metric)
    FROM split WINDOW namesakes AS (PARTITION BY file_id, section, label, printed_label, unit)
), labels AS MATERIALIZED (
    FROM _metric_labels
), named AS (
    SELECT run, file_id, series, section, label, metric, m.unit, file_unit, scale, role, factor,
           preference * 1000000 + series AS preference,
           coalesce(printed_raw_name, l.raw_name, _charted_raw_name(label, metric),
                    CASE WHEN regexp_full_match(metric, '\S*_\S*') THEN metric END) AS raw_name
    FROM labelled m
    LEFT JOIN _kernel_roles r ON r.name = lower(coalesce(printed_raw_name, metric)) AND coalesce(r.unit = m.unit, true)
    -- Memory Throughput is two metrics, a rate and a percentage.
    LEFT JOIN labels l ON lower(printed) = lower(metric)
          AND (printed <> 'Memory Throughput' OR (m.unit = '%') = contains(l.raw_name, 'pct'))
)
SELECT named.*, usual_label FROM named LEFT JOIN (SELECT DISTINCT raw_name, usual_label FROM labels) USING (raw_name);

CREATE TABLE IF NOT EXISTS _kernel_known_series AS FROM _derive_kernel_known_series(NULL) LIMIT 0;
