-- Which runs teach how a machine drifts. Here and in the stages, a parameter in query_table() names an earlier step.

-- One row is a family of a run, with when and where it was measured. The two runs that `measure` makes share a
-- measure_id, and are a branch of their own.
CREATE OR REPLACE VIEW _run_places AS
SELECT run, family, machine, concat(labels['branch'], labels['measure_id']) AS branch,
       {'measured': measured_at, 'ingested': ingested_at, 'position': position, 'run': run} AS moment
FROM _runs JOIN run_machines USING (run) JOIN (SELECT DISTINCT run, family FROM _file_families) USING (run);

-- The rule: of each family with cases, the latest runs of a machine and branch. places_ has rows of _run_places.
CREATE OR REPLACE MACRO _teaching_runs(places_) AS TABLE
SELECT run, moment FROM query_table(places_) WHERE family <> 'shaders'
QUALIFY row_number() OVER (PARTITION BY machine, branch, family ORDER BY moment DESC) <= {{drift_runs}};

-- Those of the base's machine and branch, up to the later side, besides the sides themselves.
CREATE OR REPLACE MACRO _earlier_runs(places_, base_, new_, families_) AS TABLE
WITH sides AS (
    SELECT arg_max(machine, moment) FILTER (list_contains(base_, run)) AS machine,
           arg_max(branch, moment) FILTER (list_contains(base_, run)) AS branch,
           list(family) AS compared, max(moment) AS newest
    FROM query_table(places_) WHERE list_contains(base_ || new_, run)
), alike AS (
    FROM query_table(places_) JOIN sides USING (machine, branch)
    WHERE moment <= newest AND NOT list_contains(new_, run) AND list_contains(compared, family)
      AND _among(family, families_)
)
SELECT DISTINCT run, moment FROM _teaching_runs('alike') WHERE NOT list_contains(base_, run);

-- Those of each machine, on the branch on which it has the most runs of a family.
CREATE OR REPLACE MACRO _usual_runs(places_) AS TABLE
WITH branches AS (
    SELECT machine, family, branch FROM query_table(places_) GROUP BY machine, family, branch
    QUALIFY row_number() OVER (PARTITION BY machine, family ORDER BY count(*) DESC, max(moment) DESC) = 1
), usual AS (
    FROM query_table(places_) SEMI JOIN branches USING (machine, family, branch)
)
SELECT DISTINCT run, moment FROM _teaching_runs('usual');
