"""Commands that say what changed, and how much noise there is."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from warphouse import settings
from warphouse.cli import completion
from warphouse.cli.cases import Family, Metrics, Subject
from warphouse.cli.commands import Call, Margin, Runs, command, group, pairs, words
from warphouse.cli.output import to_stderr
from warphouse.errors import CommandError, WarphouseError
from warphouse.options import command_line

if TYPE_CHECKING:
    from warphouse.analyses.comparison import Comparison

app = group()

Labels = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Take runs with this label; repeatable.")]
By = Annotated[str | None, typer.Option(metavar="KEY", help="Treat each value of this label, such as machine, apart.")]
Alpha = Annotated[
    float | None, typer.Option(help=f"The share of reported changes that may be false. [default: {settings.ALPHA}]")
]
_OUTCOMES = {0: "passed", 1: "failed", 3: "undecided"}
_BISECT_SKIP, _BISECT_ABORT = 125, 255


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
    base_ref: Annotated[
        str | None,
        typer.Option(
            metavar="REVISION",
            help=f"Take the latest {settings.BASE_RUNS} runs up to the merge base with this Git revision as the base.",
        ),
    ] = None,
    new_label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Judge the runs with this label; repeatable.")
    ] = None,
    last: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Of the runs of --base-label or --base-ref, take the latest N from before the new run.",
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
        "base_ref": base_ref,
        "last": last,
    }
    cases = {"family": words(family), "subject": subject, "metric": metric or (), "rename": rename or ()}
    return {**sides, **cases, "margin": margin, "alpha": alpha, "by": by, "drift": drift}


Options = Annotated[dict[str, Any], compare_options]
Gate = Annotated[bool, typer.Option("--gate", help="Exit with 1 on a regression, and with 3 where one may be hidden.")]
Strict = Annotated[
    bool, typer.Option("--strict", help="Exit with 1 on a regression, and with 3 on any undecided or removed case.")
]
Timeout = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="End a command that takes longer than this, and exit with 2.")
]
Shown = Annotated[
    int | None, typer.Option("--limit", "-n", min=0, help="Show at most this many cases of each verdict.")
]


@command(
    app,
    "compare before after --gate\n"
    "compare v1.0 v2.0\n"
    "compare latest --base-ref main --gate\n"
    "compare latest --base-label branch=main --last 20 --by machine --format markdown\n"
    "compare latest --base-label branch=main --last 20 --gate --confirm './bench --benchmark_format=json'",
)
def compare(
    call: Call,
    base: Annotated[
        str | None, typer.Argument(help="The stored run or path to compare against.", autocompletion=completion.runs)
    ] = None,
    new: Annotated[
        str | None, typer.Argument(help="The stored run or path to judge.", autocompletion=completion.runs)
    ] = None,
    gate: Gate = False,
    strict: Strict = False,
    confirm: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Run this shell command to measure doubtful cases again before judging."),
    ] = None,
    rounds: Annotated[
        int, typer.Option(min=1, metavar="N", help="Run that command at most this many times.")
    ] = settings.CONFIRM_ROUNDS,
    timeout: Timeout = None,
    *,
    options: Options,
    limit: Shown = None,
) -> None:
    """Say what got worse or better, and why.

    It judges each case of NEW against BASE. With --base-label or --base-ref, name only the new run, such as `latest`.
    A commit, tag or branch names its runs. CSV, JSON, LaTeX and Parquet hold every case.

    The command of --confirm writes its results into the directory $WARPHOUSE_OUT, or else to standard output. The file
    $WARPHOUSE_CASES lists the wanted subjects, and $WARPHOUSE_FILTER is a regular expression for their benchmarks.
    """
    if (options["base_labels"] or options["base_ref"]) and new is None:
        base, new = None, base
    warehouse = call.plain()
    if confirm is not None:
        call.output.check()
    comparison = warehouse.gate(base, new, strict=strict, confirm=confirm, rounds=rounds, timeout=timeout, **options)
    _show(call, comparison, limit, _measuring_again(comparison, warehouse.path, confirm), gates=gate or strict)
    if gate or strict:
        raise typer.Exit(comparison.code)


def _measuring_again(comparison: "Comparison", warehouse: Path, confirm: str | None) -> str | None:
    """The commands that would do it, for a person to complete."""
    ways = []
    if confirm is None and len(comparison.new) == 1:
        ways.append(shlex.join(["warphouse", *sys.argv[1:], "--confirm", "YOUR BENCHMARK"]))
    elif comparison.is_stored:
        parts = [part for part in comparison.parts.values() if part.doubtful] or [comparison]
        ways += (command_line(warehouse, "ingest", "RESULTS", "--repeats", part.new[-1]) for part in parts)
    return "\n".join(ways) or None


@command(app, "measure 'old/bench --benchmark_format=json' 'new/bench --benchmark_format=json'")
def measure(
    call: Call,
    base_command: Annotated[str, typer.Argument(help="The shell command that measures the base.")],
    new_command: Annotated[str, typer.Argument(help="The one that measures the new code.")],
    rounds: Annotated[
        int, typer.Option(min=1, metavar="N", help="Run each command at most this many times.")
    ] = settings.MEASURE_ROUNDS,
    timeout: Timeout = None,
    run: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Store the runs as NAME-base and NAME-new. [default: measure-DATE-TIME]"),
    ] = None,
    bisect: Annotated[
        bool, typer.Option("--bisect", help="For `git bisect run`: exit with 125 where undecided or NEW_COMMAND fails.")
    ] = False,
    gate: Annotated[bool, typer.Option("--gate", help="Has no effect: the exit code is always the gate's.")] = False,
    strict: Strict = False,
    *,
    options: Options,
    limit: Shown = None,
) -> None:
    """Run two commands in turn until they can be compared.

    It needs no history. It exits with 1 on a regression, and with 3 where one may be hidden. Each command writes its
    results into the directory $WARPHOUSE_OUT, or else to standard output. Both runs are stored, with the labels of
    --base-label and --new-label.
    """
    try:
        warehouse = call.plain()
        call.output.check()
        comparison = warehouse.measure(
            base_command, new_command, run=run, strict=strict, rounds=rounds, timeout=timeout, **options
        )
        longer = f"warphouse measure BASE_COMMAND NEW_COMMAND --rounds {2 * rounds}"
        _show(call, comparison, limit, longer, gates=True)
    except WarphouseError as error:
        if not bisect:
            raise
        # To git, 2 would mean a bad commit.
        to_stderr(f"error: {error}", keep="\n")
        is_untestable = isinstance(error, CommandError) and error.side == "new"
        raise typer.Exit(_BISECT_SKIP if is_untestable else _BISECT_ABORT) from error
    raise typer.Exit(_BISECT_SKIP if bisect and comparison.code == 3 else comparison.code)


def _show(call: Call, comparison: "Comparison", limit: int | None, again: str | None, *, gates: bool) -> None:
    from warphouse.render.comment import Style, comparison_document, remeasuring_text
    from warphouse.render.comparison import footnotes
    from warphouse.render.documents import as_text

    if call.output.takes_documents:
        layout = call.output.layout
        style = Style(layout.markdown, limit, again, offers_entry=layout.markdown or gates)
        call.output.text(as_text(comparison_document(comparison, style), layout))
    else:
        for notice in (*footnotes(comparison), *comparison.warnings):
            call.notice(notice)
        if again and (advice := remeasuring_text(comparison)):
            call.notice(f"{advice}: {'; '.join(again.splitlines())}")
        call.output.rows(comparison.cases)
    if gates:
        say_outcome(comparison.code, comparison.reason)


def say_outcome(code: int, reason: str) -> None:
    to_stderr(f"gate: {_OUTCOMES[code]}: {reason}.")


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
