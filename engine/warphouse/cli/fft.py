"""Commands for FFT timings."""

from typing import Annotated, Any

import typer

from warphouse.cli import completion
from warphouse.cli.commands import Base, Call, Run, command, group

app = group()
app.add_typer(fft := group("Analyse FFT timings from rocFFT."), name="fft")

Suite = Annotated[str | None, typer.Option(help="Only the suite of this name, or else those with this in their names.")]
Precision = Annotated[str | None, typer.Option(help="Only this precision: half, single or double.")]
Placement = Annotated[str | None, typer.Option(help="Only this placement: ip (in place) or op (out of place).")]
Dimension = Annotated[int | None, typer.Option(min=1, help="Only transforms of this many dimensions.")]


@command(fft, "fft cases results/ --precision single --dimension 2")
def cases(
    call: Call,
    run: Run,
    suite: Suite = None,
    precision: Precision = None,
    placement: Placement = None,
    dimension: Dimension = None,
) -> None:
    """List each transform's median time and throughput."""
    call.output.rows(
        call.warehouse().fft_cases(run, suite=suite, precision=precision, placement=placement, dimension=dimension)
    )


@command(fft, "fft speedup before/ after/")
def speedup(
    call: Call,
    base: Base,
    new: Annotated[
        str | None,
        typer.Argument(
            help="The run or path to judge. Without it, the speed-ups in BASE's .sdat files are shown.",
            autocompletion=completion.runs,
        ),
    ] = None,
    by: Annotated[str | None, typer.Option(help="Print only one table, with a row per case or per suite.")] = None,
    suite: Suite = None,
    precision: Precision = None,
    placement: Placement = None,
    dimension: Dimension = None,
) -> None:
    """Give the speed-up of each transform and suite.

    A suite's is the geometric mean. A case is faster or slower where its bounds exclude 1. p is from the Mann-Whitney
    test.
    """
    chosen: dict[str, Any] = {"suite": suite, "precision": precision, "placement": placement, "dimension": dimension}
    if new is not None and by is None and call.output.takes_documents:
        call.output.text(call.plain().fft_speedup_text(base, new, **chosen, layout=call.output.layout))
    else:
        call.output.rows(call.warehouse().fft_speedup(base, new, by=by or "case", **chosen))
