"""The section on shader statistics."""

from warphouse.analyses.shaders import runs as shaders
from warphouse.analyses.shaders.diff import NothingInCommonError
from warphouse.analyses.shaders.diff import diff as diff_of
from warphouse.errors import capitalised, counted
from warphouse.report.page import Page, Row
from warphouse.units import quantity

_MOST_SHADERS = 1000


def add_section(page: Page, family: str) -> None:
    for run in page.each_run(family):
        if base := page.base_of(run, family):
            _shader_diff(page, base, run)
            continue
        totals = page.table("Totals", shaders.run_totals(run), case=_case)
        stat = shaders.main_statistic(page.session, [run])
        page.table(f"The worst shaders by {stat}", shaders.top(page.session, run))
        count, apps = shaders.counts(page.session, run)
        notable = [row for row in totals if row["stat"] == stat or ("spill" in row["stat"].lower() and row["total"])]
        sums = ", ".join(f"{row['stat']} {quantity(row['total'])}" for row in notable)
        page.finding(f"{counted(count, 'shader')} in {counted(apps, 'application')}. Totals: {sums}.", run)


def _case(total: Row) -> Row:
    return {"family": "shaders", "subject": "all shaders", "metric": total["stat"]}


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
    page.answer.notices += [page.of_run(f"{capitalised(notice).rstrip('.')}.", run) for notice in notices]
    page.figure("shader-totals", base, run, shader_diff=diff)
    page.table(
        "Changed totals", diff.table("stat", only_changed=True), "Over the shaders that both runs have.", case=_case
    )
    page.figure("shader-changes", base, run, shader_diff=diff)
    page.figure("shader-apps", base, run, shader_diff=diff)
    page.table("By stage", diff.table("stage", only_changed=True))
    for verdict in ("hurt", "helped"):
        note = f"Up to {_MOST_SHADERS:,} in each statistic, the largest change first."
        page.table(f"The shaders most {verdict}", diff.movers_by_statistic(verdict, _MOST_SHADERS), note)
    if diff.coverage["lost"] or diff.coverage["gained"]:
        page.table("Lost and gained", diff.table("unmatched"))
    page.table("Compile time", diff.table("compile-time"))
