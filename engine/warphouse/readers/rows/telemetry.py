"""What both of nvidia-smi's logs store: readings in base units, less those that no GPU can give."""

from collections import Counter

import polars as pl

from warphouse.errors import counted, listed
from warphouse.parsing.source import Source
from warphouse.units import base_unit, quantity

# A failed query may come out as the greatest integer, such as 4294967.29 W. These bounds are far beyond any GPU.
_POSSIBLE = {"W": (0, 20_000), "%": (0, 1000), "°C": (-273, 500), "Hz": (0, 1e11), "byte": (0, 2.0**48)}


class Readings:
    """Counts, over one file, the cells that give no reading."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._missing, self._impossible = Counter[str](), Counter[str]()
        # The line, value and unit of each metric's first impossible reading.
        self._examples: dict[str, tuple[int, float, str]] = {}

    def count_missing(self, metric: str, cells: int) -> None:
        self._missing[metric] += cells

    def in_base_unit(self, rows: pl.DataFrame, metric: str, unit: str) -> pl.DataFrame:
        """`rows`, whose `value` is in `unit`, as they are stored."""
        base, value = base_unit(unit), pl.col("value")
        rows = rows.with_columns(value * base.scale.numerator / base.scale.denominator, unit=pl.lit(base.name))
        if base.name not in _POSSIBLE:
            return rows
        is_possible = value.is_between(*_POSSIBLE[base.name])
        if (wrong := rows.filter(~is_possible)).height:
            self._impossible[metric] += wrong.height
            self._examples.setdefault(metric, wrong.select("line", "value", "unit").row(0))
        return rows.filter(is_possible)

    def finish(self) -> None:
        if missing := +self._missing:
            self._source.notice(f"no reading in {counted(missing.total(), 'cell')}, of {listed(missing)}")
        for metric, (line, value, unit) in self._examples.items():
            readings = counted(self._impossible[metric], "impossible reading")
            self._source.notice(f"left out {readings} of {metric}, such as {quantity(value, unit)}", line)
