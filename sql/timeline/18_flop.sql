-- The FLOP of one call of a PyTorch operator, from its inputs. A multiplication and an addition count as two.
-- sizes_ lists each input's sizes, and values_ each input's value as text. The numbers below are places in those lists.
-- Where something is missing or does not fit, the result is NULL.

CREATE OR REPLACE MACRO _matrix_flop(left_, right_, is_transposed_) AS CASE
    WHEN len(right_) = 1 AND left_[-1] = right_[1] THEN 2 * list_product(left_)
    WHEN is_transposed_ THEN CASE WHEN left_[-1] = right_[2] THEN 2 * list_product(left_) * right_[1] END
    WHEN left_[-1] = right_[-2] THEN 2 * list_product(left_) * right_[-1] END;

-- All weights are applied at each point of the output, or of the input where the convolution is transposed.
CREATE OR REPLACE MACRO _convolution_flop(points_, weight_) AS
CASE WHEN len(points_) = len(weight_) AND len(weight_) > 2
     THEN 2 * points_[1] * list_product(points_[3:]) * list_product(weight_) END;

-- A setting such as the stride has a number for each axis, or one for all.
CREATE OR REPLACE MACRO _along(setting_, axis_) AS
coalesce(TRY_CAST(setting_ AS BIGINT[])[axis_ - 2], TRY_CAST(setting_ AS BIGINT[])[1]);

