import statistics
from pathlib import Path

import pytest

from support import REAL, SAMPLES, close, read_table, real_files, write
from warphouse.parsing import source

LAUNCH = "ID,Process ID,Process Name,Host Name,Kernel Name,Context,Stream,Block Size,Grid Size,Device,CC"


def quoted(*cells):
    return ",".join('"' + str(cell).replace('"', '""') + '"' for cell in cells)


HEADER = quoted(*LAUNCH.split(","), "Section Name", "Metric Name", "Metric Unit", "Metric Value")


def launch(number, kernel="k(int)", grid=8):
    return number, 5, "app", "host", kernel, 1, 7, "(32, 1, 1)", f"({grid}, 1, 1)", 0, "8.0"


def row(number, value, metric="Duration", unit="us", section="SOL", **where):
    return quoted(*launch(number, **where), section, metric, unit, value)


def stats(cli, *lines, options=(), columns=("metric", "unit", "n", "mean"), encoding="utf-8"):
    found = cli.rows("kernels", "stats", write("p.csv", *lines, encoding=encoding), *options)
    return [tuple(close(each[name]) for name in columns) for each in found]


@real_files
def test_every_real_export_gives_the_expected_series_or_is_refused(cli):
    files = [path for path in (REAL / "ncu").rglob("*.*") if path.parent.name != "expected"]
    assert len(files) > 15
    for path in files:
        expected = REAL / "ncu" / "expected" / f"{path.stem}.tsv"
        if not expected.exists():
            assert any(cause in cli.refused("kernels", "stats", path) for cause in ("ERR_NVGPUCTRPERM", "source page"))
            continue
        keys, values = ("kernel", "section", "label", "metric", "unit"), ("n", "mean", "min", "max")
        ours, theirs = (
            {tuple(each[key] for key in keys): [float(each[name]) for name in values] for each in rows}
            for rows in (cli.rows("kernels", "stats", path), read_table(expected, "\t"))
        )
        assert ours == {key: pytest.approx(numbers, rel=1e-9) for key, numbers in theirs.items()}, path


def test_units_are_unified_and_namesakes_kept_apart(cli):
    lines = [row(0, "900.00"), row(1, "1.10", unit="msecond"), row(2, "7,000", unit="ns")]
    lines += [row(0, "50", "Memory Throughput", "%"), row(0, "2", "Memory Throughput", "Gbyte/second")]
    times = [900e-6, 1.1e-3, 7e-6]
    assert stats(cli, HEADER, *lines, columns=("unit", "n", "mean", "stddev", "median")) == [
        ("s", 3, statistics.mean(times), statistics.stdev(times), 900e-6),
        ("%", 1, 50, 0, 50),
        ("byte/s", 1, 2e9, 0, 2e9),
    ]


def test_surrounding_text_and_appended_output_are_handled(cli, house):
    chatter = ["==PROF== Connected (/home/someone/app)", *["결과 확인 중, 1, 2"] * 3000]
    lines = [*chatter, HEADER, row(0, 1), "Traceback (most recent call last):", *chatter, HEADER, row(0, 3), "1,2,3"]
    house.ingest(write("p.csv", *lines, encoding="cp949"))
    assert house.sql("SELECT launch, label, value FROM kernel_metrics ORDER BY 1").rows() == [
        (0, "", 1e-6),
        (1, "", 3e-6),
    ]
    assert b"someone" not in house.path.read_bytes()


def test_without_a_header_a_falling_id_starts_new_launches(cli):
    assert stats(cli, row(0, 1), row(1, 2), row(0, 6)) == [("Duration", "s", 3, 3e-6)]


def test_a_repeat_within_a_launch_is_numbered_even_across_blocks(cli, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 300)
    lines = [row(number, value, "Rate", "%") for number in range(9) for value in (10, 20, 30)]
    assert stats(cli, HEADER, *lines, columns=("label", "n", "mean")) == [("", 9, 10), (" #2", 9, 20), (" #3", 9, 30)]


def test_the_decimal_mark_comes_from_the_cells_that_show_it(cli):
    time = row(0, "120.256", unit="ns")
    assert stats(cli, HEADER, time, row(0, "61,25", "Hits", "%"))[0][3] == 120.256e-6
    assert stats(cli, HEADER, time, row(0, "61.25", "Hits", "%"))[0][3] == 120.256e-9
    assert stats(cli, HEADER, time, options=["--decimal-comma"])[0][3] == 120.256e-6
    assert "--decimal-comma" in cli("kernels", "stats", "p.csv").err


