"""Commands that move results between machines, and keep the file small."""

from pathlib import Path
from typing import Annotated

import typer

from warphouse.cli import completion
from warphouse.cli.commands import Call, command, group, pairs
from warphouse.cli.output import to_stderr

app = group()


@command(app, "merge jobs/*.duckdb --db team.duckdb", reads_files=False)
def merge(
    call: Call,
    others: Annotated[list[Path], typer.Argument(help="Other warehouses, which stay as they are.")],
    rename: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename one of their runs.")] = None,
    prefix: Annotated[bool, typer.Option("--prefix", help="Put each file's name before its runs.")] = False,
) -> None:
    """Add the runs of other warehouses."""
    warehouse = call.warehouse()
    call.output.check()
    call.output.rows(warehouse.merge(others, rename=pairs(rename, "--rename"), prefix=prefix))


@command(app, "export /mnt/results", reads_files=False)
def export(
    call: Call,
    directory: Annotated[Path, typer.Argument(help="Other machines' exports may be in it.")],
    runs: Annotated[list[str] | None, typer.Argument(help="[default: all]", autocompletion=completion.runs)] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Swap different runs that have the same names.")] = False,
) -> None:
    """Write the row-level views as Parquet, by run."""
    call.output.rows(call.warehouse().export(directory, *runs or [], replace=replace))


@command(app, "compact", prints_rows=False, reads_files=False)
def compact(call: Call) -> None:
    """Give back the space of dropped runs."""
    from warphouse.units import quantity

    warehouse = call.plain()
    before = warehouse.path.stat().st_size if warehouse.path.exists() else 0
    warehouse.compact()
    to_stderr(
        f"Compacted {warehouse.path}: {quantity(before, 'byte')} → {quantity(warehouse.path.stat().st_size, 'byte')}."
    )
