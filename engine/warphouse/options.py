"""The options that every command shares: which warehouse to use, and how to read input files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReadOptions:
    reader: str | None = None
    encoding: str | None = None
    hardware: str | None = None
    # None lets the cells decide.
    decimal_comma: bool | None = None
    keys: Sequence[str] = ()
    metrics: Sequence[str] = ()
    # A lone file that is read in memory, and not for a report, has no use for its hash.
    fingerprint: bool = True


def warehouse_path(named: str | os.PathLike[str] | None) -> Path:
    return Path(named or os.environ.get("WARPHOUSE_DB") or "warehouse/results.duckdb").expanduser()
