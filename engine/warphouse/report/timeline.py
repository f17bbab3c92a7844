"""The section on traces."""

from warphouse.analyses.timeline import advice, collectives, diff, memory, operators, recorded, split, summary
from warphouse.errors import capitalised
from warphouse.render import (
    timeline,
    timeline_advice,
    timeline_collectives,
    timeline_diff,
    timeline_memory,
    timeline_operators,
)
from warphouse.report.page import Page
from warphouse.results import Column, Rows

_SPLIT_NOTE = "Communication and copies count only where nothing hides them."


def add_section(page: Page, family: str) -> None:
    step = page.rule.chosen.step
    for run in page.each_run(family):
        found = summary.summarise(page.session, run, step)
        if not (gpus := found.gpus.records()):
            continue
        # The page shows what the commands that the sentences point to would.
        words = " ".join(each for each in timeline.findings(found) if not each.startswith("`timeline "))
        first = timeline.first_advice(found)
        page.finding(f"{words} {first}" if found.changes else words, run)
        for paragraph in filter(None, [first, words]):
            page.paragraph(paragraph)
        for _, message in summary.damage(page.session, [run]):
            page.paragraph(f"{capitalised(message)}.")
        page.listing("Each GPU's time", timeline.split_table(found.gpus), [summary.gpus(run, step)], _SPLIT_NOTE)
        if found.phases:
            page.listing("A step of each phase", found.phases, [split.phases(run, step)], "Means per step and GPU.")
        _add_advice(page, run, found.changes)
        if base := page.base_of(run, family):
            _add_diff(page, base, run)
        page.figure("timeline-steps", run)
        # The GPU that the others wait for is the one that shows why.
        page.figure("timeline", run, gpu=max(gpus, key=lambda gpu: gpu["late_s"] or 0)["gpu"])
        _add_operators(page, run)
        page.table("Idle time by cause", split.gaps(run, step, "range"), "Summed over all GPUs and steps.")
        if any(gpu["collectives"] for gpu in gpus):
            rows = page.session.rows(query := collectives.by_size(page.session, run, None))
            page.listing("Collectives by size", rows, [query], " ".join(timeline_collectives.footnotes(rows.records())))
        if not recorded.why_no_memory(page.session, run):
            _add_memory(page, run)


def _add_advice(page: Page, run: str, changes: Rows) -> None:
    lines = [change | {"explanation": timeline_advice.explanation(change)} for change in changes.records()]
    rows = Rows.of(lines, [*changes.shown, Column("explanation", "evidence and remedy", below=True)])
    query = advice.changes(run, page.rule.chosen.step)
    page.listing("What to fix first", rows, [query], "A gain is what one step would lose. No time is in two rows.")


def _add_operators(page: Page, run: str) -> None:
    notes = {"operator": "Work that overlaps counts in full."}
    if not recorded.why_no_frames(page.session, run):
        notes["module"] = "A module's backward pass counts with it."
    for by, note in notes.items():
        query = operators.totals(run, page.rule.chosen.step, by, None)
        page.listing(f"GPU time by {by}", timeline_operators.named(page.session.rows(query)), [query], note)
    if operators.has_roofs(page.session, run):
        page.figure("timeline-roofline", run)


def _add_memory(page: Page, run: str) -> None:
    queries = [memory.peaks(run), memory.holders(run)]
    found = memory.Memory(*map(page.session.rows, queries))
    page.figure("timeline-memory", run)
    page.listing(
        "Memory at its peak", timeline_memory.holders_table(found), queries, timeline_memory.peak_sentence(found)
    )


def _add_diff(page: Page, base: str, run: str) -> None:
    for caveat in diff.caveats(page.session, base, run, page.rule.chosen.step):
        page.paragraph(capitalised(caveat))
    query = diff.parts(base, run, page.rule.chosen.step)
    parts = page.session.rows(query)
    if not parts.values:
        return
    for of_phase in timeline_diff.by_phase(parts.records()):
        words = f"Against {base}: {' '.join(timeline_diff.findings(of_phase))}"
        page.finding(words, run)
        page.paragraph(words)
    page.figure("timeline-diff", base, run)
    page.listing("The parts of a step", parts, [query], "Means per step and GPU, costliest change first.")
