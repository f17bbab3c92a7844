-- How much of a call's time a change would cut. calls_ has a row for each call, and examples_ an activity for each
-- kind of them that are alike.

-- One row is the calls that are alike, with the best rates that the trace shows to be within reach. A product
-- multiplies its factors, and its odd_size is one that does not fill whole tiles of the tensor cores.
CREATE OR REPLACE MACRO _alike_calls(calls_, examples_, run_) AS TABLE
WITH times AS (
    SELECT alike, greatest(avg(call_ns), 1) AS mean_ns FROM query_table(calls_) GROUP BY alike
), longest AS (
    FROM query_table(examples_) JOIN times USING (alike)
), counted AS (
    FROM _with_flop('longest')
), grouped AS (
    SELECT alike, file_id, device, operator, name, category, shapes, input_type, flop, moved_bytes AS bytes,
           mean_ns AS call_ns
    FROM _with_bytes('counted')
), shaped AS MATERIALIZED (
    SELECT *, TRY_CAST(shapes AS BIGINT[][]) AS sizes, _product_roof(input_type, name) AS roof,
           CASE WHEN category = 'matrix product' AND flop IS NOT NULL
                THEN sizes[_left_factor_at(operator):] END AS factors,
           CASE roof WHEN 'fp16' THEN 8 WHEN 'tf32' THEN 4 WHEN 'fp8' THEN 16 END AS tile
    FROM grouped
), oddities AS MATERIALIZED (
    SELECT *, list_max(list_filter([factors[1][-1], factors[2][-1]], lambda size_: size_ > 16 AND size_ % tile > 0))
                  AS odd_width
    FROM shaped
), roofs AS (
    SELECT file_id, device, max(peak) FILTER (roof = 'memory') / 1e9 AS sheet_bandwidth,
           max(peak) FILTER (roof = 'tf32') / max(peak) FILTER (roof = 'fp32') AS tf32_ratio,
           max(peak) FILTER (roof = 'fp16') / max(peak) FILTER (roof = 'fp32') AS fp16_ratio,
           max(peak) FILTER (roof = 'fp32') / 1e9 AS fp32_peak
    FROM _gpu_roofs([run_]) GROUP BY file_id, device
)
-- Rates are per nanosecond. Rows are contiguous, so their number matters only where the matrix is transposed.
SELECT *, coalesce(odd_width, CASE WHEN factors[1][-2] % tile > 0 AND (regexp_matches(name, 'align[124]\b')
                                        OR factors[1][-2] IN (SELECT odd_width FROM oddities))
                                   THEN factors[1][-2] END) AS odd_size,
       max(flop / call_ns) FILTER (factors IS NOT NULL AND odd_width IS NULL) OVER (PARTITION BY roof) AS best_rate,
       max(flop / call_ns * CASE roof WHEN 'tf32' THEN 1 WHEN 'fp16' THEN 0.5 END) FILTER (factors IS NOT NULL) OVER ()
           AS tf32_rate,
       coalesce(max(bytes / call_ns) FILTER (flop IS NULL AND bytes >= 1e8) OVER (), 0.7 * sheet_bandwidth, 1000)
           AS bandwidth
FROM oddities LEFT JOIN roofs USING (file_id, device);

-- What tells a tensor of attention scores, however its heads are folded and whichever way round it is.
CREATE OR REPLACE MACRO _score_key(size_) AS
CASE WHEN len(size_) > 2 THEN [_elements(size_), least(size_[-2], size_[-1]), greatest(size_[-2], size_[-1])] END;

-- One row is a row of alike_ that reads or writes scores, which one product makes, a softmax takes and another product
-- uses. Fused, the products run at a third of the best rate, and the scores never reach memory.
CREATE OR REPLACE MACRO _attention_cuts(alike_) AS TABLE
WITH touches AS (
    SELECT *, unnest(list_transform(sizes, lambda size_: _score_key(size_))) AS score, false AS is_result
    FROM query_table(alike_) WHERE category IN ('elementwise', 'data movement', 'reduction', 'other')
       OR contains(operator, 'bmm') OR contains(operator, 'softmax')
    UNION ALL
    SELECT *, _score_key(list_append(factors[1][:-2], factors[2][-1])), true
    FROM query_table(alike_) WHERE contains(operator, 'bmm')
), members AS (
    FROM touches WHERE score IS NOT NULL WINDOW own AS (PARTITION BY score)
    QUALIFY bool_or(contains(operator, 'softmax') AND NOT contains(operator, 'log_softmax')) OVER own
        AND bool_or(is_result) OVER own AND bool_or(factors IS NOT NULL AND NOT is_result) OVER own
)
SELECT alike, max(CASE WHEN factors IS NULL THEN 1 ELSE 1 - least(1, greatest(
           coalesce(3 * flop / best_rate, call_ns), (bytes - score[1] * _element_bytes(input_type)) / bandwidth
       ) / call_ns) END) AS cut
FROM members GROUP BY alike;

