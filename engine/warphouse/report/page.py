"""The parts of a report, and how a section adds them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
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
from warphouse.render.text import visible
from warphouse.report import tables
from warphouse.report.answer import Answer
from warphouse.report.series import Addresses
from warphouse.results import Query, Rows
from warphouse.store.session import Session

# A section has the figures and tables of so many runs. The comparison and the history cover all.
MOST_RUNS_IN_DETAIL = 3

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Part:
    """A heading, a paragraph, a table, a figure, a history's boards, or the explorer of its series or of a trace."""

    kind: str
    text: str = ""
    id: str = ""
    note: str = ""
    sql: str = ""
    content: Any = None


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
        # The runs that some section shows.
        self.detailed: list[str] = []
        # The families that have a history, and those whose runs are parts of one measurement.
        self.followed: list[str] = []
        self.parted: list[str] = []
        self.addresses = Addresses()
        self.answer = Answer()
        self.sections: list[Section] = []
        # What stands out, as (the section's id, its title, a sentence); and in the same form what had no room.
        self.findings: list[tuple[str, str, str]] = []
        self.omissions: list[tuple[str, str, str]] = []
        # What the page's script needs, by block: its name and figure, and the bulk, which is packed.
        self.data: dict[str, dict[str, Any]] = {}
        self.bulk: dict[str, dict[str, Any]] = {}
        self._heading = ""

    def holding(self, family: str, among: list[str] | None = None) -> list[str]:
        """Oldest first."""
        chosen = set(self.runs if among is None else among)
        return [run for run, families in self._families.items() if run in chosen and family in families]

    def base_of(self, run: str, family: str) -> str | None:
        """The latest run of its base that holds this family."""
        return next(reversed(self.holding(family, among=self.bases[run])), None)

    def gravest_first(self, family: str) -> list[str]:
        """A family's runs: the worst against their base, and then the latest."""
        return sorted(self.holding(family), key=lambda run: self.gravity.get(run, 0))[::-1]

    def in_detail(self, family: str, most: int = MOST_RUNS_IN_DETAIL) -> list[str]:
        """The runs of a family that a section has room for, oldest first. It names the others."""
        ranked = self.gravest_first(family)
        chosen = self.holding(family, among=ranked[:most])
        self.detailed += chosen
        if left_out := ranked[most:]:
            if family not in self.followed:  # Else the history covers them.
                self.omission(f"Of {len(ranked):,} runs, the section shows {listed(chosen)}.")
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
        self.add(Part("heading", visible(text)))

    def paragraph(self, text: str) -> None:
        self.add(Part("paragraph", visible(text)))

    def finding(self, text: str, run: str | None = None) -> None:
        self.findings.append((self.sections[-1].id, self.sections[-1].title, visible(self.of_run(text, run))))

    def of_run(self, text: str, run: str | None) -> str:
        return f"{run}: {text}" if run and len(self.runs) > 1 else text

    def omission(self, text: str) -> None:
        self.omissions.append((self.sections[-1].id, self.sections[-1].title, visible(text)))

    def table(
        self,
        title: str,
        query: Query,
        note: str = "",
        *,
        note_needs: str = "",
        case: Callable[[Row], Row] | None = None,
        name: str = "",
    ) -> list[dict[str, Any]]:
        """Add a table, unless it is empty, and give its rows. The note may need a column to have values.

        `case` gives the case of a row that does not name its own. `name` is what addresses call the table.
        """
        rows = self.session.rows(query.limited(tables.MOST_ROWS))
        total = catalog.count(self.session, query) if len(rows) == tables.MOST_ROWS else len(rows)
        records = rows.records()
        if note_needs and all(row[note_needs] is None for row in records):
            note = ""
        cases = [*map(case, records)] if case and self.addresses else records
        self.listing(title, rows, query, note, total=total, cases=cases, name=name)
        return records

    def listing(
        self,
        title: str,
        rows: Rows,
        query: Query,
        note: str = "",
        *,
        total: int = 0,
        cases: Sequence[Row] = (),
        name: str = "",
    ) -> None:
        """Add a table of the query's rows, which are already fetched, the weightiest first. They may be the first of `total`."""
        if not rows.values:
            return
        total, rows = max(total, len(rows)), replace(rows, values=rows.values[: tables.MOST_ROWS])
        if total > len(rows):
            kept = f"holds the first {len(rows):,} of {total:,} rows, and its SQL gives them all."
            self.omission(f"“{title}” {kept}")
            note = f"{note} The table {kept}".strip()
        table = tables.Table.of(rows)
        histories = [*map(self.addresses.of, cases[: len(rows)] or rows.records())] if self.addresses else []
        block = self._keep(tables.cells(rows, table.columns, histories), name, kind="table", title=title)
        self.add(Part("table", visible(title), block, visible(note), _sql(query), table))

    def figure(self, name: str, *runs: str, **options: Any) -> None:
        """Add a figure, unless these runs have nothing for it."""
        figure = figure_named(name)
        asked = FigureOptions(settings=self.rule.settings, step=self.rule.chosen.step, **options)
        try:
            drawn = draw(self.session, figure, list(runs), asked)
        except NothingToDrawError:
            return
        query, main = max(drawn.queries, key=lambda each: each[1].height * each[1].width)
        cells, title = tables.cells(Rows(main.columns, main.rows()), []), f"{name} {options.get('metric') or ''} figure"
        block = self._keep(cells, kind="figure", title=title, figure=embedded(drawn.design))
        self.add(Part("figure", figure.summary, block, sql=_sql(query)))

    def explorer(self, kind: str, content: dict[str, Any], note: str = "") -> None:
        self.add(Part(kind, id=self._keep(content, kind=kind), note=note))

    def add(self, part: Part) -> None:
        self.sections[-1].blocks.append(part)

    def _keep(self, bulk: dict[str, Any], name: str = "", *, title: str = "", **data: Any) -> str:
        block = name or f"{self.sections[-1].id}-{len(self.data) + 1}"
        self.data[block], self.bulk[block] = {"name": f"{self._heading} {title}", **data}, bulk
        return block


def _sql(query: Query) -> str:
    return visible(query.pasteable(), keep="\n")
