-- What a stored unit and a metric's name say. Readers convert times, bytes, hertz, watts and joules. The units that
-- count things are converted here, so that runs of every format version match.

-- Each spelling of a unit that counts things, in lower case, with its base unit and how many of that it is.
CREATE OR REPLACE VIEW _counting_units AS
WITH prefixes (prefix, scale) AS (VALUES
    ('', 1::DOUBLE), ('k', 1e3), ('m', 1e6), ('g', 1e9), ('t', 1e12), ('p', 1e15)
), things (thing, words, rates) AS (VALUES
    ('FLOP', ['flop'], ['flops', 'flops/s']),
    ('op', ['op', 'operation', 'operations'], ['ops/s']),
    ('item', ['item', 'items', 'elem', 'elems', 'element', 'elements'], []),
    ('token', ['tok', 'toks', 'token', 'tokens'], []),
    ('frame', ['frame', 'frames'], ['fps']),
    ('sample', ['sample', 'samples'], []),
    ('image', ['img', 'imgs', 'image', 'images'], []),
    ('request', ['req', 'reqs', 'request', 'requests'], ['rps']),
    ('query', ['query', 'queries'], ['qps']),
    ('iteration', ['it', 'iter', 'iters', 'iteration', 'iterations'], []),
    ('bit', ['bit', 'bits'], [])
), spellings AS (
    SELECT thing || '/s' AS base, unnest(list_transform(words, lambda word_: word_ || '/s') || rates) AS spelling
    FROM things
    UNION ALL VALUES ('FLOP', 'flop')
)
SELECT prefix || spelling AS spelling, base, scale FROM prefixes, spellings
UNION ALL
-- TOPS is a rate, while ops alone may be a count.
SELECT prefix || 'ops', 'op/s', scale FROM prefixes WHERE prefix <> '';

CREATE OR REPLACE MACRO _unit_spelling(unit_) AS
replace(regexp_replace(lower(unit_), ' per (s|sec|second)$', '/s'), ' ', '');

-- peakMemory_MB has the words "peak memory mb", and GB/s "gb per s".
CREATE OR REPLACE MACRO _words(name_) AS
lower(regexp_replace(replace(regexp_replace(name_, '([a-z]{2})([A-Z])', '\1 \2', 'g'), '/', ' per '),
                     '[^\pL\d]+', ' ', 'g'));

CREATE OR REPLACE MACRO _has_word(words_, any_) AS regexp_matches(words_, '(^| )(' || any_ || ')( |$)');

-- The direction that words imply. A setting, a spread, or a count such as flops or size has none.
CREATE OR REPLACE MACRO _implied_direction(words_) AS CASE
    WHEN _has_word(words_, 'theoretical|limit|budget|capacity|target|free|available|saved|version|id|index|stamp'
                           || '|start|end|time steps?|freq|frequency|mem(ory)? (clock|size|total)|total mem(ory)?'
                           || '|width|util|utili[sz]ation|efficiency|ratio|speedup|pct|percent|inv|inverse|reciprocal'
                           || '|std|stdev|stddev|variance|cv|noise|err|errors?|miss(es)?|faults?|per cycle') THEN NULL
    WHEN _has_word(words_, 'per (s|sec|second)|throughput|bandwidth|bw|[fqrt]ps|iops|[kmgt]i?bps|[kmgtp](fl)?ops')
    THEN CASE WHEN NOT _has_word(words_, '(m|de)?alloc\w*|total [kmgtp]flops|[kmgtp]flops per [^s]\w*|count')
              THEN 'higher' END
    WHEN _has_word(words_, 'latency|(run|wall|cpu|gpu)?time|duration|elapsed|seconds|secs?|[mnuµ]s(ec)?'
                           || '|m?alloc(s|ations?|ated)?|mem|memory|v?ram|(max)?rss|heap|bytes used') THEN 'lower'
    END;

-- One row is a metric in a stored unit, with its base unit and the direction that the two imply.
-- A name gives no unit, as a counter named GFLOPS may hold any multiple of them.
CREATE OR REPLACE MACRO _stored_measures(runs_, family_) AS TABLE
WITH measures AS (
    SELECT DISTINCT metric, unit FROM _files JOIN _cases USING (file_id) WHERE family = family_ AND _among(run, runs_)
), worded AS (
    SELECT metric, unit, coalesce(base, unit) AS base_unit, coalesce(scale, 1) AS scale,
           _words(unit) AS unit_words, _words(metric) AS metric_words
    FROM measures LEFT JOIN _counting_units ON spelling = _unit_spelling(unit)
)
SELECT metric, unit, base_unit, scale,
       CASE WHEN ends_with(base_unit, '/s') OR metric = 'FLOPS' THEN 'higher'
            WHEN regexp_matches(unit, '^(byte|cycles?)(/(op|iter|call|item|elem|token)\w*)?$') THEN 'lower'
            WHEN unit <> '%' THEN coalesce(_implied_direction(unit_words), _implied_direction(metric_words))
       END AS implied
FROM worded;