-- One row is a row of alike_ with its remedy, if it has one. No kernel gets below 5 µs, or below the time of its bytes.
CREATE OR REPLACE MACRO _remedies(alike_) AS TABLE
WITH judged AS (
    SELECT *, category IN ('matrix product', 'convolution') AND NOT _named_for_tensor_cores(name)
              AND coalesce(roof = 'fp32',
                           regexp_matches(name, 'sgemm|scudnn') AND NOT regexp_matches(name, 'tf32|half'))
              AND coalesce(flop / call_ns < fp32_peak, true) AS is_plain_fp32,
           -- A product keeps its share of the peak, and a convolution a third of it.
           CASE WHEN tf32_ratio > 1.5 THEN tf32_ratio ELSE fp16_ratio END
               / CASE category WHEN 'convolution' THEN 3 ELSE 1 END AS speed_up,
           CASE WHEN is_plain_fp32
                    THEN least(CASE WHEN factors IS NOT NULL THEN flop / tf32_rate END, call_ns / speed_up)
                WHEN odd_size IS NOT NULL THEN flop / best_rate END AS computing_ns,
           CASE WHEN computing_ns IS NOT NULL THEN 5000 + greatest(computing_ns, bytes / bandwidth) END AS fixed_ns
    FROM query_table(alike_) LEFT JOIN _attention_cuts(alike_) USING (alike)
), named AS (
    -- Products that are sound differ by a fifth or so.
    SELECT *, CASE WHEN cut IS NOT NULL THEN 'unfused attention'
                   WHEN fixed_ns < 0.75 * call_ns THEN CASE WHEN is_plain_fp32 THEN 'precision' ELSE 'alignment' END
              END AS remedy
    FROM judged
), odd AS (
    SELECT list_sort(list(DISTINCT odd_size)) AS odd_sizes FROM named WHERE remedy = 'alignment'
)
SELECT alike, remedy, coalesce(cut, 1 - fixed_ns / call_ns) AS cut,
       CASE remedy WHEN 'unfused attention' THEN 'products and a softmax' WHEN 'precision' THEN 'FP32 products'
                   WHEN 'alignment' THEN 'size ' || array_to_string(odd_sizes[:4], ', ') END AS part,
       concat_ws(' ', coalesce(operator, _kernel_stem(name)), regexp_replace(shapes, '(,\[\])+\]$', ']')) AS detail,
       remedy = 'unfused attention' AND factors IS NOT NULL AS has_scores,
       operator = 'aten::copy_' AND remedy IS NULL AS rearranges,
       -- A compiler fuses only PyTorch's own kernels.
       remedy IS NULL AND coalesce(starts_with(operator, 'aten::'), contains(name, 'at::native'))
           AND (category IN ('elementwise', 'normalisation', 'reduction', 'data movement')
                OR (flop IS NULL AND bytes IS NOT NULL)) AS is_fusable,
       list_max(list_transform(sizes, lambda size_: _elements(size_))) AS elements
FROM named, odd;

-- One row is a call that a change of this kind and part would make shorter by the share cut.
CREATE OR REPLACE MACRO _call_cuts(calls_, examples_, run_) AS TABLE
WITH alike_calls AS MATERIALIZED (
    FROM _alike_calls(calls_, examples_, run_)
), remedies AS MATERIALIZED (
    FROM _remedies('alike_calls')
), ordered AS (
    -- Fused attention takes its inputs as they lie, and so needs none of the copies beside its products.
    SELECT id, file_id, place, stream, thread, call_ns, alike, elements, is_fusable,
           rearranges AND (lag(has_scores) OVER own OR lead(has_scores) OVER own OR lead(has_scores, 2) OVER own)
               AS serves_attention,
           sum(CASE WHEN is_fusable THEN 0 ELSE 1 END) OVER own AS breaks
    FROM query_table(calls_) LEFT JOIN remedies USING (alike) WINDOW own AS (ORDER BY file_id, stream, id)
), fused AS (
    -- A run's calls on tensors of one size fuse into the longest, which takes on a tenth of the others' time.
    SELECT unnest(list({'id': id, 'alike': alike}), recursive := true), count(*) AS members,
           (1 - max(call_ns) / nullif(sum(call_ns), 0)) * CASE WHEN elements IS NULL THEN 0.5 ELSE 0.9 END AS cut
    FROM ordered WHERE is_fusable AND serves_attention IS NOT true
    GROUP BY file_id, place, stream, thread, breaks, elements HAVING count(*) > 1
), cuts AS (
    SELECT id, alike, remedy AS kind, part, cut FROM query_table(calls_) LEFT JOIN remedies USING (alike)
    WHERE remedy IS NOT NULL
    UNION ALL
    SELECT id, alike, 'unfused attention', 'products and a softmax', 1 FROM ordered WHERE serves_attention
    UNION ALL
    SELECT id, alike, 'fusion', CASE WHEN members >= 4 THEN 'runs of four or more' ELSE 'runs of two or three' END, cut
    FROM fused
)
SELECT id, kind, cuts.part, detail, cuts.cut FROM cuts LEFT JOIN remedies USING (alike);
