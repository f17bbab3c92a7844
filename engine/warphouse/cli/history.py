"""The command that says when things changed."""

from typing import TYPE_CHECKING, Annotated

import typer

from warphouse.cli.cases import Family, Metrics, Subject
from warphouse.cli.commands import Call, Margin, Runs, command, group, pairs, words
from warphouse.cli.compare import By, Labels, say_outcome
from warphouse.errors import capitalised

if TYPE_CHECKING:
    from warphouse.analyses.history_answer import HistoryAnswer

app = group()


@command(app, "history --label branch=main --by machine\nhistory --open --since 90d --gate")
def history(
    call: Call,
    runs: Runs = None,
    label: Labels = None,
    by: By = None,
    margin: Margin = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REGEX=REPLACEMENT", help="Rename earlier subjects, so that they join today's series; repeatable."
        ),
    ] = None,
    family: Family = None,
    subject: Subject = None,
    metric: Metrics = None,
    only_open: Annotated[
        bool, typer.Option("--open", help="List only what got worse and still is, worst first.")
    ] = False,
    since: Annotated[
        str | None, typer.Option(metavar="AGE", help="Leave out the steps before this age, such as 30d, or this date.")
    ] = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="As --open, and exit with 1 while an open regression has no triage.")
    ] = False,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=0, help="Show at most this many cases of each commit.")
    ] = None,
) -> None:
    """Find the commits that brought lasting changes, and what is still worse.

    It sums up the open regressions, and then lists each step in a level under the run that brought it, over all stored
    runs unless you name some. CSV, JSON, LaTeX and Parquet hold a row for each step, or with --open for each regression.
    """
    from warphouse.analyses.cases import CaseFilter
    from warphouse.api import history as question

    workspace = call.plain().workspace
    chosen = CaseFilter(words(family), subject, metric or (), workspace.step)
    request = question.HistoryRequest(runs or [], pairs(label, "--label"), by, margin, rename or (), chosen, since)
    answer = question.answer(workspace, request)
    _show(call, answer, only_open or gate, limit)
    if gate:
        code, reason = answer.gate
        say_outcome(code, reason)
        raise typer.Exit(code)


def _show(call: Call, answer: "HistoryAnswer", only_open: bool, limit: int | None) -> None:
    from warphouse.render.documents import as_text
    from warphouse.render.history import history_document

    if call.output.takes_documents and (answer.steps or answer.flips or only_open):
        call.output.text(as_text(history_document(answer, only_open=only_open, most=limit), call.output.layout))
        return
    for notice in answer.notices:
        call.notice(notice)
    if not call.output.takes_documents:
        call.output.rows(answer.open if only_open else answer.steps)
        return
    # A file or a comment is read without standard error beside it.
    is_kept = call.output.target or call.output.layout.markdown
    said = [f"{capitalised(notice).rstrip('.')}." for notice in answer.notices]
    call.output.text(as_text([*said], call.output.layout) if is_kept else "")
