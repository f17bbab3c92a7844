CREATE OR REPLACE MACRO _case_failures(runs_) AS TABLE
WITH failures AS (
    SELECT run, family, coalesce(respelled, subject) AS subject, failed, message
    FROM _files JOIN _failed_cases USING (file_id) LEFT JOIN _respelled_subjects(runs_) USING (file_id, subject)
    WHERE _among(run, runs_)
)
SELECT run, family, subject, bool_or(failed) AS failed, first(message ORDER BY failed DESC, message) AS message
FROM failures GROUP BY run, family, subject;

--- One row is a benchmark that failed or was skipped, in one or more of its repetitions.
--- failed: True for an error, and false for a deliberate skip.
--- message: The reason that the tool gave, if any.
--- key: run, family, subject
CREATE OR REPLACE VIEW case_failures AS FROM _case_failures(NULL::VARCHAR[]);
