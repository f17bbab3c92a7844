"""Commands that fill, list and query the warehouse."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from warphouse.cli import completion
from warphouse.cli.commands import Call, command, group, pairs
from warphouse.cli.output import to_stderr
from warphouse.errors import UsageError, counted
from warphouse.outputs import check_target

app = group()


@command(app, "ingest results/ --run nightly-42 --label commit=abc123")
def ingest(
    call: Call,
    paths: Annotated[list[str], typer.Argument(help="Files, directories, or - for standard input.")],
    run: Annotated[str | None, typer.Option(help="One run for all paths. [default: a run per path]")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Label the run; repeatable.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When it was measured. [default: now]")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Swap the whole run for these files.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what each file is; store nothing.")] = False,
    keep_going: Annotated[bool, typer.Option("--keep-going", help="Store what can be read; exit 2.")] = False,
) -> None:
    """Load result files into the warehouse."""
    from warphouse.results import Rows

    warehouse = call.warehouse()
    if call.output.target:
        check_target(call.output.target, [*call.output.protected, *map(Path, paths)])
    result = warehouse.ingest(
        paths, run=run, labels=pairs(label, "--label"), at=at, replace=replace, dry_run=dry_run, keep_going=keep_going
    )
    call.output.rows(result)
    files = result.records() if isinstance(result, Rows) else result.to_dicts()
    for file in files:
        if file["status"] == "failed":
            to_stderr(f"error: {file['path']}: {file['detail']}")
        elif dry_run and file["status"] == "skipped":
            call.notice(f"{file['path']}: skipped: {file['detail']}")
    statuses = Counter(file["status"] for file in files)
    summary = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    to_stderr(f"{counted(len(files), 'file')}: {summary}." + (" Nothing was stored." if dry_run else ""))
    if statuses["failed"]:
        raise typer.Exit(2)


@command(app, "runs", reads_files=False)
def runs(call: Call) -> None:
    """List the stored runs, oldest first."""
    call.output.rows(call.warehouse().runs())


@command(app, "drop nightly-41", prints_rows=False, reads_files=False)
def drop(call: Call, run: Annotated[str, typer.Argument(help="A stored run.", autocompletion=completion.runs)]) -> None:
    """Remove a run."""
    call.plain().drop(run)
    to_stderr(f"Dropped {run}.")


@command(app, 'sql "SELECT * FROM power_idle" --format csv', reads_files=False)
def sql(
    call: Call,
    query: Annotated[str | None, typer.Argument(help="DuckDB SQL, or - for standard input.")] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="Take the SQL from this file.")] = None,
    write: Annotated[bool, typer.Option("--write", help="Allow changes, as one transaction.")] = False,
) -> None:
    """Query the warehouse, read-only by default."""
    if (query is None) == (file is None):
        raise UsageError("give either a query or --file.")
    if file:
        call.output.protected.append(file)
        try:
            query = file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise UsageError(f"cannot read {file} as UTF-8 text: {getattr(error, 'strerror', error)}") from error
    call.output.rows(call.warehouse().sql(sys.stdin.read() if query == "-" else query or "", write=write))


@command(app, "schema power_configs", reads_files=False)
def schema(
    call: Call,
    view: Annotated[str | None, typer.Argument(help="A view, table or macro.", autocompletion=completion.views)] = None,
) -> None:
    """Describe the views, or the columns of one."""
    call.output.rows(call.warehouse().schema(view))
