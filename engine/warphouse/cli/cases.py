"""Commands for benchmarks and anything else comparable."""

from typing import Annotated

import typer

from warphouse.cli.commands import Call, Run, command, group, words

app = group()

Family = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only these families, such as kernels.")]
Subject = Annotated[list[str] | None, typer.Option(help="Only subjects that hold this text; repeatable.")]
Metrics = Annotated[
    list[str] | None, typer.Option(help="Only this metric; repeatable. With --key, a column as NAME:UNIT:BETTER.")
]


@command(app, "cases benchmarks.json --metric real_time")
def cases(call: Call, run: Run, family: Family = None, subject: Subject = None, metric: Metrics = None) -> None:
    """Summarise benchmarks, tables and all else comparable."""
    call.output.rows(call.warehouse().cases(run, family=words(family), subject=subject, metric=metric or ()))
