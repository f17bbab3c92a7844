"""The section on shader statistics."""

from warphouse.analyses import shaders
from warphouse.errors import counted
from warphouse.report.page import Page
from warphouse.units import quantity

# What the queries of a diff build on.
_SHARED_VIEWS = ("_shader_matches", "shader_diff_totals")


def add_section(page: Page, family: str) -> None:
    for run in page.each_run(family):
        if base := page.base_of(run, family):
            _shader_diff(page, base, run)
            continue
        totals = page.table("Totals", shaders.run_totals(run))
        stat = shaders.main_statistic(page.session, [run])
        page.table(f"The worst shaders by {stat}", shaders.top(page.session, run))
        count, apps = page.session.all("SELECT sum(shaders), count(*) FROM _shader_counts WHERE run = $run", run=run)[0]
        notable = [row for row in totals if row["stat"] == stat or ("spill" in row["stat"].lower() and row["total"])]
        sums = ", ".join(f"{row['stat']} {quantity(row['total'])}" for row in notable)
        page.finding(f"{counted(count, 'shader')} in {counted(apps, 'application')}. Totals: {sums}.", run)


def _shader_diff(page: Page, base: str, run: str) -> None:
    with (
        shaders.diff(page.session, base, run) as diff,
        page.pinned(_SHARED_VIEWS, shaders.PAIR, base=base, new=run),
    ):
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
        page.table("By stage", diff.table("stage", only_changed=True))
        for verdict in ("hurt", "helped"):
            if stat := diff.most_changed_statistic(verdict):
                page.table(f"Most {verdict} in {stat}", diff.movers(stat, verdict, "relative"))
        if diff.coverage["lost"] or diff.coverage["gained"]:
            page.table("Lost and gained", diff.table("unmatched"))
        page.table("Compile time", diff.table("compile-time"))
