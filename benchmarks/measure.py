"""Timing whole processes beside each other."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

WARPHOUSE = str(Path(sys.executable).with_name("warphouse"))
REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def once(command: Command) -> Cost:
    started = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert child.stderr
    messages = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{messages.decode()}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1000)


def best(*commands: Command, rounds: int = 3, prepare: Callable[[], object] = lambda: None) -> list[Cost]:
    """Each command's best round. They take turns, so that a noisy machine treats them alike."""
    costs: list[list[Cost]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, own in zip(commands, costs, strict=True):
            prepare()
            own.append(once(command))
    return [min(own, key=lambda cost: cost.seconds) for own in costs]


def python(code: str) -> Command:
    return [sys.executable, "-c", code]


def show(what: str, ours: Cost, baseline: str, theirs: Cost) -> None:
    ratio = ours.seconds / theirs.seconds
    relation = f"{ratio:.2f}× the time" if ratio > 0.7 else f"{1 / ratio:.1f}× as fast"
    print(
        f"| {what} | {ours.seconds:.2f} s, {ours.megabytes:,.0f} MB | {baseline} | {theirs.seconds:.2f} s | {relation} |",
        flush=True,
    )
