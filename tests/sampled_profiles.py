"""Synthetic profiles with source lines, through a stand-in for NVIDIA's package."""

import json
from pathlib import Path
from types import SimpleNamespace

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


def report_saver(monkeypatch):
    """A function that saves an `.ncu-rep`, which the reader then takes for one with these counts."""
    launches = {}
    monkeypatch.setattr(report, "_convert", lambda _, path, target, __: target.write_text(launches[path.name]))

    def saved(name, counts=SOUND, nanoseconds=1000, lines=LINES, source=SOURCE):
        launches[name] = (json.dumps(report_child.launch(action(counts, nanoseconds, lines, source))) + "\n") * 2
        Path(name).write_bytes(b"NVR\0\2\0\0\0\x08\7")
        return name

    return saved
