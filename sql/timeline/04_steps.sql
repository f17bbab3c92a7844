-- Steps on the host. docs/timeline-rules.md explains the rules.

CREATE OR REPLACE MACRO _is_profiler_step(name_) AS starts_with(name_, 'ProfilerStep#');

-- What vLLM and SGLang call a step. SGLang's drafting for speculation belongs to the step before.
CREATE OR REPLACE MACRO _is_server_step(name_) AS
regexp_matches(name_, '^(execute_(\d+_)?(context_\d+\(.*\)_generation|new_\d+_cached)_\d|step\[[A-Z_2]+ bs=\d)')
AND NOT starts_with(name_, 'step[DRAFT');

CREATE OR REPLACE MACRO _number_after(name_, pattern_) AS
TRY_CAST(regexp_extract(name_, pattern_ || '(\d+)', 1) AS BIGINT);

-- The phase and tokens in the name of such a step. Its prompts are vLLM's context, and what SGLang extends.
CREATE OR REPLACE MACRO _server_work(name_) AS {
    'phase': CASE WHEN regexp_matches(name_, 'context_[1-9].*_generation_[1-9]|^step\[MIXED') THEN 'mixed'
                  WHEN regexp_matches(name_, 'context_[1-9]|^step\[(EXTEND|SPLIT_PREFILL)') THEN 'prefill'
                  WHEN regexp_matches(name_, 'generation_[1-9]|^step\[(DECODE|TARGET_VERIFY)') THEN 'decode' END,
    'tokens': coalesce(
        _number_after(name_, 'context_\d+\((?:sq)?') + _number_after(name_, 'generation_\d+\((?:sq)?'),
        _number_after(name_, ' toks='), _number_after(name_, 'DECODE bs='),
        _number_after(name_, ' c_sq=') + _number_after(name_, ' g_sq='))
};

-- One row is a range that is a step. Of nested ones, the outermost counts.
CREATE OR REPLACE MACRO _derive_step_ranges(runs_, step_ := NULL) AS TABLE
WITH ranges AS NOT MATERIALIZED (
    FROM _trace_ranges(runs_) WHERE kind <> 'call'
), patterns AS (
    SELECT file_id, coalesce(step_, step_pattern) AS pattern FROM _traces(runs_) WHERE pattern IS NOT NULL
), matching_names AS (
    -- A pattern that is no constant is compiled for each row, so it sees each name only once.
    FROM (SELECT DISTINCT file_id, kind, name, pattern FROM ranges JOIN patterns USING (file_id))
    WHERE regexp_matches(name, pattern)
    -- Operators count only where no annotation matches.
    QUALIFY kind = min(kind) OVER (PARTITION BY file_id)
), matching AS (
    FROM ranges SEMI JOIN matching_names USING (file_id, kind, name)
    UNION ALL
    FROM ranges ANTI JOIN patterns USING (file_id)
    WHERE kind = 'annotation' AND (_is_profiler_step(name) OR _is_server_step(name))
    QUALIFY _is_profiler_step(name) = bool_and(_is_profiler_step(name)) OVER (PARTITION BY file_id)
), outermost AS (
    SELECT file_id, process, thread, position, name, start_ns, end_ns, _is_server_step(name) AS is_served,
           TRY_CAST(regexp_extract(name, '^ProfilerStep#(\d+)', 1) AS BIGINT) AS own_number
    FROM matching
    QUALIFY end_ns > coalesce(max(end_ns) OVER (
        PARTITION BY file_id, process, thread ORDER BY start_ns, end_ns DESC, position
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), end_ns - 1)
)
SELECT run, file_id, process, thread, position, name, start_ns, end_ns,
       CASE WHEN count(DISTINCT own_number) OVER own = count(*) OVER own THEN own_number
            ELSE row_number() OVER (own ORDER BY start_ns) END AS step,
       is_served, unnest(_server_work(CASE WHEN is_served THEN name END))
FROM outermost JOIN _files USING (file_id) WINDOW own AS (PARTITION BY file_id, process, thread);

CREATE TABLE IF NOT EXISTS _step_ranges AS FROM _derive_step_ranges(NULL) LIMIT 0;

CREATE OR REPLACE MACRO _steps(runs_, step_) AS TABLE
WITH found_steps AS (FROM _derive_step_ranges(runs_, step_ := step_))
FROM query_table(CASE WHEN step_ IS NULL THEN '_step_ranges' ELSE 'found_steps' END) WHERE _among(run, runs_);

-- Adds the step in which each call was made. A thread with no steps of its own, such as that of the backward pass,
-- follows the one with the most. A server samples its tokens after its range, so its step lasts until the next.
CREATE OR REPLACE MACRO _with_steps(calls_, steps_) AS TABLE
WITH stepping AS (
    SELECT file_id, process, thread, count(*) AS steps FROM query_table(steps_) GROUP BY file_id, process, thread
), leading_threads AS (
    SELECT file_id, process, arg_max(thread, (steps, -thread)) AS leading_thread FROM stepping GROUP BY file_id, process
), followers AS (
    SELECT c.*, CASE WHEN steps IS NULL THEN leading_thread ELSE thread END AS followed
    FROM query_table(calls_) c
    LEFT JOIN stepping USING (file_id, process, thread) LEFT JOIN leading_threads USING (file_id, process)
)
SELECT c.* EXCLUDE (followed), c.launch_ns <= s.end_ns OR is_served AS is_in_step,
       CASE WHEN is_in_step THEN s.step END AS step, CASE WHEN is_in_step THEN s.start_ns END AS step_start_ns,
       CASE WHEN is_in_step THEN s.end_ns END AS step_end_ns
FROM followers c ASOF LEFT JOIN query_table(steps_) s
  ON c.file_id = s.file_id AND c.process = s.process AND c.followed = s.thread AND c.launch_ns >= s.start_ns;
