"""Numbers as locales write them."""

from collections.abc import Collection, Mapping
from typing import Literal

import polars as pl

from warphouse.parsing.marks import COMMA, POINT, SPACES, DecimalMarks, Follow
from warphouse.parsing.source import Source
from warphouse.parsing.tables import trimmed

MISSING = ["na", "n/a", "#n/a", "nan", "-nan", "none", "null", "-", "–", "—"]


def _parsed(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    """Null where a cell is not a finite number in this convention."""
    values = cells.cast(pl.Float64, strict=False)
    if decimal_comma or values.null_count() > cells.null_count():
        digits = cells.str.replace_all("." if decimal_comma else ",", "", literal=True)
        if decimal_comma:
            digits = digits.str.replace(",", ".", literal=True)
        values, valid = digits.cast(pl.Float64, strict=False), cells.str.contains(COMMA if decimal_comma else POINT)
        if (valid & values.is_null()).any():
            digits = digits.str.replace_all(f"[{SPACES}]", "").str.replace("−", "-", literal=True)
            values = digits.cast(pl.Float64, strict=False)
        values = _null_unless(valid, values)
    return _null_unless(values.is_finite(), values)


def _null_unless(kept: pl.Series, values: pl.Series) -> pl.Series:
    return values if kept.all() else values.set(~kept.fill_null(True), None)


def _parsed_anyhow(cells: pl.Series) -> pl.Series:
    """Each cell in a convention that can read it. One that both can is taken as whole, which no reader refuses."""
    as_point, as_comma = pl.lit(_parsed(cells, False)), pl.lit(_parsed(cells, True))
    chosen = pl.when(as_comma.abs() > as_point.abs()).then(as_comma).otherwise(pl.coalesce(as_point, as_comma))
    return pl.select(chosen.alias(cells.name)).to_series()


class Numbers:
    """Parses the numeric cells of one file. `DecimalMarks` says how it chooses between point and comma."""

    def __init__(self, source: Source, *, unsettled: Literal["refuse", "notice"] = "refuse") -> None:
        self.source, self._marks = source, DecimalMarks(source, unsettled)

    def lenient(self, rows: pl.DataFrame, columns: Mapping[str, str], separator: str = ",") -> pl.DataFrame:
        """`rows` with these trimmed text columns as numbers, null for words. The mapping gives names for messages."""
        still_open = self._marks.still_open(columns.values())
        cells = [
            rows.select("line", name=pl.lit(name), cell=column)
            for column, name in columns.items()
            if name in still_open and rows[column].str.contains("[.,]").any()
        ]
        if cells:
            self._marks.settle(pl.concat(cells), separator, "all")
        return rows.with_columns(
            self._values(rows, column, self._marks.has_comma(name)) for column, name in columns.items()
        )

    def strict(self, rows: pl.DataFrame, columns: Mapping[str, str], separator: str = ",") -> pl.DataFrame:
        """As `lenient`, but cells need no trimming, and a word that does not mean "missing" is refused."""
        rows = _tidied(rows, columns)
        parsed = self.lenient(rows, columns, separator)
        for column, name in columns.items():
            self._refuse_words(rows, parsed[column], pl.lit(name))
        return parsed

    def lenient_stacked(self, rows: pl.DataFrame, separator: str = ",", follow: Follow = "all") -> pl.DataFrame:
        """As `lenient`, for many columns stacked in `value`, with each cell's column named in `metric`."""
        names, metric = rows["metric"].unique().to_list(), pl.col("metric")
        if still_open := self._marks.still_open(names):
            cells = rows.filter(metric.is_in(still_open)).select("line", name=metric.cast(pl.String), cell="value")
            self._marks.settle(cells, separator, follow)
        with_comma = list(filter(self._marks.has_comma, names))
        if len(with_comma) in (0, len(names)):
            return rows.with_columns(self._values(rows, "value", bool(with_comma)))
        has_comma = metric.is_in(with_comma)
        commas = self._values(rows.with_columns(pl.when(has_comma).then("value")), "value", True)
        points = self._values(rows.with_columns(pl.when(~has_comma).then("value")), "value", False)
        return rows.with_columns(value=pl.coalesce(commas, points))

    def strict_stacked(self, rows: pl.DataFrame, separator: str) -> pl.DataFrame:
        """As `strict`, for the rows that `lenient_stacked` takes."""
        rows = _tidied(rows, ["value"])
        parsed = self.lenient_stacked(rows, separator)
        self._refuse_words(rows, parsed["value"], pl.col("metric"))
        return parsed

    def _values(self, rows: pl.DataFrame, column: str, decimal_comma: bool) -> pl.Series:
        if self.source.survey.collecting and self.source.options.decimal_comma is None:
            return _parsed_anyhow(rows[column])
        values = _parsed(rows[column], decimal_comma)
        if values.null_count() > rows[column].null_count():
            self._refuse_other_convention(rows.filter(values.is_null()), column, decimal_comma)
        return values

    def _refuse_words(self, rows: pl.DataFrame, values: pl.Series, name: pl.Expr) -> None:
        if values.null_count() > rows[values.name].null_count():
            cell = pl.col(values.name)
            self.source.refuse(
                rows.filter(values.is_null()),
                ~cell.str.to_lowercase().is_in(MISSING),
                pl.format("'{}' in the column '{}' is not a number", cell, name),
            )

    def _refuse_other_convention(self, unread: pl.DataFrame, column: str, decimal_comma: bool) -> None:
        ours, theirs = ("comma", "point") if decimal_comma else ("point", "comma")
        self.source.refuse(
            unread,
            pl.col(column).str.contains(POINT if ours == "comma" else COMMA) & pl.col(column).str.contains("[.,]"),
            pl.format(
                f"'{{}}' has a decimal {theirs}, but the numbers are being read with a decimal {ours}. "
                f"Correct the cell, or pass --decimal-{theirs} if all are written so.",
                pl.col(column),
            ),
        )


def _tidied(rows: pl.DataFrame, columns: Collection[str]) -> pl.DataFrame:
    untidy = [name for name in columns if rows[name].cast(pl.Float64, strict=False).count() < rows[name].count()]
    return rows.with_columns(trimmed(pl.col(name)).alias(name) for name in untidy)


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


def without_fractions(rows: pl.DataFrame, columns: Collection[str]) -> pl.DataFrame:
    """`rows` without the decimals in these text columns. Three digits after a short number stay, as they may be thousands."""
    marked = [name for name in columns if rows[name].cast(pl.Int64, strict=False).count() < rows[name].count()]
    fraction = r"^\s*(?:(\d{4,})[.,]\d+|(\d+)[.,](?:\d{1,2}|\d{4,}))\s*$"
    return rows.with_columns(pl.col(marked).str.replace(fraction, "${1}${2}"))


def exact_integers(source: Source, rows: pl.DataFrame, columns: Mapping[str, str]) -> pl.DataFrame:
    """`rows` with these text columns as integers, never by way of a float: timestamps pass 2⁵³."""
    for column, name in columns.items():
        values = rows[column].cast(pl.Int64, strict=False)
        if values.null_count() > rows[column].null_count():
            cell = trimmed(pl.col(column))
            digits = cell.str.replace(r"[.,]0{1,2}$", "")
            grouped = digits.str.contains(rf"^[-+]?([0-9]+|[0-9]{{1,3}}([.,{SPACES}][0-9]{{3}})+)$")
            in_full = pl.when(grouped).then(digits.str.replace_all(f"[.,{SPACES}]", "").cast(pl.Int64, strict=False))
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
