"""How often the gate is right on real repeated runs. It needs those in ../shared/data/repeats."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import warphouse
from measure import REFERENCE

REPEATS = REFERENCE.parent / "data" / "repeats"


def stored(path: Path, rows: pl.DataFrame, *altered: pl.DataFrame) -> warphouse.Warehouse:
    """Altered runs are on a branch of their own, so that nothing is learned from them."""
    house = warphouse.connect(path, notify=lambda _: None, settings=False)
    for branch, own in (("main", rows), ("altered", pl.concat(altered))):
        own.write_csv(table := path.with_name(f"{path.stem}-{branch}.csv"))
        house.ingest(table, labels={"branch": branch})
    return house


def slowed(rows: pl.DataFrame, run: str, name: str, by: float, subject: str | None = None) -> pl.DataFrame:
    chosen = pl.lit(True) if subject is None else pl.col("subject") == subject
    value = pl.when(chosen).then(pl.col("value") * by).otherwise("value")
    return rows.filter(run=run).with_columns(value=value, run=pl.lit(f"{run} {name}"))


def judged(house: warphouse.Warehouse, base: list[str], run: str) -> tuple[int, set[str]]:
    answer = house.gate(base, run)
    return answer.code, set(answer.frame().filter(verdict="worse")["subject"])


def cuda_jl(folder: Path) -> Iterator[tuple[str, int, int]]:
    rows = pl.read_csv(REPEATS / "cuda_jl.csv.gz", infer_schema_length=None)
    wide = rows.pivot("subject", index="run", values="value").sort("run")
    runs, subjects, values = wide["run"].to_list(), np.array(wide.columns[1:]), wide.drop("run").to_numpy()
    commits, rng = range(20, len(runs) - 5), random.Random(1)
    planted = {}
    for at in commits:
        # The root mean square of the jumps over the 20 runs before, without the largest.
        jumps = np.sort(np.abs(np.diff(np.log(values[at - 20 : at]), axis=0)), axis=0)[:-1]
        is_calm = (np.sqrt(np.mean(jumps**2, axis=0) / 2) < 0.01) & ~np.isnan(values[at])
        planted[at] = str(rng.choice(subjects[is_calm]))
    house = stored(folder / "jl.duckdb", rows, *(slowed(rows, runs[at], "+10%", 1.1, planted[at]) for at in commits))
    count = Counter[str]()
    for at in commits:
        base, before = runs[at - 20 : at], values[at - 5 : at]
        code, worse = judged(house, base, runs[at])
        risen = set(subjects[np.median(values[at + 1 : at + 6], axis=0) > 1.02 * np.median(before, axis=0)])
        steps = set(subjects[values[at : at + 6].min(axis=0) > 1.1 * before.max(axis=0)])
        count.update(false=int(bool(worse) and not worse & risen), undecided=int(code == 3))
        count.update(steps=len(steps), found=len(steps & worse))
        count.update(planted=int(planted[at] in judged(house, base, f"{runs[at]} +10%")[1]))
    yield "CUDA.jl: commits with a false alarm", count["false"], len(commits)
    yield "CUDA.jl: commits that exit 3", count["undecided"], len(commits)
    yield "CUDA.jl: lasting steps found at their first commit", count["found"], count["steps"]
    yield "CUDA.jl: 10% slowdowns found, planted in a case that drifts under 1%", count["planted"], len(commits)


def shared_cpu(folder: Path) -> Iterator[tuple[str, int, int]]:
    rows = pl.read_csv(REPEATS / "shared_cpu.csv.gz", infer_schema_length=None)
    runs, subjects, rng = sorted(set(rows["run"])), sorted(set(rows["subject"])), random.Random(1)
    later = {at: rng.choice(subjects) for at in range(10, len(runs))}
    altered = [
        slowed(rows, runs[at], name, 2, one) for at in later for name, one in (("all", None), ("one", later[at]))
    ]
    house = stored(folder / "cpu.duckdb", rows, *altered)

    def against_ten(suffix: str = "") -> list[tuple[int, set[str]]]:
        return [judged(house, runs[at - 10 : at], runs[at] + suffix) for at in later]

    previous = [judged(house, [runs[at - 1]], runs[at])[0] for at in range(1, len(runs))]
    yield "Shared machine: exit 1 against the run before", previous.count(1), len(previous)
    codes = [code for code, _ in against_ten()]
    yield "Shared machine: exit 1 against the ten before", codes.count(1), len(later)
    yield "Shared machine: exit 3 against the ten before", codes.count(3), len(later)
    yield "Shared machine: doubling every case found", sum(code == 1 for code, _ in against_ten(" all")), len(later)
    found = sum(one in worse for one, (_, worse) in zip(later.values(), against_ten(" one"), strict=True))
    yield "Shared machine: doubling one case found", found, len(later)


def main(folder: Path) -> None:
    if not REPEATS.is_dir():
        print("The real runs in ../shared/data/repeats are absent.")
        return
    print("| On real runs | Count | Share |\n|---|--:|--:|")
    for scoring in (shared_cpu, cuda_jl):
        for what, count, total in scoring(folder):
            print(f"| {what} | {count} of {total} | {count / total:.1%} |", flush=True)