def test_instances_count_and_words_are_kept_as_text(house):
    cells = ["6,665 (33; 33)", "12.5 {4}", "n/a", "no data", "nan"]
    house.ingest(write("p.csv", HEADER, *(row(number, cell, "M", "") for number, cell in enumerate(cells))))
    kept = house.sql("SELECT value, text FROM kernel_metrics ORDER BY launch").rows()
    assert kept == [(6665, None), (12.5, None), (None, "n/a"), (None, "no data"), (None, "nan")]
    assert "3 cells" in house.sql("SELECT message FROM notices").item()


def test_summaries_combine_by_weight_and_invent_nothing(cli):
    header = "Process ID,Kernel Name,Grid Size,Invocations,Metric Name,Metric Unit,Minimum,Maximum,Average"
    lines = [header, "1,k,8,3,Duration,us,1,3,2", "1,k,16,1,Duration,us,10,10,10"]
    columns = ("n", "mean", "min", "max", "stddev", "median")
    assert stats(cli, *lines, columns=columns, encoding="utf-16") == [(4, (3 * 2 + 10) / 4e6, 1e-6, 1e-5, None, None)]
    assert cli.rows("kernels", "top", "p.csv")[0]["total_s"] == pytest.approx(16e-6)


def test_each_raw_table_has_its_own_units(cli):
    def table(unit, value):
        names = [*LAUNCH.split(","), "gpu__time_duration.sum"]
        return quoted(*names), quoted(*[""] * 11, unit), quoted(*launch(0), value)

    assert stats(cli, *table("us", "500.5"), *table("ms", "1.5")) == [("gpu__time_duration.sum", "s", 2, 1000.25e-6)]


def test_gui_exports_settle_each_column_and_use_binary_plurals(cli):
    expected = [("Duration", "s", 2, 1500.25e-6), ("Shared", "byte", 2, 1.5 * 1024)]
    upright = ["ID,Function Name,Duration [us],Shared [Kbytes]", '0,k,"1.000,25",1.5', '1,k,"2.000,25",1.5']
    turned = ["ID,0,1", "Function Name,k,k", 'Duration [us],"1,000.25","2,000.25"', "Shared [Kbytes],1,2"]
    assert stats(cli, *upright) == expected
    assert stats(cli, *turned) == expected


def test_top_weights_by_time_and_counts_a_duration_once(cli):
    lines = [row(0, 1), row(0, 1, "gpu__time_duration.sum"), row(0, 90, "SM [%]", "%"), row(0, 5, "SOL FB", "%")]
    lines += [row(1, 3), row(1, 70, "Compute (SM) Throughput", "%"), row(1, 5, "Memory Throughput", "%")]
    lines += [row(2, "0.012", unit="ms", kernel="big()"), row(2, "1.50", "Waves", "", kernel="big()")]
    big, small = cli.rows("kernels", "top", write("p.csv", HEADER, *lines))
    assert (big["short_name"], big["share"], small["launches"]) == ("big", pytest.approx(12 / 16), 2)
    assert (small["compute_percent"], small["bound"]) == (pytest.approx((90 + 3 * 70) / 4), "compute")


def test_short_names_are_distinct(cli):
    names = {
        "void a::unnamed>::copy<unnamed>::T<2>>(char *)": "copy",
        "std::enable_if<!T7, void>::type internal::gemvx::kernel<int>(T1)": "kernel",
        "(anonymous namespace)::fill[v1](int)": "fill",
        "void at::each<4, at::Add<float>>(int)": "each<Add>",
        "void at::each<4, at::Mul<float>>(int)": "each<Mul, float>",
        "void at::each<4, at::Mul<half>>(int)": "each<Mul, half>",
        "f(int)": "f #2",
        "f(int *)": "f #1",
    }
    path = write("p.csv", HEADER, *(row(number, 1, kernel=name) for number, name in enumerate(names)))
    assert {each["kernel"]: each["short_name"] for each in cli.rows("kernels", "top", path)} == names


def test_grouping_filtering_and_ranking(cli, samples):
    assert stats(cli, HEADER, row(0, 1), row(1, 9, grid=64), options=["--by", "grid"], columns=("grid", "mean")) == [
        ("(8, 1, 1)", 1e-6),
        ("(64, 1, 1)", 9e-6),
    ]
    ranges = samples.kernels_stats("before", kernel="SOFTMAX", metric="duration", by="nvtx")
    assert ranges.select("nvtx", "n").rows() == [("backward", 3), ("forward", 3)]
    ranked = samples.kernels_rank("before", metric="registers", limit=2)
    assert ranked.select("short_name", "mean").rows() == [("gemm<float>", 96), ("gemm<__half>", 88)]
    assert "Did you mean 'Duration'" in cli.refused("kernels", "stats", "before", "--metric", "duraton")


def test_advice_ranks_global_estimates_by_time_and_lists_local_ones_apart(samples):
    advice = samples.kernels_advice("before").drop_nulls("scope")
    share = samples.kernels_top("before", kernel="softmax")["share"].item()
    assert advice["scope"].to_list() == ["global", "local", "local", "local"]
    assert advice["saving_share"].to_list() == [pytest.approx(0.315 * share), None, None, None]


