"""A diff of 500,000 shaders: from files, from stored runs, among many runs, and at ten times the size."""

import sys
from pathlib import Path

import inputs
from measure import REFERENCE, WARPHOUSE, Command, best, once, python, show

BARE = """
import csv
tables = (csv.reader(open(path)) for path in {})
runs = [{{(row[0], row[2], row[6]): [*map(int, row[8:14])] for row in rows if row[0] != 'Database'}} for rows in tables]
print([(key, old, runs[1][key]) for key, old in runs[0].items() if old != runs[1][key]])
"""


def diff(database: Path, base: str | Path = "before", new: str | Path = "after") -> Command:
    return [WARPHOUSE, "shaders", "diff", base, new, "--style", "anv", "--db", database]


def pair(folder: Path, apps: int) -> list[Path]:
    folder.mkdir()
    return [inputs.fossils(folder / f"{name}.csv", apps, changed=name == "after") for name in ("before", "after")]


def main(folder: Path) -> None:
    files, two, twenty, large = (
        pair(folder / "small", 100),
        *(folder / f"{name}.duckdb" for name in ("2", "20", "large")),
    )
    (small_ingest,) = best([WARPHOUSE, "ingest", *files, "--db", two], rounds=1, fresh=two)
    name, baseline = "a bare Python loop", python(BARE.format(list(map(str, files))))
    if REFERENCE.is_dir():
        name, baseline = "anv-report-fossil.py", [sys.executable, REFERENCE / "anv-report-fossil.py", *files]
    theirs, from_files, stored = best(baseline, diff(folder / "none", *files), diff(two))
    show("`shaders diff`, 500,000 shaders from files", from_files, name, theirs)
    show("the same, from stored runs", stored, name, theirs)

    for index in range(20):
        run = {6: "before", 13: "after"}.get(index, f"other-{index}")
        once([WARPHOUSE, "ingest", files[index % 2], "--run", run, "--db", twenty])
    (large_ingest,) = best([WARPHOUSE, "ingest", *pair(folder / "large", 1000), "--db", large], rounds=1, fresh=large)
    stored, among_twenty, tenfold = best(diff(two), diff(twenty), diff(large))
    show("the same, among 20 runs", among_twenty, "among 2", stored)
    show("the same, of 5 million shaders", tenfold, "500,000", stored)
    show("`ingest`, two runs of 5 million shaders", large_ingest, "500,000", small_ingest)
