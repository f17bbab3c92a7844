"""Commands that say what changed, and when."""

from typing import Annotated

import typer

from warphouse import settings
from warphouse.cli import completion
from warphouse.cli.cases import Family, Metrics, Subject
from warphouse.cli.commands import Call, Margin, Runs, command, group, pairs, words
from warphouse.cli.output import to_stderr

app = group()

Labels = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="The runs with this label; repeatable.")]
Side = Annotated[str | None, typer.Argument(help="A run or path.", autocompletion=completion.runs)]
By = Annotated[str | None, typer.Option(metavar="KEY", help="Keep runs that differ in this label apart.")]
Alpha = Annotated[float | None, typer.Option(help=f"The false discovery rate. [default: {settings.ALPHA}]")]

_OUTCOMES = {0: "passed", 1: "failed", 3: "undecided"}


@command(
    app, "compare before after --gate\ncompare latest --base-label branch=main --last 20 --by machine --format markdown"
)
def compare(
    call: Call,
    base: Side = None,
    new: Side = None,
    gate: Annotated[bool, typer.Option("--gate", help="Exit 1 on a regression, and 3 where one may hide.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="As --gate; 3 also for any undecided case.")] = False,
    margin: Margin = None,
    alpha: Alpha = None,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="REGEX=REPLACEMENT", help="Turn the base's subjects into the new ones.")
    ] = None,
    base_label: Labels = None,
    new_label: Labels = None,
    last: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Take the latest N earlier runs that --base-label names.")
    ] = None,
    by: By = None,
    drift: Annotated[bool, typer.Option(help="Learn the drift between runs, or let the samples alone decide.")] = True,
    family: Family = None,
    subject: Subject = None,
    metric: Metrics = None,
    limit: Annotated[int | None, typer.Option("--limit", "-n", min=0, help="Rows to show of each verdict.")] = None,
) -> None:
    """Say what got worse or better, and why.

    CSV, JSON, LaTeX and Parquet hold every case.
    """
    from warphouse.render.comparison import comparison_document, footnotes
    from warphouse.render.documents import as_text

    if base_label and new is None:
        base, new = None, base
    comparison = call.warehouse().gate(
        base,
        new,
        base_labels=pairs(base_label, "--base-label"),
        new_labels=pairs(new_label, "--new-label"),
        margin=margin,
        alpha=alpha,
        rename=rename or (),
        family=words(family),
        subject=subject,
        metric=metric or (),
        last=last,
        by=by,
        drift=drift,
        strict=strict,
    )
    if call.output.takes_documents:
        call.output.text(as_text(comparison_document(comparison, limit), call.output.layout))
    else:
        for notice in (*footnotes(comparison), *comparison.warnings):
            call.notice(notice)
        call.output.rows(comparison.frame() if call.output.is_parquet else comparison.cases)
    if gate or strict:
        to_stderr(f"gate: {_OUTCOMES[comparison.code]}: {comparison.reason}.")
        raise typer.Exit(comparison.code)


@command(app, "noise --label branch=main")
def noise(
    call: Call,
    runs: Runs = None,
    label: Labels = None,
    margin: Margin = None,
    family: Family = None,
    subject: Subject = None,
    metric: Metrics = None,
) -> None:
    """How much each case moves between runs, and the smallest change that it can show.

    It covers each machine's latest runs unless some are named.
    """
    call.output.rows(
        call.warehouse().noise(
            *runs or [],
            labels=pairs(label, "--label"),
            margin=margin,
            family=words(family),
            subject=subject,
            metric=metric or (),
        )
    )
