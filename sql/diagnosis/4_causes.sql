-- The causes in words, and in order. b is the base, n the new side, s the slower of them and f the faster.

CREATE OR REPLACE MACRO _amount(value_) AS CASE
    WHEN value_ >= 1e9 THEN format('{:.3g} billion', value_ / 1e9)
    WHEN value_ >= 1e6 THEN format('{:.3g} million', value_ / 1e6) ELSE format('{:,}', round(value_)::BIGINT) END;

CREATE OR REPLACE MACRO _byte_amount(value_) AS CASE
    WHEN value_ >= 1e9 THEN format('{:.2f} GB', value_ / 1e9)
    WHEN value_ >= 1e6 THEN format('{:.1f} MB', value_ / 1e6) ELSE format('{:.1f} kB', value_ / 1e3) END;

CREATE OR REPLACE MACRO _megahertz(value_) AS format('{:.0f} MHz', value_ / 1e6);

-- "what 1 → 2", or NULL where the two are unknown or read the same.
CREATE OR REPLACE MACRO _moved(what_, base_, new_) AS
CASE WHEN base_ <> new_ THEN what_ || ' ' || base_ || ' → ' || new_ END;

CREATE OR REPLACE MACRO _share_moved(what_, base_, new_) AS
_moved(what_, format('{:.0f}%', 100 * base_), format('{:.0f}%', 100 * new_));

CREATE OR REPLACE MACRO _count_moved(what_, base_, new_) AS _moved(what_, _amount(base_), _amount(new_));

-- One row is a cause that may apply, with its evidence. Of causes that explain as much, the earlier is the likelier.
-- The first six are faults in themselves, and worth naming even where the time did not move.
CREATE OR REPLACE MACRO _worded_causes(sizes_) AS TABLE
WITH shared_words AS (
    SELECT *, _count_moved('registers', b.registers, n.registers) AS registers_text,
           CASE WHEN less_traffic > 0 THEN _moved('DRAM traffic', _byte_amount(b.traffic), _byte_amount(n.traffic)) END
               AS traffic_text,
           CASE WHEN s.instructions > 1.05 * f.instructions
                THEN _count_moved('instructions', b.instructions, n.instructions) END AS instructions_text
    FROM query_table(sizes_)
)
SELECT pair, is_slower, change, unnest([
    {'place': 1, 'cause': 'register spills', 'size': spills, 'words': [
        _count_moved('accesses to local memory', b.spills, n.spills),
        _count_moved('bytes of scratch memory', b.scratch, n.scratch),
        CASE WHEN b.spills + n.spills IS NULL
             THEN _share_moved('ncu''s estimate for local memory', b.local_estimate, n.local_estimate) END,
        registers_text, traffic_text]},
    {'place': 2, 'cause': 'tensor cores unused', 'size': tensor_cores, 'words': [
        _share_moved('tensor cores busy', b.tensor, n.tensor), instructions_text]},
    {'place': 3, 'cause': 'higher precision', 'size': precision, 'words': [
        CASE WHEN by_fp64 > 0 THEN _share_moved('double-precision pipeline busy', b.fp64, n.fp64) END,
        _moved('tensor cores work in', b.tensor_type, n.tensor_type),
        CASE WHEN by_name > 0
             THEN _moved('the kernel''s name has types of', base_bits || ' bits', new_bits || ' bits') END,
        traffic_text]},
    {'place': 4, 'cause': 'uncoalesced access', 'size': uncoalesced, 'words': [
        _share_moved('wasted sectors of global memory', b.wasted_sectors, n.wasted_sectors),
        _moved('sectors per request', round(b.sectors / nullif(b.requests, 0), 1),
               round(n.sectors / nullif(n.requests, 0), 1)),
        traffic_text]},
    {'place': 5, 'cause': 'bank conflicts', 'size': conflicts, 'words': [
        _share_moved('wasted wavefronts of shared memory', b.wasted_wavefronts, n.wasted_wavefronts),
        _count_moved('conflicts', b.conflicts, n.conflicts),
        CASE WHEN s.shared_stalls > f.shared_stalls + 0.1 AND f.shared_stalls > 0
             THEN _share_moved('stalls on shared memory', b.shared_stalls, n.shared_stalls) END]},
    {'place': 6, 'cause': 'divergence', 'size': divergence, 'words': [
        _moved('active threads per warp', round(b.active_threads, 1), round(n.active_threads, 1)), instructions_text]},
    {'place': 7, 'cause': 'more work', 'size': work, 'words': [
        instructions_text, traffic_text,
        CASE WHEN slow_threads > fast_threads THEN _count_moved('threads', base_threads, new_threads) END]},
    {'place': 8, 'cause': 'lower clocks', 'size': clocks, 'words': [
        CASE WHEN s.sm_clock < 0.99 * f.sm_clock
             THEN _moved('SM clock', _megahertz(b.sm_clock), _megahertz(n.sm_clock)) END,
        CASE WHEN s.dram_clock < 0.99 * f.dram_clock
             THEN _moved('DRAM clock', _megahertz(b.dram_clock), _megahertz(n.dram_clock)) END]},
    {'place': 9, 'cause': 'lower occupancy', 'size': occupancy, 'words': [
        CASE WHEN s.registers > f.registers THEN registers_text END,
        _share_moved('occupancy', b.occupancy, n.occupancy),
        CASE WHEN s.active < 0.9 * f.active THEN _share_moved('SMs active', b.active, n.active) END,
        CASE WHEN s.waves < 1 AND s.waves < f.waves THEN 'limited by a grid too small to fill the GPU'
             WHEN s.theoretical < f.theoretical THEN 'limited by ' || s.limit
             WHEN s.theoretical >= f.theoretical THEN 'limited by uneven work, as no fewer warps fit' END]},
    {'place': 10, 'cause': 'more traffic', 'size': traffic, 'words': [
        traffic_text, CASE WHEN s.l2_hit < f.l2_hit - 0.03 THEN _share_moved('L2 hit rate', b.l2_hit, n.l2_hit) END]},
    {'place': 11, 'cause': 'waiting at barriers', 'size': barriers, 'words': [
        _share_moved('stalls at barriers', b.barrier_stalls, n.barrier_stalls)]}
], max_depth := 2)
FROM shared_words;

