"""The rules for runs: what joins one, what changes nothing, what is refused and what is replaced."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from warphouse.errors import InputError, NotAnInputError, listed, place
from warphouse.ingest import checks
from warphouse.ingest.files import StoredFile, store
from warphouse.ingest.inputs import Argument, InputFile
from warphouse.ingest.request import Outcome, Request, utc
from warphouse.parsing.source import Source
from warphouse.readers import reader_for
from warphouse.readers.reader import Reader
from warphouse.store import runs
from warphouse.store.session import Session

_WAYS_OUT = "Give another --run to keep both, or --replace to swap it."


@dataclass
class Loaded:
    outcomes: list[Outcome] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # For each argument, the runs that it fed.
    runs: list[list[str]] = field(default_factory=list)


@dataclass
class _NewFile:
    argument: Argument
    file: InputFile
    source: Source
    stored: StoredFile
    outcome: Outcome


def identify(arguments: Sequence[Argument], request: Request) -> Iterator[Outcome]:
    """What each file is, judged by its start alone."""
    for argument in arguments:
        for file in argument.files:
            try:
                source, reader = _opened(file, request)
                run = None if reader.names_runs(source) else request.run or argument.run
                yield Outcome(run, file.shown, reader.name, "recognised")
            except InputError as error:
                yield _not_read(file, error)


def load(session: Session, arguments: Sequence[Argument], request: Request) -> Loaded:
    return _Loader(session, arguments, request).load()


class _Loader:
    def __init__(self, session: Session, arguments: Sequence[Argument], request: Request) -> None:
        self.session, self.arguments, self.request = session, arguments, request
        self.result = Loaded()
        self.new_files: list[_NewFile] = []
        self.skipped: list[tuple[str, str, str]] = []
        self.first_new_id = runs.next_file_id(session)
        self.bytes_read = 0
        files = [file.path for argument in arguments for file in argument.files if not file.skipped_because]
        self.bytes_in_all = sum(path.stat().st_size for path in files)

    def load(self) -> Loaded:
        for argument in self.arguments:
            self._load_argument(argument)
        if self.request.replace:
            self._remove_replaced()
        touched = list(dict.fromkeys(run for fed in self.result.runs for run in fed))
        self._refuse_clashes(touched)
        self._record_runs(touched)
        for new in self.new_files:
            self.result.notices += [f"{place(new.file.shown, at)}: {text}" for text, at in new.source.notices.items()]
        if any((new.outcome.reader or "").startswith("power") for new in self.new_files):
            self.result.notices += checks.register_gpus(self.session)
        if self.new_files:
            self.result.notices += checks.refresh_remarks(self.session, touched)
        return self.result

    def _load_argument(self, argument: Argument) -> None:
        run = self.request.run or argument.run
        fed: list[str] = []
        outcomes = []
        for file in argument.files:
            try:
                outcomes.append(self._load_file(argument, file, run, fed))
            except InputError as error:
                outcome = _not_read(file, error)
                if outcome.status == "failed" and not self.request.keep_going:
                    raise
                outcomes.append(outcome)
                if outcome.status == "skipped":
                    self.result.notices.append(f"{file.shown}: skipped: {outcome.detail}")
                self.skipped.append((run, file.stored, f"{outcome.status}: {outcome.detail}"))
        if all(outcome.status == "skipped" for outcome in outcomes):
            reasons = listed((f"{outcome.path} ({outcome.detail})" for outcome in outcomes), 3)
            cause = f"no file in this directory can be read: {reasons}" if outcomes else "the directory is empty"
            if not self.request.keep_going:
                raise InputError(argument.shown, cause)
            outcomes.append(Outcome(None, argument.shown, None, "failed", detail=cause))
        self.result.outcomes += outcomes
        self.result.runs.append(list(dict.fromkeys(fed)))

    def _load_file(self, argument: Argument, file: InputFile, run: str, fed: list[str]) -> Outcome:
        source, reader = _opened(file, self.request, self)
        if reader.names_runs(source):
            if self.request.run:
                raise source.error("the table has a run column, which names its runs. Leave out --run.")
            stored = store(self.session, file, source, reader, None)
            fed += stored.ids
            label = listed(stored.ids, 1)
            self._settle_table_of_runs(file, source, stored)
        else:
            stored = StoredFile()
            if not self._is_known(argument, file, source, run):
                stored = store(self.session, file, source, reader, run)
            fed.append(label := run)
        if not stored.ids:
            return Outcome(label, file.shown, reader.name, "unchanged", detail="the run already holds these bytes")
        outcome = Outcome(label, file.shown, reader.name, "read", source.rows)
        self.new_files.append(_NewFile(argument, file, source, stored, outcome))
        return outcome

    def _is_known(self, argument: Argument, file: InputFile, source: Source, run: str) -> bool:
        """Whether the run has these bytes already. Raises where the file cannot join the run."""
        held = self.session.all(
            "SELECT path, bytes, sha256 FROM _files WHERE run = $run AND file_id >= $first",
            run=run,
            first=self.first_new_id if self.request.replace else 0,
        )
        for path, size, sha256 in held:
            if size == source.size and sha256 == source.sha256:
                if path != file.stored:
                    self.result.notices.append(f"{file.shown}: the same bytes as {path}, so they count once")
                return True
        if any(path == file.stored for path, _, _ in held):
            raise source.error(f"the run '{run}' already holds {file.stored} with other content. {_WAYS_OUT}")
        if not (self.request.run or self.request.replace):
            origins = self.session.column("SELECT origin FROM _runs WHERE run = $run", run=run)
            if origins and origins != [argument.origin]:
                raise source.error(
                    f"the name '{run}' is taken by a run from another path. {_WAYS_OUT} To add to it, give its --run."
                )
        return False

    def _settle_table_of_runs(self, file: InputFile, source: Source, stored: StoredFile) -> None:
        """Apply the rules of `_is_known` to a file whose runs are known only now that it is read."""
        new_ids = list(stored.ids.values())
        earlier = self.session.all(
            """SELECT file_id, run, sha256 = $sha256 FROM _files
               WHERE file_id < $first AND (
                   origin = $origin OR (run IN (SELECT unnest($runs)) AND (path = $path OR sha256 = $sha256))
               ) AND reader = (SELECT reader FROM _files WHERE file_id = $first)""",
            sha256=source.sha256,
            first=min(new_ids),
            origin=file.origin,
            runs=list(stored.ids),
            path=file.stored,
        )
        if self.request.replace:
            runs.remove_files(self.session, [file_id for file_id, _, _ in earlier])
        elif all(same for _, _, same in earlier):
            runs.remove_files(self.session, [stored.ids.pop(run) for _, run, _ in earlier if run in stored.ids])
        else:
            runs.remove_files(self.session, new_ids)
            raise source.error(f"{file.stored} is already stored with other content. Pass --replace to load it anew.")

    def _remove_replaced(self) -> None:
        """The old files go only now, so that one whose new form failed under --keep-going stays."""
        failed = {(run, path) for run, path, message in self.skipped if message.startswith("failed")}
        new_paths = {(run, new.file.stored) for new in self.new_files for run in new.stored.ids}
        replaced = {run for new in self.new_files if not new.stored.rows for run in new.stored.ids}
        for run in sorted(replaced):
            held = self.session.all(
                "SELECT file_id, path FROM _files WHERE run = $run AND file_id < $first ORDER BY path",
                run=run,
                first=self.first_new_id,
            )
            old = {file_id: path for file_id, path in held if (run, path) not in failed}
            runs.remove_files(self.session, list(old))
            self.session.run("DELETE FROM _run_notices WHERE run = $run", run=run)
            self.session.run("DELETE FROM _runs WHERE run = $run", run=run)
            if gone := [path for path in old.values() if (run, path) not in new_paths]:
                self.result.notices.append(f"{run}: --replace removed {listed(gone)}")

    def _refuse_clashes(self, touched: list[str]) -> None:
        while self.new_files and (clash := checks.first_clash(self.session, touched)):
            new = next(new for new in self.new_files if clash.file_id in new.stored.ids.values())
            if not self.request.keep_going:
                raise new.source.error(clash.cause)
            runs.remove_files(self.session, list(new.stored.ids.values()))
            self.new_files.remove(new)
            new.outcome.status, new.outcome.rows, new.outcome.detail = "failed", None, clash.cause
            self.skipped += [(run, new.file.stored, f"failed: {clash.cause}") for run in new.stored.ids]

    def _record_runs(self, touched: list[str]) -> None:
        labels: dict[str, dict[str, str]] = {run: {} for run in touched}
        origins: dict[str, str] = {}
        times: dict[str, datetime] = {}
        for new in self.new_files:
            times = new.stored.times | times
            for run in new.stored.ids:
                labels[run] = new.source.labels | labels[run]
                origins.setdefault(run, new.argument.origin)
        if self.request.at:
            own_times = {run for new in self.new_files if new.stored.rows for run in new.stored.times}
            times |= {run: self.request.at for run in touched if run not in own_times}
        runs.record(
            self.session,
            [runs.Run(run, origins.get(run), times.get(run), labels[run], self.request.labels) for run in touched],
            now=utc(datetime.now(UTC)),
        )
        runs.note_skipped(self.session, self.skipped)

    def advance(self, count: int) -> None:
        self.bytes_read += count
        self.request.progress(self.bytes_read, self.bytes_in_all)


def _opened(file: InputFile, request: Request, loader: _Loader | None = None) -> tuple[Source, Reader]:
    if file.skipped_because:
        raise NotAnInputError(file.shown, file.skipped_because)
    source = Source(file.path, file.shown, request.reading, loader.advance if loader else lambda _: None)
    return source, reader_for(source)


def _not_read(file: InputFile, error: InputError) -> Outcome:
    status = "skipped" if isinstance(error, NotAnInputError) and not file.named else "failed"
    detail = error.cause if error.line is None else f"line {error.line}: {error.cause}"
    return Outcome(None, file.shown, None, status, detail=detail)
