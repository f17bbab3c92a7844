-- Most shaders do not change. So a diff finds the few that may have, and corrects the base run's stored sums by them.
-- Each view of a diff is a macro over groups_ and matches_, which names a table of the rows of _match_shaders.

CREATE OR REPLACE MACRO _shader_run_pairs(groups_) AS TABLE
WITH shader_runs AS NOT MATERIALIZED (SELECT DISTINCT run FROM query_table(groups_))
SELECT b.run AS base_run, n.run AS new_run FROM shader_runs b JOIN shader_runs n ON b.run <> n.run;

-- kind stands for the database and executable, as a number joins faster than two names.
CREATE OR REPLACE MACRO _shader_rows(groups_) AS TABLE
FROM _shaders JOIN (SELECT *, hash(database, executable) AS kind FROM query_table(groups_)) USING (file_id, source);

-- Where the statistics that two layouts share stand in each.
CREATE OR REPLACE VIEW _shader_alignments AS
SELECT b.run AS base_run, n.run AS new_run, b.file_id, b.layout, n.file_id AS new_file, n.layout AS new_layout,
       list(b.position ORDER BY b.position) AS base_positions, list(n.position ORDER BY b.position) AS new_positions,
       max(CASE WHEN b.stat = 'Loops' THEN b.position END) AS base_loops,
       max(CASE WHEN b.stat = 'Loops' THEN n.position END) AS new_loops
FROM _shader_columns b JOIN _shader_columns n USING (key) GROUP BY ALL;

-- Whether two lists differ at a position where both have a value.
CREATE OR REPLACE MACRO _any_differ(one_, other_) AS
coalesce(list_bool_or(list_transform(one_, lambda value_, at_: value_ <> other_[at_])), false);

-- The shaders of the base run that are lost or may have changed, with the numbers that both sides have in one order.
CREATE OR REPLACE MACRO _match_shaders(groups_) AS TABLE
WITH pairs AS (
    SELECT base_run, new_run, b.file_id, b.source, b.pipeline, b.occurrence, n.file_id AS new_file,
           n.layout AS new_layout, b.numbers AS base_numbers, n.numbers AS new_numbers,
           b.subgroup_size AS base_subgroup, n.subgroup_size AS new_subgroup,
           coalesce(b.code_hash <> n.code_hash, false) AS code_changed
    FROM _shader_run_pairs(groups_) JOIN _shader_rows(groups_) b ON b.run = base_run
    LEFT JOIN _shader_rows(groups_) n
        ON n.run = new_run AND n.kind = b.kind AND n.pipeline = b.pipeline AND n.occurrence = b.occurrence
    WHERE b.digest IS DISTINCT FROM n.digest
), aligned AS (
    SELECT base_run, new_run, file_id, source, layout, path, database, app, pipeline, executable, occurrence,
           new_file IS NULL AS lost, base_subgroup, new_subgroup, code_changed, base_numbers, base_positions,
           list_select(base_numbers, base_positions) AS bases, list_select(new_numbers, new_positions) AS news,
           coalesce(base_numbers[base_loops] <> new_numbers[new_loops], false) AS loops_changed
    FROM pairs JOIN (SELECT run AS base_run, * FROM query_table(groups_)) USING (base_run, file_id, source)
    LEFT JOIN _shader_alignments USING (base_run, new_run, file_id, layout, new_file, new_layout)
)
SELECT *, code_changed OR _any_differ(bases, news) AS affected FROM aligned;

CREATE OR REPLACE VIEW _shader_matches AS FROM _match_shaders('_shader_groups');

-- Each statistic of those shaders that both sides have.
CREATE OR REPLACE MACRO _shader_values(matches_) AS TABLE
WITH numbers AS (
    SELECT * EXCLUDE (base_numbers, base_positions, bases, news),
           unnest(base_positions) AS position, unnest(bases) AS base, unnest(news) AS new
    FROM query_table(matches_)
)
SELECT *, CASE WHEN base = new THEN NULL WHEN (new < base) = (better = 'lower') THEN 'helped' ELSE 'hurt' END AS verdict
FROM numbers JOIN (SELECT run AS base_run, * FROM _shader_columns) USING (base_run, file_id, layout, position)
WHERE base IS NOT NULL AND new IS NOT NULL;

CREATE OR REPLACE MACRO _shader_ratio(base_, new_) AS
CASE WHEN base_ = new_ THEN 1 WHEN base_ = 0 THEN sign(new_) * 'inf'::DOUBLE ELSE new_ / base_ END;

CREATE OR REPLACE MACRO _shader_diffs(groups_, matches_) AS TABLE
SELECT base_run, new_run, database, app, pipeline, executable, occurrence, stat, base, new, verdict,
       _shader_ratio(base, new) AS ratio, path
FROM _shader_values(matches_) WHERE base <> new;

--- One row is a statistic that differs in a shader that both runs have.
--- base: The value in the base run.
--- new: The value in the new run.
--- verdict: helped or hurt.
--- ratio: new over base; infinite for growth from zero.
--- path: The fossil's path, or the directory of a log's shader, as the base run wrote it.
--- key: base_run, new_run, database, pipeline, executable, occurrence, stat
CREATE OR REPLACE VIEW shader_diffs AS FROM _shader_diffs('_shader_groups', '_shader_matches');

