"""Write the synthetic samples: python tools/samples.py DIRECTORY. Every value is invented, from a fixed seed."""

import json
import random
import sys
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import programs
import training

NOTE = "Synthetic sample: every value is invented."


def write(path: Path, lines: Iterable[str], *, note: str | None = f"# {NOTE}") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in ([note] if note else []) + list(lines)), encoding="utf-8")


def power_samples(idle: float, peak: float, rng: random.Random) -> Iterator[dict[str, object]]:
    models = {"tiny-lm": 0.55, "small-lm": 0.8, "base-lm": 1.0}
    for _ in range(5):
        watts = idle + rng.gauss(0, 0.5)
        yield {"model_name": "baseline", "batch_size": 0, "dtype": "float32", "power_draw_watts": f"{watts:.2f}"}
    for model, dtype, batch, context in product(models, ("float16", "float32"), (1, 8, 64), (512, 2048)):
        for _ in range(5):
            load = models[model] * batch / (batch + 6) * (context / 2048) ** 0.2 * rng.gauss(1, 0.03)
            watts = idle + (peak - idle) * load * (0.85 if dtype == "float16" else 1) + rng.gauss(0, 2)
            yield {
                "model_name": model,
                "batch_size": batch,
                "dtype": dtype,
                "context_window": context,
                "tokens_per_second": f"{load * peak * (90 if dtype == 'float16' else 35) / models[model] ** 2:.1f}",
                "mfu_percentage_calflops": f"{load * (42 if dtype == 'float16' else 58):.3f}",
                "gpu_utilization": f"{min(100, 100 * load**0.4 + rng.gauss(0, 3)):.0f}",
                "power_draw_watts": f"{watts:.2f}",
                "power_meter_active_power_w": f"{95 + 1.1 * watts + rng.gauss(0, 4):.1f}",
            }


def power(folder: Path) -> None:
    rng = random.Random(1)
    rows = list(power_samples(34, 300, rng))
    names = list(rows[-1])
    lines = [",".join(str(row.get(name, "")) for name in names) for row in rows]
    write(folder / "mfu_benchmark_results_L40_64.csv", [",".join(names), *lines])
    header = ",".join([*names[:4], *(f"{name}_mean" for name in names[4:]), "samples_per_config"])
    for label, idle, peak in (("A100", 55, 390), ("MI210", 41, 260)):
        one_each = list(power_samples(idle, peak, rng))[::5]
        lines = [",".join(str(row.get(name, "")) for name in names) + ",300" for row in one_each]
        write(folder / f"mfu_aggregated_per_config_{label}.csv", [header, *lines])


def quoted(*cells: object) -> str:
    return ",".join('"' + str(cell).replace('"', '""') + '"' for cell in cells)


# Name, grid, µs, compute %, memory %, occupancy %, registers, FFMA per cycle.
KERNELS = (
    ("void gemm<float, 128>(const float *, const float *, float *, int)", 1024, 840, 86, 41, 48, 96, 5200),
    ("void gemm<__half, 128>(const __half *, const __half *, float *, int)", 1024, 310, 74, 52, 47, 88, 4300),
    ("softmax(float *, int)", 4096, 190, 22, 83, 91, 32, 310),
    ("void layer_norm<float>(float *, const float *, int)", 256, 42, 14, 31, 38, 40, 120),
)


def ncu_lines(changed: bool, rng: random.Random) -> Iterator[str]:
    launch_columns = ("ID", "Process ID", "Process Name", "Host Name", "thread Domain:Push/Pop_Range", "Kernel Name")
    metric_columns = ("Section Name", "Metric Name", "Metric Unit", "Metric Value")
    rule_columns = ("Rule Name", "Rule Type", "Rule Description", "Estimated Speedup Type", "Estimated Speedup")
    yield "==PROF== Connected to process 4242 (./model)"
    yield quoted(*launch_columns, "Block Size", "Grid Size", "Device", *metric_columns, *rule_columns)
    for launch, (name, grid, time, compute, memory, occupancy, registers, fma) in enumerate(KERNELS * 6):
        if changed and name.startswith("softmax"):
            time, memory, occupancy, registers = time * 1.18, memory / 1.18, occupancy * 0.55, 72
        if changed and "__half" in name:
            time *= 0.9
        phase = "forward" if launch < 12 else "backward"
        nvtx = f'4242 "<default domain>:{phase}:none:none:none:none:none:none" '
        head = (launch, 4242, "model", "127.0.0.1", nvtx, name, "(256, 1, 1)", f"({grid}, 1, 1)", 0)
        light, roof, per_cycle = "GPU Speed Of Light Throughput", "Roofline", "Thread Instructions Executed Per Cycle"
        states = "Warp State Statistics"
        for section, metric, unit, value in (
            (light, "Duration", "us", time * rng.gauss(1, 0.004)),
            (light, "SM Frequency", "Ghz", 1.41),
            (light, "DRAM Frequency", "Ghz", 1.21),
            (light, "Compute (SM) Throughput", "%", compute + rng.gauss(0, 0.3)),
            (light, "Memory Throughput", "%", memory + rng.gauss(0, 0.3)),
            ("Memory Workload Analysis", "Memory Throughput", "Gbyte/s", memory * 15.4),
            ("Memory Workload Analysis", "L2 Hit Rate", "%", 100 - memory + rng.gauss(0, 0.3)),
            ("Launch Statistics", "Registers Per Thread", "register/thread", registers),
            ("Occupancy", "Achieved Occupancy", "%", occupancy + rng.gauss(0, 0.2)),
            (states, "Warp Cycles Per Issued Instruction", "cycle", 6 + memory / 4),
            (roof, f"Predicated-On FADD {per_cycle}", "inst/cycle", fma / 20),
            (roof, f"Predicated-On FMUL {per_cycle}", "inst/cycle", fma / 40),
            (roof, f"Predicated-On FFMA {per_cycle}", "inst/cycle", fma),
            (roof, "Theoretical Predicated-On FFMA Operations", "inst", 13824),
            (roof, "Theoretical DRAM Bytes Accessible", "byte/cycle", 1280),
        ):
            yield quoted(*head, section, metric, unit, f"{value:,.2f}") + ","
        stall = f"A warp spends {memory / 4:.1f} cycles on a scoreboard dependency on a L1TEX operation."
        yield quoted(*head, states, "", "", "", "CPIStall", "INF", stall, "", "")
        if name.startswith("softmax"):
            yield quoted(
                *head, "Source", "", "", "", "UncoalescedGlobalAccess", "OPT", "Loads are strided.", "global", 31.5
            )
        if occupancy < 50:
            yield quoted(
                *head, "Occupancy", "", "", "", "AchievedOccupancy", "OPT", "Few warps are active.", "local", 40
            )


