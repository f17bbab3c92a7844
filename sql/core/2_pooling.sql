-- Aggregates that combine summaries by weight. What a part does not give, the whole does not have.

CREATE OR REPLACE MACRO _pooled_mean(n_, mean_) AS
CASE WHEN min(mean_) = max(mean_) THEN min(mean_) ELSE sum(n_ * mean_) / sum(n_) END;

CREATE OR REPLACE MACRO _pooled_stddev(n_, mean_, stddev_) AS
CASE WHEN count(*) = 1 THEN min(stddev_)
     WHEN count(stddev_) = count(*) THEN sqrt((
         sum((n_ - 1) * stddev_ * stddev_)
         + CASE WHEN min(mean_) = max(mean_) THEN 0 ELSE greatest(sum(n_ * mean_ * mean_) - pow(sum(n_ * mean_), 2) / sum(n_), 0) END
     ) / (sum(n_) - 1)) END;

CREATE OR REPLACE MACRO _pooled_median(median_) AS CASE WHEN count(*) = 1 THEN min(median_) END;
