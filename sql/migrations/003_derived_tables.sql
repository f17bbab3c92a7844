-- The derived tables belong to the views, and are created with them. This lists what each was filled from.
-- definition is a digest of the macros that fill it, and registry_rows a digest of the registries that they read.
-- registry_rows is NULL until the table is filled.
CREATE TABLE _derived_tables (
    name VARCHAR NOT NULL, definition VARCHAR NOT NULL, registries VARCHAR[] NOT NULL, registry_rows VARCHAR
);

-- A further measurement of a run is stored as a run, which names that run, and its own number from 2.
ALTER TABLE _runs ADD COLUMN repeat_of VARCHAR;
ALTER TABLE _runs ADD COLUMN measurement INTEGER;

-- Of the commit that a run's label names, where they are known: its time, and its repository's address on the web.
ALTER TABLE _runs ADD COLUMN committed_at TIMESTAMP;
ALTER TABLE _runs ADD COLUMN repository VARCHAR;

-- Whether a notice bears on no result. It is not known for those of earlier formats.
ALTER TABLE _file_notices ADD COLUMN is_routine BOOLEAN;

-- What a file says of how a benchmark was run, whether or not that is in its subject. The most telling comes first.
CREATE TABLE _benchmark_settings (
    file_id INTEGER NOT NULL, subject VARCHAR NOT NULL, names VARCHAR[] NOT NULL, settings VARCHAR[] NOT NULL
);

-- What a launch counted at a line of its source. file and line are NULL for code with no line information. measure is
-- samples, a stall's reason after `stall `, or a sign of a fault. text is the line itself, where the report embeds it.
CREATE TABLE _line_values (
    file_id INTEGER NOT NULL, launch INTEGER NOT NULL, shape INTEGER NOT NULL, file VARCHAR, line INTEGER, text VARCHAR,
    measure VARCHAR NOT NULL, value DOUBLE NOT NULL
);

-- What traces say besides their GPUs, activities and ranges. A file that was stored in format 2 has no rows in these.

-- compute_units is the number of SMs or CUs, and world_size the number of ranks in the job.
CREATE TABLE _gpu_details (
    file_id INTEGER NOT NULL, device INTEGER NOT NULL, compute_units INTEGER, world_size INTEGER
);
-- Of the activity with this device, stream and start. A collective's elements are those of its input or its output,
-- whichever has more, and peer is the rank at the other end of a send or a receive.
-- host_memory is pinned or pageable, for a copy whose name does not say it.
CREATE TABLE _activity_details (
    file_id INTEGER NOT NULL, device INTEGER NOT NULL, stream BIGINT, start_ns BIGINT NOT NULL, host_memory VARCHAR,
    elements BIGINT, element_type VARCHAR, group_size INTEGER, group_ranks VARCHAR, sequence BIGINT, peer INTEGER
);
-- kind is frame, for a Python call of 1 ms or more, or overhead, for the profiler's own work.
CREATE TABLE _background_ranges (
    file_id INTEGER NOT NULL, position BIGINT NOT NULL, process BIGINT NOT NULL, thread BIGINT NOT NULL,
    kind VARCHAR NOT NULL, name VARCHAR NOT NULL, start_ns BIGINT NOT NULL, end_ns BIGINT NOT NULL
);
-- A Python call that is long, or in which an operator or a GPU call begins. kind is module, with the module's class as
-- its name, or own or library, with the function's file and line.
CREATE TABLE _code_frames (
    file_id INTEGER NOT NULL, process BIGINT NOT NULL, thread BIGINT NOT NULL, kind VARCHAR NOT NULL,
    name VARCHAR NOT NULL, start_ns BIGINT NOT NULL, end_ns BIGINT NOT NULL
);
-- Of the operator at this position in _host_ranges. node is the sequence number that a forward operator shares with its
-- backward one. forward_thread is 0 for the first, and for the second PyTorch's own number for the first one's thread.
-- strides are kept where one is 0, as an input then holds less than its shape says.
CREATE TABLE _operator_details (
    file_id INTEGER NOT NULL, position BIGINT NOT NULL, node BIGINT, forward_thread BIGINT, reduced_axes VARCHAR,
    strides VARCHAR
);
-- An allocation on a GPU, or with negative bytes a free, with the totals after it. allocator is PyTorch's number for
-- that GPU.
CREATE TABLE _memory_events (
    file_id INTEGER NOT NULL, position BIGINT NOT NULL, process BIGINT NOT NULL, thread BIGINT NOT NULL,
    allocator INTEGER NOT NULL, at_ns BIGINT NOT NULL, address BIGINT, bytes BIGINT NOT NULL, allocated BIGINT NOT NULL,
    reserved BIGINT
);

