"""Commands for traces."""

from typing import Annotated

import typer

from warphouse.cli import completion
from warphouse.cli.commands import Base, Call, Limit, New, Run, command, group

app = group()
app.add_typer(timeline := group("Analyse traces from PyTorch, nsys and rocprof."), name="timeline")


@command(timeline, "timeline summary trace.json.gz")
def summary(call: Call, run: Run) -> None:
    """Say what limits the program, and split each GPU's time.

    Communication and copies count only where nothing hides them. Over several ranks, it says who the others wait for.
    It ends with the first item of `timeline advise`.
    """
    from warphouse.api.timeline import answer
    from warphouse.render.documents import as_text
    from warphouse.render.timeline import split_table, summary_document

    if call.output.takes_documents:
        call.output.text(as_text(summary_document(answer(call.plain().workspace, run)), call.output.layout))
    elif call.output.format == "latex":
        call.output.rows(split_table(call.plain().timeline_summary(run)))
    else:
        call.output.rows(call.warehouse().timeline_summary(run))


@command(timeline, "timeline advise trace.json.gz")
def advise(call: Call, run: Run, limit: Limit = None) -> None:
    """Say what to fix first, where it is, and what it would save.

    A gain is the time that one step would lose, and no time is counted twice. What would save under 2% is left out.
    A trace made with record_shapes=True gets more kinds of advice, and one made with with_stack=True their places.
    """
    from warphouse.api.timeline import advice_answer
    from warphouse.render.documents import as_text
    from warphouse.render.timeline_advice import advice_document

    if call.output.takes_documents:
        document = advice_document(advice_answer(call.plain().workspace, run), limit)
        call.output.text(as_text(document, call.output.layout))
    else:
        call.output.rows(call.warehouse().timeline_advise(run, limit=limit))


@command(timeline, "timeline steps trace.json.gz\ntimeline steps report.sqlite --step '^iteration'")
def steps(call: Call, run: Run, limit: Limit = None) -> None:
    """Split each step's time into its four parts.

    They are compute, the communication and the copies that nothing hides, and idle time.
    Steps are those of vLLM or SGLang, the ranges ProfilerStep#N, or those that --step names. With none, the trace is one.
    A trace with input shapes also gives FLOP/s, and the share of the peak that `warphouse hardware` lists for its GPU.
    """
    call.output.rows(call.warehouse().timeline_steps(run, limit=limit))


@command(timeline, "timeline gaps trace.json.gz --by gap -n 10")
def gaps(
    call: Call,
    run: Run,
    by: Annotated[
        str, typer.Option(help="Give a row per cause, per range, call or line that the host was in, or per gap.")
    ] = "range",
    limit: Limit = None,
) -> None:
    """Say why the GPU was idle, and what the host was doing.

    \b
    dependency       The next activity had been launched, and waited for its turn.
    synchronisation  The host had waited for the GPU, so nothing was queued.
    host work        The host did something else.
    launching        The host launched kernels more slowly than they ran.
    missing work     A launch has no kernel in the trace, which may have run then.
    profiler         The profiler did work of its own.
    unknown          The trace does not say.
    """
    from warphouse.render.timeline_gaps import with_neighbours

    if call.output.takes_documents and by.lower() == "gap":
        call.output.rows(with_neighbours(call.plain().timeline_gaps(run, by=by, limit=limit)))
    else:
        call.output.rows(call.warehouse().timeline_gaps(run, by=by, limit=limit))


@command(
    timeline, "timeline operators trace.json.gz --by module\ntimeline operators trace.json.gz --by shapes --name mm"
)
def operators(
    call: Call,
    run: Run,
    by: Annotated[
        str,
        typer.Option(
            help="Give a row per operator, per operator and its shapes, or per kernel, annotation, kind, module or line."
        ),
    ] = "operator",
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="Only the rows with this in their names.")] = None,
    limit: Limit = None,
) -> None:
    """List operators by their GPU time, with FLOP/s.

    Work with no operator goes by its kernel. Kinds come from the table operator_kinds, which you can edit. FLOP need a
    trace made with record_shapes=True, and modules and lines one with with_stack=True. --by shapes shows how far each is
    from its roof. The table sums what follows its 25th row; CSV and JSON hold every row.
    """
    from warphouse.render.documents import as_text
    from warphouse.render.timeline_operators import operators_document

    if call.output.takes_documents:
        rows = call.plain().timeline_operators(run, by=by, name=name)
        call.output.text(as_text(operators_document(rows, limit), call.output.layout))
    else:
        call.output.rows(call.warehouse().timeline_operators(run, by=by, name=name, limit=limit))


@command(timeline, "timeline memory trace.json.gz")
def memory(call: Call, run: Run, limit: Limit = None) -> None:
    """Give the peak of memory, and what held it.

    It needs a trace made with profile_memory=True, and for modules with with_stack=True.
    The table is of the GPU that needs most; CSV and JSON hold every GPU.
    """
    from warphouse.api.timeline import memory_answer
    from warphouse.render.documents import as_text
    from warphouse.render.timeline_memory import memory_document

    if call.output.takes_documents:
        document = memory_document(memory_answer(call.plain().workspace, run), limit)
        call.output.text(as_text(document, call.output.layout))
    else:
        call.output.rows(call.warehouse().timeline_memory(run, limit=limit))


@command(timeline, "timeline collectives traces/ --nccl-tests all_reduce_perf.log")
def collectives(
    call: Call,
    run: Run,
    nccl_tests: Annotated[
        str | None,
        typer.Option(
            metavar="RUN",
            help="A run or log of nccl-tests, to show what that machine reaches at the same size.",
            autocompletion=completion.runs,
        ),
    ] = None,
    limit: Limit = None,
) -> None:
    """List each collective by size, with its bus bandwidth.

    It gives the calls, their time, the part that no compute hides, and waiting against transfer. One rank's trace is
    enough, but only all ranks of a group show the real waiting.
    """
    from warphouse.render.documents import as_text
    from warphouse.render.timeline_collectives import collectives_document

    if call.output.takes_documents:
        rows = call.plain().timeline_collectives(run, nccl_tests=nccl_tests, limit=limit)
        call.output.text(as_text(collectives_document(rows, was_tested=bool(nccl_tests)), call.output.layout))
    else:
        call.output.rows(call.warehouse().timeline_collectives(run, nccl_tests=nccl_tests, limit=limit))


@command(timeline, "timeline diff before.json.gz after.json.gz")
def diff(
    call: Call,
    base: Base,
    new: New,
    by: Annotated[str, typer.Option(help="Match the work by operator, kernel or module.")] = "operator",
    limit: Limit = None,
) -> None:
    """Say which parts of a step got slower or faster.

    The parts add up to the whole change, and the costliest comes first.
    They are matched by operator, so the sides may differ in kernels, libraries and vendor. Work that has no operator on
    one side, as in a graph's replay, is matched by kernel. Times are means per step and GPU. Each phase of inference has
    its own.
    The table sums the small changes in one row; CSV and JSON hold every part.
    """
    from warphouse.render.documents import as_text
    from warphouse.render.timeline_diff import diff_document

    if call.output.takes_documents:
        parts = call.plain().timeline_diff(base, new, by=by)
        call.output.text(as_text(diff_document(parts, limit), call.output.layout))
    else:
        call.output.rows(call.warehouse().timeline_diff(base, new, by=by, limit=limit))
