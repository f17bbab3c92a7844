-- The stages, put together. parts_ has the rows of _compared_parts, exact_ those of _shader_cases, and failures_ those
-- of _new_failures. Without learns_, the samples alone decide. lead_ups_ has the rows of _lead_ups, or is NULL.
CREATE OR REPLACE MACRO _judged(
    parts_, exact_, failures_, lead_ups_, learns_, margin_, alpha_, rules_, machine_
) AS TABLE
WITH all_points AS (FROM _case_points(parts_)),
     repeats AS MATERIALIZED (FROM _repeat_points('all_points')),
     learned_drifts AS MATERIALIZED (FROM _drift('repeats') WHERE learns_),
     at_levels AS (FROM _level_points('repeats', 'learned_drifts', lead_ups_, margin_)),
     levels AS MATERIALIZED (
         FROM _levels(CASE WHEN lead_ups_ IS NULL THEN 'repeats' ELSE 'at_levels' END, 'learned_drifts', margin_)
     ),
     paired AS (FROM _paired_cases(parts_, 'levels') UNION ALL BY NAME FROM query_table(exact_)),
     ruled AS MATERIALIZED (FROM _ruled_cases('paired', margin_, rules_, machine_)),
     changes AS (FROM _changes('ruled')),
     drifting AS MATERIALIZED (FROM _drifting_changes('changes', 'learned_drifts', learns_)),
     findings AS (FROM _findings('drifting', margin_, alpha_)),
     weighed AS (FROM _weighed('drifting', 'findings', 'levels', alpha_)),
     verdicts AS (FROM _verdicts('ruled', 'weighed', failures_, alpha_))
FROM _counted_once('verdicts');

CREATE OR REPLACE VIEW _no_exact_cases AS SELECT 0 AS batch WHERE false;

-- One comparison. stored_ has the names under which all measurements of both sides are stored, and earlier_ lists the
-- other runs to learn from, and those of lead_ups_.
-- Without with_shaders_, a constant, their totals are not even planned.
CREATE OR REPLACE MACRO _compare(
    base_, new_, stored_, earlier_, learns_, margin_, alpha_, renames_, rules_, families_, text_, metrics_, step_,
    with_shaders_, lead_ups_, machine_
) AS TABLE
WITH matches AS MATERIALIZED (FROM _matched_subjects(stored_ || earlier_, stored_)),
     matched AS (FROM _parts_as_matched('matches', stored_ || earlier_, families_, step_)),
     compared_parts AS MATERIALIZED (FROM _compared_parts('matched', base_, new_, renames_, text_, metrics_)),
     shader_cases AS (FROM _shader_cases(base_, new_, text_, metrics_) WHERE _among('shaders', families_)),
     failures AS (FROM _new_failures('matches', stored_, new_, step_))
FROM _judged('compared_parts', CASE WHEN with_shaders_ THEN 'shader_cases' ELSE '_no_exact_cases' END, 'failures',
             lead_ups_, learns_, margin_, alpha_, rules_, machine_);

-- The same from the arguments of compare_runs, with each case's parameters.
CREATE OR REPLACE MACRO _compare_stored(
    base_, new_, learns_, margin_, alpha_, renames_, rules_, families_, text_, metrics_, step_
) AS TABLE
WITH places AS MATERIALIZED (
    FROM _run_places
), lead_ups AS MATERIALIZED (
    FROM _lead_ups('places', _as_list(base_), _as_list(new_)) WHERE learns_
), earlier AS MATERIALIZED (
    SELECT coalesce(list(run), []) AS names FROM (
        SELECT run FROM _earlier_runs('places', _as_list(base_), _as_list(new_), _as_list(families_)) WHERE learns_
        UNION SELECT run FROM lead_ups
    )
), stored AS MATERIALIZED (
    SELECT coalesce(list(stored_as), []) AS names
    FROM run_measurements WHERE list_contains(_as_list(base_) || _as_list(new_), run)
)
FROM _compare(_as_list(base_), _as_list(new_), (FROM stored), (FROM earlier), learns_, margin_::DOUBLE, alpha_::DOUBLE,
              _as_list(renames_), rules_, _as_list(families_), text_, _as_list(metrics_), _asked_step(step_), true,
              'lead_ups', (FROM _machine_of(_as_list(new_))));

--- One row is a case on two sides, each a run or a list of runs. The base counts at its current level, and shaders
--- come from the last run of each side. Two runs with five or more between them each count at their level.
--- Drift is learned from the sides and from the base's machine's earlier runs,
--- unless drift is false. margin is a fraction, rename takes REGEX=REPLACEMENT, and rules holds the settings' rules
--- as JSON. families, containing (a part of the subject) and metrics choose the cases, and step is as --step.
--- family: As in case_stats, or shaders for a statistic's total over matched shaders.
--- subject: What was measured, after renaming.
--- metric: What was measured of it.
--- unit: The base unit.
--- base_n: The base's number of samples, or of matched shaders.
--- new_n: The new side's.
--- base: The geometric mean of the base's current level, in unit. The plain mean for summaries, and where a value is
---   zero or below.
--- new: The new side's.
--- ratio: new over base. NULL unless base is positive.
--- ratio_low: The low end of the ratio's 90% interval.
--- ratio_high: Its high end.
--- q: The corrected p-value of a change beyond the margin. NULL where there was no spread or drift to test.
--- verdict: worse, better, same, undecided, changed (no known direction), added or removed.
--- better: lower or higher; NULL where that is not known.
--- label: The subject in short, for display.
--- trimmed: Whether outliers made base, new and the interval come from trimmed means.
--- time_lost_s: The change in a time's plain mean, s; for a kernel, over all its launches in a new run.
--- suspect: Whether it is undecided, but may be much worse, so that the gate does not pass.
--- reason: Why it is undecided or missing, or how it failed.
--- samples_needed: About how many samples a side would settle it.
--- drift: How much its value moves between runs of the same code: a deviation, as a fraction. NULL where not known.
--- detectable: The smallest change that would be found in this case alone, as a fraction.
--- drift_source: history (its own runs), similar cases (their runs), repeats (the measurements of the sides' runs) or
---   scatter (all cases' changes between the sides).
--- margin: The margin that applied, as a fraction. For a part of a step, it, drift and detectable are of the step.
--- shared: Whether its change is part of a shift that nearly all similar cases share.
--- excused: Why the settings keep it from failing the gate.
--- samples_apart: Where only some of the new samples rose, how many did.
--- ratio_apart: The median of those over the base's.
--- is_primary: Whether this row is counted. A benchmark's other clocks and rates are not, where they say the same.
--- unseen: Whether the gate could not look at it: it is gone, or has single values and no history.
--- remeasure: Whether another measurement of the new side is wanted, to confirm or to settle the verdict.
--- measurements: How many measurements of it the new side has, over all its runs.
CREATE OR REPLACE MACRO compare_runs(
    base_runs, new_runs, margin := {{margin}}, alpha := {{alpha}}, rename := [],
    families := NULL, containing := NULL, metrics := NULL, drift := true, rules := NULL, step := NULL
) AS TABLE
SELECT * EXCLUDE (batch, parameters, measured, is_far, is_averaged)
FROM _compare_stored(base_runs, new_runs, drift, margin, alpha, rename, rules, families, containing, metrics, step);
