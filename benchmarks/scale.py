"""Everyday commands among 1,000 runs with 50 million values, against the same among 2 runs."""

import shutil
from pathlib import Path

import inputs
from measure import ROUND, WARPHOUSE, best, once, show


def main(folder: Path) -> None:
    few, many = folder / "few.duckdb", folder / "many.duckdb"
    profiles = [inputs.ncu(folder / f"{seed}.csv", 1000, seed) for seed in range(10)]
    for run in range(1000):
        (folder / "runs" / f"run-{run:03}").mkdir(parents=True)
        (folder / "runs" / f"run-{run:03}" / "ncu.csv").hardlink_to(profiles[run % 10])
    runs = sorted((folder / "runs").iterdir())
    once([WARPHOUSE, "ingest", runs[3], runs[994], "--db", few])
    for start in range(0, 1000, 50):
        once([WARPHOUSE, "ingest", *runs[start : start + 50], "--db", many])
    shutil.rmtree(folder / "runs")
    small = inputs.ncu(folder / "small.csv", 20)
    for what, arguments in {
        "`runs`": ["runs"],
        "`kernels top`": ["kernels", "top", "run-994"],
        "`compare`": ["compare", "run-003", "run-994"],
        "A small `ingest`": ["ingest", small, "--run", ROUND],
    }.items():
        ours, theirs = best(*([WARPHOUSE, *arguments, "--db", path] for path in (many, few)), rounds=5)
        show(f"{what}, 1,000 runs", ours, "2 runs", theirs)
