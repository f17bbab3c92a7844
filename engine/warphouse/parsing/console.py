"""Text as a console showed it, whatever pasting it has done."""

import polars as pl

from warphouse.parsing.messages import COLOUR
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW

_LINES = "─━═┄╌"
_BARS = "│┃║┆"
_CORNERS = "┌┬┐├┼┤└┴┘┏┳┓┣╋┫┗┻┛┡╇┩╔╦╗╠╬╣╚╩╝╒╤╕╞╪╡╘╧╛╭╮╰╯"
_AS_ASCII = dict.fromkeys(_LINES, "-") | dict.fromkeys(_BARS, "|") | dict.fromkeys(_CORNERS, "+")
# A line of a box that is drawn or coloured.
BOX_RULE = rf"[{_LINES}][{_CORNERS}][{_LINES}]|\x1b.*-\+-"
# A line of a cell's output, as a notebook's file holds it.
_IN_NOTEBOOK = r'^\s*"(.*)\\n",?\s*$'


def console_lines(source: Source) -> pl.DataFrame:
    """All the lines of a file, as `as_shown` gives them."""
    return as_shown(pl.concat(block.lines for block in source.text.blocks()))


def as_shown(lines: pl.DataFrame) -> pl.DataFrame:
    """Without colours, and with boxes in ASCII. A tab reaches its stop in `raw`, and is two spaces in `spaced`."""
    plain = RAW.fill_null("").str.replace_all(COLOUR, "").str.replace(_IN_NOTEBOOK, "$1")
    # Editors and web pages turn some of a row of spaces into ones that do not break.
    plain = plain.str.replace_many(_AS_ASCII | {" \u00a0": "  ", "\u00a0 ": "  ", "\u00a0\u00a0": "  "})
    lines = lines.with_columns(raw=plain).with_columns(spaced=RAW.str.replace_all("\t", "  ", literal=True))
    if len(tabbed := lines["raw"].filter(lines["raw"].str.contains("\t", literal=True)).unique()):
        lines = lines.with_columns(RAW.replace(tabbed, list(map(str.expandtabs, tabbed))))
    return lines
