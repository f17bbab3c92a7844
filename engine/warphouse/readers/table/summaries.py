"""Rows that stand for several samples: their value is a mean, beside a deviation and a count."""

from collections.abc import Callable, Sequence

import polars as pl

from warphouse.errors import listed
from warphouse.options import Deviation, Metric
from warphouse.parsing.headers import key, split_unit
from warphouse.parsing.numbers import whole
from warphouse.parsing.source import Source
from warphouse.parsing.tables import Table
from warphouse.readers.table.forms import Layout
from warphouse.units import base_unit

_DEVIATIONS = ("stddev", "std", "stdev")
# Beside `count`, `n` is likelier to be a size.
_COUNTS = ("count", "n")


class Summaries:
    """The columns that the options name, or else those that a long table has."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self._source = source
        self._deviations = [Deviation.parse(text) for text in source.options.stddevs]
        self._count = source.options.count
        if layout.is_long:
            self._find(layout)
        if self._deviations and not self._count:
            raise source.error("--stddev needs --count: the column that holds the number of samples, or that number.")
        if self._count and not self._deviations:
            raise source.error("--count needs --stddev: the column that holds the standard deviation.")

    def _find(self, layout: Layout) -> None:
        header, keys = layout.header.without_units(), set(map(key, layout.keys))
        deviation, count = (
            next((name for name in names if header.has(name) and name not in keys), None)
            for names in (_DEVIATIONS, _COUNTS)
        )
        if deviation and not self._deviations and (count or self._count):
            self._deviations = [Deviation(None, deviation)]
        elif deviation and not self._deviations:
            self._source.notice(f"'{deviation}' cannot be used without the number of samples, as a column n or --count")
        if self._deviations and count and not self._count:
            self._count = count
            self._source.notice(f"each value is taken as the mean of as many samples as the column '{count}' says")

    def __bool__(self) -> bool:
        return bool(self._deviations)

    @property
    def columns(self) -> list[str]:
        count = [self._count] if self._count and not self._count.isdecimal() else []
        return [*(each.column for each in self._deviations), *count]

    def numbers(
        self, table: Table, metrics: Sequence[Metric], parse: Callable[[pl.DataFrame, Table], pl.DataFrame]
    ) -> pl.DataFrame:
        """`stddev` and `n` for every row of the first metric, then of the next. They are null for a single sample."""
        named = self._by_metric(metrics)
        count = self._count or ""
        counts = pl.repeat(float(count), table.frame.height, eager=True) if count.isdecimal() else None
        if counts is None:
            counts = parse(table.select(metric=pl.lit(count), value=table.cell(count)), table)["value"]
        parts = []
        for metric in metrics:
            rows = table.select(stddev=pl.lit(None, pl.Float64), n=pl.lit(None, pl.Int64))
            if column := named.get(key(metric.name)):
                self._check_unit(table, metric, column)
                deviations = parse(table.select(metric=pl.lit(column), value=table.cell(column)), table)["value"]
                rows = whole(self._source, rows.with_columns(stddev=deviations, n=counts), {"n": count})
                self._source.refuse(rows, pl.col("stddev") < 0, f"the deviation in '{column}' is negative")
            parts.append(rows.drop("line"))
        return pl.concat(parts)

    def check(self, rows: pl.DataFrame) -> None:
        """For the rows that have a value."""
        is_uncounted = pl.col("n").is_null() & pl.col("stddev").is_not_null()
        self._source.refuse(rows, is_uncounted, f"the row has a deviation, but '{self._count}' is empty")
        self._source.refuse(rows, pl.col("n") < 1, pl.format("the row has a value, but a count of {}", "n"))

    def _by_metric(self, metrics: Sequence[Metric]) -> dict[str, str]:
        names, named = [metric.name for metric in metrics], {}
        for deviation in self._deviations:
            if deviation.metric is None and len(names) != 1:
                example = f"{names[0] if names else 'METRIC'}={deviation.column}"
                raise self._source.error(f"say which metric '{deviation.column}' belongs to, as in --stddev {example}")
            metric = key(deviation.metric or names[0])
            if metric not in map(key, names):
                raise self._source.error(f"--stddev names '{deviation.metric}', but the metrics are {listed(names)}")
            if metric in named:
                raise self._source.error(f"--stddev gives '{deviation.metric or names[0]}' two columns")
            named[metric] = deviation.column
        return named

    def _check_unit(self, table: Table, metric: Metric, column: str) -> None:
        own, of_metric = (table.header.unit(name) or split_unit(name)[1] for name in (column, metric.name))
        if own and base_unit(own) != base_unit(metric.unit or of_metric):
            cause = f"'{column}' is in {own}, but a deviation must be in the unit of '{metric.name}'"
            raise self._source.error(cause, table.header_line)
