-- The causes in words, and in order. s is the slower side, and f the faster.

-- A piece of evidence: something that moved, in a form that _spelled knows, or a remark alone.
CREATE OR REPLACE MACRO _moved(what_, form_, fast_, slow_) AS
{'what': what_, 'form': form_, 'sides': [fast_, slow_]::DOUBLE[]};

CREATE OR REPLACE MACRO _remark(words_) AS _moved(words_, 'remark', NULL, NULL);

CREATE OR REPLACE MACRO _spelled(form_, value_) AS CASE
    WHEN form_ = 'share' THEN format('{:.0f}%', 100 * value_)
    WHEN form_ = 'clock' THEN format('{:.0f} MHz', value_ / 1e6)
    WHEN form_ = 'bits' THEN format('{:.0f} bits', value_)
    WHEN form_ = 'tenths' THEN round(value_, 1)::VARCHAR
    WHEN form_ = 'bytes' AND value_ >= 1e9 THEN format('{:.2f} GB', value_ / 1e9)
    WHEN form_ = 'bytes' AND value_ >= 1e6 THEN format('{:.1f} MB', value_ / 1e6)
    WHEN form_ = 'bytes' THEN format('{:.1f} kB', value_ / 1e3)
    WHEN value_ >= 1e9 THEN format('{:.3g} billion', value_ / 1e9)
    WHEN value_ >= 1e6 THEN format('{:.3g} million', value_ / 1e6)
    ELSE format('{:,}', round(value_)::BIGINT) END;

-- "what 1 → 2", from the base to the new side, or NULL where the two are unknown or read the same.
CREATE OR REPLACE MACRO _in_words(piece_, is_slower_) AS list_transform(
    [list_transform(CASE WHEN is_slower_ THEN piece_.sides ELSE list_reverse(piece_.sides) END,
                    lambda value_: _spelled(piece_.form, value_))],
    lambda sides_: CASE WHEN piece_.form = 'remark' THEN piece_.what
                        WHEN sides_[1] <> sides_[2] THEN piece_.what || ' ' || sides_[1] || ' → ' || sides_[2] END
)[1];

-- One row is a cause that may apply, with its evidence. Of causes that explain as much, the earlier is the likelier.
-- The first six are faults in themselves, and worth naming even where the time did not move.
CREATE OR REPLACE MACRO _worded_causes(sizes_) AS TABLE
WITH shared_pieces AS (
    SELECT *, _moved('registers', 'count', f.registers, s.registers) AS on_registers,
           _moved('loads from global memory', 'count', f.loads, s.loads) AS on_loads,
           CASE WHEN less_traffic > 0 THEN _moved('DRAM traffic', 'bytes', f.traffic, s.traffic) END
               AS on_traffic,
           CASE WHEN s.instructions > 1.05 * f.instructions
                THEN _moved('instructions', 'count', f.instructions, s.instructions) END AS on_instructions
    FROM query_table(sizes_)
)
SELECT pair, is_slower, change, unnest([
    {'place': 1, 'cause': 'register spills', 'size': spills, 'pieces': [
        _moved('accesses to local memory', 'count', f.spills, s.spills),
        _moved('bytes of scratch memory', 'count', f.scratch, s.scratch),
        CASE WHEN f.spills + s.spills IS NULL
             THEN _moved('ncu''s estimate for local memory', 'share', f.local_estimate, s.local_estimate) END,
        on_registers, on_traffic]},
    {'place': 2, 'cause': 'tensor cores unused', 'size': tensor_cores, 'pieces': [
        _moved('tensor cores busy', 'share', f.tensor, s.tensor), on_instructions]},
    {'place': 3, 'cause': 'higher precision', 'size': precision, 'pieces': [
        CASE WHEN by_fp64 > 0 THEN _moved('double-precision pipeline busy', 'share', f.fp64, s.fp64) END,
        CASE WHEN f.tensor_type <> s.tensor_type
             THEN _remark(format(CASE WHEN is_slower THEN 'tensor cores work in {0} → {1}'
                                      ELSE 'tensor cores work in {1} → {0}' END, f.tensor_type, s.tensor_type)) END,
        CASE WHEN by_name > 0
             THEN _moved('the kernel''s name has types of', 'bits', fast_bits, slow_bits) END,
        on_traffic]},
    {'place': 4, 'cause': 'uncoalesced access', 'size': uncoalesced, 'pieces': [
        _moved('wasted sectors of global memory', 'share', f.wasted_sectors, s.wasted_sectors),
        _moved('sectors per request', 'tenths', f.sectors / nullif(f.requests, 0), s.sectors / nullif(s.requests, 0)),
        on_traffic]},
    {'place': 5, 'cause': 'bank conflicts', 'size': conflicts, 'pieces': [
        _moved('wasted wavefronts of shared memory', 'share', f.wasted_wavefronts, s.wasted_wavefronts),
        _moved('conflicts', 'count', f.conflicts, s.conflicts),
        CASE WHEN s.shared_stalls > f.shared_stalls + 0.1 AND f.shared_stalls > 0
             THEN _moved('stalls on shared memory', 'share', f.shared_stalls, s.shared_stalls) END]},
    {'place': 6, 'cause': 'divergence', 'size': divergence, 'pieces': [
        _moved('active threads per warp', 'tenths', f.active_threads, s.active_threads), on_instructions]},
    {'place': 7, 'cause': 'less reuse', 'size': reuse, 'pieces': [
        on_loads, CASE WHEN has_tiles THEN _moved('shared memory per block', 'bytes', f.shared, s.shared) END,
        on_traffic, on_instructions]},
    {'place': 8, 'cause': 'narrower loads', 'size': narrow_loads, 'pieces': [
        on_loads, _moved('sectors per load', 'tenths', f.load_sectors / nullif(f.loads, 0), s.load_sectors / s.loads),
        on_instructions]},
    {'place': 9, 'cause': 'more work', 'size': work, 'pieces': [
        on_instructions, on_traffic,
        CASE WHEN slow_threads > fast_threads THEN _moved('threads', 'count', fast_threads, slow_threads) END]},
    {'place': 10, 'cause': 'lower clocks', 'size': clocks, 'pieces': [
        CASE WHEN s.sm_clock < 0.99 * f.sm_clock
             THEN _moved('SM clock', 'clock', f.sm_clock, s.sm_clock) END,
        CASE WHEN s.dram_clock < 0.99 * f.dram_clock
             THEN _moved('DRAM clock', 'clock', f.dram_clock, s.dram_clock) END]},
    {'place': 11, 'cause': 'lower occupancy', 'size': occupancy, 'pieces': [
        CASE WHEN s.registers > f.registers THEN on_registers END,
        _moved('occupancy', 'share', f.occupancy, s.occupancy),
        CASE WHEN s.active < 0.9 * f.active THEN _moved('SMs active', 'share', f.active, s.active) END,
        _remark(CASE WHEN s.waves < 1 AND s.waves < f.waves THEN 'limited by a grid too small to fill the GPU'
                     WHEN s.theoretical < f.theoretical THEN 'limited by ' || s.limit
                     WHEN s.theoretical >= f.theoretical THEN 'limited by uneven work, as no fewer warps fit' END)]},
    {'place': 12, 'cause': 'more traffic', 'size': traffic, 'pieces': [
        on_traffic,
        CASE WHEN s.l2_hit < f.l2_hit - 0.03 THEN _moved('L2 hit rate', 'share', f.l2_hit, s.l2_hit) END]},
    {'place': 13, 'cause': 'waiting at barriers', 'size': barriers, 'pieces': [
        _moved('stalls at barriers', 'share', f.barrier_stalls, s.barrier_stalls)]}
], max_depth := 2)
FROM shared_pieces;