CREATE OR REPLACE MACRO _forward_convolution_flop(sizes_, stride_, padding_, dilation_) AS
CASE WHEN _along(stride_, 3) > 0 AND _along(padding_, 3) >= 0 AND _along(dilation_, 3) > 0 THEN _convolution_flop(
    list_transform(sizes_[1], lambda size_, index_: CASE WHEN index_ <= 2 THEN size_ ELSE
        (size_ + 2 * _along(padding_, index_) - _along(dilation_, index_) * (sizes_[2][index_] - 1) - 1)
        // _along(stride_, index_) + 1 END),
    sizes_[2]) END;

-- The gradients of the input and of the weights each cost as much as the forward pass. The last input says which.
CREATE OR REPLACE MACRO _backward_convolution_flop(sizes_, values_) AS
_convolution_flop(CASE values_[8] WHEN 'True' THEN sizes_[2] WHEN 'False' THEN sizes_[1] END, sizes_[3])
* (TRY_CAST(values_[11] AS BOOLEAN[])[1]::INTEGER + TRY_CAST(values_[11] AS BOOLEAN[])[2]::INTEGER);

-- The pairs of a query and a key that are computed. A causal mask leaves out a triangle, which starts at the first
-- key or ends at the last.
CREATE OR REPLACE MACRO _attended_pairs(queries_, keys_, mask_) AS CASE mask_
    WHEN 'none' THEN queries_::DOUBLE * keys_
    WHEN 'from first' THEN least(queries_, keys_) * (queries_ - least(queries_, keys_) / 2)
    WHEN 'to last' THEN least(queries_, keys_) * (keys_ - least(queries_, keys_) / 2) END;

-- One row is an attention operator. Keys and values follow the query, and tokens_axis is 2 or 3, with heads on the
-- other. With an input at lengths_at or window_at, the work depends on more than the shapes. The window's right end
-- follows its left, and at 0 is a causal mask.
CREATE OR REPLACE MACRO _attention_operators() AS TABLE
FROM (VALUES
    ('aten::_flash_attention_forward', 1, 2, 9, 'to last', 14, 12),
    ('aten::_flash_attention_backward', 2, 2, 12, 'to last', 7, 16),
    ('aten::_efficient_attention_forward', 1, 2, 10, NULL, 5, 14),
    ('aten::_efficient_attention_backward', 2, 2, 15, NULL, 7, 19),
    ('aten::_cudnn_attention_forward', 1, 3, 11, 'from first', 5, NULL),
    ('aten::_cudnn_attention_backward', 2, 3, 15, 'from first', 10, NULL),
    ('aten::_scaled_dot_product_cudnn_attention', 1, 3, 7, 'from first', NULL, NULL),
    ('aten::_scaled_dot_product_cudnn_attention_backward', 2, 3, 15, 'from first', NULL, NULL),
    ('flash_attn::_flash_attn_forward', 1, 2, 6, 'to last', NULL, 7),
    ('flash_attn::_flash_attn_backward', 2, 2, 12, 'to last', NULL, 13)
) AS signatures (operator, query_at, tokens_axis, mask_at, causal_mask, lengths_at, window_at);

CREATE OR REPLACE MACRO _json_texts(list_) AS TRY_CAST(TRY_CAST(list_ AS JSON) AS VARCHAR[]);

-- Working in place changes neither FLOP nor bytes.
CREATE OR REPLACE MACRO _bare_operator(operator_) AS regexp_replace(operator_, '^aten::|_$', '', 'g');

-- The place of a product's left factor among its inputs. What it is added to comes first.
CREATE OR REPLACE MACRO _left_factor_at(operator_) AS CASE WHEN operator_ LIKE '%add%' THEN 2 ELSE 1 END;

-- The type of what is multiplied. A first input may be a bias.
CREATE OR REPLACE MACRO _input_type(types_) AS _json_texts(types_)[2];

-- One row is an operator with one set of inputs, with the FLOP of a call and the type of what it multiplies.
CREATE OR REPLACE MACRO _operator_flop(calls_) AS TABLE
WITH inputs AS (
    SELECT *, TRY_CAST(shapes AS BIGINT[][]) AS sizes, _json_texts(arguments) AS given,
           _input_type(types) AS input_type, _bare_operator(operator) AS op
    FROM (SELECT DISTINCT operator, shapes, types, arguments FROM query_table(calls_) WHERE shapes IS NOT NULL)
), attention AS (
    SELECT *, sizes[query_at] AS q, sizes[query_at + 1] AS k, sizes[query_at + 2] AS v,
           CASE WHEN len(sizes[lengths_at]) > 0 OR TRY_CAST(given[window_at] AS BIGINT) >= 0
                  OR TRY_CAST(given[window_at + 1] AS BIGINT) > 0 THEN NULL
                -- The quantised overloads have their inputs at other places.
                WHEN input_type LIKE '%Float8%' THEN NULL
                WHEN given[window_at + 1] = '0' THEN causal_mask
                -- Efficient attention numbers its masks.
                WHEN causal_mask IS NULL THEN MAP {'0': 'none', '1': 'from first', '2': 'to last'}[given[mask_at]]
                ELSE CASE given[mask_at] WHEN 'False' THEN 'none' WHEN 'True' THEN causal_mask END END AS mask
    FROM inputs LEFT JOIN _attention_operators() USING (operator)
)
SELECT operator, shapes, types, arguments, input_type, CASE
    WHEN op IN ('mm', 'bmm', 'mv', 'dot', '_int_mm', '_scaled_mm', '_scaled_mm_v2', 'linear')
        -- An element of this type holds two numbers.
        THEN _matrix_flop(sizes[1], sizes[2], op = 'linear') * CASE WHEN input_type LIKE '%Float4%x2' THEN 2 ELSE 1 END
    WHEN op IN ('addmm', 'addbmm', 'baddbmm', 'addmv', '_addmm_activation') THEN _matrix_flop(sizes[2], sizes[3], false)
    WHEN op IN ('cudnn_convolution_transpose', 'miopen_convolution_transpose')
      OR (op IN ('convolution', '_convolution') AND given[7] = 'True') THEN _convolution_flop(sizes[1], sizes[2])
    WHEN op IN ('convolution', '_convolution', 'cudnn_convolution_relu', 'miopen_convolution_relu')
        THEN _forward_convolution_flop(sizes, given[4], given[5], given[6])
    WHEN op = 'cudnn_convolution' THEN _forward_convolution_flop(sizes, given[4], given[3], given[5])
    WHEN op IN ('miopen_convolution', 'miopen_depthwise_convolution')
        THEN _forward_convolution_flop(sizes, given[5], given[4], given[6])
    WHEN op IN ('_conv_depthwise2d', 'conv_depthwise3d')
        THEN _forward_convolution_flop(sizes, given[5], given[6], given[7])
    WHEN op = 'convolution_backward' THEN _backward_convolution_flop(sizes, given)
    -- Forward, it is two products. Backward, it is five, as the scores are computed again. Grouped heads share their
    -- keys but not the work, so the query's heads count.
    WHEN len(q) = 4 AND len(k) = 4 AND len(v) = 4
        THEN 2 * _attended_pairs(q[tokens_axis], k[tokens_axis], mask) * q[1] * q[5 - tokens_axis]
             * CASE WHEN query_at = 1 THEN q[4] + v[4] ELSE 3 * q[4] + 2 * v[4] END
    END AS call_flop
FROM attention;
