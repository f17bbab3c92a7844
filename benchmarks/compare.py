"""Comparing 10,000 stored cases, against merely listing the runs."""

from pathlib import Path

import inputs
from measure import WARPHOUSE, best, once, show


def main(folder: Path) -> None:
    database = ["--db", folder / "compare.duckdb"]
    tables = [inputs.table(folder / f"{name}.csv", 10_000, 10, seed) for seed, name in enumerate(("base", "new"))]
    once([WARPHOUSE, "ingest", *tables, *database])
    ours, theirs = best([WARPHOUSE, "compare", "base", "new", *database], [WARPHOUSE, "runs", *database], rounds=7)
    show("`compare`, 10,000 stored cases of 10 samples", ours, "`runs`", theirs)

    nights = ["--db", folder / "nights.duckdb"]
    once(
        [
            WARPHOUSE,
            "ingest",
            inputs.table(folder / "nights.csv", 10_000, 10, runs=range(21)),
            "--label",
            "branch=main",
            *nights,
        ]
    )
    latest = [WARPHOUSE, "compare", "latest", "--base-label", "branch=main", "--last", "20", *nights]
    many, two = best(latest, [WARPHOUSE, "compare", "base", "new", *database], rounds=5)
    show("the same, against 20 earlier runs", many, "against one", two)
