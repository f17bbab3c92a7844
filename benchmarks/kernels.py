"""A million Nsight Compute rows to statistics, and ten million into a warehouse."""

import sys
from pathlib import Path

import inputs
from measure import REFERENCE, WARPHOUSE, best, python, show

BARE = """
import duckdb
duckdb.sql('''SELECT "Kernel Name", "Metric Name", avg(v), min(v), max(v), stddev(v), median(v)
              FROM (SELECT *, replace("Metric Value", ',', '')::DOUBLE AS v FROM read_csv('{}', skip = 1, all_varchar = true))
              GROUP BY ALL''').fetchall()
"""


def main(folder: Path) -> None:
    profile, database = inputs.ncu(folder / "ncu.csv", 20_000), folder / "kernels.duckdb"
    baselines = {"a bare DuckDB query": python(BARE.format(profile))}
    if REFERENCE.is_dir():
        baselines["analyze_ncu.py"] = [sys.executable, REFERENCE / "analyze_ncu.py", profile]
    stats = [WARPHOUSE, "kernels", "stats", profile, "--format", "csv", "--db", database]
    ours, *theirs = best(stats, *baselines.values(), rounds=10)
    for name, cost in zip(baselines, theirs, strict=True):
        show("`kernels stats`, 1 million rows", ours, name, cost)

    commands = (
        [WARPHOUSE, "ingest", path, "--db", database] for path in (profile, inputs.ncu(folder / "large.csv", 200_000))
    )
    small, large = best(*commands, rounds=2, fresh=database)
    show("`ingest`, 10 million rows", large, "1 million rows", small)
