-- Cases match by suite and token. Where each run has a single suite, its name does not matter.
CREATE OR REPLACE VIEW _fft_pairs AS
WITH cases AS NOT MATERIALIZED (
    SELECT *, min(suite) OVER own = max(suite) OVER own AS lone FROM _fft_timings WINDOW own AS (PARTITION BY run)
)
SELECT b.run AS base_run, n.run AS new_run, n.* EXCLUDE (run, samples, n, median_s, low_s, high_s),
       b.n AS base_n, n.n AS new_n, b.median_s AS base_s, n.median_s AS new_s, b.median_s / n.median_s AS speedup,
       b.low_s / n.high_s AS low, b.high_s / n.low_s AS high, b.samples AS base_samples, n.samples AS new_samples
FROM cases b JOIN cases n USING (token) WHERE b.run <> n.run AND (b.suite = n.suite OR (b.lone AND n.lone));

-- Mann and Whitney's test, by the normal approximation with the corrections for ties and continuity.
CREATE OR REPLACE VIEW _fft_tests AS
WITH both_sides AS (
    SELECT base_run, new_run, file_id, line, base_n,
           unnest(base_samples || new_samples) AS time, unnest(range(base_n + new_n)) AS turn
    FROM _fft_pairs WHERE base_n > 0 AND new_n > 0
), times AS (
    SELECT base_run, new_run, file_id, line, time, count(*) AS tied, count(*) FILTER (turn < base_n) AS in_base
    FROM both_sides GROUP BY ALL
), ranked AS (
    -- Equal times share the mean of their ranks.
    SELECT *, (sum(tied) OVER so_far)::DOUBLE - (tied - 1) / 2 AS rank
    FROM times WINDOW so_far AS (PARTITION BY base_run, new_run, file_id, line ORDER BY time ROWS UNBOUNDED PRECEDING)
), sums AS (
    -- m of the n samples are the base run's.
    SELECT base_run, new_run, file_id, line, sum(in_base)::DOUBLE AS m, sum(tied)::DOUBLE AS n,
           sum(in_base * rank) AS ranks, sum(tied * tied * tied - tied)::DOUBLE AS ties
    FROM ranked GROUP BY ALL
), statistics AS (
    SELECT base_run, new_run, file_id, line, abs(ranks - m * (n + 1) / 2) AS distance,
           m * (n - m) / 12 * (n + 1 - ties / (n * (n - 1))) AS variance
    FROM sums
)
SELECT base_run, new_run, file_id, line,
       CASE WHEN variance > 0 THEN least(1, 2 * normal_cdf((0.5 - distance) / sqrt(variance))) ELSE 1 END AS p
FROM statistics;

--- One row is a transform that two runs timed.
--- speedup: The base median over the new median; above 1 is faster.
--- low: The base interval's low end over the new one's high end.
--- high: The base interval's high end over the new one's low end.
--- p: The two-sided p-value of the Mann-Whitney test. NULL unless both runs have samples.
--- verdict: faster or slower where low to high excludes 1; else NULL.
--- base_s: The base median, s.
--- new_s: The new median, s.
--- key: base_run, new_run, suite, token
CREATE OR REPLACE VIEW fft_speedups AS
SELECT base_run, new_run, suite, token, speedup, low, high, p,
       CASE WHEN low > 1 THEN 'faster' WHEN high < 1 THEN 'slower' END AS verdict,
       base_s, new_s, transform.*, caption, figtype, ivariable, scaling
FROM _fft_pairs LEFT JOIN _fft_tests USING (base_run, new_run, file_id, line);

--- One row is a suite that two runs timed, over those of its transforms that pass the filters. suites is a list of
--- names; of_precision, of_placement and of_dimension are values as in fft_cases. NULL lets every transform pass.
--- cases: How many of its transforms both have.
--- geometric_mean: The geometric mean of their speed-ups.
--- faster: How many are faster, by their bounds.
--- slower: How many are slower, by their bounds.
CREATE OR REPLACE MACRO fft_filtered_suite_speedups(
    suites := NULL, of_precision := NULL, of_placement := NULL, of_dimension := NULL
) AS TABLE
SELECT base_run, new_run, suite, count(*) AS cases, geomean(speedup) AS geometric_mean,
       count(*) FILTER (low > 1) AS faster, count(*) FILTER (high < 1) AS slower
FROM _fft_pairs
WHERE _among(suite, suites::VARCHAR[])
  AND (of_precision IS NULL OR transform.precision = of_precision)
  AND (of_placement IS NULL OR transform.placement = of_placement)
  AND (of_dimension IS NULL OR transform.dimension = of_dimension)
GROUP BY ALL;

--- One row is a suite that two runs timed.
--- key: base_run, new_run, suite
CREATE OR REPLACE VIEW fft_suite_speedups AS FROM fft_filtered_suite_speedups();

--- One row is a speed-up as rocFFT reported it in a .sdat file.
--- base_name: The build compared against, from the file's name.
--- new_name: The build being judged, from the file's name.
--- speedup: The reported speed-up.
--- low: Its reported low bound, which comes from the spread of single samples.
--- high: Its reported high bound.
--- p: Its reported p-value.
--- key: run, base_name, new_name, suite, token
CREATE OR REPLACE VIEW fft_reported_speedups AS
SELECT run, base_name, new_name, suite, token, value AS speedup, low, high, p,
       transform.*, caption, figtype, ivariable, scaling
FROM _files JOIN _fft_rows USING (file_id) WHERE kind = 'reported';
