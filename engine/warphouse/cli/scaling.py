"""The command for frames per second by device."""

from typing import Annotated

import typer

from warphouse.cli.commands import Call, Run, command, group

app = group()


@command(app, "scaling results.csv --by series")
def scaling(
    call: Call, run: Run, by: Annotated[str, typer.Option(help="A row per point, or per series.")] = "point"
) -> None:
    """Frames per second by device, fastest first."""
    call.output.rows(call.warehouse().scaling(run, by=by))
