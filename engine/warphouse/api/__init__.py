"""The Python interface. Its methods mirror the commands."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from warphouse.analyses.comparison import Comparison
from warphouse.api.backtest import Backtesting
from warphouse.api.base import R, many
from warphouse.api.cases import Cases
from warphouse.api.compare import Comparing
from warphouse.api.fft import Fft
from warphouse.api.history import Following
from warphouse.api.kernels import Kernels
from warphouse.api.plot import Plotting
from warphouse.api.power import Power
from warphouse.api.report import Reporting
from warphouse.api.scaling import Scaling
from warphouse.api.shaders import Shaders
from warphouse.api.sharing import Sharing
from warphouse.api.storage import Storage
from warphouse.api.telemetry import Telemetry
from warphouse.api.timeline import Timelines
from warphouse.api.variants import Ranking
from warphouse.api.workspace import Workspace
from warphouse.options import ReadOptions
from warphouse.results import Query, Rows
from warphouse.settings import WAIT_SECONDS
from warphouse.store.session import Session

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Comparison", "PlainWarehouse", "Warehouse", "connect"]


class _Methods(
    Storage[R],
    Sharing[R],
    Comparing[R],
    Backtesting[R],
    Ranking[R],
    Following[R],
    Plotting[R],
    Reporting[R],
    Kernels[R],
    Timelines[R],
    Shaders[R],
    Fft[R],
    Scaling[R],
    Power[R],
    Cases[R],
    Telemetry[R],
):
    pass


class Warehouse(_Methods["pl.DataFrame"]):
    """A warehouse file. It is open, and locked, only while a method runs.

    Wherever a method takes a run, it also takes the path of a file or directory, which it reads in memory.
    """

    def _deliver(self, session: Session, query: Query) -> "pl.DataFrame":
        return session.frame(query)

    def _converted(self, rows: Rows) -> "pl.DataFrame":
        return rows.frame()


class PlainWarehouse(_Methods[Rows]):
    """The same methods giving plain rows, which the commands print without importing Polars."""

    def _deliver(self, session: Session, query: Query) -> Rows:
        return session.rows(query)

    def _converted(self, rows: Rows) -> Rows:
        return rows

    @property
    def workspace(self) -> Workspace:
        """Where a command asks for a whole answer, of which a method gives the rows."""
        return self._workspace


def connect(
    path: str | os.PathLike[str] | None = None,
    *,
    wait: float = WAIT_SECONDS,
    notify: Callable[[str], None] | None = None,
    reader: str | None = None,
    encoding: str | None = None,
    hardware: str | None = None,
    decimal_comma: bool | None = None,
    key: str | Sequence[str] = (),
    metric: str | Sequence[str] = (),
    stddev: str | Sequence[str] = (),
    count: str | int | None = None,
    step: str | None = None,
    settings: str | os.PathLike[str] | bool | None = None,
) -> Warehouse:
    """The warehouse at `path`, else at $WARPHOUSE_DB, else at warehouse/results.duckdb. The first ingest creates it.

    A locked file is waited for `wait` seconds. `notify` is called with each notice, which otherwise goes to the
    `warphouse` logger. `settings` names a file to follow instead of the nearest warphouse.toml, or is False to follow
    none. The other options settle how files are read, as in `Warehouse.ingest`.
    """
    counted = None if count is None else str(count)
    reading = ReadOptions(
        reader, encoding, hardware, decimal_comma, many(key), many(metric), step, stddevs=many(stddev), count=counted
    )
    return Warehouse(path, wait=wait, notify=notify, reading=reading, settings=settings)
