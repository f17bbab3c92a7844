"""Commands for kernel profiles."""

from pathlib import Path
from typing import Annotated

import typer

from warphouse.cli.commands import Call, Limit, Run, command, group

app = group()
app.add_typer(kernels := group("Kernel statistics from Nsight Compute, Nsight Systems and rocprof."), name="kernels")

Kernel = Annotated[str | None, typer.Option(help="Only the kernel of this name, or else those whose names hold it.")]
Metric = Annotated[str | None, typer.Option(help="Likewise for metrics.")]
Section = Annotated[str | None, typer.Option(help="Likewise for sections.")]


@command(kernels, "kernels top profile.csv")
def top(call: Call, run: Run, kernel: Kernel = None, limit: Limit = None) -> None:
    """Kernels by total time, with what limits each.

    SM and mem are compute and memory throughput, occ is achieved occupancy, and L1 and L2 are hit rates. Each is
    weighted by the launches' time.
    """
    call.output.rows(call.warehouse().kernels_top(run, kernel=kernel, limit=limit))


@command(kernels, "kernels stats profile.csv --metric Duration --by grid")
def stats(
    call: Call,
    run: Run,
    kernel: Kernel = None,
    metric: Metric = None,
    section: Section = None,
    by: Annotated[str, typer.Option(help="Group by kernel, grid (and block) or nvtx.")] = "kernel",
    summary_csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write analyze_ncu.py's CSV.")] = None,
) -> None:
    """Statistics of each kernel's metrics."""
    call.output.rows(
        call.warehouse().kernels_stats(
            run, kernel=kernel, metric=metric, section=section, by=by, summary_csv=summary_csv, raw=call.output.raw
        )
    )


@command(kernels, "kernels rank profile.csv --metric occupancy")
def rank(
    call: Call, run: Run, kernel: Kernel = None, metric: Metric = None, section: Section = None, limit: Limit = None
) -> None:
    """For each metric, the kernels by mean.

    The limit applies to each metric.
    """
    call.output.rows(call.warehouse().kernels_rank(run, kernel=kernel, metric=metric, section=section, limit=limit))


@command(kernels, "kernels advice profile.csv -n 5")
def advice(call: Call, run: Run, kernel: Kernel = None, limit: Limit = None) -> None:
    """ncu's rules, by the time they could save.

    Estimates overlap, so never add them. A local estimate is of one unit's efficiency, not of the kernel's time.
    """
    call.output.rows(call.warehouse().kernels_advice(run, kernel=kernel, limit=limit))
