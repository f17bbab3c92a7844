"""Tables whose cells are set apart by spaces, as `printf`, `column -t` and pandas print them.

A table is regular if one rule cuts all of its rows to fit the header: at wide gaps, at the places that are blank in
every line, or at every space. Any other table is refused at its first row that does not fit.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from warphouse.parsing import limits
from warphouse.parsing.grids import CellLimit, Grid, index_name
from warphouse.parsing.headers import Header, key, marker_pattern
from warphouse.parsing.messages import NUMBER, VALUE, count_values, is_message, is_prose
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW

# A word, with the unit that follows it.
_NAME = re.compile(r"\S+(?: (?:\([^()]*\)|\[[^\[\]]*\])(?!\S))?")
_SPACED, _CELLS = pl.col("spaced"), pl.col("cells")
_HAS_WIDE_GAP = _SPACED.str.contains(r"\S  +\S")
_WORDS = RAW.str.count_matches(r"\S+")
_MOST_GUESSES = 5
# A longer line is no header.
_WIDEST = 4000
_SHORTENED = "pandas left out rows or columns here, or wrapped them. Print the frame with to_string()."


class _Cutting(NamedTuple):
    names: list[str]
    # A line's cells, or null where it does not fit.
    cells: pl.Expr


def aligned_grids(source: Source, lines: pl.DataFrame, wanted: Sequence[str]) -> Iterator[Grid]:
    """The table under each line that names `wanted`. With none, the first lines that may be headers count.

    `lines` are as `console.as_shown` gives them.
    """
    # The last line has no line end, or else is empty.
    lines = lines.with_columns(is_last=pl.col("line") == pl.len()).filter(~RAW.str.contains(r"^[\s=+-]*$"))
    lines = lines.with_columns(is_row=_has_numbers_as_a_row() & ~is_prose(RAW))
    lines, index_levels = _with_index_names(lines)
    # As gnuplot and NumPy write a header.
    text = RAW.str.strip_prefix("#")
    mentions = (
        text.str.contains(rf"(^|\s)({marker_pattern((name,))})($|[\s(\[])") for name in wanted if key(name) != "index"
    )
    may_be_header = (
        (_WORDS > 1) & (RAW.str.len_chars() < _WIDEST) & ~is_prose(text) & pl.all_horizontal(True, *mentions)
    )
    if not wanted:
        may_be_header &= ~pl.col("is_row") & pl.col("is_row").shift(-1)
    starts = lines.select(may_be_header.fill_null(False).arg_true()).to_series().to_list()
    starts = _without_messages(lines, starts if wanted else starts[:_MOST_GUESSES])
    limit = CellLimit.of_lines(source, lines)
    for start, end in pairwise([*starts, lines.height]):
        header, body = lines.row(start, named=True), lines[start + 1 : end].filter(~RAW.str.starts_with("#"))
        if body["is_row"].any():
            body = _with_title(body) if end < lines.height else body.with_columns(is_title=False)
            limit.count(len(header["raw"].split()) * body.height)
            raw, spaced = (re.sub(r"^#", " ", header[column]).rstrip() for column in ("raw", "spaced"))
            grid = _grid(source, header["line"], list(_cuttings(raw, spaced, body.filter("is_row"))), body, wanted)
            yield _with_index_filled(grid, index_levels.get(header["line"], 0))


def _has_numbers_as_a_row() -> pl.Expr:
    """Beside a wide gap, at its end, or two together. In a sentence, a number stands between words."""
    has_a_gap = _HAS_WIDE_GAP & RAW.str.contains(rf"(^|\s){NUMBER}(\s|$)")
    return has_a_gap | RAW.str.contains(rf"(^|\s){NUMBER}(\s*$|\s+{NUMBER}\s)") | (count_values(RAW) * 2 >= _WORDS)


def _with_title(body: pl.DataFrame) -> pl.DataFrame:
    """Marks what stands between the last row and the next header. That may end in a number, as `Run 2` does."""
    stands_apart = (pl.col("line").diff() > 1) & (count_values(RAW) < 2) & ~_HAS_WIDE_GAP
    is_last = pl.int_range(pl.len()) == pl.len() - 1
    body = body.with_columns(pl.col("is_row") & ~(is_last & stands_apart).fill_null(False))
    return body.with_columns(is_title=pl.col("is_row").cum_sum(reverse=True) == 0)


def _without_messages(lines: pl.DataFrame, starts: list[int]) -> list[int]:
    """A message may mention the columns too. Beside a header with wide gaps, a line that has none is one."""
    with_gaps = [start for start in starts if "  " in lines["spaced"][start].strip()]
    return with_gaps or starts


def _with_index_names(lines: pl.DataFrame) -> tuple[pl.DataFrame, dict[int, int]]:
    """pandas names its index on a line under the header. Move it up, and say how many names each header gained."""
    indent = RAW.str.len_chars() - RAW.str.strip_chars_start().str.len_chars()
    under = RAW.shift(-1).str.strip_chars_end()
    is_split = (under.str.len_chars() < indent) & under.str.contains(r"^\w") & ~pl.col("is_row").shift(-1)
    lines = lines.with_columns(is_split=is_split.fill_null(False) & (count_values(RAW) * 2 < _WORDS), under=under)
    levels = dict(lines.filter("is_split").select("line", pl.col("under").str.count_matches(r"\S+")).rows())
    joined = pl.when("is_split").then(pl.col("under") + RAW.str.slice(pl.col("under").str.len_chars()))
    lines = lines.with_columns(raw=joined.otherwise(RAW), spaced=joined.otherwise(_SPACED))
    return lines.filter(~pl.col("is_split").shift(1, fill_value=False)).drop("is_split", "under"), levels


def _with_index_filled(grid: Grid, levels: int) -> Grid:
    """pandas leaves out an outer label of its index where it repeats."""
    outer = [str(at) for at in range(min(levels, len(grid.names)) - 1)]
    return replace(grid, rows=grid.rows.with_columns(pl.col(outer).replace("", None).forward_fill())) if outer else grid


def _cuttings(header: str, spaced: str, rows: pl.DataFrame) -> Iterator[_Cutting]:
    """The three rules, the surest first."""
    if len(names := re.split(r"\s{2,}", spaced.strip())) > 1:
        yield _counted(names, _SPACED.str.strip_chars().str.replace_all(r"\s{2,}", "\n").str.split("\n"))
    if by_place := _by_place(header, rows):
        yield by_place
    by_word = _counted(_NAME.findall(header), RAW.str.extract_all(r"\S+"))
    # The second word of a name must not make up for an empty cell, which would put words among numbers.
    kinds = by_word.cells.list.eval(pl.element().str.contains(f"^{VALUE}$"))
    if not rows.select(_HAS_WIDE_GAP.any()).item() or rows.select(kinds.drop_nulls().n_unique()).item() == 1:
        yield by_word


def _counted(names: list[str], cells: pl.Expr) -> _Cutting:
    return _Cutting(names, pl.when(cells.list.len() == len(names)).then(cells))


def _by_place(header: str, rows: pl.DataFrame) -> _Cutting | None:
    """None where the lines do not line up."""
    starts = _column_starts(header, rows)
    spans = list(pairwise([0, *starts[1:], limits.LINE_BYTES]))
    names = [header[start:end].strip() for start, end in spans]
    cells = [RAW.str.slice(start, end - start).str.strip_chars().alias(str(start)) for start, end in spans]
    placed = rows.select(cells).get_columns()
    numeric = [at for at, own in enumerate(placed) if own.str.contains(f"^{NUMBER}$").any()]
    is_merged = any(own.str.contains(rf"\S\s{{2,}}\S|^{NUMBER} {NUMBER}$").any() for own in placed)
    if is_merged or not numeric or not all(names[1:]) or any("  " in name for name in names):
        return None
    keeps_gaps = pl.all_horizontal(True, *(RAW.str.slice(start - 1, 1).is_in(["", " "]) for start in starts[1:]))
    # Empty cells at the end look like a cut, unless they are padded, or of columns of words.
    needed = pl.when("is_last").then(starts[-1]).otherwise(starts[numeric[-1]])
    return _Cutting(names, pl.when(keeps_gaps & (RAW.str.len_chars() > needed)).then(pl.concat_list(cells)))


def _column_starts(header: str, rows: pl.DataFrame) -> list[int]:
    """A column is a stretch of places that some line fills. One with only a name, or only cells, joins a close neighbour."""
    filled = 0
    for outline in rows["raw"].str.head(_WIDEST).str.replace_all(r"\S", "1").str.replace_all(r"\s", "0").unique():
        filled |= int(outline[::-1], 2)
    named = sum((2 ** len(name[0]) - 1) << name.start() for name in _NAME.finditer(header))
    stretches = [found.span() for found in re.finditer("1+", f"{filled | named:b}"[::-1])]
    starts, first_end = {start for start, _ in stretches}, stretches[0][1]
    # pandas gives its row numbers no name.
    is_numbered = not header[:first_end].strip() and rows["raw"].str.head(first_end).str.contains(r"^[\d ]+$").all()
    for at, (start, end) in enumerate(stretches):
        places = 2**end - 2**start
        if (named & places and filled & places) or (at == 0 and is_numbered):
            continue
        # Words go on from the column on their left, unless its name shows that it is set flush right.
        left = header[:start].rstrip()
        follows_left = at > is_numbered and stretches[at - 1][1] + 1 == start
        is_flush_right = not left or (len(left) + 1 == start and header[stretches[at - 1][0]] == " ")
        if end + 1 in starts and (not filled & places or not follows_left or is_flush_right):
            starts.discard(end + 1)
        elif follows_left:
            starts.discard(start)
    return sorted(starts)


def _grid(source: Source, line: int, cuttings: list[_Cutting], body: pl.DataFrame, wanted: Sequence[str]) -> Grid:
    def rank(cutting: _Cutting) -> tuple[int, int]:
        named = Header(tuple(cutting.names)).count_measures(*wanted)
        return named, body.filter("is_row").select(cutting.cells.is_not_null().sum()).item()

    names, cells = max(cuttings, key=rank, default=_Cutting([""], pl.lit(None, pl.List(pl.String))))
    rows = body.with_columns(cells=pl.when(~is_prose(RAW)).then(cells))
    # A line with no number is a row only if it fills every column.
    rows = rows.with_columns(pl.when(pl.col("is_row") | ~_CELLS.list.contains("")).then(_CELLS))
    is_shortened = RAW.str.contains(r"(^|\s)\.\.\.?\s+\.\.\.(\s|$)") | ("..." in names or names[-1].endswith("\\"))
    first_words = rows.drop_nulls("cells")["raw"].str.extract(r"(\S+)")
    is_said = is_prose(RAW) | pl.col("is_title") | is_message(RAW, RAW.str.extract(r"(\S+)"), first_words)
    rows = rows.with_columns(is_said=_CELLS.is_null() & ~pl.col("is_row") & ~is_shortened & is_said)
    damage = (
        pl.when(is_shortened)
        .then(pl.lit(_SHORTENED))
        .when(_CELLS.is_null())
        .then(pl.lit(f"the row is cut off, or its cells do not line up with the header's {len(names)}"))
    )
    columns = (_CELLS.list.get(at, null_on_oob=True).alias(str(at)) for at in range(len(names)))
    own = rows.filter(~pl.col("is_said")).select("line", "raw", *columns, damage=damage)
    messages = rows.filter("is_said")["line"].to_list()
    return Grid([names[0] or index_name(source, own["0"]), *names[1:]], own, line, messages)
