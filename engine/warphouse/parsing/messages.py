"""Telling what a program said among its results from a row that is damaged."""

import polars as pl

from warphouse.parsing.headers import SEPARATORS, escaped
from warphouse.parsing.numbers import MISSING
from warphouse.parsing.tables import RAW, Table

# A terminal's code for a colour.
COLOUR = r"\x1b\[[\d;]*m"
NUMBER = r"[-+−]?[\d.,]*\d\.?(?:[eE][-+]?\d+)?"
# A number, or what stands for a missing one.
VALUE = rf"(?i:{NUMBER}|-?inf|<na>|{'|'.join(map(escaped, MISSING))})"
_LOG_LEVEL = r"(?i)^\W*(\w*warn(ing)?|error|info|note|notice|debug)(: |\] )"
# `Solution index: 3`, `[3/8] tuning`, `== done ==`, `Running...`
_PROSE = r"[\pL)\]]:(\s|$)|^\s*(\[[^\]]*\]\s*\pL|\[\d+ rows|[-=*>]{2}|[#$] |\^C)|\pL(\.|\.\.\.|!)\s*$"

# Any other word on a line of its own may be all that is left of a row.
_LONE_WORD = r"(?i)^\s*(done|ok|finished|passed|success|killed|terminated|aborted|results|summary)\s*$"


def count_values(text: pl.Expr) -> pl.Expr:
    return text.str.extract_all(r"[^\s;|]+").list.eval(pl.element().str.contains(f"^{VALUE}$")).list.sum()


def is_prose(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_PROSE)


def is_message(text: pl.Expr, first_cell: pl.Expr, sound_first_cells: pl.Series) -> pl.Expr:
    """For a line that has not the cells of a row. It is a damaged row if it starts as one, or is mostly numbers."""
    known = sound_first_cells.drop_nulls().str.strip_chars().unique().sort()
    first_cell = first_cell.fill_null("").str.strip_chars()
    starts_as_row = pl.lit(False)
    if len(known):
        nearest = pl.lit(known).gather(pl.lit(known).search_sorted(first_cell).clip(upper_bound=len(known) - 1))
        starts_as_row = nearest.str.starts_with(first_cell) & (first_cell != "")
    words = text.str.count_matches(r"[^\s;|]+")
    is_wordy = (count_values(text) * 2 < words) & ((words > 1) | text.str.contains(_LONE_WORD))
    return ~starts_as_row & (is_prose(text) | is_wordy)


def message_lines(table: Table) -> pl.Series:
    """The numbers of the lines of a delimited table that are not meant as rows."""
    separator, width = table.header.separator, len(table.header.names)
    is_logged = RAW.str.contains(_LOG_LEVEL)
    is_title = (pl.col("header_line").shift(-1) > pl.col("line")).fill_null(False)
    lines = table.frame.with_columns(is_title=is_title).filter(pl.col(str(width - 1)).is_null() | is_logged)
    if lines.is_empty():
        return lines["line"]
    mark = escaped(separator)
    cells = RAW.str.count_matches(mark) + 1
    has_value = RAW.str.contains(rf'(^|{mark})[ "]*{VALUE}[ "]*({mark}|$)')
    # In a sentence, a space follows each comma.
    is_sentence = ~RAW.str.contains(rf"{mark}(\S|$)") & (is_prose(RAW) | RAW.str.contains(r"\pL+ \pL+ \pL+"))
    has_other_separator = pl.any_horizontal(
        RAW.str.count_matches(rf"{escaped(other)}\S") == width - 1 for other in SEPARATORS if other != separator
    )
    is_cut = (pl.col("line") == (table.source.unterminated_line or 0)) & ~is_prose(RAW)
    lines = lines.filter(
        ~RAW.str.starts_with("#"),
        is_logged | (cells < width),
        ~has_value & ~is_cut,
        is_prose(RAW) | ~has_other_separator,
        (cells == 1) | is_sentence | (is_logged & (cells < width)),
    )
    if lines.is_empty():
        return lines["line"]
    sound = table.frame.filter(~pl.col("line").is_in(lines["line"].implode()))
    return lines.filter(pl.col("is_title") | is_message(RAW, pl.col("0"), sound["0"]))["line"]
