"""The command that draws figures."""

from pathlib import Path
from typing import Annotated

import typer

from warphouse.cli import completion
from warphouse.cli.cases import Family
from warphouse.cli.commands import Call, Margin, Runs, command, group, pairs, words
from warphouse.cli.compare import Labels
from warphouse.cli.output import to_stderr
from warphouse.errors import UsageError
from warphouse.families import FIGURES, figure_named

app = group()


@command(
    app,
    "plot kernel-time after -o kernels.png\nplot power-batch power --theme paper --width 3.3in -o batch.pdf",
    prints_rows=False,
)
def plot(
    call: Call,
    figure: Annotated[
        str | None,
        typer.Argument(help="The figure to draw. Leave it out to list the figures.", autocompletion=completion.figures),
    ] = None,
    runs: Runs = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write: a .png, .svg, .pdf, .html or .json.")
    ] = None,
    title: Annotated[
        str | None, typer.Option(help="Replace the title. An empty one leaves the title and its notes out.")
    ] = None,
    legend: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="What the legend calls the runs, in their order.")
    ] = None,
    x: Annotated[str | None, typer.Option("--x", help="The variable on the x axis.")] = None,
    metric: Annotated[str | None, typer.Option("--metric", "--stat", help="The metric or statistic to draw.")] = None,
    subject: Annotated[
        list[str] | None,
        typer.Option("--subject", "--kernel", "--suite", help="Only names that hold this text."),
    ] = None,
    family: Family = None,
    margin: Margin = None,
    label: Labels = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The parameter that variants differ in, or the label that splits a history."),
    ] = None,
    baseline: Annotated[str | None, typer.Option(help="The variant that ratios are to. [default: the first]")] = None,
    step_number: Annotated[
        int | None, typer.Option(help="The step of a trace to draw. [default: a typical one]")
    ] = None,
    gpu: Annotated[
        str | None, typer.Option("--gpu", "--rank", help="The rank or GPU to draw. [default: the first]")
    ] = None,
    width: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="The whole figure's width, such as 3.3in, 8.5cm or 600px.")
    ] = None,
    height: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="The whole figure's height, such as 2.5in.")
    ] = None,
    theme: Annotated[
        str, typer.Option(metavar="light|dark|paper", help="The look. `paper` has black type of 8 points.")
    ] = "light",
    panel: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS", help="Keep the panels whose title holds these words; repeatable."),
    ] = None,
) -> None:
    """Draw a figure, or list the figures."""
    from warphouse.results import Rows

    if figure is None:
        call.output.rows(Rows(["figure", "takes", "shows"], [(f.name, f.arguments, f.summary) for f in FIGURES]))
        return
    if output is None:
        raise UsageError(f"name the file to write, as in -o {figure_named(figure).name}.png.")
    call.plain().plot(
        figure,
        *runs or [],
        output=output,
        title=title,
        legend=words(legend),
        x=x,
        metric=metric,
        subject=subject,
        family=words(family),
        margin=margin,
        labels=pairs(label, "--label"),
        by=by,
        baseline=baseline,
        step_number=step_number,
        gpu=gpu,
        width=width,
        height=height,
        theme=theme,
        panel=panel or (),
    )
    to_stderr(f"Wrote {output}.")
