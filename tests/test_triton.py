import pytest

import warphouse
from support import REAL, ROOT, close, real_files, write

SAMPLE = ROOT / "warehouse" / "formats" / "softmax.csv"
FILES = {
    "old.csv": ["M,N,cuBLAS,Triton", "256.0,512.0,3.5,4.0"],
    "jit.csv": ["N,Triton,Torch (jit)", "256.000000,1.500000,2.500000"],
    "text.csv": [
        "shape,causal,heads,Triton (fp8) (Time (us))",
        '"4,8",True,16,2.500000',
        '"4,8",True,16,3.500000',
    ],
    "band.csv": ["p,a (TFLOPS),a-min (TFLOPS),a-max (TFLOPS)", "0.100000,2.000000,1.000000,9.000000"],
    "sheet.csv": ["My results;;", "size;Triton (ms);Torch (ms)", ";;", "1.024,00;1,5;inf"],
    "printed.txt": [
        "Triton and Torch match",
        "add:",
        "     size  Triton 1 (ms)  Torch (ms)",
        "0   512.0       0.250000         NaN",
        "mul:",
        "     size  Triton 1 (ms)",
        "0  1024.0            0.5",
    ],
}


def test_each_version_and_layout_gives_a_case_per_provider_and_setting(house):
    house.ingest([SAMPLE, *(write(name, *lines) for name, lines in FILES.items())], run="all")
    found = {
        row[0]: row[1:] for row in house.sql("SELECT subject, metric, unit, better, n, mean FROM case_stats").rows()
    }
    assert found.pop("softmax provider=Triton N=256") == ("bandwidth", "byte/s", "higher", 1, 481.25e9)
    assert {subject: rest for subject, rest in found.items() if "softmax" not in subject} == {
        "old provider=cuBLAS M=256 N=512": ("value", "", None, 1, 3.5),
        "old provider=Triton M=256 N=512": ("value", "", None, 1, 4),
        "jit provider=Triton N=256": ("value", "", None, 1, 1.5),
        "jit provider=Torch (jit) N=256": ("value", "", None, 1, 2.5),
        "text provider=Triton (fp8) shape=4,8 causal=True heads=16": ("time", "s", "lower", 2, close(3e-6)),
        "band provider=a p=0.1": ("throughput", "FLOP/s", "higher", 1, 2e12),
        "sheet provider=Triton size=1024": ("time", "s", "lower", 1, 1.5e-3),
        "add provider=Triton 1 size=512": ("time", "s", "lower", 1, 0.25e-3),
        "mul provider=Triton 1 size=1024": ("time", "s", "lower", 1, 0.5e-3),
    }
    assert sorted(house.sql("SELECT subject FROM case_failures WHERE failed")["subject"]) == [
        "add provider=Torch size=512",
        "sheet provider=Torch size=1024",
        "softmax provider=Naive N=16384",
    ]
    notices = " ".join(house.sql("SELECT message FROM notices WHERE path = 'old.csv'")["message"])
    for words in ("M, N as x and cuBLAS, Triton as providers", "gives no unit", "one decimal"):
        assert words in notices


def test_metric_states_the_unit_and_key_reads_a_table(house):
    old = write("old.csv", *FILES["old.csv"])
    house.ingest(old, run="stated", metric=["time:ms"])
    house.ingest(old, run="table", key=["M", "N"])
    assert house.sql("SELECT family, metric, better, min(mean) FROM case_stats GROUP BY ALL ORDER BY ALL").rows() == [
        ("benchmarks", "time", "lower", 3.5e-3),
        ("tables", "cublas", None, 3.5),
        ("tables", "triton", None, 4),
    ]
    with pytest.raises(warphouse.InputError, match="in GB/s, but --metric says ms"):
        house.ingest(SAMPLE, metric=["time:ms"])


def test_other_tables_are_not_taken_for_tritons(cli):
    write("own/plain.csv", "size,time,bandwidth", "1024.0,1.5,410.0")
    write("own/unit.csv", "kernel,size,time (ms)", "gemm,1024,1.500000")
    write("own/units.csv", "size,time (ms),rate (GB/s)", "1024.000000,1.500000,2.500000")
    write("own/speedup.csv", "M,triton_ms,torch_ms,speedup", "256,1.25,2.5,2.0")
    assert [row["reader"] for row in cli.rows("ingest", "--dry-run", "own", SAMPLE)] == [None] * 4 + ["triton"]


def test_a_printed_table_that_lost_columns_is_refused(cli):
    path = write("log.txt", "add:", "    size  ...  Triton", "0  512.0  ...    0.25")
    assert "pandas shortened" in cli.refused("cases", path)


@real_files
def test_the_small_block_falls_behind_on_an_h100(cli):
    rows = cli.rows("variants", REAL / "h100/vector-add.csv", "--by", "provider", "--baseline", "Torch")
    ratios = {row["setting"]: row["ratio"] for row in rows if row["variant"] == "Triton 128"}
    assert ratios["size=262144"] == close(578.258826 / 614.400016)
    assert ratios["size=67108864"] == close(2513.566154 / 4429.822775)


def test_a_renamed_file_matches(cli):
    before = write("before.csv", "N,Triton (ms)", "8.000000,1.000000")
    after = write("after.csv", "N,Triton (ms)", "8.000000,3.000000")
    assert [(row["subject"], row["ratio"]) for row in cli.rows("compare", before, after)] == [
        ("provider=Triton N=8", close(3.0))
    ]


def test_only_the_compared_runs_decide_whether_a_plot_goes_by_its_name(house):
    def ratios(base, new):
        return dict(house.compare(base, new).drop_nulls("ratio")["subject", "ratio"].rows())

    for name, time in {"before": 1, "after": 3, "old/before": 6, "old/other": 9}.items():
        write(f"{name}.csv", "N,Triton (ms)", f"8.000000,{time}.000000")
    house.ingest("before.csv", "after.csv")
    house.ingest("old", at="2020-01-01")
    assert ratios("before", "after") == {"provider=Triton N=8": close(3.0)}
    assert ratios("before", "old") == {"before provider=Triton N=8": close(6.0)}


@pytest.mark.parametrize(
    ("separator", "size"),
    [(",", "2.56e+06"), (",", "2.56E+06"), (",", "256E+04"), (";", "2,56E+06"), ("\t", "2.56e+06")],
)
def test_a_size_with_an_exponent_is_read_by_value(house, separator, size):
    house.ingest(write("add.csv", f"N{separator}Triton (ms)", f"{size}{separator}2"))
    assert house.sql("SELECT subject FROM case_stats").rows() == [("provider=Triton N=2560000",)]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("TFLOP/s (larger is better)", ("FLOP/s", "higher", 10.5e12)),
        ("Time (ms, lower is better)", ("s", "lower", 10.5e-3)),
        ("Score - higher is better", ("", "higher", 10.5)),
    ],
)
def test_a_label_may_say_which_way_is_better(house, label, expected):
    house.ingest(write("a.csv", f'N,"Triton ({label})"', "256.000000,10.500000"))
    assert house.cases("a").select("unit", "better", "mean").rows() == [expected]
