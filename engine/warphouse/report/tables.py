"""A table's rows in the compact form that the page's script reads."""

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from textwrap import shorten
from typing import Any

import polars as pl

from warphouse.links import Linked
from warphouse.render.cells import ShownColumn, shown_columns
from warphouse.render.formats import as_csv
from warphouse.render.text import shortened
from warphouse.results import Rows

# Beyond this a table keeps its first rows, which matter most, and the top of the page says so.
MOST_ROWS = 50_000
# So many rows are in the HTML too, for a reader without JavaScript.
_PLAIN_ROWS = 10
_LONGEST_NAME, _LONGEST_PROSE = 72, 160
# The columns that a table can be narrowed to one value of.
_CHOICES = {"verdict": "All verdicts", "statistic": "All statistics"}


@dataclass(frozen=True)
class Table:
    """What the HTML holds of a table."""

    columns: list[ShownColumn]
    count: int

    @classmethod
    def of(cls, rows: Rows) -> "Table":
        return cls([*map(_abridged, shown_columns(rows))], len(rows))

    @property
    def first_rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.texts[:_PLAIN_ROWS] for column in self.columns), strict=True))

    @property
    def choice(self) -> tuple[int, str] | None:
        """The place of the column to choose by, and what choosing nothing is called."""
        for place, column in enumerate(self.columns):
            if column.heading in _CHOICES and len(set(column.texts)) < self.count:
                return place, _CHOICES[column.heading]
        return None


def _abridged(column: ShownColumn) -> ShownColumn:
    """Long names and long prose open to their full text."""
    if column.full_texts:
        return replace(column, texts=[shortened(text, _LONGEST_NAME) for text in column.texts])
    if column.below:
        texts = [
            shorten(text, _LONGEST_NAME, placeholder="…") if len(text) > _LONGEST_PROSE else text
            for text in column.texts
        ]
        return replace(column, texts=texts, full_texts=column.texts)
    return column


def cells(rows: Rows, shown: list[ShownColumn], histories: Sequence[str] = ()) -> dict[str, Any]:
    """The columns of the CSV file, and of the table on the page, which sorts its numbers by those of the file.

    A text stands where it first comes. Each repeat is that text's number, counted in order of first appearance.
    `histories` has the address of each row's series.
    """
    numbers: dict[str, int] = {}

    def once(texts: Sequence[str]) -> list[str | int]:
        column: list[str | int] = []
        for text in texts:
            column.append(numbers.get(text, text))
            numbers.setdefault(text, len(numbers))
        return column

    written = pl.read_csv(as_csv(rows).encode(), has_header=False, infer_schema=False).fill_null("")
    return {
        "csv": [once(column.to_list()) for column in written],
        "shown": [
            {
                "texts": once(column.texts),
                "full": once(column.full_texts or []),
                "links": _addresses(column.texts),
                "numbers": rows.names.index(column.name) if column.is_numeric else None,
                "heading": column.heading,
            }
            for column in shown
        ],
        "histories": once(histories) if any(histories) else [],
    }


def _addresses(texts: list[str]) -> dict[int, str | None]:
    return {row: text.parts[0].address for row, text in enumerate(texts) if isinstance(text, Linked)}


def packed(content: object) -> str:
    """Higher levels take several times as long on numbers, and save a tenth."""
    return base64.b64encode(zlib.compress(json.dumps(content, separators=(",", ":")).encode(), 3)).decode()
