"""A table that is not delimited text, cut into the same cells as one that is."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from warphouse.parsing import limits
from warphouse.parsing.headers import Header, key
from warphouse.parsing.source import Source
from warphouse.parsing.tables import NO_TEXT, Table


@dataclass(frozen=True)
class Grid:
    """`rows` has `line` and a text column per name, called by its position.

    Rows of text also have `raw`, and `damage`, which says why a row cannot be read.
    """

    names: Sequence[str]
    rows: pl.DataFrame
    header_line: int = 0
    # The lines under the header that are no rows.
    messages: Sequence[int] = field(default_factory=list)
    # Whether `line` counts records, which have no line of their own.
    counts_records: bool = False
    # The member of a JSON object that holds the records, and those beside it.
    member: str = ""
    other_members: Sequence[str] = ()

    @property
    def header(self) -> Header:
        return Header(tuple(self.names))

    def table(self, source: Source) -> Table:
        if len(self.names) > limits.COLUMNS:
            raise source.error(f"the table has more than {limits.COLUMNS:,} columns", self.header_line or None)
        if "damage" in self.rows:
            source.refuse(self.rows, pl.col("damage").is_not_null(), pl.col("damage"))
        frame = self.rows.select(
            "line",
            pl.col(r"^\d+$").fill_null(""),
            NO_TEXT.alias(str(len(self.names))),
            raw="raw" if "raw" in self.rows else pl.lit(""),
            header_line=pl.lit(self.header_line, pl.Int64),
            unclosed=pl.lit(False),
        )
        return Table(source, Header(tuple(self.names), ";" if source.options.decimal_comma else ","), frame)


class CellLimit:
    """Counts the cells of a text's tables before they are made."""

    def __init__(self, source: Source, text_bytes: int) -> None:
        self._source, self._most, self._cells = source, max(limits.FREE_CELLS, text_bytes), 0

    @classmethod
    def of_lines(cls, source: Source, lines: pl.DataFrame) -> "CellLimit":
        return cls(source, int(lines["raw"].str.len_bytes().sum()))

    def count(self, cells: int) -> None:
        self._cells += cells
        if self._cells > self._most:
            raise self._source.error(
                f"as a table this has over {self._most:,} cells, the limit for its size, and most are empty. "
                "Give every row the same columns, or write one value a row as subject, metric and value."
            )


def index_name(source: Source, labels: pl.Series) -> str:
    """What to call pandas' unnamed index. Row numbers get no name, as in its CSV, and so are not read."""
    is_wanted = "index" in map(key, source.options.keys)
    return "index" if is_wanted or not labels.str.contains(r"^\d*$").all() else ""


def numbered(lines: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"raw": lines}).select(pl.int_range(1, pl.len() + 1).alias("line"), "raw")
