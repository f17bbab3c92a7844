"""A table's rows in the compact form that the page's script reads."""

import base64
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from warphouse.links import Linked
from warphouse.render.cells import ShownColumn
from warphouse.render.formats import as_csv
from warphouse.results import Rows

# Beyond this a table keeps its first rows, which matter most, and the top of the page says so.
MOST_ROWS = 50_000
# So many rows are in the HTML too, for a reader without JavaScript.
_PLAIN_ROWS = 10


@dataclass(frozen=True)
class Table:
    """What the HTML holds of a table."""

    columns: list[ShownColumn]
    count: int

    @property
    def first_rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.texts[:_PLAIN_ROWS] for column in self.columns), strict=True))


def cells(rows: Rows, shown: list[ShownColumn]) -> dict[str, Any]:
    """The columns of the CSV file, and of the table on the page, which sorts its numbers by those of the file.

    A text stands where it first comes. Each repeat is that text's number, counted in order of first appearance.
    """
    numbers: dict[str, int] = {}

    def once(texts: list[str]) -> list[str | int]:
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
                "isVerdict": column.name == "verdict",
                "isProse": column.below,
            }
            for column in shown
        ],
    }


def _addresses(texts: list[str]) -> dict[int, str | None]:
    return {row: text.parts[0].address for row, text in enumerate(texts) if isinstance(text, Linked)}


def packed(tables: Mapping[str, Any]) -> str:
    return base64.b64encode(zlib.compress(json.dumps(tables, separators=(",", ":")).encode())).decode()
