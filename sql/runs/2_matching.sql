-- The one step in which a subject depends on other runs. It sees only compared_, the runs that are being compared.

-- One row is a subject of runs_ that goes by another name among those:
-- - It takes its alias where one of them makes the claim that it waits for. So a lone Triton plot takes its name back
--   beside a run that has that plot among others.
-- - Where one of them mixes GPU models, each model keeps the number that it has in the first such run, so that it is
--   not held against another.
CREATE OR REPLACE MACRO _matched_subjects(runs_, compared_) AS TABLE
WITH deciding AS (
    FROM _benchmark_subjects WHERE _among(run, compared_)
), models AS (
    SELECT benchmark, model, arg_min(place, (file_id, place)) AS usual_place
    FROM deciding WHERE mixes_models GROUP BY benchmark, model
), placed AS (
    SELECT file_id, subject, alias, alias_if, benchmark, axes,
           CASE WHEN mixes_models THEN dense_rank() OVER (PARTITION BY run, benchmark ORDER BY usual_place, place) - 1
                ELSE coalesce(usual_place, 0) + place END AS number
    FROM _benchmark_subjects LEFT JOIN models USING (benchmark, model) WHERE _among(run, runs_)
)
SELECT DISTINCT file_id, subject,
       CASE WHEN alias_if IN (SELECT claim FROM deciding) THEN alias
            ELSE benchmark || ' Device=' || number || axes END AS matched
FROM placed WHERE matched <> subject;

-- The rows of _case_parts under those names. matches_ names a table of _matched_subjects.
CREATE OR REPLACE MACRO _parts_as_matched(matches_, runs_, families_, step_) AS TABLE
SELECT parts.* REPLACE (coalesce(matched, parts.subject) AS subject, coalesce(matched, label) AS label)
FROM _case_parts(runs_, families_, step_) parts LEFT JOIN query_table(matches_) USING (file_id, subject);

-- The same where all of runs_ are being compared.
CREATE OR REPLACE MACRO _matched_parts(runs_, families_, step_) AS TABLE
WITH own_matches AS (FROM _matched_subjects(runs_, runs_))
FROM _parts_as_matched('own_matches', runs_, families_, step_);
