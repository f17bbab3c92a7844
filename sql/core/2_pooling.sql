-- Aggregates that combine summaries by weight. What a part does not give, the whole does not have.

CREATE OR REPLACE MACRO _pooled_mean(n_, mean_) AS
CASE WHEN min(mean_) = max(mean_) THEN min(mean_) ELSE sum(n_ * mean_) / sum(n_) END;

-- The squared deviations of the samples from their own part's mean.
CREATE OR REPLACE MACRO _squares_within(n_, stddev_) AS sum((n_ - 1) * stddev_ * stddev_);

-- The squared deviations of the parts' means from the mean of the whole.
CREATE OR REPLACE MACRO _squares_between(n_, mean_) AS
CASE WHEN min(mean_) = max(mean_) THEN 0
     ELSE greatest(sum(n_ * mean_ * mean_) - pow(sum(n_ * mean_), 2) / sum(n_), 0) END;

CREATE OR REPLACE MACRO _pooled_stddev(n_, mean_, stddev_) AS
CASE WHEN count(*) = 1 THEN min(stddev_)
     WHEN count(stddev_) = count(*)
     THEN sqrt((_squares_within(n_, stddev_) + _squares_between(n_, mean_)) / (sum(n_) - 1)) END;

CREATE OR REPLACE MACRO _pooled_median(median_) AS CASE WHEN count(*) = 1 THEN min(median_) END;
