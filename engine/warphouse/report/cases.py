"""The section on benchmarks, or on users' tables."""

from warphouse.analyses import cases, variants
from warphouse.analyses.compare import Rule
from warphouse.errors import UsageError, counted
from warphouse.render.text import shortened
from warphouse.render.variants import findings, grids
from warphouse.report.page import Page
from warphouse.units import quantity

# Each subject's leading metric, the commonest first. One run may hold the files of several tools.
_LEADING = """
    SELECT metric FROM (
        SELECT first(metric ORDER BY list_position($leading, metric), unit <> 's', written_at) AS metric
        FROM _case_parts([$run], [$family]) GROUP BY subject
    ) GROUP BY metric ORDER BY count(*) DESC, metric LIMIT 4"""


def add_section(page: Page, family: str) -> None:
    runs = page.in_detail(family)
    drawn = list(dict.fromkeys([*filter(None, (page.base_of(run, family) for run in runs)), *runs]))
    with cases.pinned(page.session, drawn, family):
        _add_variants(page, family, runs[-1])
        leading = list(variants.LEADING_METRICS)
        for metric in page.session.column(_LEADING, run=runs[-1], family=family, leading=leading):
            page.figure("cases", *drawn, family=[family], metric=metric)
        for run in runs:
            _add_cases(page, family, run)


def _add_cases(page: Page, family: str, run: str) -> None:
    stats = cases.stats(run, cases.CaseFilter([family]))
    page.table(f"Cases of {run}", stats, "What a source's summary does not give is empty.")
    count, subjects, single, noisiest, noise = page.session.all(
        f"""SELECT count(*), count(DISTINCT subject), count(*) FILTER (n = 1),
                   arg_max(label, stddev / nullif(abs(mean), 0)), max(stddev / nullif(abs(mean), 0)) FROM ({stats.sql})""",
        **stats.params,
    )[0]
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
