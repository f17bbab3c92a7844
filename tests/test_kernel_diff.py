"""Diagnoses: on synthetic profiles with one fault each, and on real ones whose faults are known."""

import re
import shutil

import pytest

import warphouse
from support import REAL, close, one_line, real_files, write

HEADER = '"ID","Kernel Name","Block Size","Grid Size","Section Name","Metric Name","Metric Unit","Metric Value"'
HEALTHY = {
    "Duration [us]": 100,
    "SM Frequency [Ghz]": 1.9,
    "Compute (SM) Throughput [%]": 75,
    "Memory Throughput [%]": 75,
    "DRAM Throughput [%]": 75,
    "L1/TEX Cache Throughput [%]": 20,
    "dram__bytes.sum [Mbyte]": 200,
    "Executed Instructions [inst]": 1e6,
    "Avg. Active Threads Per Warp []": 32,
    "Local Memory Spilling Requests []": 0,
    "Achieved Occupancy [%]": 90,
    "Theoretical Occupancy [%]": 100,
    "Block Limit Registers [block]": 16,
    "Block Limit Warps [block]": 8,
    "memory_l2_theoretical_sectors_global [sector]": 1000,
    "memory_l2_theoretical_sectors_global_ideal [sector]": 1000,
    "memory_l1_wavefronts_shared [sector]": 1000,
    "memory_l1_wavefronts_shared_ideal [sector]": 1000,
    "sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_active [%]": 0,
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active [%]": 60,
}
# Each kernel is named for its cause, and is twice as slow. Some faults bring more instructions or traffic with them.
FAULTS = {
    "uncoalesced access": {"memory_l2_theoretical_sectors_global": 4000, "dram__bytes.sum": 400},
    "bank conflicts": {"memory_l1_wavefronts_shared": 16000, "L1/TEX Cache Throughput": 90},
    "register spills": {"Local Memory Spilling Requests": 1e6, "Executed Instructions": 2e6, "dram__bytes.sum": 400},
    "divergence": {"Avg. Active Threads Per Warp": 16, "Executed Instructions": 2e6},
    "lower occupancy": {
        "Achieved Occupancy": 22,
        "Theoretical Occupancy": 25,
        "Block Limit Registers": 2,
        "Compute (SM) Throughput": 37,
        "Memory Throughput": 37,
    },
    "more work": {"Executed Instructions": 2e6, "dram__bytes.sum": 400},
    "more traffic": {"dram__bytes.sum": 400},
    "higher precision": {"sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_active": 85},
    "tensor cores unused": {
        "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active": 0,
        "Executed Instructions": 9e6,
    },
    "lower clocks": {"SM Frequency": 0.95, "DRAM Throughput": 37},
}


def profile(name, kernels, metrics=HEALTHY, grid=64):
    lines = [HEADER]
    for launch, (kernel, changes) in enumerate(kernels.items()):
        for written, value in metrics.items():
            metric, unit = written[:-1].split(" [")
            lines.append(
                f'"{launch}","{kernel}","(256, 1, 1)","({grid}, 1, 1)","S","{metric}","{unit}","{changes.get(metric, value)}"'
            )
    return write(name, *lines)


def test_each_fault_is_the_first_cause_and_is_named_as_cured_the_other_way(house):
    slower = {cause: {"Duration": 200, **changes} for cause, changes in FAULTS.items()}
    # Signs that improved explain no slowdown.
    slower["improved"] = {"Duration": 200, "dram__bytes.sum": 100, "Achieved Occupancy": 99, "SM Frequency": 2.1}
    slower["unchanged"] = {}
    house.ingest(profile("a.csv", {key: {} for key in slower}), profile("b.csv", slower, grid=32))
    for sides, effect in ((("a", "b"), "appeared"), (("b", "a"), "cured")):
        first = house.kernels_diagnoses(*sides).filter(position=1)
        assert sorted(first.select("kernel", "cause", "effect").rows()) == [
            (each, each, effect) for each in sorted(FAULTS)
        ]
    assert "occupancy 22% → 90%, limited by registers" in first.filter(kernel="lower occupancy")["evidence"].item()


def test_kernels_match_by_label_or_raw_name_and_by_what_is_left_of_their_names(cli):
    base = profile("a.csv", {"void sobel<double>(int)": {}, "old(int)": {}, "gone": {}}, {"Duration [us]": 100})
    new = profile("b.csv", {"void sobel<float>(int)": {}, "fresh(int)": {}}, {"gpu__time_duration.sum [ns]": 25000})
    rows = cli.rows("kernels", "diff", base, new, "--rename", "old=fresh", "--metric", "Duration")
    assert [(row["new_kernel"], row["ratio"]) for row in rows] == [
        ("fresh(int)", close(0.25)),
        ("void sobel<float>(int)", close(0.25)),
    ]
    said = one_line(cli("kernels", "diff", base, new).out)
    for words in ("4.00× as fast", "one measurement", "Only in the base: gone, old.", "--set full"):
        assert words in said


