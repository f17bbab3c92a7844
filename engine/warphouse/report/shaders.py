"""The section on shader statistics."""

from warphouse.analyses import shaders
from warphouse.errors import counted
from warphouse.report.page import Page
from warphouse.units import quantity


def add_section(page: Page, family: str) -> None:
    bases = page.holding(family, among=page.base_runs)
    for run in page.each_run(family):
        if bases:
            _shader_diff(page, bases[-1], run)
            continue
        totals = page.table("Totals", shaders.run_totals(run))
        stat = shaders.main_statistic(page.session, [run])
        page.table(f"The worst shaders by {stat}", shaders.top(page.session, run), most=20)
        count, apps = page.session.all("SELECT sum(shaders), count(*) FROM _shader_counts WHERE run = $run", run=run)[0]
        notable = [row for row in totals if row["stat"] == stat or ("spill" in row["stat"].lower() and row["total"])]
        sums = ", ".join(f"{row['stat']} {quantity(row['total'])}" for row in notable)
        page.finding(f"{counted(count, 'shader')} in {counted(apps, 'application')}. Totals: {sums}.", run)


def _shader_diff(page: Page, base: str, run: str) -> None:
    with shaders.diff(page.session, base, run) as diff:
        try:
            notices = list(diff.notices())
        except shaders.NothingInCommonError as error:
            page.paragraph(str(error))
            page.finding(str(error), run)
            return
        summary = " ".join([f"Against {base}: {diff.coverage_text()}.", *diff.call_outs()])
        page.finding(summary, run)
        page.paragraph(summary)
        for notice in notices:
            page.paragraph(f"Note: {notice}")
        page.figure("shader-totals", base, run)
        page.table("Changed totals", diff.table("stat", only_changed=True), "Over the shaders that both runs have.")
        page.figure("shader-changes", base, run)
        page.figure("shader-apps", base, run)
        page.table("By stage", diff.table("stage", only_changed=True), most=40)
        if stat := diff.leading_statistic():
            for verdict in ("hurt", "helped"):
                page.table(f"Most {verdict} in {stat}", diff.movers(stat, verdict, "relative"), most=10)
        if diff.coverage["lost"] or diff.coverage["gained"]:
            page.table("Lost and gained", diff.table("unmatched"), most=30)
        page.table("Compile time", diff.table("compile-time"))
