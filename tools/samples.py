"""Write the synthetic samples: python tools/samples.py DIRECTORY. Every value is invented, from a fixed seed."""

import random
import sys
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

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


def main(folder: Path) -> None:
    power(folder / "power")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
