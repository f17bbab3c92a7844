"""The rules for runs: what joins one, what changes nothing, what is refused and what is replaced."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from warphouse.errors import InputError, NotAnInputError, UsageError, counted, listed, place
from warphouse.families import OF_LABELS
from warphouse.ingest import checks, files, handover, replacing, steps
from warphouse.ingest.batches import StoredFile
from warphouse.ingest.files import Format, NewFile
from warphouse.ingest.inputs import Argument, InputFile
from warphouse.ingest.request import Outcome, Request, utc
from warphouse.ingest.writer import Writer
from warphouse.masking import masked
from warphouse.parsing.source import Source
from warphouse.store import commits, derived, editing, repeats, runs
from warphouse.store.identity import HeldFile, are_read_alike
from warphouse.store.session import Session

_WAYS_OUT = "Give another --run to keep both, or --replace to swap it."
_MOST_ALIKE = 10
_KEPT = "The stored copy is kept; to be rid of it, drop the run first."


@dataclass
class Loaded:
    outcomes: list[Outcome] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    routine_notices: int = 0
    # For each argument, the runs that it fed.
    runs: list[list[str]] = field(default_factory=list)
    # Those whose files changed.
    changed: list[str] = field(default_factory=list)
    # By their first file id, the rows of those that were read elsewhere.
    parcels: dict[int, handover.Parcel] = field(default_factory=dict)

    def told(self, how_to_list: str) -> list[str]:
        """The notices to print, of which the routine ones share a line."""
        hidden = f"{counted(self.routine_notices, 'routine notice')} not shown; {how_to_list}"
        return [*self.notices, hidden] if self.routine_notices else self.notices


def identify(arguments: Sequence[Argument], request: Request) -> Iterator[Outcome]:
    """What each file is, judged by its start alone."""
    for argument in arguments:
        for file in argument.files:
            try:
                _, form = files.opened(file, request)
                run = None if form.names_runs else request.run or form.own_run or argument.run
                yield Outcome(run, file.shown, form.reader, "recognised")
            except InputError as error:
                yield _not_read(file, error)


def load(
    session: Session, arguments: Sequence[Argument], request: Request, derive: Callable[[Loaded], None] | None = None
) -> Loaded:
    """Store the files, and derive their runs' rows. `derive` does that in another way."""
    loaded = _Loader(session, arguments, request).load()
    if derive:
        derive(loaded)
    else:
        handover.derive(session, loaded.changed, loaded.parcels)
        derived.refresh(session, [run for fed in loaded.runs for run in fed if run not in loaded.changed], OF_LABELS)
    loaded.notices += checks.refresh_remarks(session, loaded.changed)
    if not derive:
        loaded.notices += checks.note_damage(session, loaded.changed)
    return loaded


