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

-- Casts, the numbers of lambdas and the commonest namespaces say nothing about a kernel.
CREATE OR REPLACE MACRO _without_clutter(name_) AS
regexp_replace(_without_anonymous(name_),
               '\([\w: ]+\)(-?\d)|#\d+|\(instance \d+\)|\b(?:at::native|at|std)::', '\1', 'g');

-- The numbers, types and qualified names in a kernel's name.
CREATE OR REPLACE MACRO _name_words(kernel_) AS
regexp_extract_all(_without_clutter(kernel_), '-?\d[\w.]*|(?:unsigned |signed )?(?:long long|\w+(?:::\w+)*)');

-- c10::BFloat16 stays whole, and a longer name loses its namespaces.
CREATE OR REPLACE MACRO _short_word(word_) AS
CASE WHEN len(word_) > 24 THEN string_split(word_, '::')[-1] ELSE word_ END;

CREATE OR REPLACE MACRO _differing_places(one_, another_) AS
list_filter(list_transform(list_zip(one_, another_), lambda pair_, at_: CASE WHEN pair_[1] <> pair_[2] THEN at_ END),
            lambda at_: at_ IS NOT NULL);

-- Namesakes are told apart by the words at which their full names part ways, and by a number if three do not suffice.
-- Those of one pattern differ only in values. One value alone would mislead, so each shows all that vary, if few do.
CREATE OR REPLACE VIEW _kernel_names AS
WITH kernels AS (
    SELECT DISTINCT run, kernel FROM _files JOIN _kernel_shapes USING (file_id)
), stems AS (
    SELECT run, kernel, _kernel_stem(kernel) AS stem, count(*) OVER (PARTITION BY run, stem) AS namesakes FROM kernels
), worded AS (
    SELECT *, CASE WHEN namesakes > 1 THEN _name_words(kernel) ELSE [] END AS words,
           hash(regexp_replace(array_to_string(words, ' '), ' (-?\d[\w.]*|true\b|false\b)', ' 0', 'g')) AS pattern
    FROM stems
), neighbours AS (
    SELECT *, list(words) OVER nearest AS near,
           first(words) OVER (PARTITION BY run, stem, pattern ORDER BY words) AS first_of_pattern
    FROM worded WINDOW nearest AS (PARTITION BY run, stem ORDER BY words ROWS BETWEEN 64 PRECEDING AND 64 FOLLOWING)
), parted AS (
    SELECT run, kernel, stem, words,
           list_sort(list_distinct(list_transform(near, lambda other_: _first_difference(words, other_)))) AS partings,
           list_distinct(flatten(list(_differing_places(words, first_of_pattern)) OVER alike)) AS varying_values
    FROM neighbours
    WINDOW alike AS (PARTITION BY run, stem, pattern ORDER BY words ROWS BETWEEN 64 PRECEDING AND 64 FOLLOWING)
), placed AS (
    SELECT *, list_sort(list_distinct(partings[-3:] || varying_values)) AS telling,
           CASE WHEN len(telling) <= 4 THEN telling ELSE partings[-3:] END AS places
    FROM parted
), named AS (
    SELECT run, kernel,
           array_to_string(list_transform(list_select(words, places), lambda word_: _short_word(word_)), ', ') AS shown,
           stem || coalesce('<' || nullif(shown, '') || '>', '') AS name
    FROM placed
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
