"""Logs of `nvidia-smi dmon`, aligned or as CSV, with any groups of columns."""

import re
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from warphouse.parsing.headers import SEPARATORS
from warphouse.parsing.logs import CTRL_C, Log
from warphouse.parsing.numbers import Numbers, whole
from warphouse.parsing.source import Source
from warphouse.parsing.tables import RAW, trimmed
from warphouse.parsing.times import Times
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.dates import date_by_earliest
from warphouse.readers.rows.telemetry import Readings

# Each column's metric and unit. One that --query-gpu has too takes its name there. What dmon calls MB is MiB.
_COLUMNS = {
    "pwr": ("power.draw", "W"),
    "temp": ("temperature.gpu", "°C"),
    "gtemp": ("temperature.gpu", "°C"),
    "mtemp": ("temperature.memory", "°C"),
    "sm": ("utilization.gpu", "%"),
    "mem": ("utilization.memory", "%"),
    "enc": ("utilization.encoder", "%"),
    "dec": ("utilization.decoder", "%"),
    "jpg": ("utilization.jpeg", "%"),
    "ofa": ("utilization.ofa", "%"),
    "mclk": ("clocks.current.memory", "MHz"),
    "pclk": ("clocks.current.sm", "MHz"),
    "fb": ("memory.used", "MiB"),
    "pviol": ("pviol", "%"),
    **{name: (name, "MiB") for name in ("bar1", "ccpm")},
    **{name: (name, "") for name in ("tviol", "sbecc", "dbecc", "pci")},
    **{name: (name, "MB/s") for name in ("rxpci", "txpci")},
}
_GAP = r'[\s",;|]+'
_KNOWN = rf"{_GAP}(?:{'|'.join(_COLUMNS)})\b"
_UP_TO_GPU = rf"(?:(?:date|time){_GAP})*gpu"
# A header may follow a row that was cut off, on its line. Without its #, it takes two columns to be sure of one.
_HEADER = rf'(?i)(#[\s"]*{_UP_TO_GPU}{_KNOWN}.*|^[\s"]*{_UP_TO_GPU}{_KNOWN}{_KNOWN}.*)'
_PMON_HEADER = rf"(?i)^#\s*{_UP_TO_GPU}{_GAP}pid{_GAP}type\b"
_UNITS = rf'(?i)^[#\s"]*(?:(?:yyyymmdd|hh:mm:ss){_GAP})*idx\b'
_ROW = rf'^\s*"?\d[-\d:./]*{_GAP}[-\d]'
# Times without a date are counted from this day.
_FIRST_DAY = "1970-01-01"
# A clock that is put right steps back by less.
_CLOCK_SLACK = timedelta(minutes=1)


@dataclass(frozen=True)
class _Layout:
    """A header's lower-case names, and its separator: None where spaces align the columns."""

    names: list[str]
    separator: str | None

    @classmethod
    def of(cls, header: str) -> "_Layout":
        separator = next((mark for mark in SEPARATORS if mark in header.strip()), None)
        return cls(_words(header.lower()), separator)

    def cells(self) -> pl.Expr:
        text = RAW.str.strip_suffix(CTRL_C)
        if not self.separator:
            return text.str.extract_all(r"\S+")
        return text.str.split(self.separator).list.eval(pl.element().str.strip_chars(' "'))


def _words(line: str) -> list[str]:
    return re.findall(r'[^\s#",;|]+', line)


