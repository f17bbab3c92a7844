-- The bytes that one call of a PyTorch operator moves, if it reads each input once and writes each output once.

-- One row is an operator that reads so many of its first inputs. Any later tensor is where its result goes. That result
-- is their broadcast, a mask of that size, like the first input, that input reduced, or among those that it reads.
CREATE OR REPLACE MACRO _moving_operators() AS TABLE
SELECT unnest(string_split(names, ' ')) AS op, reads, result FROM (VALUES
    (1, 'broadcast', 'abs neg sign floor ceil round reciprocal sqrt rsqrt exp exp2 expm1 log log2 log10 log1p logit'),
    (1, 'broadcast', 'sin cos tan tanh erf sigmoid gelu silu relu leaky_relu elu mish softplus hardtanh hardswish'),
    (1, 'broadcast', 'hardsigmoid threshold clamp clamp_min clamp_max nan_to_num bitwise_not logical_not tril triu'),
    (2, 'broadcast', 'add sub rsub mul div floor_divide remainder fmod pow maximum minimum masked_fill'),
    (2, 'broadcast', 'bitwise_and bitwise_or bitwise_xor native_dropout_backward threshold_backward hardtanh_backward'),
    (2, 'broadcast', 'gelu_backward silu_backward sigmoid_backward tanh_backward leaky_relu_backward logit_backward'),
    (3, 'broadcast', 'where addcmul addcdiv lerp'),
    (2, 'mask', 'eq ne lt le gt ge logical_and logical_or'),
    (0, 'first', 'fill zero normal uniform bernoulli'),
    (1, 'first', '_softmax _log_softmax cumsum'),
    (2, 'first', '_softmax_backward_data _log_softmax_backward_data'),
    (1, 'first and mask', 'native_dropout'),
    (9, 'first', 'native_layer_norm native_group_norm _fused_rms_norm native_batch_norm cudnn_batch_norm'),
    (9, 'first', 'miopen_batch_norm native_layer_norm_backward native_group_norm_backward _fused_rms_norm_backward'),
    (9, 'first', 'native_batch_norm_backward cudnn_batch_norm_backward miopen_batch_norm_backward'),
    (1, 'reduced', 'sum mean prod var std amax amin max min argmax argmin all any norm linalg_vector_norm'),
    (2, 'among them', 'copy _C::silu_and_mul _C::gelu_and_mul'),
    (3, 'among them', '_C::rms_norm')
) AS signatures (reads, result, names);

CREATE OR REPLACE MACRO _elements(size_) AS coalesce(list_product(size_), 1);

-- Along an axis with no stride, a tensor holds one element, however long that axis is.
CREATE OR REPLACE MACRO _held_elements(size_, strides_) AS
_elements(list_transform(size_, lambda length_, axis_: CASE WHEN strides_[axis_] = 0 THEN 1 ELSE length_ END));

CREATE OR REPLACE MACRO _broadcast_elements(sizes_) AS _elements(list_transform(
    range(1, 1 + list_max(list_transform(sizes_, lambda size_: len(size_)))),
    lambda back_: list_max(list_transform(sizes_, lambda size_: size_[-back_]))
));

-- Where the axes are not known, all are reduced.
CREATE OR REPLACE MACRO _reduced_elements(size_, axes_) AS _elements(list_filter(
    size_, lambda length_, axis_: len(axes_) > 0 AND NOT list_has_any(axes_, [axis_ - 1, axis_ - 1 - len(size_)])
));

-- One row is a row of calls_, with call_bytes. Each has an operator with its shapes, types, arguments, strides,
-- reduced_axes and flop, and the name of its longest kernel.
CREATE OR REPLACE MACRO _operator_bytes(calls_) AS TABLE
WITH inputs AS MATERIALIZED (
    SELECT *, TRY_CAST(shapes AS BIGINT[][]) AS sizes, TRY_CAST(strides AS BIGINT[][]) AS distances,
           _json_texts(arguments) AS given, _bare_operator(operator) AS op,
           list_transform(_json_texts(types), lambda type_: _element_bytes(type_)) AS widths
    FROM query_table(calls_)
), weighed AS MATERIALIZED (
    SELECT *, list_transform(sizes, lambda size_, at_: _held_elements(size_, distances[at_]) * widths[at_]) AS held,
           -- A scalar does not widen the result.
           list_max(list_filter(widths[:reads], lambda width_, at_: len(sizes[at_]) > 0 OR at_ = 1)) AS result_width,
           _left_factor_at(operator) AS left_at
    FROM inputs LEFT JOIN _moving_operators() USING (op) LEFT JOIN _attention_operators() USING (operator)
)
SELECT *, CASE
    WHEN reads IS NOT NULL THEN coalesce(list_sum(held[:reads]), 0) + CASE result
        WHEN 'broadcast' THEN _broadcast_elements(sizes[:reads]) * result_width
        WHEN 'mask' THEN _broadcast_elements(sizes[:reads])
        WHEN 'first' THEN _elements(sizes[1]) * widths[1]
        WHEN 'first and mask' THEN _elements(sizes[1]) * (widths[1] + 1)
        WHEN 'reduced' THEN _reduced_elements(sizes[1], TRY_CAST(reduced_axes AS BIGINT[])) * widths[1]
        WHEN 'among them' THEN CASE WHEN widths[1] IS NOT NULL THEN 0 END END
    -- A list of tensors has no type, but the kernel's name has.
    WHEN op = 'cat' THEN 2 * list_sum(list_transform(TRY_CAST(TRY_CAST(shapes AS JSON) -> 0 AS BIGINT[][]),
                                                     lambda size_: _elements(size_)))
        * coalesce(TRY_CAST(regexp_extract(name, 'OpaqueType<(\d+)', 1) AS INTEGER),
                   _element_bytes(regexp_extract(name, 'BatchedCopy\w*<([^,]*)', 1)))
    -- Inductor's kernels are given their outputs too.
    WHEN regexp_matches(op, '^triton_(poi|red|per)_') THEN list_sum(held)
    -- The output is as large as the query, but as wide as the values. The backward pass reads it and its gradient.
    WHEN query_at IS NOT NULL AND flop IS NOT NULL THEN query_at
        * (list_sum(held[query_at:query_at + 2]) + held[query_at] / sizes[query_at][-1] * sizes[query_at + 2][-1])
    -- Each of the two gradients reads the input or the weights, and writes the other.
    WHEN op = 'convolution_backward' AND flop IS NOT NULL THEN held[1] + (held[2] + held[3])
        * list_sum(TRY_CAST(given[11] AS BOOLEAN[])[:2]::INTEGER[])
    WHEN contains(op, 'transpose') OR (op IN ('convolution', '_convolution') AND given[7] = 'True') THEN NULL
    -- An element of the result takes two FLOP for each of the numbers that it sums.
    WHEN contains(op, 'conv')
        THEN list_sum(held[:3]) + flop / nullif(2 * list_product(sizes[2][2:]), 0) * widths[1]
    ELSE list_sum(held[:left_at + 1]) + flop / nullif(2 * sizes[left_at][-1], 0)
        * CASE WHEN op = '_int_mm' THEN 4 ELSE greatest(widths[left_at], 2) END
    END AS call_bytes
FROM weighed;
