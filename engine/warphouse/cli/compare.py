"""Commands that say what changed, and when."""

from typing import Annotated, Any

import typer

from warphouse import settings
from warphouse.cli import completion
from warphouse.cli.cases import Family, Metrics, Subject
from warphouse.cli.commands import Call, Margin, Runs, command, group, pairs, words
from warphouse.cli.output import to_stderr

app = group()

Labels = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Take runs with this label; repeatable.")]
By = Annotated[str | None, typer.Option(metavar="KEY", help="Treat each value of this label, such as machine, apart.")]
Alpha = Annotated[
    float | None, typer.Option(help=f"The share of reported changes that may be false. [default: {settings.ALPHA}]")
]
_OUTCOMES = {0: "passed", 1: "failed", 3: "undecided"}


def compare_options(
    margin: Margin = None,
    alpha: Alpha = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REGEX=REPLACEMENT",
            help="Rename the base's subjects, so that they match the new run's; repeatable.",
        ),
    ] = None,
    base_label: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Take the runs with this label as the base; repeatable."),
    ] = None,
    new_label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Judge the runs with this label; repeatable.")
    ] = None,
    last: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Of the runs with --base-label, take the latest N from before the new run."
        ),
    ] = None,
    by: By = None,
    drift: Annotated[
        bool,
        typer.Option(help="Allow for how much unchanged code moves between runs, or let the samples alone decide."),
    ] = True,
    family: Family = None,
    subject: Subject = None,
    metric: Metrics = None,
) -> dict[str, Any]:
    """The options of every command that compares, as the methods take them."""
    sides = {
        "base_labels": pairs(base_label, "--base-label"),
        "new_labels": pairs(new_label, "--new-label"),
        "last": last,
    }
    cases = {"family": words(family), "subject": subject, "metric": metric or (), "rename": rename or ()}
    return {**sides, **cases, "margin": margin, "alpha": alpha, "by": by, "drift": drift}


Options = Annotated[dict[str, Any], compare_options]


@command(
    app, "compare before after --gate\ncompare latest --base-label branch=main --last 20 --by machine --format markdown"
)
def compare(
    call: Call,
    base: Annotated[
        str | None, typer.Argument(help="The stored run or path to compare against.", autocompletion=completion.runs)
    ] = None,
    new: Annotated[
        str | None, typer.Argument(help="The stored run or path to judge.", autocompletion=completion.runs)
    ] = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="Exit with 1 on a regression, and with 3 where one may be hidden.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 on a regression, and with 3 on any undecided or removed case.")
    ] = False,
    *,
    options: Options,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=0, help="Show at most this many cases of each verdict.")
    ] = None,
) -> None:
    """Say what got worse or better, and why.

    It judges each case of NEW against BASE. With --base-label, name only the new run, such as `latest`.
    CSV, JSON, LaTeX and Parquet hold every case.
    """
    from warphouse.render.comparison import comparison_document, footnotes
    from warphouse.render.documents import as_text

    if options["base_labels"] and new is None:
        base, new = None, base
    comparison = call.plain().gate(base, new, strict=strict, **options)
    if call.output.takes_documents:
        call.output.text(as_text(comparison_document(comparison, limit), call.output.layout))
    else:
        for notice in (*footnotes(comparison), *comparison.warnings):
            call.notice(notice)
        call.output.rows(comparison.cases)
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
    """Show how much each case drifts between runs.

    It also gives the smallest change that a case can show. Unless you name runs, it takes each machine's latest.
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
