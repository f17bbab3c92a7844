-- Reasons to doubt that two sides were measured alike.

CREATE OR REPLACE MACRO _machine_warnings(base_, new_) AS TABLE
WITH facts AS (
    SELECT fact, string_agg(DISTINCT value, ', ' ORDER BY value) FILTER (list_contains(base_, run)) AS before,
           string_agg(DISTINCT value, ', ' ORDER BY value) FILTER (list_contains(new_, run)) AS after
    FROM _machine_facts
    WHERE _among(run, base_ || new_) AND (family IS NOT NULL OR starts_with(fact, 'the label')) GROUP BY family, fact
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

-- Settings that are no part of a subject, between the last runs of the sides. The machine and the build are none.
CREATE OR REPLACE MACRO _setting_warnings(base_, new_) AS TABLE
WITH sides AS (
    SELECT written, name, string_agg(DISTINCT value, ', ' ORDER BY value) FILTER (run = base_[-1]) AS before,
           string_agg(DISTINCT value, ', ' ORDER BY value) FILTER (run = new_[-1]) AS after
    FROM _stated_settings([base_[-1], new_[-1]]) WHERE name NOT IN ('gpu', 'cpu', 'build', 'commit', 'result')
    GROUP BY ALL
)
SELECT DISTINCT 'settings' AS kind,
       format('The runs differ in the setting {}: {} → {}.', name, before, after) AS message
FROM sides WHERE before <> after;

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
), counts AS (
    -- Launches per run at each size, of the kernels that both sides have.
    SELECT tool, kernel, grid, block, coalesce(sum(launches) FILTER (NOT is_new), 0) / len(base_) AS before,
           coalesce(sum(launches) FILTER (is_new), 0) / len(new_) AS after
    FROM sources WHERE counts_time AND launches IS NOT NULL GROUP BY tool, kernel, grid, block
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

CREATE OR REPLACE MACRO _trace_warnings(base_, new_) AS TABLE
SELECT 'damage' AS kind, format('{}: {}.', run, message) AS message FROM _damage_remarks(list_prepend(base_[-1], new_))
UNION ALL
SELECT 'launch mix', format('A {} step went from {:,.0f} to {:,.0f} tokens, so the work differs too.', phase,
                            avg(tokens) FILTER (run = base_[-1]), avg(tokens) FILTER (run = new_[-1]))
FROM _steps([base_[-1], new_[-1]], NULL) WHERE phase IS NOT NULL GROUP BY phase
HAVING abs(avg(tokens) FILTER (run = new_[-1]) / avg(tokens) FILTER (run = base_[-1]) - 1) > {{margin}};

-- What the totals of shaders leave out. They are of the last run of each side.
CREATE OR REPLACE MACRO _shader_warnings(base_, new_) AS TABLE
WITH compared_groups AS (
    FROM _shader_groups WHERE run IN (base_[-1], new_[-1])
), shaders AS (
    SELECT bool_or(run = base_[-1]) AS in_base, bool_or(run = new_[-1]) AS in_new
    FROM _shader_rows('compared_groups') GROUP BY kind, pipeline, occurrence
), counts AS (
    SELECT count(*) FILTER (in_base AND in_new) AS matched, count(*) FILTER (NOT in_new) AS lost,
           count(*) FILTER (NOT in_base) AS gained
    FROM shaders
)
SELECT unnest(list_filter([
    CASE WHEN matched = 0 THEN 'No shader is on both sides, so shaders were not compared.'
         WHEN lost + gained > 0 THEN format('Shader totals leave out {:,} lost and {:,} gained shaders.', lost, gained)
    END,
    CASE WHEN matched > 0 AND len(base_ || new_) > 2
         THEN format('Shaders are compared between {} and {} alone.', base_[-1], new_[-1]) END
], lambda message_: message_ IS NOT NULL)) AS message
FROM counts;

--- One row is a reason to doubt that two runs, or lists of runs, were measured alike.
--- kind: machine, settings, clocks, launch mix or damage.
--- message: What differs.
CREATE OR REPLACE MACRO compare_warnings(base_runs, new_runs) AS TABLE
FROM _machine_warnings(_as_list(base_runs), _as_list(new_runs))
UNION ALL
FROM _setting_warnings(_as_list(base_runs), _as_list(new_runs))
UNION ALL
FROM _kernel_warnings(_as_list(base_runs), _as_list(new_runs))
UNION ALL
FROM _trace_warnings(_as_list(base_runs), _as_list(new_runs));
