"""Paths and helpers that tests share. Every input that a test writes is synthetic."""

import csv
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from record import view_rows

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT / "warehouse" / "samples"
FORMATS = ROOT / "warehouse" / "formats"
MODEL_TRACE, SERVER_TRACE = (FORMATS / f"{name}-trace.json" for name in ("model", "server"))
TOOLS = ROOT / ".tools"
REAL = ROOT.parent / "shared" / "data"
PROGRAM = [sys.executable, "-m", "warphouse"]
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)"
# The columns into which a GPU's time is split.
PARTS = ("compute_s", "exposed_communication_s", "exposed_copy_s", "idle_s")


def real_files(test):
    """Mark a test that reads the real files, which is slow, and skips where they are absent."""
    absent = pytest.mark.skipif(not REAL.is_dir(), reason="the real files in ../shared/data are absent")
    return pytest.mark.slow(absent(test))


def needs(present, reason):
    """Skip where a tool is missing, except in CI, which installs them all."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def write(name, *lines, encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding=encoding)
    return path


def write_runs(series, noise=0.005):
    """runs.csv, from each subject's or (subject, metric, unit)'s level in each run. None is no result."""
    rng = np.random.default_rng(1)
    cases = {(name, "time", "s") if isinstance(name, str) else name: levels for name, levels in series.items()}
    rows = (
        f"r{run},{','.join(case)},{levels[run] * rng.normal(1, noise)}"
        for run in range(max(map(len, cases.values())))
        for case, levels in cases.items()
        if run < len(levels) and levels[run] is not None
    )
    write("runs.csv", "run,subject,metric,unit,value", *rows)


def read_table(path, separator=","):
    with Path(path).open(encoding="utf-8", newline="") as file:
        lines = (line for line in file if not line.startswith("#"))
        return list(csv.DictReader(lines, delimiter=separator, quoting=csv.QUOTE_NONE if separator == "\t" else 0))


def read_cases(house):
    """For each run, the mean of each subject and metric."""
    cases = {}
    for run, subject, metric, mean in house.sql("SELECT run, subject, metric, mean FROM case_stats").rows():
        cases.setdefault(run, {})[subject, metric] = mean
    return cases


def process(*arguments, **options):
    return subprocess.run([*PROGRAM, *map(str, arguments)], capture_output=True, text=True, **options)


def git(*arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def close(value):
    """Equal to nine digits, however small."""
    return pytest.approx(value, rel=1e-9, abs=0) if isinstance(value, float) else value


def micros(frame, *columns):
    """The rows of these columns of seconds, in µs."""
    return [tuple(value and round(value * 1e6, 3) for value in row) for row in frame.select(columns).rows()]


def one_line(text):
    """The same words, however they were wrapped or aligned."""
    return " ".join(text.split())


def rounded(value):
    """For comparing results whose sums were taken in another order. The nudge settles ties."""
    if isinstance(value, float):
        return f"{value * (1 + 1e-11):.8g}" if abs(value) > 1e-13 else "0"
    if isinstance(value, list | tuple):
        return [rounded(each) for each in value]
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in sorted(value.items())}
    return value if value is None or isinstance(value, int | str) else str(value)


def contents(path):
    """The rows of every public view."""
    return {view: sorted(rounded(rows), key=repr) for view, rows in view_rows(path).items()}


def view_names(connection):
    listed = "SELECT view_name FROM duckdb_views() WHERE NOT internal AND NOT starts_with(view_name, '_') ORDER BY 1"
    return [name for (name,) in connection.execute(listed).fetchall()]


def panels(spec):
    """The parts of a Vega-Lite document that have a size of their own."""
    return [panel for part in spec.get("concat", ()) for panel in panels(part)] or [spec]


@contextmanager
def opened(browser, path, view="", **options):
    """The page with the network off. It must raise no error and ask for nothing."""
    with browser.new_context(offline=True, **options) as context:
        page, problems = context.new_page(), []
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.goto(Path(path).resolve().as_uri() + view)
        page.wait_for_selector("html[data-drawn]", timeout=90_000)
        yield page
        assert problems == []
