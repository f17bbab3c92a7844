"""GPU time and FLOP by operator, against arithmetic and PyTorch's own count. Times are in µs."""

import pytest

from support import REAL, close, one_line, read_table, real_files
from traces import Trace

HALF = "c10::BFloat16"
QUERY, KEYS = [2, 128, 8, 64], [2, 256, 2, 64]
IMAGE, WEIGHT, OUTPUT = [4, 6, 32, 32], [8, 3, 3, 3], [4, 8, 16, 16]
# Two groups, a stride of 2 and a padding of 1: each output sums 3 channels of 3 by 3 points.
CONVOLUTION = 2 * (4 * 8 * 16 * 16) * 27
# One product over all pairs of 128 queries and 256 keys, in 2 batches of 8 heads.
PRODUCT = 2 * 2 * 8 * 128 * 256 * 64
# The operator, its inputs' sizes, its other inputs by their place from 0, and its FLOP.
CALLS = [
    ("mm", [[2, 3], [3, 5]], {}, 60),
    ("mm", [[2, 3], [4, 5]], {}, None),
    ("addmm", [[5], [2, 3], [3, 5], [], []], {}, 60),
    ("baddbmm_", [[7, 2, 5], [7, 2, 3], [7, 3, 5]], {}, 420),
    ("linear", [[7, 2, 3], [5, 3], [5]], {}, 420),
    ("mv", [[2, 3], [3]], {}, 12),
    ("cudnn_convolution", [IMAGE, WEIGHT], {2: "[1, 1]", 3: "[2, 2]", 4: "[1, 1]"}, CONVOLUTION),
    ("miopen_convolution", [IMAGE, WEIGHT], {3: "[2]", 4: "[2]", 5: "[2]"}, CONVOLUTION),
    ("cudnn_convolution", [IMAGE, WEIGHT, []], {}, None),
    ("cudnn_convolution_transpose", [OUTPUT, WEIGHT], {}, CONVOLUTION),
    ("convolution_backward", [OUTPUT, IMAGE, WEIGHT], {7: "False", 10: "[True, True, False]"}, 2 * CONVOLUTION),
    ("convolution_backward", [IMAGE, OUTPUT, WEIGHT], {7: "True", 10: "[False, True, True]"}, CONVOLUTION),
    ("_flash_attention_forward", [QUERY, KEYS, KEYS], {8: "False"}, 2 * PRODUCT),
    ("_flash_attention_forward", [QUERY, KEYS, KEYS, []], {8: "False", 11: "32"}, None),
    # A window that ends at 0 is a causal mask.
    ("_flash_attention_forward", [QUERY, KEYS, KEYS], {8: "False", 11: "-1", 12: "0"}, 2 * PRODUCT * 3 / 4),
    ("_flash_attention_forward", [[256, 8, 64]] * 3, {8: "False"}, None),
    # A triangle of 128 by 128 is a quarter of the pairs. It is left out here, and all that is computed in the next.
    ("_flash_attention_backward", [QUERY, QUERY, KEYS, KEYS], {11: "True"}, 5 * PRODUCT * 3 / 4),
    ("_efficient_attention_forward", [QUERY, KEYS, KEYS], {9: "1"}, 2 * PRODUCT / 4),
    ("_cudnn_attention_forward", [[2, 8, 128, 64], *[[2, 2, 256, 64]] * 2], {10: "False"}, 2 * PRODUCT),
    ("cat", [[[2, 3], [2, 3]], []], {}, None),
]


def add_call(trace, at, operator, sizes, given=(), kernels=("kernel",), element=HALF):
    """Each kernel takes 10."""
    values = [dict(given).get(place, "") for place in range(16)]
    inputs = {"Input Dims": sizes, "Input type": [element] * len(sizes or ()), "Concrete Inputs": values}
    trace.operator(operator, at, at + 9, **(inputs if sizes else {}))
    for index, kernel in enumerate(kernels):
        trace.work(kernel, at + 10 + 10 * index, at + 20 + 10 * index, at + 2 * index)


