"""The parts of a report, and the limits that keep it small."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from warphouse.errors import listed
from warphouse.families import figure_named
from warphouse.figures import FigureOptions
from warphouse.figures.data import NothingToDrawError, draw
from warphouse.figures.images import embedded
from warphouse.render.cells import ShownColumn, shown_columns
from warphouse.render.formats import as_csv
from warphouse.render.text import shortened, visible
from warphouse.results import Query, Rows
from warphouse.settings import Settings
from warphouse.store.session import Session

MOST_ROWS = 100
MOST_RUNS_PER_FAMILY = 3
_LONGEST_NAME, _LONGEST_PROSE = 72, 160


@dataclass(frozen=True)
class Cell:
    text: str
    # What the column sorts by, where that is not the text; and the unabridged name, where that is longer.
    order: float | None
    full: str | None


@dataclass(frozen=True)
class Part:
    """A table, a figure, a heading or a paragraph."""

    kind: str
    text: str
    id: str = ""
    note: str = ""
    sql: str = ""
    columns: list[ShownColumn] = field(default_factory=list)
    rows: list[tuple[Cell, ...]] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: list[Part] = field(default_factory=list)


@dataclass
class Answer:
    """What the page opens with. `tone` is worse, better, undecided or plain."""

    headline: str
    tone: str = "plain"
    # The leading changes, as (verdict, case, change).
    changes: list[tuple[str, str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    note: str = ""


class Page:
    def __init__(self, session: Session, runs: list[str], base_runs: list[str], settings: Settings) -> None:
        self.session, self.base_runs, self.settings = session, base_runs, settings
        self._families = dict(session.all("SELECT run, families FROM runs ORDER BY sequence"))
        wanted = set(runs)
        self.runs = [run for run in self._families if run in wanted]
        self.answer = Answer("")
        self.sections: list[Section] = []
        # What stands out, as (the section's id, its title, a sentence).
        self.findings: list[tuple[str, str, str]] = []
        # What the page's script needs, by block.
        self.data: dict[str, dict[str, Any]] = {}

    @property
    def all_runs(self) -> list[str]:
        return [*self.base_runs, *self.runs]

    def holding(self, *families: str, among: list[str] | None = None) -> list[str]:
        return [run for run in (self.runs if among is None else among) if set(families) & set(self._families[run])]

    def latest(self, *families: str) -> list[str]:
        """The runs of a family that the page has room for. It says which it leaves out."""
        runs = self.holding(*families)
        if left_out := runs[:-MOST_RUNS_PER_FAMILY]:
            self.paragraph(f"The latest {MOST_RUNS_PER_FAMILY} runs are shown. Left out: {listed(left_out[::-1])}.")
        return runs[-MOST_RUNS_PER_FAMILY:]

    def each_run(self, family: str) -> Iterator[str]:
        for run in self.latest(family):
            if len(self.runs) > 1:
                self.heading(run)
            yield run

    def section(self, name: str, title: str) -> None:
        self.sections.append(Section(name, title))

    def heading(self, text: str) -> None:
        self._add(Part("heading", visible(text)))

    def paragraph(self, text: str) -> None:
        self._add(Part("paragraph", visible(text)))

    def finding(self, text: str, run: str | None = None) -> None:
        text = f"{run}: {text}" if run and len(self.runs) > 1 else text
        self.findings.append((self.sections[-1].id, self.sections[-1].title, visible(text)))

    def table(
        self, title: str, query: Query, note: str = "", most: int = MOST_ROWS, note_needs: str = ""
    ) -> list[dict[str, Any]]:
        """Add a table, unless it is empty, and give its rows. The note may need a column to have values."""
        # Counting what is left out would otherwise run the query twice.
        self.session.run(f"CREATE OR REPLACE TEMP TABLE _listed AS {query.sql}", **query.params)
        rows = self.session.rows(Query("FROM temp._listed", shown=query.shown).limited(most))
        if note_needs and all(row[note_needs] is None for row in rows.records()):
            note = ""
        self.listing(title, rows, self.session.value("SELECT count(*) FROM temp._listed"), query, note)
        return rows.records()

    def listing(self, title: str, rows: Rows, total: int, query: Query, note: str = "") -> None:
        """Add a table of the first rows of a query that gives `total`."""
        if not rows.values:
            return
        if total > len(rows):
            note = f"{note} The first {len(rows)} of {total:,} rows are shown; the SQL gives them all.".strip()
        columns = shown_columns(rows)
        cells = list(zip(*map(_cells, columns), strict=True))
        name = self._keep({"csv": as_csv(rows)})
        self._add(Part("table", visible(title), name, visible(note), _sql([query]), columns, cells))

    def figure(self, name: str, *runs: str, **options: Any) -> None:
        """Add a figure, unless these runs have nothing for it."""
        figure = figure_named(name)
        try:
            drawn = draw(self.session, figure, list(runs), FigureOptions(settings=self.settings, **options))
        except NothingToDrawError:
            return
        _, main = max(drawn.queries, key=lambda each: each[1].height * each[1].width)
        block = self._keep({"figure": embedded(drawn.chart), "csv": as_csv(Rows(main.columns, main.rows()))})
        self._add(Part("figure", figure.summary, block, sql=_sql([query for query, _ in drawn.queries])))

    def share_families(self, run: str, others: list[str]) -> bool:
        """Whether they have cases to compare. Those come from a file's own family, and not from others that it feeds."""
        shared = (
            "SELECT family FROM _files WHERE run = $run INTERSECT SELECT family FROM _files WHERE _among(run, $others)"
        )
        return any(self.session.column(shared, run=run, others=others))

    def _keep(self, data: dict[str, Any]) -> str:
        name = f"{self.sections[-1].id}-{len(self.data) + 1}"
        self.data[name] = data
        return name

    def _add(self, block: Part) -> None:
        self.sections[-1].blocks.append(block)


def _sql(queries: list[Query]) -> str:
    return visible("\n\n".join(query.pasteable() for query in queries), keep="\n")


def _cells(column: ShownColumn) -> Iterator[Cell]:
    for text, value, full in zip(column.texts, column.values, column.full_texts or column.texts, strict=True):
        short = text if column.full_texts is None else shortened(text, _LONGEST_NAME)
        if len(short) > _LONGEST_PROSE and column.below:
            short = f"{text[:_LONGEST_NAME].rpartition(' ')[0]}…"
        order = float(value) if column.is_numeric and value is not None else None
        yield Cell(short, order, full if full != short else None)
