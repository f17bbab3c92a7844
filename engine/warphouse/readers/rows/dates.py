"""When a file says that it was measured."""

from datetime import datetime

import polars as pl

from warphouse.parsing.source import Source


def date_by_earliest(source: Source, times: pl.Series) -> None:
    """A file is as old as the earliest of its times, in whichever block that comes."""
    if isinstance(earliest := times.min(), datetime):
        source.measured_at = min(earliest, source.measured_at or earliest)
