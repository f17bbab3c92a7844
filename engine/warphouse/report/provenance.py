"""The end of the report: where its numbers come from, and what was left out of them."""

from warphouse.analyses import catalog, power
from warphouse.errors import counted
from warphouse.report.page import Page


def add_section(page: Page) -> None:
    page.section("sources", "Sources")
    page.table("Runs", catalog.runs_named(page.all_runs, newest_first=True))
    files = page.table("Files", catalog.files(page.all_runs))
    note = "From the hardware registry. Baseline rows count as idle power only."
    page.table("Exclusions", power.exclusions(page.all_runs), note)
    if not page.table("Notices", catalog.notices(page.all_runs), name="notices"):
        page.paragraph("Nothing was skipped or assumed in reading these files.")
    if not page.answer.headline:
        page.answer.headline = f"{counted(len(page.runs), 'run')} from {counted(len(files), 'file')}"
