"""Logs of `nvidia-smi --query-gpu=… --format=csv`, with any columns."""

import re
from collections import Counter

import polars as pl

from warphouse.errors import counted, listed
from warphouse.parsing.columns import NumericColumns
from warphouse.parsing.headers import Header, head_headers
from warphouse.parsing.numbers import MISSING, Numbers
from warphouse.parsing.source import Source
from warphouse.parsing.tables import NO_TEXT, RAW, Table, find_tables
from warphouse.parsing.times import Times
from warphouse.readers.reader import Batches, Reader
from warphouse.readers.rows.dates import date_by_earliest
from warphouse.units import base_unit

_MARKERS = (
    *("power.draw", "power.draw.instant", "power.draw.average", "power.limit", "temperature.gpu", "temperature.memory"),
    *("utilization.gpu", "utilization.memory", "memory.used", "memory.free", "memory.total", "fan.speed", "pstate"),
    *(f"clocks.{current}{clock}" for current in ("", "current.") for clock in ("sm", "graphics", "memory")),
    *("clocks.gr", "clocks.mem"),
)
_GPU = ("index", "gpu_index", "gpu", "uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id", "serial", "gpu_serial")
_TIME = ("timestamp", "time", "datetime")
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

    def __init__(self, source: Source) -> None:
        self._numbers, self._numeric = Numbers(source), NumericColumns(source, _CELL)
        self._units_in_cells: dict[str, str] = {}

    def readings(self, table: Table, polls: pl.DataFrame, position: int) -> pl.DataFrame:
        """One column's cells that are not missing."""
        header, metric = table.header, table.header.names[position].lower()
        rows = polls.with_columns(table.select(text=table.text_at(position))["text"], metric=pl.lit(metric))
        rows = rows.filter(~pl.col("text").str.contains(_ABSENT))
        parts = rows["text"].str.extract_groups(_CELL).struct.unnest()
        unit = self._unit(metric, header, parts["2"])
        if _TEXT.search(metric) or not (self._numeric.among(rows, {"text": metric}) or unit):
            return rows.with_columns(unit=pl.lit(""))
        rows = rows.with_columns(value=pl.coalesce(parts["1"], "text"), written=parts["2"], text=NO_TEXT)
        cause = pl.format("the column '{}' is in {}, but this cell is in {}", "metric", pl.lit(unit), "written")
        table.source.refuse(rows, (pl.col("written") != unit) & pl.lit(unit != "°C"), cause)
        rows, base = self._numbers.strict(rows, {"value": metric}, header.separator), base_unit(unit)
        value = pl.col("value") * base.scale.numerator / base.scale.denominator
        return rows.drop("written").with_columns(value, unit=pl.lit(base.name))

    def _unit(self, metric: str, header: Header, in_cells: pl.Series) -> str:
        for written in in_cells.drop_nulls().head(1):
            self._units_in_cells.setdefault(metric, written)
        own = next((unit for pattern, unit in _OWN_UNITS.items() if re.search(pattern, metric)), "")
        return own if own == "°C" else header.unit(metric) or self._units_in_cells.get(metric, own)


def _read(source: Source) -> Batches:
    columns, times, missing = _Columns(source), Times(source), Counter[str]()
    for found in find_tables(source, _MARKERS):
        table = found.without_units().keep(~RAW.str.starts_with("#")).whole_rows()
        header = table.header
        if not header.has_any(*_GPU):
            source.notice("no column tells GPUs apart, so the log is taken as of one. Query index too if it is not.")
        gpu = table.text(*_GPU, "name", "gpu_name") if header.has_any(*_GPU, "name", "gpu_name") else pl.lit("0")
        polls = table.select(gpu=gpu, sampled_at=table.text(*_TIME))
        source.refuse(polls, pl.col("gpu").is_null(), "the row does not say which GPU it is of")
        polls = times.parse(polls, "sampled_at", "timestamp")
        date_by_earliest(source, polls["sampled_at"])
        for position in sorted(set(range(len(header.names))) - {header.position(*_GPU), header.position(*_TIME)}):
            if header.position(header.names[position]) == position:
                rows = columns.readings(table, polls, position)
                missing[header.names[position].lower()] += polls.height - rows.height
                yield "_telemetry", rows.drop("line")
    if missing := +missing:
        source.notice(f"no reading in {counted(missing.total(), 'cell')}, of {listed(missing)}")


NVIDIA_SMI = Reader("nvidia-smi", "telemetry", lambda source: bool(head_headers(source, *_MARKERS)), _read)
