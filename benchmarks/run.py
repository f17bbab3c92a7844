"""Run the benchmarks that are named, or all: python benchmarks/run.py [NAME...]. Each makes its own inputs."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

NAMES = ("startup", "kernels")

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="warphouse-benchmark-") as folder:
            import_module(name).main(Path(folder))
