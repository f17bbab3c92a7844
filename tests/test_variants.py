"""Variants side by side. Every table is synthetic."""

import numpy as np
import pytest
from scipy import stats

from support import close, write

# Each variant's time is a + b × size, so naive leads below 112.5 and the two tiled ones, which are equal, above.
COSTS = {"naive": (1, 0.1), "tiled": (10, 0.02), "tiled2": (10, 0.02)}
SIZES = (16, 64, 256, 1024)


def samples():
    rng = np.random.default_rng(3)
    return {(name, size): (a + b * size) * rng.normal(1, 0.004, 6) for name, (a, b) in COSTS.items() for size in SIZES}


@pytest.fixture
def stored(house):
    rows = (f"{name}/{size},time,{value},us" for (name, size), values in samples().items() for value in values)
    house.ingest(write("t.csv", "subject,metric,value,unit", *rows))
    return house


def test_ratios_have_welchs_interval_and_ties_share_the_win(stored):
    rows = stored.variants("t", by="name", baseline="TILED")
    logs = {key: np.log(values) for key, values in samples().items()}
    for row in rows.filter(variant="naive").to_dicts():
        ours, theirs = logs["naive", row["x"]], logs["tiled", row["x"]]
        interval = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval(0.9)
        assert row["ratio"] == close(float(np.exp(ours.mean() - theirs.mean())))
        assert [row["ratio_low"], row["ratio_high"]] == pytest.approx(np.exp(interval), rel=1e-8)
        assert row["verdict"] == ("better" if row["x"] < 112.5 else "worse")
    best = [("naive", 16), ("naive", 64), ("tiled", 256), ("tiled2", 256), ("tiled", 1024), ("tiled2", 1024)]
    assert rows.filter("is_best").select("variant", "x").rows() == best
    assert set(rows.filter(variant="tiled2")["verdict"]) == {"same"}


def test_the_table_ends_with_the_means_and_where_the_winner_changes(cli, stored):
    said = " ".join(cli("variants", "t", "--by", "name").out.split())
    values = samples()
    mean = stats.gmean([stats.gmean(values["tiled", size]) / stats.gmean(values["naive", size]) for size in SIZES])
    assert f"over 4 settings: tiled {mean:.3f}×" in said
    assert said.endswith("Between arg1=64 and 256, the winner changes from naive to tiled and tiled2.")
    assert [row["parameter"] for row in cli.rows("variants", "t")] == ["name", "arg1"]


def test_single_values_are_ranked_untested_and_runs_stand_side_by_side(cli):
    files = [
        write(f"{name}.csv", "n,rate", f"1,{rate}", f"2,{2 * rate}") for name, rate in (("a", 10), ("b", 30), ("c", 20))
    ]
    command = ["variants", *files, "--key", "n", "--metric", "rate:GB/s", "--by", "run"]
    rows = [(row["variant"], row["ratio"], row["verdict"], row["is_best"]) for row in cli.rows(*command)]
    assert (
        rows
        == [("a", 1, "baseline", False), ("b", close(3.0), "untested", True), ("c", close(2.0), "untested", False)] * 2
    )


def test_what_cannot_be_compared_is_refused_with_what_there_is(cli, house):
    house.ingest(
        write("t.csv", "impl,n,gpu,ms", "a,1,x,1", "a,2,x,2", "b,3,x,3"), key=["impl", "n", "gpu"], metric="ms:ms"
    )
    assert "These vary: impl (a, b); n (1, 2, 3)" in cli.refused("variants", "t", "--by", "size")
    assert "gpu is always x" in cli.refused("variants", "t", "--by", "gpu")
    assert "a has n=1, n=2; b has n=3" in cli.refused("variants", "t", "--by", "impl")
    assert "Choose from: a, b" in cli.refused("variants", "t", "--by", "impl", "--baseline", "fast")
