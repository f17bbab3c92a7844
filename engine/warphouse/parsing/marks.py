"""Settling whether each column of a file has a decimal point or a decimal comma."""

from collections.abc import Collection
from functools import cached_property
from typing import Literal

import polars as pl

from warphouse.parsing.source import Source

SPACES = " \u00a0\u202f\u2009'’"
# Whom a column follows if its own cells show no mark: the others if all agree, most of the file's cells, or nobody.
Follow = Literal["all", "most", "none"]


def _grammar(decimal: str, group: str) -> str:
    # Groups of two are Indian lakhs and crores.
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{SPACES}][0-9]{{2,3}})*[{group}{SPACES}][0-9]{{3}})"
    return rf"^[-+−]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


POINT, COMMA = _grammar(".", ","), _grammar(",", ".")
# Text without this has no cell that shows a decimal comma, whatever its separator.
_COMMA_IN_TEXT = (
    rf'(?m)(^|[";\t| ])[-+−]?[0-9.{SPACES}]*,[0-9]+([eE][-+]?[0-9]+)?($|[";\t| ])|\.[0-9]{{2,3}}\.[0-9]{{3}}'
)
_CELL = pl.col("cell")
_AS_POINT, _AS_COMMA = _CELL.str.contains(POINT), _CELL.str.contains(COMMA)


class DecimalMarks:
    """A column's own cells decide, wherever in the file they are, or else those of the other columns.

    Where no cell decides, `1,234` is refused, or with `unsettled="notice"` is read as 1234.
    """

    def __init__(self, source: Source, unsettled: Literal["refuse", "notice"]) -> None:
        self._source, self._unsettled = source, unsettled
        self._has_comma: dict[str, bool] = {}
        self._has_noticed = False

    def has_comma(self, name: str) -> bool:
        chosen = self._source.options.decimal_comma
        return self._has_comma.get(name, False) if chosen is None else chosen

    def still_open(self, names: Collection[str]) -> list[str]:
        """Those columns whose mark is not settled yet."""
        if self._source.options.decimal_comma is not None:
            return []
        return [name for name in names if name not in self._has_comma]

    def settle(self, cells: pl.DataFrame, separator: str, follow: Follow) -> None:
        """Learn from the `line`, `name` and `cell` of open columns."""
        marked = cells.filter(_CELL.str.contains("[.,]"))
        if marked.is_empty():
            return
        leads = _comma_leads(marked)
        if collecting := self._source.survey.collecting:
            collecting.comma_lead.update(leads)
            return
        self._has_comma |= {name: lead > 0 for name, lead in leads.items()}
        doubtful = marked.filter(~pl.col("name").is_in(list(leads))).filter(_AS_POINT).sort("line", maintain_order=True)
        if doubtful.is_empty():
            return
        # Only a semicolon gives cause to doubt a point in a table that a person saved.
        if self._unsettled == "refuse" and separator != ";":
            reported = doubtful.filter(_CELL.str.contains(",", literal=True))
        else:
            reported = doubtful
        if reported.is_empty() and not self._may_show_a_comma:
            self._has_comma |= dict.fromkeys(doubtful["name"].unique(), False)
            return
        self._settle_by_survey(doubtful["name"].unique().to_list(), follow)
        if (unsettled := reported.filter(~pl.col("name").is_in(list(self._has_comma)))).height:
            self._report_doubt(unsettled)

    def _settle_by_survey(self, names: list[str], follow: Follow) -> None:
        leads = self._source.survey.findings.comma_lead
        others = {
            "all": {lead > 0 for lead in leads.values()},
            "most": {leads.total() > 0} if leads.total() else set(),
            "none": set(),
        }[follow]
        for name in names:
            shown = {leads[name] > 0} if name in leads else others
            if len(shown) == 1:
                self._has_comma[name] = next(iter(shown))

    @cached_property
    def _may_show_a_comma(self) -> bool:
        """Columns of numbers such as 1.234 are common, and this search costs far less than a survey."""
        pieces = self._source.again().text.pieces()
        return any(pl.Series([piece]).cast(pl.String).str.contains(_COMMA_IN_TEXT).item() for piece in pieces)

    def _report_doubt(self, cells: pl.DataFrame) -> None:
        with_comma = cells.filter(_CELL.str.contains(",", literal=True))
        if self._unsettled == "refuse" and with_comma.height:
            line, cell = with_comma.select("line", "cell").row(0)
            raise self._source.error(
                f"'{cell}' has either a decimal comma or a thousands separator, and no other cell tells which. "
                "Pass --decimal-comma or --decimal-point.",
                line,
            )
        if not self._has_noticed:
            self._has_noticed = True
            line, cell = cells.select("line", "cell").row(0)
            self._source.notice(
                f"no cell shows the decimal mark, so '{cell}' was read as {cell.replace(',', '')}. "
                "Pass --decimal-comma if the file has decimal commas.",
                line,
            )


def _comma_leads(marked: pl.DataFrame) -> dict[str, int]:
    """For each column with cells that only one convention can read, how many more of them have a comma."""
    if not marked["cell"].str.contains(",", literal=True).any():
        # With no comma anywhere, the first few cells of each column mostly tell.
        leads = _counted_leads(marked.group_by("name").head(20))
        if len(leads) == marked["name"].n_unique() and max(leads.values()) < 0:
            return leads
    return _counted_leads(marked)


def _counted_leads(marked: pl.DataFrame) -> dict[str, int]:
    leads = marked.select("name", lead=_AS_COMMA.cast(pl.Int64) - _AS_POINT.cast(pl.Int64))
    return dict(leads.filter(pl.col("lead") != 0).group_by("name").sum().rows())
