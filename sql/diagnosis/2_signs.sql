-- The signs that a diagnosis goes by, from whichever metrics and rules a profile has.

-- One row is a raw metric that is a sign, beyond those in _kernel_roles. Earlier names are preferred.
CREATE OR REPLACE VIEW _sign_metrics AS
SELECT sign, unnest(names) AS raw_name, unnest(range(len(names))) AS place FROM (VALUES
    ('sectors', ['memory_l2_theoretical_sectors_global']),
    ('ideal_sectors', ['memory_l2_theoretical_sectors_global_ideal']),
    ('used_bytes', ['smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.ratio']),
    ('used_percent', ['smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct']),
    ('load_sectors', ['l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum']),
    ('store_sectors', ['l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum']),
    ('load_requests', ['l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum']),
    ('loads', ['sass__inst_executed_global_loads', 'smsp__inst_executed_op_global_ld.sum',
               'smsp__sass_inst_executed_op_global_ld.sum']),
    ('shared_loads', ['sass__inst_executed_shared_loads', 'smsp__inst_executed_op_shared_ld.sum',
                      'smsp__sass_inst_executed_op_shared_ld.sum']),
    ('store_requests', ['l1tex__t_requests_pipe_lsu_mem_global_op_st.sum']),
    ('wavefronts', ['memory_l1_wavefronts_shared']),
    ('ideal_wavefronts', ['memory_l1_wavefronts_shared_ideal']),
    ('conflicts', ['l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum',
                   'l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum']),
    ('pipe_wavefronts', ['l1tex__data_pipe_lsu_wavefronts_mem_shared.sum',
                         'l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum']),
    ('local_loads', ['sass__inst_executed_local_loads', 'smsp__inst_executed_op_local_ld.sum',
                     'l1tex__t_requests_pipe_lsu_mem_local_op_ld.sum']),
    ('local_stores', ['sass__inst_executed_local_stores', 'smsp__inst_executed_op_local_st.sum',
                      'l1tex__t_requests_pipe_lsu_mem_local_op_st.sum']),
    ('active_threads', ['smsp__thread_inst_executed_per_inst_executed.ratio']),
    ('theoretical', ['sm__maximum_warps_per_active_cycle_pct']),
    ('waves', ['launch__waves_per_multiprocessor']),
    ('active_cycles', ['sm__cycles_active.avg']),
    ('elapsed_cycles', ['gpc__cycles_elapsed.max']),
    ('by_registers', ['launch__occupancy_limit_registers']),
    ('by_shared', ['launch__occupancy_limit_shared_mem']),
    ('by_warps', ['launch__occupancy_limit_warps']),
    ('by_blocks', ['launch__occupancy_limit_blocks']),
    ('by_barriers', ['launch__occupancy_limit_barriers']),
    ('static_shared', ['launch__shared_mem_per_block_static']),
    ('dynamic_shared', ['launch__shared_mem_per_block_dynamic']),
    ('l1', ['l1tex__throughput.avg.pct_of_peak_sustained_active']),
    ('fp64', ['sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_active',
              'sm__inst_executed_pipe_fp64.avg.pct_of_peak_sustained_active']),
    ('tensor', ['sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active',
                'sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed',
                'sm__pipe_tensor_op_hmma_cycles_active.avg.pct_of_peak_sustained_active']),
    ('warp_cycles', ['smsp__average_warp_latency_per_inst_issued.ratio'])
) AS signs (sign, names);

-- One row is a reason for which warps wait, on one side of a pair, with its cycles per issued instruction.
-- A details page names only the weightiest reasons, in the words of a rule.
CREATE OR REPLACE MACRO _pair_stalls(values_, rules_) AS TABLE
WITH measured AS (
    SELECT pair, is_new, value AS cycles, replace(regexp_extract(
               raw_name, '^smsp__average_warps_issue_stalled_(\w+)_per_issue_active\.ratio$', 1), '_', ' ') AS reason
    FROM query_table(values_) WHERE reason <> ''
), wordings (reason, words) AS (VALUES
    ('long scoreboard', 'scoreboard dependency on a L1TEX'), ('short scoreboard', 'scoreboard dependency on a MIO'),
    ('mio throttle', 'MIO \(memory input/output\) instruction queue'), ('barrier', 'sibling warps at a CTA barrier'),
    ('lg throttle', 'instruction queue for local and global|local/global instruction queue'),
    ('tex throttle', 'queue for texture operations'), ('math pipe throttle', 'execution pipe|math execution pipeline'),
    ('wait', 'fixed latency execution'), ('imc miss', 'immediate constant cache'), ('membar', 'memory barrier'),
    ('no instruction', 'to fetch an instruction|next instruction fetched'), ('not selected', 'not being selected'),
    ('branch resolving', 'branch target'), ('drain', 'after EXIT'), ('sleeping', 'sleep')
), told AS (
    SELECT pair, is_new, reason,
           avg(TRY_CAST(regexp_extract(description, 'spends ([\d.]+) cycles', 1) AS DOUBLE)) AS cycles
    FROM query_table(rules_) JOIN wordings ON regexp_matches(left(description, 220), words)
    WHERE rule = 'CPIStall' GROUP BY pair, is_new, reason
)
FROM measured UNION ALL BY NAME FROM told ANTI JOIN measured USING (pair, is_new) WHERE cycles IS NOT NULL;

