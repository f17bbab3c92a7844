"""The section on benchmarks, or on users' tables."""

from warphouse.analyses import cases
from warphouse.errors import counted
from warphouse.render.text import shortened
from warphouse.report.page import Page
from warphouse.units import quantity


def add_section(page: Page, family: str) -> None:
    runs = page.latest(family)
    page.figure("cases", *page.holding(family, among=page.base_runs)[-1:], *runs, family=[family])
    stats = cases.stats(runs[-1], cases.CaseFilter([family]))
    page.table(f"Cases of {runs[-1]}", stats, "What a source's summary does not give is empty.")
    count, subjects, single, noisiest, noise = page.session.all(
        f"""SELECT count(*), count(DISTINCT subject), count(*) FILTER (n = 1),
                   arg_max(label, stddev / nullif(abs(mean), 0)), max(stddev / nullif(abs(mean), 0)) FROM ({stats.sql})""",
        **stats.params,
    )[0]
    text = f"{counted(count, 'case')} of {counted(subjects, 'subject')}."
    text += f" The noisiest is {shortened(noisiest, 70)}, at ± {quantity(noise, 'fraction')}." if noise else ""
    page.finding(text + f" With one sample, too few to judge a change: {single:,}." * bool(single), runs[-1])
