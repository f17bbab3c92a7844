"""The processor time of warphouse's own process as it ingests 16 ranks, on Spark's driver and by itself."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from measure import Cost, show
from timelines import trace

RANKS, ROUNDS = 16, 3
MASTER = "local-cluster[2,1,1024]"
# Java's processes and the executors are children, whose time does not count.
INGEST = """
import atexit, os, resource, sys, time
from warphouse.__main__ import run
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
atexit.register(lambda: os.write(2, f"\\n{time.process_time()} {peak() / 1e6}".encode()))
run()
"""


def own_cost(job: Path, *options: str) -> Cost:
    (database := job.with_suffix(".duckdb")).unlink(missing_ok=True)
    command = [sys.executable, "-c", INGEST, "ingest", str(job), "--db", str(database), *options]
    environment = {"SPARK_LOCAL_IP": "127.0.0.1"} | os.environ
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    return Cost(*map(float, done.stderr.split()[-2:]))


def main(folder: Path, size: int = 5) -> None:
    if not (shutil.which("java") and importlib.util.find_spec("pyspark")):
        print("This needs Java, and `make .venv/.spark`.", file=sys.stderr)
        return
    text = trace(folder, size).read_text(encoding="utf-8")
    (job := folder / "job").mkdir()
    for rank in range(RANKS):
        # Of a key that stands twice, the later one counts.
        own = f'{text.rstrip().removesuffix("}")}, "distributedInfo": {{"rank": {rank}, "world_size": {RANKS}}}}}'
        (job / f"rank-{rank}.json").write_text(own, encoding="utf-8")
    rounds = [(own_cost(job, "--spark", MASTER), own_cost(job)) for _ in range(ROUNDS)]
    driver, local = (min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds, strict=True))
    what = f"The driver's processor time in `ingest --spark`, {RANKS} ranks of {len(text) / 1e6:.0f} MB"
    show(what, driver, "that of a local `ingest`", local)
