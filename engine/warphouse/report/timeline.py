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
from warphouse.report import lanes
from warphouse.report.page import Page
from warphouse.results import Column, Rows

_SPLIT_NOTE = "Communication and copies count only where nothing hides them."
_NO_STEPS = "The trace marks no steps, so all of it counts as one. --step names the ranges that are steps."


def add_section(page: Page, family: str) -> None:
    step = page.rule.chosen.step
    for run in page.each_run(family):
        found = summary.summarise(page.session, run, step)
        if not (gpus := found.gpus.records()):
            continue
        _add_findings(page, run, found)
        # The GPU that the others wait for is the one that shows why.
        lanes.add_timeline(page, run, max(gpus, key=lambda gpu: gpu["late_s"] or 0)["gpu"])
        _add_advice(page, run, found.changes)
        _add_split(page, run, found)
        if base := page.base_of(run, family):
            _add_diff(page, base, run)
        elif not any(gpu["steps"] for gpu in gpus):
            page.answer.warnings.append(page.of_run(_NO_STEPS, run))
        page.figure("timeline-steps", run)
        page.table("Idle time by cause", split.gaps(run, step, "range"), "Summed over all GPUs and steps.")
        _add_operators(page, run)
        if any(gpu["collectives"] for gpu in gpus):
            rows = page.session.rows(query := collectives.by_size(page.session, run, None))
            page.listing("Collectives by size", rows, query, " ".join(timeline_collectives.footnotes(rows.records())))
        if not recorded.why_no_memory(page.session, run):
            _add_memory(page, run)


def _add_findings(page: Page, run: str, found: summary.Summary) -> None:
    """The run that matters most has its limit and its first advice at the top of the page."""
    # The page shows what the commands that the sentences point to would.
    limit, *evidence = (each for each in timeline.findings(found) if not each.startswith("`timeline "))
    first = timeline.first_advice(found)
    if run != page.gravest_first("timeline")[0]:
        page.finding(" ".join([limit, *evidence, first]), run)
        return
    if page.answer.headline or len(page.runs) > 1:
        first = page.of_run(f"{limit} {first}", run)
    else:
        page.answer.headline = limit
    page.answer.leads.append(first)
    page.finding(" ".join(evidence), run)


def _add_split(page: Page, run: str, found: summary.Summary) -> None:
    step, table = page.rule.chosen.step, timeline.split_table(found.gpus)
    gpus = found.gpus.records()
    lines = [line | {"outside_s": gpu["outside_s"] or None} for line, gpu in zip(table.records(), gpus, strict=False)]
    rows = found.gpus.shown_as(lines, [*table.shown, Column("outside_s", split.OUTSIDE, "s", optional=True)])
    page.listing("Each GPU's time", rows, summary.gpus(run, step), _SPLIT_NOTE, cases=[_case(run)] * len(gpus))
    if found.phases:
        cases = [_case(run, row["phase"]) for row in found.phases.records()]
        page.listing(
            "A step of each phase", found.phases, split.phases(run, step), "Means per step and GPU.", cases=cases
        )


def _case(run: str, phase: str | None = None) -> dict[str, str]:
    return {"family": "timeline", "subject": split.step_name(phase), "metric": "time", "run": run}


def _add_advice(page: Page, run: str, changes: Rows) -> None:
    lines = [change | {"explanation": timeline_advice.explanation(change)} for change in changes.records()]
    rows = changes.shown_as(lines, [*changes.shown, Column("explanation", "evidence and remedy", below=True)])
    query = advice.changes(run, page.rule.chosen.step)
    page.listing("What to fix first", rows, query, "A gain is the time saved in each step. The gains do not overlap.")


def _add_operators(page: Page, run: str) -> None:
    notes = {"operator": "Work that overlaps counts in full."}
    if not recorded.why_no_frames(page.session, run):
        notes["module"] = "A module's backward pass counts with it."
    for by, note in notes.items():
        rows = page.session.rows(query := operators.totals(run, page.rule.chosen.step, by, None))
        page.listing(
            f"GPU time by {by}", rows.shown_as(timeline_operators.named(rows).records(), rows.shown), query, note
        )
    if operators.has_roofs(page.session, run):
        page.figure("timeline-roofline", run)


def _add_memory(page: Page, run: str) -> None:
    found = memory.Memory(page.session.rows(memory.peaks(run)), page.session.rows(query := memory.holders(run)))
    page.figure("timeline-memory", run)
    shown = [Column("gpu", "GPU", only_if_varied=True), *found.holders.shown]
    rows = found.holders.shown_as(timeline_memory.named(found.holders), shown)
    page.listing("Memory at its peak", rows, query, timeline_memory.peak_sentence(found))


def _add_diff(page: Page, base: str, run: str) -> None:
    caveats = diff.caveats(page.session, base, run, page.rule.chosen.step)
    page.answer.warnings += [page.of_run(capitalised(caveat), run) for caveat in caveats]
    parts = page.session.rows(query := diff.parts(base, run, page.rule.chosen.step))
    if not parts.values:
        return
    for of_phase in timeline_diff.by_phase(parts.records()):
        if causes := " ".join(timeline_diff.beside_a_verdict(of_phase)):
            words = f"Compared with a {split.step_name(of_phase[0]['phase'])} of {base}: {causes}"
            page.paragraph(words)
            if not any(causes in lead for lead in page.answer.leads):
                page.finding(words, run)
    page.figure("timeline-diff", base, run)
    page.listing("The parts of a step", parts, query, "Means per step and GPU, costliest change first.")
