"""The section on kernel profiles."""

from warphouse.analyses import kernels
from warphouse.errors import counted, listed
from warphouse.report.page import Page
from warphouse.units import quantity


def add_section(page: Page, family: str) -> None:
    for run in page.each_run(family):
        page.figure("kernel-time", run)
        note = "SM and mem: compute and memory throughput. occ: occupancy. L1, L2: hit rates. All weighted by time."
        times = page.table("Kernels by time", kernels.top(page.session, run), note, note_needs="memory_percent")
        for first in {row["tool"]: row for row in reversed(times)}.values():
            if first["share"] is None:
                page.finding(f"The {first['tool']} profile has no durations.", run)
                continue
            limit = f" It is {first['bound']}-bound." if first["bound"] else ""
            page.finding(
                f"{first['short_name']} takes {quantity(first['share'], 'fraction')} of the kernel time under {first['tool']}: "
                f"{quantity(first['total_s'], 's')} in {counted(first['launches'], 'launch', 'launches')}.{limit}",
                run,
            )
        for base in page.holding(family, among=page.base_runs)[-1:]:
            if base != run:
                page.figure("kernel-stalls", base, run)
        if kernels.has_roofline(page.session, run):
            page.figure("kernel-roofline", run)
            work = page.table("Arithmetic by precision", kernels.roofline(run))
            if uncounted := list(dict.fromkeys(row["short_name"] for row in work if row["not_counted"])):
                page.finding(f"The profile did not count all the arithmetic of {listed(uncounted)}.", run)
        if kernels.has_advice(page.session, run):
            note = "ncu's own estimates. They overlap, so never add them; a local one is not of the kernel's time."
            page.table("Advice", kernels.advice(page.session, run), note, most=15)
        page.table("Metrics of the longest kernels", kernels.stats_by_time(run), most=300)
