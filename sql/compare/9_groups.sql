-- Describes changed cases by what they share. rows_ names a table with the columns of compare_runs, and parameters.

CREATE OR REPLACE MACRO _ln_choose(n_, k_) AS lgamma(n_ + 1) - lgamma(k_ + 1) - lgamma(n_ - k_ + 1);

-- A subject that has no parameters besides itself is described by the parts of its name. Their keys start with a /.
CREATE OR REPLACE MACRO _group_parameters(subject_, parameters_) AS
CASE WHEN len(map_keys(parameters_)) > 0 AND map_values(parameters_) <> [subject_] THEN map_entries(parameters_)
     ELSE list_transform(string_split(subject_, '/'),
                         lambda part_, place_: {'key': '/' || place_, 'value': part_}) END;

-- Aggregates cases into whether nearly all of them are hits.
CREATE OR REPLACE MACRO _is_pure(is_hit_, weight_) AS count_if(is_hit_) >= 0.85 * sum(weight_);

-- Chosen values that get the same number make one term: neighbouring numbers, or up to four names.
CREATE OR REPLACE MACRO _term_number(parameter_, place_, chosen_, passed_over_) AS
CASE WHEN parameter_.is_numeric THEN passed_over_ WHEN chosen_ <= 4 THEN 0 ELSE place_ END;

-- The logarithm of how many terms are as simple as one that takes these places among a parameter's values.
CREATE OR REPLACE MACRO _term_choices(parameter_, places_) AS
CASE WHEN NOT parameter_.is_numeric OR len(places_) = 1 THEN _ln_choose(len(parameter_.texts), len(places_))
     WHEN places_[1] = 1 OR places_[-1] = len(parameter_.texts) THEN ln(2 * len(parameter_.texts))
     ELSE _ln_choose(len(parameter_.texts), 2) END;

CREATE OR REPLACE MACRO _parameter_words(parameter_, places_) AS parameter_.name || CASE
    WHEN len(places_) = 1 THEN '=' || parameter_.texts[places_[1]]
    WHEN NOT parameter_.is_numeric THEN ' in ' || array_to_string(list_select(parameter_.texts, places_), ', ')
    WHEN places_[-1] = len(parameter_.texts) THEN ' ≥ ' || parameter_.texts[places_[1]]
    WHEN places_[1] = 1 THEN ' ≤ ' || parameter_.texts[places_[-1]]
    ELSE ' from ' || parameter_.texts[places_[1]] || ' to ' || parameter_.texts[places_[-1]] END;

CREATE OR REPLACE MACRO _name_part_words(parameter_, places_) AS CASE
    WHEN len(places_) = 1 OR NOT parameter_.is_numeric
        THEN '"' || array_to_string(list_select(parameter_.texts, places_), '" or "') || '"'
    WHEN places_[-1] = len(parameter_.texts) THEN parameter_.texts[places_[1]] || ' or more'
    WHEN places_[1] = 1 THEN parameter_.texts[places_[-1]] || ' or less'
    ELSE parameter_.texts[places_[1]] || ' to ' || parameter_.texts[places_[-1]] END || ' in their name';

CREATE OR REPLACE MACRO _term_words(parameter_, places_) AS
CASE WHEN starts_with(parameter_.name, '/') THEN _name_part_words(parameter_, places_)
     ELSE _parameter_words(parameter_, places_) END;