def test_flop_follow_from_shapes_once_for_each_call(house):
    trace = Trace()
    for index, (operator, sizes, given, _) in enumerate(CALLS):
        trace.annotation(f"{index:02}", 100 * index, 100 * index + 50)
        add_call(trace, 100 * index, f"aten::{operator}", sizes, given, kernels=("main", "tail"))
    house.ingest(trace.write("t.json"))
    rows = house.timeline_operators("t", by="annotation").sort("annotation")
    assert rows.select("calls", "launches", "flop").rows() == [(1, 2, flop) for *_, flop in CALLS]
    # Of the two calls, only the first is understood.
    products = house.timeline_operators("t", name="::MM")
    assert products.select("flop", "flop_per_s", "uncounted_s").rows() == [(60, close(60 / 20e-6), close(20e-6))]


def test_kinds_go_by_operator_then_by_kernel_and_can_be_edited(house, cli):
    trace = Trace()
    add_call(trace, 0, "aten::mm", None, kernels=["splitKreduce_kernel", "elementwise_kernel"])
    add_call(trace, 100, "fbgemm::mine", None, kernels=["void at::vectorized_elementwise_kernel<4>()"])
    for index, name in enumerate(["Cijk_Alik_Bljk", "xmma_fprop_implicit_gemm", "ncclDevKernel_Reduce", "unheard_of"]):
        trace.work(name, 200 + 10 * index, 201 + 11 * index)
    house.ingest(trace.write("t.json"))
    assert house.timeline_operators("t").select("operator", "kernel", "kind").rows() == [
        ("aten::mm", None, "matrix product"),
        ("fbgemm::mine", None, "elementwise"),
        (None, "unheard_of", "other"),
        (None, "ncclDevKernel_Reduce", "communication"),
        (None, "xmma_fprop_implicit_gemm", "convolution"),
        (None, "Cijk_Alik_Bljk", "matrix product"),
    ]
    house.sql("INSERT INTO operator_kinds (pattern, kind) VALUES ('FBGEMM::*', 'lookup')", write=True)
    result = cli("timeline", "operators", "t", "--by", "kind", "-n", "2")
    assert [one_line(line) for line in result.out.splitlines()[2:]] == [
        "matrix product 2 21 µs 52.5%",
        "lookup 1 10 µs 25.0%",
        "3 more 3 9 µs 22.5%",
        "total 6 40 µs 100.0%",
    ]
    assert "record_shapes=True" in result.err


def test_a_steps_share_of_peak_weighs_each_precision(house, cli):
    for run, model in (("known", "NVIDIA A100-SXM4-80GB"), ("own", "Synthetic GPU")):
        trace = Trace(model=model)
        trace.annotation("ProfilerStep#1", 0, 99)
        for at, kernel, element in ((0, "gemm", HALF), (40, "gemm_tf32", "float"), (80, "sgemm", "float")):
            add_call(trace, at, "aten::mm", [[500, 100], [100, 1000]], kernels=[kernel], element=element)
        house.ingest(trace.write(f"{run}.json"))

    def rates(run):
        return house.timeline_steps(run).select("flop_per_s", "peak_share").row(0)

    # Three products of 1e8 FLOP in 100 µs.
    assert rates("known") == (close(3e12), close(1 / 312 + 1 / 156 + 1 / 19.5))
    cli("hardware", "mine", "--name", "Mine", "--model-pattern", "^synthetic", "--peak", "bf16=10", "--peak", "tf32=5")
    assert rates("own") == (close(3e12), None)
    house.hardware("mine", peaks={"fp32": 4})
    assert rates("own")[1] == close(1 / 10 + 1 / 5 + 1 / 4)
    assert "TFLOP/s" in cli.refused("hardware", "mine", "--peak", "fp16=312e12")
    assert "regular expression" in cli.refused("hardware", "mine", "--model-pattern", "(")


