"""How often the gate is right, in seeded simulations of 2,000 cases with 1% noise and 0.5% drift between runs."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from warphouse.api import Warehouse

CASES = 2000


@dataclass(frozen=True)
class Scenario:
    title: str
    samples: int = 10
    slower: int = 0
    by: float = 1.1
    trials: int = 40
    drift: float = 0.005
    shared_drift: float = 0
    outlier: bool = False
    heavy_tails: bool = False

    def run(self, rng: np.random.Generator, name: str, is_new: bool) -> pl.DataFrame:
        shape = (CASES, self.samples)
        noise = rng.standard_t(2, shape) if self.heavy_tails else rng.standard_normal(shape)
        drift = rng.normal(0, self.drift, (CASES, 1)) + rng.normal(0, self.shared_drift)
        times = np.exp(0.01 * noise + drift)
        times[: self.slower * is_new] *= self.by
        times[:, 0] *= 3 if self.outlier else 1
        subjects = np.repeat(np.arange(CASES), self.samples)
        return pl.DataFrame({"run": name, "subject": subjects, "metric": "time [s]", "value": times.ravel()})


SCENARIOS = (
    Scenario("Unchanged, 10 samples", trials=200),
    Scenario("Unchanged, 10 samples, warm-up outlier", outlier=True),
    Scenario("20 cases 10% slower, 5 samples", 5, slower=20),
    Scenario("20 cases 10% slower, 10 samples, warm-up outlier", slower=20, outlier=True),
    *(Scenario(f"One case 20% slower, {samples} samples", samples, slower=1, by=1.2) for samples in (3, 5, 10)),
    *(Scenario(f"Unchanged, {drift:.2%} drift", drift=drift) for drift in (0.0075, 0.01)),
    *(Scenario(f"Unchanged, {drift:.1%} more drift shared by all", shared_drift=drift) for drift in (0.005, 0.01)),
    Scenario("Unchanged, heavy tails (t, 2 degrees)", heavy_tails=True),
    Scenario("20 cases 10% slower, heavy tails", slower=20, heavy_tails=True),
)


def main(folder: Path) -> None:
    print("| Scenario | Comparisons | Exit 0 | Exit 1 | Exit 3 | Slowdowns found |\n|---|--:|--:|--:|--:|--:|")
    for seed, scenario in enumerate(SCENARIOS):
        rng, warehouse = np.random.default_rng(seed), Warehouse(folder / f"{seed}.duckdb", settings=False)
        pairs = [(f"base {trial}", f"new {trial}") for trial in range(scenario.trials)]
        runs = (scenario.run(rng, name, name == pair[1]) for pair in pairs for name in pair)
        pl.concat(runs).write_csv(folder / "runs.csv", float_precision=6)
        warehouse.ingest(folder / "runs.csv")
        # Each pair is a machine of its own, so that it has no history to learn from.
        for base, new in pairs:
            warehouse.label(base, {"machine": base})
            warehouse.label(new, {"machine": base})
        codes, found = Counter[int](), 0
        for base, new in pairs:
            comparison = warehouse.gate(base, new)
            codes[comparison.code] += 1
            worse = comparison.frame().filter(verdict="worse")["subject"]
            found += sum(int(subject) < scenario.slower for subject in worse)
        share = f"{found / scenario.slower / scenario.trials:.1%}" if scenario.slower else ""
        print(f"| {scenario.title} | {scenario.trials} | {codes[0]} | {codes[1]} | {codes[3]} | {share} |", flush=True)
