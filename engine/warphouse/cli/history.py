"""The command that says when things changed."""

from typing import Annotated

import typer

from warphouse.cli.cases import Family, Metrics, Subject
from warphouse.cli.commands import Call, Margin, Runs, command, group, pairs, words
from warphouse.cli.compare import By, Labels
from warphouse.errors import capitalised

app = group()


@command(app, "history --label branch=main --by machine")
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
) -> None:
    """Find the runs that brought lasting changes.

    It lists each step in a level under the run that brought it, over all stored runs unless you name some.
    CSV, JSON, LaTeX and Parquet hold a row for each step.
    """
    from warphouse.analyses.cases import CaseFilter
    from warphouse.api import history as question
    from warphouse.render.documents import as_text
    from warphouse.render.history import history_document

    workspace = call.plain().workspace
    chosen = CaseFilter(words(family), subject, metric or (), workspace.step)
    request = question.HistoryRequest(runs or [], pairs(label, "--label"), by, margin, rename or (), chosen)
    answer = question.answer(workspace, request)
    if answer.steps and call.output.takes_documents:
        call.output.text(as_text(history_document(answer.steps, answer.rule, answer.warnings), call.output.layout))
        return
    for notice in answer.notices:
        call.notice(notice)
    if not call.output.takes_documents:
        call.output.rows(answer.steps)
        return
    # A file or a comment is read without standard error beside it.
    is_kept = call.output.target or call.output.layout.markdown
    said = [f"{capitalised(notice).rstrip('.')}." for notice in answer.notices]
    call.output.text(as_text([*said], call.output.layout) if is_kept else "")
