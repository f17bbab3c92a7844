"""The roofline's work by precision, and the names and total of `kernels top`. The fast tests' profiles are synthetic."""

import pytest

from support import REAL, close, real_files, write

CLOCK = {
    "gpu__time_duration.sum": ("us", 100),
    "gpc__cycles_elapsed.avg.per_second": ("Ghz", 2),
    "dram__bytes.sum": ("byte", 1e6),
}
ROOFLINE = "SELECT precision, flop_per_s FROM kernel_roofline WHERE flop_per_s > 0 ORDER BY precision"


def profile(kernels):
    lines = [
        f"{launch},{name},S,{metric},{unit},{value}"
        for launch, (name, metrics) in enumerate(kernels.items())
        for metric, (unit, value) in (CLOCK | metrics).items()
    ]
    return write("p.csv", "ID,Kernel Name,Section Name,Metric Name,Metric Unit,Metric Value", *lines)


def per_cycle(**counts):
    name = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum.per_cycle_elapsed"
    return {name.format(instruction): ("inst/cycle", count) for instruction, count in counts.items()}


def test_tensor_work_counts_once_and_packed_work_by_its_lanes(house):
    tensor = {
        "sm__ops_path_tensor_src_bf16_dst_fp32.sum": ("", 5e9),
        "sm__ops_path_tensor_op_hgmma_src_bf16_dst_fp32_sparsity_off.sum": ("", 4e9),
        "sm__ops_path_tensor_op_hmma_src_bf16_dst_fp32_sparsity_off.sum": ("", 1e9),
    }
    scalar = per_cycle(fadd=1, fmul=2, ffma=10, fadd2=100, fmul2=200, ffma2=1000, hadd=0, hmul=0, hfma=50)
    house.ingest(profile({"k": tensor | scalar}))
    assert house.sql(ROOFLINE).rows() == [
        ("half", close(4 * 50 * 2e9)),
        ("single", close((1 + 2 + 2 * 10 + 2 * 100 + 2 * 200 + 4 * 1000) * 2e9)),
        ("tensor bf16", close(5e9 / 100e-6)),
    ]


def test_work_that_was_not_counted_is_listed_and_never_drawn(cli, house):
    busy = {"sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active": ("%", 90)}
    house.ingest(profile({"gemm": busy | per_cycle(fadd=0, fmul=0, ffma=0)}))
    listed = house.sql("SELECT precision, flop_per_s FROM kernel_roofline WHERE not_counted IS NOT NULL")
    assert listed.rows() == [("tensor", None)]
    said = cli.refused("plot", "kernel-roofline", "p", "-o", "p.svg")
    assert "tensor-core work was not counted" in said
    assert "--set roofline" in said


def test_top_has_a_total_and_names_keep_whole_arguments(cli):
    names = ['"void mv<0, 0>(int)"', '"void mv<1, 0>(int)"', '"void mv<1, 1>(int)"', "f<c10::BFloat16>()", "f<float>()"]
    path = profile({name: {} for name in names})
    rows = cli.rows("kernels", "top", path)
    assert {row["short_name"] for row in rows} == {"mv<0, 0>", "mv<1, 0>", "mv<1, 1>", "f<c10::BFloat16>", "f<float>"}
    assert cli("kernels", "top", path, "-n", 2).out.splitlines()[-1].split()[:3] == ["total", "500", "µs"]


@real_files
@pytest.mark.parametrize("page", ["raw", "all"])
def test_real_products_stand_under_their_own_roofs(house, page):
    house.ingest(REAL / "h100" / f"gemm.{page}.csv.gz")
    products = house.sql("FROM kernel_roofline WHERE flop_per_s > 2e13 ORDER BY flop_per_s DESC")
    assert products["precision"].to_list() == ["tensor bf16", "tensor tf32", "single"]
    assert products["flop_per_s"].to_list() == pytest.approx([784e12, 404e12, 52e12], rel=0.01)
    assert products["flop_per_launch"].to_list() == pytest.approx([2 * 4096**3] * 3, rel=0.01)
    assert (products["flop_per_s"] < products["peak_flop_per_s"]).all()
