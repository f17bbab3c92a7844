"""Commands for Mesa's shader statistics."""

from typing import Annotated

import typer

from warphouse.cli.commands import Base, Call, Limit, New, Run, command, group, words
from warphouse.errors import UsageError
from warphouse.settings import SHADER_ROWS

app = group()
app.add_typer(shaders := group("Analyse shader statistics from Mesa's drivers."), name="shaders")

Apps = Annotated[list[str] | None, typer.Option("--apps", metavar="A,B", help="Only these applications.")]
Names = list[str] | None


@command(shaders, "shaders diff before.csv after.csv\nshaders diff before.csv after.csv --style fossil --hide-table")
def diff(
    call: Call,
    base: Base,
    new: New,
    style: Annotated[
        str | None, typer.Option(help="Print the text of one of Mesa's scripts: anv, fossil or shader-db.")
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(help="Print only one table: stat, app, stage, shader, unmatched, coverage or compile-time."),
    ] = None,
    apps: Apps = None,
    stats: Annotated[
        Names, typer.Option(metavar="A,B", help="Only these statistics, such as Instructions,Spills.")
    ] = None,
    rel_changes: Annotated[
        Names,
        typer.Option(metavar="STAT", help="List the shaders in which this statistic changed by the largest share."),
    ] = None,
    abs_changes: Annotated[
        Names,
        typer.Option(metavar="STAT", help="List the shaders in which this statistic changed by the largest amount."),
    ] = None,
    rel_small_changes: Annotated[
        Names,
        typer.Option(
            metavar="STAT", help="List the shaders in which this statistic changed most for the shader's size."
        ),
    ] = None,
    affected: Annotated[bool, typer.Option("--affected", help="List the smallest affected shaders.")] = False,
    affected_apps: Annotated[bool, typer.Option("--affected-apps", help="List the affected applications.")] = False,
    hide_table: Annotated[
        bool, typer.Option("--hide-table", help="In the fossil style, leave out the table of applications.")
    ] = False,
    ignore_loops: Annotated[
        bool, typer.Option("--ignore-loops", help="In the shader-db style, keep shaders whose loops changed.")
    ] = False,
    summary_only: Annotated[
        bool, typer.Option("--summary-only", "-s", help="In the shader-db style, leave out the lists of shaders.")
    ] = False,
    changes_only: Annotated[
        bool, typer.Option("--changes-only", "-c", help="In the shader-db style, leave out unchanged statistics.")
    ] = False,
    stage: Annotated[
        str | None, typer.Option("--stage", "-S", help="Only this stage, such as FS or 'FS SIMD16'.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=0, metavar="N", help="Show at most this many rows in each list.")
    ] = None,
) -> None:
    """Say what changed in the shaders that two runs share."""
    if by or not call.output.takes_documents:
        if style or affected or affected_apps or rel_changes or abs_changes or rel_small_changes:
            raise UsageError("--style and the lists are text, so they take no --by and no --format but markdown.")
        call.output.rows(
            call.warehouse().shaders_diff(
                base, new, by=by or "stat", apps=apps or (), stats=stats or (), stage=stage, limit=limit
            )
        )
        return
    text = call.plain().shaders_diff_text(
        base,
        new,
        style=style,
        apps=apps or (),
        stats=stats or (),
        rel_changes=words(rel_changes),
        abs_changes=words(abs_changes),
        rel_small_changes=words(rel_small_changes),
        affected=affected,
        affected_apps=affected_apps,
        hide_table=hide_table,
        ignore_loops=ignore_loops,
        limit=limit,
        layout=call.output.layout,
        stage=stage,
        summary_only=summary_only,
        changes_only=changes_only,
    )
    call.output.text(text)


@command(shaders, "shaders top after.csv --stat Spills")
def top(
    call: Call,
    run: Run,
    stat: Annotated[str | None, typer.Option(help="The statistic to rank by. [default: Instructions]")] = None,
    best: Annotated[bool, typer.Option("--best", help="List the best shaders in place of the worst.")] = False,
    apps: Apps = None,
    limit: Limit = SHADER_ROWS,
) -> None:
    """List a run's worst shaders by one statistic."""
    call.output.rows(call.warehouse().shaders_top(run, stat=stat, best=best, apps=apps or (), limit=limit))
