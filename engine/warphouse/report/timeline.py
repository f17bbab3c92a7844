"""The section on traces."""

from warphouse.analyses.timeline import diff, operators, split
from warphouse.errors import capitalised
from warphouse.render import timeline, timeline_diff
from warphouse.report.page import Page

_SPLIT_NOTE = "Communication and copies count only where nothing hides them."


def add_section(page: Page, family: str) -> None:
    step = page.rule.chosen.step
    for run in page.each_run(family):
        gpus = page.session.rows(summary := split.summary(run, step))
        if not gpus.values:
            continue
        # The page shows what the commands that the sentences point to would.
        words = " ".join(each for each in timeline.findings(gpus.records()) if not each.startswith("`timeline "))
        page.finding(words, run)
        page.paragraph(words)
        page.listing("Each GPU's time", gpus, [summary], _SPLIT_NOTE)
        if base := page.base_of(run, family):
            _add_diff(page, base, run)
        page.figure("timeline-steps", run)
        # The GPU that the others wait for is the one that shows why.
        page.figure("timeline", run, gpu=max(gpus.records(), key=lambda gpu: gpu["late_s"] or 0)["gpu"])
        page.table(
            "GPU time by operator", operators.totals(run, step, "operator", None), "Work that overlaps counts in full."
        )
        page.table("Idle time by cause", split.gaps(run, step, "range"), "Summed over all GPUs and the whole trace.")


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
