-- The stages of a history, put together.

-- The columns of history_steps. steps_ names a table of _triaged_steps.
CREATE OR REPLACE MACRO _listed_steps(steps_) AS TABLE
SELECT family, subject, metric, run, before, after, ratio, unit,
       CASE WHEN pending THEN 'pending' ELSE direction END AS verdict,
       label, by_value, previous_run, measured_at, sequence, runs_before, runs_after, direction, commit, settled_run,
       previous_commit, placed_at, changed_labels, shared, triage, triage_reason, triage_link
FROM query_table(steps_);

-- The rows of the stage that answer_ names: steps, still_open or flipping. Only what that needs is worked out.
CREATE OR REPLACE MACRO _history(
    answer_, margin_, runs_, by_, families_, text_, metrics_, renames_, rules_, step_
) AS TABLE
WITH points AS MATERIALIZED (FROM _matched_points(runs_, by_, families_, text_, metrics_, renames_, rules_, step_)),
     series AS MATERIALIZED (FROM _history_series('points', margin_::DOUBLE, rules_)),
     levels AS MATERIALIZED (FROM _history_levels('series')),
     found AS MATERIALIZED (FROM _history_steps('series', 'levels')),
     explained AS (FROM _explained_steps('found', 'points')),
     triaged AS MATERIALIZED (FROM _triaged_steps('explained', rules_)),
     steps AS (FROM _listed_steps('triaged')),
     regressions AS (FROM _open_regressions('triaged', 'series', 'levels', 'points')),
     still_open AS (SELECT * EXCLUDE (has_ended) FROM regressions WHERE NOT has_ended),
     flipping AS (FROM _flipping_series('series', 'found'))
FROM query_table(answer_);

--- One row is a step change in a case's history: a new level that held for about three runs or more.
--- margin is the smallest step, as a fraction. With pending := true, a change in the last one or two runs
--- has a row too. The other arguments are those of history_points.
--- family: As in case_history.
--- subject: What was measured.
--- metric: What was measured of it.
--- run: The first run after the step.
--- before: The median of the level before it, in unit.
--- after: The median of the level after it.
--- ratio: after over before.
--- unit: The base unit.
--- verdict: worse, better or changed; pending for a change that is too fresh to confirm.
--- label: The subject in short, for display.
--- by_value: As in history_points.
--- previous_run: The last run before the step.
--- measured_at: When the first run after it was measured, UTC.
--- sequence: That run's place in the history.
--- runs_before: How many runs the level before it held.
--- runs_after: How many the level after it held.
--- direction: worse, better or changed, also for a pending step.
--- commit: The commit label of the first run after the step.
--- settled_run: The run from which the new level held. It is later than run where the series wavered at first, and
---   NULL for a pending step.
--- previous_commit: The commit label of previous_run. Any commit after it, up to commit, may have brought the step.
--- placed_at: As in runs, of the first run after the step.
--- changed_labels: The labels, GPU and driver that differ between the two runs, but for those that often change.
--- shared: Whether it is part of a shift that nearly all cases took at this run.
--- triage: expected, machine or bug, where a [[triage]] entry among the rules marks it.
--- triage_reason: That entry's reason.
--- triage_link: That entry's link.
CREATE OR REPLACE MACRO history_steps(
    margin := {{margin}}, among := NULL, by_label := NULL, families := NULL, containing := NULL, metrics := NULL,
    rename := [], rules := NULL, pending := false, step := NULL
) AS TABLE
FROM _history('steps', margin, among, by_label, families, containing, metrics, rename, rules, step)
WHERE pending OR verdict <> 'pending';

--- One row is a case that is still worse than before one of its steps, and has been ever since. A case that is no
--- longer measured has no row. The arguments are those of history_steps, but a pending step is never open.
--- family: As in case_history.
--- subject: What was measured.
--- metric: What was measured of it.
--- run: The first run after the step.
--- previous_run: The last run before it.
--- before: The level before the step, in unit. It is scaled by any later step that is marked as a change of machine.
--- now: The present level.
--- ratio: now over before.
--- unit: The base unit.
--- step_ratio: The ratio of the step itself. It differs from ratio where the case has moved since.
--- label: The subject in short, for display.
--- by_value: As in history_points.
--- machine: The machine of the first run after the step.
--- commit: As in history_steps, and likewise previous_commit, measured_at, placed_at, sequence, changed_labels, shared,
---   triage, triage_reason and triage_link.
--- pending_direction: worse or better, where the last one or two runs have moved.
--- excused: Why the settings keep it from failing the gate, besides a triage.
CREATE OR REPLACE MACRO open_regressions(
    margin := {{margin}}, among := NULL, by_label := NULL, families := NULL, containing := NULL, metrics := NULL,
    rename := [], rules := NULL, pending := false, step := NULL
) AS TABLE
FROM _history('still_open', margin, among, by_label, families, containing, metrics, rename, rules, step);

--- One row is a case that goes back and forth between two levels, so that a smaller step may not show in it.
--- The arguments are those of history_steps.
--- family: As in case_history.
--- subject: What was measured.
--- metric: What was measured of it.
--- low: The lower level, in unit.
--- high: The higher one.
--- ratio: high over low.
--- unit: The base unit.
--- flips: How often it went from one to the other.
--- runs: In how many of its latest runs.
--- label: The subject in short, for display.
--- by_value: As in history_points.
CREATE OR REPLACE MACRO history_flips(
    margin := {{margin}}, among := NULL, by_label := NULL, families := NULL, containing := NULL, metrics := NULL,
    rename := [], rules := NULL, step := NULL
) AS TABLE
FROM _history('flipping', margin, among, by_label, families, containing, metrics, rename, rules, step);
