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

-- Whether a label's name is about the machine. Short words count only where they stand alone.
CREATE OR REPLACE MACRO _describes_machine(name_) AS
regexp_matches(name_, '(?i)machine|host|runner|gpu|device|hardware|driver|cpu|clock|cuda|rocm|bios')
OR regexp_matches(name_, '(?i)(^|[^a-z])(os|node|arch|sm|platform)($|[^a-z])');

-- A host's name says nothing of its hardware, and CI runners have another in each job.
CREATE OR REPLACE MACRO _names_host(name_) AS regexp_full_match(name_, '(?i)(host|node|runner)[ ._-]?(name|id)?');

CREATE OR REPLACE MACRO _machine_facts(runs_) AS TABLE
WITH own AS NOT MATERIALIZED (
    SELECT file_id, run, family FROM _files WHERE _among(run, runs_)
), gpus AS (
    SELECT run, family, gpu FROM own JOIN _file_gpus USING (file_id)
), run_labels AS (
    SELECT run, unnest(map_entries(labels), recursive := true) FROM _runs WHERE _among(run, runs_)
)
SELECT run, family, 'GPU' AS fact, gpu AS value FROM gpus WHERE family IS NOT NULL
UNION
SELECT run, family, 'compute capability', replace(capability, ',', '.') FROM own JOIN _kernel_shapes USING (file_id)
UNION
SELECT run, family, 'driver', text FROM own JOIN _telemetry USING (file_id) WHERE metric = 'driver_version'
UNION
SELECT run, NULL, 'the label ' || key, value FROM run_labels WHERE _describes_machine(key) AND NOT _names_host(key);

CREATE OR REPLACE MACRO _machine_warnings(base_, new_) AS TABLE
WITH facts AS (
    SELECT fact, string_agg(DISTINCT value, ', ' ORDER BY value) FILTER (list_contains(base_, run)) AS before,
           string_agg(DISTINCT value, ', ' ORDER BY value) FILTER (list_contains(new_, run)) AS after
    FROM _machine_facts(base_ || new_) GROUP BY family, fact
), differences AS (
    -- A label that repeats what the files say is not worth a second warning.
    SELECT min(fact) AS fact, before, after FROM facts WHERE before <> after
    GROUP BY before, after, CASE fact WHEN 'the label gpu' THEN 'GPU' ELSE fact END
), sides AS (
    SELECT CASE WHEN list_contains(new_, run) THEN 'new side' ELSE 'base' END AS side,
           list_sort(list(DISTINCT coalesce(nullif(machine, ''), 'one with no name'))) AS machines
    FROM run_machines WHERE _among(run, base_ || new_) GROUP BY side
)
SELECT 'machine' AS kind, format('The runs differ in {}: {} → {}.', fact, before, after) AS message FROM differences
UNION ALL
SELECT 'machine',
       format('The {} mixes {} machines: {}. Pass --by machine to judge each on its own.',
              side, len(machines), array_to_string(machines, '; '))
FROM sides WHERE len(machines) > 1;

CREATE OR REPLACE MACRO _kernel_warnings(base_, new_) AS TABLE
WITH sources AS (
    SELECT *, list_contains(new_, run) AS is_new FROM _kernel_sources WHERE _among(run, base_ || new_)
), clock_series AS (
    FROM _kernel_known_series WHERE _among(run, base_ || new_) AND role IN ('sm_clock', 'dram_clock')
), kernel_clocks AS (
    SELECT role, median(value) FILTER (NOT is_new) AS before, median(value) FILTER (is_new) AS after
    FROM _kernel_values JOIN clock_series USING (file_id, series) JOIN sources USING (file_id, shape)
    GROUP BY role, tool, kernel, grid HAVING before > 0 AND after > 0
), clocks AS (
    SELECT upper(split_part(role, '_', 1)) AS clock, median(before) AS hertz, median(after / before) AS ratio
    FROM kernel_clocks GROUP BY role
), launches AS (
    SELECT file_id, shape, count(*) AS n
    FROM _kernel_launches JOIN (SELECT DISTINCT file_id FROM sources) USING (file_id) GROUP BY ALL
    UNION ALL
    SELECT file_id, shape, n FROM _kernel_summary_durations WHERE _among(run, base_ || new_)
), counts AS (
    -- Launches per run at each size, of the kernels that both sides have.
    SELECT tool, kernel, grid, block, coalesce(sum(n) FILTER (NOT is_new), 0) / len(base_) AS before,
           coalesce(sum(n) FILTER (is_new), 0) / len(new_) AS after
    FROM launches JOIN sources USING (file_id, shape) WHERE counts_time GROUP BY tool, kernel, grid, block
    WINDOW own AS (PARTITION BY tool, kernel) QUALIFY sum(before) OVER own > 0 AND sum(after) OVER own > 0
), shifted AS (
    -- Those whose share of all launches moved by over a tenth.
    SELECT *, before / sum(before) OVER (PARTITION BY tool) AS was, after / sum(after) OVER (PARTITION BY tool) AS now,
           format('{}{} ran {:g} → {:g} times', _kernel_stem(kernel), coalesce(' at grid ' || grid, ''),
                  round(before, 1), round(after, 1)) AS words
    FROM counts QUALIFY before <> after AND abs(now - was) > 0.1 * greatest(was, now)
), mix AS (
    SELECT count(*) AS n, list(words ORDER BY abs(now - was) DESC, kernel, grid, block)[:3] AS largest FROM shifted
)
SELECT 'clocks' AS kind,
       format('The runs differ in {} clocks: {:.0f} → {:.0f} MHz.', clock, hertz / 1e6, hertz * ratio / 1e6) AS message
FROM clocks WHERE abs(ratio - 1) > 0.03
UNION ALL
SELECT 'launch mix',
       format('The launch mix differs, so the work may differ too: {}{}.', array_to_string(largest, '; '),
              CASE WHEN n > 3 THEN format('; and {} more', n - 3) ELSE '' END)
FROM mix WHERE n > 0;

--- One row is a reason to doubt that two runs, or lists of runs, were measured alike.
--- kind: machine, clocks or launch mix.
--- message: What differs.
CREATE OR REPLACE MACRO compare_warnings(base_runs, new_runs) AS TABLE
FROM _machine_warnings(_as_list(base_runs), _as_list(new_runs))
UNION ALL
FROM _kernel_warnings(_as_list(base_runs), _as_list(new_runs));
