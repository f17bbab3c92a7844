from collections import defaultdict
from statistics import fmean, stdev

import numpy as np
import pytest
import statsmodels.api as sm

from support import REAL, SAMPLES, read_table, real_files, write

RAW = SAMPLES / "power" / "mfu_benchmark_results_L40_64.csv"
HEADER = "model_name,batch_size,dtype,power_draw_watts,gpu_utilization,tokens_per_second"


def working_samples():
    return [row for row in read_table(RAW) if row["model_name"] != "baseline"]


def ols(rows, x):
    ys, xs = ([float(row[name]) for row in rows] for name in ("power_draw_watts", x))
    return sm.OLS(ys, sm.add_constant(np.array(xs), has_constant="add")).fit()


def grouped(rows, *keys):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


@real_files
def test_the_published_tables_are_reproduced(house):
    house.ingest(sorted((REAL / "power").glob("*.csv")), run="paper")
    assert house.power("configs", "paper").height == 2744
    for table, keys in {"meter_fits": 2, "dtype_fits": 3, "by_batch": 3, "model_errors": 3}.items():
        expected = read_table(REAL / "power" / "expected" / f"{table}.csv")
        names = list(expected[0])
        ours = {tuple(map(str, row[:keys])): row[keys:] for row in house.power(table, "paper").select(names).rows()}
        assert len(ours) == len(expected)
        for row in expected:
            cells = list(row.values())
            assert ours[tuple(cells[:keys])] == pytest.approx([float(cell) for cell in cells[keys:]], rel=1e-6)


def test_raw_samples_are_averaged_per_configuration(samples):
    expected = grouped(working_samples(), "model_name", "dtype", "batch_size", "context_window")
    configs = samples.power("configs", "power").filter(hardware="NVIDIA L40").to_dicts()
    assert len(configs) == len(expected)
    for row in configs:
        rows = expected[row["model_name"], row["dtype"], str(row["batch_size"]), str(row["context_window"])]
        assert row["power_draw_watts_mean"] == pytest.approx(fmean(float(each["power_draw_watts"]) for each in rows))
        assert (row["samples_per_config"], row["cap_reached"]) == (5, False)


@pytest.mark.parametrize(("predictor", "column"), [("mfu", "mfu_percentage_calflops"), ("gpu_utilization",) * 2])
def test_fits_on_samples_agree_with_statsmodels(samples, predictor, column):
    fit = ols(working_samples(), column)
    (ours,) = (
        samples.power("sample-fits", "power").filter(predictor=predictor).select("intercept", "slope", "r2").rows()
    )
    assert ours == pytest.approx([*fit.params, fit.rsquared])

    by_dtype = defaultdict(list)
    for key, rows in grouped(working_samples(), "dtype", "model_name", "batch_size", "context_window").items():
        if len({row[column] for row in rows}) > 1:
            by_dtype[key[0]].append(ols(rows, column).rsquared)
    levels = samples.power("r2-by-factor", "power").filter(predictor=predictor, factor="dtype")
    assert levels.select("r2_mean", "r2_stddev").rows() == [
        pytest.approx((fmean(values), stdev(values))) for _, values in sorted(by_dtype.items())
    ]


def test_held_out_error_comes_from_the_other_models(samples):
    rows = [
        {name.removesuffix("_mean"): value for name, value in row.items()}
        for row in read_table(SAMPLES / "power" / "mfu_aggregated_per_config_A100.csv")[1:]
    ]
    errors = []
    for row in rows:
        others = [other for other in rows if other["model_name"] != row["model_name"]]
        intercept, slope = ols(others, "mfu_percentage_calflops").params
        errors.append(
            abs((intercept + slope * float(row["mfu_percentage_calflops"])) / float(row["power_draw_watts"]) - 1)
        )
    ours = samples.power("model-errors", "power").filter(hardware="NVIDIA A100", predictor="mfu", model="pooled")
    assert ours["holdout_mape_percent"].item() == pytest.approx(100 * fmean(errors))


def test_the_registry_drives_the_exclusions(samples):
    def gpus(table, **where):
        return set(samples.power(table, "power").filter(True, **where)["hardware"])

    assert gpus("dtype-fits", predictor="gpu_utilization") == {"NVIDIA A100", "NVIDIA L40"}
    assert gpus("meter-fits") == {"NVIDIA L40"}
    samples.hardware("mi210", utilization_usable=True, meter_validated=True)
    assert "AMD MI210" in gpus("dtype-fits", predictor="gpu_utilization")
    assert gpus("meter-fits") == {"NVIDIA L40", "AMD MI210"}


def test_the_baseline_is_idle_power_only(house):
    rows = ["baseline,0,float32,30,0,", "baseline,0,float32,34,0,", "lm,4,float32,200,90,50"]
    house.ingest(write("mfu_benchmark_results_my_gpu_4.csv", HEADER, *rows), run="r")
    assert house.power("idle", "r").rows() == [("r", "my_gpu", 32.0)]
    assert house.power("energy", "r").select("model_name", "joules_per_token").rows() == [("lm", 200 / 50)]


def test_raw_samples_win_over_an_aggregate_that_disagrees(cli, house):
    write("d/mfu_benchmark_results_L4_4.csv", HEADER, "lm,4,float32,60,90,50", "lm,4,float32,70,90,50")
    header = "model_name,batch_size,dtype,power_draw_watts_mean,gpu_utilization_mean"
    write("d/mfu_aggregated_per_config_L4.csv", header, "lm,4,float32,99,90")
    assert "disagrees with its raw samples" in cli("ingest", "d").err
    assert house.power("configs", "d")["power_draw_watts_mean"].to_list() == [65]


def test_a_file_name_without_a_gpu_needs_the_option(cli):
    write("sweep.csv", HEADER, "lm,4,float32,60,90,50")
    assert "--hardware" in cli.refused("power", "configs", "sweep.csv")
    assert cli.rows("power", "configs", "sweep.csv", "--hardware", "a100")[0]["hardware"] == "NVIDIA A100"
