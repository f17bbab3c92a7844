"""The GPUs of an nvidia-smi log."""

from warphouse.results import Column, Query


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
