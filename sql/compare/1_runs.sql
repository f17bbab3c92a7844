-- Which runs teach how a machine drifts. Here and in the stages, a parameter in query_table() names an earlier step.

-- One row is a family of a run, with when and where it was measured. The two runs that `measure` makes share a
-- measure_id, and are a branch of their own.
CREATE OR REPLACE VIEW _run_places AS
SELECT run, family, machine, concat(labels['branch'], labels['measure_id']) AS branch, commit, moment
FROM _runs JOIN _run_order USING (run) JOIN run_machines USING (run)
JOIN (SELECT DISTINCT run, family FROM _file_families) USING (run);

-- One row, with the machine of these runs. Where they have several it is NULL, which no rule for a machine fits.
CREATE OR REPLACE MACRO _machine_of(runs_) AS TABLE
SELECT CASE WHEN min(machine) = max(machine) THEN min(machine) END AS machine
FROM run_machines WHERE list_contains(runs_, run);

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

-- One row is a run that leads up to a side, and so helps to show its level. There are none unless each side is one run
-- or commit, both are of one machine and branch, and enough runs lie between them.
CREATE OR REPLACE MACRO _lead_ups(places_, base_, new_) AS TABLE
WITH named AS (
    SELECT *, list_contains(new_, run) AS of_new FROM query_table(places_) WHERE list_contains(base_ || new_, run)
    QUALIFY count(DISTINCT (machine, branch, of_new, coalesce(commit, run))) OVER () = 2
), sides AS (
    SELECT machine, branch, family, of_new, min(moment) AS first_moment, max(moment) AS last_moment
    FROM named WHERE family <> 'shaders' GROUP BY machine, branch, family, of_new
), spans AS (
    SELECT machine, branch, family, min(last_moment) AS opening, max(first_moment) AS closing
    FROM sides GROUP BY machine, branch, family
), far_apart AS (
    SELECT machine, branch, family FROM spans JOIN query_table(places_) USING (machine, branch, family)
    WHERE moment > opening AND moment < closing GROUP BY machine, branch, family HAVING count(*) >= {{level_runs}}
), leading_up AS (
    SELECT run, of_new
    FROM sides JOIN far_apart USING (machine, branch, family) JOIN query_table(places_) USING (machine, branch, family)
    WHERE moment < first_moment
    QUALIFY row_number() OVER (PARTITION BY family, of_new ORDER BY moment DESC) < {{level_runs}}
)
SELECT DISTINCT * FROM leading_up;

-- The runs that teach each machine's drift, on the branch on which it has the most runs of a family.
CREATE OR REPLACE MACRO _usual_runs(places_) AS TABLE
WITH branches AS (
    SELECT machine, family, branch FROM query_table(places_) GROUP BY machine, family, branch
    QUALIFY row_number() OVER (PARTITION BY machine, family ORDER BY count(*) DESC, max(moment) DESC) = 1
), usual AS (
    FROM query_table(places_) SEMI JOIN branches USING (machine, family, branch)
)
SELECT DISTINCT run, moment FROM _teaching_runs('usual');
