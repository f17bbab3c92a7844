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
