"""Run the benchmarks that are named, or all. Each makes its own inputs."""

import argparse
import compileall
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import commits
from measure import VERSIONS

NAMES = (
    "startup",
    "kernels",
    "timelines",
    "ranks",
    "shaders",
    "fft",
    "tables",
    "compare",
    "variants",
    "report",
    "pages",
    "scale",
    "repeats",
    "turns",
    "rules",
    "gate",
    "steps",
    "histories",
    "store",
)
KEPT_TIMES = commits.ROOT / ".tools" / "times"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument(
        "--against", metavar="COMMIT", help="also time this commit, and exit as the gate does on the two"
    )
    asked = parser.parse_args()
    if unknown := set(asked.names) - set(NAMES):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    if asked.against:
        VERSIONS.append(commits.installed(asked.against))
    # As an installed copy would be, also where Python is told to write no bytecode.
    compileall.compile_dir(commits.ROOT / "engine", quiet=1)
    for name in asked.names or NAMES:
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="warphouse-benchmark-") as folder:
            import_module(name).main(Path(folder))
    if asked.against and VERSIONS[0].times:
        print(f"\n## Against {asked.against}\n", flush=True)
        KEPT_TIMES.mkdir(exist_ok=True)
        sys.exit(commits.judge(VERSIONS[1], VERSIONS[0], KEPT_TIMES))
