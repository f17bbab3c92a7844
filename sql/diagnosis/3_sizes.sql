-- Why one side of a pair is slower. docs/kernel-diff.md explains the estimates.
-- In these macros s is the side that is taken to be slower, and f the faster.

-- The share of a cost that goes where it falls from slow_ to fast_. NULL unless it falls by least_.
CREATE OR REPLACE MACRO _saved(slow_, fast_, least_) AS
CASE WHEN slow_ > 0 AND 1 - fast_ / slow_ >= least_ THEN 1 - fast_ / slow_ END;

-- How far a unit sets a kernel's time: wholly from 70% of its peak, and by half where the profile does not say.
CREATE OR REPLACE MACRO _pressure(busy_) AS least(coalesce(busy_, 0.35) / 0.7, 1);

-- The bits of the widest floating-point type that one_ names and other_ does not.
CREATE OR REPLACE MACRO _widest_own_type(one_, other_) AS list_max(list_transform(
    [('\bdouble[234]?\b', 64), ('\bfloat[234]?\b', 32), ('(?i)half|float16|\bb?fp?16', 16), ('(?i)fp8|float8', 8)],
    lambda type_: CASE WHEN len(regexp_extract_all(one_, type_[1])) > len(regexp_extract_all(other_, type_[1]))
                       THEN type_[2] END));

-- One row is a pair seen one way round, with the share of the slower side's time that each cause can account for.
CREATE OR REPLACE MACRO _cause_sizes(ways_) AS TABLE
WITH direct AS (
    SELECT *, _pressure(greatest(s.memory, 0.7 * s.memory_stalls)) AS on_memory, _pressure(s.compute) AS on_compute,
           _saved(s.traffic, f.traffic, 0.05) AS less_traffic,
           _saved(s.spills, f.spills, 0.3) * s.spills / nullif(s.instructions, 0) AS spill_share,
           on_memory * CASE
               WHEN s.wasted_sectors + f.wasted_sectors IS NULL
                   THEN _saved(s.sectors / nullif(s.requests, 0), f.sectors / nullif(f.requests, 0), 0.1)
                        * sign(_saved(s.sectors, f.sectors, 0.1))
               ELSE _saved(1 - f.wasted_sectors, 1 - s.wasted_sectors, 0.1) END AS uncoalesced,
           _pressure(greatest(s.l1, 0.7 * s.shared_stalls)) * CASE
               WHEN s.wasted_wavefronts + f.wasted_wavefronts IS NULL THEN _saved(s.conflicts, f.conflicts, 0.75)
               ELSE _saved(1 - f.wasted_wavefronts, 1 - s.wasted_wavefronts, 0.1) END AS conflicts,
           -- An instruction that goes to memory costs about ten that do not.
           CASE WHEN spill_share IS NOT NULL THEN greatest(spill_share, least(10 * spill_share, 1) * on_memory)
                WHEN s.spills + f.spills IS NOT NULL THEN _saved(s.spills, f.spills, 0.3) * on_memory
                ELSE coalesce(_saved(s.scratch, f.scratch, 0.3) * on_memory,
                              _saved(s.local_estimate, f.local_estimate, 0.5) * s.local_estimate) END AS spills,
           _saved(f.active_threads, s.active_threads, 0.1) * greatest(on_compute, 0.5) AS divergence,
           -- More warps help only a kernel that keeps no unit busy.
           _saved(f.occupancy * coalesce(f.active, 1), s.occupancy * coalesce(s.active, 1), 0.15)
               * least(greatest((0.9 - coalesce(greatest(s.compute, s.memory), 0)) / 0.3, 0), 1) AS occupancy,
           CASE WHEN f.tensor >= 0.1 AND s.tensor * s.time < 0.25 * f.tensor * f.time
                THEN greatest(on_compute, 0.5) * (1 - f.time / s.time + 0.01) END AS tensor_cores,
           -- Per instruction, as more of the same work is no change of precision.
           CASE WHEN _saved(s.fp64 * s.time / coalesce(s.instructions, 1),
                            f.fp64 * f.time / coalesce(f.instructions, 1), 0.6) > 0
                THEN _saved(s.fp64 * s.time, f.fp64 * f.time, 0.3) * _pressure(s.fp64) END AS by_fp64,
           CASE WHEN s.tensor_type <> f.tensor_type
                THEN _saved(s.tensor * s.time, f.tensor * f.time, 0.2) * _pressure(s.tensor) END AS by_tensor_type,
           CASE WHEN slow_bits > fast_bits
                THEN coalesce(less_traffic, 1 - fast_bits / slow_bits) * on_memory END AS by_name,
           -- What threads execute, spills aside, is the work that they do.
           _saved((s.instructions - coalesce(s.spills, 0)) * coalesce(s.active_threads, 32),
                  (f.instructions - coalesce(f.spills, 0)) * coalesce(f.active_threads, 32), 0.05) AS less_work,
           -- Wasted sectors are another fault.
           s.load_sectors * (1 - coalesce(s.wasted_sectors, 0))
               / nullif(f.load_sectors * (1 - coalesce(f.wasted_sectors, 0)), 0) AS times_the_data,
           coalesce(f.shared_loads > 2 * s.shared_loads, f.shared > 0 AND s.shared = 0, false) AS has_tiles
    FROM query_table(ways_)
), with_precision AS (
    SELECT *, greatest(by_fp64, by_tensor_type, by_name) AS precision FROM direct
), with_loads AS (
    -- Loading less is reuse only if the work is still done: shared memory takes over, or as much is multiplied.
    SELECT *, greatest(on_memory, on_compute) * CASE
               WHEN has_tiles AND s.loads + f.loads IS NULL AND times_the_data IS NULL
                   THEN greatest(less_work, less_traffic) - coalesce(uncoalesced, 0)
               WHEN has_tiles OR f.products > 0.9 * s.products THEN CASE
                   WHEN times_the_data IS NOT NULL THEN _saved(times_the_data, 1, 0.3)
                   WHEN has_tiles THEN _saved(s.loads, f.loads, 0.3) END
               END - coalesce(precision, 0) AS reuse,
           -- The same data in fewer loads, and not by fuller warps.
           CASE WHEN times_the_data BETWEEN 0.8 AND 1.25 AND divergence IS NULL
                THEN greatest(on_memory, on_compute) * _saved(s.loads, f.loads, 0.4) END AS narrow_loads
    FROM with_precision
)
-- Work and traffic count only as far as the causes above, which bring them about, do not.
SELECT *, CASE WHEN s.instructions + f.instructions IS NULL THEN _saved(slow_threads, fast_threads, 0.1) * 0.5
               ELSE less_work * greatest(on_compute, least(less_traffic / less_work, 1) * sign(less_traffic)) END
              - greatest(tensor_cores, precision, reuse, narrow_loads, 0) AS work,
       less_traffic * _pressure(s.dram) - coalesce(greatest(uncoalesced, spills, precision, reuse, work), 0) AS traffic,
       CASE WHEN s.barrier_stalls > f.barrier_stalls + 0.15
            THEN s.barrier_stalls - f.barrier_stalls * f.time / s.time
                 - coalesce(greatest(conflicts, divergence, uncoalesced, spills), 0) END AS barriers,
       greatest(_saved(f.sm_clock, s.sm_clock, 0.03) * (1 - pow(_pressure(coalesce(s.dram, 0)), 4) / 2),
                _saved(f.dram_clock, s.dram_clock, 0.03) * _pressure(s.dram)) AS clocks
FROM with_loads;
