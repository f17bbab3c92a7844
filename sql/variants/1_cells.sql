-- Each case as a variant at a setting. docs/variants.md explains the rules.

-- A subject with no parameters besides itself has the parts of its name: tiled/64/k:8 has name, arg1 and k.
CREATE OR REPLACE MACRO _name_parts(subject_) AS list_transform(
    string_split(regexp_replace(subject_, ' (\w+=)', '/\1', 'g'), '/'), lambda part_, place_: CASE
        WHEN regexp_matches(part_, '^\w+[:=][^:]')
            THEN {'name': regexp_extract(part_, '^\w+'), 'value': regexp_replace(part_, '^\w+[:=]', '')}
        ELSE {'name': CASE place_ WHEN 1 THEN 'name' ELSE 'arg' || (place_ - 1) END, 'value': part_} END);

-- One row is a parameter of a subject. Those that say how long it was measured, or follow from others, are left out.
-- NVBench's subjects name all of their axes, and its other parameters are sizes that it worked out.
CREATE OR REPLACE MACRO _subject_parameters(parts_) AS TABLE
WITH subjects AS (
    SELECT family, subject, any_value(parameter_names) AS names, any_value(parameter_values) AS texts
    FROM query_table(parts_) GROUP BY family, subject
), parameters AS (
    SELECT family, subject, unnest(names) AS name, unnest(texts) AS value, unnest(range(len(names))) AS place
    FROM subjects WHERE names NOT IN ([], ['subject'])
    UNION ALL
    SELECT family, subject, unnest(_name_parts(subject), recursive := true), unnest(range(len(_name_parts(subject))))
    FROM subjects WHERE names IN ([], ['subject'])
)
FROM parameters
WHERE value <> '' AND NOT (family = 'kernels' AND name = 'grid_size') AND NOT (family = 'fft' AND name = 'elements')
  AND NOT (family = 'benchmarks' AND name IN ('repeats', 'min_time', 'min_warmup_time'))
  AND NOT (family = 'benchmarks' AND contains(subject, ' Device=') AND place > 0
           AND NOT contains(subject, ' ' || name || '='));

-- One row is a parameter's name, with how many values it takes. A subject that lacks it counts as one more.
CREATE OR REPLACE MACRO _parameter_names(parameters_) AS TABLE
WITH subjects AS (
    SELECT family, count(DISTINCT subject) AS everyone FROM query_table(parameters_) GROUP BY family
)
SELECT family, name, count(DISTINCT value) AS distinct_values, min(place) AS place,
       distinct_values > 1 OR count(DISTINCT subject) < min(everyone) AS varies,
       bool_and(isfinite(TRY_CAST(value AS DOUBLE)) IS true) AS is_numeric
FROM query_table(parameters_) JOIN subjects USING (family) GROUP BY family, name;

-- One row is a subject, with its value of parameter_ and the setting of those others that vary.
-- x is its numeric one with the most values, along which the winner may change, and series is the rest.
CREATE OR REPLACE MACRO _subject_settings(parameters_, parameter_) AS TABLE
WITH meant AS (
    -- Each tool has a word of its own for the first part of a name, and any of them will do.
    SELECT coalesce(first(lower(name) ORDER BY lower(name) <> lower(parameter_), name <> 'name', name), '') AS by_name
    FROM query_table(parameters_)
    WHERE lower(name) = lower(parameter_)
       OR (lower(parameter_) IN ('name', 'benchmark', 'kernel', 'subject') AND name IN ('name', 'benchmark', 'kernel'))
), entered AS MATERIALIZED (
    FROM query_table(parameters_), meant
    QUALIFY parameter_ = 'run' OR bool_or(lower(name) = by_name) OVER (PARTITION BY family, subject)
), kernels AS (
    SELECT count(*) = count(DISTINCT value) AS have_one_size FROM entered WHERE name = 'kernel'
), names AS (
    SELECT family, name, place AS name_place, lower(name) = by_name AS is_variant,
           -- Each kernel has a launch size that suits it. Only where it has several are they a setting.
           varies AND NOT is_variant
               AND NOT (family = 'kernels' AND name IN ('grid', 'block') AND by_name = 'kernel' AND have_one_size)
               AS is_setting,
           -- NVBench's Device is a number that measures nothing.
           CASE WHEN is_setting AND is_numeric AND name <> 'Device'
                THEN row_number() OVER (ORDER BY distinct_values DESC, place DESC, name)
           END AS x_rank
    FROM _parameter_names('entered'), kernels, meant
), worded AS (
    SELECT *, CASE WHEN name IN ('benchmark', 'name', 'kernel') THEN value ELSE name || '=' || value END AS words
    FROM entered JOIN names USING (family, name)
), listed AS (
    SELECT family, subject, min(value) FILTER (is_variant) AS variant, arg_min(name, x_rank) AS x_name,
           TRY_CAST(arg_min(value, x_rank) AS DOUBLE) AS x,
           list_sort(list({'place': name_place, 'name': name, 'words': words}) FILTER (is_setting)) AS others
    FROM worded GROUP BY family, subject
)
SELECT * EXCLUDE (others), coalesce(array_to_string([other_.words FOR other_ IN others], ' '), '') AS setting,
       coalesce(array_to_string([other_.words FOR other_ IN others IF other_.name IS DISTINCT FROM x_name], ' '), '')
           AS series
FROM listed;

-- written_at orders parts as their files do.
CREATE OR REPLACE MACRO _variant_parts(runs_, families_, text_, metrics_, step_) AS TABLE
SELECT *, (file_id::BIGINT << 32) + item AS written_at FROM _matched_parts(runs_, families_, step_)
WHERE mix IS NULL AND _passes(subject, label, metric, text_, metrics_);

-- One row is a variant at a setting, as a side of a comparison. The parameter run makes each run a variant.
-- Subjects that share a setting are never pooled: each then has its own name as its setting.
CREATE OR REPLACE MACRO _variant_cells(runs_, parameter_, families_, text_, metrics_, step_) AS TABLE
WITH parts AS MATERIALIZED (
    FROM _variant_parts(runs_, families_, text_, metrics_, step_)
), parameters AS MATERIALIZED (
    FROM _subject_parameters('parts')
), settings AS (
    SELECT * REPLACE (CASE WHEN count(*) OVER (PARTITION BY family, variant, setting) > 1 THEN subject ELSE setting END
                          AS setting)
    FROM _subject_settings('parameters', parameter_)
), cells AS (
    SELECT family, subject, metric, unit, CASE WHEN parameter_ = 'run' THEN run ELSE settings.variant END AS variant,
           setting, series, x_name, x, max(better) AS better, min(label) AS label,
           min(CASE WHEN parameter_ = 'run' THEN list_position(runs_, run) ELSE written_at END) AS written_at,
           avg(whole) AS whole, _pooled_parts(samples, n, mean, median, stddev) AS own
    FROM parts JOIN settings USING (family, subject)
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9
)
SELECT * EXCLUDE (own), hash(family, metric, unit, setting) AS row_id,
       _side(own, 1, false) AS side,
       coalesce(list_min(own.samples), own.mean, own.median) > 0 AND whole IS NULL AS is_positive
FROM cells;
