"""Commands for GPU power sweeps."""

from typing import Annotated

import typer

from warphouse.cli import completion
from warphouse.cli.commands import Call, Run, command, group, pairs

app = group()

_TABLES = (
    "The table to print: configs, idle, meter-fits, meter-summary, dtype-fits, by-batch, model-errors, efficiency, "
    "energy, sample-fits, config-fits or r2-by-factor."
)


@command(app, "power model-errors paper --format latex")
def power(
    call: Call, table: Annotated[str, typer.Argument(help=_TABLES, autocompletion=completion.power_tables)], run: Run
) -> None:
    """Print a table of a GPU power sweep.

    A sweep records training steps, to ask whether MFU or the driver's utilisation predicts power. For a log of
    nvidia-smi, use `telemetry`.
    """
    call.output.rows(call.warehouse().power(table, run))


@command(
    app,
    'hardware H100 --name "NVIDIA H100" --meter-validated\nhardware A100 --peak fp16=312 --peak memory=1555',
    reads_files=False,
)
def hardware(
    call: Call,
    label: Annotated[
        str | None,
        typer.Argument(help="The GPU to change or add, by its label in power files' names. [default: list all]"),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The GPU's name in views and figures.")] = None,
    utilization_usable: Annotated[
        bool | None, typer.Option(help="Whether the GPU's utilisation enters the power tables and figures.")
    ] = None,
    meter_validated: Annotated[
        bool | None, typer.Option(help="Whether the GPU's external meter readings enter the meter fits.")
    ] = None,
    note: Annotated[str | None, typer.Option(help="The reason for those two choices, which figures quote.")] = None,
    model_pattern: Annotated[
        str | None, typer.Option(metavar="REGEX", help="The GPU's names in traces, where they differ from --name.")
    ] = None,
    peak: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROOF=RATE",
            help="The GPU's TFLOP/s in fp64, fp32, tf32, fp16 (and bf16) or fp8, or its memory's GB/s; repeatable.",
        ),
    ] = None,
) -> None:
    """List or edit what is known of each GPU model."""
    warehouse = call.warehouse()
    call.output.check()
    call.output.rows(
        warehouse.hardware(
            label,
            name=name,
            utilization_usable=utilization_usable,
            meter_validated=meter_validated,
            note=note,
            model_pattern=model_pattern,
            peaks=pairs(peak, "--peak"),
        )
    )
