"""The section on frames per second by device."""

from warphouse.analyses import scaling
from warphouse.report.page import Page, Row
from warphouse.units import quantity


def add_section(page: Page, family: str) -> None:
    for run in page.each_run(family):
        page.figure("scaling", run)
        if points := page.table("Frames per second", scaling.table(run, "point"), case=_case):
            best = max((row["speedup"] or 0 for row in points if row["rank"] == 1), default=0)
            lead = f", at up to {quantity(best, '×')} the sequential code" if best > 1 else ""
            page.finding(f"{points[0]['label']} is fastest{lead}.", run)
        else:
            page.paragraph(f"No points: {scaling.NO_POINTS}.")


def _case(point: Row) -> Row:
    subject = " ".join(filter(None, [point["backend"], point["device"], f"grid_size={point['grid_size']}"]))
    return {"family": "scaling", "subject": subject, "run": point["run"]}
