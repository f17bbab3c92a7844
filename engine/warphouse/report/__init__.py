"""The report: one HTML page that needs nothing else."""

from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from warphouse.analyses.compare import Rule
from warphouse.analyses.judgements import Judgements
from warphouse.analyses.sides import Sides
from warphouse.errors import listed
from warphouse.families import FAMILIES
from warphouse.figures.pages import template
from warphouse.figures.theme import DARK, LIGHT
from warphouse.links import links_in
from warphouse.render.text import visible
from warphouse.report import changes, hints, history, provenance, tables
from warphouse.report.page import Page
from warphouse.store.session import Session
from warphouse.units import SCALES


def report_html(session: Session, sides: list[Sides], rule: Rule, by: str | None, judgements: Judgements) -> str:
    """`sides` are the base runs and the new runs of each comparison. With no base, the new runs are only described."""
    page = Page(session, sides, rule, by)
    hints.add_hints(page)
    history.add_history(page)
    changes.add_comparisons(page, judgements)
    for family in FAMILIES:
        if page.holding(family.name):
            page.section(family.name, family.title)
            import_module(f"warphouse.report.{family.home}").add_section(page, family.name)
    provenance.add_section(page)
    hints.add_notices(page)
    page.sections.sort(key=lambda section: section.id != "changes")
    # A trace's kernels mean little until it is known where its time goes.
    page.findings.sort(key=lambda finding: finding[0] != "timeline")
    if rule.settings.path:
        page.paragraph(f"Changes are judged by the settings in {rule.settings.path}.")
    return template(Path(__file__).parent / "templates" / "report.html").render(
        page=page,
        visible=visible,
        links_in=links_in,
        title=visible(_title(page)),
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        data={
            "themes": {"light": LIGHT, "dark": DARK},
            "scales": SCALES,
            "blocks": page.data,
            "bulk": tables.packed(page.bulk),
        },
    )


def _title(page: Page) -> str:
    def named(runs: list[str]) -> str:
        return listed(runs) if len(runs) <= 3 else f"{len(runs):,} runs"

    if page.base_runs:
        return f"{named(page.runs)} against {named(page.base_runs)}"
    return listed(page.runs) if len(page.runs) <= 3 else "GPU performance results"
