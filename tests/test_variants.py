"""Variants side by side. Every table is synthetic."""

import json

import numpy as np
import pytest
from scipy import stats

from support import close, one_line, write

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
    said = one_line(cli("variants", "t", "--by", "name").out)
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


def drawn_rows(chart):
    """Every row that a chart's specification holds."""
    return [row for rows in chart.to_dict()["datasets"].values() for row in json.loads(rows)]


def test_the_figures_draw_each_value_and_ratio_with_its_interval(stored):
    values = samples()["tiled", 64]
    ours = {"series": "tiled", "x": 64}
    (point,) = (row for row in drawn_rows(stored.plot("variants", "t", by="name")) if ours.items() <= row.items())
    # The verdict rests on Welch's interval for the logarithms, against the baseline.
    baseline = samples()["naive", 64]
    interval = stats.ttest_ind(np.log(values), np.log(baseline), equal_var=False).confidence_interval(0.9)
    assert [point["low"], point["high"]] == pytest.approx(stats.gmean(baseline) * np.exp(interval), rel=1e-5)
    ratios = drawn_rows(stored.plot("variant-ratios", "t", by="name"))
    (point,) = (row for row in ratios if ours.items() <= row.items())
    assert point["value"] == pytest.approx(stats.gmean(values) / stats.gmean(samples()["naive", 64]))


def test_the_figure_of_cases_leaves_no_benchmark_out(house):
    names = [*(f"copy/{size}/{k}" for size in range(1, 21) for k in range(1, 16)), "fill/n:1", "fill/n:2", "launch"]
    runs = [{"name": name, "iterations": 1, "real_time": 5, "cpu_time": 5, "time_unit": "us"} for name in names]
    house.ingest(write("b.json", json.dumps({"context": {}, "benchmarks": runs})))
    assert {row["label"].split("/")[0] for row in drawn_rows(house.plot("cases", "b"))} == {"copy", "fill", "launch"}


def test_numbers_in_keys_match_by_value_but_versions_and_ids_stay_apart(house):
    keys = {"256.000000": "256", "0.50": "0.5", "1e+06": "1000000", "1e-05": "0.00001", "10.": "10", "100": "100"}
    keys |= {text: text for text in ("1.1", "1.10", "007", "1234e56", "1.2.0")}
    rows = (f"gemm,{text},{place}" for place, text in enumerate(keys))
    house.ingest(write("t.csv", "kernel,size,time", *rows), key=["kernel", "size"], metric="time:s")
    found = house.sql("SELECT subject, parameters['size'] FROM case_stats ORDER BY mean").rows()
    assert found == [(f"gemm size={plain}", plain) for plain in keys.values()]


def test_variants_at_one_setting_stand_in_rows(cli):
    write("t.csv", "subject,metric,value,unit", "slow,time,3,s", "fast,time,2,s")
    lines = [line.split() for line in cli("variants", "t.csv", "--by", "name").out.splitlines()]
    assert ["fast", "2", "s", "*", "0.67×"] in lines
    assert lines[-1] == ["Best:", "fast."]


@pytest.mark.parametrize(("typed", "base_time"), [("1.10", 4), ("1.1", 2), ("256.0", 8)])
def test_a_baseline_matches_as_written_and_else_by_value(house, typed, base_time):
    times = {"auto": 1, "1.1": 2, "1.10": 4, "256": 8}
    house.ingest(
        write("v.csv", "subject,metric,value,unit", *(f"lib/{name},time,{time},s" for name, time in times.items()))
    )
    rows = house.variants("v", by="arg1", baseline=typed)
    assert rows.filter(variant="auto")["ratio"].item() == close(1 / base_time)


def test_the_macro_takes_any_word_for_a_name_as_the_command_does(samples):
    by_macro = samples.sql("FROM compare_variants('after', 'name', families := ['benchmarks'])")
    by_command = samples.variants("after", by="benchmark", family="benchmarks")
    assert sorted(by_macro.select("variant", "setting", "metric", "ratio").rows()) == sorted(
        by_command.select("variant", "setting", "metric", "ratio").rows()
    )
    assert {"scan", "sort"} <= set(by_macro["variant"])