-- One row is a number that a rule's words give. The details page has no other trace of these.
CREATE OR REPLACE MACRO _told_signs(rules_) AS TABLE
WITH wordings (sign, rule, words) AS (VALUES
    ('told_excess_sectors', 'UncoalescedGlobalAccess', '(\d+) excessive sectors'),
    ('told_sectors', 'UncoalescedGlobalAccess', 'the total (\d+) sectors'),
    ('told_excess_wavefronts', 'UncoalescedSharedAccess', '(\d+) excessive wavefronts'),
    ('told_wavefronts', 'UncoalescedSharedAccess', 'the total (\d+) wavefronts'),
    ('told_conflict_percent', 'SharedMemoryConflicts', 'represent ([\d.]+)% of the overall'),
    ('told_fp64', 'HighPipeUtilization', '^FP64 is the highest-utilized pipeline \(([\d.]+)%'),
    ('told_fp64', 'HighPipeUtilization', '^Shared is the highest-utilized pipeline \(([\d.]+)%.*by its FP64'),
    ('told_tensor', 'HighPipeUtilization', '^(?:Tensor|TC)[^.]* is the highest-utilized pipeline \(([\d.]+)%'),
    ('told_tensor', 'HighPipeUtilization', '^Shared is the highest-utilized pipeline \(([\d.]+)%.*by its Tensor'),
    ('told_pipe', 'HighPipeUtilization', 'highest-utilized pipeline \(([\d.]+)%')
)
SELECT pair, is_new, sign, avg(TRY_CAST(regexp_extract(description, words, 1) AS DOUBLE)) AS value
FROM query_table(rules_) JOIN wordings USING (rule) GROUP BY pair, is_new, sign
UNION ALL
SELECT pair, is_new, 'told_local_percent', max(percent) FROM query_table(rules_)
WHERE rule = 'LocalMemoryUsage' OR (rule = 'MemoryCacheAccessPattern' AND contains(description, 'pattern for local'))
GROUP BY pair, is_new
UNION ALL
SELECT DISTINCT pair, is_new, 'has_rules', 1 FROM query_table(rules_);

