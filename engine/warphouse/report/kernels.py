"""The section on kernel profiles."""

from warphouse.analyses import kernels
from warphouse.errors import capitalised, counted, listed
from warphouse.render.text import LONGEST_NAME, shortened
from warphouse.report.page import Page, Row
from warphouse.units import quantity


def add_section(page: Page, family: str) -> None:
    for run in page.each_run(family):
        _add_times(page, run)
        if base := page.base_of(run, family):
            page.figure("kernel-stalls", base, run)
        _add_lines(page, run)
        _add_roofline(page, run)
        _add_advice(page, run)
        page.table("Metrics, longest kernel first", kernels.stats_by_time(run), case=_case)


def _case(row: Row) -> Row:
    return {"family": "kernels", "subject": row["kernel"], "run": row["run"]}


def _add_times(page: Page, run: str) -> None:
    page.figure("kernel-time", run)
    note = "SM and mem: compute and memory throughput. occ: occupancy. L1, L2: hit rates. All weighted by time."
    times = page.table("Kernels by time", kernels.top(page.session, run), note, note_needs="memory_percent", case=_case)
    for first in {row["tool"]: row for row in reversed(times)}.values():
        if first["share"] is None:
            how = " ncu records them with --metrics gpu__time_duration.sum." * (first["tool"] == "ncu")
            page.finding(f"The {first['tool']} profile has no durations.{how}", run)
            continue
        name = shortened(first["short_name"], LONGEST_NAME)
        limit = f" It is {first['bound']}-bound." if first["bound"] else ""
        page.finding(
            f"{name} takes {quantity(first['share'], 'fraction')} of the kernel time under {first['tool']}: "
            f"{quantity(first['total_s'], 's')} in {counted(first['launches'], 'launch', 'launches')}.{limit}",
            run,
        )
    for doubt in kernels.doubts(page.session, run):
        page.finding(capitalised(doubt), run)
    if not any(row["bound"] for row in times):
        page.paragraph("To see what bounds each kernel, record it with ncu --section SpeedOfLight, or --set full.")


def _add_lines(page: Page, run: str) -> None:
    if not kernels.why_no_lines(page.session, run):
        note = "The ten lines of each kernel at which ncu's sampler found the most warps."
        page.table("Source lines", kernels.lines(page.session, run, most=10), note, case=_case)


def _add_roofline(page: Page, run: str) -> None:
    if not kernels.has_roofline(page.session, run):
        page.paragraph("To see a roofline, record the kernels with ncu --set roofline --print-details all.")
        return
    page.figure("kernel-roofline", run)
    work = page.table("Arithmetic by precision", kernels.roofline(run), case=_case)
    if uncounted := list(dict.fromkeys(row["short_name"] for row in work if row["not_counted"])):
        page.finding(f"The profile did not count all the arithmetic of {listed(uncounted)}.", run)


def _add_advice(page: Page, run: str) -> None:
    if kernels.has_advice(page.session, run):
        note = "ncu's own estimates. They overlap, so never add them; a local one is not of the kernel's time."
        page.table("Advice", kernels.advice(page.session, run), note, case=_case)
    else:
        page.paragraph("To see ncu's advice, record the kernels with ncu --set full --csv --page details.")
