"""The comparison against an independent statement of its rule, on synthetic runs."""

import numpy as np
import polars as pl
import pytest

from verdict_reference import verdicts

# Base runs, cases, samples, and the shift that all cases of the new run share.
SCENARIOS = [(1, 12, 3, 0), (1, 12, 10, 0), (1, 60, 8, 0), (1, 60, 1, 0), (1, 60, 8, 0.025), (4, 40, 1, 0)]
SCENARIOS += [(20, 60, 1, 0), (12, 60, 6, 0), (20, 40, 1, 0.1)]


def simulated(runs, cases, samples, shift):
    """Logarithms with drift, spikes, warm-up outliers, a late step in the base and changes of all sizes."""
    rng = np.random.default_rng(runs * cases + samples)
    levels = 0.006 * rng.standard_t(4, (runs + 1, cases)) + rng.normal(0, 0.003, (runs + 1, 1))
    levels[:-1] += 0.12 * (rng.random((runs, cases)) < 0.03)
    levels[-3:, :4] += 0.1 * (runs > 1)
    levels[-1] += shift + rng.normal(0, 0.1, cases) * (rng.random(cases) < 0.3)
    logs = levels[:, :, None] + rng.normal(0, 0.01, (runs + 1, cases, samples)) * rng.choice([0.3, 1, 4], (cases, 1))
    logs[-1, ::5, 0] += 0.8 * (samples >= 5)
    return logs


@pytest.mark.slow
def test_verdicts_and_their_q_are_those_of_the_documented_rule(house):
    seen = set()
    for number, scenario in enumerate(SCENARIOS):
        logs = simulated(*scenario)
        run, case, _ = np.indices(logs.shape).reshape(3, -1)
        names = [f"s{number}-{index:02}" for index in range(len(logs))]
        table = {"run": np.array(names)[run], "subject": np.char.mod("k%02d", case), "value": np.exp(logs.ravel())}
        house.ingest(
            pl.DataFrame(table).with_columns(metric=pl.lit("time"), unit=pl.lit("s")), labels={"branch": str(number)}
        )
        found = house.compare(names[:-1], names[-1]).sort("subject")
        expected, qs = zip(*verdicts(logs[:-1], logs[-1]), strict=True)
        assert found["verdict"].to_list() == list(expected), scenario
        assert found["q"].to_list() == pytest.approx(qs, rel=1e-6, abs=1e-12), scenario
        seen.update(expected)
    assert seen == {"worse", "better", "same", "undecided"}
