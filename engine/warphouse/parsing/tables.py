"""Finding delimited tables among other text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import polars as pl

from warphouse.parsing import limits
from warphouse.parsing.blocks import Block, ahead
from warphouse.parsing.cells import cut, cut_regular, with_whole_cells
from warphouse.parsing.headers import Header, escaped, marker_pattern, parse_header
from warphouse.parsing.source import Source

RAW = pl.col("raw")
NO_TEXT = pl.lit(None, pl.String)
_MOST_CELLS = 4_000_000
_NUMBER_CELL = r'(^|[,;\t|]) *"?[-+]?\d[\d.]*([eE][-+]?\d+)?( \S{1,3})?"? *([,;\t|]|$)'


@dataclass(frozen=True)
class Table:
    """Some of the lines under one header.

    `frame` has `line`, `raw`, `header_line`, `unclosed` (a quote never closes), and a text column per cell, named by
    its position. One more position than the header has catches rows that are too long.
    """

    source: Source
    header: Header
    frame: pl.DataFrame

    @property
    def header_line(self) -> int | None:
        return (self.frame["header_line"][0] or None) if self.frame.height else None

    def cell(self, *aliases: str) -> pl.Expr:
        """The column as written; all null where the table has none."""
        position = self.header.position(*aliases)
        return NO_TEXT if position is None else pl.col(str(position))

    def text(self, *aliases: str) -> pl.Expr:
        return trimmed(self.cell(*aliases))

    def text_at(self, position: int) -> pl.Expr:
        return trimmed(pl.col(str(position)))

    def select(self, *expressions: pl.Expr, **named: pl.Expr) -> pl.DataFrame:
        return self.frame.select("line", *expressions, **named)

    def keep(self, condition: pl.Expr) -> "Table":
        kept = self.frame.select(condition.fill_null(False)).to_series()
        return self if kept.all() else replace(self, frame=self.frame.filter(kept))

    def without_units(self, keep: tuple[str, ...] = ()) -> "Table":
        return replace(self, header=self.header.without_units(keep))

    def require(self, *names: str) -> None:
        if missing := [name for name in names if not self.header.has(name)]:
            raise self.source.error(f"the required column '{missing[0]}' is missing", self.header_line)
        if repeated := [name for name in names if self.header.count(name) > 1]:
            raise self.source.error(f"the column '{repeated[0]}' appears twice", self.header_line)

    def require_cells(self, *names: str) -> None:
        self.require(*names)
        for name in names:
            self.source.refuse(self.frame, self.text(name).is_null(), f"'{name}' is empty")

    def whole_rows(self, through: int | None = None) -> "Table":
        """Count these lines as data, and refuse any that is damaged or ends before the position `through`."""
        width, separator = len(self.header.names), self.header.separator
        needed = width if through is None else through + 1
        self.source.text.refuse_undecodable(self.frame)
        self.source.refuse(self.frame, pl.col("unclosed"), "the row is cut off, or has a quote that is never closed")
        cells = RAW.str.replace_all(r'"[^"]*"', "").str.count_matches(separator, literal=True) + 1
        if self.frame[str(needed - 1)].has_nulls():
            self.source.refuse(
                self.frame.filter(pl.col(str(needed - 1)).is_null()),
                cells < needed,
                pl.format(f"the row is cut off: it has {{}} of {width} cells", cells),
            )
        if self.frame[str(width)].count():
            cause = f"the row has more cells than the header's {width}. A cell that holds {separator!r} needs quotes."
            self.source.refuse(self.frame, self.text_at(width).is_not_null(), cause)
        self.source.rows += self.frame.height
        return self


def trimmed(text: pl.Expr) -> pl.Expr:
    """Without surrounding spaces, and null where nothing is left."""
    stripped = text.str.strip_chars()
    return pl.when(stripped != "").then(stripped)


def find_tables(
    source: Source,
    markers: tuple[str, ...],
    is_header: Callable[[Header], bool] = lambda _: True,
    *,
    initial: Header | None = None,
    repair: Callable[[Header, pl.DataFrame], pl.DataFrame] | None = None,
    unused: tuple[str, ...] = (),
) -> Iterator[Table]:
    """The non-empty lines under each header that has one of the `markers` columns, a block at a time.

    Text before the first header is passed over, with a notice if it looks like rows, unless `initial` stands in for a
    header. `repair` may rewrite the `raw` lines of a format that does not quote, or else returns its argument. Leaving
    out `unused` columns saves time.
    """
    return ahead(_Finder(source, markers, is_header, repair, unused, (0, initial)).tables())


def whole_tables(tables: Iterable[Table]) -> Iterator[Table]:
    """One table for all the lines under each header, for small formats whose rows explain each other."""
    parts: dict[Header, list[Table]] = {}
    for table in tables:
        parts.setdefault(table.header, []).append(table)
    for own in parts.values():
        yield replace(own[0], frame=pl.concat([table.frame for table in own], how="diagonal"))


@dataclass
class _Finder:
    source: Source
    markers: tuple[str, ...]
    is_header: Callable[[Header], bool]
    repair: Callable[[Header, pl.DataFrame], pl.DataFrame] | None
    unused: tuple[str, ...]
    # The header in force, and its line.
    current: tuple[int, Header | None]
    # Lines above the first header that have a number for a cell.
    above: list[pl.DataFrame] = field(default_factory=list)

    def tables(self) -> Iterator[Table]:
        for block in with_whole_cells(self.source.text.blocks()):
            if table := self._continued(block):
                if table.frame.height:
                    yield table
                continue
            starts = [self.current, *self._headers(block.lines)]
            if self.current[1] is None:
                self._note_rows_above(block.lines, starts)
            self.current = starts[-1]
            for header, lines in _lines_by_header(block.lines, starts):
                lines = lines.filter(_has_content(header))
                lines = self.repair(header, lines) if self.repair else lines
                for part in lines.iter_slices(max(1, _MOST_CELLS // len(header.names))):
                    yield Table(self.source, header, cut(part, header, self._unused(header)))

    def _note_rows_above(self, lines: pl.DataFrame, starts: list[tuple[int, Header | None]]) -> None:
        """Rows that lost their header, as in a log cut at the top, cannot be read, but must not vanish unseen."""
        header_line, header = starts[1] if len(starts) > 1 else (0, None)
        above = lines.filter(pl.col("line") < header_line) if header else lines
        if above.height:
            self.above.append(above.filter(RAW.str.contains(_NUMBER_CELL), ~RAW.str.starts_with("#")).head(1000))
        if header and self.above:
            filled = RAW.str.count_matches(rf'[^\s"{escaped(header.separator)}][^{escaped(header.separator)}]*')
            for line in pl.concat(self.above).filter(filled > len(header.names) * 2 / 3)["line"].head(1):
                message = f"rows above the first header, which is on line {header_line:,}, were passed over"
                self.source.notice(f"{message}. Put their header above them to have them read.", line)

    def _continued(self, block: Block) -> Table | None:
        """The block as more of the current table, if that is all it holds. This spares searching every line."""
        header = self.current[1]
        if not header or block.lines.height * len(header.names) > _MOST_CELLS:
            return None
        if self.repair and self.repair(header, block.lines) is not block.lines:
            return None
        cells = cut_regular(block.lines, block.data, header, self._unused(header))
        if cells is None:
            return None
        # A line with a number in it is neither empty nor a header.
        numbers = cells.tail(20).select(pl.col(r"^\d+$").cast(pl.Float64, strict=False).count()).row(0, named=True)
        doubtful = cells[max(numbers, key=numbers.__getitem__)].cast(pl.Float64, strict=False).is_null()
        others = block.lines.filter(doubtful) if doubtful.any() else block.lines.clear()
        starts = [self.current, *self._headers(others)]
        if any(found != header for _, found in starts):
            return None
        self.current = starts[-1]
        dropped = [*others.filter(~_has_content(header))["line"], *(line for line, _ in starts[1:])]
        cells = _with_header_lines(cells, starts)
        return Table(self.source, header, cells.filter(~pl.col("line").is_in(dropped)) if dropped else cells)

    def _unused(self, header: Header) -> set[int]:
        # The last cell shows whether a row is whole.
        return {at for name in self.unused if (at := header.position(name)) not in (None, len(header.names) - 1) and at}

    def _headers(self, lines: pl.DataFrame) -> Iterator[tuple[int, Header]]:
        if not self.markers or lines.is_empty():
            return
        candidates = lines.filter(RAW.str.contains(marker_pattern(self.markers)))
        if candidates.height > 100:  # Rows mention a column's name. They have numbers, which tells them from headers.
            candidates = candidates.filter(~RAW.str.contains(r'[,;\t|] *"?[-+]?\d+(\.\d*)?(e[-+]?\d+)?"? *([,;\t|]|$)'))
        for line, raw in candidates.select("line", "raw").iter_rows():
            if (header := parse_header(raw, self.markers)) and self.is_header(header):
                if len(header.names) > limits.COLUMNS:
                    raise self.source.error(f"the table has more than {limits.COLUMNS:,} columns", line)
                if not raw.isascii():
                    self.source.text.refuse_undecodable(pl.DataFrame({"line": [line], "raw": [raw]}))
                yield line, header


def _has_content(header: Header) -> pl.Expr:
    return RAW.str.contains(rf'[^\s"{escaped(header.separator)}]')


def _with_header_lines(lines: pl.DataFrame, starts: list[tuple[int, Header | None]]) -> pl.DataFrame:
    if len(starts) == 1:
        return lines.with_columns(header_line=pl.lit(starts[0][0], pl.Int64))
    numbers = pl.Series([line for line, _ in starts], dtype=pl.Int64)
    return lines.with_columns(header_line=numbers.gather(numbers.search_sorted(lines["line"], side="right") - 1))


def _lines_by_header(
    lines: pl.DataFrame, starts: list[tuple[int, Header | None]]
) -> Iterator[tuple[Header, pl.DataFrame]]:
    """Tables with the same header go together, so that a file of many small ones is read as fast as one table."""
    lines = _with_header_lines(lines, starts)
    grouped: dict[Header, list[int]] = {}
    for line, header in starts:
        if header:
            grouped.setdefault(header, []).append(line)
    for header, own in grouped.items():
        yield header, lines.filter(pl.col("header_line").is_in(own) & (pl.col("line") != pl.col("header_line")))
