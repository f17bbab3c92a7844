"""Storing the batches of rows that a reader gives for one file."""

from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from warphouse.errors import listed
from warphouse.ingest.private import masked_rows
from warphouse.ingest.writer import Writer
from warphouse.parsing.source import Records, Source

# Small batches are held back until they are worth a statement; large ones must not pile up in memory.
_BATCH_BYTES = 16 * 2**20


@dataclass
class StoredFile:
    """A file has one id in each run that it feeds."""

    ids: dict[str, int] = field(default_factory=dict)
    times: dict[str, datetime] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    # Where it is not the reader's own.
    family: str | None = None

    def add_runs(self, runs: pl.DataFrame, first_id: int) -> None:
        for row in runs.iter_rows(named=True):
            run, measured_at = row["run"], row["measured_at"]
            self.ids.setdefault(run, first_id + len(self.ids))
            self.rows[run] = self.rows.get(run, 0) + row["rows"]
            self.labels[run], self.family = row.get("labels", {}), row.get("family")
            if measured_at:
                self.times[run] = min(measured_at, self.times.get(run, measured_at))


def store(writer: Writer, source: Source, stored: StoredFile, run: str | None) -> None:
    """Into `run`, or with None into the runs that the file names, which are added to `stored`."""
    first_id = writer.next_id
    waiting: dict[str, list[pl.DataFrame]] = {}
    named: set[str] = set()

    def flush(table: str) -> None:
        rows = pl.concat(waiting.pop(table), how="diagonal_relaxed", rechunk=True)
        written, rows = rows, masked_rows(table, rows)
        if table == "_cases" and rows is not written and rows["subject"].n_unique() < written["subject"].n_unique():
            source.notice("subjects that differ only in a home directory or a secret count as one")
        writer.session.append(table, rows)
        # DuckDB holds on to the frame until the transaction ends, so memory would grow with the file.
        for column in rows.columns:
            rows.drop_in_place(column)

    try:
        for table, frame in source.read(source):
            if isinstance(frame, Records):
                writer.add(table, first_id, frame)
                continue
            if run is not None and "run" in frame:
                if len(named := named | set(frame["run"].unique())) > 1:
                    raise source.error(f"a measurement is of one run, and the file names {listed(sorted(named), 3)}")
                frame = frame.with_columns(run=pl.lit(run))
            if table == "_runs":
                stored.add_runs(frame, first_id)
            elif frame.height:
                file_id = pl.col("run").replace_strict(stored.ids) if "run" in frame else pl.lit(first_id)
                frame = frame.with_columns(file_id=file_id.cast(pl.Int32)).drop("run", strict=False)
                waiting.setdefault(table, []).append(frame)
                if sum(part.estimated_size() for part in waiting[table]) > _BATCH_BYTES:
                    flush(table)
        for table in list(waiting):
            flush(table)
    except pl.exceptions.PolarsError as error:
        raise source.error(
            "the file's layout is not understood: a value is of the wrong type or out of range"
        ) from error
