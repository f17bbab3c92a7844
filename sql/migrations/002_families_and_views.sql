-- family is the reader's own, and more_families those that the file feeds as well.
-- options holds the options that shaped what was read. It is NULL for a file stored in format 1.
ALTER TABLE _files ADD COLUMN more_families VARCHAR[];
ALTER TABLE _files ADD COLUMN options VARCHAR;

-- The version of the stored views and macros, which is a digest of their definitions.
ALTER TABLE _format ADD COLUMN views_digest VARCHAR;
-- The tables, views and macros that are ours. stored_as differs from name where a user's object had that name first.
CREATE TABLE _own_objects (kind VARCHAR NOT NULL, name VARCHAR NOT NULL, stored_as VARCHAR NOT NULL);

-- Benchmarks that gave no measurement. failed is false for one that was skipped on purpose.
CREATE TABLE _failed_cases (
    file_id INTEGER NOT NULL, subject VARCHAR NOT NULL, failed BOOLEAN NOT NULL, message VARCHAR,
    parameter_names VARCHAR[], parameter_values VARCHAR[]
);

-- More names for how many waves or warps fit at once. A user's own entry, in any spelling, stays in force.
INSERT INTO shader_statistics (name, stat, better)
SELECT added, added, 'higher' FROM unnest([
    'maxwaves', 'maxwarps', 'Max warps', 'Max warps per SM', 'Max waves per SIMD', 'Waves per SIMD', 'Waves per EU',
    'Occupancy'
]) AS higher (added)
WHERE lower(added) NOT IN (SELECT lower(trim(regexp_replace(name, '[\s_-]+', ' ', 'g'))) FROM shader_statistics);

-- Timelines. Times are on the file's own clock. process, thread and device are numbered within a file.

-- step_pattern is the --step that the file was read with. A file whose tool records no host has no _host_ranges.
CREATE TABLE _timeline_files (file_id INTEGER NOT NULL, tool VARCHAR NOT NULL, step_pattern VARCHAR);
-- Each GPU that did work, with its model, the process that gave it the most, and that process's rank in its job.
CREATE TABLE _timeline_gpus (
    file_id INTEGER NOT NULL, device INTEGER NOT NULL, model VARCHAR, process BIGINT NOT NULL, rank INTEGER
);
-- kind is kernel, copy or memset. The call that launched it has the same process and correlation.
-- A communication kernel may name its collective, such as allreduce, and the group of ranks that take part.
CREATE TABLE _gpu_activities (
    file_id INTEGER NOT NULL, process BIGINT NOT NULL, device INTEGER NOT NULL, stream BIGINT, kind VARCHAR NOT NULL,
    name VARCHAR NOT NULL, start_ns BIGINT NOT NULL, end_ns BIGINT NOT NULL, bytes BIGINT, correlation BIGINT,
    collective VARCHAR, rank_group VARCHAR
);
-- kind is operator, annotation or call. position is unique in a file, and lower for the outer of two equal ranges.
-- shapes, types and arguments describe an operator's inputs, each as a JSON list.
CREATE TABLE _host_ranges (
    file_id INTEGER NOT NULL, position BIGINT NOT NULL, process BIGINT NOT NULL, thread BIGINT NOT NULL,
    kind VARCHAR NOT NULL, name VARCHAR NOT NULL, start_ns BIGINT NOT NULL, end_ns BIGINT NOT NULL, correlation BIGINT,
    shapes VARCHAR, types VARCHAR, arguments VARCHAR
);

