"""The command that writes the report."""

from pathlib import Path
from typing import Annotated

import typer

from warphouse.cli import completion
from warphouse.cli.commands import Call, Runs, command, group
from warphouse.cli.output import to_stderr

app = group()


@command(app, "report after --base before -o report.html", prints_rows=False, judges=True)
def report(
    call: Call,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")],
    runs: Runs = None,
    base: Annotated[str | None, typer.Option(help="Compare against this run.", autocompletion=completion.runs)] = None,
) -> None:
    """Write one HTML page that opens offline.

    It covers all stored runs unless some are named.
    """
    call.plain().report(*runs or [], base=base, output=output)
    to_stderr(f"Wrote {output}.")
