"""Logs of `nvidia-smi --query-gpu=… --format=csv`, with any columns."""

import re
from dataclasses import replace

import polars as pl

from warphouse.parsing.columns import NumericColumns
from warphouse.parsing.headers import Header, escaped, head_headers
from warphouse.parsing.logs import HAS_NUMBER, Log, may_be_cut
from warphouse.parsing.numbers import MISSING, Numbers
from warphouse.parsing.source import Source
from warphouse.parsing.tables import NO_TEXT, RAW, Table, find_tables, whole_tables
from warphouse.parsing.times import Times
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.dates import date_by_earliest
from warphouse.readers.rows.polls import turns
from warphouse.readers.rows.telemetry import Readings

_USUAL = (
    *("power.draw", "power.draw.instant", "power.draw.average", "power.limit", "temperature.gpu", "temperature.memory"),
    *("utilization.gpu", "utilization.memory", "memory.used", "memory.free", "memory.total", "fan.speed", "pstate"),
    *(f"clocks.{current}{clock}" for current in ("", "current.") for clock in ("sm", "graphics", "memory")),
    *("clocks.gr", "clocks.mem"),
)
_GPU = ("index", "gpu_index", "gpu", "uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id", "serial", "gpu_serial")
_TIME = ("timestamp", "time", "datetime")
_NAME = ("name", "gpu_name")
# A header with none of the usual columns is known by one of these, beside a column of the time or the GPU.
_FIELD = (
    r"(?:(?:module|gpu\.base)\.)?power\.(?:draw|management|\w*limit)|enforced\.power\.limit|clocks_\w+_reasons\w*\."
    r"|clocks\.(?:current|applications|default_applications|max|video)|temperature\.(?:gpu|memory)|ecc\.(?:errors|mode)\."
    r"|utilization\.(?:encoder|decoder|jpeg|ofa)|memory\.reserved|pcie\.link\.|encoder\.stats\.|retired_pages\."
    r"|remapped_rows\.|protected_memory\.|mig\.mode\."
)
_MARKERS = (
    *_USUAL,
    *_GPU,
    *_TIME,
    *_NAME,
    "enforced.power.limit",
    "module.power.draw.instant",
    "module.power.draw.average",
)
# One column needs no separator.
_LONE_HEADER = rf"(?i)^(?:{'|'.join(map(escaped, _USUAL))}|(?:{_FIELD})[\w.]*)(?: \[\S+\])?$"
_TEXT = re.compile(r"name$|version|uuid|serial|^pci\.|inforom|^pstate|mode|reasons\.|compute_cap|_id$|^fabric|^display")
# What nvidia-smi prints a column in, for headers that do not say.
_OWN_UNITS = {
    r"(^|\.)power\.(draw|limit|\w+_limit)": "W",
    r"^memory\.": "MiB",
    r"^clocks\.": "MHz",
    r"^(utilization\.|fan\.speed)": "%",
    r"^temperature\.": "°C",
}
_ABSENT = rf"(?i)^(\[.*\]|{'|'.join(MISSING)}|err!|unknown error|not supported)$"
_CELL = r"^([-+]?[\d.,]*\d) ?(%|°?[A-Za-z]{1,3})?$"


class _Columns:
    """Reads the columns of one log, and remembers from block to block what their cells have shown."""

    def __init__(self, source: Source, readings: Readings) -> None:
        self._numbers, self._numeric, self._readings = Numbers(source), NumericColumns(source, _CELL), readings
        self._units_in_cells: dict[str, str] = {}

    def readings(self, table: Table, polls: pl.DataFrame, position: int) -> pl.DataFrame:
        """One column's cells that are not missing."""
        header, metric = table.header, table.header.names[position].lower()
        rows = polls.with_columns(table.select(text=table.text_at(position))["text"], metric=pl.lit(metric))
        rows = rows.filter(~pl.col("text").str.contains(_ABSENT))
        self._readings.count_missing(metric, polls.height - rows.height)
        parts = rows["text"].str.extract_groups(_CELL).struct.unnest()
        unit = self._unit(metric, header, parts["2"])
        if _TEXT.search(metric) or not (self._numeric.among(rows, {"text": metric}) or unit):
            return rows.with_columns(unit=pl.lit(""))
        rows = rows.with_columns(value=pl.coalesce(parts["1"], "text"), written=parts["2"], text=NO_TEXT)
        cause = pl.format("the column '{}' is in {}, but this cell is in {}", "metric", pl.lit(unit), "written")
        table.source.refuse(rows, (pl.col("written") != unit) & pl.lit(unit != "°C"), cause)
        rows = self._numbers.strict(rows, {"value": metric}, header.separator)
        return self._readings.in_base_unit(rows.drop("written"), metric, unit)

    def _unit(self, metric: str, header: Header, in_cells: pl.Series) -> str:
        for written in in_cells.drop_nulls().head(1):
            self._units_in_cells.setdefault(metric, written)
        own = next((unit for pattern, unit in _OWN_UNITS.items() if re.search(pattern, metric)), "")
        return own if own == "°C" else header.unit(metric) or self._units_in_cells.get(metric, own)


