-- What may explain a change in a kernel's time, and the fraction by which each must move to be named.
CREATE OR REPLACE VIEW _cause_signs AS
FROM (VALUES
    (1, 'registers', 'registers', '', 0),
    (2, 'spills', 'spills', '', 0),
    (3, 'scratch', 'scratch memory', 'byte', 0),
    (4, 'shared', 'shared memory', 'byte', 0),
    (5, 'occupancy', 'occupancy', '%', 0.05),
    (6, 'traffic', 'DRAM traffic', 'byte', 0.05),
    (7, 'instructions', 'instructions', '', 0.02),
    (8, 'l1_hit', 'L1 hit rate', '%', 0.1),
    (9, 'l2_hit', 'L2 hit rate', '%', 0.1),
    (10, 'sm_clock', 'SM clock', 'Hz', 0.02),
    (11, 'dram_clock', 'DRAM clock', 'Hz', 0.02)
) AS signs (place, sign, what, unit, least_change);

-- A launch's bytes to and from DRAM, from whichever metrics its profile has.
CREATE OR REPLACE MACRO _dram_traffic(role_) AS
coalesce(role_['traffic'], role_['read'] + role_['written'], role_['read'], role_['dram_rate'] * role_['duration']);

CREATE OR REPLACE MACRO _compare_causes(base_, new_, rules_) AS TABLE
WITH readings AS (
    SELECT list_contains(new_, run) AS is_new, file_id, shape, n, place, what, unit, least_change,
           CASE sign WHEN 'traffic' THEN _dram_traffic(role) ELSE role[sign] END AS value
    FROM _kernel_role_values, _cause_signs WHERE _among(run, base_ || new_)
), signs AS (
    SELECT is_new, file_id, shape, place, what, unit, least_change, sum(n) AS n, weighted_avg(value, n) AS value
    FROM readings WHERE value IS NOT NULL GROUP BY ALL
), sources AS (
    FROM _kernel_sources WHERE _among(run, base_ || new_)
), named AS (
    -- Counters may come from another file than the times, and spell the grid another way.
    -- The kernel's other shapes then stand in.
    SELECT signs.*, _kernel_subject(timed) AS subject, timed.shape = own.shape AND timed.file_id = own.file_id AS is_own
    FROM signs JOIN sources own USING (file_id, shape) JOIN sources timed USING (run, tool, kernel)
    WHERE timed.counts_time AND (is_own OR NOT own.counts_time)
    QUALIFY is_own = max(is_own) OVER (PARTITION BY is_new, subject, what)
)
SELECT CASE WHEN is_new THEN subject ELSE _renamed(subject, rules_) END AS subject, what, unit,
       sum(value * n) FILTER (NOT is_new) / sum(n) FILTER (NOT is_new) AS base,
       sum(value * n) FILTER (is_new) / sum(n) FILTER (is_new) AS new,
       new / nullif(base, 0) AS ratio, place AS position
FROM named GROUP BY 1, what, unit, place, least_change HAVING abs(new - base) > (least_change + 1e-9) * abs(base);

--- One row is something besides its time that moved in a kernel between two runs, or lists of runs.
--- subject: The kernel's subject, as in compare_runs.
--- what: registers, spills, scratch memory, shared memory, occupancy, DRAM traffic, instructions, a hit rate
---   or a clock.
--- unit: The base unit.
--- base: The mean per launch in the base, in unit.
--- new: The mean per launch in the new side.
--- ratio: new over base.
--- position: Its place in a list of causes.
CREATE OR REPLACE MACRO compare_causes(base_runs, new_runs, rename := []) AS TABLE
FROM _compare_causes(_as_list(base_runs), _as_list(new_runs), _as_list(rename));