def test_the_roofline_follows_from_instructions_and_clocks(samples):
    columns = "flop_per_s, intensity, peak_flop_per_s, peak_bytes_per_s"
    found = samples.sql(f"SELECT {columns} FROM kernel_roofline WHERE run = 'before' AND short_name = 'gemm<float>'")
    flops = (260 + 130 + 2 * 5200) * 1.41e9
    assert found.row(0) == pytest.approx((flops, flops / (41 * 15.4e9), 13824 * 1.41e9, 1280 * 1.21e9))


def test_the_summary_csv_keeps_the_scripts_layout(cli):
    name = "void k<(int)3>(float *)"
    lines = [row(0, "900.00", kernel=name), row(1, "1.10", unit="ms", kernel=name)]
    lines += [row(0, value, "Clock", "Ghz", section, kernel=name) for value, section in ((1, "A"), (2, "B"))]
    cli("kernels", "stats", write("p.csv", HEADER, *lines), "--summary-csv", "s.csv")
    assert Path("s.csv").read_text().splitlines() == [
        "Kernel,Metric,Mean,Min,Max,StdDev,Count,Unit",
        "void k<(int)3>,Clock (A),1.0000,1.0000,1.0000,0.0000,1,Ghz",
        "void k<(int)3>,Clock (B),2.0000,2.0000,2.0000,0.0000,1,Ghz",
        "void k<(int)3>,Duration,1000.0000,900.0000,1100.0000,141.4214,2,us",
    ]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (
            ["==PROF== Connected", "==ERROR== ERR_NVGPUCTRPERM - no permission"],
            "line 2: ncu wrote no results, and said: ERR_",
        ),
        (["==PROF== Connected", "  Duration  us  4.0"], "--csv"),
        (['"Kernel Name","k",', '"Address","Source","Samples"', '"0x10","MOV","1"'], "source page"),
        ([HEADER, row(0, 1), row(1, 12345)[:-3], row(2, 1)], "line 3: the row is cut off"),
        ([HEADER, row(0, 1), row(1, 1)[:30]], "line 3: the row is cut off"),
        ([HEADER], "no rows"),
    ],
)
def test_bad_exports_are_refused(cli, house, lines, cause):
    assert cause in cli.refused("ingest", SAMPLES / "power", write("p.csv", *lines))
    assert house.runs().is_empty()


def test_a_table_after_a_megabyte_of_other_text_needs_the_readers_name(cli):
    profile = SAMPLES / "after" / "ncu.csv"
    rows = [line for line in profile.read_text(encoding="utf-8").splitlines() if not line.startswith("==")]
    write("late/ncu.csv", *["step done"] * 120_000, *rows)
    assert "--reader" in cli.refused("kernels", "top", "late/ncu.csv")
    late, clean = cli("kernels", "top", "late/ncu.csv", "--reader", "ncu"), cli("kernels", "top", profile)
    assert late.out == clean.out


@pytest.mark.parametrize("width", [2, 5, 15, 18])
@pytest.mark.parametrize("block_bytes", [64, 2**20])
def test_tables_among_the_rows_are_passed_over(cli, monkeypatch, width, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    table = [quoted("GPU ID", *["Link"] * (width - 1)), *(quoted(gpu, *["7"] * (width - 1)) for gpu in range(3))]
    lines = [HEADER, row(0, "2"), "    No links.", "", *table, row(1, "4"), *table]
    assert stats(cli, *lines) == [("Duration", "s", 2, 3e-6)]


def test_a_cut_row_below_such_a_table_is_still_refused(cli):
    lines = [HEADER, row(0, "2"), quoted("GPU ID", "GPU Name"), quoted(0, "A100"), quoted(1, 5, "app"), row(2, "4")]
    assert "line 5: the row is cut off" in cli.refused("kernels", "stats", write("p.csv", *lines))


def test_a_label_with_its_raw_name_is_found_by_either(cli):
    samples = ["Samples (All) (smsp__stalled_wait)", "Samples (All) (smsp__stalled_drain)"]
    lines = [HEADER, row(0, "2", "Duration (gpu__time_duration.sum)"), row(0, "8", "Tensor (FP)", "")]
    lines += [row(0, "6", "Widgets (sm__widgets.sum)", ""), *(row(0, "1", name, "") for name in samples)]
    assert {each[0] for each in stats(cli, *lines)} == {"Duration", "Tensor (FP)", "Widgets", *samples}
    for name in ("Widgets", "sm__widgets.sum"):
        assert stats(cli, *lines, options=("--metric", name)) == [("Widgets", "", 1, 6)]
    assert len(cli.rows("kernels", "top", "p.csv")) == 1