CREATE OR REPLACE MACRO _comparison_groups(rows_) AS TABLE
WITH RECURSIVE primary_cases AS MATERIALIZED (
    SELECT row_number() OVER () AS id, family, subject, metric, verdict, ratio, time_lost_s, parameters,
           verdict IN ('worse', 'better', 'changed') AS has_changed, coalesce(shared, false) AS shared
    FROM query_table(rows_) WHERE is_primary AND verdict NOT IN ('added', 'removed')
), searches AS MATERIALIZED (
    -- Each looks for the cases of one verdict, its hits, among those of one metric.
    SELECT row_number() OVER () AS search, family, metric, verdict AS sought, count(*) AS all_hits
    FROM primary_cases WHERE has_changed AND NOT shared GROUP BY family, metric, verdict HAVING all_hits >= 3
), searched AS MATERIALIZED (
    -- An undecided case may have changed too, so it counts half against a description.
    SELECT search, id, verdict = sought AND NOT shared AS is_hit,
           CASE verdict WHEN 'undecided' THEN 0.5 ELSE 1 END::DOUBLE AS weight,
           _group_parameters(subject, parameters) AS entries
    FROM primary_cases JOIN searches USING (family, metric)
), spelled AS MATERIALIZED (
    SELECT search, id, is_hit, weight, unnest(entries, recursive := true) FROM searched
), known_values AS MATERIALIZED (
    SELECT *, dense_rank() OVER (ORDER BY key) AS number, count(*) OVER own AS value_count,
           bool_and(coalesce(isfinite(TRY_CAST(value AS DOUBLE)), false)) OVER own AS is_numeric,
           row_number() OVER (own ORDER BY TRY_CAST(value AS DOUBLE), value) AS place
    FROM (SELECT DISTINCT search, key, value FROM spelled WHERE value IS NOT NULL)
    WINDOW own AS (PARTITION BY search, key) QUALIFY value_count > 1
), known_parameters AS MATERIALIZED (
    -- Parameter 0 has one value, which every case has. It stands for a term that is left out.
    SELECT search, number, {'name': key, 'is_numeric': is_numeric, 'texts': list(value ORDER BY place)} AS parameter
    FROM known_values GROUP BY search, number, key, is_numeric
    UNION ALL
    SELECT search, 0, {'name': NULL, 'is_numeric': false, 'texts': ['']} FROM searches
), kinds AS (
    SELECT search, number, {'is_numeric': parameter.is_numeric} AS kind FROM known_parameters
), facts AS MATERIALIZED (
    SELECT search, id, is_hit, weight, number, place FROM spelled JOIN known_values USING (search, key, value)
    UNION ALL
    SELECT search, id, is_hit, weight, 0, 1 FROM searched
), promising AS (
    -- A value needs a second term only where it has some hits, and is not pure by itself.
    SELECT search, number, place FROM facts GROUP BY search, number, place
    HAVING number = 0 OR (count_if(is_hit) >= 2 AND NOT _is_pure(is_hit, weight))
), cells AS (
    -- A cell is the cases with one value of a first parameter and one of a second.
    SELECT search, a.number AS first_number, a.place AS first_place, b.number AS second_number, b.place AS second_place,
           count(*) AS matching, _is_pure(a.is_hit, a.weight) AS is_pure
    FROM (FROM facts SEMI JOIN promising USING (search, number, place)) a JOIN facts b USING (search, id)
    WHERE a.number = 0 OR b.number NOT IN (0, a.number) GROUP BY ALL
), pure_cells AS (
    SELECT cells.*, _term_number(kind, second_place, count_if(is_pure) OVER line,
                                 count_if(NOT is_pure) OVER (line ORDER BY second_place)) AS second_term
    FROM cells JOIN kinds ON kinds.search = cells.search AND number = second_number
    WINDOW line AS (PARTITION BY cells.search, first_number, first_place, second_number) QUALIFY is_pure
), strips AS (
    -- Pure cells are joined along the second parameter, and then equal strips along the first.
    SELECT search, first_number, first_place, second_number, list_sort(list(second_place)) AS second_places,
           sum(matching) AS matching
    FROM pure_cells GROUP BY search, first_number, first_place, second_number, second_term
), numbered_strips AS (
    SELECT strips.*, _term_number(kind, first_place, count(*) OVER alike,
                                  first_place - row_number() OVER (alike ORDER BY first_place)) AS first_term
    FROM strips JOIN kinds ON kinds.search = strips.search AND number = first_number
    WINDOW alike AS (PARTITION BY strips.search, first_number, second_number, second_places)
), candidates AS MATERIALIZED (
    SELECT row_number() OVER () AS candidate, search, first_number, list_sort(list(first_place)) AS first_places,
           second_number, second_places, sum(matching)::BIGINT AS matching
    FROM numbered_strips GROUP BY search, first_number, second_number, second_places, first_term
    HAVING sum(matching) >= 3
), candidate_cells AS (
    SELECT candidate, search, first_number, first_place, second_number, unnest(second_places) AS second_place
    FROM (SELECT *, unnest(first_places) AS first_place FROM candidates)
), hit_cells AS (
    SELECT search, id, a.number AS first_number, a.place AS first_place, b.number AS second_number,
           b.place AS second_place
    FROM (FROM facts SEMI JOIN promising USING (search, number, place)) a JOIN facts b USING (search, id)
    WHERE a.is_hit AND b.is_hit
), members AS (
    SELECT candidate, list(id) AS ids, count(*) AS hits
    FROM candidate_cells JOIN hit_cells USING (search, first_number, first_place, second_number, second_place)
    GROUP BY candidate HAVING hits >= 3
), sizes AS (
    SELECT search, count_if(number = 0) AS all_cases, count(DISTINCT number) - 1 AS parameter_count
    FROM facts GROUP BY search
), scored AS (
    -- Surprise is how unlikely so many hits are by chance, less how many such descriptions could have been tried.
    SELECT c.search, ids, matching, (first_number > 0)::INT + (second_number > 0)::INT AS terms,
           _ln_choose(all_cases, matching) - _ln_choose(all_hits, hits)
               - _ln_choose(all_cases - all_hits, matching - hits) - _ln_choose(parameter_count, terms)
               - _term_choices(a.parameter, first_places) - _term_choices(b.parameter, second_places) AS surprise,
           hits = all_hits AND (terms = 0 OR terms = 1 AND len(second_places) = 1) AS says_it_all,
           _term_words(a.parameter, first_places) AS first_words,
           _term_words(b.parameter, second_places) AS second_words,
           CASE terms WHEN 0 THEN 'all cases' WHEN 1 THEN second_words
                ELSE least(first_words, second_words) || ' and ' || greatest(first_words, second_words)
           END AS description
    FROM candidates c JOIN members USING (candidate) JOIN searches USING (search) JOIN sizes USING (search)
    JOIN known_parameters a ON a.search = c.search AND a.number = first_number
    JOIN known_parameters b ON b.search = c.search AND b.number = second_number
), ranked AS MATERIALIZED (
    SELECT *, row_number() OVER (
               ORDER BY says_it_all AND len(ids) = matching DESC, round(surprise, 6) DESC, terms, description
           ) AS rank
    FROM scored WHERE says_it_all OR surprise > ln(20)
), remaining AS (
    -- Each round takes the best candidate of each search, and drops those that share a case with it.
    SELECT 1 AS turn, search, rank, ids FROM ranked
    UNION ALL
    SELECT turn + 1, search, rank, ids
    FROM remaining JOIN (SELECT search, arg_min(ids, rank) AS taken FROM remaining GROUP BY search) USING (search)
    WHERE turn < 20 AND NOT list_has_any(ids, taken)
), grouped AS (
    SELECT rank, description, matching, unnest(ids) AS id
    FROM ranked WHERE rank IN (SELECT min(rank) FROM remaining GROUP BY search, turn)
    UNION ALL
    SELECT 0, 'a shift that all cases share', (SELECT count(*) FROM primary_cases), id
    FROM primary_cases WHERE has_changed AND shared
)
SELECT verdict, description, count(*) AS cases, matching, exp(avg(CASE WHEN ratio > 0 THEN ln(ratio) END)) AS ratio,
       CASE WHEN min(family) = max(family) THEN min(family) END AS family,
       CASE WHEN min(metric) = max(metric) THEN min(metric) END AS metric,
       list_sort(list(subject)) AS subjects, sum(time_lost_s) AS time_lost_s
FROM grouped JOIN primary_cases USING (id) GROUP BY rank, verdict, description, matching HAVING cases >= 3
ORDER BY list_position(['worse', 'better', 'changed'], verdict), cases DESC, description;

--- One row is a set of changed cases that a parameter or two describe. It takes the arguments of compare_runs.
--- verdict: worse, better or changed.
--- description: What the cases share.
--- cases: How many of them have that verdict.
--- matching: How many compared cases fit the description.
--- ratio: The geometric mean of their ratios.
--- family: Their family.
--- metric: Their metric.
--- subjects: Their subjects.
--- time_lost_s: The sum of their time lost, s.
CREATE OR REPLACE MACRO compare_groups(
    base_runs, new_runs, margin := {{margin}}, alpha := {{alpha}}, rename := [],
    families := NULL, containing := NULL, metrics := NULL, drift := true, rules := NULL, step := NULL
) AS TABLE
WITH compared AS MATERIALIZED (
    FROM _compare_stored(base_runs, new_runs, drift, margin, alpha, rename, rules, families, containing, metrics, step)
)
FROM _comparison_groups('compared');
