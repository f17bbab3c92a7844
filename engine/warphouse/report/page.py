"""The parts of a report, and how a section adds them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from warphouse.analyses import catalog
from warphouse.analyses.compare import Rule
from warphouse.analyses.sides import Sides
from warphouse.errors import listed
from warphouse.families import figure_named
from warphouse.figures.data import NothingToDrawError, draw
from warphouse.figures.options import FigureOptions
from warphouse.figures.pages import embedded
from warphouse.render.cells import shown_columns
from warphouse.render.text import visible
from warphouse.report import tables
from warphouse.report.answer import Answer
from warphouse.results import Query, Rows
from warphouse.store.session import Session

# A section has the figures and tables of so many runs. The comparison and the history cover all.
MOST_RUNS_IN_DETAIL = 3


@dataclass(frozen=True)
class Part:
    """A table, a figure, a heading or a paragraph."""

    kind: str
    text: str
    id: str = ""
    note: str = ""
    sql: str = ""
    table: tables.Table | None = None


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: list[Part] = field(default_factory=list)


class Page:
    def __init__(self, session: Session, sides: list[Sides], rule: Rule, by: str | None) -> None:
        self.session, self.rule, self.by = session, rule, by
        self._families = catalog.families_by_run(session)
        # Each run's own base, and how grave its comparison came out: the higher, the sooner it is shown.
        self.bases = {run: base for base, new in sides for run in new}
        self.gravity: dict[str, int] = {}
        of_bases = {run for base, _ in sides for run in base}
        self.runs = [run for run in self._families if run in self.bases]
        self.base_runs = [run for run in self._families if run in of_bases]
        self.all_runs = [run for run in self._families if run in self.bases or run in of_bases]
        self.answer = Answer("")
        self.sections: list[Section] = []
        # What stands out, as (the section's id, its title, a sentence); and in the same form what had no room.
        self.findings: list[tuple[str, str, str]] = []
        self.omissions: list[tuple[str, str, str]] = []
        # What the page's script needs, by block: its name and figure, and its rows.
        self.data: dict[str, dict[str, Any]] = {}
        self.cells: dict[str, dict[str, Any]] = {}
        self._heading = ""

    def holding(self, family: str, among: list[str] | None = None) -> list[str]:
        """Oldest first."""
        chosen = set(self.runs if among is None else among)
        return [run for run, families in self._families.items() if run in chosen and family in families]

    def base_of(self, run: str, family: str) -> str | None:
        """The latest run of its base that holds this family."""
        return next(reversed(self.holding(family, among=self.bases[run])), None)

    def in_detail(self, family: str) -> list[str]:
        """The runs of a family that a section has room for: the worst, or else the latest. It names the others."""
        runs = self.holding(family)
        ranked = sorted(runs, key=lambda run: self.gravity.get(run, 0))[::-1]
        chosen = [run for run in runs if run in ranked[:MOST_RUNS_IN_DETAIL]]
        if left_out := ranked[MOST_RUNS_IN_DETAIL:]:
            self.omission(f"Of {len(runs):,} runs, the section shows {listed(chosen)}.")
            self.paragraph(f"This shows {listed(chosen)}. Name a run to see it here instead: {listed(left_out)}.")
        return chosen

    def each_run(self, family: str) -> Iterator[str]:
        for run in self.in_detail(family):
            if len(self.runs) > 1:
                self.heading(run)
            yield run

    def section(self, name: str, title: str) -> None:
        self.sections.append(Section(name, title))
        self._heading = ""

    def heading(self, text: str) -> None:
        self._heading = text
        self._add(Part("heading", visible(text)))

    def paragraph(self, text: str) -> None:
        self._add(Part("paragraph", visible(text)))

    def finding(self, text: str, run: str | None = None) -> None:
        text = f"{run}: {text}" if run and len(self.runs) > 1 else text
        self.findings.append((self.sections[-1].id, self.sections[-1].title, visible(text)))

    def omission(self, text: str) -> None:
        self.omissions.append((self.sections[-1].id, self.sections[-1].title, visible(text)))

    def table(self, title: str, query: Query, note: str = "", note_needs: str = "") -> list[dict[str, Any]]:
        """Add a table, unless it is empty, and give its rows. The note may need a column to have values."""
        rows = self.session.rows(query.limited(tables.MOST_ROWS))
        total = len(rows)
        if total == tables.MOST_ROWS:
            total = catalog.count(self.session, query)
        records = rows.records()
        if note_needs and all(row[note_needs] is None for row in records):
            note = ""
        self.listing(title, rows, [query], note, total)
        return records

    def listing(self, title: str, rows: Rows, queries: list[Query], note: str = "", total: int = 0) -> None:
        """Add a table of rows that are already fetched, the weightiest first. They may be the first of `total`."""
        if not rows.values:
            return
        total, rows = max(total, len(rows)), replace(rows, values=rows.values[: tables.MOST_ROWS])
        if total > len(rows):
            kept = f"holds the first {len(rows):,} of {total:,} rows, and its SQL gives them all."
            self.omission(f"“{title}” {kept}")
            note = f"{note} The table {kept}".strip()
        shown = shown_columns(rows)
        block = self._keep(title, tables.cells(rows, shown))
        self._add(Part("table", visible(title), block, visible(note), _sql(queries), tables.Table(shown, len(rows))))

    def figure(self, name: str, *runs: str, **options: Any) -> None:
        """Add a figure, unless these runs have nothing for it."""
        figure = figure_named(name)
        asked = FigureOptions(settings=self.rule.settings, step=self.rule.chosen.step, **options)
        try:
            drawn = draw(self.session, figure, list(runs), asked)
        except NothingToDrawError:
            return
        _, main = max(drawn.queries, key=lambda each: each[1].height * each[1].width)
        cells = tables.cells(Rows(main.columns, main.rows()), [])
        block = self._keep(f"{name} {options.get('metric') or ''} figure", cells, figure=embedded(drawn.spec))
        self._add(Part("figure", figure.summary, block, sql=_sql([query for query, _ in drawn.queries])))

    def _keep(self, name: str, cells: dict[str, Any], **data: Any) -> str:
        block = f"{self.sections[-1].id}-{len(self.data) + 1}"
        self.data[block], self.cells[block] = {"name": f"{self._heading} {name}", **data}, cells
        return block

    def _add(self, block: Part) -> None:
        self.sections[-1].blocks.append(block)


def _sql(queries: list[Query]) -> str:
    return visible("\n\n".join(query.pasteable() for query in queries), keep="\n")
