"""Logs, which a tool writes row by row: one may be stopped within a row, or print a message between two."""

import re
from dataclasses import replace

import polars as pl

from warphouse.errors import counted
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, Table

# What a terminal shows of Ctrl-C, wherever in a line its cursor was.
CTRL_C = "^C"
# A cell that is a number, perhaps with a unit, or a date and time.
HAS_NUMBER = RAW.str.contains(r'(^|[,;\t|])\s*"?[-+]?\d[-+\d.:/ T]*\S{0,4}"?\s*([,;\t|]|$)')
# A message in a table with more columns than this will hardly have a cell for each.
_FEW_COLUMNS = 4


class Log:
    """Sets aside the lines of one file that are not whole rows, and says so in notices."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._messages, self._first_message = 0, 0

    def ends_early(self) -> pl.Expr:
        """Whether the tool may have been stopped within the line."""
        return (pl.col("line") == (self._source.unterminated_line or 0)) | RAW.str.ends_with(CTRL_C)

    def without(self, lines: pl.DataFrame, *, cut: pl.Expr, message: pl.Expr) -> pl.DataFrame:
        """`lines` less those that are cut off or messages."""
        return lines.join(self._set_aside(lines, cut, message), on="line", how="anti", maintain_order="left")

    def rows(self, table: Table, is_row: pl.Expr = HAS_NUMBER) -> Table:
        """The table without messages and rows that were cut short. Other damage is left for `whole_rows` to refuse."""
        table, width = _without_ctrl_c(table), len(table.header.names)
        is_short = pl.col(str(width - 1)).is_null() | pl.col("unclosed")
        is_ragged = is_short | pl.col(str(width)).is_not_null()
        doubtful = table.frame if width <= _FEW_COLUMNS else table.frame.filter(is_ragged)
        if doubtful.is_empty():
            return table
        cells = RAW.str.replace_all(r'"[^"]*"', "").str.count_matches(table.header.separator, literal=True) + 1
        is_cut = self.ends_early() & ((cells < width) | pl.col("unclosed"))
        others = self._set_aside(doubtful, is_cut & (is_row | RAW.str.contains(r'^\s*["\d]')), ~is_row)
        return table.keep(~pl.col("line").is_in(others["line"].implode()))

    def notice_cut(self, line: int) -> None:
        self._source.notice("a row was cut off, as by Ctrl-C, and is left out", line)

    def finish(self) -> None:
        """Call this once the whole file is read."""
        if self._messages:
            # A message may hold a path or a user's name, so it is not quoted.
            lines = counted(self._messages, "line")
            self._source.notice(f"passed over {lines} of other text among the rows", self._first_message)
        if not self._source.rows:
            raise self._source.look_alike("the file has no rows of data")

    def _set_aside(self, lines: pl.DataFrame, cut: pl.Expr, message: pl.Expr) -> pl.DataFrame:
        found = lines.select("line", cut=cut, message=message & ~cut).filter(pl.col("cut") | pl.col("message"))
        for line in found.filter("cut")["line"].head(1):
            self.notice_cut(line)
        if len(messages := found.filter("message")["line"]):
            self._messages += len(messages)
            self._first_message = self._first_message or messages[0]
        if self._source.unterminated_line in found["line"].to_list()[-1:]:
            self._source.unterminated_line = None  # No value of it is stored, so it needs no other notice.
        return found.select("line")


def may_be_cut(cell: str, others: set[str]) -> bool:
    """Whether a line's last cell ends sooner than others of its column: in its digits, its decimals or its unit."""
    if cell.isdigit():
        return any(other[:1].isdigit() and len(other) > len(cell) for other in others)
    own = _shape(cell)
    return any(shape != own and shape.startswith(own) for shape in map(_shape, others))


def _shape(cell: str) -> str:
    return re.sub(r"\d", "0", re.sub(r"^\d+", "0", cell))


def _without_ctrl_c(table: Table) -> Table:
    if not table.frame["raw"].str.contains(CTRL_C, literal=True).any():
        return table
    cells = pl.col(r"^\d+$").str.strip_prefix(CTRL_C).str.strip_suffix(CTRL_C)
    return replace(table, frame=table.frame.with_columns(cells))
