"""How well `history` places the steps of real histories, and how long it takes on a long one."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

import inputs
from measure import WARPHOUSE, best, once, print_table, show
from repeats import ABSENT, REPEATS, connected, share, table

SIDE, FEWEST_RUNS, SHUFFLES = 10, 30, 5


def series_of(*names: str) -> list[np.ndarray]:
    """Each case's medians, in the order of its runs."""
    case = ("subject", "metric", "unit")
    medians = (table(name).group_by("run", *case).agg(pl.median("value"), pl.min("measured_at")) for name in names)
    grouped = (rows.sort(*case, "measured_at", "run").partition_by(*case) for rows in medians)
    return [own["value"].to_numpy() for cases in grouped for own in cases if own.height >= FEWEST_RUNS]


def clear_steps(values: np.ndarray) -> np.ndarray:
    windows = sliding_window_view(np.log(values), 2 * SIDE)
    before, after = (np.median(half, axis=1, keepdims=True) for half in np.hsplit(windows, 2))
    sides = np.sign(windows - (before + after) / 2) * np.sign(after - before)
    stay, follow = sides[:, :SIDE] < 0, sides[:, SIDE:] > 0
    are_parted = (stay.sum(1) >= SIDE - 1) & (follow.sum(1) >= SIDE - 1) & stay[:, -1] & follow[:, 0]
    return SIDE + np.flatnonzero(are_parted & (np.abs(after - before).ravel() > np.log(1.1)))


def found_steps(series: list[np.ndarray], folder: Path) -> pl.DataFrame:
    parts = (
        pl.DataFrame({"run": np.arange(len(values)), "subject": number, "metric": "time", "value": values})
        for number, values in enumerate(series)
    )
    pl.concat(parts).sort("run").write_csv(folder / "series.csv")
    steps = connected(folder / "none").history(folder / "series.csv")
    return steps.select(pl.col("subject", "run").cast(int), is_pending=pl.col("verdict") == "pending")


def scores(series: list[np.ndarray], folder: Path) -> list[str]:
    found, distances = found_steps(series, folder).filter(is_pending=False), []
    for number, values in enumerate(series):
        own = found.filter(subject=number)["run"].to_numpy()
        distances += [np.abs(own - place).min(initial=len(values)) for place in clear_steps(values)]
    rng = np.random.default_rng(1)
    shuffled = [rng.permutation(values) for values in series * SHUFFLES]
    false = found_steps(shuffled, folder)
    return [
        *(share(sum(distance <= most for distance in distances), len(distances)) for most in (0, 2)),
        *(share(false.filter(is_pending=pending)["subject"].n_unique(), len(shuffled)) for pending in (False, True)),
    ]


def main(folder: Path) -> None:
    database = ["--db", folder / "long.duckdb"]
    once([WARPHOUSE, "ingest", inputs.table(folder / "long.csv", 500, 1, runs=range(1000)), *database])
    ours, theirs = best([WARPHOUSE, "history", *database], [WARPHOUSE, "runs", *database])
    show("`history`, 1,000 runs of 500 cases", ours, "`runs`", theirs)
    if not REPEATS.is_dir():
        print(ABSENT)
        return
    projects = sorted(f"projects/{path.name}" for path in (REPEATS / "projects").glob("*.csv.gz"))
    histories = {"Ten histories": series_of(*projects), "CUDA.jl": series_of("cuda_jl.csv.gz")}
    print()
    print_table(
        ("Series", "Clear steps at the right run", "Within two runs", "Shuffled: a step", "Shuffled: a pending one"),
        ([title, *scores(series, folder)] for title, series in histories.items()),
    )