-- One row is a side of a pair, with its signs by name. Shares are fractions, and a sign that is not known is NULL.
CREATE OR REPLACE MACRO _pair_signs(values_, rules_) AS TABLE
WITH found AS (
    SELECT pair, is_new, role AS sign, arg_min(value * factor, preference) AS value
    FROM query_table(values_) WHERE role IS NOT NULL GROUP BY pair, is_new, role
    UNION ALL
    SELECT pair, is_new, sign, arg_min(value, place) FROM query_table(values_) JOIN _sign_metrics USING (raw_name)
    GROUP BY pair, is_new, sign
    UNION ALL
    SELECT pair, is_new, 'stall ' || reason, min(cycles) FROM _pair_stalls(values_, rules_)
    GROUP BY pair, is_new, reason
    UNION ALL
    -- The rules on source lines run with this section. Where they then say nothing, nothing is wasted.
    SELECT DISTINCT pair, is_new, 'has_source', 1 FROM query_table(values_)
    WHERE printed.section IN ('Source Counters', 'SourceCounters')
    UNION ALL
    FROM _told_signs(rules_)
), sides AS (
    SELECT pair, is_new, map(list(sign), list(value)) AS m FROM found WHERE value IS NOT NULL GROUP BY pair, is_new
), tensor_types AS (
    SELECT pair, is_new, arg_max(regexp_extract(raw_name, '_src_([a-z]+\d+)', 1), value) AS tensor_type
    FROM query_table(values_)
    WHERE starts_with(raw_name, 'sm__ops_path_tensor') AND ends_with(raw_name, '.sum') AND value > 0
    GROUP BY pair, is_new
), known AS (
    SELECT *, 0 * m['has_rules'] * m['has_source'] AS none_told FROM sides LEFT JOIN tensor_types USING (pair, is_new)
)
SELECT pair, is_new, {
    'time': m['duration'], 'compute': m['compute'] / 100, 'memory': coalesce(m['memory'], m['dram']) / 100,
    'dram': m['dram'] / 100, 'l1': m['l1'] / 100, 'l2_hit': m['l2_hit'] / 100,
    'wasted_sectors': coalesce(
        1 - m['ideal_sectors'] / nullif(m['sectors'], 0), m['told_excess_sectors'] / nullif(m['told_sectors'], 0),
        0 * m['sectors'], none_told, 1 - nullif(m['used_bytes'], 0) / 32, 1 - nullif(m['used_percent'], 0) / 100),
    'sectors': m['load_sectors'] + coalesce(m['store_sectors'], 0),
    'requests': m['load_requests'] + coalesce(m['store_requests'], 0),
    'wasted_wavefronts': coalesce(
        1 - m['ideal_wavefronts'] / nullif(m['wavefronts'], 0), 0 * m['wavefronts'],
        m['told_excess_wavefronts'] / nullif(m['told_wavefronts'], 0), m['told_conflict_percent'] / 100, none_told,
        m['conflicts'] / nullif(m['pipe_wavefronts'], 0), 0 * m['pipe_wavefronts']),
    'loads': coalesce(m['load_requests'], m['loads']), 'load_sectors': m['load_sectors'],
    'shared_loads': m['shared_loads'],
    'shared': coalesce(m['static_shared'] + m['dynamic_shared'], m['static_shared'], m['dynamic_shared'], m['shared']),
    'products': nullif(coalesce(m['ffma_count'] + coalesce(m['dfma_count'], 0),
                                (m['ffma'] + coalesce(m['dfma'], 0)) * m['elapsed_cycles']), 0),
    'conflicts': m['conflicts'],
    'spills': greatest(m['spills'], m['local_loads'] + m['local_stores']), 'scratch': m['scratch'],
    'local_estimate': coalesce(m['told_local_percent'] / 100, 0 * m['has_rules']),
    'registers': m['registers'], 'active_threads': m['active_threads'], 'instructions': m['instructions'],
    'traffic': _dram_traffic(m), 'occupancy': coalesce(m['occupancy'], m['theoretical']) / 100,
    'theoretical': m['theoretical'] / 100, 'waves': m['waves'],
    'active': CASE WHEN m['active_cycles'] < m['elapsed_cycles'] THEN m['active_cycles'] / m['elapsed_cycles'] END,
    'limit': CASE least(m['by_registers'], m['by_shared'], m['by_warps'], m['by_blocks'], m['by_barriers'])
        WHEN m['by_warps'] THEN 'the block size' WHEN m['by_blocks'] THEN 'the most blocks that an SM holds'
        WHEN m['by_registers'] THEN 'registers' WHEN m['by_shared'] THEN 'shared memory'
        WHEN m['by_barriers'] THEN 'barriers' END,
    'fp64': coalesce(m['fp64'], m['told_fp64'], 0 * m['told_pipe']) / 100,
    'tensor': coalesce(m['tensor'], m['told_tensor'], 0 * m['told_pipe']) / 100, 'tensor_type': tensor_type,
    'sm_clock': m['sm_clock'], 'dram_clock': m['dram_clock'],
    'memory_stalls': (coalesce(m['stall long scoreboard'], 0) + coalesce(m['stall lg throttle'], 0)) / m['warp_cycles'],
    'shared_stalls': (coalesce(m['stall short scoreboard'], 0) + coalesce(m['stall mio throttle'], 0))
        / m['warp_cycles'],
    'barrier_stalls': coalesce(m['stall barrier'], 0 * m['has_rules']) / m['warp_cycles']
} AS signs
FROM known;

-- The causes that two sides' signs cannot show, each with the section in which ncu records what it takes.
CREATE OR REPLACE MACRO _unseen_causes(b_, n_) AS list_filter([
    CASE WHEN coalesce(b_.wasted_sectors + n_.wasted_sectors, b_.sectors + n_.sectors) IS NULL
         THEN {'cause': 'uncoalesced access', 'section': 'SourceCounters'} END,
    CASE WHEN coalesce(b_.wasted_wavefronts + n_.wasted_wavefronts, b_.conflicts + n_.conflicts) IS NULL
         THEN {'cause': 'bank conflicts', 'section': 'SourceCounters'} END,
    CASE WHEN coalesce(b_.spills + n_.spills, b_.scratch + n_.scratch) IS NULL
         THEN {'cause': 'register spills', 'section': 'MemoryWorkloadAnalysis_Tables'} END,
    CASE WHEN b_.active_threads + n_.active_threads IS NULL
         THEN {'cause': 'divergence', 'section': 'WarpStateStats'} END,
    CASE WHEN b_.occupancy + n_.occupancy IS NULL THEN {'cause': 'occupancy', 'section': 'Occupancy'} END,
    CASE WHEN b_.instructions + n_.instructions IS NULL THEN {'cause': 'more work', 'section': 'InstructionStats'} END,
    CASE WHEN b_.traffic + n_.traffic IS NULL THEN {'cause': 'traffic', 'section': 'MemoryWorkloadAnalysis'} END,
    CASE WHEN b_.fp64 + n_.fp64 IS NULL
         THEN {'cause': 'precision or tensor cores', 'section': 'ComputeWorkloadAnalysis'} END,
    CASE WHEN b_.sm_clock + n_.sm_clock IS NULL THEN {'cause': 'clocks', 'section': 'SpeedOfLight'} END
], lambda unseen_: unseen_ IS NOT NULL);
