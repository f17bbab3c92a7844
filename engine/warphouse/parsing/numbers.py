"""Numbers as locales write them, and settling which convention a file follows."""

from collections.abc import Collection, Mapping
from typing import Literal

import polars as pl

from warphouse.errors import listed
from warphouse.parsing.source import Source
from warphouse.parsing.tables import trimmed

MISSING = ["na", "n/a", "#n/a", "nan", "-nan", "none", "null", "-", "–", "—"]
_SPACES = " \u00a0\u202f\u2009'’"


def _grammar(decimal: str, group: str) -> str:
    # Groups of two are Indian lakhs and crores.
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{_SPACES}][0-9]{{2,3}})*[{group}{_SPACES}][0-9]{{3}})"
    return rf"^[-+−]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


_POINT, _COMMA = _grammar(".", ","), _grammar(",", ".")


def _parsed(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    """Null where a cell is not a finite number in this convention."""
    values = cells.cast(pl.Float64, strict=False)
    if decimal_comma or values.null_count() > cells.null_count():
        digits = cells.str.replace_all("." if decimal_comma else ",", "", literal=True)
        if decimal_comma:
            digits = digits.str.replace(",", ".", literal=True)
        values, valid = digits.cast(pl.Float64, strict=False), cells.str.contains(_COMMA if decimal_comma else _POINT)
        if (valid & values.is_null()).any():
            digits = digits.str.replace_all(f"[{_SPACES}]", "").str.replace("−", "-", literal=True)
            values = digits.cast(pl.Float64, strict=False)
        values = _null_unless(valid, values)
    return _null_unless(values.is_finite(), values)


def _null_unless(kept: pl.Series, values: pl.Series) -> pl.Series:
    return values if kept.all() else values.set(~kept.fill_null(True), None)


def _evidence(cells: pl.Series) -> bool | None:
    """Whether the cells that only one convention can read mostly have a decimal comma."""
    if not cells.str.contains(",", literal=True).any() and _shown(cells.head(100)) is False:
        return False
    return _shown(cells)


def _shown(cells: pl.Series) -> bool | None:
    marked = cells.filter(cells.str.contains("[.,]"))
    point, comma = marked.str.contains(_POINT), marked.str.contains(_COMMA)
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    return commas > points if points or commas else None


class Numbers:
    """Parses the numeric cells of one file. The first block that has a column settles its convention.

    A column's own cells decide, or else those of the whole file. Where no cell decides, `1,234` is refused, or with
    `unsettled="notice"` is read as 1234.
    """

    def __init__(self, source: Source, *, unsettled: Literal["refuse", "notice"] = "refuse") -> None:
        self.source, self._unsettled = source, unsettled
        self._decimal_comma: dict[str, bool] = {}

    def lenient(self, rows: pl.DataFrame, columns: Mapping[str, str], separator: str = ",") -> pl.DataFrame:
        """`rows` with these trimmed text columns as numbers, null for words. The mapping gives names for messages."""
        self._settle(rows, columns, separator)
        numbers = [_parsed(rows[column], self._decimal_comma[name]).alias(column) for column, name in columns.items()]
        for values, name in zip(numbers, columns.values(), strict=True):
            if values.null_count() > rows[values.name].null_count():
                self._refuse_other_convention(rows.filter(values.is_null()), values.name, name)
        return rows.with_columns(numbers)

    def strict(self, rows: pl.DataFrame, columns: Mapping[str, str], separator: str = ",") -> pl.DataFrame:
        """As `lenient`, but cells need no trimming, and a word that does not mean "missing" is refused."""
        untidy = [name for name in columns if rows[name].cast(pl.Float64, strict=False).count() < rows[name].count()]
        rows = rows.with_columns(trimmed(pl.col(name)).alias(name) for name in untidy)
        parsed = self.lenient(rows, columns, separator)
        for column, name in columns.items():
            if parsed[column].null_count() > rows[column].null_count():
                cell = pl.col(column)
                self.source.refuse(
                    rows.filter(parsed[column].is_null()),
                    ~cell.str.to_lowercase().is_in(MISSING),
                    pl.format("'{}' in the column '{}' is not a number", cell, pl.lit(name)),
                )
        return parsed

    def numeric(self, rows: pl.DataFrame, columns: Mapping[str, str]) -> dict[str, str]:
        """Those of these optional columns that do not consist of words."""
        words = [
            at
            for at in columns
            if rows[at].count() and not rows[at].str.contains(r"(?i)^\s*(-?[\d.]|-?nan|-?inf)").any()
        ]
        if words:
            self.source.notice(f"columns with no numbers were passed over: {listed(columns[at] for at in words)}")
        return {at: name for at, name in columns.items() if at not in words}

    def by_group(self, rows: pl.DataFrame, column: str, group: str, *, follow_file: bool) -> pl.DataFrame:
        """As `lenient`, where each group of rows has its own convention. One that shows none may follow the file."""
        point, comma = (pl.col(column).str.contains(grammar) for grammar in (_POINT, _COMMA))
        lead = ((comma & ~point).cast(pl.Int64) - (point & ~comma).cast(pl.Int64)).sum()
        own = lead.over(group)
        shown = (pl.when(own != 0).then(own).otherwise(lead) if follow_file else own).sign()
        parts = rows.with_columns(_shown=shown).with_row_index("_row").partition_by("_shown", as_dict=True)
        if self.source.options.decimal_comma is None:
            self._decimal_comma |= {"1": True, "-1": False}
        parsed = [self.lenient(part, {column: str(sign)}) for (sign,), part in parts.items()]
        return pl.concat(parsed).sort("_row").drop("_row", "_shown")

    def _settle(self, rows: pl.DataFrame, columns: Mapping[str, str], separator: str) -> None:
        new = {column: name for column, name in columns.items() if name not in self._decimal_comma}
        if (chosen := self.source.options.decimal_comma) is not None:
            self._decimal_comma.update(dict.fromkeys(new.values(), chosen))
            return
        evidence = {column: _evidence(rows[column]) for column in new}
        seen = {found for found in evidence.values() if found is not None}
        of_file = seen.pop() if len(seen) == 1 else None
        for column, name in new.items():
            found = of_file if evidence[column] is None else evidence[column]
            if found is None:
                self._report_doubt(rows, column, separator)
            self._decimal_comma[name] = bool(found)

    def _report_doubt(self, rows: pl.DataFrame, column: str, separator: str) -> None:
        # Only a semicolon gives cause to doubt a point in a table that a person saved.
        marks = "[.,]" if self._unsettled == "notice" or separator == ";" else ","
        doubtful = rows.filter(pl.col(column).str.contains(marks)).filter(pl.col(column).str.contains(_POINT))
        if doubtful.is_empty():
            return
        line, cell = doubtful.select("line", column).row(0)
        if self._unsettled == "refuse" and "," in cell:
            raise self.source.error(
                f"'{cell}' has either a decimal comma or a thousands separator, and no other cell tells which. "
                "Pass --decimal-comma or --decimal-point.",
                line,
            )
        self.source.notice(
            f"no cell shows the decimal mark, so '{cell}' was read as {cell.replace(',', '')}. "
            "Pass --decimal-comma if the file has decimal commas.",
            line,
        )

    def _refuse_other_convention(self, unread: pl.DataFrame, column: str, name: str) -> None:
        ours, theirs = ("comma", "point") if self._decimal_comma[name] else ("point", "comma")
        self.source.refuse(
            unread,
            pl.col(column).str.contains(_POINT if ours == "comma" else _COMMA) & pl.col(column).str.contains("[.,]"),
            pl.format(
                f"'{{}}' has a decimal {theirs}, but the numbers are being read with a decimal {ours}. "
                f"Correct the cell, or pass --decimal-{theirs} if all are written so.",
                pl.col(column),
            ),
        )


def whole(source: Source, rows: pl.DataFrame, columns: Mapping[str, str]) -> pl.DataFrame:
    """`rows` with these parsed columns as integers."""
    for column, name in columns.items():
        value = pl.col(column)
        wrong = (value != value.floor()) | (value.abs() > 2**62)
        source.refuse(rows, wrong, pl.format("{} in the column '{}' is not a whole number", value, pl.lit(name)))
    return rows.with_columns(pl.col(list(columns)).cast(pl.Int64))


def ungrouped(rows: pl.DataFrame, columns: Collection[str]) -> pl.DataFrame:
    """`rows` without the marks of thousands in these text columns, whose tool writes only whole numbers."""
    marked = [name for name in columns if rows[name].cast(pl.Int64, strict=False).count() < rows[name].count()]
    return rows.with_columns(
        pl.when(pl.col(name).str.contains(r"^\s*[1-9]\d{0,2}([.,]\d{3})+\s*$"))
        .then(pl.col(name).str.replace_all("[.,]", ""))
        .otherwise(name)
        for name in marked
    )


def exact_integers(source: Source, rows: pl.DataFrame, columns: Mapping[str, str]) -> pl.DataFrame:
    """`rows` with these text columns as integers, never by way of a float: timestamps pass 2⁵³."""
    for column, name in columns.items():
        values = rows[column].cast(pl.Int64, strict=False)
        if values.null_count() > rows[column].null_count():
            cell = trimmed(pl.col(column))
            digits = cell.str.replace(r"[.,]0{1,2}$", "")
            grouped = digits.str.contains(rf"^[-+]?([0-9]+|[0-9]{{1,3}}([.,{_SPACES}][0-9]{{3}})+)$")
            in_full = pl.when(grouped).then(digits.str.replace_all(f"[.,{_SPACES}]", "").cast(pl.Int64, strict=False))
            # A spreadsheet's exponent is exact only if it kept every digit.
            written = cell.str.extract_groups(r"^\d[.,](\d{0,14})[eE]\+?(\d\d?)$").struct
            is_exact = written[0].str.len_chars() >= written[1].cast(pl.Int64, strict=False)
            spelled = cell.str.replace(",", ".").cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
            parsed = pl.coalesce(in_full, pl.when(is_exact).then(spelled))
            wrong = parsed.is_null() & ~cell.str.to_lowercase().is_in(MISSING)
            source.refuse(rows, wrong, pl.format("'{}' in the column '{}' is not a whole number", cell, pl.lit(name)))
            values = rows.select(parsed.alias(column)).to_series()
        rows = rows.with_columns(values)
    return rows


def booleans(source: Source, rows: pl.DataFrame, columns: Mapping[str, str]) -> pl.DataFrame:
    """`rows` with these trimmed text columns as booleans."""
    spellings = {
        **dict.fromkeys(("true", "1", "1.0", "1,0", "yes", "wahr", "vrai"), True),
        **dict.fromkeys(("false", "0", "0.0", "0,0", "no", "falsch", "faux"), False),
    }
    for column, name in columns.items():
        cell = pl.col(column).str.to_lowercase()
        cause = pl.format("'{}' in the column '{}' is neither true nor false", pl.col(column), pl.lit(name))
        source.refuse(rows, ~cell.is_in([*spellings, *MISSING]), cause)
        rows = rows.with_columns(cell.replace_strict(spellings, default=None, return_dtype=pl.Boolean))
    return rows
