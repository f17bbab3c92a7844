"""How a figure gets its rows, and how they become marks."""

from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

import altair as alt
import polars as pl

from warphouse.analyses.cases import CaseFilter
from warphouse.errors import UsageError, listed
from warphouse.families import Figure
from warphouse.figures.design import Design
from warphouse.figures.options import FigureOptions
from warphouse.render.text import visible
from warphouse.results import Query
from warphouse.store.session import Session


class NothingToDrawError(UsageError):
    """The runs lack what a figure shows. The report then leaves the figure out."""


@dataclass
class Data:
    """Gives a figure the rows of its runs, and remembers the queries for the report to show."""

    session: Session
    runs: list[str]
    options: FigureOptions
    queries: list[tuple[Query, pl.DataFrame]] = field(default_factory=list)

    @property
    def run(self) -> str:
        return self.runs[-1]

    def rows(self, query: Query, or_else: str | None = None) -> pl.DataFrame:
        """No rows raise `or_else`."""
        frame = self.session.frame(query)
        if or_else and frame.is_empty():
            raise self.nothing(or_else)
        self.queries.append((query, frame))
        return frame

    def nothing(self, cause: str) -> NothingToDrawError:
        return NothingToDrawError(f"nothing to draw for {listed(self.runs)}: {cause}.")

    def filter(self) -> CaseFilter:
        options = self.options
        return CaseFilter(options.family, options.subjects, [options.metric] if options.metric else (), options.step)

    def legend(self) -> dict[str, str]:
        """What the legend calls each run."""
        names = self.options.legend or self.runs
        if len(names) != len(self.runs) or len(set(names)) != len(names):
            raise UsageError(f"the figure needs {len(self.runs)} different runs and names, separated by commas.")
        return dict(zip(self.runs, names, strict=True))


@dataclass(frozen=True)
class Drawn:
    design: Design
    queries: list[tuple[Query, pl.DataFrame]]


def draw(session: Session, figure: Figure, runs: list[str], options: FigureOptions) -> Drawn:
    if not runs:
        raise NothingToDrawError("nothing to draw: the warehouse holds no runs.")
    data = Data(session, runs, options)
    module = import_module(f"warphouse.figures.{figure.module}")
    function = getattr(module, figure.name.replace("-", "_"))
    with alt.utils.schemapi.debug_mode(False):  # Else Altair validates every piece as it is made.
        design = function(data)
    if options.title is not None:
        design = replace(design, title=replace(design.title, text=visible(options.title)) if options.title else None)
    return Drawn(design, data.queries)


class _Layer(alt.Chart):
    def __deepcopy__(self, memo: object) -> "_Layer":
        """Altair copies a layer again for each grid that it joins. Its marks and scales never change, so they are shared."""
        return self.copy(deep=["encoding", "transform"])

    def encode(self, *args: Any, **channels: Any) -> "_Layer":
        """Altair takes 5 ms to find the class for a channel that is given as text, such as "time:Q"."""
        texts = {name: given for name, given in channels.items() if isinstance(given, str)}
        made = {name: getattr(alt, name[0].upper() + name[1:])(text) for name, text in texts.items()}
        return super().encode(*args, **channels | made)


def chart(rows: pl.DataFrame) -> alt.Chart:
    """A chart of these rows, which may be more than Altair's limit for frames."""
    texts = [
        name for name, kind in rows.schema.items() if kind == pl.String and rows[name].str.contains(r"\p{C}").any()
    ]
    rows = rows.with_columns(
        *(pl.col(name).map_elements(visible, pl.String) for name in texts), rounded(pl.col(pl.Float64)).name.keep()
    )
    # As one JSON text, which Altair neither walks nor copies row by row.
    return _Layer(alt.InlineData(values=rows.write_json(), format=alt.JsonDataFormat(type="json")))


def rounded(numbers: pl.Expr) -> pl.Expr:
    """To the digits that a page needs, which are seven or all whole ones. What is not finite is null."""
    short = pl.when(numbers.abs() < 1e7).then(numbers.round_sig_figs(7)).otherwise(numbers.round())
    return pl.when(numbers.is_finite()).then(short)


def in_order(rows: pl.DataFrame, column: str) -> list[Any]:
    """A column's distinct values as they first appear, spelled as `chart` spells them."""
    values = rows[column].drop_nulls().unique(maintain_order=True)
    return [visible(value) if isinstance(value, str) else value for value in values]
