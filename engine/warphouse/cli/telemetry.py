"""The command for nvidia-smi logs."""

from typing import Annotated

import typer

from warphouse.cli.commands import Call, Run, command, group

app = group()


@command(app, "telemetry smi.csv --by metric")
def telemetry(
    call: Call,
    run: Run,
    by: Annotated[
        str | None, typer.Option(help="Give a row per gpu, or per logged metric with its range. [default: gpu]")
    ] = None,
) -> None:
    """Give each GPU's energy and power from an nvidia-smi log."""
    call.output.rows(call.warehouse().telemetry(run, by=by))
