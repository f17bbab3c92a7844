CREATE OR REPLACE MACRO _chance_of_heads(heads_, tosses_) AS
exp(lgamma(tosses_ + 1) - lgamma(heads_ + 1) - lgamma(tosses_ - heads_ + 1) - tosses_ * ln(2));

-- The rank k for which the kth least and the kth greatest of n samples hold the median with 95% confidence or more:
-- the number of outcomes in the lower 2.5% of n coin tosses. There is none below six samples.
CREATE OR REPLACE VIEW _median_ranks AS
WITH sizes AS (
    SELECT DISTINCT len(samples) AS n FROM _fft_rows
), outcomes AS (
    SELECT n, unnest(range(n // 2)) AS heads FROM sizes
), tails AS (
    SELECT n, sum(_chance_of_heads(heads, n)) OVER (PARTITION BY n ORDER BY heads) AS tail FROM outcomes
)
SELECT n, count(*) AS rank FROM tails WHERE tail <= 0.025 GROUP BY n;

-- Samples are stored in order. A file's median counts only where the run has no samples of that case.
CREATE OR REPLACE VIEW _fft_timings AS
WITH timed AS (
    SELECT run, r.* FROM _files JOIN _fft_rows r USING (file_id) WHERE kind <> 'reported'
    QUALIFY kind = max(kind) OVER (PARTITION BY run, suite, token)
)
SELECT run, file_id, line, suite, token, transform, samples, len(samples) AS n,
       coalesce((samples[(len(samples) + 1) // 2] + samples[len(samples) // 2 + 1]) / 2, value) AS median_s,
       coalesce(samples[rank], low) AS low_s, coalesce(samples[-rank], high) AS high_s,
       caption, figtype, ivariable, scaling
FROM timed LEFT JOIN _median_ranks m ON m.n = len(samples);

--- One row is a transform that a run timed. A field that its token lacks is NULL.
--- suite: The file's title, or else its stem.
--- token: The transform as rocFFT names it.
--- domain: complex or real.
--- direction: forward or inverse.
--- lengths: Its length in each dimension.
--- elements: The product of its lengths.
--- dimension: How many lengths it has.
--- precision: half, single or double.
--- placement: ip (in place) or op (out of place).
--- batch: How many transforms one call does.
--- devices: The distinct pairs of rank and device in its bricks, or else multigpu; at least 1.
--- istride: The input's strides, in elements.
--- itype: The input's layout: CI, CP, R, HI, HP or UN.
--- ostride: The output's strides, in elements.
--- otype: The output's layout.
--- ifield: The bricks of a distributed input, each with the number of its field, from 1.
--- ofield: The bricks of a distributed output.
--- idist: The distance between a batch's inputs, in elements.
--- odist: The distance between its outputs, in elements.
--- ioffset: The input's offsets, in elements.
--- ooffset: The output's offsets, in elements.
--- callbacks: Whether it runs callbacks.
--- scaled: Whether it scales its result.
--- multigpu: How many GPUs the library was asked to spread it over.
--- autoallocation: Whether the library allocated its own work memory.
--- extra: The words at the token's end that are none of these.
--- n: How many samples it has. NULL where the run has only a median.
--- median_s: The median time, s.
--- low_s: The low end of the median's 95% interval, s. NULL below six samples; as reported where there are none.
--- high_s: The high end of that interval, s.
--- gflops: batch × k × N log2 N over the median time, GFLOP/s, where N is elements and k is 5, or 2.5 for real.
--- caption: The file's caption.
--- figtype: The kind of figure that the file asks for.
--- ivariable: The x variable that the file asks for.
--- scaling: The file's kind of scaling over devices.
--- key: run, suite, token
CREATE OR REPLACE VIEW fft_cases AS
SELECT run, suite, token, transform.*, n, median_s, low_s, high_s,
       transform.batch * CASE transform.domain WHEN 'real' THEN 2.5 ELSE 5 END::DOUBLE * transform.elements
           * log2(transform.elements) / median_s / 1e9 AS gflops,
       caption, figtype, ivariable, scaling
FROM _fft_timings;

--- One row is a timed call of a transform.
--- time_s: Its time, s.
CREATE OR REPLACE VIEW fft_samples AS
SELECT run, suite, token, unnest(samples) AS time_s FROM _files JOIN _fft_rows USING (file_id);

CREATE OR REPLACE VIEW _fft_clashes AS
SELECT run, max(file_id) AS file_id, min(file_id) AS earlier_id, concat('the case ', token, ' of ', suite) AS what
FROM _files JOIN _fft_rows USING (file_id)
GROUP BY run, kind, suite, token, base_name, new_name HAVING count(*) > 1;
