CREATE OR REPLACE MACRO _case_failures(runs_) AS TABLE
SELECT run, family, subject, bool_or(failed) AS failed, first(message ORDER BY failed DESC, message) AS message
FROM _files JOIN _failed_cases USING (file_id) WHERE _among(run, runs_) GROUP BY run, family, subject;

--- One row is a benchmark that failed or was skipped, in one or more of its repetitions.
--- failed: True for an error, and false for a deliberate skip.
--- message: The reason that the tool gave, if any.
--- key: run, family, subject
CREATE OR REPLACE VIEW case_failures AS FROM _case_failures(NULL::VARCHAR[]);