class _Loader:
    def __init__(self, session: Session, arguments: Sequence[Argument], request: Request) -> None:
        self.session, self.arguments, self.request = session, arguments, request
        self.result = Loaded()
        self.new_files: list[NewFile] = []
        self.skipped: list[tuple[str, str, str]] = []
        self.writer = Writer(session)
        self.first_new_id = self.writer.next_id
        # The stored files whose new copies failed.
        self.kept_ids: set[int] = set()
        self.unopened: dict[int, handover.Parcel] = {}
        self.first_own_run: str | None = None
        self.bytes_read = 0
        paths = [file.path for argument in arguments for file in argument.files if not file.skipped_because]
        self.bytes_in_all = sum(path.stat().st_size for path in paths)

    def load(self) -> Loaded:
        for argument in self.arguments:
            self._load_argument(argument)
        self._unpack()
        self._refuse_measurements()
        self._refuse_clashes()
        if self.request.replace:
            self._remove_replaced()
        touched = self._touched()
        steps.check(self.session, self.request.reading.step, touched)
        self._record_runs(touched)
        self.result.notices += _notices(self.new_files)
        self.result.routine_notices += sum(len(new.source.routine_notices) for new in self.new_files)
        if any(new.outcome.family == "power" for new in self.new_files):
            self.result.notices += checks.register_gpus(self.session)
        changed = {run for new in self.new_files for run in new.stored.ids}
        self.result.changed = [run for run in touched if run in changed]
        return self.result

    def _touched(self) -> list[str]:
        return list(dict.fromkeys(run for fed in self.result.runs for run in fed))

    def _load_argument(self, argument: Argument) -> None:
        run = self.request.run or argument.run
        fed: list[str] = []
        outcomes = []
        for file in argument.files:
            try:
                outcomes.append(self._load_file(argument, file, run, fed))
            except InputError as error:
                outcome = _not_read(file, error)
                if self._keep_old_copies(file, [run]):
                    error = InputError(error.path, f"{error.cause.rstrip('.')}. {_KEPT}", error.line)
                    outcome = _not_read(file, error)
                if outcome.status == "failed" and not self.request.keep_going:
                    raise error from None
                outcome.runs = [run]
                outcomes.append(outcome)
                if outcome.status == "skipped":
                    self.result.notices.append(f"{file.shown}: skipped: {outcome.detail}")
                self.skipped.append((run, file.stored, masked(f"{outcome.status}: {outcome.detail}")))
        if all(outcome.status == "skipped" for outcome in outcomes):
            reasons = listed((f"{outcome.path} ({outcome.detail})" for outcome in outcomes), 3)
            cause = f"no file in this directory can be read: {reasons}" if outcomes else "the directory is empty"
            if not self.request.keep_going:
                raise InputError(argument.shown, cause)
            outcomes.append(Outcome(None, argument.shown, None, "failed", detail=cause, runs=[run]))
        self.result.outcomes += outcomes
        self.result.runs.append(list(dict.fromkeys(fed)))

    def _load_file(self, argument: Argument, file: InputFile, run: str, fed: list[str]) -> Outcome:
        source, form = files.opened(file, self.request, self.advance)
        names_runs = form.names_runs
        if names_runs and form.names_commits and (self.request.run or "commit" in self.request.labels):
            raise source.error("the file holds a run for each commit. Leave out --run, --git and --label commit.")
        if names_runs and self.request.run:
            raise source.error("the table has a run column, which names its runs. Leave out --run.")
        if form.own_run:
            run = self._own_or_given(file, source, form.own_run, run)
        outcome = Outcome(run, file.shown, form.reader, "unchanged", detail="the run already holds these bytes")
        outcome.runs, outcome.family, outcome.names_run = [run], form.family, run == form.own_run
        if not names_runs and self._is_known(argument, file, source, form, run):
            fed.append(run)
            return outcome
        stored = self._store(file, source, form, None if names_runs else run)
        new, own_runs = NewFile(argument, file, source, stored, outcome, names_runs), list(stored.ids)
        try:
            if source.cut and any(old.sha256 != source.sha256 for old in self._old_copies(file, own_runs)):
                raise source.cut
            self._forget_where_held(new)
        except InputError:
            self._unpack()
            self.writer.remove(list(stored.ids.values()))
            raise
        fed += own_runs
        outcome.run, outcome.runs = listed(own_runs, 1), own_runs
        if stored.ids:
            outcome.status, outcome.rows, outcome.detail = "read", source.rows, None
            self.new_files.append(new)
        return outcome

    def _own_or_given(self, file: InputFile, source: Source, own: str, given: str) -> str:
        """The run of a file that has a name for it. What the user says of a run can hold for only one such run."""
        self.first_own_run = self.first_own_run or own
        if own != self.first_own_run and (self.request.run or "commit" in self.request.labels):
            raise source.error(
                "this is of another commit, machine or environment than the files before it. "
                "Leave out --run, --git and --label commit."
            )
        return given if self.request.run or (self.request.keeps_names and file.named) else own

    def _store(self, file: InputFile, source: Source, form: Format, run: str | None) -> StoredFile:
        if (read := self.request.read_elsewhere.get(file)) is None:
            return files.store(self.writer, file, source, form, run)
        stored = files.take_over(self.writer, file, source, form, run, read)
        first_id = min(stored.ids.values())
        self.result.parcels[first_id] = self.unopened[first_id] = read.parcel
        return stored

    def _unpack(self) -> None:
        """Small files and parcels are far quicker to store together, so they wait until their rows are needed."""
        self.writer.flush()
        handover.unpack(self.session, self.unopened)
        self.unopened.clear()

    def _old_copies(self, file: InputFile, names: list[str]) -> list[HeldFile]:
        """The files of these runs that --replace would swap for this one."""
        if not self.request.replace:
            return []
        held = [old for old in self.writer.held(names) if old.file_id < self.first_new_id]
        run = self.request.run
        inputs = [each for argument in self.arguments if run or file in argument.files for each in argument.files]
        return replacing.old_copies(held, file, inputs)

    def _keep_old_copies(self, file: InputFile, names: list[str]) -> bool:
        """For a file that failed. Gives whether it has any."""
        ids = [old.file_id for old in self._old_copies(file, names)]
        self.kept_ids.update(ids)
        return bool(ids)

    def _staying(self, names: list[str]) -> list[HeldFile]:
        """The files of these runs that a new file has to get along with."""
        first_id = self.first_new_id if self.request.replace else 0
        return [held for held in self.writer.held(names) if held.file_id >= first_id]

    def _is_known(self, argument: Argument, file: InputFile, source: Source, form: Format, run: str) -> bool:
        """Whether the run is known to have this file, without reading it. Raises where it cannot join the run."""
        staying = self._staying([run])
        for held in staying:
            if held.bytes == source.size and held.sha256 == source.sha256:
                if is_known := held.was_read_with(form.reader, form.options):
                    self._note_twin(file, held)
                return is_known
        if any(held.path == file.stored for held in staying):
            raise source.error(f"the run '{run}' already holds {file.stored} with other content. {_WAYS_OUT}")
        if not (self.request.run or self.request.replace or run == form.own_run):
            origins = self.session.column("SELECT origin FROM _runs WHERE run = $run", run=run)
            if origins and origins != [argument.origin]:
                raise source.error(
                    f"the name '{run}' is taken by a run from another path. {_WAYS_OUT} To add to it, give its --run."
                )
        return False

    def _forget_where_held(self, new: NewFile) -> None:
        """Take a file that is now read out of the runs that had it already. Raises where they had it otherwise."""
        ids = new.stored.ids
        staying = self._staying(list(ids))
        own = {held.run: held for held in staying if held.file_id == ids[held.run]}
        twins = []
        for held in (each for each in staying if each != own[each.run]):
            if held.sha256 and held.sha256 == own[held.run].sha256:
                twins.append((held, own[held.run]))
            elif new.names_runs and new.is_at(held):
                raise new.source.error(
                    f"the run '{held.run}' already holds {held.path} with other content. "
                    "Pass --replace to load it anew."
                )
        if not twins:
            return
        self._unpack()
        first = twins[0][0]
        if not are_read_alike(self.session, twins):
            raise new.source.error(
                f"the run '{first.run}' holds these bytes as {first.path}, but read in another way, to other values. "
                "Pass --replace to read them anew."
            )
        self._note_twin(new.file, first)
        self.writer.remove([ids.pop(run) for run in {held.run for held, _ in twins}])

    def _note_twin(self, file: InputFile, held: HeldFile) -> None:
        if held.path != file.stored:
            self.result.notices.append(f"{file.shown}: the same bytes as {held.path}, so they count once")

    def _outgoing(self) -> list[HeldFile]:
        if not self.request.replace:
            return []
        return replacing.outgoing(self.session, self.new_files, self.kept_ids, self.first_new_id)

    def _refuse_measurements(self) -> None:
        held = "SELECT run, repeat_of FROM _runs WHERE repeat_of IS NOT NULL AND list_contains($runs::VARCHAR[], run)"
        for name, run in self.session.all(held, runs=self._touched()):
            raise UsageError(f"the name '{name}' is taken by a measurement of the run '{run}'. Give another --run.")

    def _refuse_clashes(self) -> None:
        """Judge each run as it would be in the end. A refused file brings its old copy back, so the check repeats."""
        while self.new_files:
            with runs.set_aside(self.session, [old.file_id for old in self._outgoing()]):
                clash = checks.first_clash(self.session, self._touched())
            if not clash:
                return
            new = next(new for new in self.new_files if clash.file_id in new.stored.ids.values())
            if not self.request.keep_going:
                raise new.source.error(clash.cause)
            self.writer.remove(list(new.stored.ids.values()))
            self.new_files.remove(new)
            self._keep_old_copies(new.file, list(new.stored.ids))
            new.outcome.status, new.outcome.rows, new.outcome.detail = "failed", None, clash.cause
            self.skipped += [(run, new.file.stored, f"failed: {clash.cause}") for run in new.stored.ids]

    def _remove_replaced(self) -> None:
        """The old files go last, so that one whose new form failed under --keep-going stays."""
        gone = self._outgoing()
        self.writer.remove([old.file_id for old in gone])
        swapped = replacing.swapped_runs(self.new_files)
        self.session.run("DELETE FROM _run_notices WHERE list_contains($runs::VARCHAR[], run)", runs=swapped)
        self.result.notices += replacing.notices(gone, self.new_files)
        # They were evidence for what is now gone.
        outdated = repeats.of(self.session, sorted({old.run for old in gone}))
        editing.drop(self.session, [repeat.stored_as for repeat in outdated])
        self.result.notices += [
            f"{each.run}: --replace removed its measurement {each.measurement}" for each in outdated
        ]
        places = {(old.run, old.path) for old in gone}
        for new in self.new_files:
            new.outcome.replaces = any((run, new.file.stored) in places for run in new.stored.ids)

    def _record_runs(self, touched: list[str]) -> None:
        labels: dict[str, dict[str, str]] = {run: {} for run in touched}
        origins: dict[str, str] = {}
        times: dict[str, datetime] = {}
        # A file that joins a stored run leaves its time alone, as the user may have set it.
        dated = set() if self.request.replace else set(runs.names(self.session))
        for new in self.new_files:
            for run, time in new.stored.times.items():
                if new.names_runs or run not in dated:
                    times[run] = min(time, times.get(run, time))
            for run in new.stored.ids:
                labels[run] = new.source.labels | new.stored.labels.get(run, {}) | labels[run]
                origins.setdefault(run, new.argument.origin)
        if self.request.replace:
            for run in replacing.swapped_runs(self.new_files):
                if self._keep_description(run, origins[run], labels[run], times.get(run)):
                    times.pop(run, None)
        if self.request.at:
            own_times = {run for new in self.new_files if new.names_runs for run in new.stored.times}
            times |= {run: self.request.at for run in touched if run not in own_times}
        runs.record(
            self.session,
            [runs.Run(run, origins.get(run), times.get(run), labels[run], self.request.labels) for run in touched],
            now=utc(datetime.now(UTC)),
        )
        # Git's times go first, as they follow the ancestry.
        commits.date_by_checkout(self.session)
        commits.record(self.session, dict(each for new in self.new_files[::-1] for each in new.source.commits.items()))
        runs.note_skipped(self.session, self.skipped)

    def _keep_description(self, run: str, origin: str, labels: dict[str, str], time: datetime | None) -> bool:
        """Whether the swapped run was stored before. It keeps its labels and time, whatever its new files say."""
        self.session.run("UPDATE _runs SET origin = $origin WHERE run = $run", run=run, origin=origin)
        found = self.session.all("SELECT labels, measured_at FROM _runs WHERE run = $run", run=run)
        for kept_labels, kept_time in found:
            kept = [
                f"{name}={kept_labels[name]}, where its new files say {value}"
                for name, value in labels.items()
                if kept_labels.get(name, value) != value and name not in self.request.labels
            ]
            if time and time != kept_time and not self.request.at:
                kept.append(f"its time, where its new files say {time:%Y-%m-%d %H:%M:%S}")
            self.result.notices += [f"{run}: keeps {what}. `warphouse label` changes that." for what in kept]
        return bool(found)

    def advance(self, count: int) -> None:
        self.bytes_read += count
        self.request.progress(self.bytes_read, self.bytes_in_all)


def _notices(new_files: Sequence[NewFile]) -> Iterator[str]:
    """What many files of a directory say alike is said once."""
    said = [
        (place(new.file.shown, line), text)
        for new in new_files
        for text, line in new.source.notices.items()
        if text not in new.source.routine_notices
    ]
    counts = Counter(text for _, text in said)
    for where, text in said:
        if counts[text] > _MOST_ALIKE:
            yield f"{where} and {counts.pop(text) - 1:,} more files: {text}"
        elif counts[text]:
            yield f"{where}: {text}"


def _not_read(file: InputFile, error: InputError) -> Outcome:
    status = "skipped" if isinstance(error, NotAnInputError) and not file.named else "failed"
    detail = error.cause if error.line is None else f"line {error.line}: {error.cause}"
    return Outcome(None, file.shown, None, status, detail=detail)
