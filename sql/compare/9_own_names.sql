-- One row is a name by which a tool picks the benchmark behind one of these subjects of a comparison's new runs.
CREATE OR REPLACE MACRO _own_names(runs_, subjects_, renames_, step_) AS TABLE
WITH wanted AS (
    SELECT family, subject, parameter_values, reader
    FROM _matched_parts(runs_, NULL::VARCHAR[], step_) LEFT JOIN (SELECT file_id, reader FROM _files) USING (file_id)
    WHERE list_has_any(subjects_, [subject, _renamed(subject, renames_)])
), google_names AS (
    SELECT regexp_replace(written, ' #\d+$', '') AS name FROM _written_subjects(runs_, 'gbench')
)
SELECT CASE WHEN family = 'kernels' THEN _kernel_stem(regexp_replace(_kernel_of(subject), ' tool=.*', ''))
            WHEN reader IN ('nvbench', 'nccl-tests') THEN parameter_values[1] ELSE subject END AS name
FROM wanted WHERE reader IS DISTINCT FROM 'gbench'
UNION ALL
-- Benchmarks that only their settings tell apart keep their subjects only where they run together.
SELECT name FROM google_names
WHERE _without_effort(name, '(?:/iterations:\d+)?') IN (
    SELECT _without_effort(regexp_replace(subject, ' #\d+$', ''), '(?:/iterations:\d+)?') FROM wanted
);
