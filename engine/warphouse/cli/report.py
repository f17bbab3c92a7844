"""The command that writes the report."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from warphouse.cli import completion
from warphouse.cli.commands import Call, Runs, command, group, pairs
from warphouse.cli.compare import Labels, Options
from warphouse.cli.output import to_stderr

app = group()


@command(
    app,
    "report after --base before -o report.html\n"
    "report --label branch=main -o dashboard.html\n"
    "report latest --base-label branch=main --last 20 --by machine -o report.html",
    prints_rows=False,
)
def report(
    call: Call,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")],
    runs: Runs = None,
    base: Annotated[str | None, typer.Option(help="Compare against this run.", autocompletion=completion.runs)] = None,
    label: Labels = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Let any undecided or removed case make the headline undecided.")
    ] = False,
    *,
    options: Options,
) -> None:
    """Write one HTML page that opens offline.

    It covers all stored runs unless some are named, and opens as a dashboard where they are a history. With a
    base, it judges each as `compare` would with the same options. It exits with 0 whatever it finds, so that a job can
    publish the page before it gates.
    """
    # NAME:UNIT:BETTER describes a file's column, and chooses no cases.
    if described := [text for text in options["metric"] if text.endswith((":lower", ":higher"))]:
        call = replace(call, options={**call.options, "metric": described})
        options["metric"] = [text for text in options["metric"] if text not in described]
    call.plain().report(*runs or [], base=base, output=output, labels=pairs(label, "--label"), strict=strict, **options)
    to_stderr(f"Wrote {output}.")
