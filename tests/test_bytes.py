"""The bytes that operators move, and their roofs."""

import pytest

from programs import HALF, Program

CONVOLUTION = {"Concrete Inputs": ["", "", "[1, 1]", "[2, 2]", "[1, 1]", "1"]}
GRADIENTS = {"Concrete Inputs": [*[""] * 7, "False", "", "", "[False, True, False]"]}
IMAGES, WEIGHTS, MAPS = [2, 3, 8, 8], [5, 3, 3, 3], [2, 5, 4, 4]
# Each operator's shapes, its other inputs, and its bytes.
CALLS = {
    "aten::mm": ([[4, 8], [8, 16], [4, 16]], {}, 2 * (32 + 128 + 64)),
    "aten::baddbmm": ([[1, 1, 5], [3, 4, 8], [3, 8, 5]], {}, 2 * (5 + 96 + 120 + 60)),
    "aten::cudnn_convolution": ([IMAGES, WEIGHTS], CONVOLUTION, 2 * (384 + 135 + 160)),
    "aten::convolution_backward": ([MAPS, IMAGES, WEIGHTS], GRADIENTS, 2 * (160 + 384 + 135)),
    "aten::_flash_attention_forward": (
        [[1, 10, 4, 8], [1, 20, 2, 8], [1, 20, 2, 8]],
        {"Concrete Inputs": [*[""] * 8, "False"]},
        2 * (320 + 320 + 320 + 320),
    ),
    "aten::sub": ([[1, 7], [5, 1]], {}, 2 * (7 + 5 + 35)),
    "aten::add_": ([[5, 7], [5, 7]], {"Input Strides": [[7, 1], [0, 1]]}, 2 * (35 + 7 + 35)),
    "aten::mul": ([[10], []], {"Input type": [HALF, "double"]}, 20 + 8 + 20),
    "aten::div": ([[10], [10]], {"Input type": [HALF, "float"]}, 20 + 40 + 40),
    "aten::gt": ([[10], []], {"Input type": ["float", "Scalar"]}, 40 + 10),
    "aten::fill_": ([[10]], {}, 20),
    "aten::copy_": ([[10], [10]], {"Input type": [HALF, "float"]}, 20 + 40),
    "aten::native_layer_norm": ([[6, 4], [4], [4]], {}, 2 * (24 + 4 + 4 + 24)),
    "aten::sum": ([[6, 4, 2]], {"Concrete Inputs": ["", "[0, -1]"]}, 2 * (48 + 4)),
    "aten::cat": ([[[3, 4], [5, 4]]], {"Input type": ["TensorList"]}, 4 * (32 + 32)),
    "aten::index": ([[100, 4]], {}, None),
}


def test_each_input_is_read_once_and_each_output_written_once(house):
    program = Program()
    for operator, (shapes, inputs, _) in CALLS.items():
        for _ in range(2):
            program.run(operator, 10, *shapes, inputs=inputs, kernel="CatArrayBatchedCopy<OpaqueType<4u>, int>")
    rows = house.timeline_operators(program.trace.write("trace.json"), by="shapes")
    assert dict(rows.select("operator", "bytes").rows()) == {
        operator: size and 2 * size for operator, (*_, size) in CALLS.items()
    }


@pytest.mark.slow
def test_the_slower_roof_bounds_an_operator(house, cli):
    program = Program("Synthetic GPU")
    program.run("aten::mm", 400, [1000, 1000], [1000, 1000])
    program.run("aten::mv", 8, [1000, 1000], [1000])
    program.run("aten::relu", 5, [1000, 1000])
    program.run("aten::gelu", 1, [1000, 1000])
    program.run("aten::copy_", 100, [10], [10], kernel="Memcpy HtoD", category="gpu_memcpy", bytes=10**6)
    house.ingest(program.trace.write("trace.json"))

    def roofs():
        rows = house.sql("SELECT operator, bytes_per_s / 1e9, bound, roof_share FROM operator_times").rows()
        return {operator: tuple(rest) for operator, *rest in rows}

    assert (roofs()["aten::mm"], roofs()["aten::relu"]) == ((15, None, None), (800, "memory", None))
    cli("hardware", "mine", "--name", "Synthetic GPU", "--peak", "fp16=10", "--peak", "memory=1000")
    assert roofs() == {
        "aten::mm": (15, "compute", pytest.approx(0.5)),
        "aten::mv": (250.5, "memory", pytest.approx(0.2505)),
        "aten::relu": (800, "memory", pytest.approx(0.8)),
        "aten::gelu": (4000, "memory", None),
        "aten::copy_": (10, None, None),
    }


@pytest.mark.slow
def test_a_gpu_with_faster_memory_keeps_the_edited_peaks_of_its_family(house):
    house.hardware("A100", peaks={"fp16": 100})
    for model, bandwidth in (("NVIDIA A100-SXM4-40GB", 1555), ("NVIDIA A100-SXM4-80GB", 2039)):
        program = Program(model)
        program.product(4096, 4096, 4096, 50)
        program.run("aten::relu", 4, [1000, 1000])
        shares = house.timeline_operators(program.trace.write("trace.json"), by="shapes")["roof_share"]
        assert list(shares) == pytest.approx([0.5, 1000 / bandwidth], rel=1e-4)


def test_a_gpu_that_rocm_numbers_after_the_cpus_has_its_roofs(house):
    program = Program("AMD Instinct MI300X")
    program.run("aten::relu", 4, [1000, 1000], device=2)
    path = program.trace.write("trace.json")
    path.write_text(path.read_text(encoding="utf-8").replace('{"id": 2, "name"', '{"id": 0, "name"'), encoding="utf-8")
    assert house.timeline_operators(path)["roof_share"].item() == pytest.approx(1000 / 5300)
