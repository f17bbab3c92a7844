"""The section on FFT timings."""

from warphouse.analyses import fft
from warphouse.errors import UsageError, capitalised, counted
from warphouse.report.page import Page, Row
from warphouse.units import quantity


def add_section(page: Page, family: str) -> None:
    session, every = page.session, fft.TransformFilter()
    timed = fft.timed_runs(session)
    shown = page.in_detail(family)
    bases = {
        run: next((each for each in reversed(page.holding(family, page.bases[run])) if each in timed), None)
        for run in shown
    }
    if runs := [run for run in dict.fromkeys([*bases.values(), *shown]) if run and run in timed]:
        page.figure("fft-time", *runs)
        page.figure("fft-throughput", *runs)
    for run in shown:
        if (base := bases[run]) and run in timed:
            _fft_speedups(page, base, run)
        elif run in timed:
            page.table(
                f"Cases of {run}",
                fft.cases(session, run, every),
                "low to high is the median's 95% interval.",
                case=_case,
            )
            count, best = fft.count_and_best(session, run)
            page.finding(
                counted(count, "transform") + (f", at up to {quantity(best * 1e9, 'FLOP/s')}." if best else "."), run
            )
        if page.table(
            f"Speed-ups that {run} reports", fft.reported(session, run, every), "Bounds are of single samples."
        ):
            page.figure("fft-speedup", run)


def _case(row: Row) -> Row:
    return {"family": "fft", "subject": row["token"]}


def _fft_speedups(page: Page, base: str, run: str) -> None:
    try:
        notice = fft.unmatched_notice(page.session, base, run)
    except UsageError as error:
        page.paragraph(str(error))
        return
    page.figure("fft-speedup", base, run)
    suites = page.table(
        f"Speed-up of {run} by suite", fft.suite_speedups(page.session, base, run, fft.TransformFilter()), notice or ""
    )
    cases, faster, slower = (sum(row[name] for row in suites) for name in ("cases", "faster", "slower"))
    tally = f"Of {counted(cases, 'transform')}, {faster:,} got faster and {slower:,} slower than in {base}."
    page.finding(f"{tally} {capitalised(notice).rstrip('.')}." if notice else tally, run)
    if cases >= 20:
        page.figure("fft-histogram", base, run)
    page.table(f"Speed-up of {run} by case", fft.speedups(page.session, base, run, fft.TransformFilter()), case=_case)