def fossil_lines(changed: bool) -> Iterator[str]:
    rng = random.Random(4)
    for app, pipelines in (("canyon", 14), ("harbour", 9), ("orbit", 6)):
        yield (
            "Database,Pipeline type,Pipeline hash,PSO wall duration (ns),PSO duration (ns),Stage duration (ns),"
            "Executable name,Subgroup size,Instructions,Code size,SENDs,Loops,Cycles,Spills,Fills"
        )
        for index in range(pipelines):
            wall = rng.randrange(4_000_000, 30_000_000) * (103 if changed else 100) // 100
            start = f"fossils/{app}.1.foz,GRAPHICS,{rng.getrandbits(64):016x},{wall},{wall},{wall // 2}"
            for executable, width in (("vertex", 8), ("SIMD8 fragment", 8), ("SIMD16 fragment", 16)):
                size, sends, step = rng.randrange(40, 900), rng.randrange(1, 20), rng.choice((0, 0, -9, -4, -2, 3))
                size += step * changed
                spills = 6 * (changed and app == "orbit" and index == 0)
                if not (spills and width == 16):
                    yield f"{start},{executable},{width},{size},{size * 16},{sends},{index % 3},{size * 7},{spills},{spills * 2}"


def shader_log_lines(changed: bool) -> Iterator[str]:
    for index in range(1, 7):
        size = 30 * index - 2 * changed
        yield f"shaders/teapot/{index}.shader_test - FS SIMD8 shader: {size} inst, 0 loops, {size * 5} cycles, 0:0 spills:fills"
    yield f"Thread 0 took {1.5 + 0.1 * changed:.2f} seconds and compiled 6 shaders"


def fft_token(length: int) -> str:
    return f"complex_forward_len_{length}_single_ip_batch_100_istride_1_CI_ostride_1_CI_idist_{length}_odist_{length}"


FFT_CHANGES = {64: 1, 256: 1, 1024: 1, 4096: 0.8, 16384: 0.85, 65536: 1}


def fft_lines(changed: bool, rng: random.Random) -> Iterator[str]:
    yield "# title: powers_of_two"
    for length, change in FFT_CHANGES.items():
        time = (0.003 + length * length.bit_length() * 1.5e-7) * (change if changed else 1)
        yield "\t".join([fft_token(length), "10", *(f"{time * rng.gauss(1, 0.006):.6g}" for _ in range(10))])


def scaling_lines(rng: random.Random) -> Iterator[str]:
    for series, peak, knee in (
        ("sequential,cpp,12th Gen Intel(R) Core(TM) i9-12900K", 2400, 60),
        ("parallel,cuda,NVIDIA A100-PCIE-40GB", 1900, 9000),
        ("parallel,hip,AMD Radeon PRO W6800", 1500, 4000),
    ):
        for size, _ in product((4, 8, 12, 16), range(5)):
            yield f"{series},{size},{peak / (1 + size**3 / knee) * rng.gauss(1, 0.004):.2f}"


def nsys_lines(rng: random.Random) -> Iterator[str]:
    yield "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,Device,Name"
    yield "1000,52000,1,,,,,,,,Sample GPU (0),[CUDA memcpy Host-to-Device]"
    for launch, (name, grid, time, *_, registers, _) in enumerate(KERNELS * 8, 2):
        cells = (
            f"{launch * 10**6},{time * rng.gauss(950, 4):.0f},{launch},{grid},1,1,256,1,1,{registers},Sample GPU (0)"
        )
        yield f"{cells},{quoted(name)}"


