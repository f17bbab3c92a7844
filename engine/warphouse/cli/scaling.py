"""The command for frames per second by device."""

from typing import Annotated

import typer

from warphouse.cli.commands import Call, Run, command, group

app = group()


@command(app, "scaling results.csv --by series")
def scaling(
    call: Call,
    run: Run,
    by: Annotated[
        str, typer.Option(help="Give a row per point (a device at one grid size), or per series (a device).")
    ] = "point",
) -> None:
    """Rank devices by their frames per second."""
    call.output.rows(call.warehouse().scaling(run, by=by))
