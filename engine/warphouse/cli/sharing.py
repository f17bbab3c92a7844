"""Commands that move results between machines, and keep the file small."""

from typing import Annotated

import typer

from warphouse.cli import completion
from warphouse.cli.commands import Call, command, group, pairs
from warphouse.cli.compare import Labels
from warphouse.cli.output import to_stderr

app = group()


@command(
    app,
    "merge jobs/*.duckdb --db team.duckdb\nmerge s3://results/history --label branch=main --last 20",
    reads_files=False,
)
def merge(
    call: Call,
    others: Annotated[
        list[str],
        typer.Argument(help="Warehouse files, or exports in directories or at s3:// addresses. They stay as they are."),
    ],
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Store one of the incoming runs under another name; repeatable."),
    ] = None,
    prefix: Annotated[
        bool, typer.Option("--prefix", help="Start the name of each incoming run with the name of its file.")
    ] = False,
    label: Labels = None,
    last: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Take only the latest N runs of each source.")
    ] = None,
) -> None:
    """Add the runs of other warehouses, or of exports."""
    warehouse = call.warehouse()
    call.output.check()
    call.output.rows(
        warehouse.merge(
            others, rename=pairs(rename, "--rename"), prefix=prefix, labels=pairs(label, "--label"), last=last
        )
    )


@command(app, "export /mnt/results\nexport s3://results/history", reads_files=False)
def export(
    call: Call,
    directory: Annotated[
        str,
        typer.Argument(help="The directory or s3:// address to write to. It may already hold other machines' exports."),
    ],
    runs: Annotated[
        list[str] | None,
        typer.Argument(help="The stored runs to export. [default: all]", autocompletion=completion.runs),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite an exported run that has the same name but other results.")
    ] = False,
) -> None:
    """Add the stored runs to a shared store of Parquet files."""
    warehouse = call.warehouse()
    call.output.check()
    call.output.rows(warehouse.export(directory, *runs or [], replace=replace))


@command(app, "compact", prints_rows=False, reads_files=False)
def compact(call: Call) -> None:
    """Shrink the warehouse file after runs were dropped."""
    from warphouse.units import quantity

    warehouse = call.plain()
    before = warehouse.path.stat().st_size if warehouse.path.exists() else 0
    warehouse.compact()
    to_stderr(
        f"Compacted {warehouse.path}: {quantity(before, 'byte')} → {quantity(warehouse.path.stat().st_size, 'byte')}."
    )