def rocprof_lines(rng: random.Random) -> Iterator[str]:
    yield "Index,KernelName,gpu-id,grd,wgr,lds,scr,arch_vgpr,sgpr,BeginNs,EndNs"
    for launch, (name, grid, time, *_, registers, _) in enumerate(KERNELS * 8):
        start = 10**16 + launch * 10**6
        times = f"{start},{start + round(time * rng.gauss(1100, 5))}"
        yield f"{launch},{quoted(name + ' [clone .kd]')},0,{grid * 256},256,0,0,{registers},32,{times}"


def smi_lines(rng: random.Random) -> Iterator[str]:
    yield "timestamp, index, name, power.draw [W], utilization.gpu [%], temperature.gpu"
    for second, gpu in product(range(60), range(2)):
        load = (10 + 5 * gpu <= second < 50) * rng.gauss(0.93 - 0.2 * gpu, 0.02)
        readings = (
            f"{55 + 260 * load + rng.gauss(0, 2):.2f} W, {100 * load:.0f} %, {34 + min(second, 50) * 0.6 - 4 * gpu:.0f}"
        )
        yield f"2026/02/02 09:30:{second:02}.{10 * gpu:03}, {gpu}, Sample GPU, {readings}"


def gbench_json(changed: bool, rng: random.Random) -> str:
    entries = [
        {
            "name": f"{name}/{size}",
            "run_type": "iteration",
            "iterations": 1000,
            "real_time": round((4 + size * cost) * (0.8 if changed and name == "sort" else 1) * rng.gauss(1, 0.004), 3),
            "time_unit": "us",
        }
        for (name, cost), size, _ in product((("scan", 0.0004), ("sort", 0.003)), (1024, 16384, 262144), range(5))
    ]
    rows = ",\n".join(map(json.dumps, entries))
    return f'{{"context": {json.dumps({"note": NOTE})}, "benchmarks": [\n{rows}\n]}}'


def nvbench_lines(rng: random.Random) -> Iterator[str]:
    yield "Benchmark,Device,Device Name,T,Elements (pow2),Elements,Skipped,Samples,GPU Time (sec),Noise"
    for (kind, width), power in product((("F32", 4), ("F64", 8)), (20, 24)):
        time = (3e-6 + 2**power * width / 1.3e12) * rng.gauss(1, 0.002)
        yield f"reduce,0,Sample GPU,{kind},2^{power},{2**power},No,400,{time:.6g},0.012"


def nightly_lines(rng: random.Random) -> Iterator[str]:
    """One test steps up on the 12th, and the other has one outlier."""
    yield "run,measured_at,subject,metric,value,unit"
    for day in range(1, 25):
        for subject, time in (
            ("train_step", 212 * (1.12 if day >= 12 else 1)),
            ("decode", 31 * (1.6 if day == 7 else 1)),
        ):
            yield f"nightly-{day:02},2026-01-{day:02},{subject},time,{time * rng.gauss(1, 0.01):.2f},ms"


def main(folder: Path) -> None:
    for seed, run in enumerate(("before", "after")):
        rng, changed = random.Random(seed), run == "after"
        write(folder / run / "ncu.csv", ncu_lines(changed, rng))
        write(folder / run / "fossils.csv", fossil_lines(changed))
        write(folder / run / "shader-db.log", shader_log_lines(changed))
        write(folder / run / "powers_of_two.dat", fft_lines(changed, rng))
        write(
            folder / run / "specs.txt", ["Host info:", "    hostname: bench", "Device info:", "    device: Sample GPU"]
        )
        write(folder / run / "scaling.csv", scaling_lines(rng))
        write(folder / run / "gbench.json", [gbench_json(changed, rng)], note=None)
        write(folder / run / "nvbench.csv", nvbench_lines(rng))
    rng = random.Random(2)
    write(folder / "traces" / "nsys.csv", nsys_lines(rng))
    write(folder / "traces" / "rocprof.csv", rocprof_lines(rng))
    summary = ["Name,Calls,TotalDurationNs,AverageNs,Percentage", "reduce_rows(float *),40,520000,13000,100"]
    write(folder / "traces" / "rocprof-reduce.stats.csv", summary)
    write(folder / "traces" / "nvidia-smi.csv", smi_lines(rng))
    write(folder / "nightly.csv", nightly_lines(rng))
    reported = (
        f"{fft_token(length)}\t{1 / c:.3f}\t{0.98 / c:.3f}\t{1.02 / c:.3f}\t{0.6 if c == 1 else 0.0002}"
        for length, c in FFT_CHANGES.items()
    )
    write(
        folder / "after" / "after-over-before-powers_of_two.sdat",
        ["token\tspeedup\tspeedup_low\tspeedup_high\tspeedup_pval", *reported],
    )
    power(folder / "power")
    training.write_run(folder / "train-before", loading=(1200, 1200), seed=3)
    training.write_run(folder / "train-after", loading=(1200, 9200), seed=4)
    (formats := folder.parent / "formats").mkdir(exist_ok=True)
    programs.write_model(formats / "model-trace.json")
    programs.write_server(formats / "server-trace.json")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
