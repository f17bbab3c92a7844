"""The small tables that `--print-details all` puts among the rows, such as NUMA affinity and NVLink topology."""

import polars as pl

from warphouse.parsing.tables import RAW, Table


class EmbeddedTables:
    """Such a table is a line of names, and the lines directly below it that have as many cells."""

    def __init__(self) -> None:
        self.lines = 0
        # The last line of the last table and its number of cells, as the next block may continue it.
        self._end = (0, 0)

    def removed_from(self, table: Table) -> Table:
        if table.header.has("ID", "Block Size"):
            is_launch = table.cell("Block Size").str.starts_with("(") & table.cell("Metric Name").is_not_null()
        else:
            is_launch = table.cell("Metric Name").is_not_null()
        if table.frame.select(is_launch.fill_null(False).all()).item():
            return table
        cells = RAW.str.replace_all(r'"[^"]*"', "").str.count_matches(table.header.separator, literal=True) + 1
        is_names = (
            (pl.col("cells") > 1)
            & pl.col("0").str.contains(r"^\s*\p{L}")
            & (RAW.str.starts_with('"') | (not table.header.quoted))
            & ~pl.any_horizontal(pl.col(r"^\d+$").str.contains(r"^[\d.,]+$").fill_null(False))
        ).fill_null(False)
        line_before, cells_before = pl.col("line").shift(fill_value=self._end[0]), pl.col("cells").shift()
        continues = (pl.col("line") == line_before + 1) & (pl.col("cells") == cells_before.fill_null(self._end[1]))
        # A line that neither starts nor continues a table ends it. Null takes the answer from the line above.
        is_embedded = pl.when(is_names).then(True).when(~continues).then(False).forward_fill().fill_null(True)
        embedded = (
            table.frame.filter(~is_launch.fill_null(False), ~pl.col("unclosed"))
            .with_columns(cells=cells)
            .filter(is_embedded)
        )
        if embedded.is_empty():
            return table
        self.lines += embedded.height
        self._end = embedded.select("line", "cells").row(-1)
        return table.keep(~pl.col("line").is_in(embedded["line"].implode()))
