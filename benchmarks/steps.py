"""How often `history` is right, in seeded series of 200 runs with 3% noise and one threefold outlier."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import warphouse

SERIES, RUNS = 1000, 200
# Gives a series' levels, and the runs at which it truly steps.
Shape = Callable[[np.random.Generator], tuple[np.ndarray, list[int]]]


def stepping(*ratios: float, apart: tuple[int, int] = (20, 60)) -> Shape:
    def shape(rng: np.random.Generator) -> tuple[np.ndarray, list[int]]:
        places = np.cumsum(rng.integers(*apart, len(ratios))).tolist()
        levels = np.ones(RUNS)
        for place, ratio in zip(places, ratios, strict=True):
            levels[place:] *= ratio
        return levels, places

    return shape


def flipping(ratio: float, chance: float) -> Shape:
    return lambda rng: (np.where(np.cumsum(rng.random(RUNS) < chance) % 2, ratio, 1.0), [])


SCENARIOS = {
    "No step": stepping(),
    "One 10% step": stepping(1.1, apart=(10, 190)),
    "One 5% step": stepping(1.05, apart=(10, 190)),
    "Three 10% steps: up, up, down": stepping(1.1, 1.1, 1 / 1.1),
    "10% up, and down again 8 to 20 runs later": stepping(1.1, 1 / 1.1, apart=(8, 21)),
    "Flipping by 50% at random": flipping(1.5, 0.5),
    "Flipping by 50% every 5 runs or so": flipping(1.5, 0.2),
    "Flipping by 10% at random": flipping(1.1, 0.5),
    "Flipping by 10% every 5 runs or so": flipping(1.1, 0.2),
}


def main(folder: Path) -> None:
    print(
        "| Scenario | Steps placed within two runs | Series with another step | With a pending one |\n|---|--:|--:|--:|"
    )
    for seed, (title, shape) in enumerate(SCENARIOS.items()):
        rng = np.random.default_rng(seed)
        levels, truths = zip(*(shape(rng) for _ in range(SERIES)), strict=True)
        times = np.array(levels) * rng.normal(1, 0.03, (SERIES, RUNS))
        times[np.arange(SERIES), rng.integers(RUNS, size=SERIES)] *= 3
        table = {"run": np.tile(np.arange(RUNS), SERIES), "subject": np.repeat(np.arange(SERIES), RUNS)}
        pl.DataFrame({**table, "metric": "time", "value": times.ravel()}).write_csv(folder / "runs.csv")
        steps = warphouse.connect(folder / "none", notify=lambda _: None, settings=False).history(folder / "runs.csv")
        pending = steps.filter(verdict="pending").height / SERIES
        steps = steps.filter(pl.col("verdict") != "pending")
        found: list[list[int]] = [[] for _ in truths]
        for subject, run in steps.select("subject", "run").rows():
            found[int(subject)].append(int(run))
        placed = [
            any(abs(run - place) <= 2 for run in own)
            for own, truth in zip(found, truths, strict=True)
            for place in truth
        ]
        extra = np.mean([len(own) > len(truth) for own, truth in zip(found, truths, strict=True)])
        print(f"| {title} | {f'{np.mean(placed):.1%}' if placed else ''} | {extra:.1%} | {pending:.1%} |", flush=True)
