"""Storing what a reader gives for one file."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import polars as pl

from warphouse.errors import InputError, NotAnInputError, listed
from warphouse.ingest import handover
from warphouse.ingest.inputs import Argument, InputFile
from warphouse.ingest.request import Outcome, Request
from warphouse.parsing.source import Source
from warphouse.readers import reader_for
from warphouse.readers.reader import Reader
from warphouse.store import runs
from warphouse.store.identity import HeldFile
from warphouse.store.session import Session

# Small batches are held back until they are worth a statement; large ones must not pile up in memory.
_BATCH_BYTES = 16 * 2**20
# What reading a file sets on its source.
_FINDINGS = ("rows", "labels", "measured_at", "more_families", "notices", "routine_notices", "cut", "sha256", "size")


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


@dataclass
class NewFile:
    """A file that this ingest stored."""

    argument: Argument
    file: InputFile
    source: Source
    stored: StoredFile
    outcome: Outcome
    names_runs: bool

    def is_at(self, held: HeldFile) -> bool:
        return held.path == self.file.stored or held.origin == self.file.origin


@dataclass(frozen=True)
class ReadElsewhere:
    """A file that another process stored, in a warehouse of its own."""

    findings: dict[str, Any]
    stored: StoredFile
    parcel: handover.Parcel

    @classmethod
    def of(cls, source: Source, stored: StoredFile, parcel: handover.Parcel) -> "ReadElsewhere":
        return cls({name: getattr(source, name) for name in _FINDINGS}, stored, parcel)


def opened(file: InputFile, request: Request, advance: Callable[[int], None] = lambda _: None) -> tuple[Source, Reader]:
    if file.skipped_because:
        raise NotAnInputError(file.shown, file.skipped_because)
    source = Source(file.path, file.shown, request.reading, advance)
    source.keep_going = request.keep_going
    return source, reader_for(source)


def names_runs(source: Source, reader: Reader, request: Request) -> bool:
    return reader.names_runs(source) and not request.takes_any_run


def options_of(source: Source, reader: Reader) -> str:
    """The options that were given and that this reader heeds, as JSON."""
    given = source.options
    heeded: dict[str, object] = {"encoding": given.encoding, "decimal_comma": given.decimal_comma}
    if reader.family == "power":
        heeded["hardware"] = given.hardware
    if reader.family == "timeline":
        heeded["step"] = given.step
    if reader.name in ("table", "triton"):
        heeded |= {"key": list(given.keys) or None, "metric": list(given.metrics) or None}
        heeded |= {"stddev": list(given.stddevs) or None, "count": given.count}
    return json.dumps({name: value for name, value in heeded.items() if value is not None})


def store(session: Session, file: InputFile, source: Source, reader: Reader, run: str | None) -> StoredFile:
    """Store the file in `run`, or with None in the runs that it names. A file that is refused leaves nothing."""
    first_id = runs.next_file_id(session)
    stored = StoredFile({} if run is None else {run: first_id})
    try:
        with _reader_failures(source):
            _store_batches(session, source, reader, stored, first_id, run)
        if not source.rows:
            raise source.error(f"the file has no rows of data for the {reader.name} reader")
        source.check_unchanged()
    except InputError:
        runs.remove_files(session, list(stored.ids.values()))
        raise
    if reader.ends_lines and source.unterminated_line:
        source.notice("the last line has no line end, so its last value may be cut short", source.unterminated_line)
    if run is not None and source.measured_at:
        stored.times[run] = source.measured_at
    _record(session, file, source, reader, stored)
    return stored


def take_over(
    session: Session, file: InputFile, source: Source, reader: Reader, run: str | None, read: ReadElsewhere | InputError
) -> StoredFile:
    """As `store`, for a file that was read elsewhere. Its source has the findings, and its parcel follows."""
    if isinstance(read, InputError):
        raise read
    first_id = runs.next_file_id(session)

    def by_run(values: dict[str, Any]) -> dict[str, Any]:
        return {name if run is None else run: value for name, value in values.items()}

    theirs = read.stored
    ids = {name: first_id + own_id - 1 for name, own_id in by_run(theirs.ids).items()}
    stored = replace(
        theirs, ids=ids, times=by_run(theirs.times), rows=by_run(theirs.rows), labels=by_run(theirs.labels)
    )
    _record(session, file, source, reader, stored)
    return stored


def _store_batches(
    session: Session, source: Source, reader: Reader, stored: StoredFile, first_id: int, run: str | None
) -> None:
    waiting: dict[str, list[pl.DataFrame]] = {}
    named: set[str] = set()

    def flush(table: str) -> None:
        rows = pl.concat(waiting.pop(table), how="diagonal_relaxed", rechunk=True)
        session.append(table, rows)
        # DuckDB holds on to the frame until the transaction ends, so memory would grow with the file.
        for column in rows.columns:
            rows.drop_in_place(column)

    for table, frame in reader.read(source):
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


def _record(session: Session, file: InputFile, source: Source, reader: Reader, stored: StoredFile) -> None:
    session.run(
        """INSERT INTO _files (file_id, run, rows, path, origin, reader, options, family, more_families, sha256, bytes)
           SELECT unnest($ids), unnest($runs), unnest($rows),
                  $path, $origin, $reader, $options, $family, $more, $sha256, $bytes""",
        ids=list(stored.ids.values()),
        runs=list(stored.ids),
        rows=[stored.rows.get(run, source.rows) for run in stored.ids],
        path=file.stored,
        origin=file.origin,
        reader=reader.name,
        options=options_of(source, reader),
        family=stored.family or reader.family,
        more=sorted(source.more_families),
        sha256=source.sha256 if source.options.fingerprint else "",
        bytes=source.size,
    )
    if source.notices:
        session.run(
            "INSERT INTO _file_notices SELECT $id, unnest($lines::BIGINT[]), unnest($messages)",
            id=min(stored.ids.values()),
            lines=list(source.notices.values()),
            messages=list(source.notices),
        )


@contextmanager
def _reader_failures(source: Source) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise source.error(f"the file's layout is not understood: {str(error).splitlines()[0]}") from error
