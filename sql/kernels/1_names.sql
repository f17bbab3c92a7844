CREATE OR REPLACE MACRO _without_return_type(name_) AS
regexp_replace(name_, '^(void |(std::)?enable_if<.*?>::type )', '');

CREATE OR REPLACE MACRO _without_anonymous(name_) AS
regexp_replace(name_, '(^|\W)<unnamed>::|unnamed>::|\(anonymous namespace\)::', '\1', 'g');

-- What stands after the namespaces and before any bracket.
CREATE OR REPLACE MACRO _last_identifier(name_) AS string_split(regexp_extract(name_, '^[^<(\[]*'), '::')[-1];

CREATE OR REPLACE MACRO _kernel_stem(kernel_) AS
coalesce(nullif(trim(_last_identifier(_without_anonymous(_without_return_type(kernel_)))), ''), left(kernel_, 60));

-- The first position at which two lists differ, or NULL.
CREATE OR REPLACE MACRO _first_difference(one_, another_) AS
list_position(list_transform(list_zip(one_, another_), lambda pair_: pair_[1] IS DISTINCT FROM pair_[2]), true);

-- Casts, the numbers of lambdas and the commonest namespaces say nothing about a kernel.
CREATE OR REPLACE MACRO _without_clutter(name_) AS
regexp_replace(_without_anonymous(name_),
               '\([\w: ]+\)(-?\d)|#\d+|\(instance \d+\)|\b(?:at::native|at|std)::', '\1', 'g');

-- The numbers, types and qualified names in a kernel's name.
CREATE OR REPLACE MACRO _name_words(kernel_) AS
regexp_extract_all(_without_clutter(kernel_), '-?\d[\w.]*|(?:unsigned |signed )?(?:long long|\w+(?:::\w+)*)');

-- c10::BFloat16 stays whole, and a longer name loses its namespaces.
CREATE OR REPLACE MACRO _short_word(word_) AS
CASE WHEN len(word_) > 24 THEN string_split(word_, '::')[-1] ELSE word_ END;

CREATE OR REPLACE MACRO _differing_places(one_, another_) AS
list_filter(list_transform(list_zip(one_, another_), lambda pair_, at_: CASE WHEN pair_[1] <> pair_[2] THEN at_ END),
            lambda at_: at_ IS NOT NULL);

-- Namesakes are told apart by the words at which their full names part ways, and by a number if three do not suffice.
-- Those of one pattern differ only in values. One value alone would mislead, so each shows all that vary, if few do.
CREATE OR REPLACE MACRO _derive_kernel_names(runs_) AS TABLE
WITH kernels AS (
    SELECT DISTINCT run, kernel FROM _files JOIN _kernel_shapes USING (file_id) WHERE _among(run, runs_)
), stems AS (
    SELECT run, kernel, _kernel_stem(kernel) AS stem, count(*) OVER (PARTITION BY run, stem) AS namesakes FROM kernels
), worded AS (
    SELECT *, CASE WHEN namesakes > 1 THEN _name_words(kernel) ELSE [] END AS words,
           hash(regexp_replace(array_to_string(words, ' '), ' (-?\d[\w.]*|true\b|false\b)', ' 0', 'g')) AS pattern
    FROM stems
), neighbours AS (
    SELECT *, list(words) OVER nearest AS near,
           first(words) OVER (PARTITION BY run, stem, pattern ORDER BY words) AS first_of_pattern
    FROM worded WINDOW nearest AS (PARTITION BY run, stem ORDER BY words ROWS BETWEEN 64 PRECEDING AND 64 FOLLOWING)
), parted AS (
    SELECT run, kernel, stem, words,
           list_sort(list_distinct(list_transform(near, lambda other_: _first_difference(words, other_)))) AS partings,
           list_distinct(flatten(list(_differing_places(words, first_of_pattern)) OVER alike)) AS varying_values
    FROM neighbours
    WINDOW alike AS (PARTITION BY run, stem, pattern ORDER BY words ROWS BETWEEN 64 PRECEDING AND 64 FOLLOWING)
), placed AS (
    SELECT *, list_sort(list_distinct(partings[-3:] || varying_values)) AS telling,
           CASE WHEN len(telling) <= 4 THEN telling ELSE partings[-3:] END AS places
    FROM parted
), named AS (
    SELECT run, kernel,
           array_to_string(list_transform(list_select(words, places), lambda word_: _short_word(word_)), ', ') AS shown,
           stem || coalesce('<' || nullif(shown, '') || '>', '') AS name
    FROM placed
)
SELECT run, kernel,
       name || CASE WHEN count(*) OVER namesakes > 1 THEN ' #' || row_number() OVER (namesakes ORDER BY kernel)
                    ELSE '' END AS short_name
FROM named WINDOW namesakes AS (PARTITION BY run, name);

CREATE TABLE IF NOT EXISTS _kernel_names AS FROM _derive_kernel_names(NULL) LIMIT 0;
