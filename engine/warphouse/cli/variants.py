"""The command that says which variant wins."""

from typing import Annotated

import typer

from warphouse.cli import completion
from warphouse.cli.cases import Family, Metrics, Subject
from warphouse.cli.commands import Call, Limit, Margin, command, group, words
from warphouse.cli.compare import Alpha

app = group()


@command(app, "variants vector-add.csv --by provider --baseline Torch\nvariants gcc clang nvcc --by run")
def variants(
    call: Call,
    runs: Annotated[list[str], typer.Argument(help="Stored runs or paths.", autocompletion=completion.runs)],
    by: Annotated[
        str | None,
        typer.Option(
            metavar="PARAMETER", help="The parameter that the variants differ in, such as dtype; or `name`, or `run`."
        ),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(help="The variant to compare the others with. [default: the first]")
    ] = None,
    margin: Margin = None,
    alpha: Alpha = None,
    family: Family = None,
    subject: Subject = None,
    metric: Metrics = None,
    limit: Limit = None,
) -> None:
    """Say which implementation wins at each size.

    It sets the values of one parameter side by side, at each setting of the others. With no --by, it lists the
    parameters to choose from. CSV, JSON, LaTeX and Parquet hold a row for each variant, setting and metric.
    """
    from warphouse.analyses.cases import CaseFilter
    from warphouse.api import variants as question
    from warphouse.render.documents import as_text
    from warphouse.render.variants import variants_document

    if by is None:
        call.output.rows(call.warehouse().variants(runs, family=words(family), subject=subject, metric=metric or ()))
        return
    workspace = call.plain().workspace
    chosen = CaseFilter(words(family), subject, metric or (), workspace.step)
    answer = question.answer(workspace, question.VariantsRequest(runs, by, baseline, margin, alpha, chosen))
    if call.output.takes_documents:
        call.output.text(as_text(variants_document(answer, limit, every_metric=bool(metric)), call.output.layout))
    else:
        call.output.rows(answer.rows)
