"""The command line: it parses arguments, calls the Python interface and turns errors into exit codes."""

import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from warphouse.cli.commands import group
from warphouse.cli.output import to_stderr
from warphouse.errors import WarphouseError
from warphouse.families import FAMILIES

_SUMMARY = (
    "A warehouse for GPU performance results.\n\n"
    "Ingest result files into one DuckDB file, then query, compare and plot them. "
    "A run is a named set of files that were measured together. "
    "Wherever a command takes a run it also takes a path, and then needs no warehouse.\n\n"
    "To start, try `warphouse ingest PATH`. `warphouse COMMAND --help` explains each command."
)
_MODULES = (
    "storage",
    "compare",
    "backtest",
    "variants",
    "history",
    *dict.fromkeys(family.home for family in FAMILIES),
    "plot",
    "report",
    "sharing",
)


def application(command: str = "") -> typer.Typer:
    """All commands, or only those of the module with `command`, as setting all up takes longer than many run."""
    app = group(_SUMMARY, add_completion=True)
    app.callback()(_options)
    for name in [command] if command in _MODULES else _MODULES:
        commands = import_module(f"warphouse.cli.{name}").app
        app.add_typer(commands)
        if any(each.name == command for each in commands.registered_commands):
            break
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"warphouse {version('warphouse')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version and exit.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
    try:
        application(*sys.argv[1:2])(prog_name="warphouse")
    except WarphouseError as error:
        to_stderr(f"error: {error}", keep="\n")
        sys.exit(2)
    except Exception as error:
        # DuckDB turns Ctrl-C into this.
        if str(error) == "Query interrupted":
            sys.exit(130)
        if os.environ.get("WARPHOUSE_TRACEBACK"):
            raise
        # Python's own exit code, 1, would read as a regression.
        to_stderr(f"error: unexpected {type(error).__name__}: {error}. WARPHOUSE_TRACEBACK=1 shows where.", keep="\n")
        sys.exit(2)
