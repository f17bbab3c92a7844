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

app = group()

StoredRun = Annotated[str, typer.Argument(help="A stored run.", autocompletion=completion.runs)]
WithLabels = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Only runs with this label; repeatable.")
]


@command(app, "ingest results/ --run nightly-42 --label commit=abc123")
def ingest(
    call: Call,
    paths: Annotated[list[str], typer.Argument(help="Files, directories, or - for standard input.")],
    run: Annotated[
        str | None, typer.Option(help="Put all paths into the run of this name. [default: a run for each path]")
    ] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Label the run; repeatable.")] = None,
    git: Annotated[
        bool, typer.Option("--git", help="Label the run with the Git commit and branch that are checked out.")
    ] = False,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="When the run was measured, such as 2026-01-31T14:30. [default: the files' date, or now]",
        ),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Remove the files that the run holds, and store these in their place.")
    ] = False,
    repeats: Annotated[
        str | None,
        typer.Option(
            metavar="RUN",
            help="Store each path as a further measurement of all or some of this run's cases.",
            autocompletion=completion.runs,
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List each file's format, and store nothing.")] = False,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Where a file cannot be read, store the others, and then exit with 2.")
    ] = False,
    spark: Annotated[
        str | None,
        typer.Option(metavar="MASTER", help="Read the files on the executors of this Spark master, such as local[8]."),
    ] = None,
    scratch: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A directory that Spark's driver and executors all see. [default: for a local master, a temporary one]",
        ),
    ] = None,
) -> None:
    """Load result files into the warehouse.

    Each path becomes a run, named after it. It prints a row for each run; CSV, JSON, LaTeX and Parquet have a row for
    each file.
    """
    from warphouse.ingest.request import Ingested
    from warphouse.render.documents import as_text
    from warphouse.render.ingest import ingest_document
    from warphouse.results import Rows

    warehouse = call.warehouse()
    call.output.check(*paths)
    result = warehouse.ingest(
        paths,
        run=run,
        labels=pairs(label, "--label"),
        git=git,
        at=at,
        replace=replace,
        repeats=repeats,
        dry_run=dry_run,
        keep_going=keep_going,
        spark=spark,
        scratch=scratch,
    )
    files = result.records() if isinstance(result, Rows) else result.to_dicts()
    for file in files:
        if file["status"] == "failed":
            to_stderr(f"error: {file['path']}: {file['detail']}")
        elif dry_run and file["status"] == "skipped":
            call.notice(f"{file['path']}: skipped: {file['detail']}")
    statuses = Counter(file["status"] for file in files)
    if isinstance(result, Ingested) and call.output.takes_documents and not dry_run:
        call.output.text(as_text(ingest_document(result.outcomes, warehouse.path), call.output.layout))
    else:
        call.output.rows(result)
        summary = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
        to_stderr(f"{counted(len(files), 'file')}: {summary}." + (" Nothing was stored." if dry_run else ""))
    if statuses["failed"]:
        raise typer.Exit(2)


@command(app, "runs\nruns --label branch=main", reads_files=False)
def runs(call: Call, labels: WithLabels = None) -> None:
    """List the stored runs, oldest first."""
    call.output.rows(call.warehouse().runs(labels=pairs(labels, "--label")))


@command(app, "rename results nightly-42", prints_rows=False, reads_files=False)
def rename(call: Call, old: StoredRun, new: Annotated[str, typer.Argument(help="A name that no run has.")]) -> None:
    """Give a run another name."""
    call.plain().rename(old, new)
    to_stderr(f"Renamed {old} to {new}.")


@command(app, "label nightly-42 branch=main --remove draft", reads_files=False)
def label(
    call: Call,
    run: StoredRun,
    labels: Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE", help="The labels to set.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Remove this label; repeatable.")] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Set when the run was measured, such as 2026-01-31T14:30.")
    ] = None,
) -> None:
    """Set or remove a run's labels, or set its time."""
    warehouse = call.warehouse()
    call.output.check()
    call.output.rows(warehouse.label(run, pairs(labels, "label"), remove=remove or (), at=at))


@command(app, "drop nightly-41\ndrop --label branch=topic --older-than 30d --dry-run", reads_files=False)
def drop(
    call: Call,
    run: Annotated[
        list[str] | None, typer.Argument(help="The stored runs to remove.", autocompletion=completion.runs)
    ] = None,
    labels: WithLabels = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Only runs older than this age (12h, 30d, 8w) or date.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the runs that would go, and remove none.")] = False,
) -> None:
    """Remove runs by name, label or age, and list them."""
    warehouse = call.warehouse()
    call.output.check()
    result = warehouse.drop(run or None, labels=pairs(labels, "--label"), older_than=older_than, dry_run=dry_run)
    call.output.rows(result)
    count = counted(len(result), "run")
    to_stderr(f"Would drop {count}. Nothing was changed." if dry_run else f"Dropped {count}.")


@command(app, 'sql "SELECT run, short_name, total_s FROM kernel_times" --format csv', reads_files=False)
def sql(
    call: Call,
    query: Annotated[str | None, typer.Argument(help="DuckDB SQL, or - for standard input.")] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="Take the SQL from this file.")] = None,
    write: Annotated[
        bool, typer.Option("--write", help="Let the SQL change the warehouse, in one transaction.")
    ] = False,
) -> None:
    """Query the warehouse with SQL.

    It changes nothing without --write. `warphouse schema` lists the views. Values are in base units, such as seconds.
    Of several statements, it prints the last one's rows.
    """
    if (query is None) == (file is None):
        raise UsageError("give either a query or --file.")
    if file:
        call.output.protected.append(file)
        try:
            query = file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise UsageError(f"cannot read {file} as UTF-8 text: {getattr(error, 'strerror', error)}") from error
    text = sys.stdin.read() if query == "-" else query or ""
    warehouse, output = call.warehouse(), call.output
    output.check()
    output.rows(warehouse.sql(text, write=write, exact_types=output.is_parquet, must_not_read=output.target))


@command(app, "schema\nschema kernel_times", reads_files=False)
def schema(
    call: Call,
    view: Annotated[
        str | None,
        typer.Argument(
            help="The view, table or macro to describe. [default: list all]", autocompletion=completion.views
        ),
    ] = None,
) -> None:
    """Describe the views, or the columns of one."""
    call.output.rows(call.warehouse().schema(view))