CREATE OR REPLACE MACRO _shader_changes(groups_, matches_) AS TABLE
WITH sizes AS (
    SELECT run AS base_run, file_id, layout,
           coalesce(max(position) FILTER (key = 'code size'), max(position) FILTER (key = 'instructions')) AS size_at
    FROM _shader_columns GROUP BY ALL
)
SELECT base_run, new_run, database, app, pipeline, executable, occurrence, affected, loops_changed,
       base_subgroup AS base_subgroup_size, new_subgroup AS new_subgroup_size,
       greatest(bases[list_position(base_positions, size_at)], news[list_position(base_positions, size_at)]) AS size
FROM query_table(matches_) LEFT JOIN sizes USING (base_run, file_id, layout)
WHERE affected OR base_subgroup <> new_subgroup;

--- One row is a shader in both runs that is affected, or whose subgroup size changed.
--- affected: Whether a statistic, or RADV's hash of the code, differs.
--- loops_changed: Whether its count of loops differs.
--- base_subgroup_size: Its subgroup size in the base run, in threads.
--- new_subgroup_size: Its subgroup size in the new run, in threads.
--- size: Its larger code size of the two, or else count of instructions.
--- key: base_run, new_run, database, pipeline, executable, occurrence
CREATE OR REPLACE VIEW shader_changes AS FROM _shader_changes('_shader_groups', '_shader_matches');

CREATE OR REPLACE MACRO _shader_unmatched(groups_, matches_) AS TABLE
WITH sides AS NOT MATERIALIZED (
    SELECT base_run, new_run, 'lost' AS status, database, app, pipeline, executable, occurrence
    FROM _shader_run_pairs(groups_) JOIN _shader_rows(groups_) ON run = base_run
    UNION ALL
    SELECT base_run, new_run, 'gained', database, app, pipeline, executable, occurrence
    FROM _shader_run_pairs(groups_) JOIN _shader_rows(groups_) ON run = new_run
), shaders AS (
    SELECT base_run, new_run, database, pipeline, executable, occurrence, count(*) AS sides, min(status) AS status,
           min(app) AS app, min(min(status)) OVER own < max(max(status)) OVER own AS pipeline_kept
    FROM sides GROUP BY base_run, new_run, database, pipeline, executable, occurrence
    WINDOW own AS (PARTITION BY base_run, new_run, database, pipeline)
)
SELECT base_run, new_run, database, app, pipeline, executable, occurrence, status, pipeline_kept
FROM shaders WHERE sides = 1;

--- One row is a shader that only one of two runs has.
--- status: lost where only the base run has it, else gained.
--- pipeline_kept: Whether the other run has its pipeline, as when only a SIMD width came or went.
--- key: base_run, new_run, database, pipeline, executable, occurrence
CREATE OR REPLACE VIEW shader_unmatched AS FROM _shader_unmatched('_shader_groups', '_shader_matches');

CREATE OR REPLACE MACRO _shader_diff_app_coverage(groups_, matches_) AS TABLE
WITH changes AS (
    SELECT base_run, new_run, database, count(*) FILTER (lost) AS lost, count(*) FILTER (affected) AS affected
    FROM query_table(matches_) GROUP BY ALL
)
SELECT base_run, new_run, database, b.app, b.shaders - coalesce(c.lost, 0) AS matched,
       coalesce(c.affected, 0) AS affected, coalesce(c.lost, 0) AS lost, coalesce(n.shaders, 0) - matched AS gained
FROM _shader_run_pairs(groups_) JOIN _shader_counts(groups_) b ON b.run = base_run
LEFT JOIN (SELECT run AS new_run, database, shaders FROM _shader_counts(groups_)) n USING (new_run, database)
LEFT JOIN changes c USING (base_run, new_run, database);

--- One row is an application in two runs. It is in at least the base run.
--- matched: How many shaders both runs have.
--- affected: In how many of those a statistic, or RADV's hash of the code, differs.
--- lost: How many only the base run has.
--- gained: How many only the new run has.
--- key: base_run, new_run, database
CREATE OR REPLACE VIEW shader_diff_app_coverage AS
FROM _shader_diff_app_coverage('_shader_groups', '_shader_matches');

CREATE OR REPLACE MACRO _shader_diff_coverage(groups_, matches_) AS TABLE
WITH over_apps AS (
    SELECT base_run, new_run, sum(matched)::BIGINT AS matched, sum(affected)::BIGINT AS affected,
           sum(lost)::BIGINT AS lost
    FROM _shader_diff_app_coverage(groups_, matches_) GROUP BY ALL
), in_new_run AS (
    SELECT run AS new_run, sum(shaders)::BIGINT AS shaders FROM _shader_counts(groups_) GROUP BY ALL
)
SELECT base_run, new_run, matched, affected, lost, coalesce(shaders, 0) - matched AS gained
FROM over_apps LEFT JOIN in_new_run USING (new_run);

--- One row is a pair of runs.
--- key: base_run, new_run
CREATE OR REPLACE VIEW shader_diff_coverage AS FROM _shader_diff_coverage('_shader_groups', '_shader_matches');

CREATE OR REPLACE MACRO _shader_diff_compile_times(groups_, matches_) AS TABLE
SELECT b.run AS base_run, n.run AS new_run, count(*) AS pipelines, fsum(b.wall_s) AS base_s, fsum(n.wall_s) AS new_s
FROM _shader_compile_times(groups_) b JOIN _shader_compile_times(groups_) n USING (database, pipeline)
WHERE b.run <> n.run GROUP BY ALL;

--- One row is the compile time of the pipelines that two runs share.
--- pipelines: How many they are.
--- base_s: Their wall time in the base run, s.
--- new_s: Their wall time in the new run, s.
--- key: base_run, new_run
CREATE OR REPLACE VIEW shader_diff_compile_times AS
FROM _shader_diff_compile_times('_shader_groups', '_shader_matches');
