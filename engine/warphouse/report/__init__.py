"""The report: one HTML page that needs nothing else."""

from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from warphouse.analyses.compare import Rule
from warphouse.analyses.renames import check_patterns
from warphouse.analyses.sides import Sides, values_of
from warphouse.errors import listed
from warphouse.families import COMPARABLE, FAMILIES
from warphouse.figures.pages import template
from warphouse.figures.theme import DARK, LIGHT
from warphouse.render.text import visible
from warphouse.report import changes, history, provenance, tables
from warphouse.report.page import Page
from warphouse.store.session import Session


def report_html(session: Session, sides: list[Sides], rule: Rule, by: str | None) -> str:
    """`sides` are the base runs and the new runs of each comparison. With no base, the new runs are only described."""
    page = Page(session, sides, rule, by)
    _check_options(page)
    changes.add_comparisons(page)
    history.add_history(page)
    for family in FAMILIES:
        if page.holding(family.name):
            page.section(family.name, family.title)
            import_module(f"warphouse.report.{family.home}").add_section(page, family.name)
    provenance.add_section(page)
    if rule.settings.path:
        page.paragraph(f"Changes are judged by the settings in {rule.settings.path}.")
    return template(Path(__file__).parent / "templates" / "report.html").render(
        page=page,
        visible=visible,
        title=visible(_title(page)),
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        data={"themes": {"light": LIGHT, "dark": DARK}, "blocks": page.data, "rows": tables.packed(page.cells)},
    )


def _check_options(page: Page) -> None:
    """A mistyped option is refused, where a run that cannot be compared is only named on the page."""
    if page.by:
        values_of(page.session, page.by)
    if page.rule.chosen:
        page.rule.chosen.resolved(page.session, page.all_runs, COMPARABLE)
    check_patterns(page.session, page.rule.settings.renames)


def _title(page: Page) -> str:
    def named(runs: list[str]) -> str:
        return listed(runs) if len(runs) <= 3 else f"{len(runs):,} runs"

    if page.base_runs:
        return f"{named(page.runs)} against {named(page.base_runs)}"
    return listed(page.runs) if len(page.runs) <= 3 else "GPU performance results"
