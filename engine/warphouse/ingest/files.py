"""Opening one file, and storing it with its record."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from warphouse.errors import InputError, NotAnInputError
from warphouse.ingest import batches, handover
from warphouse.ingest.batches import StoredFile
from warphouse.ingest.inputs import Argument, InputFile
from warphouse.ingest.request import Outcome, Request
from warphouse.ingest.writer import Writer
from warphouse.masking import masked
from warphouse.options import ReadOptions
from warphouse.parsing.source import Records, Source
from warphouse.store.identity import HeldFile

# What reading a file sets on its source.
_FINDINGS = (
    "rows",
    "labels",
    "commits",
    "measured_at",
    "more_families",
    "notices",
    "routine_notices",
    "cut",
    "sha256",
    "size",
)
_FILES = {
    **dict.fromkeys(("run", "path", "origin", "sha256"), pl.String),
    "bytes": pl.Int64,
    **dict.fromkeys(("reader", "options", "family"), pl.String),
    "more_families": pl.List(pl.String),
    "rows": pl.Int64,
}
_NOTICES = {"message": pl.String, "line": pl.Int64, "is_routine": pl.Boolean}


@dataclass(frozen=True)
class Format:
    """How a file is read. Unlike its reader, this can pass to a process that has loaded no reader."""

    reader: str
    family: str | None
    # Those that were given and that the reader heeds, as JSON.
    options: str
    names_runs: bool
    names_commits: bool
    ends_lines: bool
    own_run: str | None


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
    form: Format
    stored: StoredFile
    parcel: handover.Parcel

    @classmethod
    def of(cls, source: Source, form: Format, stored: StoredFile, parcel: handover.Parcel) -> "ReadElsewhere":
        return cls({name: getattr(source, name) for name in _FINDINGS}, form, stored, parcel)


def opened(file: InputFile, request: Request, advance: Callable[[int], None] = lambda _: None) -> tuple[Source, Format]:
    """Where the file was read elsewhere, its source already has what that found."""
    if file.skipped_because:
        raise NotAnInputError(file.shown, file.skipped_because)
    source = Source(file.path, file.shown, request.reading, advance)
    source.keep_going = request.keep_going
    if isinstance(read := request.read_elsewhere.get(file), ReadElsewhere):
        vars(source).update(read.findings)
        return source, read.form
    from warphouse.readers import reader_for

    reader = reader_for(source)
    options = _heeded(source.options, reader.name, reader.family)
    names_runs = reader.names_runs(source) and not request.takes_any_run
    return source, Format(
        reader.name, reader.family, options, names_runs, reader.names_commits, reader.ends_lines, reader.own_run(source)
    )


def _heeded(given: ReadOptions, reader: str, family: str | None) -> str:
    heeded: dict[str, object] = {"encoding": given.encoding, "decimal_comma": given.decimal_comma}
    if family == "power":
        heeded["hardware"] = given.hardware
    if family == "timeline":
        heeded["step"] = given.step
    if reader in ("table", "triton"):
        heeded |= {"key": list(given.keys) or None, "metric": list(given.metrics) or None}
        heeded |= {"stddev": list(given.stddevs) or None, "count": given.count}
    return json.dumps({name: value for name, value in heeded.items() if value is not None})


def store(writer: Writer, file: InputFile, source: Source, form: Format, run: str | None) -> StoredFile:
    """Store the file in `run`, or with None in the runs that it names. A file that is refused leaves nothing."""
    stored = StoredFile({} if run is None else {run: writer.next_id})
    try:
        batches.store(writer, source, stored, run)
        if not source.rows:
            raise source.error(f"the file has no rows of data for the {form.reader} reader")
        source.check_unchanged()
    except InputError:
        writer.remove(list(stored.ids.values()))
        raise
    if form.ends_lines and source.unterminated_line:
        source.notice("the last line has no line end, so its last value may be cut short", source.unterminated_line)
    if run is not None and source.measured_at:
        stored.times[run] = source.measured_at
    source.labels = {name: masked(value) for name, value in source.labels.items()}
    _record(writer, file, source, form, stored)
    return stored


def take_over(
    writer: Writer, file: InputFile, source: Source, form: Format, run: str | None, read: ReadElsewhere | InputError
) -> StoredFile:
    """As `store`, for a file that was read elsewhere. Its source has the findings, and its parcel follows."""
    if isinstance(read, InputError):
        raise read

    def by_run(values: dict[str, Any]) -> dict[str, Any]:
        return {name if run is None else run: value for name, value in values.items()}

    theirs = read.stored
    ids = {name: writer.next_id + own_id - 1 for name, own_id in by_run(theirs.ids).items()}
    stored = replace(
        theirs, ids=ids, times=by_run(theirs.times), rows=by_run(theirs.rows), labels=by_run(theirs.labels)
    )
    _record(writer, file, source, form, stored)
    return stored


def _record(writer: Writer, file: InputFile, source: Source, form: Format, stored: StoredFile) -> None:
    sha256 = source.sha256 if source.options.fingerprint else ""
    families = (stored.family or form.family, tuple(sorted(source.more_families)))
    for run, file_id in stored.ids.items():
        held = (run, file.stored, file.origin, sha256, source.size, form.reader, form.options)
        writer.note_file(HeldFile("main", file_id, *held))
        writer.add("_files", file_id, Records(_FILES, [(*held, *families, stored.rows.get(run, source.rows))]))
    notices = [(text, line, text in source.routine_notices) for text, line in source.notices.items()]
    writer.add("_file_notices", min(stored.ids.values()), Records(_NOTICES, notices))
