"""The command that says how the gate would have done on a history."""

from typing import Annotated

import typer

from warphouse import settings
from warphouse.cli.cases import Family, Metrics, Subject
from warphouse.cli.commands import Call, Margin, Runs, command, group, pairs, words
from warphouse.cli.compare import Alpha, Labels

app = group()


@command(app, "backtest --label branch=main --confirm")
def backtest(
    call: Call,
    runs: Runs = None,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Let a doubtful case's next two values stand in for further measurements.")
    ] = False,
    label: Labels = None,
    last: Annotated[
        int, typer.Option(min=1, metavar="N", help="Judge each run against so many before it.")
    ] = settings.BASE_RUNS,
    margin: Margin = None,
    alpha: Alpha = None,
    family: Family = None,
    subject: Subject = None,
    metric: Metrics = None,
) -> None:
    """Replay the gate over a history, and score it.

    It counts the false alarms and the missed steps on each machine's usual branch, over all stored runs unless you
    name some. CSV, JSON, LaTeX and Parquet hold a row for each judged run.
    """
    from warphouse.api import backtest as question
    from warphouse.api.comparing import CompareRequest
    from warphouse.render.backtest import backtest_document
    from warphouse.render.documents import as_text

    call.progress.title = "Replaying"
    request = CompareRequest(
        last=last, margin=margin, alpha=alpha, family=words(family), subject=subject, metric=metric or ()
    )
    answer = question.answer(call.plain().workspace, runs or [], pairs(label, "--label"), request, confirm=confirm)
    if call.output.takes_documents:
        call.output.text(as_text(backtest_document(answer), call.output.layout))
        return
    for notice in answer.notices:
        call.notice(notice)
    call.output.rows(answer.rows)
