"""The options that every command shares: which warehouse to use, how to read files and how to write text."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from warphouse import settings
from warphouse.errors import UsageError

# What a data frame is called in messages and in the warehouse.
DATA_FRAME = "data frame"


@dataclass(frozen=True)
class ReadOptions:
    reader: str | None = None
    encoding: str | None = None
    hardware: str | None = None
    # None lets the cells decide.
    decimal_comma: bool | None = None
    keys: Sequence[str] = ()
    metrics: Sequence[str] = ()
    # The regular expression for the ranges of a trace that are its steps.
    step: str | None = None
    # A lone file that is read in memory, and not for a report, has no use for its hash.
    fingerprint: bool = True
    # A table's columns of deviations; and its column of counts, or the count of every row.
    stddevs: Sequence[str] = ()
    count: str | None = None
    # A trace that is read in memory for one question may have no use for its kernels' statistics, or operators' inputs.
    without_kernels: bool = False
    without_inputs: bool = False


class Metric(NamedTuple):
    """A wide table's column, written NAME, NAME:UNIT or NAME:UNIT:BETTER."""

    name: str
    unit: str = ""
    better: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Metric":
        name, *rest = (part.strip() for part in text.split(":"))
        better = rest.pop().lower() if rest and rest[-1].lower() in ("lower", "higher") else None
        if not name or any(rest[1:]):
            raise UsageError(f"--metric takes NAME:UNIT:BETTER, where BETTER is lower or higher, not '{text}'.")
        return cls(name, "".join(rest), better)


class Deviation(NamedTuple):
    """A column of standard deviations, written METRIC=COLUMN, or COLUMN where there is one metric."""

    metric: str | None
    column: str

    @classmethod
    def parse(cls, text: str) -> "Deviation":
        metric, equals, column = (part.strip() for part in text.rpartition("="))
        if not column or (equals and not metric):
            raise UsageError(f"--stddev takes COLUMN or METRIC=COLUMN, not '{text}'.")
        return cls(metric or None, column)


def warehouse_path(named: str | os.PathLike[str] | None) -> Path:
    return Path(named or os.environ.get("WARPHOUSE_DB") or settings.WAREHOUSE).expanduser()


def command_line(warehouse: Path, *words: str) -> str:
    """A command on this warehouse, for a person to paste."""
    return shlex.join(["warphouse", *words, *([] if warehouse == warehouse_path(None) else ["--db", str(warehouse)])])


@dataclass(frozen=True)
class TextLayout:
    """How text for people is written: as Markdown, or for a terminal of this width."""

    markdown: bool = False
    width: int = settings.TEXT_WIDTH
    bold: bool = False
