"""Cutting lines into cells, whatever their quoting."""

import re
from collections.abc import Collection, Iterator

import polars as pl

from warphouse.parsing.blocks import Block, joined, plain
from warphouse.parsing.headers import Header, escaped, split_cells

_MOST_LINES_IN_A_CELL = 50


def with_whole_cells(blocks: Iterator[Block]) -> Iterator[Block]:
    """The blocks, with a row moved on to the next where a quoted cell with line breaks runs past the end."""
    held: Block | None = None
    for block in blocks:
        if held:
            block, held = Block.of(held.data + block.data, held.lines["line"][0]), None
        last_lines = block.lines.tail(_MOST_LINES_IN_A_CELL)
        unpaired = last_lines.filter(pl.col("raw").str.count_matches('"', literal=True) % 2 == 1)
        if unpaired.height and block.data.count(b'"') % 2:
            is_held = pl.col("line") >= unpaired["line"][-1]
            done, rest = block.lines.filter(~is_held), block.lines.filter(is_held)
            block, held = Block(joined(done), done), Block(joined(rest), rest)
        if block.lines.height:
            yield block
    if held:
        yield held


def cut(lines: pl.DataFrame, header: Header, unused: Collection[int] = ()) -> pl.DataFrame:
    """`lines` with `unclosed` and a text column for each position that is used, and for one past the last."""
    cells = cut_regular(lines, joined(lines), header, unused)
    if cells is None:
        lines = _with_regular_quotes(lines, header)
        cells = lines.hstack(_read_cells(joined(lines), header, unused))
    return cells


def cut_regular(lines: pl.DataFrame, data: bytes, header: Header, unused: Collection[int]) -> pl.DataFrame | None:
    """As `cut`, from the same lines as bytes. None where their quoting is irregular."""
    if lines.head(100)["raw"].str.contains(rf'(^|{escaped(header.separator)}) +"').any():
        return None
    try:
        cells = _read_cells(data, header, unused)
    except pl.exceptions.ComputeError:
        return None
    return lines.with_columns(unclosed=pl.lit(False)).hstack(cells) if cells.height == lines.height else None


def _read_cells(data: bytes, header: Header, unused: Collection[int]) -> pl.DataFrame:
    data, added = plain(data)
    positions = range(len(header.names) + 1)
    cells = pl.scan_csv(
        data,
        has_header=False,
        skip_lines=added,
        separator=header.separator,
        schema={str(position): pl.String for position in positions},
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )
    return cells.select(str(position) for position in positions if position not in unused).collect()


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
