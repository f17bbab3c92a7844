"""How often the gate is right on real histories. It needs those in ../shared/data/repeats."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import warphouse
from measure import REFERENCE, print_table

REPEATS = REFERENCE.parent / "data" / "repeats"
ABSENT = "The real runs in ../shared/data/repeats are absent."


def connected(path: Path) -> warphouse.Warehouse:
    return warphouse.connect(path, notify=lambda _: None, settings=False)


def table(name: str) -> pl.DataFrame:
    return pl.read_csv(REPEATS / name, infer_schema_length=None)


def projects(path: Path) -> warphouse.Warehouse:
    """Each project is a machine."""
    house = connected(path)
    for file in sorted((REPEATS / "projects").glob("*.csv.gz")):
        name = file.name.removesuffix(".csv.gz")
        house.ingest(
            table(f"projects/{file.name}").with_columns(run=name + "/" + pl.col("run")), labels={"machine": name}
        )
    return house


def share(count: float, total: float) -> str:
    return f"{count:,} of {total:,} ({count / total:.1%})"


def scores(runs: pl.DataFrame) -> dict[str, str]:
    """From the rows of a backtest."""
    sums = runs.select(pl.exclude(pl.String).sum()).row(0, named=True)
    return {
        "Commits with a false alarm": share(sums["false_alarm"], len(runs)),
        "Lasting steps found at their first commit": share(sums["steps_found"], sums["steps"]),
        "Of those over 50%": share(sums["large_steps_found"], sums["large_steps"]),
        "Commits that exit 3, and lack no case": share(len(runs.filter(gate=3, lacks_cases=False)), len(runs)),
        "Commits measured again": share(sums["remeasured"], len(runs)),
    }


def slowed(rows: pl.DataFrame, by: float, subject: str | None = None) -> pl.DataFrame:
    chosen = pl.lit(True) if subject is None else pl.col("subject") == subject
    return rows.with_columns(value=pl.when(chosen).then(pl.col("value") * by).otherwise("value"))


def with_altered(path: Path, rows: pl.DataFrame, altered: dict[str, pl.DataFrame]) -> warphouse.Warehouse:
    """Altered runs are on a branch of their own, so that nothing is learned from them, and no backtest judges them."""
    house = connected(path)
    house.ingest(rows, labels={"branch": "main"})
    for name, own in altered.items():
        house.ingest(own.with_columns(run=pl.col("run") + f" {name}"), labels={"branch": name})
    return house


def is_found(house: warphouse.Warehouse, base: list[str], run: str, subject: str) -> bool:
    return subject in house.compare(base, run).filter(verdict="worse")["subject"]


def cuda_jl(folder: Path) -> Iterator[tuple[str, str]]:
    rows = table("cuda_jl.csv.gz")
    wide = rows.pivot("subject", index="run", values="value").sort("run")
    runs, subjects, values = wide["run"].to_list(), np.array(wide.columns[1:]), wide.drop("run").to_numpy()
    rng, planted = random.Random(1), {}
    for at in range(20, len(runs) - 5):
        # The root mean square of the jumps over the 20 runs before, without the largest.
        jumps = np.sort(np.abs(np.diff(np.log(values[at - 20 : at]), axis=0)), axis=0)[:-1]
        is_calm = (np.sqrt(np.mean(jumps**2, axis=0) / 2) < 0.01) & ~np.isnan(values[at])
        planted[at] = str(rng.choice(subjects[is_calm]))
    altered = pl.concat(slowed(rows.filter(run=runs[at]), 1.1, subject) for at, subject in planted.items())
    house = with_altered(folder / "planted.duckdb", rows, {"slower": altered})
    found = sum(is_found(house, runs[at - 20 : at], f"{runs[at]} slower", subject) for at, subject in planted.items())
    yield "CUDA.jl: 10% slowdowns found, planted in a case that drifts under 1%", share(found, len(planted))


def shared_cpu(folder: Path) -> Iterator[tuple[str, str]]:
    rows = table("shared_cpu.csv.gz")
    runs, subjects, rng = sorted(set(rows["run"])), sorted(set(rows["subject"])), random.Random(1)
    later = {at: rng.choice(subjects) for at in range(10, len(runs))}
    one_doubled = pl.concat(slowed(rows.filter(run=runs[at]), 2, subject) for at, subject in later.items())
    house = with_altered(folder / "cpu.duckdb", rows, {"all": slowed(rows, 2), "one": one_doubled})

    def against(last: int, suffix: str = "") -> list[int]:
        return [house.gate(runs[at - last : at], runs[at] + suffix).code for at in range(last, len(runs))]

    yield "Shared machine: exit 1 against the run before", share(against(1).count(1), len(runs) - 1)
    codes = against(10)
    yield "Shared machine: exit 1 against the ten before", share(codes.count(1), len(later))
    yield "Shared machine: exit 3 against the ten before", share(codes.count(3), len(later))
    confirmed = house.backtest(labels={"branch": "main"}, last=10, confirm=True)["gate"]
    yield "Shared machine: exit 1 against the ten before, measured again", share((confirmed == 1).sum(), len(confirmed))
    yield "Shared machine: doubling every case found", share(against(10, " all").count(1), len(later))
    found = sum(is_found(house, runs[at - 10 : at], f"{runs[at]} one", subject) for at, subject in later.items())
    yield "Shared machine: doubling one case found", share(found, len(later))


def main(folder: Path) -> None:
    if not REPEATS.is_dir():
        print(ABSENT)
        return
    cuda = connected(folder / "cuda.duckdb")
    cuda.ingest(REPEATS / "cuda_jl.csv.gz")
    for title, house in (("Ten histories", projects(folder / "projects.duckdb")), ("CUDA.jl", cuda)):
        once, again = (scores(house.backtest(confirm=confirm)) for confirm in (False, True))
        rows = ((what, once[what], again[what]) for what in once)
        print_table((title, "Measured once", "Doubts measured again"), rows)
    print_table(("Unchanged code, and planted slowdowns", "Runs"), [*shared_cpu(folder), *cuda_jl(folder)])
