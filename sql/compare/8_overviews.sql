--- One row sums up compare_runs, whose arguments it takes. Each benchmark counts once.
--- matched: How many cases are on both sides.
--- worse: How many got worse.
--- better: How many got better.
--- changed: How many changed in no known direction.
--- undecided: How many could not be judged.
--- removed: How many are in the base alone.
--- added: How many are in the new side alone.
--- same: How many stayed the same.
--- excused: How many of the worse ones the settings excuse.
--- gating: How many have a metric that gates.
--- suspects: How many are undecided, but look much worse.
--- averaged: How many have a ratio and a direction.
--- geometric_mean: How many times worse those got; below 1 is better.
--- detectable: The smallest change that the median case can show, as a fraction.
--- poor_detectable: A round fraction well above that.
--- poorly_seen: How many cases can only show changes over poor_detectable.
CREATE OR REPLACE MACRO compare_summary(
    base_runs, new_runs, margin := {{margin}}, alpha := {{alpha}}, rename := [],
    families := NULL, containing := NULL, metrics := NULL, drift := true, rules := NULL
) AS TABLE
WITH compared AS MATERIALIZED (
    FROM compare_runs(base_runs, new_runs, margin := margin, alpha := alpha, rename := rename, families := families,
                      containing := containing, metrics := metrics, drift := drift, rules := rules)
)
FROM _comparison_summary('compared');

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
    families := NULL, containing := NULL, metrics := NULL, drift := true, rules := NULL
) AS TABLE
WITH compared AS MATERIALIZED (
    FROM _compare_stored(_as_list(base_runs), _as_list(new_runs), drift, margin::DOUBLE, alpha::DOUBLE,
                         _as_list(rename), rules, _as_list(families), containing, _as_list(metrics))
)
FROM _comparison_groups('compared');
