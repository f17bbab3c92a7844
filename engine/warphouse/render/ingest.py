"""What an ingest did, as a row for each run and a command to try next."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from warphouse.errors import counted, listed
from warphouse.families import FAMILIES
from warphouse.ingest.request import Outcome
from warphouse.options import command_line
from warphouse.results import Column, Document, Rows

_MOST_ROWS = 20
_FATES = ("new", "replaced", "unchanged", "skipped", "failed")
# The first thing to ask of a run that holds one family. Any other run is best seen in a report.
_FIRST_COMMANDS = {family.name: family.first_command for family in FAMILIES}


def ingest_document(outcomes: Sequence[Outcome], warehouse: Path) -> Document:
    # A file that names several runs is one row.
    by_runs: dict[tuple[str, ...], list[Outcome]] = {}
    for outcome in outcomes:
        by_runs.setdefault(tuple(outcome.runs), []).append(outcome)
    groups = list(by_runs.items())
    rows = [_row(listed(runs, 1), own) for runs, own in groups[:_MOST_ROWS]]
    if rest := groups[_MOST_ROWS:]:
        others = counted(len({run for runs, _ in rest for run in runs}), "more run")
        rows.append(_row(others, [outcome for _, own in rest for outcome in own]))
    names = ["run", "files", "formats"]
    table = Rows(names, rows, [Column(name, optional=True) for name in names])

    held = [outcome for outcome in outcomes if outcome.status in ("read", "unchanged")]
    if not held:
        return [table, "Nothing was stored."]
    runs = counted(len({run for outcome in held for run in outcome.runs}), "run")
    is_changed = any(outcome.status == "read" for outcome in held)
    said = f"Stored {runs} in {warehouse}." if is_changed else f"{warehouse} already holds these results."
    if numbers := list(dict.fromkeys(str(outcome.measurement) for outcome in held if outcome.measurement)):
        stored = f"measurement{'s' * (len(numbers) > 1)} {listed(numbers)} of {held[0].run}"
        return [table, f"Stored {stored} in {warehouse}. `compare` weighs all that the run has."]
    return [table, f"{said}\nTry next: {command_line(warehouse, *_next_command(held))}"]


def _row(run: str, outcomes: Sequence[Outcome]) -> tuple[str, str, str | None]:
    fates = Counter(map(_fate, outcomes))
    files = ", ".join(f"{fates[fate]:,} {fate}" for fate in _FATES if fates[fate])
    return run, files, ", ".join(sorted({outcome.reader for outcome in outcomes if outcome.reader})) or None


def _fate(outcome: Outcome) -> str:
    if outcome.status != "read":
        return outcome.status
    return "replaced" if outcome.replaces else "new"


def _next_command(held: Sequence[Outcome]) -> list[str]:
    """A command for the first run."""
    run, *others = held[0].runs
    if others or (held[0].names_run and len(held) > 1):
        return ["history"]
    family, *more = {outcome.family for outcome in held if outcome.family and run in outcome.runs} or {""}
    if more or family not in _FIRST_COMMANDS:
        return ["report", run, "-o", "report.html"]
    return [*_FIRST_COMMANDS[family].split(), run]
