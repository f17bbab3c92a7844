"""Running a user's command that measures, and finding what it wrote."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from warphouse.errors import CommandError, InputError, UsageError
from warphouse.ingest.inputs import Argument, arguments

_TAIL_BYTES = 2000
_TAIL_LINES = 15
# How long a command may take to end when it is asked to.
_GRACE_SECONDS = 2
# Once Polars is loaded, Ctrl-C does not interrupt a wait that has no limit.
_LONGEST_SECONDS = 30 * 24 * 3600
# Linux refuses to start a program with a variable of over 128 KiB.
_LONGEST_FILTER = 100_000
_EVERYTHING = "."


@dataclass(frozen=True)
class Wanted:
    """The cases to measure: their subjects, and what their tools call them. With no names, all are wanted."""

    subjects: Sequence[str] = ()
    names: Sequence[str] = ()

    @property
    def pattern(self) -> str:
        """In the part of the syntax that POSIX, ECMAScript, RE2 and Python share."""
        escaped = (re.sub(r"[\\^$.|?*+()\[{]", r"\\\g<0>", name) for name in self.names)
        pattern = re.sub(r"[\x00-\x1f]", ".", f"^({'|'.join(escaped)})$")
        return pattern if self.names and len(pattern.encode()) < _LONGEST_FILTER else _EVERYTHING


@dataclass(frozen=True)
class Command:
    text: str
    # Which side of a comparison it measures: base or new.
    side: str
    timeout: float | None = None

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise UsageError(f"the command for the {self.side} side is empty.")
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError("--timeout takes a number of seconds above 0.")

    @contextmanager
    def results(self, wanted: Wanted, warehouse: Path) -> Iterator[Argument]:
        """Run it, and give what it wrote. Where the block cannot read that, the command has failed."""
        with tempfile.TemporaryDirectory(prefix="warphouse-") as name:
            folder = Path(name)
            written, printed, cases = folder / "measurement", folder / "standard output", folder / "cases.txt"
            written.mkdir()
            cases.write_text("".join(f"{' '.join(each.splitlines())}\n" for each in wanted.subjects), encoding="utf-8")
            variables = {"WARPHOUSE_OUT": written, "WARPHOUSE_CASES": cases, "WARPHOUSE_FILTER": wanted.pattern}
            self._run({name: str(value) for name, value in variables.items()}, folder)
            has_files = written.is_dir() and any(written.iterdir())
            if not has_files and not _tail(printed):
                raise self._failure("wrote nothing into $WARPHOUSE_OUT or to standard output", folder)
            try:
                with arguments([written if has_files else printed], warehouse) as (argument,):
                    yield _without_folder(argument, folder)
            except InputError as error:
                raise self._failure(f"gave no results that can be used: {str(error).rstrip('.')}", folder) from error

    def _run(self, variables: dict[str, str], folder: Path) -> None:
        with (folder / "standard output").open("wb") as output, (folder / "standard error").open("wb") as errors:
            try:
                # In a session of its own, so that all that it starts can be ended with it.
                process = subprocess.Popen(
                    self.text,
                    shell=True,
                    executable=os.environ.get("SHELL") or None,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    env=os.environ | variables,
                    start_new_session=True,
                )
            except OSError as error:
                raise UsageError(f"the shell {error.filename} cannot be run: {error.strerror}.") from error
        try:
            with _exiting_in_order():
                code = process.wait(self.timeout or _LONGEST_SECONDS)
        except subprocess.TimeoutExpired as error:
            _end(process)
            raise self._failure(f"was ended after {error.timeout:g} s, the limit of --timeout", folder) from None
        except BaseException:
            _end(process)
            raise
        if code:
            raise self._failure(f"exited with {code}" if code > 0 else f"was ended by signal {-code}", folder)

    def _failure(self, what: str, folder: Path) -> CommandError:
        tails = {stream: _tail(folder / stream) for stream in ("standard output", "standard error")}
        ends = [f"The end of its {stream}:\n{tail}" for stream, tail in tails.items() if tail]
        return CommandError("\n".join([f"the command for the {self.side} side {what}.", *ends]), self.side)


@contextmanager
def _exiting_in_order() -> Iterator[None]:
    """A cancelled job or a closed terminal would end this process at once, and leave the command running."""
    can_handle = os.name == "posix" and threading.current_thread() is threading.main_thread()
    endings = (signal.SIGTERM, signal.SIGHUP) if can_handle else ()
    unhandled = [number for number in endings if signal.getsignal(number) is signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _end(process: subprocess.Popen[bytes]) -> None:
    if os.name != "posix":
        process.kill()
        return
    try:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(_GRACE_SECONDS)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return "\n".join(f"  {line}" for line in lines[-_TAIL_LINES:])


def _without_folder(argument: Argument, folder: Path) -> Argument:
    """The temporary folder means nothing to a reader of messages, or of the warehouse."""
    names = [file.path.relative_to(folder).as_posix() for file in argument.files]
    files = [replace(file, shown=name, stored=name) for file, name in zip(argument.files, names, strict=True)]
    return replace(argument, shown=Path(argument.shown).name, files=files)
