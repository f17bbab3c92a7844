-- The gate over a history, with a batch for each judged run. parts_ has the rows of _backtest_parts.

-- The rows of _judged for the runs with the sequences judged_, each against the last_ runs before it.
-- asked_ has a batch, family and subject for each time that the gate wanted that subject measured again.
CREATE OR REPLACE MACRO _replay(parts_, hindsight_, asked_, judged_, last_, margin_, alpha_, rules_, machine_) AS TABLE
WITH batches AS (
    SELECT unnest(judged_) AS judged
), times_asked AS (
    SELECT batch AS judged, family, subject, count(*) AS times
    FROM query_table(asked_) WHERE list_contains(judged_, batch) GROUP BY batch, family, subject
), stand_ins AS (
    SELECT judged, id, unnest(next_runs[:times]) AS sequence, unnest(range(2, times + 2)) AS number
    FROM times_asked JOIN query_table(hindsight_) USING (family, subject) WHERE sequence = judged
), placed AS (
    SELECT judged, parts.*
    FROM query_table(parts_) parts
    JOIN batches ON sequence BETWEEN judged - greatest(last_, {{drift_runs}}) AND judged
    UNION ALL
    SELECT judged, parts.* REPLACE (judged AS sequence, number AS measurement)
    FROM query_table(parts_) parts JOIN stand_ins USING (id, sequence)
), replayed_parts AS MATERIALIZED (
    SELECT * EXCLUDE (judged) REPLACE (
        judged AS batch, hash(id, judged) AS id, hash(pool, judged) AS pool, sequence = judged AS is_new,
        sequence BETWEEN judged - last_ AND judged - 1 AS in_base
    ) FROM placed
), no_failures AS (
    SELECT '' AS family, '' AS subject, true AS fails, true AS is_new_failure, '' AS failure,
           false AS lacks_sound_steps
    WHERE false
)
FROM _judged('replayed_parts', '_no_exact_cases', 'no_failures', NULL, true, margin_, alpha_, rules_, machine_);

-- One row is a judged run, scored with hindsight. replayed_ has the rows of _replay.
CREATE OR REPLACE MACRO _scored_runs(replayed_, hindsight_) AS TABLE
WITH truth AS (
    SELECT sequence AS batch, family, subject, metric, unit, is_step, is_large_step, step_ratio, stays_worse
    FROM query_table(hindsight_)
), marked AS (
    SELECT *, verdict = 'worse' AND excused IS NULL AS is_alarm,
           {'family': family, 'subject': subject, 'label': label, 'metric': metric} AS name
    FROM query_table(replayed_) LEFT JOIN truth USING (batch, family, subject, metric, unit)
), scores AS (
    SELECT batch, bool_or(is_alarm) AND NOT bool_or(is_alarm AND stays_worse IS NOT false) AS false_alarm,
           count(*) FILTER (is_step) AS steps, count(*) FILTER (is_step AND verdict = 'worse') AS steps_found,
           count(*) FILTER (is_large_step) AS large_steps,
           count(*) FILTER (is_large_step AND verdict = 'worse') AS large_steps_found,
           list(struct_insert(name, ratio := ratio) ORDER BY name) FILTER (is_alarm) AS alarms,
           list(struct_insert(name, ratio := step_ratio, verdict := verdict, detectable := detectable) ORDER BY name)
               FILTER (is_step AND verdict <> 'worse') AS missed
    FROM marked GROUP BY batch
)
SELECT batch, gate, gate_reason, worse, gone > 0 OR matched = 0 AS lacks_cases, false_alarm, steps, steps_found,
       large_steps, large_steps_found, coalesce(alarms, []) AS alarms, coalesce(missed, []) AS missed
FROM scores JOIN _gate_outcomes(replayed_, false, false) USING (batch);
