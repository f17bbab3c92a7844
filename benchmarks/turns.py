"""How often `measure` is right, where its two commands give consecutive real runs of unchanged code in turn."""

import random
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from measure import print_table
from repeats import ABSENT, REPEATS, connected, slowed, table
from warphouse.settings import MEASURE_ROUNDS


def playing(folder: Path, runs: list[pl.DataFrame]) -> str:
    """A command that gives the next of these runs each time."""
    folder.mkdir(parents=True)
    for number, run in enumerate(runs):
        run.drop("run", "measured_at").write_csv(folder / f"{number:02}.csv")
    return f'set -- {shlex.quote(str(folder))}/*.csv; mv "$1" "$WARPHOUSE_OUT/results.csv"'


def trials(folder: Path, rows: pl.DataFrame, slowdown: float) -> Iterator[tuple[int, int]]:
    """The exit code and the rounds of a trial that starts at each run. After the last run comes the first."""
    runs, subjects, rng = rows.partition_by("run"), sorted(set(rows["subject"])), random.Random(1)
    for start in range(len(runs)):
        turns, subject = (runs[start:] + runs[:start])[: 2 * MEASURE_ROUNDS], rng.choice(subjects)
        own = folder / f"{slowdown}-{start}"
        base = playing(own / "base", turns[::2])
        new = playing(own / "new", [slowed(run, slowdown, subject) for run in turns[1::2]])
        answer = connected(own / "results.duckdb").measure(base, new)
        yield answer.code, max(case["measurements"] for case in answer.cases.records())


def tally(found: list[tuple[int, int]]) -> list[str]:
    codes = Counter(code for code, _ in found)
    mean_rounds = sum(rounds for _, rounds in found) / len(found)
    return [
        str(len(found)),
        *(f"{codes[code]} ({codes[code] / len(found):.0%})" for code in (0, 1, 3)),
        f"{mean_rounds:.1f}",
    ]


def main(folder: Path) -> None:
    if not REPEATS.is_dir():
        print(ABSENT)
        return
    rows, slowdowns = table("shared_cpu.csv.gz"), {"Unchanged": 1, "One case 50% slower": 1.5}
    print_table(
        ("New side", "Trials", "Exit 0", "Exit 1", "Exit 3", "Mean rounds"),
        ([title, *tally(list(trials(folder, rows, slowdown)))] for title, slowdown in slowdowns.items()),
    )
