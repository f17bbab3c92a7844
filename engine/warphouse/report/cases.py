"""The section on benchmarks, or on users' tables."""

from warphouse.analyses import cases, variants
from warphouse.analyses.compare import Rule
from warphouse.errors import UsageError, counted
from warphouse.render.text import shortened
from warphouse.render.variants import findings, grids
from warphouse.report.page import Page
from warphouse.units import quantity


def add_section(page: Page, family: str) -> None:
    runs = page.in_detail(family)
    drawn = list(dict.fromkeys([*filter(None, (page.base_of(run, family) for run in runs)), *runs]))
    _add_variants(page, family, runs[-1])
    for metric in cases.leading_metrics(page.session, runs[-1], family):
        page.figure("cases", *drawn, family=[family], metric=metric)
    for run in runs:
        _add_cases(page, family, run)


def _add_cases(page: Page, family: str, run: str) -> None:
    stats = cases.stats(run, cases.CaseFilter([family]))
    page.table(f"Cases of {run}", stats, "What a source's summary does not give is empty.")
    count, subjects, single, noisiest, noise = cases.overview(page.session, run, family).values()
    text = f"{counted(count, 'case')} of {counted(subjects, 'subject')}."
    text += f" The noisiest is {shortened(noisiest, 70)}, at ± {quantity(noise, 'fraction')}." if noise else ""
    page.finding(text + f" Cases of one sample, which need a history to be judged: {single:,}." * bool(single), run)


def _add_variants(page: Page, family: str, run: str) -> None:
    if not (by := variants.likeliest(page.session, run, family)):
        return
    try:
        answer = variants.variants(page.session, [run], by, None, Rule(page.rule.settings, cases.CaseFilter([family])))
    except UsageError:  # The variants share settings, but no metric.
        return
    leading, grid = next(iter(grids(answer).items()))
    page.paragraph(f"In {run}, {leading[1]} is compared by {by}. {' '.join(findings(answer, leading, grid))}")
    page.figure("variants", run, variants=answer)
    page.figure("variant-ratios", run, variants=answer)
