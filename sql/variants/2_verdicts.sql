-- Variants against the baseline and against the best, by compare's tests. Within a run there is no drift to learn.

-- Adds each cell's value, its variant's position, and whether it is the baseline and leads its row.
CREATE OR REPLACE MACRO _placed_cells(cells_, baseline_, rules_, runs_) AS TABLE
WITH variants AS (
    SELECT variant, row_number() OVER (ORDER BY min(written_at), TRY_CAST(variant AS DOUBLE), variant) AS position
    FROM query_table(cells_) GROUP BY variant
), ruled AS (
    SELECT *, _case_rule(rules_, family, subject, label, metric, machine) AS rule
    FROM query_table(cells_), _machine_of(runs_)
), valued AS (
    SELECT * REPLACE (coalesce(rule.better, better) AS better),
           coalesce(variant = baseline_, position = 1) AS is_baseline,
           CASE WHEN is_positive AND side.samples IS NOT NULL
                THEN exp(list_avg([ln(sample_) FOR sample_ IN side.samples])) ELSE side.centre END AS value
    FROM ruled JOIN variants USING (variant) WHERE rule.ignored IS NOT true
), leaders AS (
    SELECT row_id, count(*) AS rivals, bool_and(is_positive) AS in_logs,
           arg_min(position, (CASE better WHEN 'lower' THEN value ELSE -value END, position))
               FILTER (better IS NOT NULL) AS leading_position
    FROM valued GROUP BY row_id
)
SELECT *, coalesce(position = leading_position, false) AS leads FROM valued JOIN leaders USING (row_id);

-- One row is a test of a cell against the baseline or the leader of its row.
CREATE OR REPLACE MACRO _variant_tests(cells_, margin_, alpha_) AS TABLE
WITH pairs AS MATERIALIZED (
    SELECT 0 AS batch, hash(n.row_id, n.position, b.position) AS id, 0 AS pool, n.row_id, n.position,
           b.position AS against, b.is_baseline AS is_against_baseline, n.better, n.in_logs, b.whole,
           b.side AS base, n.side AS new, coalesce(n.rule.margin, margin_) AS margin
    FROM query_table(cells_) n JOIN query_table(cells_) b ON n.row_id = b.row_id AND n.position <> b.position
    WHERE b.is_baseline OR (b.leads AND NOT n.is_baseline)
), changes AS (
    SELECT *, CASE WHEN false THEN _drift_of_change(NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL) END AS drift
    FROM _changes('pairs')
)
SELECT row_id, position, against, is_against_baseline, in_logs, estimate, half_width, q,
       CASE WHEN estimate.se IS NULL OR least(base.n, new.n) = 1 THEN 'untested'
            ELSE _verdict(finding, better) END AS verdict
FROM pairs JOIN _findings('changes', margin_, alpha_) USING (id);

CREATE OR REPLACE MACRO _compare_variants(
    runs_, parameter_, baseline_, margin_, alpha_, rules_, families_, text_, metrics_, step_
) AS TABLE
WITH unplaced AS MATERIALIZED (
    FROM _variant_cells(runs_, parameter_, families_, text_, metrics_, step_)
), cells AS MATERIALIZED (
    FROM _placed_cells('unplaced', baseline_, rules_, runs_)
), tests AS MATERIALIZED (
    FROM _variant_tests('cells', margin_, alpha_)
), ties AS (
    -- A test tells of both its sides.
    SELECT row_id, unnest([position, against]) AS position, unnest([against, position]) AS leading_position,
           true AS ties
    FROM tests WHERE verdict IN ('same', 'undecided') OR estimate.step = 0
)
SELECT metric, setting, variant, printf('%.13g', value)::DOUBLE AS value,
       CASE WHEN is_baseline THEN 1 ELSE _ratio_at(estimate.step, estimate.base, tests.in_logs) END AS ratio,
       _ratio_at(estimate.step - half_width, estimate.base, tests.in_logs) AS ratio_low,
       _ratio_at(estimate.step + half_width, estimate.base, tests.in_logs) AS ratio_high,
       CASE WHEN is_baseline THEN 'baseline' ELSE coalesce(verdict, 'no baseline') END AS verdict,
       CASE WHEN better IS NOT NULL THEN rivals > 1 AND (leads OR ties IS NOT NULL) END AS is_best,
       family, subject, unit, better, side.n AS n, side.stddev AS stddev, q, position, series, x_name, x
FROM cells
LEFT JOIN (FROM tests WHERE is_against_baseline) tests USING (row_id, position)
LEFT JOIN ties USING (row_id, position, leading_position);

--- One row is a variant at one setting of the other parameters. parameter names the one whose values are the variants.
--- With 'run', run_names is a list of runs and each is a variant; otherwise the runs are pooled. baseline is the
--- variant that ratios are to, by default the first. The other arguments, and the tests, are those of compare_runs.
--- metric: What was measured.
--- setting: The other parameters that vary, with their values.
--- variant: The parameter's value.
--- value: The geometric mean of the samples, in unit. The plain mean for summaries, and where one is zero or below.
--- ratio: Its value over the baseline's. It is of trimmed means where outliers hide what the other samples show.
--- ratio_low: The low end of the ratio's 90% interval. NULL where it is untested.
--- ratio_high: Its high end.
--- verdict: Against the baseline: better, worse, same, undecided, changed (no known direction), untested (single
---   values), baseline, or no baseline (the baseline lacks this setting).
--- is_best: Whether it wins at this setting, or cannot be told from the winner. NULL with no known direction.
--- family: As in case_stats, and likewise subject, unit, better, n and stddev.
--- q: The corrected p-value of a difference from the baseline beyond the margin.
--- position: The variant's place among the variants, from 1.
--- series: The setting without x.
--- x_name: The numeric parameter with the most values, if there is one other than Device.
--- x: Its value.
CREATE OR REPLACE MACRO compare_variants(
    run_names, parameter, baseline := NULL, margin := {{margin}}, alpha := {{alpha}},
    families := NULL, containing := NULL, metrics := NULL, rules := NULL, step := NULL
) AS TABLE
FROM _compare_variants(_as_list(run_names), parameter::VARCHAR, baseline::VARCHAR, margin::DOUBLE, alpha::DOUBLE, rules,
                       _as_list(families), containing, _as_list(metrics), _asked_step(step));
