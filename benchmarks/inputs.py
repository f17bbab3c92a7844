"""Large synthetic inputs, from fixed seeds."""

import json
import random
from pathlib import Path


def ncu(path: Path, launches: int, seed: int = 1) -> Path:
    """A details page with 50 metrics per launch, of 200 kernels."""
    rng = random.Random(seed)
    columns = "ID,Process ID,Process Name,Host Name,Kernel Name,Context,Stream,Block Size,Grid Size,Device,CC"
    units = ("%", "cycle", "Kbyte", "inst", "")
    metrics = [
        f'"Analysis Of Workload Part {index % 5}","Counter number {index}","{units[index % 5]}"' for index in range(49)
    ]
    metrics.insert(0, '"GPU Speed Of Light Throughput","Duration","us"')
    with path.open("w") as file:
        file.write("==PROF== Connected to process 4242 (python3)\n")
        file.write('"' + f"{columns},Section Name,Metric Name,Metric Unit,Metric Value".replace(",", '","') + '"\n')
        for launch in range(launches):
            kernel = f"void tile_{rng.randrange(200)}<float, 256, 32>(const float *, const float *, float *, int, int)"
            start = (
                f'"{launch}","4242","python3","127.0.0.1","{kernel}","1","7","(128, 1, 1)","(2048, 1, 1)","0","9.0",'
            )
            file.write("".join([f'{start}{metric},"{rng.uniform(1, 5000):,.2f}"\n' for metric in metrics]))
    return path


def trace(path: Path, launches: int) -> Path:
    """Nsight Systems' GPU trace, of 200 kernels."""
    rng = random.Random(3)
    with path.open("w") as file:
        file.write(
            "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,StcSMem (MB),DymSMem (MB),Bytes (MB),"
            "Throughput (MB/s),SrcMemKd,DstMemKd,Device,Ctx,Strm,Name\n"
        )
        for launch in range(launches):
            tile = rng.randrange(200)
            file.write(
                f"{launch * 9000},{rng.randrange(2000, 8000)},{launch},{64 + tile},1,1,256,1,1,32,0.000,0.000,,,,,"
                f'Sample GPU (0),1,7,"void tile_{tile}<float, 256, 32>(const float *, float *, int)"\n'
            )
    return path


def table(path: Path, cases: int, samples: int, seed: int = 1, runs: range | None = None) -> Path:
    """A long table, with a run column if `runs` are given."""
    rng = random.Random(seed)
    with path.open("w") as file:
        file.write("run," * bool(runs) + "subject,metric,value,unit\n")
        for start in [f"night-{run}," for run in runs] if runs else [""]:
            for _ in range(samples):
                file.writelines(f"{start}case_{case},time,{rng.gauss(10, 0.1):.4f},ms\n" for case in range(cases))
    return path


def wide_and_long(folder: Path, rows: int, metrics: int) -> tuple[Path, Path]:
    """The same values with a column per metric, and with a row per value. Every tenth row is of the same kernel."""
    rng, names = random.Random(4), [f"counter_{number}" for number in range(metrics)]
    paths = folder / "wide.csv", folder / "long.csv"
    with paths[0].open("w") as wide, paths[1].open("w") as long:
        wide.write(",".join(["kernel", *names]) + "\n")
        long.write("subject,metric,value\n")
        for row in range(rows):
            kernel, values = f"kernel_{row % 10}", [f"{rng.gauss(10, 0.1):.4f}" for _ in names]
            wide.write(",".join([kernel, *values]) + "\n")
            long.writelines(f"{kernel},{name},{value}\n" for name, value in zip(names, values, strict=True))
    return paths


def fossils(path: Path, apps: int, *, changed: bool) -> Path:
    """5,000 shaders per application. A change touches one in twenty."""
    rng = random.Random(2)
    header = (
        "Database,Pipeline type,Pipeline hash,PSO wall duration (ns),PSO duration (ns),Stage duration (ns),Executable name,"
        "Subgroup size,Instruction Count,SEND Count,Loop Count,Cycle Count,Spill Count,Fill Count,Scratch Memory Size,"
        "Max dispatch width,Max live registers\n"
    )
    with path.open("w") as file:
        for app in range(apps):
            lines = [header]
            for _ in range(2500):
                took = rng.getrandbits(24)
                start = f"fossils/games/game_{app}.foz,GRAPHICS,{rng.getrandbits(64):016x},{took},{took},{took // 3}"
                for stage in ("vertex,8", "SIMD16 fragment,16"):
                    size, sends = 30 + rng.getrandbits(11) - 3 * (rng.random() < 0.05) * changed, rng.getrandbits(6)
                    lines.append(f"{start},{stage},{size},{sends},{sends % 4},{size * 23},0,0,0,32,{sends + 16}\n")
            file.write("".join(lines))
    return path


def fft(path: Path, cases: int, seed: int) -> Path:
    """20 samples of each case."""
    rng = random.Random(seed)
    with path.open("w") as file:
        file.write("# title: sweep\n")
        for size in range(8, cases + 8):
            token = (
                f"complex_forward_len_{size}_single_ip_batch_100_istride_1_CI_ostride_1_CI_idist_{size}_odist_{size}"
            )
            file.write("\t".join([token, "20", *(f"{size * rng.gauss(1e-4, 1e-6):.6g}" for _ in range(20))]) + "\n")
    return path


def asv_and_table(folder: Path, files: int, benchmarks: int) -> tuple[Path, Path]:
    """The same values as asv's results of two machines, and as one table."""
    rng, results, rows = random.Random(5), folder / "results", ["run,subject,metric,value,unit"]
    columns = ["result", "params", "version", "started_at", "duration"]
    columns += [f"stats_{name}" for name in ("ci_99_a", "ci_99_b", "q_25", "q_75", "number", "repeat")]
    for number in range(files):
        machine, commit, date = "ab"[number % 2], f"{number // 2:08x}" * 5, 1_700_000_000_000 + number // 2 * 10**7
        times = {f"suite.Kernels.time_case_{case}": rng.gauss(1, 0.01) for case in range(benchmarks)}
        stats = [[0.9], [1.1], [0.99], [1.01], [1], [10]]
        document = {"commit_hash": commit, "env_name": "py3.12", "date": date, "params": {"machine": machine}}
        document["result_columns"] = columns
        document["results"] = {name: [[time], [], "f" * 64, date, 1.5, *stats] for name, time in times.items()}
        (results / machine).mkdir(parents=True, exist_ok=True)
        (results / machine / f"{commit[:8]}-py3.12.json").write_text(json.dumps(document))
        rows += [f"{commit[:8]}-{machine},{name},time,{time},s" for name, time in times.items()]
    (path := folder / "history.csv").write_text("\n".join(rows) + "\n")
    return results, path
