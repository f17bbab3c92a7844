"""The command for nvidia-smi logs."""

from typing import Annotated

import typer

from warphouse.cli.commands import Call, Run, command, group

app = group()


@command(app, "telemetry smi.csv --by metric")
def telemetry(
    call: Call, run: Run, by: Annotated[str | None, typer.Option(help="A row per gpu, or per metric.")] = None
) -> None:
    """Energy and power per GPU, from a log of nvidia-smi or its dmon."""
    call.output.rows(call.warehouse().telemetry(run, by=by))
