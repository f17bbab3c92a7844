-- The changes that are worth making.

-- One row is a kind and part of savings_, with the place in the code that has most of its savings.
CREATE OR REPLACE MACRO _advised_places(savings_, run_, step_) AS TABLE
WITH placed AS (
    SELECT kind, part, annotation, module, source_line, fsum(weight * saved_ns) AS saved_ns
    FROM _with_annotations(savings_, [run_], step_)
    LEFT JOIN _places(savings_, [run_]) USING (file_id, process, thread, at_ns) GROUP BY ALL
)
SELECT kind, part, annotation, module, source_line, saved_ns / sum(saved_ns) OVER own AS place_share FROM placed
WINDOW own AS (PARTITION BY kind, part)
QUALIFY row_number() OVER (own ORDER BY round(saved_ns) DESC, annotation, module, source_line) = 1;

CREATE OR REPLACE MACRO _timeline_advice(run_, step_) AS TABLE
WITH steps AS MATERIALIZED (FROM _advised_steps(run_, step_)),
     pieces AS MATERIALIZED (FROM _examined_pieces('steps')),
     waits AS MATERIALIZED (FROM _host_waits(run_)),
     stalls AS MATERIALIZED (FROM _stalls('steps', 'waits', run_, step_)),
     host_savings AS MATERIALIZED (FROM _host_savings('steps', 'pieces', 'stalls', run_, step_)),
     activities AS MATERIALIZED (FROM _advised_activities('pieces', run_, step_)),
     work AS MATERIALIZED (FROM _advised_work('activities', run_, step_)),
     gpu_savings AS MATERIALIZED (FROM _gpu_savings('work', 'activities', run_)),
     slack AS (FROM _slack('work', 'stalls', 'waits')),
     headroom AS (FROM _host_headroom('steps', 'work', 'waits', run_, step_)),
     totals AS (
    SELECT min(gpu) AS gpu, count(*) AS steps, sum(to_ns - from_ns) AS total_ns, sum(doubt_ns) AS doubt_ns FROM steps
), gains AS (
    SELECT kind, part, fsum(weight * saved_ns) AS gain_ns FROM host_savings GROUP BY kind, part
    UNION ALL
    FROM _gpu_gains('gpu_savings', 'slack', 'headroom')
), worthwhile AS (
    FROM gains, totals WHERE gain_ns >= greatest(0.02 * total_ns, doubt_ns)
), savings AS MATERIALIZED (
    SELECT *, saved_ns AS cost_ns FROM host_savings UNION ALL BY NAME FROM gpu_savings
), details AS (
    SELECT kind, part, detail, fsum(weight * saved_ns) AS saved_ns FROM savings GROUP BY kind, part, detail
), largest_details AS (
    SELECT kind, part, max({'saved_ns': round(saved_ns), 'detail': detail}) AS largest, fsum(saved_ns) AS saved_ns
    FROM details GROUP BY kind, part
), occasions AS (
    -- A gap has a row for each call that the host was in.
    SELECT kind, part, file_id, place, weight, fsum(cost_ns) AS cost_ns
    FROM savings GROUP BY kind, part, file_id, place, weight, thread, id, at_ns
), evidence AS (
    SELECT kind, part, fsum(weight * cost_ns) AS cost_ns, fsum(weight) AS times,
           CASE WHEN max(weight) = 1 THEN count(DISTINCT (file_id, place)) END AS steps_affected
    FROM occasions GROUP BY kind, part
)
SELECT row_number() OVER (ORDER BY round(gain_ns) DESC, kind, part) AS position, kind, part,
       gain_ns / steps / 1e9 AS gain_s, gain_ns / total_ns AS share, cost_ns / steps / 1e9 AS cost_s,
       saved_ns / steps / 1e9 AS unbounded_s, times / steps AS times, largest.detail AS detail,
       CASE WHEN detail IS NOT NULL THEN least(largest.saved_ns / saved_ns, 1) END AS detail_share,
       module, source_line, annotation, place_share, gpu, steps, steps_affected
FROM worthwhile JOIN evidence USING (kind, part) JOIN largest_details USING (kind, part)
JOIN _advised_places('savings', run_, step_) USING (kind, part) ORDER BY position;

--- One row is a change that would shorten a run's mean step by 2% or more, the most valuable first. No time is in two
--- rows, and none is within what damage puts in doubt. step is as --step.
--- position: Its place in that order, from 1.
--- kind: host work, launching, synchronisation, unfused attention, alignment, fusion, precision, copies or
---   communication.
--- part: What to change: the host's range, the call that waits, the odd size, the copy or collective, or the like.
--- gain_s: What one step would lose, s.
--- share: gain_s as a share of the step.
--- cost_s: The time that the part takes in one step, as far as it is exposed, s.
--- unbounded_s: What one step would lose if the host were no limit, s.
--- times: How many gaps, waits, calls or transfers it has in one step.
--- detail: The operator with its shapes that has most of the gain, or for host work the innermost call that has.
--- detail_share: The share of the gain that this has.
--- module: With the next two columns, the place in the code that has most of the gain. They are as in gpu_activities.
--- place_share: The share of the gain that this place has.
--- gpu: The GPU whose steps these are: that which communicates least, as the others wait for it.
--- steps: How many steps that is. Those with a flaw are left out.
--- steps_affected: In how many of them the part occurs. NULL where the figures come from a sample of a long trace.
CREATE OR REPLACE MACRO timeline_advice(of_run, step := NULL) AS TABLE FROM _timeline_advice(of_run, _asked_step(step));
