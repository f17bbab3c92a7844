-- Each shape with its run, and whether its time counts: a trace wins over counters and summaries of its launches.
-- gpu_model is given only where a tool saw several in the run.
CREATE OR REPLACE VIEW _kernel_sources AS
WITH shapes AS (
    SELECT f.run, k.tool, s.*, nullif(regexp_replace(device, '^(Agent )?\d+$| \(\d+\)$', ''), '') AS named,
           'sm_' || regexp_replace(capability, '[.,]', '') AS generation
    FROM _files f JOIN _kernel_files k USING (file_id) JOIN _kernel_shapes s USING (file_id)
)
SELECT * EXCLUDE (named, generation),
       precedence = min(precedence) OVER (PARTITION BY run, tool, kernel) AS counts_time,
       CASE WHEN min(named) OVER profile < max(named) OVER profile THEN named
            WHEN min(generation) OVER profile < max(generation) OVER profile THEN generation END AS gpu_model
FROM shapes WINDOW profile AS (PARTITION BY run, tool);

CREATE OR REPLACE MACRO _without_return_type(name_) AS
regexp_replace(name_, '^(void |(std::)?enable_if<.*?>::type )', '');

CREATE OR REPLACE MACRO _without_anonymous(name_) AS
regexp_replace(name_, '(^|\W)<unnamed>::|unnamed>::|\(anonymous namespace\)::', '\1', 'g');

-- What stands after the namespaces and before any bracket.
CREATE OR REPLACE MACRO _last_identifier(name_) AS string_split(regexp_extract(name_, '^[^<(\[]*'), '::')[-1];

CREATE OR REPLACE MACRO _kernel_stem(kernel_) AS
coalesce(nullif(trim(_last_identifier(_without_anonymous(_without_return_type(kernel_)))), ''), left(kernel_, 60));

-- The first position at which two lists differ, or NULL.
CREATE OR REPLACE MACRO _first_difference(one_, another_) AS
list_position(list_transform(list_zip(one_, another_), lambda pair_: pair_[1] IS DISTINCT FROM pair_[2]), true);

-- Namesakes are told apart by the words at which their full names part ways, and by a number if three do not suffice.
CREATE OR REPLACE VIEW _kernel_names AS
WITH kernels AS (
    SELECT DISTINCT run, kernel FROM _files JOIN _kernel_shapes USING (file_id)
), stems AS (
    SELECT run, kernel, _kernel_stem(kernel) AS stem, count(*) OVER (PARTITION BY run, stem) AS namesakes FROM kernels
), worded AS (
    SELECT *, CASE WHEN namesakes > 1 THEN regexp_extract_all(kernel, '\w+') ELSE [] END AS words FROM stems
), neighbours AS (
    SELECT *, list(words) OVER nearest AS near
    FROM worded WINDOW nearest AS (PARTITION BY run, stem ORDER BY words ROWS BETWEEN 64 PRECEDING AND 64 FOLLOWING)
), parted AS (
    SELECT run, kernel, stem,
           list_distinct(list_transform(near, lambda other_: _first_difference(words, other_))) AS places,
           list_transform(list_sort(places), lambda at_: words[at_]) AS partings
    FROM neighbours
), named AS (
    SELECT run, kernel, stem || coalesce('<' || nullif(array_to_string(partings[-3:], ', '), '') || '>', '') AS name
    FROM parted
)
SELECT run, kernel,
       name || CASE WHEN count(*) OVER namesakes > 1 THEN ' #' || row_number() OVER (namesakes ORDER BY kernel)
                    ELSE '' END AS short_name
FROM named WINDOW namesakes AS (PARTITION BY run, name);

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
    ('dram_width', NULL, 1, ['Theoretical DRAM Bytes Accessible', 'dram__bytes.sum.peak_sustained'])
), arithmetic (role, factor, names) AS (VALUES
    -- ? stands for the letter of a precision.
    ('add', 1.0::DOUBLE, ['Predicated-On ?ADD Thread Instructions Executed Per Cycle',
                          'smsp__sass_thread_inst_executed_op_?add_pred_on.sum.per_cycle_elapsed']),
    ('mul', 1, ['Predicated-On ?MUL Thread Instructions Executed Per Cycle',
                'smsp__sass_thread_inst_executed_op_?mul_pred_on.sum.per_cycle_elapsed']),
    ('fma', 1, ['Predicated-On ?FMA Thread Instructions Executed Per Cycle',
                'smsp__sass_thread_inst_executed_op_?fma_pred_on.sum.per_cycle_elapsed']),
    ('fma', 0.5, ['Predicated-On ?FMA Operations Per Cycle',
                  'derived__smsp__sass_thread_inst_executed_op_?fma_pred_on_x2']),
    ('peak', 1, ['Theoretical Predicated-On ?FMA Thread Instructions Executed',
                 'sm__sass_thread_inst_executed_op_?fma_pred_on.sum.peak_sustained']),
    ('peak', 0.5, ['Theoretical Predicated-On ?FMA Operations',
                   'derived__sm__sass_thread_inst_executed_op_?fma_pred_on_x2'])
), roles AS (
    FROM plain
    UNION ALL
    SELECT letter || role, NULL, factor, list_transform(names, lambda name_: replace(name_, '?', letter))
    FROM (VALUES ('f'), ('d')) AS precisions (letter), arithmetic
)
SELECT role, unit, factor, lower(unnest(names)) AS name,
       unnest(range(len(names))) + (factor <> 1)::INT * 50 AS preference
FROM roles;

CREATE OR REPLACE VIEW _kernel_known_series AS
WITH split AS (
    -- With --print-metric-name label-name, ncu prints `Duration (gpu__time_duration.sum)`.
    SELECT *, nullif(regexp_extract(metric, '^.+ \(([\w.]*[a-z0-9]_+[a-z][\w.]*)\)$', 1), '') AS printed_raw_name,
           coalesce(metric[:-length(printed_raw_name) - 4], metric) AS printed_label
    FROM _kernel_series
), labelled AS (
    -- A label that several metrics share keeps the raw name that tells them apart.
    SELECT * EXCLUDE (printed_label) REPLACE (
        CASE WHEN min(metric) OVER namesakes = max(metric) OVER namesakes THEN printed_label ELSE metric END AS metric)
    FROM split WINDOW namesakes AS (PARTITION BY file_id, section, label, printed_label, unit)
)
SELECT f.run, m.*, r.role, r.factor, r.preference * 1000000 + m.series AS preference
FROM _files f JOIN labelled m USING (file_id)
LEFT JOIN _kernel_roles r ON r.name = lower(coalesce(m.printed_raw_name, m.metric)) AND coalesce(r.unit = m.unit, true);