@pytest.mark.slow
def test_a_rate_needs_shapes_that_explain_most_of_the_work(house):
    shapes = [[500, 100], [100, 1000]]
    others = {"most": ["gemm"], "little": ["gemm"] * 3, "sparse": []}
    for run, unexplained in others.items():
        trace = Trace(model="NVIDIA A100-SXM4-80GB")
        add_call(trace, 0, "aten::mm", shapes, kernels=["cusparse::csrmm_kernel" if run == "sparse" else "gemm"] * 2)
        add_call(trace, 20, "custom::product", None, kernels=unexplained)
        house.ingest(trace.write(f"{run}.json"))
    rates = house.sql("SELECT run, explained, flop_per_s, peak_share FROM timeline_step_rates ORDER BY run").rows()
    assert rates == [
        ("little", 0.4, None, None),
        ("most", close(2 / 3), close(1e8 / 30e-6), close(1e8 / 30e-6 / 312e12)),
        ("sparse", 0, None, None),
    ]


@pytest.mark.slow
def test_the_peak_is_that_of_the_partition_the_model_and_the_precision(house):
    """Each does 1e8 FLOP in 10 µs, which is 10 TFLOP/s."""
    gpus = {
        "an eighth": ("AMD Instinct MI300X", 38, "Cijk_Ailk_BBS_BH", HALF, 1307.4 / 8),
        "tf32": ("AMD Instinct MI300X", 304, "Cijk_Ailk_S_MX_B", "float", 653.7),
        "mi250": ("AMD Instinct MI250X/MI250", 104, "Cijk_Ailk_BBS_BH", HALF, 362.1 / 2),
        "mi250x": ("AMD Instinct MI250X/MI250", 110, "Cijk_Ailk_BBS_BH", HALF, 383 / 2),
    }
    for run, (model, units, kernel, element, peak) in gpus.items():
        trace = Trace(model=model, compute_units=units)
        add_call(trace, 0, "aten::mm", [[500, 100], [100, 1000]], kernels=[kernel], element=element)
        assert house.timeline_steps(trace.write(f"{run}.json"))["peak_share"].item() == pytest.approx(10 / peak, 1e-3)


def test_replayed_and_compiled_work_goes_by_its_kernel(house, cli):
    trace, long_name = Trace(), "Cijk_Alik_Bljk" + "_MT128x192x64" * 40
    trace.operator("Torch-Compiled Region: 0/0", 0, 50)
    trace.work("triton_poi_fused_convolution_relu_0", 20, 30, 10)
    trace.operator("vllm::model", 60, 90)
    replay = trace.call("cudaGraphLaunch", 70, 75)
    trace.work(long_name, 80, 120, correlation=replay)
    trace.work("sage_fwd", 120, 140, correlation=replay)
    house.ingest(trace.write("t.json"))
    rows = house.timeline_operators("t")
    assert rows.select("operator", "kind").rows() == [
        (None, "matrix product"),
        (None, "attention"),
        (None, "elementwise"),
    ]
    assert rows["kernel"][0] == long_name
    table = cli("timeline", "operators", "t", "--by", "kernel").out
    assert (table.count("…"), len(table.splitlines()) < 10) == (1, True)


@real_files
def test_real_operators_match_a_separate_reader_and_pytorchs_count(house):
    for name in ("base", "bert_h100", "qwen_mi300"):
        path = next((REAL / "timeline").rglob(f"{name}.*"))
        house.ingest(path, run=name)
        ours = {row["operator"]: row for row in house.timeline_operators(name).to_dicts()}
        expected = [
            row for row in read_table(REAL / "timeline/expected/operators.tsv", "\t") if row["file"] == path.name
        ]
        assert expected
        for row in expected:
            found = ours[row["operator"]]
            assert (found["launches"], found["gpu_s"]) == (
                int(row["launches"]),
                pytest.approx(float(row["gpu_s"]), abs=2e-9),
            )
    counted = "SELECT sum(calls), sum(flop) FROM operator_times WHERE run = 'base' AND operator = 'aten::mm'"
    assert house.sql(counted).row(0) == (156, 28_037_546_508_288)