-- The kind copy now counts as a copy in a GPU's split. These kernels rearrange tensors, and stay part of its compute.
UPDATE operator_kinds SET kind = 'data movement'
WHERE kind = 'copy' AND priority > 0 AND pattern IN (
    '*reshape_and_cache*', 'aten::copy_', 'aten::_to_copy', 'aten::cat', 'aten::clone', '*copy_kernel*',
    '*catarraybatchedcopy*', '*transpose*', '*nchwtonhwc*', '*nhwctonchw*'
);
-- The next statement changes nothing but the column's description.
--- kind: Any text. A kernel whose own name gives communication or copy counts as that in every view, and an operator's
---   name gives neither. FLOP are expected of matrix product, convolution, attention and mixture of experts.
ALTER TABLE operator_kinds ALTER COLUMN kind SET NOT NULL;
INSERT OR IGNORE INTO operator_kinds
SELECT unnest(string_split(patterns, ' ')), kind, priority FROM (VALUES
    -- Inductor names a kernel after all that it was fused from. Only a template holds a product.
    (1, 'elementwise', 'triton_poi_fused_*'),
    (1, 'reduction', 'triton_red_fused_* triton_per_fused_*'),
    (1, 'normalisation', 'triton_[rp]e[dr]_fused_*layer_norm* triton_[rp]e[dr]_fused_*rms_norm*'),
    (1, 'normalisation', 'triton_[rp]e[dr]_fused_*softmax*'),
    (1, 'matrix product', 'triton_tem_fused_*mm*'),
    (1, 'attention', 'triton_tem_fused_*flex_attention*'),
    (1, 'convolution', 'triton_tem_fused_*convolution*'),
    (1, 'communication', '*msccl* *nvshmem* *deep_ep::* *quickreduce* *moea2a* *moe_a2a*'),
    (1, 'copy', '__amd_rocclr_copy*'),
    (2, 'mixture of experts', '*moe* *experts* *matmul_ogs* *_finalize_matmul* *_combined_routing* *_sum_bitmatrix*'),
    (2, 'mixture of experts', '*topkgating* *topk_softmax* bmm_*e[24]m[13]*'),
    (3, 'attention', 'sage_fwd* *qk_int*_sv_* *flash_mla* *mla_decode*')
) AS kinds (priority, kind, patterns);

--- compute_units: How many SMs or CUs its peaks are for. A partition of it gets its share of them.
ALTER TABLE hardware ADD COLUMN compute_units INTEGER;
UPDATE hardware SET compute_units = units
FROM (VALUES
    ('A100', 108), ('L40', 142), ('L4', 58), ('MI210', 104), ('NVIDIA Tesla T4', 40), ('NVIDIA V100 SXM2', 80),
    ('NVIDIA V100 PCIe', 80), ('NVIDIA A10', 72), ('NVIDIA A40', 84), ('NVIDIA L40S', 142), ('NVIDIA H100 SXM', 132),
    ('NVIDIA H100 PCIe', 114), ('NVIDIA H100 NVL', 132), ('NVIDIA H200 SXM', 132), ('NVIDIA H200 NVL', 132),
    ('NVIDIA HGX B200', 148), ('NVIDIA RTX 4090', 128), ('AMD Instinct MI250X', 110), ('AMD Instinct MI250', 104),
    ('AMD Instinct MI300A', 228), ('AMD Instinct MI300X', 304), ('AMD Instinct MI325X', 304)
) AS sizes (gpu, units)
WHERE lower(gpu) IN (lower(label), lower(name));
UPDATE hardware SET model_pattern = 'MI250X($| ?/)' WHERE model_pattern = 'MI250X$';
UPDATE hardware SET model_pattern = 'Instinct (MI250X ?/ ?)?MI250$' WHERE model_pattern = 'Instinct MI250$';
UPDATE hardware SET model_pattern = 'V100-(SXM2|DGXS)' WHERE model_pattern = 'V100-SXM2';

--- memory_gb_per_s: The bandwidth of its memory, in GB/s.
ALTER TABLE hardware ADD COLUMN memory_gb_per_s DOUBLE;
-- These differ from an entry above in their memory alone, so they have no peaks of their own.
INSERT OR IGNORE INTO hardware (label, name, model_pattern)
SELECT name, name, pattern FROM (VALUES
    ('NVIDIA A100 80GB SXM', 'A100.SXM4.80GB'), ('NVIDIA A100 80GB PCIe', 'A100.(80GB.PCIe|PCIE.80GB)'),
    ('NVIDIA GH200 HBM3', 'GH200 \d+GB$'), ('NVIDIA GH200 HBM3e', 'GH200.*HBM3e')
) AS variants (name, pattern);
-- From the vendors' data sheets. An MI250 and an MI250X are two GPUs each.
UPDATE hardware SET memory_gb_per_s = rate
FROM (VALUES
    ('A100', 1555), ('NVIDIA A100 80GB SXM', 2039), ('NVIDIA A100 80GB PCIe', 1935), ('L40', 864), ('L4', 300),
    ('GPU06', 448), ('4070', 504), ('MI210', 1638.4), ('NVIDIA Tesla T4', 320), ('NVIDIA V100 SXM2', 900),
    ('NVIDIA V100 PCIe', 900), ('NVIDIA A10', 600), ('NVIDIA A40', 696), ('NVIDIA L40S', 864),
    ('NVIDIA H100 SXM', 3350), ('NVIDIA H100 PCIe', 2000), ('NVIDIA H100 NVL', 3900), ('NVIDIA H200 SXM', 4800),
    ('NVIDIA H200 NVL', 4800), ('NVIDIA GH200 HBM3', 4000), ('NVIDIA GH200 HBM3e', 4900), ('NVIDIA HGX B200', 7700),
    ('NVIDIA RTX 4090', 1008), ('AMD Instinct MI250X', 1638.4), ('AMD Instinct MI250', 1638.4),
    ('AMD Instinct MI300A', 5300), ('AMD Instinct MI300X', 5300), ('AMD Instinct MI325X', 6000)
) AS rates (gpu, rate)
WHERE lower(gpu) IN (lower(label), lower(name));
