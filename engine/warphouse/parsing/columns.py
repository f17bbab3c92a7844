"""Telling which of a file's optional columns hold numbers."""

from collections.abc import Mapping

import polars as pl

from warphouse.errors import listed
from warphouse.parsing.numbers import MISSING
from warphouse.parsing.source import Source
from warphouse.parsing.tables import trimmed


class NumericColumns:
    """A column is numeric if a cell anywhere in the file matches `number`. A word in such a column is refused."""

    def __init__(self, source: Source, number: str = r"(?i)^\s*(-?[\d.]|-?nan|-?inf)") -> None:
        self._source, self._number = source, number
        self._numeric: set[str] = set()
        # The line and text of the first word in each column that has had no number so far.
        self._first_words: dict[str, tuple[int, str]] = {}
        self._with_text: dict[str, None] = {}

    def among(self, rows: pl.DataFrame, columns: Mapping[str, str]) -> dict[str, str]:
        """Those of these text columns that have had a number by the end of `rows`. The mapping gives their names."""
        # The first rows mostly tell, which spares searching all of them.
        for part in (rows.head(10), rows.slice(10)):
            if undecided := {column: name for column, name in columns.items() if name not in self._numeric}:
                self._learn(part, undecided)
        return {column: name for column, name in columns.items() if name in self._numeric}

    def notice_the_others(self) -> None:
        """Call this once the whole file is read."""
        if others := [name for name in self._with_text if name not in self._numeric]:
            self._source.notice(f"columns with no numbers were passed over: {listed(others)}")

    def _learn(self, rows: pl.DataFrame, columns: dict[str, str]) -> None:
        cells = rows.unpivot(list(columns), index="line", variable_name="column", value_name="cell").drop_nulls()
        for column in cells.filter(pl.col("cell").str.contains(self._number))["column"].unique(maintain_order=True):
            name = columns[column]
            self._numeric.add(name)
            if name in self._first_words:
                line, word = self._first_words[name]
                raise self._source.error(f"'{word[:200]}' in the column '{name}' is not a number", line)
        wordless = [at for at, name in columns.items() if name not in self._numeric and name not in self._first_words]
        if not wordless:
            return
        texts = cells.filter(pl.col("column").is_in(wordless)).with_columns(cell=trimmed(pl.col("cell"))).drop_nulls()
        self._with_text |= dict.fromkeys(columns[column] for column in texts["column"].unique(maintain_order=True))
        words = texts.filter(~pl.col("cell").str.to_lowercase().is_in(MISSING)).unique("column", keep="first")
        self._first_words |= {columns[column]: (line, word) for line, column, word in words.rows()}
