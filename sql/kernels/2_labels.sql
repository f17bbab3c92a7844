-- Nsight Compute prints a metric under its label on the details page, and under its raw name on the raw page.

-- One row is a label with its raw name. A metric's first label is today's, and the others are earlier versions'.
CREATE OR REPLACE VIEW _metric_labels AS
SELECT raw_name, labels[1] AS usual_label, unnest(labels) AS printed FROM (VALUES
    ('dram__cycles_elapsed.avg.per_second', ['DRAM Frequency', 'Memory Frequency']),
    ('gpc__cycles_elapsed.avg.per_second', ['SM Frequency']),
    ('gpc__cycles_elapsed.max', ['Elapsed Cycles']),
    ('gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed', ['Memory Throughput', 'Memory [%]']),
    ('gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed', ['DRAM Throughput', 'SOL DRAM', 'SOL FB']),
    ('gpu__time_duration.sum', ['Duration']),
    ('l1tex__throughput.avg.pct_of_peak_sustained_active', ['L1/TEX Cache Throughput', 'SOL L1/TEX Cache']),
    ('lts__throughput.avg.pct_of_peak_sustained_elapsed', ['L2 Cache Throughput', 'SOL L2 Cache']),
    ('sm__cycles_active.avg', ['SM Active Cycles']),
    ('sm__throughput.avg.pct_of_peak_sustained_elapsed', ['Compute (SM) Throughput', 'SM [%]', 'Compute (SM) [%]']),
    ('sm__inst_executed.avg.per_cycle_active', ['Executed Ipc Active']),
    ('sm__inst_executed.avg.per_cycle_elapsed', ['Executed Ipc Elapsed']),
    ('sm__inst_issued.avg.pct_of_peak_sustained_active', ['Issue Slots Busy']),
    ('sm__inst_issued.avg.per_cycle_active', ['Issued Ipc Active']),
    ('sm__instruction_throughput.avg.pct_of_peak_sustained_active', ['SM Busy']),
    ('dram__bytes.sum.per_second', ['Memory Throughput']),
    ('gpu__compute_memory_access_throughput.avg.pct_of_peak_sustained_elapsed', ['Mem Busy']),
    ('gpu__compute_memory_request_throughput.avg.pct_of_peak_sustained_elapsed', ['Max Bandwidth']),
    ('l1tex__t_sector_hit_rate.pct', ['L1/TEX Hit Rate', 'L1 Hit Rate']),
    ('lts__t_sector_hit_rate.pct', ['L2 Hit Rate']),
    ('sm__memory_throughput.avg.pct_of_peak_sustained_elapsed', ['Mem Pipes Busy']),
    ('smsp__issue_active.avg.pct_of_peak_sustained_active', ['One or More Eligible']),
    ('smsp__issue_active.avg.per_cycle_active', ['Issued Warp Per Scheduler']),
    ('smsp__issue_inst0.avg.pct_of_peak_sustained_active', ['No Eligible']),
    ('smsp__warps_active.avg.per_cycle_active', ['Active Warps Per Scheduler']),
    ('smsp__warps_eligible.avg.per_cycle_active', ['Eligible Warps Per Scheduler']),
    ('smsp__average_warp_latency_per_inst_issued.ratio', ['Warp Cycles Per Issued Instruction']),
    ('smsp__average_warps_active_per_inst_executed.ratio', ['Warp Cycles Per Executed Instruction']),
    ('smsp__thread_inst_executed_per_inst_executed.ratio', ['Avg. Active Threads Per Warp']),
    ('smsp__thread_inst_executed_pred_on_per_inst_executed.ratio', ['Avg. Not Predicated Off Threads Per Warp']),
    ('smsp__inst_executed.avg', ['Avg. Executed Instructions Per Scheduler']),
    ('smsp__inst_executed.sum', ['Executed Instructions']),
    ('smsp__inst_issued.avg', ['Avg. Issued Instructions Per Scheduler']),
    ('smsp__inst_issued.sum', ['Issued Instructions']),
    ('launch__block_size', ['Block Size']),
    ('launch__func_cache_config', ['Function Cache Configuration']),
    ('launch__grid_size', ['Grid Size']),
    ('launch__registers_per_thread', ['Registers Per Thread']),
    ('launch__shared_mem_config_size', ['Shared Memory Configuration Size']),
    ('launch__shared_mem_per_block_driver', ['Driver Shared Memory Per Block']),
    ('launch__shared_mem_per_block_dynamic', ['Dynamic Shared Memory Per Block']),
    ('launch__shared_mem_per_block_static', ['Static Shared Memory Per Block']),
    ('launch__thread_count', ['Threads']),
    ('launch__waves_per_multiprocessor', ['Waves Per SM']),
    ('launch__occupancy_limit_blocks', ['Block Limit SM']),
    ('launch__occupancy_limit_registers', ['Block Limit Registers']),
    ('launch__occupancy_limit_shared_mem', ['Block Limit Shared Mem']),
    ('launch__occupancy_limit_warps', ['Block Limit Warps']),
    ('sm__maximum_warps_avg_per_active_cycle', ['Theoretical Active Warps per SM']),
    ('sm__maximum_warps_per_active_cycle_pct', ['Theoretical Occupancy']),
    ('sm__warps_active.avg.pct_of_peak_sustained_active', ['Achieved Occupancy']),
    ('sm__warps_active.avg.per_cycle_active', ['Achieved Active Warps Per SM']),
    ('derived__smsp__inst_executed_op_branch_pct', ['Branch Instructions Ratio']),
    ('smsp__inst_executed_op_branch.sum', ['Branch Instructions']),
    ('smsp__sass_average_branch_targets_threads_uniform.pct', ['Branch Efficiency']),
    ('smsp__sass_branch_targets_threads_divergent.avg', ['Avg. Divergent Branches']),
    ('derived__local_spilling_requests', ['Local Memory Spilling Requests']),
    ('derived__local_spilling_requests_pct', ['Local Memory Spilling Request Overhead']),
    ('launch__sm_count', ['# SMs']),
    ('launch__occupancy_limit_barriers', ['Block Limit Barriers']),
    ('launch__stack_size', ['Stack Size']),
    ('derived__memory_l1_wavefronts_shared_excessive', ['L1 Wavefronts Shared Excessive']),
    ('derived__memory_l2_theoretical_sectors_global_excessive', ['L2 Theoretical Sectors Global Excessive']),
    ('memory_l1_wavefronts_shared', ['L1 Wavefronts Shared']),
    ('memory_l1_wavefronts_shared_ideal', ['L1 Wavefronts Shared Ideal']),
    ('memory_l2_theoretical_sectors_global', ['L2 Theoretical Sectors Global']),
    ('memory_l2_theoretical_sectors_global_ideal', ['L2 Theoretical Sectors Global Ideal'])
) AS metrics (raw_name, labels);

-- Some labels mean something only under the label of their chart.
CREATE OR REPLACE MACRO _charted_raw_name(label_, metric_) AS CASE
    WHEN starts_with(label_, 'Warp State (All Cycles)')
        THEN 'smsp__average_warps_issue_stalled_' || replace(lower(regexp_replace(metric_, '^Stall ', '')), ' ', '_')
             || '_per_issue_active.ratio'
    WHEN label_ = 'Pipe Utilization (% of active cycles)' AND metric_ IN ('FP64', 'Tensor (All)')
        THEN 'sm__pipe_' || lower(split_part(metric_, ' ', 1)) || '_cycles_active.avg.pct_of_peak_sustained_active'
    END;
