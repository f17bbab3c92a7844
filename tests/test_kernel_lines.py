"""Source lines, from a synthetic stand-in for NVIDIA's package. test_ncu_report.py has NVIDIA's own reports."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import one_line
from warphouse.readers.ncu import report, report_child

FILE = "/home/private/app/k.cu"
SOURCE = ["__global__ void k() {", "  float a = in[i * stride];", "  float b = other[i];", "  out[i] = a + b;"]
# Each instruction's line. The last has none.
LINES = [2, 2, 3, 4, None]
SOUND = {
    "smsp__pcsamp_sample_count": [10, 5, 5, 60, 20],
    "smsp__pcsamp_warps_issue_stalled_lg_throttle": [6, 0, 0, 10, 0],
    "smsp__pcsamp_warps_issue_stalled_long_scoreboard": [0, 1, 0, 45, 20],
    "smsp__pcsamp_warps_issue_stalled_lg_throttle_not_issued": [0, 0, 0, 59, 0],
    "smsp__pcsamp_warps_issue_stalled_selected": [4, 4, 5, 5, 0],
    "memory_l2_theoretical_sectors_global": [100, 0, 1000, 100, 0],
    "memory_l2_theoretical_sectors_global_ideal": [100, 0, 100, 100, 0],
}


def metric(values, unit=""):
    return SimpleNamespace(
        has_value=lambda: True,
        value=lambda: sum(values),
        unit=lambda: unit,
        has_correlation_ids=lambda: True,
        correlation_ids=lambda: SimpleNamespace(as_uint64=lambda at: 16 * at),
        num_instances=lambda: len(values),
        as_uint64=values.__getitem__,
    )


def action(counts, nanoseconds, lines, source):
    metrics = {name: metric(values) for name, values in counts.items()}
    metrics["gpu__time_duration.sum"] = metric([nanoseconds], "ns")
    metrics["gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"] = metric([80], "%")
    places = [line and SimpleNamespace(file_name=lambda: FILE, line=lambda line=line: line) for line in lines]
    return SimpleNamespace(
        NameBase_DEMANGLED=1,
        name=lambda *_: "k()",
        metric_names=lambda: list(metrics),
        metric_by_name=metrics.get,
        nvtx_state=lambda: None,
        rule_results_as_dicts=list,
        source_info=lambda address: places[address // 16],
        source_files=lambda: {FILE: "\n".join(source)},
        sass_by_pc=lambda _: "FADD R0, R1, R2",
    )


@pytest.fixture
def profile(monkeypatch):
    launches = {}
    monkeypatch.setattr(report, "_convert", lambda _, path, target, __: target.write_text(launches[path.name]))

    def saved(name, counts=SOUND, nanoseconds=1000, lines=LINES, source=SOURCE):
        launches[name] = (json.dumps(report_child.launch(action(counts, nanoseconds, lines, source))) + "\n") * 2
        Path(name).write_bytes(b"NVR\0\2\0\0\0\x08\7")
        return name

    return saved


def test_lines_have_their_share_of_all_samples_their_main_stall_and_their_text(cli, house, profile):
    house.ingest(profile("a.ncu-rep"))
    assert house.kernels_lines("a").select("file", "line", "samples", "share", "stall", "text").rows() == [
        ("~/app/k.cu", 4, 2 * 60, 0.6, "long scoreboard", "out[i] = a + b;"),
        ("~/app/k.cu", 2, 2 * 15, 0.15, "lg throttle", "float a = in[i * stride];"),
        ("~/app/k.cu", 3, 2 * 5, 0.05, None, "float b = other[i];"),
    ]
    assert one_line(cli("kernels", "lines", "a", "-n", "1").out).endswith(
        "k.cu:4 120 60.0% long scoreboard out[i] = a + b;"
    )


def test_a_profile_without_samples_or_lines_is_told_the_options(cli, profile):
    assert "--section SourceCounters" in one_line(cli.refused("kernels", "lines", profile("a.ncu-rep", {})))
    said = one_line(cli.refused("kernels", "lines", profile("b.ncu-rep", lines=[None] * 5)))
    assert "have no line information. Compile with nvcc -lineinfo" in said


@pytest.mark.slow
def test_a_cause_points_to_the_line_whose_waste_grew_though_lines_moved(cli, house, profile):
    # The second load wastes more, and did so before.
    worse = SOUND | {"memory_l2_theoretical_sectors_global": [800, 0, 1000, 100, 0]}
    moved = [line and line + 1 for line in LINES]
    house.ingest(profile("a.ncu-rep"), profile("b.ncu-rep", worse, 1500, moved, ["// New.", *SOURCE]))
    first = house.kernels_diagnoses("a", "b").row(0, named=True)
    assert (first["cause"], first["file"], first["line"]) == ("uncoalesced access", "~/app/k.cu", 3)
    said = one_line(cli("kernels", "diff", "b", "a").out)
    assert "Line: k.cu:3 of the base, with 100% of the difference in wasted sectors: float a = in[i * stride];" in said
    assert ", at k.cu:3" in one_line(cli("compare", "a", "b").out)
    cli("report", "b", "--base", "a", "-o", "r.html")
    page = Path("r.html").read_text()
    assert ", at k.cu:3" in page
    assert "Source lines" in page
