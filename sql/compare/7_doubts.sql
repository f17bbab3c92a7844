-- Stage 6: what the tests' findings are worth beside each single measurement, and which need another.

-- One row is a case with its harms: how much worse than the base's level each new measurement is, least first.
-- Runs that were each measured once make one. peak is the greatest harm, or from three on the greatest but one.
-- own_harm is that of the new side's own run, where the side counts at its level.
CREATE OR REPLACE MACRO _harms(changes_, findings_, levels_) AS TABLE
WITH joined AS (
    SELECT f.*, far, widening, new_runs, is_single, apart, in_logs, record, coalesce(record.looks, 1) AS looks,
           list_sort([worse_sign * (point_.y - record.base_y) FOR point_ IN record.new]) AS each_harm
    FROM query_table(findings_) f LEFT JOIN query_table(levels_) USING (id)
    JOIN (SELECT id, far, widening, new_runs, is_single, apart FROM query_table(changes_)) USING (id)
), listed AS (
    SELECT *, CASE WHEN looks > 1 THEN each_harm ELSE [list_avg(each_harm)] END AS harms,
           list_max([worse_sign * y_ FOR y_ IN record.base_extremes]) AS worst_y
    FROM joined
)
SELECT *, worse_sign * estimate.step AS harm,
       worse_sign * (record.own_y - record.base_y) AS own_harm,
       greatest(CASE WHEN len(harms) < {{confirming_looks}} THEN harms[-1] ELSE harms[-2] END, own_harm) AS peak,
       harms[1 + len(harms) // {{stray_one_in}}] AS least_harm,
       harms[-1 - len(harms) // {{stray_one_in}}] AS most_harm,
       worst_y - worse_sign * record.base_y + _allowed({{far_apart}}, abs(worst_y), in_logs) AS gross_harm,
       list_max([worse_sign * (point_.y - record.base_y) FOR point_ IN record.latest]) AS latest_harm
FROM listed;

-- One row is a case with its final finding. suspect says that an undecided one may be much worse, and wants_more that
-- another measurement could settle it.
CREATE OR REPLACE MACRO _weighed(changes_, findings_, levels_, alpha_) AS TABLE
WITH signs AS (
    SELECT * REPLACE (CASE WHEN q * looks > 1 THEN 1 ELSE q * looks END AS q),
           looks >= {{confirming_looks}} AS is_confirmed,
           looks > 1 AND CASE WHEN harm > 0 THEN least_harm < {{steady_share}} * list_median(harms)
                              ELSE most_harm > {{steady_share}} * list_median(harms) END AS wavers,
           coalesce(estimate.step / nullif(record.moved_by, 0) BETWEEN -1 AND 0, false) AS is_base_young,
           coalesce(record.latest_runs = {{level_runs}} AND least_harm > latest_harm + far AND least_harm > allowed,
                    false) AS is_lifted,
           coalesce(peak >= gross_harm - 1e-12 AND peak > allowed + 1e-12, false) AS is_gross,
           abs(estimate.step) >= far - 1e-12 AND abs(estimate.step) > allowed + 1e-12 AS is_far,
           -- What the case's history says of one measurement, where its widening is that of several.
           allowed + (smallest_found - allowed) * sqrt(1 + (1 - 1 / new_runs) / widening / widening) AS found_alone,
           coalesce((looks > 1 AND peak > found_alone) OR own_harm > found_alone, false) AS would_fail_alone,
           coalesce(abs(own_harm) > found_alone AND abs(own_harm - harm) > allowed, false) AS left_its_level,
           coalesce(drift_source IN ('history', 'similar cases'), false) AS has_history,
           NOT has_history AND len(record.latest) > record.latest_runs AS is_in_turns,
           least({{suspect_strictness}}, CASE WHEN is_in_turns THEN tests / {{tests_per_strictness}} END) AS strictness
    FROM _harms(changes_, findings_, levels_)
), decided AS (
    SELECT *, finding IN ('worse', 'better') AS was_found,
           CASE WHEN is_lifted AND is_confirmed THEN 'worse'
                WHEN was_found AND (wavers OR q > alpha_ OR (is_base_young AND NOT is_confirmed)) THEN 'undecided'
                WHEN finding <> 'worse' AND (is_gross OR (would_fail_alone AND NOT is_in_turns)) THEN 'undecided'
                WHEN finding = 'same' AND (is_far OR left_its_level) THEN 'undecided'
                ELSE finding END AS outcome
    FROM signs
), doubted AS (
    SELECT *, outcome = 'undecided' AND coalesce(
               is_gross OR (may_be_machine AND harm > 0) OR (would_fail_alone AND NOT is_in_turns)
               OR (harm > 0 AND size > far AND coalesce(plain_p < alpha_ / strictness, true))
               -- The new side's own scatter is no excuse for it.
               OR (looks > 1 AND peak > far AND NOT has_history AND NOT is_in_turns), false) AS suspect
    FROM decided
)
SELECT id, worse_sign, allowed, far, tests, trimmed, estimate, half_width, smallest_found, size, drift_source, drift_se,
       q, widening, is_single, apart, is_far, outcome AS finding, suspect,
       CASE WHEN own_harm IS NULL THEN record.new END AS measured,
       -- A case that goes far beyond a shift is a finding of its own.
       shared AND sign(shift) * (estimate.step - shift) <= greatest(far, {{level_drifts}} * drift_se) AS shared,
       CASE WHEN outcome <> 'undecided' THEN NULL
            WHEN left_its_level THEN 'the new run alone differs, and those before it do not'
            WHEN wavers AND (was_found OR suspect OR is_far) THEN 'its measurements disagree'
            WHEN was_found AND is_base_young AND NOT is_confirmed THEN 'the base''s level is one run old'
            WHEN finding = 'same' AND is_far AND NOT suspect THEN 'its drift could explain it'
            ELSE doubt END AS doubt,
       coalesce(suspect OR CASE
           WHEN is_in_turns THEN CASE WHEN outcome IN ('worse', 'better') THEN NOT is_confirmed
                                      ELSE harm > allowed OR harm + half_width > far END
           WHEN is_confirmed OR (own_harm IS NOT NULL AND new_runs >= {{confirming_looks}}) THEN false
           ELSE finding = 'worse' OR (is_lifted AND plain_p < alpha_)
                OR (NOT has_history AND outcome = 'undecided' AND harm > allowed) END, false) AS wants_more
FROM doubted;
