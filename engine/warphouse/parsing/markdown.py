"""Markdown's tables, and those that are boxed. The lines are as `console.as_shown` gives them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import polars as pl

from warphouse.parsing.grids import CellLimit, Grid, index_name
from warphouse.parsing.messages import NUMBER, is_prose
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW

RULE = r"^[ :=-]*[|+][ |+:=-]*[-=][ |+:=-]*$|^[ :]*-[ :-]*\|[ |:-]*$"
# Stands for an escaped bar while a row is split.
_BAR = "\ufdd1"


def markdown_grids(source: Source, lines: pl.DataFrame) -> Iterator[Grid]:
    lines = lines.filter(RAW.str.contains(r"[^\s|]")).with_columns(_cells())
    is_rule = RAW.str.contains(RULE)
    is_row = RAW.str.contains("|", literal=True) & ~is_rule
    # In a box, rows have a rule under them too.
    is_boxed_row = RAW.shift(-1).str.contains(r"^\s*\+") & RAW.str.contains(rf"\|\s*{NUMBER}\s*\|")
    is_header = (is_row & is_rule.shift(-1) & ~is_boxed_row).fill_null(False)
    starts = lines.select(is_header.arg_true()).to_series()
    limit = CellLimit.of_lines(source, lines)
    for start, end in pairwise([*starts, lines.height]):
        header = lines.row(start, named=True)
        body = lines[start + 1 : end].filter(~is_rule)
        has_edge = RAW.str.contains(r"^\s*\|")
        is_own = has_edge if header["raw"].lstrip().startswith("|") else is_row
        is_own |= is_row & ~is_prose(RAW) & RAW.str.contains(rf"\|\s*{NUMBER}\s*(\||$)")
        rows = body.filter(is_own)
        limit.count(len(header["cells"]) * rows.height)
        yield _grid(source, header, rows, body.filter(~is_own)["line"].to_list())


def _cells() -> pl.Expr:
    inner = RAW.str.replace_all(r"\|", _BAR, literal=True).str.strip_chars().str.strip_prefix("|").str.strip_suffix("|")
    cell = pl.element().str.strip_chars().str.replace(r"^\*\*(.+)\*\*$", "$1")
    code = cell.str.extract(r"^`([^`]+)`$")
    text = pl.coalesce(code, cell.str.replace_all(r"\\([[:punct:]])", "$1")).str.replace_all(_BAR, "|", literal=True)
    return inner.str.split("|").list.eval(text).alias("cells")


def _grid(source: Source, header: dict[str, Any], body: pl.DataFrame, messages: list[int]) -> Grid:
    names, raw, line = header["cells"], header["raw"], header["line"]
    count = pl.col("cells").list.len()
    has_edge, ends_in_bar = raw.rstrip().endswith("|"), RAW.str.contains(r"\|\s*$")
    # With no edge, a bar at the end stands before an empty cell.
    is_short = count + (ends_in_bar & (not has_edge)) < len(names)
    damage = (
        pl.when(is_short)
        .then(pl.format(f"the row is cut off: it has {{}} of {len(names)} cells", count))
        .when(count > len(names))
        .then(pl.lit(f"the row has more cells than the header's {len(names)}. Write a bar in a cell as \\|."))
        .when(~ends_in_bar & has_edge)
        .then(pl.lit("the row is cut off: it does not end in |, as the header does"))
    )
    cells = (pl.col("cells").list.get(at, null_on_oob=True).alias(str(at)) for at in range(len(names)))
    rows = body.select("line", "raw", *cells, damage=damage)
    return Grid([names[0] or index_name(source, rows["0"]), *names[1:]], rows, line, messages)