--- One row gives a kind to the operators or kernels of some names. Edits apply at once. GPU work goes by its
--- operator's name, and by its kernel's where it has no operator or no row fits that.
--- pattern: The whole name in any letter case, in which * stands for any text and [ab] for one of those letters.
--- kind: Any text. FLOP are expected of the kinds matrix product, convolution and attention.
--- priority: Of the rows that fit, the lowest number wins, and then the longest pattern. A new row gets 0.
CREATE TABLE operator_kinds (pattern VARCHAR PRIMARY KEY, kind VARCHAR NOT NULL, priority INTEGER NOT NULL DEFAULT 0);
INSERT INTO operator_kinds
SELECT unnest(string_split(patterns, ' ')), kind, priority FROM (VALUES
    (1, 'communication', 'c10d::* _c10d_functional::* record_param_comms *nccl* *rccl* *all_reduce* *allreduce*'),
    (1, 'communication', '*all_gather* *allgather* *reduce_scatter* *all_to_all* *alltoall* *cross_device_reduce*'),
    (2, 'copy', '*reshape_and_cache*'),
    (3, 'attention', '*attention* *attn* *sdpa* *fmha* *flash_fwd* *flash_bwd* *flash::* bwd_kernel_d[kq]*'),
    (3, 'attention', '*batchprefill* *batchdecode* *compute_dot_do_o* *convert_dq_to*'),
    (4, 'optimiser', '*adam* *fused_sgd* *fusedsgd* aten::_fused_adagrad* *fusedoptimizer* *lambstage*'),
    (5, 'convolution', '*convolution* *conv[123]d* *conv_depthwise* *conv_transpose* *slow_conv* *convolve*'),
    (5, 'convolution', '*winograd*'),
    (5, 'convolution', '*fprop* *dgrad* *wgrad* igemm_* *miopen*conv* naive_conv* *grouped_conv* *_scudnn_*'),
    -- The library FBGEMM is mostly about embeddings.
    (6, 'matrix product', 'aten::mm aten::bmm aten::addmm* aten::addbmm* aten::baddbmm* aten::_addmm_activation'),
    (6, 'matrix product', 'aten::*_mm aten::_scaled_mm* aten::mv aten::addmv* aten::dot aten::linear *matmul* gemm*'),
    (6, 'matrix product', '*[!b]gemm* *gemv* nvjet* *cijk_* *splitkreduce* *marlin* triton_tem_*mm*'),
    (7, 'normalisation', '*layer_norm* *layernorm* *batch_norm* *batchnorm* *group_norm* *groupnorm* *instance_norm*'),
    (7, 'normalisation', '*rms_norm* *rmsnorm* *softmax* *gammabeta* *bn_fw* *bn_bw* *rowwisemoments*'),
    (8, 'elementwise', '*rotary*'),
    (9, 'indexing', '*embedding* *splitlookup* aten::*index* *gather* *scatter* *indexselect* *index_elementwise*'),
    (9, 'pooling', '*max_pool* *avg_pool* *average_pool* *pooling*'),
    (9, 'sorting', '*sort* *topk*'),
    (10, 'copy', 'aten::copy_ aten::_to_copy aten::cat aten::clone *memcpy* *copy_kernel* *catarraybatchedcopy*'),
    (10, 'copy', '*transpose* *nchwtonhwc* *nhwctonchw* *copybuffer*'),
    (11, 'reduction', 'aten::sum aten::mean aten::cumsum aten::*norm *reduce* *devicescan* *nll_loss* triton_red_*'),
    (11, 'reduction', 'triton_per_*'),
    (12, 'elementwise', '*elementwise* triton_poi_* aten::_foreach_* *multi_tensor_apply* *dropout* *act_and_mul*'),
    (12, 'elementwise', '*memset* *fillbuffer* subtensorop*')
) AS kinds (priority, kind, patterns);

