"""Run the benchmarks that are named, or all: python benchmarks/run.py [NAME...]. Each makes its own inputs."""

import compileall
import sys
import tempfile
from importlib import import_module
from pathlib import Path

NAMES = (
    "startup",
    "kernels",
    "timelines",
    "shaders",
    "fft",
    "tables",
    "compare",
    "variants",
    "report",
    "scale",
    "tricks",
    "repeats",
    "gate",
    "steps",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    # As an installed copy would be, also where Python is told to write no bytecode.
    compileall.compile_dir(Path(__file__).parents[1] / "engine", quiet=1)
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="warphouse-benchmark-") as folder:
            import_module(name).main(Path(folder))
