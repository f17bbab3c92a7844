"""Merging the latest runs of a long export against those of a short one, in a directory and in a bucket."""

import os
import sys
from pathlib import Path

import inputs
from measure import WARPHOUSE, best, once, show

sys.path.append(str(Path(__file__).resolve().parents[1] / "tools"))
import s3

SIZES = (2000, 200)


def timed(folder: Path, store: str, where: str) -> None:
    for runs in SIZES:
        once([WARPHOUSE, "export", f"{store}/{runs}", "--db", folder / f"{runs}.duckdb"])
    latest = ["--label", "branch=main", "--last", "20", "--db", fresh := folder / "merged.duckdb"]
    many, few = best(*([WARPHOUSE, "merge", f"{store}/{runs}", *latest] for runs in SIZES), rounds=5, fresh=fresh)
    show(f"`merge` of the last 20 of 2,000 runs, {where}", many, "of 200", few)


def main(folder: Path) -> None:
    for runs in SIZES:
        table = inputs.table(folder / f"{runs}.csv", 50, 5, runs=range(runs))
        once([WARPHOUSE, "ingest", table, "--label", "branch=main", "--db", folder / f"{runs}.duckdb"])
    timed(folder, str(folder), "in a directory")
    if not s3.WEED.exists():
        print("A bucket is timed once `make .tools/conda` has installed its server.")
        return
    (folder / "server").mkdir()
    with s3.serving(folder / "server") as server:
        os.environ.update(server.variables)
        timed(folder, f"s3://{s3.BUCKET}", "in a bucket on loopback")
