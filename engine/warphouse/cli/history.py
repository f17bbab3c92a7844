"""The command that says when things changed."""

from warphouse.cli.cases import Family, Metrics, Subject
from warphouse.cli.commands import Call, Margin, Runs, command, group, pairs, words
from warphouse.cli.compare import By, Labels

app = group()


@command(app, "history --label branch=main --by machine")
def history(
    call: Call,
    runs: Runs = None,
    label: Labels = None,
    by: By = None,
    margin: Margin = None,
    family: Family = None,
    subject: Subject = None,
    metric: Metrics = None,
) -> None:
    """List the step changes of each case over time.

    It covers all stored runs unless some are named.
    """
    call.output.rows(
        call.warehouse().history(
            *runs or [],
            labels=pairs(label, "--label"),
            by=by,
            margin=margin,
            family=words(family),
            subject=subject,
            metric=metric or (),
        )
    )
