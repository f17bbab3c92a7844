"""Timing whole processes beside each other."""

import subprocess
import sys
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


# A child's peak memory starts at its parent's, so each command is started and timed by a small process.
LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
sys.exit(status != 0)
"""


def once(command: Command) -> Cost:
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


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