class _Monitor:
    def __init__(self, source: Source) -> None:
        self.source, self.log, self.readings = source, Log(source), Readings(source)
        self._numbers, self._times = Numbers(source), Times(source)
        # What earlier blocks showed: the header in force, the units under it, the last row and the last time.
        self._header: str | None = None
        self._units: dict[str, str] = {}
        self._last_row = ""
        self._last_time = pl.Series(dtype=pl.Datetime("us"))

    def read(self, lines: pl.DataFrame) -> Batches:
        lines = lines.with_columns(RAW.str.strip_prefix(CTRL_C), own=RAW.str.extract(_HEADER), whole=RAW)
        lines = lines.with_columns(header=pl.col("own").forward_fill().fill_null(pl.lit(self._header, pl.String)))
        self._header = lines["header"][-1]
        starts_as_row = RAW.str.contains(r'^\s*"?\d')
        for line in lines.filter(pl.col("own").is_not_null(), starts_as_row)["line"].head(1):
            self.log.notice_cut(line)
        for line in lines.filter(pl.col("header").is_null(), RAW.str.contains(_ROW))["line"].head(1):
            self.source.notice("rows above the first header were passed over. Put their header above them.", line)
        lines = lines.filter(pl.col("header").is_not_null(), pl.col("own").is_null())
        for header, units in lines.filter(RAW.str.contains(_UNITS)).select("header", "raw").unique().rows():
            if len(_words(header)) == len(_words(units)):
                self._units |= dict(zip(_words(header.lower()), _words(units), strict=True))
        is_blank = ~pl.col("whole").str.contains(r'[^\s",;|]')
        lines = lines.filter(~(is_blank | RAW.str.contains(_UNITS) | RAW.str.contains(r'^\s*"?#')))
        for part in lines.with_columns(part=pl.col("header").rle_id()).partition_by("part"):
            layout = _Layout.of(part["header"][0])
            if (rows := self._rows(part, layout)).height:
                yield from self._readings(rows, layout)

    def _rows(self, lines: pl.DataFrame, layout: _Layout) -> pl.DataFrame:
        """The whole rows, with a text column for each of the layout's positions."""
        width, count = len(layout.names), pl.col("cells").list.len()
        lines = self.log.without(
            lines.with_columns(cells=layout.cells()),
            cut=self.log.ends_early() & RAW.str.contains(r'^\s*"?\d') & ((count < width) | self._ends_in_a_cell()),
            message=~RAW.str.contains(_ROW),
        )
        self.source.text.refuse_undecodable(lines)
        is_long = pl.col("cells").list.slice(width).list.join("") != ""
        cause = pl.format(f"the header has {width} cells, but this row has {{}}", count)
        self.source.refuse(lines, (count < width) | is_long, cause)
        self.source.rows += lines.height
        self._last_row = lines["raw"][-1] if lines.height else self._last_row
        return lines.select("line", *(trimmed(pl.col("cells").list.get(at)).alias(str(at)) for at in range(width)))

    def _ends_in_a_cell(self) -> pl.Expr:
        """Whether the last cell, with the spaces that align it, is shorter than that of the row above."""

        def last_cell(row: pl.Expr) -> pl.Expr:
            return row.str.extract(r"(\s*[^\s,;|]*)\s*$").str.len_chars()

        above = pl.when(RAW.str.contains(_ROW)).then(RAW).shift().forward_fill().fill_null(self._last_row)
        return last_cell(RAW.str.strip_suffix(CTRL_C)) < last_cell(above)

    def _readings(self, rows: pl.DataFrame, layout: _Layout) -> Batches:
        columns = {name: str(layout.names.index(name)) for name in layout.names}
        date, time, gpu = columns.pop("date", None), columns.pop("time", None), columns.pop("gpu")
        sampled_at = self._sampled_at(rows, date, time)
        numeric = {gpu: "gpu"} | {column: name for name, column in columns.items()}
        rows = whole(self.source, self._numbers.strict(rows, numeric, layout.separator or ","), {gpu: "gpu"})
        self.source.refuse(rows, pl.col(gpu).is_null(), "the row does not say which GPU it is of")
        rows = rows.with_columns(gpu=pl.col(gpu).cast(pl.String), sampled_at=sampled_at)
        for name, column in columns.items():
            metric, unit = _COLUMNS.get(name) or (name, self._units.get(name, "").removeprefix("GPM:"))
            own = rows.select("line", "gpu", "sampled_at", metric=pl.lit(metric), value=column).drop_nulls("value")
            self.readings.count_missing(metric, rows.height - own.height)
            yield "_telemetry", self.readings.in_base_unit(own, metric, unit).drop("line")

    def _sampled_at(self, rows: pl.DataFrame, date: str | None, time: str | None) -> pl.Series:
        if not time:
            self.source.notice("the log has no time column, so it gives no energy. Run dmon with -o DT.")
        written = pl.concat_str(
            pl.col(date) if date else pl.lit(_FIRST_DAY), pl.col(time) if time else pl.lit("00:00"), separator=" "
        )
        name = " and ".join(name for name, column in (("Date", date), ("Time", time)) if column)
        times = self._times.parse(rows.select("line", at=written), "at", name)["at"]
        if date:
            date_by_earliest(self.source, times)
        if not time:
            return times.clear(rows.height)
        return times if date else self._over_midnight(times)

    def _over_midnight(self, times: pl.Series) -> pl.Series:
        """Where the clock steps back, another day has begun."""
        self.source.notice(f"the log has no dates, so its first day is stored as {_FIRST_DAY}. -o DT gives both.")
        # The last time of the block before steps back by as many days as have passed.
        back = -pl.col("at").diff() - _CLOCK_SLACK
        days = (back.dt.total_seconds(fractional=True) / 86_400).ceil().clip(0).fill_null(0).cum_sum()
        both = pl.concat([self._last_time, times]).to_frame("at")
        times = both.select(pl.col("at") + pl.duration(days=days.cast(pl.Int64))).to_series().tail(len(times))
        self._last_time = times.drop_nulls().tail(1)
        return times


def _read(source: Source) -> Batches:
    monitor = _Monitor(source)
    for block in source.text.blocks():
        yield from monitor.read(block.lines)
    monitor.log.finish()
    monitor.readings.finish()


def _recognises(source: Source) -> bool:
    if source.options.keys:
        return False
    if source.text.head_has(_HEADER):
        return True
    if source.text.head_has(_PMON_HEADER):
        raise source.look_alike("this is nvidia-smi pmon's log of processes, not of GPUs. Use nvidia-smi dmon -o DT.")
    return False


NVIDIA_DMON = Reader("nvidia-dmon", "telemetry", _recognises, _read)
