"""The report: one HTML page that needs nothing else."""

from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from warphouse.errors import listed
from warphouse.families import FAMILIES
from warphouse.figures.pages import template
from warphouse.figures.theme import DARK, LIGHT
from warphouse.render.text import visible
from warphouse.report import changes, history, provenance
from warphouse.report.page import Page
from warphouse.settings import Settings
from warphouse.store.session import Session


def report_html(session: Session, runs: list[str], base_runs: list[str], settings: Settings) -> str:
    page = Page(session, runs, base_runs, settings)
    changes.add_comparisons(page)
    history.add_history(page)
    for family in FAMILIES:
        if page.holding(family.name):
            page.section(family.name, family.title)
            import_module(f"warphouse.report.{family.home}").add_section(page, family.name)
    provenance.add_section(page)
    if settings.path:
        page.paragraph(f"Changes are judged by the settings in {settings.path}.")
    subject = listed(page.runs) if len(page.runs) <= 3 else "GPU performance results"
    return template(Path(__file__).parent / "templates" / "report.html").render(
        page=page,
        title=visible(subject + (f" against {listed(base_runs, 2)}" if base_runs else "")),
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        data={"themes": {"light": LIGHT, "dark": DARK}, "blocks": page.data},
    )
