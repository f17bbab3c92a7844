"""Ranking the variants among 10,000 stored cases, against comparing as many."""

import random
from pathlib import Path

import inputs
from measure import WARPHOUSE, best, once, show


def sweep(path: Path) -> Path:
    """Four variants at 2,500 settings, with ten samples each."""
    rng = random.Random(5)
    with path.open("w") as file:
        file.write("variant,rows,columns,time [ms]\n")
        for variant, cost in (("naive", 1.3), ("tiled", 1.0), ("fused", 0.9), ("vendor", 0.9)):
            for rows in range(1, 51):
                for columns in list(range(1, 51)) * 10:
                    file.write(f"{variant},{rows},{columns},{rows * columns * cost * rng.gauss(1, 0.01):.4f}\n")
    return path


def main(folder: Path) -> None:
    database = ["--db", folder / "variants.duckdb"]
    tables = [inputs.table(folder / f"{name}.csv", 10_000, 10, seed) for seed, name in enumerate(("base", "new"))]
    once([WARPHOUSE, "ingest", *tables, *database])
    once([WARPHOUSE, "ingest", sweep(folder / "sweep.csv"), "--key", "variant,rows,columns", *database])
    ranking = [WARPHOUSE, "variants", "sweep", "--by", "variant", *database]
    ours, theirs = best(ranking, [WARPHOUSE, "compare", "base", "new", *database], rounds=5)
    show("`variants`, 10,000 stored cases of 10 samples", ours, "`compare` of as many", theirs)
