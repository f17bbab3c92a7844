"""The GPUs of an nvidia-smi log."""

from warphouse.errors import listed
from warphouse.results import Column, Query
from warphouse.store.session import Session


def energy(run: str) -> Query:
    return Query(
        "SELECT * FROM telemetry_energy WHERE run = $run ORDER BY length(gpu), gpu",
        {"run": run},
        [
            Column("gpu", "GPU"),
            Column("name", optional=True),
            Column("n", "readings"),
            Column("seconds", "covered", "s", optional=True),
            Column("gaps"),
            Column("energy_j", "energy", "J", optional=True),
            Column("mean_w", "mean", "W"),
            Column("peak_w", "peak", "W"),
        ],
    )


def no_energy_notice(session: Session, run: str) -> str | None:
    gpus = session.column(
        """SELECT gpu FROM telemetry WHERE run = $run AND starts_with(metric, 'power.draw') AND value IS NOT NULL
           GROUP BY gpu HAVING count(DISTINCT sampled_at) < 2 ORDER BY length(gpu), gpu""",
        run=run,
    )
    return f"no energy for GPU {listed(gpus)}: that takes two readings with their times" if gpus else None


def readings(run: str) -> Query:
    return Query(
        "SELECT * FROM telemetry_stats WHERE run = $run ORDER BY metric, unit, length(gpu), gpu",
        {"run": run},
        [
            Column("metric"),
            Column("gpu", "GPU"),
            Column("n", "readings"),
            *(Column(name, unit_column="unit") for name in ("mean", "min", "max")),
        ],
    )


def over_time(run: str, metrics: list[str], intervals: int) -> Query:
    """The least and the greatest reading of each interval, at their own times. A line breaks where its stretch changes."""
    sql = f"""
    WITH moments AS (
        SELECT gpu, metric, unit, sampled_at,
               sum(coalesce(after_gap, false)::INT) OVER (PARTITION BY gpu, metric ORDER BY sampled_at) AS stretch
        FROM _telemetry_intervals WHERE run = $run AND list_contains($metrics, metric)
    ), placed AS (
        SELECT gpu, metric, unit, stretch, value, epoch(sampled_at - min(sampled_at) OVER ()) AS elapsed_s
        FROM telemetry JOIN moments USING (gpu, metric, unit, sampled_at) WHERE run = $run AND value IS NOT NULL
    ), extremes AS (
        SELECT gpu, metric, unit, min(stretch)::INT AS stretch, count(*) AS n,
               unnest([min({{'value': value, 'at': elapsed_s}}), max({{'value': value, 'at': elapsed_s}})]) AS reading
        FROM (SELECT *, floor(elapsed_s * {intervals} / (max(elapsed_s) OVER () + 1e-6)) AS bin FROM placed)
        GROUP BY gpu, metric, unit, bin
    )
    SELECT DISTINCT gpu, metric, unit, stretch, reading['at'] AS elapsed_s, reading['value'] AS value, n
    FROM extremes ORDER BY length(gpu), gpu, metric, elapsed_s, value"""
    return Query(sql, {"run": run, "metrics": metrics})
