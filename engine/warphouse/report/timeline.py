"""The section on traces."""

from warphouse.analyses.timeline import collectives, diff, operators, split, summary
from warphouse.errors import capitalised
from warphouse.render import timeline, timeline_collectives, timeline_diff, timeline_operators
from warphouse.report.page import Page

_SPLIT_NOTE = "Communication and copies count only where nothing hides them."


def add_section(page: Page, family: str) -> None:
    step = page.rule.chosen.step
    for run in page.each_run(family):
        found = summary.summarise(page.session, run, step)
        if not (gpus := found.gpus.records()):
            continue
        # The page shows what the commands that the sentences point to would.
        words = " ".join(each for each in timeline.findings(found) if not each.startswith("`timeline "))
        page.finding(words, run)
        page.paragraph(words)
        for _, message in summary.damage(page.session, [run]):
            page.paragraph(f"{capitalised(message)}.")
        page.listing("Each GPU's time", timeline.split_table(found.gpus), [summary.gpus(run, step)], _SPLIT_NOTE)
        if base := page.base_of(run, family):
            _add_diff(page, base, run)
        page.figure("timeline-steps", run)
        # The GPU that the others wait for is the one that shows why.
        page.figure("timeline", run, gpu=max(gpus, key=lambda gpu: gpu["late_s"] or 0)["gpu"])
        query = operators.totals(run, step, "operator", None)
        rows = timeline_operators.named(page.session.rows(query))
        page.listing("GPU time by operator", rows, [query], "Work that overlaps counts in full.")
        page.table("Idle time by cause", split.gaps(run, step, "range"), "Summed over all GPUs and steps.")
        if any(gpu["collectives"] for gpu in gpus):
            rows = page.session.rows(query := collectives.by_size(page.session, run, None))
            page.listing("Collectives by size", rows, [query], " ".join(timeline_collectives.footnotes(rows.records())))


def _add_diff(page: Page, base: str, run: str) -> None:
    for caveat in diff.caveats(page.session, base, run, page.rule.chosen.step):
        page.paragraph(capitalised(caveat))
    query = diff.parts(base, run, page.rule.chosen.step)
    parts = page.session.rows(query)
    if not parts.values:
        return
    words = f"Against {base}: {' '.join(timeline_diff.findings(parts.records()))}"
    page.finding(words, run)
    page.paragraph(words)
    page.figure("timeline-diff", base, run)
    page.listing("The parts of a step", parts, [query], "Means per step and GPU, costliest change first.")
