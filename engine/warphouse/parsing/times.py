"""Dates and times as tools and spreadsheets write them. All come out in UTC, or as written where they have no zone."""

import polars as pl

from warphouse.parsing.source import Source

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = (
    r"(?:(?:t|,? +)(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))? *(?<half>am|pm)?"
    r" *(?:z|utc|gmt)?(?:(?<sign>[-+])(?<zone_hours>\d\d):?(?<zone_minutes>\d\d)?)?)?$"
)
_DATE = r"^(?<first>\d{1,4}|[a-z]{3,9})(?<mark>[-/. ]) ?(?<middle>\d{1,2}|[a-z]{3,9})[-/., ] ?(?<last>\d{1,4})"


def timestamps(source: Source, rows: pl.DataFrame, column: str, name: str) -> pl.DataFrame:
    """`rows` with a trimmed text column as timestamps. Day and month must be told apart by some cell."""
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
    day_first = _day_first(source, parts)
    year = pl.when(year_first).then(first).when(last < 100).then(last + 2000).otherwise(last)
    month = pl.when(year_first | day_first).then(middle).otherwise(first)
    day = pl.when(year_first).then(last).when(day_first).then(first).otherwise(middle)
    date = pl.format("{}-{}-{}", year, month, day).str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    epoch = pl.when(written.str.contains(r"^\d{9,10}(\.\d+)?$")).then(written.cast(pl.Float64, strict=False))
    value = pl.coalesce(date + _time_of_day(), (epoch * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us")))
    parts = parts.with_columns(value=value)
    cause = pl.format("'{}' in the column '{}' is not a date. Write it as 2026-01-31 14:30.", written, pl.lit(name))
    source.refuse(parts, pl.col("value").is_null(), cause)
    parsed = pl.col(column).replace_strict(
        parts["written"], parts["value"], default=None, return_dtype=pl.Datetime("us")
    )
    return rows.with_columns(parsed)


def _number(part: str) -> pl.Expr:
    months = {month: number for number, month in enumerate(_MONTHS, 1)}
    named = pl.col(part).str.head(3).replace_strict(months, default=None, return_dtype=pl.Int64)
    return pl.coalesce(pl.col(part).cast(pl.Int64, strict=False), named)


def _day_first(source: Source, parts: pl.DataFrame) -> pl.Expr:
    first, middle = pl.col("first_number"), pl.col("middle_number")
    month_named_first, month_named_second = (pl.col(part).str.contains("[a-z]") for part in ("first", "middle"))
    dotted = pl.col("mark") == "."
    open_order = parts.filter(~(pl.col("year_first") | month_named_first | month_named_second | dotted))
    days_lead, months_lead = open_order.select(days=(first > 12).any(), months=(middle > 12).any()).row(0)
    if days_lead == months_lead:
        cause = pl.format("in '{}' the day cannot be told from the month. Write dates as 2026-01-31.", "written")
        source.refuse(open_order, first != middle, cause)
    return ~month_named_first & (month_named_second | dotted | pl.lit(days_lead))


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