def test_two_kernels_of_one_run_compare(cli, house):
    house.ingest(profile("a.csv", {"naive": {"Duration": 200, **FAULTS["divergence"]}, "sorted": {}, "other": {}}))
    said = cli("kernels", "diff", "a", "a", "--kernel", "naive", "--new-kernel", "sorted").out
    assert said.startswith("naive → sorted: 2.00× as fast, 200 µs → 100 µs\nLikeliest cause: divergence, now cured.")
    assert "--new-kernel" in cli.refused("kernels", "diff", "a", "a")
    assert "The base has naive" in cli.refused("kernels", "diff", "a", profile("b.csv", {"x": {}, "y": {}}))


@real_files
@pytest.mark.parametrize("page", ["details", "raw"])
def test_real_faults_are_named_by_diff_and_by_compare(empty_file, page):
    known = {
        "activation": "divergence",
        "gather": "uncoalesced access",
        "polynomial": "register spills",
        "transpose": "bank conflicts",
    }
    house = warphouse.connect(shutil.copy(empty_file, "real.duckdb"))
    for run in ("before", "after"):
        house.ingest(REAL / "h100" / f"{run}.{page}.csv.gz", run=run)
    for sides, effect in ((("before", "after"), "appeared"), (("after", "before"), "cured")):
        first = house.kernels_diagnoses(*sides).filter(position=1, effect=effect)
        assert {kernel.split("(")[0]: cause for kernel, cause in first.select("kernel", "cause").rows()} == known
    said = house.gate("before", "after").causes
    assert {subject.split("(")[0]: words.split(":")[0] for subject, words in said.items()} == known


LOADING = HEALTHY | {
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum []": 64_000,
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum [sector]": 256_000,
    "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum [inst]": 1e6,
    "Static Shared Memory Per Block [byte/block]": 0,
}


def test_a_speed_up_is_worded_as_what_it_is(cli):
    requests, sectors, products, shared = (name.split(" [")[0] for name in list(LOADING)[-4:])
    faster = {"Duration": 50, "Executed Instructions": 5e5}
    gains = {
        "more reuse": {requests: 2000, sectors: 8000, shared: 8192},
        "more reuse ": {requests: 16_000, sectors: 64_000},
        "wider loads": {requests: 16_000},
        # Half of the problem is no reuse.
        "fewer instructions": {requests: 32_000, sectors: 128_000, products: 5e5},
    }
    names = {f"k{at}": gain.strip() for at, gain in enumerate(gains)}
    base = profile("a.csv", {name: {} for name in names}, LOADING)
    new = profile("b.csv", {name: faster | own for name, own in zip(names, gains.values(), strict=True)}, LOADING)
    said = one_line(cli("kernels", "diff", base, new).out)
    assert dict(re.findall(r"(k\d): 2.00× as fast, 100 µs → 50 µs Likeliest cause: ([\w ,]+)\.", said)) == names
    assert "Loads from global memory 64,000 → 2,000, shared memory per block 0.0 kB → 8.2 kB" in said


def test_a_details_page_shows_tiling_by_its_shared_memory(house):
    metrics = HEALTHY | {"Static Shared Memory Per Block [byte/block]": 0}
    tiled = {"Duration": 60, "Executed Instructions": 6e5, "Static Shared Memory Per Block": 8192}
    causes = house.kernels_diagnoses(profile("a.csv", {"k": {}}, metrics), profile("b.csv", {"k": tiled}, metrics))
    assert causes.select("cause", "effect").rows() == [("less reuse", "cured")]


@pytest.mark.parametrize(
    ("metric", "base", "new", "evidence"),
    [("device__attribute_display_name", "A100", "H100", "A100 → H100"), ("# SMs", 108, 132, "108 SMs → 132 SMs")],
)
def test_another_gpu_is_said_first_and_leaves_only_the_causes_in_the_code(cli, house, metric, base, new, evidence):
    slower = {"Duration": 200, "SM Frequency": 0.95, "Achieved Occupancy": 22, **FAULTS["divergence"]}
    house.ingest(
        profile("a.csv", {"k": slower}, HEALTHY | {f"{metric} []": base}),
        profile("b.csv", {"k": {}}, HEALTHY | {f"{metric} []": new}),
    )
    causes = house.kernels_diagnoses("a", "b")
    assert causes.select("cause", "effect", "explains").rows() == [
        ("another GPU", "changed", None),
        ("divergence", "cured", None),
    ]
    assert cli("kernels", "diff", "a", "b").out.startswith(f"The GPU changed: {evidence}.")


def test_barriers_can_limit_the_occupancy(house):
    metrics = HEALTHY | {"Block Limit Registers [block]": 6, "Block Limit Barriers [block]": 32}
    slower = FAULTS["lower occupancy"] | {"Duration": 200, "Block Limit Registers": 6, "Block Limit Barriers": 2}
    causes = house.kernels_diagnoses(profile("a.csv", {"k": {}}, metrics), profile("b.csv", {"k": slower}, metrics))
    assert causes["evidence"][0].endswith("limited by barriers")
