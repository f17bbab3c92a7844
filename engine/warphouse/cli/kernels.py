"""Commands for kernel profiles."""

from pathlib import Path
from typing import Annotated

import typer

from warphouse.cli.commands import Base, Call, Limit, Margin, New, Run, command, group

app = group()
app.add_typer(kernels := group("Analyse kernel profiles from ncu, nsys and rocprof."), name="kernels")

Kernel = Annotated[
    str | None, typer.Option(help="Only the kernel of this name, or else those with this in their names.")
]
Metric = Annotated[
    str | None,
    typer.Option(help="Only the metric with this label or raw name, or else those with this in their names."),
]
Section = Annotated[
    str | None, typer.Option(help="Only ncu's section of this name, or else those with this in their names.")
]


@command(kernels, "kernels top profile.csv")
def top(call: Call, run: Run, kernel: Kernel = None, limit: Limit = None) -> None:
    """List kernels by total time, with what limits each.

    SM and mem are compute and memory throughput, occ is achieved occupancy, and L1 and L2 are hit rates. Each is
    weighted by the launches' time. A table ends with each profiler's total, which CSV and JSON leave out.
    """
    from warphouse.analyses.kernels import with_totals

    if call.output.takes_documents:
        call.output.rows(with_totals(call.plain().kernels_top(run, kernel=kernel), limit))
    else:
        call.output.rows(call.warehouse().kernels_top(run, kernel=kernel, limit=limit))


@command(kernels, "kernels stats profile.csv --metric Duration --by grid")
def stats(
    call: Call,
    run: Run,
    kernel: Kernel = None,
    metric: Metric = None,
    section: Section = None,
    by: Annotated[
        str, typer.Option(help="Group launches by kernel, by grid (and block size), or by nvtx range.")
    ] = "kernel",
    summary_csv: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write Kernel,Metric,Mean,Min,Max,StdDev,Count,Unit to this file."),
    ] = None,
) -> None:
    """Give the mean and spread of each kernel's metrics."""
    call.output.rows(
        call.warehouse().kernels_stats(
            run, kernel=kernel, metric=metric, section=section, by=by, summary_csv=summary_csv, raw=call.output.raw
        )
    )


@command(kernels, "kernels rank profile.csv --metric occupancy")
def rank(
    call: Call, run: Run, kernel: Kernel = None, metric: Metric = None, section: Section = None, limit: Limit = None
) -> None:
    """Rank the kernels by the mean of each metric.

    --limit applies to each metric.
    """
    call.output.rows(call.warehouse().kernels_rank(run, kernel=kernel, metric=metric, section=section, limit=limit))


@command(kernels, "kernels advice profile.csv -n 5")
def advice(call: Call, run: Run, kernel: Kernel = None, limit: Limit = None) -> None:
    """List ncu's advice, by the time that it could save.

    Estimates overlap, so never add them. A local estimate is of one unit's efficiency, not of the kernel's time.
    """
    call.output.rows(call.warehouse().kernels_advice(run, kernel=kernel, limit=limit))


@command(kernels, "kernels lines profile.ncu-rep --kernel sobel -n 5")
def lines(call: Call, run: Run, kernel: Kernel = None, limit: Limit = None) -> None:
    """List the source lines at which each kernel's time goes.

    This takes an .ncu-rep of a program that was compiled with -lineinfo. A warp is sampled where it waits, which is often
    the line that uses a load's result. --limit applies to each kernel, and is 10 in a table.
    """
    most = 10 if limit is None and call.output.takes_documents else limit
    call.output.rows(call.warehouse().kernels_lines(run, kernel=kernel, limit=most))


@command(kernels, "kernels diff before.ncu-rep after.ncu-rep\nkernels diff run run --kernel naive --new-kernel tiled")
def diff(
    call: Call,
    base: Base,
    new: New,
    kernel: Kernel = None,
    new_kernel: Annotated[
        str | None, typer.Option(help="The kernel of NEW to compare with --kernel of BASE, where their names differ.")
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REGEX=REPLACEMENT", help="Rename the base's kernels, so that they match the new run's; repeatable."
        ),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Also list every metric, side by side.")] = False,
    metric: Metric = None,
    margin: Margin = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=0, metavar="N", help="Explain at most this many kernels.")
    ] = None,
) -> None:
    """Say why each kernel got slower or faster.

    One launch a side is enough. CSV, JSON, LaTeX and Parquet hold every metric.
    """
    from warphouse.api.kernels import DiffRequest, answer
    from warphouse.render.documents import as_text
    from warphouse.render.kernel_diff import kernel_diff_document

    chosen = {"kernel": kernel, "new_kernel": new_kernel, "metric": metric}
    if not call.output.takes_documents:
        call.output.rows(call.warehouse().kernels_diff(base, new, rename=rename or (), **chosen))
        return
    request = DiffRequest(base, new, kernel, new_kernel, rename or (), margin, "" if every and not metric else metric)
    call.output.text(as_text(kernel_diff_document(answer(call.plain().workspace, request), limit), call.output.layout))
