"""Dates and times as tools and spreadsheets write them. All come out in UTC, or as written where they have no zone."""

import polars as pl

from warphouse.parsing.source import Source

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = (
    r"(?:(?:t|,? +)(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))? *(?<half>am|pm)?"
    r" *(?:z|utc|gmt)?(?:(?<sign>[-+])(?<zone_hours>\d\d):?(?<zone_minutes>\d\d)?)?)?$"
)
_DATE = r"^(?<first>\d{1,4}|[a-z]{3,9})(?<mark>[-/. ]) ?(?<middle>\d{1,2}|[a-z]{3,9})[-/., ] ?(?<last>\d{1,4})"


class Times:
    """Parses the dates of one file. Some cell, anywhere in it, must tell the day from the month."""

    def __init__(self, source: Source) -> None:
        self._source = source
        collecting = source.survey.collecting
        self._orders = collecting.date_orders if collecting else set()
        # The first date that depends on the order, with its line.
        self._first_open: tuple[str, int] | None = None

    def parse(self, rows: pl.DataFrame, column: str, name: str) -> pl.DataFrame:
        """`rows` with a trimmed text column as timestamps."""
        distinct = rows.select("line", written=column).drop_nulls().unique("written", keep="first", maintain_order=True)
        written = pl.col("written")
        text = written.str.to_lowercase().str.replace(r"^(\d{4})(\d\d)(\d\d)($|t| )", "$1-$2-$3$4")
        parts = distinct.with_columns(parts=text.str.extract_groups(_DATE + _CLOCK)).unnest("parts")
        parts = parts.with_columns(
            *(_number(part).alias(f"{part}_number") for part in ("first", "middle", "last")),
            year_first=pl.col("first").str.contains(r"^\d{4}$"),
        )
        first, middle, last = (pl.col(f"{part}_number") for part in ("first", "middle", "last"))
        year_first = pl.col("year_first")
        day_first = self._day_first(parts)
        year = pl.when(year_first).then(first).when(last < 100).then(last + 2000).otherwise(last)
        month = pl.when(year_first | day_first).then(middle).otherwise(first)
        day = pl.when(year_first).then(last).when(day_first).then(first).otherwise(middle)
        date = pl.format("{}-{}-{}", year, month, day).str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
        epoch = pl.when(written.str.contains(r"^\d{9,10}(\.\d+)?$")).then(written.cast(pl.Float64, strict=False))
        value = pl.coalesce(date + _time_of_day(), (epoch * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us")))
        parts = parts.with_columns(value=value)
        cause = pl.format("'{}' in the column '{}' is not a date. Write it as 2026-01-31 14:30.", written, pl.lit(name))
        self._source.refuse(parts, pl.col("value").is_null(), cause)
        parsed = pl.col(column).replace_strict(
            parts["written"], parts["value"], default=None, return_dtype=pl.Datetime("us")
        )
        return rows.with_columns(parsed)

    def _day_first(self, parts: pl.DataFrame) -> pl.Expr:
        first, middle = pl.col("first_number"), pl.col("middle_number")
        month_named_first, month_named_second = (pl.col(part).str.contains("[a-z]") for part in ("first", "middle"))
        dotted = pl.col("mark") == "."
        tells_order = pl.col("year_first") | month_named_first | month_named_second | dotted
        open_order = parts.filter(~tells_order, first != middle)
        shown = open_order.select(day=(first > 12).any(), month=(middle > 12).any()).row(0, named=True)
        self._orders.update(order for order, is_shown in shown.items() if is_shown)
        if self._source.survey.collecting:
            days_lead = first > 12  # Any valid date will do.
        else:
            days_lead = pl.lit(open_order.height > 0 and self._settled_order(open_order) == "day")
        return ~month_named_first & (month_named_second | dotted | days_lead)

    def _settled_order(self, open_order: pl.DataFrame) -> str:
        written, line = self._first_open = self._first_open or open_order.select("written", "line").row(0)
        orders = self._orders or self._source.survey.findings.date_orders
        if len(orders) != 1:
            cause = f"in '{written}' the day cannot be told from the month. Write dates as 2026-01-31."
            raise self._source.error(cause, line)
        return next(iter(orders))


def _number(part: str) -> pl.Expr:
    months = {month: number for number, month in enumerate(_MONTHS, 1)}
    named = pl.col(part).str.head(3).replace_strict(months, default=None, return_dtype=pl.Int64)
    return pl.coalesce(pl.col(part).cast(pl.Int64, strict=False), named)


def _time_of_day() -> pl.Expr:
    """The time since midnight less the zone's offset; null for a time that no clock shows."""
    hour, minute, zone_hours, zone_minutes = (
        pl.col(part).cast(pl.Int64, strict=False).fill_null(0)
        for part in ("hour", "minute", "zone_hours", "zone_minutes")
    )
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    half = pl.col("half")
    hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    offset = (zone_hours * 60 + zone_minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    microseconds = (((hours * 60 + minute - offset) * 60 + second) * 1e6).round().cast(pl.Int64)
    return pl.when((hour < 24) & (minute < 60) & (second < 61)).then(pl.duration(microseconds=microseconds))