-- One row is a cause of a pair's change. names_ has the rows of _pair_names, and signs_ those of _pair_signs.
CREATE OR REPLACE MACRO _pair_causes(names_, signs_, margin_) AS TABLE
WITH pairs AS (
    SELECT pair, base_side.signs AS b, new_side.signs AS n, threads AS base_threads, new_threads,
           _widest_own_type(kernel, new_kernel) AS base_bits, _widest_own_type(new_kernel, kernel) AS new_bits,
           unnest([true, false]) AS is_slower
    FROM query_table(names_)
    JOIN (FROM query_table(signs_) WHERE NOT is_new) base_side USING (pair)
    JOIN (FROM query_table(signs_) WHERE is_new) new_side USING (pair)
), turned AS (
    SELECT *, CASE WHEN is_slower THEN n ELSE b END AS s, CASE WHEN is_slower THEN b ELSE n END AS f,
           CASE WHEN is_slower THEN new_bits ELSE base_bits END AS slow_bits,
           CASE WHEN is_slower THEN base_bits ELSE new_bits END AS fast_bits,
           CASE WHEN is_slower THEN new_threads ELSE base_threads END AS slow_threads,
           CASE WHEN is_slower THEN base_threads ELSE new_threads END AS fast_threads
    FROM pairs
), ways AS MATERIALIZED (
    -- change is the share of the slower side's time that is to be explained. NULL where there is none.
    SELECT *, CASE WHEN s.time > (1 + margin_) * f.time THEN 1 - f.time / s.time END AS change
    FROM turned WHERE NOT coalesce(f.time > (1 + margin_) * s.time, false)
), sizes AS MATERIALIZED (
    FROM _cause_sizes('ways')
), causes AS (
    SELECT *, CASE WHEN change > 0 THEN least(size / change, 1) END AS explains
    FROM _worded_causes('sizes')
    WHERE size >= greatest(0.2 * change, 0.02) AND (change > 0 OR (place <= 6 AND size >= 0.25))
)
SELECT pair, row_number() OVER (PARTITION BY pair ORDER BY round(coalesce(explains, size), 1) DESC, place) AS position,
       cause, array_to_string(list_filter(words, lambda words_: words_ IS NOT NULL), ', ') AS evidence,
       CASE WHEN is_slower THEN 'appeared' ELSE 'cured' END AS effect, explains
FROM causes;
