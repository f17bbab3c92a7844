"""Key cells that are left empty to mean "as above", as people type tables and as spreadsheets save merged cells."""

from dataclasses import replace

import polars as pl

from warphouse.parsing.source import Source
from warphouse.parsing.tables import Table
from warphouse.readers.table.forms import Form, Layout


class Dittos:
    """Only those before a row's first filled key count. One after it says that the key does not apply."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self._source, self._layout = source, layout
        # The last row so far, as a table may go on in the next block.
        self._above = pl.DataFrame()

    def filled(self, table: Table) -> Table:
        places = sorted(table.header.position(name) or 0 for name in self._layout.keys)
        if len(places) < 2 or self._layout.form is Form.TYPED:
            return table
        is_empty = [table.text_at(place).is_null() for place in places]
        if table.frame.select(is_empty[0].any()).item():
            rows = pl.concat([self._above, table.frame], how="diagonal")
            for count, place in enumerate(places[:-1], 1):
                is_ditto = pl.all_horizontal(is_empty[:count]) & ~pl.all_horizontal(is_empty)
                given = pl.when(~is_ditto).then(pl.col(str(place)).fill_null(""))
                rows = rows.with_columns(given.forward_fill().over("header_line").alias(f"above {place}"))
            for line in rows.filter(is_empty[0], pl.col(f"above {places[0]}").str.contains(r"\S"))["line"].head(1):
                self._source.notice("an empty key cell at the start of a row is taken to be as above", line)
            rows = rows.with_columns(pl.col(f"above {place}").alias(str(place)) for place in places[:-1])
            table = replace(table, frame=rows.select(table.frame.columns).tail(table.frame.height))
        self._above = table.frame.tail(1)
        return table
