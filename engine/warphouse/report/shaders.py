"""The section on shader statistics."""

from warphouse.analyses.shaders import runs as shaders
from warphouse.analyses.shaders.diff import NothingInCommonError
from warphouse.analyses.shaders.diff import diff as diff_of
from warphouse.errors import counted
from warphouse.report.page import Page
from warphouse.units import quantity


def add_section(page: Page, family: str) -> None:
    for run in page.each_run(family):
        if base := page.base_of(run, family):
            _shader_diff(page, base, run)
            continue
        totals = page.table("Totals", shaders.run_totals(run))
        stat = shaders.main_statistic(page.session, [run])
        page.table(f"The worst shaders by {stat}", shaders.top(page.session, run))
        count, apps = shaders.counts(page.session, run)
        notable = [row for row in totals if row["stat"] == stat or ("spill" in row["stat"].lower() and row["total"])]
        sums = ", ".join(f"{row['stat']} {quantity(row['total'])}" for row in notable)
        page.finding(f"{counted(count, 'shader')} in {counted(apps, 'application')}. Totals: {sums}.", run)


def _shader_diff(page: Page, base: str, run: str) -> None:
    diff = diff_of(page.session, base, run)
    try:
        notices = list(diff.notices())
    except NothingInCommonError as error:
        page.paragraph(str(error))
        page.finding(str(error), run)
        return
    summary = " ".join([f"Against {base}: {diff.coverage_text()}.", *diff.call_outs()])
    page.finding(summary, run)
    page.paragraph(summary)
    for notice in notices:
        page.paragraph(f"Note: {notice}")
    page.figure("shader-totals", base, run, shader_diff=diff)
    page.table("Changed totals", diff.table("stat", only_changed=True), "Over the shaders that both runs have.")
    page.figure("shader-changes", base, run, shader_diff=diff)
    page.figure("shader-apps", base, run, shader_diff=diff)
    page.table("By stage", diff.table("stage", only_changed=True))
    for verdict in ("hurt", "helped"):
        if stat := diff.most_changed_statistic(verdict):
            page.table(f"Most {verdict} in {stat}", diff.movers(stat, verdict, "relative"))
    if diff.coverage["lost"] or diff.coverage["gained"]:
        page.table("Lost and gained", diff.table("unmatched"))
    page.table("Compile time", diff.table("compile-time"))
