-- What is known of a step besides its values: its commits, what else changed, and what the team has said of it.

-- One row is a label of a run, or a fact from its files such as its driver. Those that change in over a third of a
-- machine's runs, as a build's number does, are left out. points_ names a table of _history_points.
CREATE OR REPLACE MACRO _steady_labels(points_) AS TABLE
WITH followed AS MATERIALIZED (
    SELECT DISTINCT run, sequence, machine FROM query_table(points_)
), described AS (
    SELECT run, unnest(map_keys(labels)) AS name, unnest(map_values(labels)) AS value FROM _runs
    UNION ALL
    SELECT run, fact, value FROM _machine_facts WHERE family IS NOT NULL
), own AS MATERIALIZED (
    SELECT sequence, machine, name, string_agg(DISTINCT value, ', ' ORDER BY value) AS value
    FROM followed JOIN described USING (run) WHERE name <> 'commit' GROUP BY sequence, machine, name
), neighbours AS (
    SELECT name, value <> lag(value) OVER (PARTITION BY machine, name ORDER BY sequence) AS changes FROM own
), restless AS (
    SELECT name FROM neighbours GROUP BY name HAVING count_if(changes) > greatest(count(changes) / 3, 1)
)
SELECT sequence, name, value FROM own ANTI JOIN restless USING (name);

-- One row is a pair of runs with a step between them, and with labels that differ.
CREATE OR REPLACE MACRO _changed_labels(steps_, points_) AS TABLE
WITH pairs AS (
    SELECT DISTINCT previous_sequence, sequence FROM query_table(steps_)
), ends AS (
    SELECT previous_sequence, sequence, unnest([previous_sequence, sequence]) AS at_end FROM pairs
), sides AS (
    SELECT previous_sequence, ends.sequence, name,
           any_value(value) FILTER (own.sequence = previous_sequence) AS earlier,
           any_value(value) FILTER (own.sequence = ends.sequence) AS later
    FROM ends JOIN _steady_labels(points_) own ON own.sequence = at_end GROUP BY ALL
)
SELECT previous_sequence, sequence, string_agg(
           format('{}: {} → {}', name, coalesce(earlier, 'none'), coalesce(later, 'none')), '; ' ORDER BY name
       ) AS changed_labels
FROM sides WHERE earlier IS DISTINCT FROM later GROUP BY previous_sequence, sequence;

-- One row is a run at which three quarters of the subjects, and four or more, step the same way. size is the median
-- of how far, in logarithms.
CREATE OR REPLACE MACRO _history_shifts(steps_, points_) AS TABLE
WITH stepping AS (
    SELECT sequence, direction, count(DISTINCT (family, subject)) AS subjects, median(abs(ln(ratio))) AS size
    FROM query_table(steps_) WHERE ratio > 0 GROUP BY sequence, direction HAVING subjects >= 4
), measured AS (
    SELECT sequence, count(DISTINCT (family, subject)) AS all_subjects
    FROM query_table(points_) SEMI JOIN stepping USING (sequence) GROUP BY sequence
)
SELECT sequence, direction, size FROM stepping JOIN measured USING (sequence) WHERE subjects >= 0.75 * all_subjects;

-- The rows of _history_steps, with all that but the team's word.
CREATE OR REPLACE MACRO _explained_steps(steps_, points_) AS TABLE
WITH places AS MATERIALIZED (
    SELECT sequence, run, measured_at, placed_at, labels['commit'] AS commit, machine
    FROM runs JOIN run_machines USING (run)
)
SELECT steps.*, own.* EXCLUDE (sequence), previous.run AS previous_run, previous.commit AS previous_commit,
       settling.run AS settled_run, changed_labels,
       -- A case that goes twice as far as a shift is a finding of its own.
       coalesce(abs(ln(CASE WHEN ratio > 0 THEN ratio END)) <= 2 * size, false) AS shared
FROM query_table(steps_) steps
LEFT JOIN _changed_labels(steps_, points_) USING (previous_sequence, sequence)
LEFT JOIN _history_shifts(steps_, points_) USING (sequence, direction)
JOIN places own ON own.sequence = steps.sequence
JOIN places previous ON previous.sequence = previous_sequence
LEFT JOIN places settling ON settling.sequence = settled_sequence;

-- Whether two texts name one commit, as a hash may be shortened.
CREATE OR REPLACE MACRO _same_commit(one_, other_) AS one_ = other_ OR (
    regexp_full_match(one_ || ' ' || other_, '[[:xdigit:]]{7,} [[:xdigit:]]{7,}')
    AND (starts_with(lower(one_), lower(other_)) OR starts_with(lower(other_), lower(one_)))
);

-- The rows of _explained_steps, with what the last rule that fits a step and names its commit or run says of it.
CREATE OR REPLACE MACRO _triaged_steps(steps_, rules_) AS TABLE
WITH ruled AS (
    SELECT *, list_filter(_fitting_rules(rules_, family, subject, label, metric, machine),
                          lambda rule_: rule_.commit = run OR _same_commit(rule_.commit, commit))[-1].sets AS said
    FROM query_table(steps_)
)
SELECT * EXCLUDE (said), said['triage'] AS triage, said['reason'] AS triage_reason, said['link'] AS triage_link
FROM ruled;
