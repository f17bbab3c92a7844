"""Everyday commands among 1,000 runs with 50 million values, against the same among 2 runs."""

import shutil
from itertools import count
from pathlib import Path

import inputs
import warphouse
from measure import WARPHOUSE, best, once, show


def main(folder: Path) -> None:
    few, many = folder / "few.duckdb", folder / "many.duckdb"
    profiles = [inputs.ncu(folder / f"{seed}.csv", 1000, seed) for seed in range(10)]
    for run in range(1000):
        (folder / "runs" / f"run-{run:03}").mkdir(parents=True)
        (folder / "runs" / f"run-{run:03}" / "ncu.csv").hardlink_to(profiles[run % 10])
    runs = sorted((folder / "runs").iterdir())
    warphouse.connect(few).ingest(runs[3], runs[994])
    for start in range(0, 1000, 50):
        once([WARPHOUSE, "ingest", *runs[start : start + 50], "--db", many])
    shutil.rmtree(folder / "runs")
    small, turns = inputs.ncu(folder / "small.csv", 20), count()
    for what, arguments in {
        "`runs`": ["runs"],
        "`kernels top`": ["kernels", "top", "run-994"],
        "`compare`": ["compare", "run-003", "run-994"],
        "A small `ingest`": ["ingest", small],
    }.items():
        pairs = []
        for _ in range(5):
            name = ["--run", f"new-{next(turns)}"] * (arguments[0] == "ingest")
            pairs.append(best(*([WARPHOUSE, *arguments, *name, "--db", path] for path in (many, few)), rounds=1))
        ours, theirs = (min(costs, key=lambda cost: cost.seconds) for costs in zip(*pairs, strict=True))
        show(f"{what}, 1,000 runs", ours, "2 runs", theirs)