-- Peaks are the vendors' figures for dense matrices, in TFLOP/s. They are for one device as a trace sees it, which is
-- half of an MI250 or MI250X. A GeForce's are those with sums in 32 bits, as PyTorch makes them.
--- model_pattern: A regular expression that finds this GPU in the device name of a trace.
--- fp64_tflops: Its peak in double precision, in TFLOP/s.
--- fp32_tflops: Its peak in single precision, in TFLOP/s.
--- tf32_tflops: Its peak in TF32, in TFLOP/s.
--- fp16_tflops: Its peak in half precision and bfloat16, in TFLOP/s.
--- fp8_tflops: Its peak in 8-bit floating point, in TFLOP/s.
ALTER TABLE hardware ADD COLUMN model_pattern VARCHAR;
ALTER TABLE hardware ADD COLUMN fp64_tflops DOUBLE;
ALTER TABLE hardware ADD COLUMN fp32_tflops DOUBLE;
ALTER TABLE hardware ADD COLUMN tf32_tflops DOUBLE;
ALTER TABLE hardware ADD COLUMN fp16_tflops DOUBLE;
ALTER TABLE hardware ADD COLUMN fp8_tflops DOUBLE;
-- A GPU that the user has added already keeps its own entry, and so its place and name in the power views.
INSERT INTO hardware (label, name)
SELECT added, added FROM unnest([
    'NVIDIA Tesla T4', 'NVIDIA V100 SXM2', 'NVIDIA V100 PCIe', 'NVIDIA A10', 'NVIDIA A40', 'NVIDIA L40S',
    'NVIDIA H100 SXM', 'NVIDIA H100 PCIe', 'NVIDIA H100 NVL', 'NVIDIA H200 SXM', 'NVIDIA H200 NVL', 'NVIDIA HGX B200',
    'NVIDIA RTX 4090', 'AMD Instinct MI250X', 'AMD Instinct MI250', 'AMD Instinct MI300A', 'AMD Instinct MI300X',
    'AMD Instinct MI325X'
]) WITH ORDINALITY AS gpus (added, place)
WHERE NOT EXISTS (FROM hardware WHERE lower(added) IN (lower(label), lower(name))) ORDER BY place;
UPDATE hardware SET model_pattern = pattern, fp64_tflops = fp64, fp32_tflops = fp32, tf32_tflops = tf32,
                    fp16_tflops = fp16, fp8_tflops = fp8
FROM (VALUES
    ('A100', '\bA100\b', 19.5, 19.5, 156, 312, NULL),
    ('L40', '\bL40\b', NULL, 90.5, 90.5, 181.05, 362),
    ('L4', '\bL4\b', NULL, 30.3, 60, 121, 242.5),
    ('MI210', '\bMI210\b', 45.3, 45.3, NULL, 181, NULL),
    ('NVIDIA Tesla T4', '\bT4\b', NULL, 8.1, NULL, 65, NULL),
    ('NVIDIA V100 SXM2', 'V100-SXM2', 7.8, 15.7, NULL, 125, NULL),
    ('NVIDIA V100 PCIe', 'V100-PCIE', 7, 14, NULL, 112, NULL),
    ('NVIDIA A10', '\bA10\b', NULL, 31.2, 62.5, 125, NULL),
    ('NVIDIA A40', '\bA40\b', NULL, 37.4, 74.8, 149.7, NULL),
    ('NVIDIA L40S', '\bL40S\b', NULL, 91.6, 183, 362.05, 733),
    ('NVIDIA H100 SXM', 'H100.*(HBM3|SXM)', 67, 67, 494.7, 989.4, 1978.9),
    ('NVIDIA H100 PCIe', 'H100 PCIe', 51, 51, 378, 756, 1513),
    ('NVIDIA H100 NVL', 'H100 NVL', 60, 60, 417.5, 835.5, 1670.5),
    ('NVIDIA H200 SXM', '\bH200$|\bGH200\b', 67, 67, 494.7, 989.4, 1978.9),
    ('NVIDIA H200 NVL', 'H200 NVL', 60, 60, 417.5, 835.5, 1670.5),
    ('NVIDIA HGX B200', '\bB200\b', 37, 75, 1125, 2250, 4500),
    ('NVIDIA RTX 4090', 'RTX 4090$', NULL, 82.6, 82.6, 165.2, 330.3),
    ('AMD Instinct MI250X', 'MI250X$', 47.9, 47.9, NULL, 191.5, NULL),
    ('AMD Instinct MI250', 'Instinct MI250$', 45.3, 45.3, NULL, 181, NULL),
    ('AMD Instinct MI300A', 'MI300A', 122.6, 122.6, 490.3, 980.6, 1961.2),
    ('AMD Instinct MI300X', 'MI300X', 163.4, 163.4, 653.7, 1307.4, 2614.9),
    ('AMD Instinct MI325X', 'MI325X', 163.4, 163.4, 653.7, 1307.4, 2614.9)
) AS peaks (gpu, pattern, fp64, fp32, tf32, fp16, fp8)
WHERE lower(gpu) IN (lower(label), lower(name));
