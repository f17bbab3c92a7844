"""The report on a million stored Nsight Compute rows with a pair of 500,000 shaders."""

import sys
from pathlib import Path

import inputs
from measure import REFERENCE, WARPHOUSE, best, once, show


def main(folder: Path) -> None:
    database, page = ["--db", folder / "report.duckdb"], folder / "report.html"
    profile = inputs.ncu(folder / "ncu.csv", 20_000)
    before, after = (inputs.fossils(folder / f"{changed}.csv", 100, changed=changed) for changed in (False, True))
    once([WARPHOUSE, "ingest", before, "--run", "before", *database])
    once([WARPHOUSE, "ingest", after, profile, "--run", "after", *database])
    baselines = {"`kernels stats` on the file": [WARPHOUSE, "kernels", "stats", profile, "--format", "csv", *database]}
    if REFERENCE.is_dir():
        baselines["analyze_ncu.py"] = [sys.executable, REFERENCE / "analyze_ncu.py", profile]
    ours, *theirs = best(
        report := [WARPHOUSE, "report", "--base", "before", "-o", page, *database], *baselines.values()
    )
    once(report)
    for name, cost in zip(baselines, theirs, strict=True):
        show(f"`report`, {page.stat().st_size / 1e6:.1f} MB", ours, name, cost)
