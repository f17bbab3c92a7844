"""Timing whole processes beside each other."""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

WARPHOUSE = str(Path(sys.executable).with_name("warphouse"))
REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"
Command = Sequence[str | Path]
# An argument that is another in each round.
ROUND = "ROUND"
FEWEST_ROUNDS_TO_JUDGE = 4


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Version:
    """An installed warphouse. Each has warehouses of its own, as one may not know another's format."""

    name: str
    program: str
    # Each command that was timed, and its seconds.
    times: list[tuple[str, float]] = field(default_factory=list)
    # The commands that it could not run.
    refused: set[str] = field(default_factory=set)

    def warehouse(self, path: Path) -> Path:
        return path if self.program == WARPHOUSE else path.with_stem(f"{path.stem}-{self.name}")

    def own(self, command: Command) -> Command:
        if command[0] != WARPHOUSE:
            return command
        pairs = pairwise(command)
        return [self.program, *(self.warehouse(Path(each)) if before == "--db" else each for before, each in pairs)]


# This checkout, and the commit that it is held against, if any.
VERSIONS = [Version("checkout", WARPHOUSE)]

# A child's peak memory starts at its parent's, so each command is started and timed by a small process.
LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
sys.exit(status != 0)
"""


def once(command: Command) -> None:
    """A step of the preparation, which is not timed. This checkout comes last, so that a file that both write is its own."""
    for version in reversed(_versions(command)):
        _timed(version, command)


def best(*commands: Command, rounds: int = 3, fresh: Path | None = None) -> list[Cost]:
    """Each command's best round. They take turns, so that a noisy machine treats them alike.

    The warehouse `fresh` is removed before each turn.
    """
    costs: list[list[Cost]] = [[] for _ in commands]
    is_judged = any(len(_versions(command)) > 1 for command in commands)
    for turn in range(max(rounds, FEWEST_ROUNDS_TO_JUDGE) if is_judged else rounds):
        for command, own in zip(commands, costs, strict=True):
            numbered = [f"round-{turn}" if each is ROUND else each for each in command]
            # The second of two like commands finds warmer caches, so the versions alternate.
            for version in _versions(command)[:: -1 if turn % 2 else 1]:
                if fresh:
                    version.warehouse(fresh).unlink(missing_ok=True)
                if not (cost := _timed(version, numbered)):
                    continue
                if command[0] == WARPHOUSE:
                    version.times.append((_name(command), cost.seconds))
                if version is VERSIONS[0]:
                    own.append(cost)
    return [min(own, key=lambda cost: cost.seconds) for own in costs]


def _versions(command: Command) -> list[Version]:
    return VERSIONS if command[0] == WARPHOUSE else VERSIONS[:1]


def _name(command: Command) -> str:
    return " ".join(each.name if isinstance(each, Path) else each for each in command[1:])


def _timed(version: Version, command: Command) -> Cost | None:
    """None where the other commit refuses the command, as it may be older than an option or a format."""
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *version.own(command)], capture_output=True, text=True)
    if not done.returncode:
        return Cost(*map(float, done.stdout.split()))
    if version is VERSIONS[0]:
        sys.exit(f"{command} failed:\n{done.stderr}")
    version.refused.add(_name(command))
    return None


def python(code: str) -> Command:
    return [sys.executable, "-c", code]


def show(what: str, ours: Cost, baseline: str, theirs: Cost) -> None:
    ratio = ours.seconds / theirs.seconds
    relation = f"{ratio:.2f}× the time" if ratio > 0.7 else f"{1 / ratio:.1f}× as fast"
    print(
        f"| {what} | {ours.seconds:.2f} s, {ours.megabytes:,.0f} MB | {baseline} | {theirs.seconds:.2f} s | {relation} |",
        flush=True,
    )


def print_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    first, *others = header
    print("|", " | ".join([first, *others]), "|\n|---|" + "--:|" * len(others))
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()