class _Polls:
    def __init__(self, source: Source) -> None:
        self.source, self.log, self.readings = source, Log(source), Readings(source)
        self._columns, self._times = _Columns(source, self.readings), Times(source)
        # Some of the cells that the last column has held, which show how a whole one ends.
        self._endings: set[str] = set()

    def whole_rows(self, found: Table) -> Table:
        table = self._without_joins(found.keep(~RAW.str.starts_with("#"))).without_units()
        header = table.header
        if len(header.names) == 1:
            table = table.keep(~RAW.str.contains(_LONE_HEADER))
        is_full = table.text_at(len(header.names) - 1).is_not_null() & table.text_at(len(header.names)).is_null()
        # A row of names and states alone has no number.
        always_numbered = header.has_any(*_TIME, "index") or len(header.names) == 1
        table = self.log.rows(table, HAS_NUMBER if always_numbered else HAS_NUMBER | is_full)
        return self._without_a_cut_cell(table).whole_rows()

    def _without_joins(self, table: Table) -> Table:
        """A log that is appended to after a cut has its header again, on the line of the row that was cut."""
        header = table.header
        pattern = rf"\s*{escaped(header.separator)}\s*".join(map(escaped, header.names))
        is_join = RAW.str.contains(rf"\S\s*{pattern}\s*$")
        for line in table.frame.filter(is_join)["line"].head(1):
            self.log.notice_cut(line)
        table = table.keep(~is_join)
        is_another = RAW.str.contains(rf"^(?:\d|\^C).*, (?:{'|'.join(map(escaped, _USUAL))})\b")
        self.source.refuse(table.frame, is_another, "another header starts within this line. Put it on its own line.")
        return table

    def _without_a_cut_cell(self, table: Table) -> Table:
        header, last = table.header, len(table.header.names) - 1
        cells = table.select(cell=table.text_at(last), ends_early=self.log.ends_early()).drop_nulls()
        self._endings.update(cells.filter(~pl.col("ends_early"))["cell"].unique(maintain_order=True).tail(200))
        doubtful = cells.filter("ends_early").select("line", "cell").rows()
        if not (cut := [line for line, cell in doubtful if may_be_cut(cell, self._endings)]):
            return table
        self.source.notice("the line ends within its last cell, as after Ctrl-C, so that cell is left out", cut[0])
        is_whole = ~pl.col("line").is_in(cut)
        if last in (header.position(*_GPU, *_NAME), header.position(*_TIME)):
            return table.keep(is_whole)
        return replace(table, frame=table.frame.with_columns(pl.when(is_whole).then(str(last))))

    def read(self, table: Table) -> Batches:
        header = table.header
        gpu = table.text(*_GPU, *_NAME) if header.has_any(*_GPU, *_NAME) else pl.lit("0")
        polls = table.select(gpu=gpu, sampled_at=table.text(*_TIME))
        self.source.refuse(polls, pl.col("gpu").is_null(), "the row does not say which GPU it is of")
        polls = self._times.parse(polls, "sampled_at", "timestamp")
        date_by_earliest(self.source, polls["sampled_at"])
        if not header.has_any(*_GPU):
            polls = self._told_apart(table, polls)
            table = table.keep(pl.col("line").is_in(polls["line"].implode()))
        for position in sorted(set(range(len(header.names))) - {header.position(*_GPU), header.position(*_TIME)}):
            if header.position(header.names[position]) == position:
                yield "_telemetry", self._columns.readings(table, polls, position).drop("line")

    def _told_apart(self, table: Table, polls: pl.DataFrame) -> pl.DataFrame:
        # Rows within the same whole second may as well be of one GPU that is read more often.
        has_fractions = table.frame.select(table.text(*_TIME).str.contains(r":\d\d[.,]\d|^\d+\.\d+$").any()).item()
        turn = pl.col("turn").cast(pl.String)
        label = pl.format("{} #{}", "gpu", turn) if table.header.has_any(*_NAME) else turn
        parts = []
        for own in polls.partition_by("gpu"):
            if has_fractions and (found := turns(self.source, own)) is not None:
                own = own.join(found, on="line").with_columns(gpu=label).drop("turn")
            else:
                self.source.notice(
                    "no column tells GPUs apart, so the log is taken as of one. Query index too if it is not."
                )
            parts.append(own)
        return pl.concat(parts).sort("line")


def _is_header(header: Header) -> bool:
    # Such a start is what is left of a row.
    if any(re.match(r"\d|\^C", name) for name in header.names):
        return False
    return header.without_units().has_any(*_USUAL) or any(re.match(_FIELD, name.lower()) for name in header.names)


def _lone_header(source: Source) -> Header | None:
    first = source.text.head_lines.head(1).str.strip_chars()
    return Header((first[0],)) if first.str.contains(_LONE_HEADER).any() else None


def _read(source: Source) -> Batches:
    polls, unnamed = _Polls(source), []
    for found in find_tables(source, _MARKERS, _is_header, initial=_lone_header(source)):
        if (table := polls.whole_rows(found)).frame.is_empty():
            continue
        if table.header.has_any(*_GPU) or not table.header.has_any(*_TIME):
            yield from polls.read(table)
        else:  # Only all of its times show whether the log is of several GPUs.
            unnamed.append(table)
    for table in whole_tables(unnamed):
        yield from polls.read(table)
    polls.log.finish()
    polls.readings.finish()


def _recognises(source: Source) -> bool:
    if head_headers(source, *_USUAL):
        return True
    if source.options.keys:
        return False
    has_field = source.text.head_has(f"(?i){_FIELD}")
    return bool(_lone_header(source)) or (has_field and any(map(_is_header, head_headers(source, *_MARKERS))))


NVIDIA_SMI = Reader("nvidia-smi", "telemetry", _recognises, _read)