-- One row is a cause of a pair's change.
-- The tables have the rows of _pair_names, _pair_signs, _pair_gpus and _pair_lines.
CREATE OR REPLACE MACRO _pair_causes(names_, signs_, gpus_, lines_, margin_) AS TABLE
WITH turned AS (
    SELECT pair, true AS is_slower, new_kernel AS slow_kernel, kernel AS fast_kernel, new_threads AS slow_threads,
           threads AS fast_threads
    FROM query_table(names_)
    UNION ALL
    SELECT pair, false, kernel, new_kernel, threads, new_threads FROM query_table(names_)
), ways AS MATERIALIZED (
    -- is_slower takes the new side for the slower. change is the share of its time that is to be explained, if any.
    SELECT turned.pair, is_slower, slow.signs AS s, fast.signs AS f, slow_threads, fast_threads,
           _widest_own_type(slow_kernel, fast_kernel) AS slow_bits,
           _widest_own_type(fast_kernel, slow_kernel) AS fast_bits,
           CASE WHEN slow.signs.time > (1 + margin_) * fast.signs.time
                THEN 1 - fast.signs.time / slow.signs.time END AS change
    FROM turned
    JOIN query_table(signs_) slow ON slow.pair = turned.pair AND slow.is_new = is_slower
    JOIN query_table(signs_) fast ON fast.pair = turned.pair AND fast.is_new <> is_slower
    WHERE NOT coalesce(fast.signs.time > (1 + margin_) * slow.signs.time, false)
), sizes AS MATERIALIZED (
    FROM _cause_sizes('ways')
), causes AS (
    -- Between two GPUs, only what the code alone decides is a cause, and nothing can be said to explain the change.
    SELECT *, CASE WHEN change > 0 AND gpus IS NULL THEN least(size / change, 1) END AS explains
    FROM _worded_causes('sizes') LEFT JOIN query_table(gpus_) USING (pair)
    WHERE size >= greatest(0.2 * change, 0.02) AND (change > 0 OR (place <= 6 AND size >= 0.25))
      AND (gpus IS NULL OR (size >= 0.25 AND cause IN (
          'register spills', 'uncoalesced access', 'bank conflicts', 'divergence', 'less reuse', 'narrower loads')))
), told AS (
    SELECT pair, cause, round(coalesce(explains, least(size, 1)), 1) AS weight, place, explains, file, line, text,
           line_sign, line_share, CASE WHEN is_slower THEN 'appeared' ELSE 'cured' END AS effect,
           coalesce(list_aggregate(list_transform(pieces, lambda piece_: _in_words(piece_, is_slower)),
                                   'string_agg', ', '), '') AS evidence
    FROM causes LEFT JOIN query_table(lines_) USING (pair, is_slower, cause)
    UNION ALL BY NAME
    SELECT pair, 'another GPU' AS cause, 1 AS weight, 0 AS place, 'changed' AS effect, gpus AS evidence
    FROM query_table(gpus_)
)
SELECT pair, row_number() OVER (PARTITION BY pair ORDER BY weight DESC, place) AS position, cause, evidence, effect,
       explains, file, line, text, line_sign, line_share
FROM told;
