"""What the readers of profilers' SQLite databases share."""

from collections.abc import Mapping

import polars as pl

from warphouse.errors import listed
from warphouse.parsing.numbers import Numbers
from warphouse.parsing.source import Source
from warphouse.parsing.sqlite import is_sqlite, opened
from warphouse.readers.reader import Batches
from warphouse.readers.rows.activities import UNNAMED, ActivityRows, no_gpu_records
from warphouse.readers.rows.kernels import KernelRows, Precedence
from warphouse.readers.unread import why_database_not_read

_TELLING_TABLES = {"rocpd_info_agent": "rocprof", "StringIds": "nsys"}


def tool_of(source: Source) -> str | None:
    """Which profiler wrote the database. None for a file that is no database."""
    if not is_sqlite(source):
        return None
    # The schema mostly lies in the head, which spares unpacking a gzipped file twice.
    for table, tool in _TELLING_TABLES.items():
        if table.encode() in source.head:
            return tool
    with opened(source.again()) as database:
        tables = database.tables
    for table, tool in _TELLING_TABLES.items():
        if table in tables:
            return tool
    if reason := why_database_not_read(tables):
        raise source.look_alike(reason)
    held = f"Its tables are {listed(tables, 5)}." if tables else "It has no tables."
    raise source.look_alike(f"this is an SQLite database, but neither Nsight Systems' nor rocprofv3's. {held}")


class DatabaseRows(ActivityRows):
    """A database's kernels go to the kernel tables too."""

    def __init__(self, source: Source, tool: str) -> None:
        super().__init__(source, tool)
        self._kernels = KernelRows(tool, Numbers(source))

    def kernels(self, rows: pl.DataFrame, resources: Mapping[str, tuple[str, str]]) -> Batches:
        """As `work`, for rows that also have what `KernelRows.launches` takes, with `label` for its `device`."""
        rows = self.timed(rows).with_columns(pl.col("name").replace("", None).fill_null(UNNAMED))
        yield from self.work(rows.with_columns(kind=pl.lit("kernel")))
        launches = rows.with_columns(
            pl.col(list(resources)).cast(pl.String),
            kernel="name",
            device="label",
            duration=pl.col("end_ns") - pl.col("start_ns"),
            line=pl.lit(None, pl.Int64),
        )
        if launches.height:
            self._kernels.durations(self._kernels.launches(launches, Precedence.DATABASE, resources=resources), "ns")
            self._source.more_families.add("kernels")
            yield from self._kernels.batches()

    def require_work(self, host: Batches, advice: str) -> None:
        """`host` gives the database's ranges, and is only looked at where there is no work."""
        if self.processes:
            return
        calls = (rows.filter(kind="call") for table, rows in host if table == "_host_ranges")
        launches = sum(rows.filter(pl.col("name").str.contains("Launch")).height for rows in calls)
        raise self._source.look_alike(
            no_gpu_records(launches) if launches else f"the database holds no GPU work. {advice}"
        )

    def finish_database(self, ranks: Mapping[int, int]) -> Batches:
        self._source.rows = self.stored
        self.label_the_run()
        if self._source.more_families:
            yield from self._kernels.finish()
        yield from self.finish(ranks, self._source.options.step)
