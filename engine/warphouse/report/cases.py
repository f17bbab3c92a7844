"""The section on benchmarks, or on users' tables."""

from dataclasses import replace

from warphouse.analyses import cases, variants
from warphouse.analyses.compare import Rule
from warphouse.analyses.variants import Variants
from warphouse.errors import UsageError, counted
from warphouse.render import variants as words
from warphouse.render.text import shortened
from warphouse.report.page import MOST_RUNS_IN_DETAIL, Page
from warphouse.results import Rows
from warphouse.units import quantity


def add_section(page: Page, family: str) -> None:
    # The history has the values of the earlier runs.
    is_history = family in page.followed and not page.base_runs
    runs = page.in_detail(family, 1 if is_history else MOST_RUNS_IN_DETAIL)
    drawn = list(dict.fromkeys([*filter(None, (page.base_of(run, family) for run in runs)), *runs]))
    leading = {run: cases.leading_metrics(page.session, run, family) for run in runs}
    for run in runs:
        for by in variants.likeliest(page.session, run, family):
            # The benchmarks of a suite that is followed over time are no rivals of each other.
            if not (family in page.followed and by in variants.NAMES_OF_THE_NAME):
                _add_variants(page, family, run, by, leading[run])
    for metric in dict.fromkeys(metric for metrics in leading.values() for metric in metrics):
        page.figure("cases", *drawn, family=[family], metric=metric)
    for run in runs:
        page.table(
            f"Cases of {run}",
            cases.stats(run, cases.CaseFilter([family])),
            "What a source's summary does not give is empty.",
        )
        if not is_history:
            page.finding(_overview(page, family, run), run)


def _overview(page: Page, family: str, run: str) -> str:
    count, subjects, single, noisiest, noise = cases.overview(page.session, run, family).values()
    text = f"{counted(count, 'case')} of {counted(subjects, 'subject')}."
    text += f" The noisiest is {shortened(noisiest, 70)}, at ± {quantity(noise, 'fraction')}." if noise else ""
    return text + f" Cases of one sample, which need a history to be judged: {single:,}." * bool(single)


def _add_variants(page: Page, family: str, run: str, by: str, leading_metrics: list[str]) -> None:
    try:
        answer = variants.variants(page.session, [run], by, None, Rule(page.rule.settings, cases.CaseFilter([family])))
    except UsageError:  # The variants share settings, but no metric.
        return
    grids = {key: grid for key, grid in words.grids(answer).items() if any(len(row) > 1 for row in grid.values())}
    for key in [key for key in grids if key[1] in leading_metrics] or list(grids)[:1]:
        _add_grid(page, run, answer, key, grids[key])
        own = [tuple(cell.values()) for row in grids[key].values() for cell in row.values()]
        for figure in ("variants", "variant-ratios"):
            page.figure(figure, run, variants=replace(answer, rows=Rows(answer.rows.names, own)))


def _add_grid(page: Page, run: str, answer: Variants, key: tuple[str, str, str], grid: words.Grid) -> None:
    is_single = len(grid) == 1
    query = variants.grid(answer, key, words.variant_names(answer, key), by_setting=not is_single)
    # A setting leads to the history of its first variant.
    cells = [cell for row in grid.values() for cell in list(row.values())[: None if is_single else 1]]
    page.listing(
        f"{run}: {words.title(answer, key, grid)}",
        words.table(answer, key, grid, is_single=is_single),
        query,
        " ".join([*words.findings(answer, key, grid), words.legend(grid)]),
        cases=cells,
    )
