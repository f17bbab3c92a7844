"""The section on traces."""

from warphouse.analyses.timeline import split
from warphouse.render.timeline import findings
from warphouse.report.page import Page


def add_section(page: Page, family: str) -> None:
    for run in page.each_run(family):
        page.finding(" ".join(findings(page.table("Each GPU's time", split.summary(run)))), run)
