"""What a reader is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from warphouse.parsing.source import Records, Source

# Rows for one storage table, without `file_id`. Columns that a frame lacks are NULL.
Batches = Iterator[tuple[str, pl.DataFrame]]


@dataclass(frozen=True)
class Reader:
    name: str
    # None for a file that only describes its run.
    family: str | None
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Iterator[tuple[str, pl.DataFrame | Records]]]
    # Whether the tool ends every line, so that a last line with no end may be cut within its last number.
    ends_lines: bool = False
    # Whether the file names its own runs. Such a reader yields `_runs` batches, and `run` in the others.
    # A row of `_runs` has run, measured_at and rows, and may have the run's `labels` and another `family`.
    names_runs: Callable[[Source], bool] = lambda _: False
    # Whether it labels each of those runs with its commit.
    names_commits: bool = False
    # The name of the one run that the file is of, where a directory of such files is a history.
    own_run: Callable[[Source], str | None] = lambda _: None
