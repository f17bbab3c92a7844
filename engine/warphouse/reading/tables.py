"""Finding delimited tables among other text, and cutting their rows into cells."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import polars as pl

from warphouse.reading import limits
from warphouse.reading.headers import Header, escaped, marker_pattern, parse_header, split_cells
from warphouse.reading.source import Block, Source, joined, plain

RAW = pl.col("raw")
NO_TEXT = pl.lit(None, pl.String)
_MOST_CELLS = 4_000_000
_MOST_LINES_IN_A_CELL = 50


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
        self.source.refuse_undecodable(self.frame)
        self.source.refuse(self.frame, pl.col("unclosed"), "the row is cut off, or has a quote that is never closed")
        cells = RAW.str.replace_all(r'"[^"]*"', "").str.count_matches(separator, literal=True) + 1
        if self.frame[str(needed - 1)].has_nulls():
            self.source.refuse(
                self.frame.filter(pl.col(str(needed - 1)).is_null()),
                cells < needed,
                pl.format(f"the row is cut off: it has {{}} of {width} cells", cells),
            )
        self.source.refuse(
            self.frame,
            self.text_at(width).is_not_null(),
            f"the row has more cells than the header's {width}. A cell that holds {separator!r} needs quotes.",
        )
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
) -> Iterator[Table]:
    """The non-empty lines under each header that has one of the `markers` columns, a block at a time.

    Text before the first header is passed over, unless `initial` stands in for a header. `repair` may rewrite the
    `raw` lines of a format that does not quote.
    """
    current = (0, initial)
    for block in source.blocks():
        starts = [current, *_headers(source, block, markers, is_header)]
        current = starts[-1]
        for header, lines in _lines_by_header(block.lines, starts):
            lines = lines.filter(RAW.str.contains(rf'[^\s"{escaped(header.separator)}]'))
            repaired = repair(header, lines) if repair else lines
            untouched = repaired is lines and lines.height == block.lines.height
            step = max(1, _MOST_CELLS // len(header.names))
            for part in repaired.iter_slices(step):
                data = block.data if untouched and lines.height <= step else joined(part)
                yield Table(source, header, _cut(part, data, header))


def _headers(
    source: Source, block: Block, markers: tuple[str, ...], is_header: Callable[[Header], bool]
) -> Iterator[tuple[int, Header]]:
    candidates = block.lines.filter(RAW.str.contains(marker_pattern(markers)))
    if candidates.height > 100:  # Rows mention a column's name. They have numbers, which tells them from headers.
        candidates = candidates.filter(~RAW.str.contains(r'[,;\t|] *"?[-+]?\d+(\.\d*)?(e[-+]?\d+)?"? *([,;\t|]|$)'))
    for line, raw in candidates.select("line", "raw").iter_rows():
        if (header := parse_header(raw, markers)) and is_header(header):
            if len(header.names) > limits.COLUMNS:
                raise source.error(f"the table has more than {limits.COLUMNS:,} columns", line)
            source.refuse_undecodable(pl.DataFrame({"line": [line], "raw": [raw]}))
            yield line, header


def _lines_by_header(
    lines: pl.DataFrame, starts: list[tuple[int, Header | None]]
) -> Iterator[tuple[Header, pl.DataFrame]]:
    """Tables with the same header go together, so that a file of many small ones is read as fast as one table."""
    numbers = pl.Series([line for line, _ in starts], dtype=pl.Int64)
    lines = lines.with_columns(header_line=numbers.gather(numbers.search_sorted(lines["line"], side="right") - 1))
    grouped: dict[Header, list[int]] = {}
    for line, header in starts:
        if header:
            grouped.setdefault(header, []).append(line)
    for header, own in grouped.items():
        under = pl.col("header_line").is_in(own) & (pl.col("line") != pl.col("header_line"))
        yield header, lines if len(starts) == 1 else lines.filter(under)


def _cut(lines: pl.DataFrame, data: bytes, header: Header) -> pl.DataFrame:
    spaced_quotes = lines.head(100)["raw"].str.contains(rf'(^|{escaped(header.separator)}) +"').any()
    cells = None if spaced_quotes else _read_cells(data, header)
    if cells is not None and cells.height == lines.height:
        return lines.with_columns(unclosed=pl.lit(False)).hstack(cells)
    lines = _with_regular_quotes(lines, header)
    cells = _read_cells(joined(lines), header)
    assert cells is not None
    return lines.hstack(cells)


def _read_cells(data: bytes, header: Header) -> pl.DataFrame | None:
    """None where the quoting is irregular."""
    try:
        return pl.read_csv(
            plain(data),
            has_header=False,
            skip_lines=1,
            separator=header.separator,
            schema={str(position): pl.String for position in range(len(header.names) + 1)},
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        )
    except pl.exceptions.ComputeError:
        return None


def _with_regular_quotes(lines: pl.DataFrame, header: Header) -> pl.DataFrame:
    """Rewrite the few lines with stray quotes, spaces around quotes or a line break in a cell as regular CSV."""
    separator = escaped(header.separator)
    cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}]*)'
    regular = rf"^{cell}(?:{separator}{cell})*$"
    opens_a_cell = re.compile(rf'(?:(?: *"(?:[^"]|"")*+" *|(?! *")[^{separator}]*+){separator})*+ *"(?:[^"]|"")*+')
    raws, unclosed, absorbed = lines["raw"].to_list(), [], set[int]()
    for index in (~lines["raw"].str.contains(regular)).arg_true():
        if index in absorbed:
            continue
        text, end = raws[index], index
        while opens_a_cell.fullmatch(text) and end + 1 < min(len(raws), index + _MOST_LINES_IN_A_CELL):
            end += 1
            text += "\n" + raws[end]
        cells = split_cells(text, header.separator)
        spans_lines = end > index and len(cells) == len(header.names) and _matches(text, regular)
        if spans_lines:
            absorbed.update(range(index + 1, end + 1))
        elif opens_a_cell.fullmatch(raws[index]):
            unclosed.append(index)
            cells = split_cells(raws[index], header.separator)
        raws[index] = header.separator.join(_requoted(cell, header) for cell in cells) or '""'
    position = pl.int_range(pl.len())
    return lines.with_columns(raw=pl.Series(raws), unclosed=position.is_in(unclosed)).filter(~position.is_in(absorbed))


def _matches(text: str, pattern: str) -> bool:
    return bool(pl.Series([text]).str.contains(pattern).item())


def _requoted(cell: str, header: Header) -> str:
    needs_quotes = header.quoted or re.search(rf'["\n{escaped(header.separator)}]', cell)
    return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell
