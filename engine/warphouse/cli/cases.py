"""Commands for benchmarks and anything else comparable."""

from typing import Annotated

import typer

from warphouse.cli.commands import Call, Run, command, group, words
from warphouse.families import WITH_CASES

app = group()

_FAMILIES = f"{', '.join(WITH_CASES)} and, in a comparison or history, shaders"

Family = Annotated[list[str] | None, typer.Option(metavar="A,B", help=f"Only these kinds of result: {_FAMILIES}.")]
Subject = Annotated[
    list[str] | None,
    typer.Option(
        metavar="TEXT", help="Only the benchmarks, kernels and other subjects with this in their names; repeatable."
    ),
]
Metrics = Annotated[
    list[str] | None,
    typer.Option(help="Only this metric; repeatable. With --key, it names a column, such as time:ms:lower."),
]


@command(app, "cases benchmarks.json --metric real_time")
def cases(call: Call, run: Run, family: Family = None, subject: Subject = None, metric: Metrics = None) -> None:
    """List a run's cases, with their statistics.

    A case is one metric of one subject, such as a benchmark's real time. Cases are what `compare` and `history` judge.
    """
    call.output.rows(call.warehouse().cases(run, family=words(family), subject=subject, metric=metric or ()))
